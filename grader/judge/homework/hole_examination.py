"""The examination of a hole that examples decide."""

from functools import cached_property

from grader.formats import result
from grader.formats.bundle import HoleTask
from grader.formats.points import tidy
from grader.formats.programs import Effort
from grader.judge.examination import Shortfall
from grader.judge.homework import feedback
from grader.judge.homework.comparing import Miss
from grader.judge.homework.copies import Copy
from grader.judge.homework.examination import HomeworkExamination, failure, with_causes
from grader.judge.homework.examples import Blame, Examples
from grader.judge.rules import explanation
from grader.judge.worker import Outcome
from grader.text import listed


class HoleExamination(HomeworkExamination[HoleTask]):
    @classmethod
    def checks(cls, task: HoleTask) -> str:
        return "from grader.checks import test_examples, test_side_effects\n"

    @classmethod
    def has_hidden_inputs(cls, task: HoleTask) -> bool:
        return task.hidden

    @classmethod
    def awaits_hidden_checks(cls, task: HoleTask) -> bool:
        return not task.hidden

    @property
    def holes(self) -> list[str]:
        return self.task.holes

    def evidence(self, hidden: bool) -> "HoleEvidence":
        return HoleEvidence(self, hidden)

    def conclude(self, outcome: result.TaskResult, whole: result.Result) -> None:
        super().conclude(outcome, whole)
        if outcome.status == "blocked" and outcome.checks:
            waiting = next(check.message for check in outcome.checks if check.status == "blocked")
            outcome.message, outcome.checks = f"{waiting} (the autograder lends a right one)", []
        main = [check for check in outcome.checks if check.title == outcome.checks[0].title]
        if outcome.status == "failed" and all(check.status == "passed" for check in main):
            outcome.score = tidy(self.task.points / 2)


class HoleEvidence:
    """What the checks of a hole are given."""

    def __init__(self, examination: HoleExamination, hidden: bool) -> None:
        self._examination, self._hidden = examination, hidden
        self._holes = examination.holes

    @cached_property
    def _examples(self) -> Examples:
        return self._examination.examinations.shared(Examples)

    def agrees(self, in_side_conditions: bool) -> None:
        __tracebackhide__ = True
        for copy in self._examination.copies:
            self._require_written(copy)
            verdict = self._examples.verdict(copy, self._holes, self._hidden)
            found = [miss for miss in verdict.own if miss.is_side_condition == in_side_conditions]
            has_wrong_values = any(not miss.is_side_condition for miss in verdict.own)
            if found and not (in_side_conditions and has_wrong_values):
                self._examination.blamed = copy
                raise self._shortfall(copy, verdict, found)
            if verdict.waits_for:
                raise Shortfall(f"needs {listed(sorted(verdict.waits_for))}", "blocked")

    def _require_written(self, copy: Copy) -> None:
        __tracebackhide__ = True
        if copy.is_untouched(self._holes):
            raise Shortfall(f"Write your answer to {listed(self._holes)}.", "not_started")
        for hole in self._holes:
            place = copy.places.get(hole)
            if place and place.effort == Effort.BROKEN:
                self._examination.blamed = copy
                raise Shortfall("" if self._hidden else place.error, file=copy.path_of(place), line=place.line)

    def _shortfall(self, copy: Copy, verdict: Blame, found: list[Miss]) -> Shortfall:
        """Nothing is quoted of a worker that has seen hidden inputs, or was lent a solution."""
        miss, may_quote = feedback.clearest(found), not self._hidden and not verdict.lent
        raised = miss.call.raised if miss.call else None
        lead = feedback.arguments(miss, self._examples.arguments_of(copy, miss)) if may_quote and miss.call else ""
        if raised:
            prints = miss.outcome.prints if miss.outcome else ""
            shortfall = failure(lead, Outcome(raised=raised, limit=raised.limit, prints=prints), miss.visit, may_quote)
        elif miss.call is None:
            shortfall = failure(self._never_finished(copy, miss), miss.outcome or Outcome(), miss.visit, may_quote)
        else:
            told = explanation.with_prints(f"{lead}\n\n{feedback.differences(miss)}".strip(), miss.outcome or Outcome())
            is_whole = not miss.visit.lacks and not miss.visit.needed and not verdict.shares_blame_with
            name = feedback.name_of(found, miss, not self._hidden) if is_whole else None
            shortfall = Shortfall(with_causes(told, miss.visit) if may_quote else "", name=name)
        if verdict.shares_blame_with:
            shortfall.advice = f"The fault is here, or in {listed(sorted(verdict.shares_blame_with))}, which it calls."
        if verdict.lent:
            advice = f"It fails even with a right {listed(sorted(verdict.lent))} in place of yours."
            shortfall.advice = f"{advice} {shortfall.advice}".strip()
        return shortfall

    def _never_finished(self, copy: Copy, miss: Miss) -> str:
        if miss.hole not in copy.places:
            return f"No definition of {miss.hole} was found. Keep its name as it was."
        if miss.outcome and miss.outcome.observation is not None:
            return (
                f"{miss.example.function} did not call {miss.hole} where it should. If you have changed the code "
                "around your answers, put that back as it was handed out."
            )
        return f"{miss.example.function} did not get to its end."
