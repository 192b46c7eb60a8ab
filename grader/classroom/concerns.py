"""What needs a person: each concern has a cause and a next step."""

from msgspec import Struct

from grader.formats.result import Result
from grader.judge.limits import LIMITS
from grader.text import listed

_OVERRIDE = "If it deserves more, give an override."
_TO_RAISE = {
    "time": "Look for an endless loop. If there is none, raise the manifest's `seconds` or `training_seconds`.",
    "total_time": "If the code is only slow, raise the manifest's `handin_seconds`.",
    "memory": "If it needs that much, raise the manifest's `memory_mb`.",
    "package": "If it is a package that you allow, add it to the manifest's `packages`, generate and regrade.",
}


class Concern(Struct, frozen=True):
    cause: str
    step: str
    blocks: bool = False  # there is no score until it is put right, so it cannot be marked as seen

    @property
    def asks_for_a_score(self) -> bool:
        """Then any override settles it."""
        return "give an override" in self.step

    def __str__(self) -> str:
        return f"{self.cause} {self.step}"


def about_result(result: Result) -> list[Concern]:
    if result.score is None:
        cause = " ".join(["No grade: the grader failed or did not finish.", *result.problems])
        return [Concern(cause, "Run the batch again.", blocks=True)]
    step = "Ask the student for another upload, or give an override."
    found = [Concern(problem, step) for problem in result.problems]
    statuses = {task.status for task in result.tasks} - {"blocked", "skipped"}
    if statuses == {"not_started"} and not found:
        found.append(Concern("It is an untouched handout: no task was started.", "Ask whether the wrong file went in."))
    is_short = any(task.went_wrong for task in result.tasks)
    if is_short and result.release and result.handout_release not in ("", result.release):
        cause = f"It began from release {result.handout_release} of the handout, and not from {result.release}."
        step = "If the change cost it points, give an override, or use `grade regrade --keep-higher`."
        found.append(Concern(cause, step))
    for limit in dict.fromkeys(limit for task in result.tasks for limit in task.limits):
        stopped = listed(task.id for task in result.tasks if limit in task.limits)
        step = f"{_TO_RAISE[limit]} {_OVERRIDE}" if limit in _TO_RAISE else f"Read the code. {_OVERRIDE}"
        found.append(Concern(f"It met the limit on {LIMITS[limit].name} in {stopped}.", step))
    if unseen := [task.id for task in result.tasks if task.failures_on_hidden_inputs_alone()]:
        cause = f"It failed {listed(unseen)} on hidden inputs alone, which the student's own check could not show."
        found.append(Concern(cause, f"Read the code against the docstring. {_OVERRIDE}"))
    # A result that was stored by an earlier release names no limit.
    if slow := [task.id for task in result.tasks if task.status == "timed_out" and not task.limits]:
        found.append(Concern(f"It ran out of time in {listed(slow)}.", f"Look for an endless loop. {_OVERRIDE}"))
    missed = [
        task.id for task in result.tasks if task.threshold is not None and task.status == "failed" and not task.limits
    ]
    if missed and not result.leaderboard:  # in tuning, missing is ordinary
        cause = f"Its rules pass, and yet it failed {listed(missed)}."
        found.append(Concern(cause, f"Read the code for a fault that the checks missed. {_OVERRIDE}"))
    if lacking := [task.id for task in result.tasks if task.mistake == "missing_import" and not task.limits]:
        found.append(Concern(f"An import is missing in {listed(lacking)}.", f"{_TO_RAISE['package']} {_OVERRIDE}"))
    return found
