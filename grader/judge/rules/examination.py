"""The examination of a rule."""

from functools import cached_property

from grader.formats import result
from grader.formats.bundle import Rule
from grader.judge.definitions import describe_answers
from grader.judge.examination import Examination
from grader.judge.rules.evidence import Evidence, Trial, try_answer


class RuleExamination(Examination[Rule]):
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
    def trials(self) -> list[Trial]:
        return [try_answer(self.sitting, self.task, answer) for answer in self.sitting.answers.to(self.task.id)]

    def evidence(self, hidden: bool) -> Evidence:
        return Evidence(self.task, self.trials, hidden)

    def conclude(self, outcome: result.Task, whole: result.Result) -> None:
        answers = self.sitting.answers.to(self.task.id)
        trials = self.trials if outcome.went_wrong and outcome.score is not None else []
        failed = [trial.answer for trial in trials if trial.has_failed]
        describe_answers(answers, next(iter(failed), None), outcome, whole, agree=len(failed) in (0, len(answers)))
