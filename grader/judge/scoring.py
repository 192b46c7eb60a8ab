"""From a task's checks to its status and points."""

from grader.formats.points import Points, tidy
from grader.formats.result import Status, TaskResult
from grader.judge.checking import Ran

_GRAVEST_FIRST: list[Status] = ["grader_error", "not_started", "blocked", "timed_out", "failed", "passed", "skipped"]


def scored(task_id: str, points: Points, ran: list[Ran]) -> TaskResult:
    checks = [each.check for each in ran]
    status = min((check.status for check in checks), key=_GRAVEST_FIRST.index)
    task = TaskResult(task_id, status, _points_earned(status, points, ran), points, checks=checks)
    # The mistake of the first failed check alone: a later one may name a detail and miss the point.
    task.mistake = next((check.mistake for check in task.shortfalls()), None)
    return task


def _points_earned(status: Status, points: Points, ran: list[Ran]) -> Points | None:
    if status == "grader_error":
        return None
    if status == "passed":
        return points
    main_checks = [each.check for each in ran if not each.is_side_condition]
    if main_checks and all(check.status == "passed" for check in main_checks):
        return tidy(points // 2 if points % 1 == 0 else points / 2)
    return 0
