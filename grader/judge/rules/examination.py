"""The examination of a rule."""

from functools import cached_property

from grader.formats import result
from grader.formats.bundle import Rule
from grader.formats.records import Suite
from grader.judge.definitions import describe_answers
from grader.judge.examination import Examination
from grader.judge.rules.evidence import Evidence
from grader.judge.rules.guard_note import guard_note
from grader.judge.rules.probed_answer import ProbedAnswer
from grader.judge.rules.reporting import RUNS


class RuleExamination(Examination[Rule]):
    other_hidden: Suite | None = None  # `grade verify` puts the cases of other secrets here

    @classmethod
    def checks(cls, task: Rule) -> str:
        return task.checks

    @classmethod
    def has_hidden_inputs(cls, task: Rule) -> bool:
        return task.hidden is not None

    @classmethod
    def awaits_hidden_checks(cls, task: Rule) -> bool:
        return task.hidden is None

    @cached_property
    def probed_answers(self) -> list[ProbedAnswer]:
        return [ProbedAnswer(self.sitting, self.task, answer) for answer in self.sitting.answers.to(self.task.id)]

    def evidence(self, hidden: bool) -> Evidence:
        suite = (self.other_hidden or self.task.hidden) if hidden else None
        return Evidence(self.task, suite or self.task.public, self.probed_answers)

    def conclude(self, outcome: result.TaskResult, whole: result.Result) -> None:
        if outcome.status == "passed":
            whole.warnings += self._guard_notes()[:1]
        for probed in self.probed_answers:
            probed.close()
        answers = self.sitting.answers.to(self.task.id)
        failed = [probed.answer for probed in self.probed_answers if probed.has_failed and outcome.went_wrong]
        outcome.checks = _without_repeats(outcome.checks)
        if outcome.status == "blocked" and outcome.checks:
            waiting = next(check.message for check in outcome.checks if check.status == "blocked")
            outcome.message, outcome.checks = f"{waiting} (the autograder lends a right one)", []
        describe_answers(answers, next(iter(failed), None), outcome, whole, agree=len(failed) in (0, len(answers)))

    def _guard_notes(self) -> list[str]:
        suite = self.task.public
        if not any(record.guard_room for record in suite.records):
            return []
        notes = [
            guard_note(self.task.id, suite, probed.cases(suite))
            for probed in self.probed_answers
            if probed.first_case()
        ]
        return [note for note in notes if note]


def _without_repeats(checks: list[result.Check]) -> list[result.Check]:
    """Code that does not finish stops every check, but it is one fault."""
    kept: list[result.Check] = []
    for check in checks:
        if check.title != RUNS or not any((each.title, each.hidden) == (RUNS, check.hidden) for each in kept):
            kept.append(check)
    return kept
