"""The examination of a question that the instructor's own tests decide."""

from functools import cached_property

from grader.formats import result
from grader.formats.bundle import TestedTask
from grader.formats.homework import InstructorTest
from grader.formats.points import Points, added, out_of
from grader.formats.programs import Effort
from grader.judge.examination import Shortfall
from grader.judge.homework import assertions, tests
from grader.judge.homework.copies import Copy
from grader.judge.homework.examination import HomeworkExamination, failure, with_causes
from grader.judge.homework.tests import QuickTests, Taken
from grader.judge.rules import display, explanation
from grader.judge.worker import Outcome
from grader.text import listed, one_line

_CHECK = '''

{marker}def test_{number}(answer):
    """Test {number} of {task} passes."""
    answer.passes({test!r})
'''
HIDDEN_TEST = "hidden"  # in the id of each hidden test, after the question's id and a colon


class TestedExamination(HomeworkExamination[TestedTask]):
    __test__ = False

    @classmethod
    def checks(cls, task: TestedTask) -> str:
        checks = [
            _CHECK.format(marker="@hidden\n" * (f":{HIDDEN_TEST}" in test), number=number, task=task.id, test=test)
            for number, test in enumerate(task.tests, 1)
        ]
        return "from grader.checks import hidden\n" + "".join(checks) if checks else ""

    @classmethod
    def awaits_hidden_checks(cls, task: TestedTask) -> bool:
        return bool(task.withheld)

    @cached_property
    def _tests(self) -> list[InstructorTest]:
        """In the order of their checks."""
        return sorted(map(self.homework.test, self.task.tests), key=lambda test: test.hidden)

    @cached_property
    def _trainings(self) -> list[list[Taken]]:
        return []

    @cached_property
    def _credits(self) -> dict[str, Points]:
        """What each test that has failed earns all the same."""
        return {}

    @property
    def holes(self) -> list[str]:
        return list(dict.fromkeys(hole for test in self._tests for hole in test.holes))

    def without_checks(self) -> result.TaskResult | None:
        if self.task.tests:
            return None
        return result.TaskResult(self.task.id, "skipped", 0, self.task.points, message=result.ONLY_HIDDEN_TESTS)

    def evidence(self, hidden: bool) -> "TestedExamination":
        return self

    def passes(self, name: str) -> None:
        __tracebackhide__ = True
        test = self.homework.test(name)
        failed: list[tuple[Copy, Taken]] = []
        for copy in self.copies:
            if not (taken := self._taken(copy, test)).passed:
                failed.append((copy, taken))
                if not taken.credit:
                    break
        if failed:
            self.blamed, taken = min(failed, key=lambda each: each[1].credit)
            self._credits[name] = taken.credit
            raise self._shortfall(self.blamed, taken)

    def _shortfall(self, copy: Copy, taken: Taken) -> Shortfall:
        test = taken.test
        if copy.is_untouched(self.holes[:1]) and not self._has_own_work(copy):
            return Shortfall(f"Write your answer to {self.holes[0]}.", "not_started")
        for place in (copy.places[hole] for hole in test.holes if hole in copy.places and test.file):
            if place.effort == Effort.BROKEN:
                return Shortfall("" if test.hidden else place.error, file=copy.path_of(place), line=place.line)
        shortfall = shortfall_of(taken, may_quote=not test.hidden)
        advice = ["" if test.hidden else test.advice, shortfall.advice, self._failed_holes(test)]
        shortfall.advice = " ".join(filter(None, advice))
        return shortfall

    def _failed_holes(self, test: InstructorTest) -> str:
        tasks = self.sitting.bundle.hole_tasks
        failed = [task.id for task in tasks if task.id in self.sitting.unpassed and set(task.holes) & set(test.holes)]
        return f"It may use {listed(failed)}, so start with what the examples say of that." if failed else ""

    def _has_own_work(self, copy: Copy) -> bool:
        """Whether a hole is begun that no earlier question is about."""
        tests = self.homework.tests
        earlier = {hole for test in tests[: min(map(tests.index, self._tests))] for hole in test.holes}
        return copy.has_begun([hole for hole in self.holes if hole not in earlier])

    def _taken(self, copy: Copy, test: InstructorTest) -> Taken:
        if not tests.has_threshold(test):
            return self.examinations.shared(QuickTests).taken(copy, test)
        self._trainings.append(tests.train(self.sitting, copy, test))
        return self._trainings[-1][-1]

    def conclude(self, outcome: result.TaskResult, whole: result.Result) -> None:
        super().conclude(outcome, whole)
        if len(outcome.checks) != len(self._tests) or outcome.score is None:
            return
        for check, test in zip(outcome.checks, self._tests, strict=True):
            check.title, check.points = test.title, test.points
        if outcome.status != "passed":
            passed = [check.points or 0 for check in outcome.checks if check.status == "passed"]
            earned = added([*passed, *self._credits.values()])
            outcome.score = 0 if self.task.is_all_or_nothing else earned
        if outcome.status == "not_started" and outcome.score:
            outcome.status = "failed"
        for tries in self._trainings:
            if (reached := tries[-1].reached) and not tries[-1].test.hidden:
                (outcome.mean_return, outcome.threshold), outcome.attempts = reached, len(tries)


class TrainedExamination(TestedExamination):
    trains = True


def shortfall_of(taken: Taken, may_quote: bool) -> Shortfall:
    test, lines = taken.test, taken.test.text.split("\n")
    if taken.false:
        number, values = next(iter(taken.false.items()))
        assertion = test.assertions[number]
        operands = dict(zip(assertion.operands, map(assertions.shown, values), strict=False))
        message = f"{assertion.text}\n\n{display.by_name(operands, '  ')}"
        message = with_causes(explanation.with_prints(message, _without_its_own_prints(taken)), taken.visit)
        return Shortfall(message if may_quote else "")
    if taken.holds:
        message = explanation.with_prints(f"The test gives {out_of(taken.credit, test.points)}.", taken.outcome)
        return Shortfall(message if may_quote else "")
    if taken.outcome.observation is not None:
        return Shortfall("The test ended before it came to its assertions." if may_quote else "")
    line = lines[taken.stopped_at - 1].strip() if 0 < taken.stopped_at <= len(lines) else ""
    shortfall = failure(one_line(line), taken.outcome, taken.visit, may_quote)
    if taken.outcome.raised and taken.outcome.raised.kind == "AssertionError":
        shortfall.advice = ""
    return shortfall


def _without_its_own_prints(taken: Taken) -> Outcome:
    """A test goes on after an assertion that the judge finds false, so it may yet print that all is well."""
    lines = [line for line in taken.outcome.prints.splitlines() if line not in taken.test.text]
    return Outcome(prints="\n".join(lines))
