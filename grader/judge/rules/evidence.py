"""What a check receives as its `answer` fixture: the evidence about one task, in public or in private."""

from collections.abc import Callable
from typing import Any

from grader.formats.bundle import Rule
from grader.formats.records import Suite
from grader.judge.definitions import require_runnable
from grader.judge.examination import Shortfall
from grader.judge.rules.criteria import Criterion, Property
from grader.judge.rules.probed_answer import ProbedAnswer
from grader.judge.rules.reporting import RUNS, shortfall_of
from grader.text import listed
from grader.values import covers


class Evidence:
    def __init__(self, rule: Rule, suite: Suite, probed_answers: list[ProbedAnswer]) -> None:
        self._rule, self._suite, self._answers = rule, suite, probed_answers

    def matches(self, *aspects: str) -> None:
        """Pass only if, in every case, the probe saw of these aspects what it saw of the reference.

        A whole key, such as "result: values", picks out one part of an aspect.
        """
        __tracebackhide__ = True
        self._require_known(aspects)
        self._judge(Criterion(aspects))

    def satisfies(self, condition: Callable[..., Any], key: str = "result") -> None:
        """Pass only if, in every case, `condition(value, *arguments)` fails no assertion and does not return False.

        It gets the value under `key` and the case's arguments, with NumPy arrays for all blocks of numbers. If it
        has a parameter named `reference`, that gets the reference's value.
        """
        __tracebackhide__ = True
        self._require_known((key,))
        self._judge(Property(key, condition, self._suite))

    def runs(self) -> None:
        """Pass if the probe finished in every case, whatever it saw."""
        __tracebackhide__ = True
        self._judge(Criterion(()))

    def _require_known(self, aspects: tuple[str, ...]) -> None:
        if not any(covers(aspects, key) for record in self._suite.records for key in record.expected):
            raise LookupError(f"the probe of {self._rule.id} reports nothing about {listed(aspects)}")

    def _judge(self, criterion: Criterion) -> None:
        __tracebackhide__ = True
        try:
            require_runnable(self._rule.id, [probed.answer for probed in self._answers])
        except Shortfall as shortfall:
            for probed in self._answers:
                probed.has_failed = not probed.answer.can_run
            if self._suite is not self._rule.public:
                shortfall = Shortfall("", shortfall.status)
            shortfall.title = RUNS if shortfall.status == "failed" else None
            raise shortfall from None
        for probed in self._answers:
            if found := self._shortfall(probed, criterion):
                probed.has_failed = True
                raise found

    def _shortfall(self, probed: ProbedAnswer, criterion: Criterion) -> Shortfall | None:
        """A fault that may lie in an earlier task, which this answer calls, is not charged a second time."""
        found = shortfall_of(probed, self._suite, criterion)
        if not found or not (faulty := probed.faulty_helpers()):
            return found
        if not self._rule.helpers:  # a handout holds no solution to lend
            return Shortfall(f"needs {listed(faulty)}", "blocked")
        return shortfall_of(probed.with_right_helpers(), self._suite, criterion)
