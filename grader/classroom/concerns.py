"""What needs a person: each concern has a cause and a next step."""

from msgspec import Struct

from grader.formats.result import Result
from grader.text import listed

_SET_A_SCORE = "If it deserves more, set a score in overrides.csv."


class Concern(Struct, frozen=True):
    cause: str
    step: str

    def __str__(self) -> str:
        return f"{self.cause} {self.step}"


def about_result(result: Result) -> list[Concern]:
    if result.score is None:
        cause = " ".join(["No grade: the grader failed or did not finish.", *result.problems])
        return [Concern(cause, "Run the batch again.")]
    step = "Ask the student for another upload, or set a score in overrides.csv."
    found = [Concern(problem, step) for problem in result.problems]
    statuses = {task.status for task in result.tasks} - {"blocked", "skipped"}
    if statuses == {"not_started"} and not found:
        found.append(Concern("It is an untouched handout: no task was started.", "Ask whether the wrong file went in."))
    is_short = any(task.went_wrong for task in result.tasks)
    if is_short and result.release and result.handout_release not in ("", result.release):
        cause = f"It began from release {result.handout_release} of the handout, and not from {result.release}."
        step = "If the change cost it points, set a score in overrides.csv, or use `grade regrade --keep-higher`."
        found.append(Concern(cause, step))
    if slow := [task.id for task in result.tasks if task.status == "timed_out"]:
        found.append(Concern(f"It ran out of time in {listed(slow)}.", f"Look for an endless loop. {_SET_A_SCORE}"))
    missed = [task.id for task in result.tasks if task.threshold is not None and task.status == "failed"]
    if missed and not result.leaderboard:  # in tuning, missing is ordinary
        cause = f"Its rules pass, and yet it failed {listed(missed)}."
        found.append(Concern(cause, f"Read the code for a fault that the checks missed. {_SET_A_SCORE}"))
    if lacking := [task.id for task in result.tasks if task.mistake == "missing_import"]:
        step = f"If it is a package that you allow, install it and run the batch again. {_SET_A_SCORE}"
        found.append(Concern(f"An import is missing in {listed(lacking)}.", step))
    return found
