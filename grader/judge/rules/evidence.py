"""The evidence about one task: what its probe saw of each answer, case by case."""

from collections.abc import Sequence
from dataclasses import dataclass

from grader.formats.bundle import Bundle, Rule, seed_for
from grader.formats.protocol import Load, Probe
from grader.formats.records import Suite
from grader.formats.result import Status
from grader.handin.answers import MAX_ANSWERS, Answer
from grader.handin.definitions import Effort
from grader.judge.rules import explanation, naming
from grader.judge.rules.agreement import agree, agree_on_all
from grader.judge.worker import Outcome, fresh_worker
from grader.sandbox.launcher import Launcher
from grader.text import listed
from grader.values import Observation, aspect

REPEATS = 2  # further runs of a wrong answer, to see whether it is even the same wrong answer


class Shortfall(AssertionError):
    """How a check fails. Any other exception in a check is the grader's fault."""

    def __init__(
        self,
        message: str,
        status: Status = "failed",
        name: naming.Name | None = None,
        file: str | None = None,
        line: int | None = None,
    ) -> None:
        super().__init__("\n\n".join(filter(None, [name and name.hint, message])))
        self.message, self.status, self.name, self.file, self.line = message, status, name, file, line


@dataclass
class Trial:
    answer: Answer
    loading: Outcome
    outcomes: dict[bool, list[Outcome]]  # by whether the suite is hidden
    unsteady: bool = False


def probe_request(bundle: Bundle, rule: Rule, suite: Suite, index: int, repeat: int = 0) -> Probe:
    # The public cases run as they do in the student's own check.
    seed = seed_for(bundle.secret if suite is rule.hidden else "public", "probe", rule.id, index, repeat)
    return Probe(rule.id, rule.probe, rule.changes, suite.cases[index], seed)


def try_answer(launcher: Launcher, bundle: Bundle, rule: Rule, answer: Answer) -> Trial:
    """Run every case in a worker of the answer's own. Hidden ones come last, so no print can show one."""
    if answer.program is None:
        return Trial(answer, Outcome(), {})
    with fresh_worker(launcher) as worker:

        def run(suite: Suite, repeat: int = 0) -> list[Outcome]:
            requests = (probe_request(bundle, rule, suite, index, repeat) for index in range(len(suite.cases)))
            return [worker.ask(request, bundle.seconds) for request in requests]

        trial = Trial(answer, worker.ask(Load([answer.program]), bundle.seconds), {})
        if trial.loading.observation is None:
            return trial
        first = trial.outcomes[False] = run(rule.public)
        if not rule.public.is_random and _differ(rule.public.expected, first):
            seen = [outcome.observation for outcome in first]
            trial.unsteady = any(_differ(seen, run(rule.public, repeat + 1)) for repeat in range(REPEATS))
        if rule.hidden:
            trial.outcomes[True] = run(rule.hidden)
    return trial


def _differ(records: Sequence[Observation | None], outcomes: list[Outcome]) -> bool:
    pairs = zip(records, (outcome.observation for outcome in outcomes), strict=True)
    return any(record and seen and not agree_on_all(record, seen) for record, seen in pairs)


def conflict(task: str, answers: list[Answer]) -> str:
    files = listed(sorted(answer.cell.path for answer in answers))
    return f"There are different answers to {task} in {files}, and the lowest score counts. Keep only one."


class Evidence:
    """What a check receives as its `answer` fixture."""

    def __init__(self, rule: Rule, trials: list[Trial], hidden: bool) -> None:
        self._rule, self._trials, self._hidden = rule, trials, hidden
        self._suite = rule.hidden if hidden and rule.hidden else rule.public

    def matches(self, *aspects: str) -> None:
        """Pass only if, in every case, the probe saw of these aspects what it saw of the reference."""
        __tracebackhide__ = True
        if not any(aspect(key) in aspects for expected in self._suite.expected for key in expected):
            raise LookupError(f"the probe of {self._rule.id} reports nothing about {listed(aspects)}")
        self._judge(aspects)

    def runs(self) -> None:
        """Pass if the probe finished in every case, whatever it saw."""
        __tracebackhide__ = True
        self._judge(())

    def _judge(self, aspects: tuple[str, ...]) -> None:
        __tracebackhide__ = True
        if not self._trials:
            raise Shortfall(f"No definition of {self._rule.id} was found. Keep its name as it was.", "not_started")
        if len(self._trials) > MAX_ANSWERS:
            raise Shortfall("There are too many different answers to grade.")
        for trial in self._trials:
            if shortfall := self._shortfall(trial, aspects):
                if self._hidden:
                    raise Shortfall("", shortfall.status, shortfall.name)
                raise shortfall

    def _shortfall(self, trial: Trial, aspects: tuple[str, ...]) -> Shortfall | None:
        answer = trial.answer
        if answer.effort == Effort.STUB:
            return Shortfall(f"Replace the `raise` in {self._rule.id} with your answer.", "not_started")
        if answer.error:
            return Shortfall(answer.error, "failed", None, answer.cell.path, answer.line)
        if not trial.outcomes:
            return _failure(
                trial.loading, explanation.of_failure(None, trial.loading), naming.of_exception(trial.loading)
            )
        suite, outcomes = self._suite, trial.outcomes[self._hidden]
        for index, (expected, outcome) in enumerate(zip(suite.expected, outcomes, strict=True)):
            seen = outcome.observation
            keys = [key for key in expected if seen is not None and aspect(key) in aspects]
            wrong = [key for key in keys if not agree(expected[key], (seen or {}).get(key))]
            if seen is not None and not wrong:
                continue
            name = naming.recognise(suite, outcomes, aspects, trial.unsteady)
            if self._hidden:
                return _failure(outcome, "", name)
            case = suite.cases[index]
            text = (
                explanation.of_values(case, expected, outcome, wrong)
                if wrong
                else explanation.of_failure(case, outcome)
            )
            again = f"To step through this case: grade check --task {self._rule.id} --debug {index + 1}"
            return _failure(outcome, f"{text}\n\n{again}", name)
        return None


def _failure(outcome: Outcome, message: str, name: naming.Name | None) -> Shortfall:
    file, line = (outcome.raised.file, outcome.raised.line) if outcome.raised else (None, None)
    return Shortfall(message, "timed_out" if outcome.timed_out else "failed", name, file, line)
