"""The examination of an agent task: its checks, in order, up to the first that the agent fails."""

import contextlib
import pprint
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium

from grader.formats import result
from grader.formats.bundle import WholeAgent, seed_for
from grader.formats.diagnosis import Diagnosis
from grader.judge.agents import faults, training
from grader.judge.agents.finding import Finding
from grader.judge.agents.trial import Run, Trial
from grader.judge.answers import CodeAnswer
from grader.judge.definitions import describe_answers, require_runnable
from grader.judge.examination import Examination, Examinations, Shortfall
from grader.judge.rules import slips
from grader.judge.rules.explanation import of_failure
from grader.judge.time_budget import HIDDEN_SLACK
from grader.judge.worker import Outcome, Stopped
from grader.parts.mistakes import CATALOGUE
from grader.text import one_line

AgentCheck = Callable[[Trial], None]

_WIDTH = 94  # of evidence, so that with its indent it is as wide as a mistake's sentence
_LONGEST_REASON = 300

_CHECKS = '''"""The checks of {task}."""

from grader.judge.agents.check_modules import load

SOURCES = {sources}

globals().update(load("{task}", SOURCES))
'''


class AgentExamination(Examination[WholeAgent]):
    def __init__(self, examinations: Examinations, task: WholeAgent) -> None:
        super().__init__(examinations, task)
        self.blamed: CodeAnswer | None = None
        self._is_continuous = task.is_continuous  # or, with no algorithm, as its latest training's world was
        self._diagnoses: dict[tuple[int, str], Diagnosis] = {}  # by the answer's id and the changes to the settings

    @classmethod
    def checks(cls, task: WholeAgent) -> str:
        return _CHECKS.format(task=task.id, sources=pprint.pformat(task.check_modules, width=140))

    @classmethod
    def has_hidden_inputs(cls, task: WholeAgent) -> bool:
        return task.hidden

    @classmethod
    def awaits_hidden_checks(cls, task: WholeAgent) -> bool:
        return not task.hidden

    def evidence(self, hidden: bool) -> "Tries":
        return Tries(self, hidden)

    def conclude(self, outcome: result.TaskResult, whole: result.Result) -> None:
        describe_answers(self.sitting.answers.to(self.task.id), self.blamed, outcome, whole)
        if outcome.status == "passed" and self.task.algorithm:
            self._note_if_unread(outcome, whole)
        elif outcome.status == "failed" and self.blamed and self.sitting.options.reads_agents:
            is_its_own_fault = not (outcome.limits or self.blamed.binding.lacks)
            if is_its_own_fault and outcome.mistake != "forbidden_call":
                self._add_faults(self.blamed, outcome)

    def _note_if_unread(self, outcome: result.TaskResult, whole: result.Result) -> None:
        reasons = [reason for each in self._diagnoses.values() for reason in each.unread]
        if reasons:
            outcome.unread = one_line(reasons[0], _LONGEST_REASON)
            whole.warnings.append(
                f"The updates of {self.task.id} could not all be read, so it passes by its learning. {outcome.unread}"
            )

    def _add_faults(self, blamed: CodeAnswer, outcome: result.TaskResult) -> None:
        earlier = (each for (answer, _), each in self._diagnoses.items() if answer == id(blamed) and each.findings)
        diagnosis = next(earlier, None) or self._diagnose(blamed, {})
        faults.explain(outcome, diagnosis)
        if len(self.sitting.answers.to(self.task.id)) == 1:
            outcome.score = faults.points_by_aspect(self.task, diagnosis)

    def _diagnose(self, answer: CodeAnswer, changes: dict[str, Any]) -> Diagnosis:
        key = id(answer), repr(changes)
        if key not in self._diagnoses:
            self._diagnoses[key] = faults.diagnose(self.sitting, self.task, answer, self._is_continuous, changes)
        return self._diagnoses[key]

    def try_once(self, check: AgentCheck, answer: CodeAnswer, seed: int, attempt: int, hidden: bool = False) -> None:
        """Raises Finding or Stopped."""
        sitting = self.sitting
        budget = sitting.hidden_budget if hidden else sitting.timesheet.account(self.task.id, is_repeated=True)
        seconds = self.task.seconds * (HIDDEN_SLACK if hidden else 1)
        with contextlib.ExitStack() as workers:

            def train(world: gymnasium.Env[Any, Any], settings: dict[str, Any], world_seed: int) -> Run:
                if not self.task.algorithm:
                    self._is_continuous = isinstance(world.action_space, gymnasium.spaces.Box)
                worker = workers.enter_context(sitting.worker([answer], budget=budget))
                return training.train(worker, self.task, world, settings, world_seed, seconds)

            try:
                check(Trial(self.task, train, partial(self._diagnose, answer), seed, attempt))
            except AssertionError as failure:
                raise Finding(str(failure)) from None

    def try_in_turn(self, name: str, check: AgentCheck, answer: CodeAnswer, secret: str) -> int:
        """Try until the agent passes, and return how many tries that took. Raises the last Finding, or Stopped."""
        attempt = 0
        while True:
            try:
                seed = seed_for(secret, self.task.id, name, attempt)
                self.try_once(check, answer, seed, attempt, hidden=secret != "public")
                return attempt + 1
            except Finding as finding:
                attempt += 1
                if finding.final or attempt == self.task.tries:
                    raise


@dataclass
class Tries:
    """What an agent task's tests receive from pytest."""

    examination: AgentExamination
    hidden: bool

    def conduct(self, name: str, check: AgentCheck) -> None:
        __tracebackhide__ = True
        examination, task = self.examination, self.examination.task
        answers = examination.sitting.answers.to(task.id)
        require_runnable(task.id, answers)
        if examination.blamed:
            raise Shortfall("" if self.hidden else "It was not tried, because an earlier check failed.", "skipped")
        secret = examination.sitting.bundle.secret if self.hidden else "public"
        for answer in answers:
            try:
                examination.try_in_turn(name, check, answer, secret)
            except (Finding, Stopped) as failure:
                examination.blamed = answer
                raise shortfall(task, failure, self.hidden) from None


def shortfall(task: WholeAgent, failure: Finding | Stopped, hidden: bool = False) -> Shortfall:
    """On hidden worlds only the name is told, since the evidence and the agent's own words would show the world."""
    if isinstance(failure, Stopped):
        outcome, evidence = failure.outcome, of_failure(None, failure.outcome)
        name: tuple[str, str] | None = slips.of_exception(outcome.raised)
    else:
        outcome = Outcome(raised=None if hidden else failure.raised)
        name = _named(task, failure.mistake)
        evidence = of_failure(None, outcome) if failure.raised else _wrapped(failure.evidence)
    return Shortfall.after(outcome, "" if hidden else evidence, name, may_quote=not hidden)


def _wrapped(evidence: str) -> str:
    """Long lines are folded. Short ones, such as the rows of a table, stay as they are."""
    return "\n".join(textwrap.fill(line, _WIDTH) if len(line) > _WIDTH else line for line in evidence.split("\n"))


def _named(task: WholeAgent, mistake: str | None) -> tuple[str, str] | None:
    sentences = {id: each.sentence for id, each in CATALOGUE.items()} | task.mistakes
    if mistake is not None and mistake not in sentences:
        raise LookupError(f"A check names {one_line(mistake)}, which is not among the mistakes of {task.id}.")
    return None if mistake is None else (mistake, sentences[mistake])
