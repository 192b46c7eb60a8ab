"""Gradescope: the autograder zip, and the program that `run_autograder` starts."""

import os
import sys
import threading
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats import lateness, storage
from grader.formats.bundle import Bundle
from grader.formats.points import out_of, shown
from grader.formats.result import Result, TaskResult
from grader.formats.versions import platform_python
from grader.judge.failsafe import grade_for_the_record
from grader.judge.options import Options
from grader.reports.templating import render
from grader.text import printable

_DEFAULT_LIMIT, _LONGEST_LIMIT = 600, 2400  # Gradescope's, in seconds
_NO_GRADE = (
    "GRADER ERROR: this submission has no grade yet. The grader failed or did not finish, which is not "
    "your fault. Ask your instructor to run it again."
)


class _Dates(msgspec.Struct):
    due_date: datetime | None = None


class _User(msgspec.Struct):
    assignment: _Dates | None = None


class Metadata(msgspec.Struct):
    created_at: datetime
    assignment: _Dates | None = None
    users: list[_User] = []

    def due(self) -> datetime | None:
        """A student's own date carries any extension. A group gets its latest."""
        own = [user.assignment.due_date for user in self.users if user.assignment and user.assignment.due_date]
        return max(own, default=self.assignment.due_date if self.assignment else None)


def files(kit: dict[str, bytes], private: Bundle) -> dict[str, bytes]:
    setup = render("platforms/templates/gradescope_setup.sh", newest=platform_python(private), oldest=private.python)
    return kit | {
        "setup.sh": setup.encode(),
        "run_autograder": (Path(__file__).with_name("templates") / "gradescope_run_autograder").read_bytes(),
        "bundle.json": bundles.sealed(private),
    }


def results(result: Result, late_percent: float = 0) -> dict[str, Any]:
    """`results.json`. Without a grade it has no score and no tests, which Gradescope would add up to one."""
    notes = [result.headline if result.score is not None else _NO_GRADE, *result.problems, *result.warnings]
    if result.score is not None and late_percent:
        notes.append(_lateness(result, late_percent))
    finished = [f"{task.id} {out_of(task.score, task.max_score)}" for task in result.tasks if task.score is not None]
    if result.score is None and finished:
        notes.append(f"Finished so far: {', '.join(finished)}.")
    notes += [f"In {each.place}, this belongs to no question:\n{each.content.text[:2000]}" for each in result.loose]
    if result.files:
        notes.append("Graded: " + ", ".join(f"{file.path} (sha256 {file.sha256[:12]})" for file in result.files))
    tests = [_test(number, task, late_percent) for number, task in enumerate(result.tasks, 1)]
    record: dict[str, Any] = {
        "output": printable("\n\n".join(notes)),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "tests": tests if result.score is not None else [],
        "extra_data": {"grader_error": result.score is None, "isolation": result.isolation},
    }
    if result.score is not None:
        record["score"] = lateness.after_penalty(result.score, late_percent)
    if result.leaderboard:
        record["leaderboard"] = [
            {"name": name, "value": value, "order": "desc"} for name, value in result.leaderboard.items()
        ]
    return record


def _lateness(result: Result, percent: float) -> str:
    if not result.unmarked_points:
        return f"Late: {percent:g}% is taken off."
    return (
        f"Late: {percent:g}% is taken off the total. The autograder has taken it off its own points. The marker takes "
        f"it off the written answers, by multiplying each mark by {1 - percent / 100:g}."
    )


def _test(number: int, task: TaskResult, late_percent: float) -> dict[str, Any]:
    if task.written is not None:
        return _written(number, task, task.written.text, late_percent)
    return {
        "name": task.id,
        "number": str(number),
        "score": task.score,
        "max_score": task.max_score,
        "status": "passed" if task.status == "passed" else "failed",
        "output": task.feedback(),
        "visibility": "visible",
    }


def _written(number: int, task: TaskResult, answer: str, late_percent: float) -> dict[str, Any]:
    """It has no score here: its points belong to a manually graded question in the assignment's outline."""
    test = {"name": f"{task.id} (manually graded, out of {shown(task.max_score)})", "number": str(number)}
    if not answer and not task.is_unplaced:
        return test | {"status": "failed", "output": f"{task.message} An empty answer earns 0."}
    if late_percent:  # an autograder is never told the marks, so only the marker can take their share off
        most = lateness.after_penalty(task.max_score, late_percent)
        test["name"] = (
            f"{task.id} (manually graded; LATE: multiply the mark by {1 - late_percent / 100:g}, so at most {most:g})"
        )
    if task.is_unplaced:
        return test | {"output": f"{task.message} The marker should look for it before giving 0."}
    return test | {"output": f"This answer, from {task.place}, waits for a person to mark it.\n\n{answer}"}


def _late_percent(bundle: Bundle, path: Path) -> float:
    if not bundle.late:
        return 0
    metadata = storage.parse_json(path.read_bytes(), Metadata, path)
    due = metadata.due() or bundle.due
    if due is None:
        return 0
    days = lateness.days_late(bundle.late, due, metadata.created_at, lateness.zone_named(bundle.time_zone))
    return lateness.percent_for(bundle.late, days)


def seconds_allowed(bundle: Bundle) -> float:
    """Gradescope gives 0 and no output at its limit, so stop just before the one that this assignment needs."""
    needed = 2 * bundle.budget + 120  # on half a processor
    return float(os.environ.get("RLGRADE_GRADESCOPE_SECONDS", min(max(needed, _DEFAULT_LIMIT), _LONGEST_LIMIT) - 30))


def main(root: Path) -> int:
    """`root` is /autograder. Until the first save, `run_autograder`'s own results.json says that there is no grade."""
    private = [
        root / "source" / "bundle.json",
        root / "submission",
        root / "results",
        root / "submission_metadata.json",
    ]
    bundle = bundles.read_private(private[0].parent)
    late_percent = _late_percent(bundle, private[-1])
    latest: dict[str, Any] = {}
    lock = threading.RLock()

    def save(result: Result) -> None:
        with lock:
            latest.update(results(result, late_percent))
            storage.write_json(root / "results" / "results.json", latest)

    def give_up(why: str) -> None:
        with lock:
            latest.pop("score", None)
            latest.update(tests=[], output=f"{latest['output']}\n\n{why}".strip())
            storage.write_json(root / "results" / "results.json", latest)
            os._exit(3)

    timer = threading.Timer(seconds_allowed(bundle), give_up, ["It ran out of time."])
    timer.daemon = True
    timer.start()
    try:
        # Half a processor, however many the container can see.
        result = grade_for_the_record(bundle, root / "submission", Options(jobs=1), private, save)
    except Refusal:
        return 3
    if result.score is None:
        give_up("\n\n".join(task.feedback() for task in result.tasks if task.checks and task.score is None))
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
