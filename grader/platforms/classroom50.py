"""Classroom 50: its public bundle, and the program that `autograder.py` starts in the student's checkout."""

import os
import sys
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from grader.errors import GraderFault, Refusal
from grader.formats import bundle as bundles
from grader.formats import storage
from grader.formats.bundle import Bundle
from grader.formats.points import Points, added
from grader.formats.result import Result
from grader.judge import Judge
from grader.platforms import github
from grader.reports import terminal

_IN_HUNDREDTHS = "\nClassroom 50 takes only whole numbers, so it shows this score in hundredths of a point.\n"
_FROM_ENVIRONMENT = {
    "classroom": "CLASSROOM",
    "assignment": "ASSIGNMENT",
    "submission": "SUBMISSION_TAG",
    "commit": "COMMIT_URL",
    "release": "RELEASE_URL",
    "review": "REVIEW_URL",
}


def files(runtime: dict[str, bytes], public_bundle: bytes) -> dict[str, bytes]:
    script = Path(__file__).with_name("templates") / "classroom50_autograder"
    return runtime | {"autograder.py": script.read_bytes(), bundles.IN_HANDOUT.as_posix(): public_bundle}


def _has_fractions(bundle: Bundle, result: Result) -> bool:
    """The bundle is asked, so that a student whose scores happen to be whole is on the scale of all the others."""
    checked = {task.id for task in result.tasks if task.written is None}
    may_have = any(task.may_earn_fractions for task in bundle.tasks if task.id in checked)
    return may_have or any((task.score or 0) % 1 for task in result.tasks)


def record(result: Result, variables: Mapping[str, str], in_hundredths: bool = False) -> dict[str, Any]:
    """It takes only whole numbers. It has no way to say "not marked yet", so written questions are left out."""

    def whole(points: Points | None) -> int:
        return round((points or 0) * (100 if in_hundredths else 1))

    checked = [task for task in result.tasks if task.written is None]
    tests = [
        {
            "test-name": task.id,
            "passed": task.status == "passed",
            "score": whole(task.score),
            "max-score": whole(task.max_score),
        }
        for task in checked
    ]
    return {
        "schema": "classroom50/result/v1",
        **{key: variables.get(name, "") for key, name in _FROM_ENVIRONMENT.items()},
        # The runner stamps these three again.
        "owner": variables.get("OWNER") or variables.get("USERNAME") or "unknown",
        "assignment_type": variables.get("ASSIGNMENT_TYPE") or "individual",
        "datetime": datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "score": whole(result.score),
        "max-score": whole(added(task.max_score for task in checked)),
        "tests": tests,
    }


def main(folder: Path) -> int:
    """A non-zero exit with no result.json is how this platform is told of a grader fault."""
    try:
        bundle = bundles.read_public(folder)
        with Judge.for_the_record(bundle, [Path.cwd()]) as judge:
            result = judge.grade(Path.cwd())
    except (Refusal, GraderFault) as error:
        terminal.say(f"Grader error, not the student's fault: {error}", stderr=True)
        return 3
    with github.commands_stopped():
        terminal.show(result)
    if result.score is None:
        return 3
    in_hundredths = _has_fractions(bundle, result)
    storage.write(Path("release-body.md"), github.summary(result) + (_IN_HUNDREDTHS if in_hundredths else ""))
    storage.write_json(Path("result.json"), record(result, os.environ, in_hundredths))
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
