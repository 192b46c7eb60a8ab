"""Grades one hand-in, task by task, whatever their kinds."""

from concurrent.futures import Executor

from grader.errors import Refusal
from grader.formats.bundle import AnyTask, Bundle
from grader.formats.points import added
from grader.formats.protocol import Ready
from grader.formats.result import Check, Result, TaskResult, total, unfinished
from grader.judge import kinds, limits, releases
from grader.judge.checking import CheckRunner
from grader.judge.rules.reporting import RUNS
from grader.judge.scoring import scored
from grader.judge.sitting import Sitting
from grader.text import listed, unknown


def select(bundle: Bundle, named: tuple[str, ...]) -> list[AnyTask]:
    """The tasks to grade. Raises Refusal for a name that is no task's."""
    for task_id in named:
        if task_id not in bundle.points:
            raise Refusal(unknown("task", task_id, bundle.points))
    return bundle.with_needs(named)


class Grading:
    def __init__(self, sitting: Sitting, runner: CheckRunner, pool: Executor | None) -> None:
        """Trainings run ahead in `pool`. Without one, each runs when its turn comes."""
        self._sitting, self._runner, self._pool = sitting, runner, pool
        self._examinations = kinds.examinations(sitting)
        self._tasks = select(sitting.bundle, sitting.options.tasks)
        self._outcomes: dict[str, TaskResult] = {}
        self._begun: set[str] = set()

    def run(self, ready: Ready) -> Result:
        result = self._unfinished(ready)
        for index, task in enumerate(self._tasks):
            self._begin_what_is_ready()
            outcome = self._examine(task) or result.tasks[index]
            self._examinations[task.id].conclude(outcome, result)
            limits.advise(outcome, self._sitting.bundle)
            if outcome.written is None:
                outcome.code_digest = self._examinations[task.id].code_digest()
            self._outcomes[task.id] = result.tasks[index] = outcome
            if outcome.status != "passed":
                self._sitting.unpassed.add(task.id)
            result.score = total(result.tasks)
            if self._sitting.options.on_update:
                self._sitting.options.on_update(result)
        limits.review(result, self._sitting.timesheet, self._sitting.handin)
        return result

    def _unfinished(self, ready: Ready) -> Result:
        answers, names = self._sitting.answers, [task.id for task in self._tasks]
        result = unfinished(self._sitting.bundle.assignment, {task.id: task.points for task in self._tasks})
        result.hidden_points = added(
            each.points for each in self._tasks if kinds.kind_of(each).awaits_hidden_checks(each)
        )
        result.isolation, result.protections = ready.isolation, ready.protections
        answers.review(names)
        result.files, result.problems, result.warnings = answers.files(names), answers.problems, answers.warnings
        releases.compare(result, self._sitting.bundle, self._sitting.handin.work.documents)
        return result

    def _is_skipped(self, task: AnyTask) -> bool:
        return self._sitting.options.rules_only and kinds.kind_of(task).trains

    def _begin_what_is_ready(self) -> None:
        passed = {task_id for task_id, outcome in self._outcomes.items() if outcome.status == "passed"}
        for task in self._tasks if self._pool else []:
            if task.id not in self._begun and passed.issuperset(task.needs) and not self._is_skipped(task):
                assert self._pool
                self._begun.add(task.id)
                self._examinations[task.id].begin(self._pool)

    def _examine(self, task: AnyTask) -> TaskResult | None:
        """None if the grader failed on a task that this one needs, so that this one has no grade either."""
        if self._is_skipped(task):
            return TaskResult(task.id, "skipped", 0, task.points)
        if any(self._outcomes[need].status == "grader_error" for need in task.needs):
            return None
        if waiting := self._sitting.waiting_for(task.id):
            return TaskResult(task.id, "blocked", 0, task.points, message=f"needs {listed(waiting)}")
        if outcome := self._examinations[task.id].without_checks():
            return outcome
        outcome = scored(task.id, task.points, self._runner.run(self._examinations, task.id))
        if outcome.score and self._sitting.timesheet.has_run_out_by(task.id):  # it ran ahead, beside earlier tasks
            late = Check(RUNS, "timed_out", limit="total_time")
            return TaskResult(task.id, "timed_out", 0, task.points, checks=[late])
        return outcome
