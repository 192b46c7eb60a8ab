"""Grading for the record, where there must be a valid result whatever happens."""

from collections.abc import Callable
from pathlib import Path

from grader.errors import GraderFault, Refusal
from grader.formats.bundle import Bundle
from grader.formats.result import Result, unfinished
from grader.judge import Judge, Options


def grade_for_the_record(
    bundle: Bundle, submission: Path, options: Options, private: list[Path] | None, save: Callable[[Result], None]
) -> Result:
    """Save a valid result at the start, after each task and at the end, whatever happens."""
    save(unfinished(bundle.assignment, bundle.points))
    options.on_update = save
    try:
        with Judge.for_the_record(bundle, private) as judge:
            result = judge.grade(submission, options)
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
