"""One answer in a worker of its own. Its cases are run a round at a time, and only when a check asks for them."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence

from grader.formats.bundle import Bundle, Rule, seed_for
from grader.formats.protocol import Called, Probe, Reply
from grader.formats.records import Suite
from grader.judge.answers import CodeAnswer
from grader.judge.rules.agreement import agree
from grader.judge.rules.comparison import Compared, compare
from grader.judge.rules.slips import Name
from grader.judge.sitting import Sitting
from grader.judge.time_budget import HIDDEN_SLACK
from grader.judge.worker import Outcome, Stopped, Worker
from grader.values import MISSING, Array, covers

REPEATED_CASES = 6  # of a wrong answer, to see whether it is even the same wrong answer
ROUND_TIME = 6  # all the cases of a round together may take this many times as long as one


def probe_request(bundle: Bundle, rule: Rule, suite: Suite, numbers: list[int], purpose: object = "") -> Probe:
    # The public cases run as they do in the student's own check.
    seed = seed_for("public" if suite is rule.public else bundle.secret, "probe", rule.id, numbers[0], purpose)
    return Probe(rule.id, rule.probe, rule.changes, [suite.cases[number] for number in numbers], seed, rule.forbid)


class ProbedAnswer:
    def __init__(self, sitting: Sitting, rule: Rule, answer: CodeAnswer, lent: Sequence[str] = ()) -> None:
        """For the tasks in `lent`, the reference's answers stand in for the student's."""
        self.rule, self.answer, self.lent = rule, answer, lent
        self.is_for_verdict = sitting.options.verdict_only
        self.names: dict[tuple[str, ...], Name | None] = {}  # what each failed public check found, by its aspects
        self.has_failed = False  # some check has found fault with it
        self.not_loaded: Outcome | None = None
        self._sitting = sitting
        self._budget = sitting.hidden_budget if lent else sitting.timesheet.account(rule.id, is_repeated=True)
        self._cleanup = sitting.keep(contextlib.ExitStack())
        self._worker: Worker | None = None
        self._done: dict[int, list[Compared]] = {}  # by the suite's identity
        self._unsteady_keys: set[str] = set()
        self._called: set[str] = set()  # of the tasks that it builds on
        self._with_lent: ProbedAnswer | None = None

    def close(self) -> None:
        self._cleanup.close()
        if self._with_lent:
            self._with_lent.close()

    def is_unsteady(self, aspects: tuple[str, ...]) -> bool:
        """Whether it gave different values of these aspects for one input."""
        return any(covers(aspects, key) for key in self._unsteady_keys)

    def faulty_helpers(self) -> list[str]:
        """The tasks that this one builds on, that it called, and that have failed or are not written."""
        return [task for task in self._faulty() if task in self._called]

    def unchecked_helpers(self) -> list[str]:
        chosen = self._sitting.options.tasks
        return [task for task in self.rule.builds_on if task in self._called and chosen and task not in chosen]

    def with_right_helpers(self) -> "ProbedAnswer":
        self._with_lent = self._with_lent or ProbedAnswer(self._sitting, self.rule, self.answer, self._faulty())
        return self._with_lent

    def _faulty(self) -> list[str]:
        sitting = self._sitting
        return [task for task in self.rule.builds_on if task in sitting.unpassed or not sitting.runnable([task])]

    def start(self) -> None:
        """Load the answer. If there will be feedback, run all that it can quote now, before any hidden case."""
        if self._worker or self.not_loaded:
            return
        try:
            self._worker = self._cleanup.enter_context(self._sitting.worker([self.answer], budget=self._budget))
        except Stopped as stopped:
            self.not_loaded = stopped.outcome
            return
        if not self.is_for_verdict:
            self._unsteady_keys = self._differing_again(list(self.cases(self.rule.public)))
            if self.rule.hidden is None:
                self.close()

    def first_case(self) -> Compared | None:
        """Of the public ones. None if the answer cannot be run."""
        if self.answer.can_run:
            self.start()
        return next(self.cases(self.rule.public)) if self._worker else None

    def cases(self, suite: Suite) -> Iterator[Compared]:
        """Every case, or all up to the one in which the worker was lost."""
        done = self._done.setdefault(id(suite), [])
        yield from list(done)
        while len(done) < len(suite.records) and not (done and done[-1].outcome.ended):
            suspect = self._suspect_stratum(suite)
            order = sorted(range(len(suite.records)), key=lambda number: number % suite.first_round != suspect)
            may_stop_early = self.is_for_verdict or suspect is not None  # then small rounds come first
            size = {0: 2, 2: suite.first_round}.get(len(done)) if may_stop_early else None
            ran = self._run(suite, order[len(done) :][:size])
            done += ran
            yield from ran

    def _suspect_stratum(self, suite: Suite) -> int | None:
        """Hidden cases begin with the stratum that went wrong most in public."""
        public = [] if suite is self.rule.public else self._done.get(id(self.rule.public), [])
        failures = Counter(case.number % suite.first_round for case in public if case.wrong or case.seen is None)
        return failures.most_common(1)[0][0] if failures else None

    def _run(self, suite: Suite, numbers: list[int], purpose: object = "") -> list[Compared]:
        assert self._worker
        bundle = self._sitting.bundle
        request = probe_request(bundle, self.rule, suite, numbers, purpose)
        request.helpers = {task: self.rule.helpers[task] if task in self.lent else None for task in self.rule.builds_on}
        is_hidden = request.is_hidden = suite is not self.rule.public
        self._worker.charge_to(self._sitting.hidden_budget if is_hidden else self._budget)
        seconds = bundle.seconds * (HIDDEN_SLACK if is_hidden and not self.is_for_verdict else 1)
        outcomes = self._worker.ask_each(request, len(numbers), seconds, ROUND_TIME * seconds, self._hear)
        return [compare(suite, number, outcome) for outcome, number in zip(outcomes, numbers, strict=False)]

    def _hear(self, reply: Reply) -> None:
        if isinstance(reply, Called) and reply.task in self.rule.builds_on:
            self._called.add(reply.task)

    def _differing_again(self, cases: list[Compared]) -> set[str]:
        wrong = [case for case in cases if case.wrong][:REPEATED_CASES] * 2
        if not wrong or self.rule.public.is_random or cases[-1].outcome.ended:
            return set()
        again = self._run(self.rule.public, [case.number for case in wrong], "again")
        return {key for first, second in zip(wrong, again, strict=False) for key in _differing(first, second)}


def _differing(first: Compared, second: Compared) -> Iterator[str]:
    """The wrong values of one run of a case that another run does not repeat."""
    if first.seen is None or second.seen is None:
        return
    for key in first.wrong:
        one, other = first.seen.get(key, MISSING), second.seen.get(key, MISSING)
        leeway = first.record.leeways.get(key, 0)
        is_a_choice = isinstance(leeway, Array)  # a tie may be broken at random
        if not is_a_choice and one != other and not agree(one, other, leeway):
            yield key
