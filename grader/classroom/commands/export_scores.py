"""The scores that `grade export` offers to a gradebook: a graded folder's, or those of a table that stands alone."""

from pathlib import Path
from typing import NamedTuple

from grader.classroom import tables
from grader.classroom.grading.calculation import ClassGrades
from grader.classroom.identity import Person, Roster
from grader.classroom.staff import files
from grader.classroom.tables import Row, Table, number_or_none, shown
from grader.errors import Refusal
from grader.formats import lateness

PARTIAL = "From --rules-only, so not final, and left as it was"
_NO_SCORE = "No score, so left as it was"
_WITHHELD = {"partial": PARTIAL, "in doubt": "It may be another student's, so left as it was"}


class ExportScore(NamedTuple):
    person: Person
    share: float | None  # of the maximum; None if there is no final score
    note: str = ""
    withheld: str = ""  # the heading under which a student with no share is listed


class ExportScores(NamedTuple):
    assignment: str
    source: str
    each: list[ExportScore]


def of_class(graded: ClassGrades) -> ExportScores:
    terms, each = graded.record.terms, []
    for grade in graded.grades:
        if grade.final is not None:
            each.append(ExportScore(grade.person, grade.final / (terms.maximum or 1), grade.note))
        else:
            why = "" if grade.state == "partial" else f"{grade.story} {grade.note}".strip()
            each.append(ExportScore(grade.person, None, why, _WITHHELD.get(grade.state, _NO_SCORE)))
    return ExportScores(terms.assignment, graded.record.source, each)


def of_lone_table(path: Path) -> ExportScores:
    """With no folder behind it, the table is the only record there is. It must at least agree with itself."""
    table = tables.read_named(path, "student", "score", "max_score")
    if not table.body:
        raise Refusal(f"{path} has no students.")
    each = [_of_row(table, row) for row in table.body]
    roster = Roster(entry.person for entry in each)
    scores = {table.text(row, "student"): number_or_none(table.text(row, "score")) for row in table.body}
    for override in files.rows(path.with_name(files.OVERRIDES), lambda cell: files.override(float("inf"), cell)):
        try:
            found = [scores[person.id] for person in roster.find(override.student)]
        except ValueError as error:
            raise override.refusal(error) from None
        if override.value.is_adjustment or found != [round(override.value.points, 2)]:
            raise Refusal(f"{path} is older than {files.OVERRIDES}. Run `grade batch` again, then export.")
    return ExportScores(table.text(table.body[0], "assignment") or "?", table.text(table.body[0], "source"), each)


def _follows(score: float, raw: float, percent: float) -> bool:
    """The penalty was taken off the raw score before that was cut to two decimals."""
    least, most = (round(lateness.after_penalty(raw + error, percent), 2) for error in (-0.005, 0.005))
    return least <= score <= most if percent else score == raw


def _of_row(table: Table, row: Row) -> ExportScore:
    person = Person(*(table.text(row, name) for name in ("student", "name", "email")))
    note = table.text(row, "note")
    if not table.text(row, "score"):
        return ExportScore(person, None, note, _NO_SCORE)
    try:
        score, maximum = (tables.number(table.text(row, name)) for name in ("score", "max_score"))
    except ValueError as error:
        raise table.refusal(row, error) from None
    if not 0 <= score <= maximum or not maximum:
        raise table.refusal(row, f"a score of {score:g} out of {maximum:g} cannot be exported.")
    raw, percent = (number_or_none(table.text(row, name)) for name in ("raw_score", "late_percent"))
    if raw is not None and not table.text(row, "override") and not _follows(score, raw, percent or 0):
        raise table.refusal(
            row,
            f"the score {shown(score)} does not follow from the raw score {shown(raw)}, and no override gives a "
            "reason. Was one column sorted by itself? Export from the graded folder.",
        )
    if table.text(row, "checked") == "rules only":
        return ExportScore(person, None, "", PARTIAL)
    return ExportScore(person, score / maximum, note)
