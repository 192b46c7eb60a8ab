"""`grade export`: fills one column of the instructor's own gradebook, into a new file."""

import re
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.commands import export_scores
from grader.classroom.commands.export_scores import ExportScore, ExportScores
from grader.classroom.commands.notes import WithNotes
from grader.classroom.downloads import PLATFORMS
from grader.classroom.folder import GradedFolder
from grader.classroom.gradebooks import layout, matching
from grader.classroom.gradebooks.layout import Gradebook
from grader.classroom.gradebooks.worksheets import Worksheet
from grader.classroom.grading import timing
from grader.classroom.grading.calculation import ClassGrades
from grader.classroom.grading.grade import Grade
from grader.classroom.identity import Person
from grader.classroom.staff import files
from grader.classroom.tables import Row, number_or_none, shown
from grader.classroom.views import grades_table
from grader.errors import Refusal
from grader.formats import storage
from grader.text import counted

_WHERE_PENALTIES_ARE_SET = {
    "canvas": "the course has a late policy (Gradebook, Settings, Late Policies)",
    "moodle": "the assignment has Grade penalties turned on",
}


@dataclass
class Filled(WithNotes):
    book: Gradebook
    column: int
    title: str
    maximum: float
    count: int = 0


def export(
    graded: Path,
    path: Path,
    out: Path,
    column: str | None = None,
    maximum: float | None = None,
    id_column: str | None = None,
) -> Filled:
    book = layout.read(path)
    source = graded / grades_table.FILE if graded.is_dir() else graded
    if not GradedFolder.is_at(source.parent):
        filled = _fill(export_scores.of_lone_table(source), book, column, maximum, id_column)
        _write_upload(filled, out)
        return filled
    if source.name != grades_table.FILE:
        raise Refusal(f"{source} lies in a graded folder, and may be out of date. Export from {source.parent} itself.")
    folder = GradedFolder.existing(source.parent)
    with folder.updating(book if book.platform == folder.record().source else None) as published:
        filled = fill_from_folder(folder.path, published.graded, book, column, maximum, id_column)
        _write_upload(filled, out)
    filled.note_all_of(published)
    return filled


def _write_upload(filled: Filled, out: Path) -> None:
    book = filled.book
    if book.platform == "canvas":
        book.table.keep_only(layout.upload_columns(book, filled.column))
    write_new(out, book.table.encoded())


def write_new(out: Path, content: bytes) -> None:
    """Write a file that holds grades: for its owner alone, and never over another."""
    if out.exists() and out.read_bytes() != content:
        raise Refusal(f"{out} already exists. Name a new file.")
    storage.write(out, content)
    out.chmod(0o600)


def fill_from_folder(
    folder: Path,
    graded: ClassGrades,
    book: Gradebook,
    column: str | None = None,
    maximum: float | None = None,
    id_column: str | None = None,
) -> Filled:
    """Fill in the gradebook, in memory."""
    if book.platform == graded.record.source:
        require_one_penalty(folder, graded)
    # Once the worksheet is taken in, every row is a participant, and no name may be mistaken for a group's.
    by_id_alone = bool(graded.record.worksheets)
    filled = _fill(export_scores.of_class(graded), book, column, maximum, id_column, by_id_alone)
    if _marked_down(graded) and graded.staff.platform_deducts is None:
        platform = PLATFORMS[book.platform]
        filled.note("Take care", f"Late penalties are already taken off. {platform} must not take them off again.")
    for grade in graded.grades:
        if grade.final is not None and (
            grade.final != grade.raw or grade.kept_over is not None or grade.timing.kept_over
        ):
            filled.note("Not just what the work earned", f"{grade.person.label}: {grade.story}")
    return filled


def require_one_penalty(folder: Path, graded: ClassGrades) -> None:
    """Refuse until it is known whether the platform, too, takes points off the work that it calls late."""
    source, twice = graded.record.source, list(filter(timing.platform_calls_it_late, _marked_down(graded)))
    if twice and graded.staff.platform_deducts is None and source in _WHERE_PENALTIES_ARE_SET:
        raise Refusal(
            f"Points are taken off {counted(len(twice), 'late hand-in')}, and {PLATFORMS[source]} will take them off "
            f"again if {_WHERE_PENALTIES_ARE_SET[source]}. If so, put `platform_deducts = true` in "
            f"{folder / files.LATE}. If not, put `platform_deducts = false`."
        )


