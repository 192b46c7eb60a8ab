"""The examination of an agent task: its checks, in order, up to the first that the agent fails."""

import contextlib
import pprint
import textwrap
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium

from grader.formats import result
from grader.formats.bundle import WholeAgent, seed_for
from grader.formats.diagnosis import Diagnosis
from grader.judge.agents import check_modules, faults, training
from grader.judge.agents.finding import Finding
from grader.judge.agents.head_start import EarlyTry, HeadStart, NotBeforeItsTurn
from grader.judge.agents.trial import Run, Trial
from grader.judge.answers import CodeAnswer
from grader.judge.definitions import describe_answers, require_runnable
from grader.judge.examination import Examination, Examinations, Shortfall
from grader.judge.options import processors
from grader.judge.rules import slips
from grader.judge.rules.explanation import of_failure
from grader.judge.time_budget import HIDDEN_SLACK
from grader.judge.worker import Outcome, Stopped
from grader.parts.mistakes import CATALOGUE
from grader.sandbox.watchdog import Budget
from grader.text import one_line

AgentCheck = Callable[[Trial], None]

_WIDTH = 94  # of evidence, so that with its indent it is as wide as a mistake's sentence
_LONGEST_REASON = 300

_CHECKS = '''"""The checks of {task}."""

from grader.judge.agents.check_modules import load

SOURCES = {sources}

globals().update(load("{task}", SOURCES))
'''


@dataclass
class Turn:
    """One check of one answer, with all its tries. Their seeds come from `secret`."""

    name: str
    check: AgentCheck
    answer: CodeAnswer
    secret: str
    hidden: bool = False

    @property
    def key(self) -> Hashable:
        return self.name, id(self.answer), self.hidden


class AgentExamination(Examination[WholeAgent]):
    def __init__(self, examinations: Examinations, task: WholeAgent) -> None:
        super().__init__(examinations, task)
        self.blamed: CodeAnswer | None = None
        self._is_continuous = task.is_continuous  # or, with no algorithm, as its latest training's world was
        self._diagnoses: dict[tuple[int, str], Diagnosis] = {}  # by the answer's id and the changes to the settings
        self._pool: Executor | None = None
        self._head_start = HeadStart({})

    @classmethod
    def checks(cls, task: WholeAgent) -> str:
        return _CHECKS.format(task=task.id, sources=pprint.pformat(task.check_modules, width=140))

    @classmethod
    def has_hidden_inputs(cls, task: WholeAgent) -> bool:
        return task.hidden

    @classmethod
    def awaits_hidden_checks(cls, task: WholeAgent) -> bool:
        return not task.hidden

    def begin(self, pool: Executor) -> None:
        self._pool = pool

    def evidence(self, hidden: bool) -> "Tries":
        return Tries(self, hidden)

    def conclude(self, outcome: result.TaskResult, whole: result.Result) -> None:
        self._head_start.call_off()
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
            faults.give_points_by_aspect(outcome, self.task, diagnosis)

    def _diagnose(self, answer: CodeAnswer, changes: dict[str, Any]) -> Diagnosis:
        key = id(answer), repr(changes)
        if key not in self._diagnoses:
            self._diagnoses[key] = faults.diagnose(self.sitting, self.task, answer, self._is_continuous, changes)
        return self._diagnoses[key]

    def try_once(self, turn: Turn, attempt: int, budget: Budget) -> Finding | Stopped | None:
        """It gives the failure, if there is one."""
        seconds = self.task.seconds * (HIDDEN_SLACK if turn.hidden else 1)
        with contextlib.ExitStack() as workers:

            def train(world: gymnasium.Env[Any, Any], settings: dict[str, Any], world_seed: int) -> Run:
                if not self.task.algorithm:
                    self._is_continuous = isinstance(world.action_space, gymnasium.spaces.Box)
                worker = workers.enter_context(self.sitting.worker([turn.answer], budget=budget))
                return training.train(worker, self.task, world, settings, world_seed, seconds)

            def read(changes: dict[str, Any]) -> Diagnosis:
                if isinstance(budget, EarlyTry):  # readings are kept, and a later failure is explained by them
                    raise NotBeforeItsTurn
                return self._diagnose(turn.answer, changes)

            seed = seed_for(turn.secret, self.task.id, turn.name, attempt)
            try:
                turn.check(Trial(self.task, train, read, seed, attempt))
            except (Finding, Stopped) as failure:
                return failure
            except AssertionError as failure:
                return Finding(str(failure))
        return None

    def try_in_turn(self, turn: Turn) -> Finding | Stopped | None:
        """Try until the agent passes. If it never does, this gives the last failure."""
        if pool := self._pool:  # only now, so that earlier tasks are not kept waiting
            self._pool = None
            self._start_early(pool)
        early = self._head_start.claim(turn.key)
        failure = early.failure if early else self.try_once(turn, 0, self._account(turn))
        for attempt in range(1, self.task.tries):
            if not isinstance(failure, Finding) or failure.final:
                break
            failure = self.try_once(turn, attempt, self._account(turn))
        return failure

    def turns(self, name: str, check: AgentCheck, hidden: bool) -> list[Turn]:
        secret = self.sitting.bundle.secret if hidden else "public"
        return [Turn(name, check, answer, secret, hidden) for answer in self.sitting.answers.to(self.task.id)]

    def _account(self, turn: Turn) -> Budget:
        sitting = self.sitting
        return sitting.hidden_budget if turn.hidden else sitting.timesheet.account(self.task.id, is_repeated=True)

    def _start_early(self, pool: Executor) -> None:
        checks = check_modules.plain_checks(self.task.id, self.task.check_modules)
        turns = [
            turn
            for hidden in ([False, True] if self.task.hidden else [False])
            for name, check in checks.items()
            for turn in self.turns(name, check, hidden)
        ]
        self._head_start = HeadStart(
            {turn.key: EarlyTry(partial(self.try_once, turn, 0), self._account(turn)) for turn in turns}
        )
        for _ in range((self.sitting.options.jobs or processors()) - 1):
            pool.submit(self._head_start.work)


@dataclass
class Tries:
    """What an agent task's tests receive from pytest."""

    examination: AgentExamination
    hidden: bool

    def conduct(self, name: str, check: AgentCheck) -> None:
        __tracebackhide__ = True
        examination, task = self.examination, self.examination.task
        require_runnable(task.id, examination.sitting.answers.to(task.id))
        if examination.blamed:
            raise Shortfall("" if self.hidden else "It was not tried, because an earlier check failed.", "skipped")
        for turn in examination.turns(name, check, self.hidden):
            if failure := examination.try_in_turn(turn):
                examination.blamed = turn.answer
                raise shortfall(task, failure, self.hidden)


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
