"""The evidence about one task: what its probe saw of each answer, case by case."""

from collections.abc import Sequence
from dataclasses import dataclass

from grader.formats.bundle import Bundle, Rule, seed_for
from grader.formats.protocol import Probe
from grader.formats.records import Suite
from grader.judge.answers import Answer
from grader.judge.definitions import require_runnable
from grader.judge.examination import Shortfall
from grader.judge.rules import explanation, naming
from grader.judge.rules.agreement import agree, agree_on_all
from grader.judge.sitting import Sitting
from grader.judge.worker import Outcome, Stopped, Worker
from grader.text import listed
from grader.values import Observation, aspect

REPEATS = 2  # further runs of a wrong answer, to see whether it is even the same wrong answer


@dataclass
class Trial:
    answer: Answer
    loading: Outcome
    outcomes: dict[bool, list[Outcome]]  # by whether the suite is hidden
    unsteady: bool = False
    has_failed: bool = False  # some check has found fault with it


def probe_request(bundle: Bundle, rule: Rule, suite: Suite, index: int, repeat: int = 0) -> Probe:
    # The public cases run as they do in the student's own check.
    seed = seed_for(bundle.secret if suite is rule.hidden else "public", "probe", rule.id, index, repeat)
    return Probe(rule.id, rule.probe, rule.changes, suite.cases[index], seed)


def try_answer(sitting: Sitting, rule: Rule, answer: Answer) -> Trial:
    """Run every case in a worker of the answer's own."""
    if not answer.can_run:
        return Trial(answer, Outcome(), {}, has_failed=True)
    try:
        with sitting.worker([answer]) as worker:
            return _run_cases(worker, sitting.bundle, rule, answer)
    except Stopped as stopped:
        return Trial(answer, stopped.outcome, {})


def _run_cases(worker: Worker, bundle: Bundle, rule: Rule, answer: Answer) -> Trial:
    """Hidden cases come last, so no print can show one."""

    def run(suite: Suite, repeat: int = 0) -> list[Outcome]:
        requests = (probe_request(bundle, rule, suite, index, repeat) for index in range(len(suite.cases)))
        return [worker.ask(request, bundle.seconds) for request in requests]

    trial = Trial(answer, Outcome({}), {})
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
        try:
            require_runnable(self._rule.id, [trial.answer for trial in self._trials])
            self._require_agreement(aspects)
        except Shortfall as shortfall:
            if self._hidden:
                raise Shortfall("", shortfall.status, shortfall.name) from None
            raise

    def _require_agreement(self, aspects: tuple[str, ...]) -> None:
        __tracebackhide__ = True
        for trial in self._trials:
            if shortfall := self._shortfall(trial, aspects):
                trial.has_failed = True
                raise shortfall

    def _shortfall(self, trial: Trial, aspects: tuple[str, ...]) -> Shortfall | None:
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
            again = f"To step through this case, in a terminal: grade check --task {self._rule.id} --debug {index + 1}"
            return _failure(outcome, f"{text}\n\n{again}", name)
        return None


def _failure(outcome: Outcome, message: str, name: naming.Name | None) -> Shortfall:
    file, line = (outcome.raised.file, outcome.raised.line) if outcome.raised else (None, None)
    return Shortfall(message, "timed_out" if outcome.timed_out else "failed", name, file, line)