def _marked_down(graded: ClassGrades) -> list[Grade]:
    return [grade for grade in graded.grades if grade.timing.percent and grade.final is not None]


def _fill(
    scores: ExportScores,
    book: Gradebook,
    column: str | None,
    maximum: float | None,
    id_column: str | None,
    by_id_alone: bool = False,
) -> Filled:
    _refuse_unusable(scores)
    at, written_maximum = layout.grade_column(book, scores.assignment, column)
    filled = Filled(book, at, book.table.header[at], maximum or _maximum(book, at, written_maximum))
    people = [Person(entry.person.id) if by_id_alone else entry.person for entry in scores.each]
    matches = matching.match(people, scores.source, book, id_column)
    mark = _decimal_mark(book, written_maximum)
    participants = Worksheet(book).participants.values() if book.platform == "moodle" else []
    locked = {each.row.line for each in participants if each.is_locked}
    for entry, rows in zip(scores.each, matches, strict=True):
        if entry.share is None:
            filled.note(entry.withheld, _with_note(entry))
        elif not rows:
            filled.note("Graded, but not in the gradebook", entry.person.label)
        elif any(row.line in locked for row in rows):
            filled.note("Locked in Moodle, so left as it was", _with_note(entry))
        else:
            for row in rows:
                _fill_one(filled, row, entry, shown(entry.share * filled.maximum).replace(".", mark))
    matched = {row.line for rows in matches for row in rows}
    for row in book.students:
        if row.line not in matched:
            filled.note("In the gradebook, but not graded, so left as it was", book.name_of(row) or book.id_of(row))
    return filled


def _refuse_unusable(scores: ExportScores) -> None:
    if scores.source == "canvas" and all(entry.person.id.startswith("anon_") for entry in scores.each):
        raise Refusal(
            "The download was anonymous, so it has no student's id, and Canvas takes no import for anonymous work "
            "that is not yet posted. Post the assignment's grades in Canvas, download the submissions again, and "
            "batch them into this folder. The marks and overrides will follow each hand-in."
        )
    if all(entry.share is None for entry in scores.each) and any(
        each.withheld == export_scores.PARTIAL for each in scores.each
    ):
        raise Refusal("These scores are from --rules-only, so none is final. Run the batch without it, then export.")


def _with_note(entry: ExportScore) -> str:
    return f"{entry.person.label}: {entry.note}" if entry.note else entry.person.label


def _fill_one(filled: Filled, row: Row, entry: ExportScore, score: str) -> None:
    person = entry.person
    old = row[filled.column].strip("-") and row[filled.column]
    if old.upper() == "EX":
        filled.note("Excused, so left as it was", person.label)
    elif old and number_or_none(old) is None:
        filled.note("Has a grade that is not a number, so left as it was", f"{person.label}: {old}")
    else:
        if old and number_or_none(old) != number_or_none(score):
            filled.note("Had another grade", f"{person.label}: {old} -> {score}")
        if entry.note:
            filled.note("Filled in, but needs a look", _with_note(entry))
        filled.book.table.fill(row, filled.column, score)
        filled.count += 1


def _maximum(book: Gradebook, column: int, written: str) -> float:
    maximum = number_or_none(written) or 0
    if maximum <= 0:
        title = book.table.header[column]
        raise Refusal(f"{book.table.path} does not say what {title!r} is out of ({written!r}). Give it with --max.")
    return maximum


def _decimal_mark(book: Gradebook, written_maximum: str) -> str:
    cells = [written_maximum, *(cell.strip() for row in book.students for cell in row.cells)]
    marks = (found[1] for cell in cells if (found := re.fullmatch(r"\d+([.,])\d{1,2}", cell)))
    return next(marks, "," if book.table.delimiter == ";" else ".")
