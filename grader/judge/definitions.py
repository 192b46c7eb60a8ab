"""What is the same for every task whose answer is a function or class of the student's."""

from grader.formats import result
from grader.formats.programs import Effort
from grader.judge.answers import MAX_ANSWERS, CodeAnswer
from grader.judge.examination import Shortfall
from grader.judge.rules.slips import MISSING_IMPORT
from grader.text import listed, one_line, printable


def require_runnable(task: str, answers: list[CodeAnswer]) -> None:
    """Raise the Shortfall of an answer that is missing, a stub, or not valid Python."""
    __tracebackhide__ = True
    if not answers:
        raise Shortfall(f"No definition of {task} was found. Keep its name as it was.", "not_started")
    if len(answers) > MAX_ANSWERS:
        raise Shortfall("There are too many different answers to grade.")
    for answer in answers:
        if answer.binding.effort == Effort.STUB and not answer.source.mentions(task):
            raise Shortfall(f"{answer.path} does not define {task}. Keep its name as it was.", "not_started")
        if answer.binding.effort == Effort.STUB:
            raise Shortfall(f"Replace the `raise` in {task} with your answer.", "not_started")
        if answer.binding.effort == Effort.BROKEN:
            raise Shortfall(answer.error, file=answer.path, line=answer.binding.line)


def describe_answers(
    answers: list[CodeAnswer],
    blamed: CodeAnswer | None,
    outcome: result.TaskResult,
    whole: result.Result,
    agree: bool = True,
) -> None:
    """Say where the answer is and, if it failed, what it lacked.

    `blamed` is the answer that failed, and `agree` is whether all the answers behaved alike.
    """
    if not answers:
        return
    shown = blamed or answers[0]
    outcome.file, outcome.cell, outcome.line = shown.path, shown.binding.cell, shown.binding.line
    if len({answer.binding.digest for answer in answers}) > 1 or not agree:
        files = listed(sorted(answer.path for answer in answers))
        outcome.message = (
            f"There are different answers to {outcome.id} in {files}, and the lowest score counts. Keep only one."
        )
        (whole.warnings if outcome.status == "passed" else whole.problems).append(outcome.message)
    if outcome.status in ("failed", "timed_out") and (shown.binding.lacks or shown.limit):
        _blame_what_was_not_run(shown, outcome)


def _blame_what_was_not_run(answer: CodeAnswer, outcome: result.TaskResult) -> None:
    """Its numbers may match a known mistake only because some code did not run, so it gets no such name."""
    if outcome.mistake == "forbidden_call":  # which is so whatever else ran
        return
    if not answer.binding.lacks and set(outcome.limits) - {answer.limit}:  # and so is another limit
        return
    causes = list(answer.binding.lacks)
    if answer.needed:
        causes.append(
            f"{answer.task} uses {one_line(listed(sorted(answer.needed)))}, which the autograder does not provide, so "
            "those calls did nothing and gave empty values. The fault may lie there: take them out, and check again."
        )
    outcome.mistake = MISSING_IMPORT.id if answer.limit == "package" else None
    for check in outcome.checks:
        if check.status in ("failed", "timed_out"):
            check.mistake, check.hint, check.limit = outcome.mistake, "", check.limit or answer.limit
            if not check.hidden:
                check.message = printable("\n\n".join([*causes, check.message]))
