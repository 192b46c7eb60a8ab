"""What needs a person: each concern has a cause and a next step."""

from msgspec import Struct

from grader.formats.result import Result
from grader.judge.limits import LIMITS
from grader.text import listed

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
    asks_for_a_score: bool = False  # then any override settles it

    def __str__(self) -> str:
        return f"{self.cause} {self.step}"


def about_result(result: Result) -> list[Concern]:
    if result.score is None:
        cause = " ".join(["No grade: the grader failed or did not finish.", *result.problems])
        return [Concern(cause, "Run the batch again.", blocks=True)]
    step = "Ask the student for another upload, or give an override."
    found = [Concern(problem, step, asks_for_a_score=True) for problem in result.problems]
    statuses = {task.status for task in result.tasks} - {"blocked", "skipped"}
    if statuses == {"not_started"} and not found:
        found.append(Concern("It is an untouched handout: no task was started.", "Ask whether the wrong file went in."))
    for limit in dict.fromkeys(limit for task in result.tasks for limit in task.limits):
        stopped = listed(task.id for task in result.tasks if limit in task.limits)
        step = _TO_RAISE.get(limit, "Read the code.")
        found.append(_may_deserve_more(f"It met the limit on {LIMITS[limit].name} in {stopped}.", step))
    if unseen := [task.id for task in result.tasks if task.failures_on_hidden_inputs_alone()]:
        cause = f"It failed {listed(unseen)} on hidden inputs alone, which the student's own check could not show."
        found.append(_may_deserve_more(cause, "Read the code against the docstring."))
    # A result that was stored by an earlier release names no limit.
    if slow := [task.id for task in result.tasks if task.status == "timed_out" and not task.limits]:
        found.append(_may_deserve_more(f"It ran out of time in {listed(slow)}.", "Look for an endless loop."))
    missed = [
        task.id for task in result.tasks if task.threshold is not None and task.status == "failed" and not task.limits
    ]
    if missed and not result.leaderboard:  # in tuning, missing is ordinary
        cause = f"Its rules pass, and yet it failed {listed(missed)}."
        found.append(_may_deserve_more(cause, "Read the code for a fault that the checks missed."))
    if lacking := [task.id for task in result.tasks if task.mistake == "missing_import" and not task.limits]:
        found.append(_may_deserve_more(f"An import is missing in {listed(lacking)}.", _TO_RAISE["package"]))
    for task in result.tasks:
        if task.unread:
            cause = f"It passed {task.id} by its learning, but its updates could not all be read. {task.unread}"
            step = "Read the code for a fault that still lets it learn. If it deserves less, give an override."
            found.append(Concern(cause, step, asks_for_a_score=True))
    return found


def _may_deserve_more(cause: str, step: str) -> Concern:
    return Concern(cause, f"{step} If it deserves more, give an override.", asks_for_a_score=True)
