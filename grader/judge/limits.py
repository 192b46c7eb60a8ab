"""The words for each limit that can cost points: what staff are shown, and what the student should do."""

from pathlib import PurePosixPath
from typing import NamedTuple

from grader.formats.bundle import Bundle
from grader.formats.result import Result, TaskResult
from grader.formats.runtime import LimitId
from grader.handin.files import MAX_DATA_BYTES, MAX_DATA_FILE_BYTES
from grader.handin.reading import MAX_COPIED, HandIn
from grader.judge.time_budget import Timesheet
from grader.sandbox.limits import FILE_BYTES, OPEN_FILES, SCRATCH_BYTES, SCRATCH_FILES, THREADS
from grader.text import listed, one_line

_CLOSE_TO_THE_LIMIT = 0.5  # of a hand-in's time
_UNSEEN = (
    "Your own check does not show this failure. The hidden inputs are other draws of the same kinds, so read the "
    "docstring again for what your code takes for granted, such as a size, a tie or a value of 0. If you find "
    "nothing, ask your instructor to look."
)


class LimitWording(NamedTuple):
    name: str  # it follows "the limit on"
    advice: str  # with the fields that `advice_for` fills in


LIMITS: dict[LimitId, LimitWording] = {
    "time": LimitWording(
        "the time for one call or training",
        "Look for a loop with no end, a `sleep`, or a Python loop where one array operation would do.",
    ),
    "total_time": LimitWording(
        "the time for a whole hand-in",
        "All tasks together have {budget:g} s, and a check that is repeated on hidden inputs counts twice. Speed up "
        "the task that takes longest.",
    ),
    "memory": LimitWording(
        "memory",
        "Your code may use {memory} MB. Make its buffers no larger than the task needs. `np.zeros` and `torch.empty` "
        "take memory only as you fill them, and `torch.zeros` takes it all at once.",
    ),
    "threads": LimitWording("threads", f"Your code may have {THREADS} threads at a time. Start fewer."),
    "disk": LimitWording(
        "what is written to disk",
        f"Your code may write {FILE_BYTES >> 20} MB to a file, {SCRATCH_BYTES >> 20} MB and {SCRATCH_FILES:,} files "
        f"in all, and have {OPEN_FILES} open. Save less, or less often.",
    ),
    "files": LimitWording(
        "where files may be",
        "Your code can use only its own copy of your files. Give a relative path, such as `runs/model.pt`, and hand "
        "in each file that you read.",
    ),
    "network": LimitWording(
        "the network", "Your code has no network here. Take that call out, or hand in what it fetches."
    ),
    "programs": LimitWording(
        "other programs",
        "Your code cannot start or signal another process here. Take that call out, or call the function directly.",
    ),
    "gpu": LimitWording(
        "GPUs", 'There is no GPU here. Use `"cuda" if torch.cuda.is_available() else "cpu"` as the device.'
    ),
    "package": LimitWording(
        "packages",
        "Your code may compute with the standard library, {packages}. For any other package it gets a stand-in that "
        "does nothing, even if you have installed the real one. If the name is that of a file of your own, "
        "hand that in too.",
    ),
    "python": LimitWording("Python's version", "Write that line in a way that Python {python} can run."),
    "top_level": LimitWording(
        "top-level work",
        "Your answer depends on a top-level statement that does too much. Move that work into the answer, or do less.",
    ),
    "one_env": LimitWording(
        "environments",
        "You have one environment, whose steps the grader counts, so a copy of it cannot be played. To follow your "
        "agent's progress, add up the rewards of its training episodes.",
    ),
}


def advice_for(limit: LimitId, bundle: Bundle) -> str:
    runtime = bundle.runtime
    name, advice = LIMITS[limit]
    fields = {"budget": bundle.budget, "memory": runtime.memory_mb, "python": runtime.python}
    return f"This met the grader's limit on {name}. {advice.format(packages=listed(runtime.packages), **fields)}"


def advise(outcome: TaskResult, bundle: Bundle) -> None:
    """Tell the student what to do about each limit that the task met, and about a failure that they cannot see."""
    for check in outcome.checks:
        if check.limit:
            check.hint = f"{advice_for(check.limit, bundle)} {check.hint}".strip()
    for check in outcome.failures_on_hidden_inputs_alone()[:1]:
        check.hint = f"{check.hint} {_UNSEEN}".strip()


def review(result: Result, sheet: Timesheet, handin: HandIn) -> None:
    """Tell of the limits that bear on the hand-in as a whole."""
    if any("total_time" in task.limits for task in result.tasks):
        result.problems.append(
            f"The code used up the {sheet.seconds:g} s that a whole hand-in may take, and was stopped. It keeps "
            f"what it had earned by then. Look first at {sheet.longest}, which took longest."
        )
    elif sheet.used > _CLOSE_TO_THE_LIMIT * sheet.seconds:
        result.warnings.append(
            f"The code used {sheet.used:.0f} of the {sheet.seconds:g} s that a whole hand-in may take, so it "
            f"could run out on a slower processor. Look first at {sheet.longest}, which took longest."
        )
    feedback = " ".join(task.feedback() for task in result.tasks if task.went_wrong) if handin.uncopied else ""
    if wanted := [path for path in handin.uncopied if PurePosixPath(path).name in feedback]:
        result.problems.append(
            f"Your code could not open {one_line(wanted[0])}, because the grader copies only {MAX_COPIED} data files, "
            f"of {MAX_DATA_FILE_BYTES >> 20} MB each and {MAX_DATA_BYTES >> 20} MB in all. Make it smaller."
        )
