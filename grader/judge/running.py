"""Grades one hand-in from start to finish. The workers start first, and the judge's own imports follow."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from grader.errors import GraderFault, Refusal
from grader.formats.bundle import Bundle
from grader.formats.result import Result, unfinished
from grader.judge.options import Options
from grader.sandbox.launcher import Launcher

if TYPE_CHECKING:
    from grader.handin.answers import HandIn


def grade_handin(launcher: Launcher, handin: "HandIn", options: Options) -> Result:
    from grader.judge.grading import grade
    from grader.judge.session import within_pytest

    return within_pytest(handin.bundle, lambda session: grade(session, launcher, handin, options))


def grade_path(bundle: Bundle, submission: Path, options: Options, private: list[Path] | None = None) -> Result:
    """With `private` paths, the student's code is confined and cannot read them."""
    with Launcher(bundle, private) as launcher:
        from grader.handin.answers import HandIn
        from grader.handin.files import gather

        return grade_handin(launcher, HandIn(gather(submission), bundle), options)


def grade_for_the_record(
    bundle: Bundle, submission: Path, options: Options, private: list[Path] | None, save: Callable[[Result], None]
) -> Result:
    """Save a valid result at the start, after each task and at the end, whatever happens."""
    save(unfinished(bundle.assignment, bundle.points))
    options.on_update = save
    try:
        result = grade_path(bundle, submission, options, private)
    except Exception as error:
        result = faulted(bundle, error)
        if isinstance(error, Refusal):
            save(result)
            raise
    save(result)
    return result


def faulted(bundle: Bundle, error: Exception) -> Result:
    result = unfinished(bundle.assignment, bundle.points)
    said = isinstance(error, GraderFault | Refusal)
    result.problems.append(str(error) if said else f"The grader failed: {type(error).__name__}: {error}")
    return result
