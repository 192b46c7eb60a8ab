"""Finds the students, the ids and the grade column in a Canvas gradebook or a Moodle worksheet."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from grader.classroom import tables
from grader.classroom.identity import loosely
from grader.classroom.tables import Row, Table, plain
from grader.errors import Refusal
from grader.text import one_line

_CANVAS_ASSIGNMENT = re.compile(r"(.*\S)\s*\((\d+)\)", re.DOTALL)
_CANVAS_IDS = ["ID", "SIS User ID", "SIS Login ID", "Integration ID"]
# In the order that Canvas's import demands.
_CANVAS_IDENTITY = ["Student", "LastName", "FirstName", *_CANVAS_IDS, "Root Account", "Section"]
# Words that a title may add to the assignment's name, and still be that assignment.
_HOMEWORK = re.compile(r"(homework|hw|assignment|programming|problemset|pset|ps|lab|project|week|\d)*")
PARTICIPANT = re.compile(r"([^\W\d][^\d@,;\t|]*?)(\d+)")  # "Participant 123", in any language
_NUMBER = re.compile(r"-?\d[\d., ]*")


@dataclass
class Gradebook:
    platform: str
    table: Table
    students: list[Row]
    identity: int  # the column of the platform's own id
    other_ids: list[int]
    names: list[int]

    def id_of(self, row: Row) -> str:
        """The platform's own id."""
        return loosely(re.sub(r"\D", "", row[self.identity]) if self.platform == "moodle" else row[self.identity])

    def name_of(self, row: Row) -> str:
        return " ".join(row[at] for at in self.names)

    def names_by_id(self) -> dict[str, str]:
        return {self.id_of(row): self.name_of(row) for row in self.students}

    def logins_by_id(self) -> dict[str, list[str]]:
        """Each student's other ids."""
        return {self.id_of(row): [row[at] for at in self.other_ids if row[at]] for row in self.students}


def _canvas_header(rows: list[Row]) -> Row | None:
    for row in rows:
        headings = set(map(plain, row.cells))
        if "id" in headings and headings & {"student", "section"}:
            return row
    return None


def _moodle_header(rows: list[Row]) -> Row | None:
    """Headings are translated, so it is the row above the first participant."""
    wide = [row for row in rows if sum(map(bool, row.cells)) >= 3]
    for above, row in itertools.pairwise(wide):
        if len(above.cells) >= 5 and any(PARTICIPANT.fullmatch(cell.strip()) for cell in row.cells):
            return above
    return None


def read(path: Path, data: bytes | None = None) -> Gradebook:
    table = tables.parse(
        path,
        tables.contents(path) if data is None else data,
        lambda rows: _canvas_header(rows) or _moodle_header(rows),
        "the layout of a Canvas gradebook (Student, ID, ...) or a Moodle grading worksheet (Participant 123, ...)",
    )
    book = _canvas(table) if _canvas_header([table.header]) else _moodle(table)
    table.refuse_swallowed_rows(lambda cells: _looks_like_a_row(book, cells))
    return book


def _looks_like_a_row(book: Gradebook, cells: list[str]) -> bool:
    if len(cells) < len(book.table.header.cells):
        return False
    return book.platform == "canvas" or bool(PARTICIPANT.fullmatch(cells[book.identity]))


def _columns(table: Table, names: list[str]) -> list[int]:
    return [at for at in map(table.column, names) if at is not None]


def _canvas(table: Table) -> Gradebook:
    identity, *other_ids = _columns(table, _CANVAS_IDS)
    students = [row for row in table.body if row[identity]]
    names = _columns(table, ["Student", "LastName", "FirstName"]) or [0]
    return Gradebook("canvas", table, students, identity, other_ids, names)


def _moodle(table: Table) -> Gradebook:
    """In Moodle's own order, the identifier comes first and the name second."""
    columns = range(len(table.header.cells))
    identity = table.column("Identifier")
    if identity is None:
        identity = max(columns, key=lambda at: len({row[at] for row in table.body if PARTICIPANT.fullmatch(row[at])}))
    students = [row for row in table.body if PARTICIPANT.fullmatch(row[identity])]
    if not students:
        raise Refusal(f"{table.path} has no row such as Participant 123.")
    is_english = table.column("Identifier") is not None
    names = _columns(table, ["Full name"]) if is_english else [identity + 1]
    return Gradebook("moodle", table, students, identity, [at for at in columns if at != identity], names)


def upload_columns(book: Gradebook, grade: int) -> list[int]:
    """What a Canvas upload holds. Canvas imports every assignment's column, so a stale one would undo marking."""
    return [*_columns(book.table, _CANVAS_IDENTITY), grade]


def grade_column(book: Gradebook, assignment: str, column: str | None) -> tuple[int, str]:
    """The column to fill, and its maximum as the file writes it."""
    return _canvas_column(book, assignment, column) if book.platform == "canvas" else _moodle_column(book, column)


def _canvas_column(book: Gradebook, assignment: str, column: str | None) -> tuple[int, str]:
    table = book.table
    matches = {at: _CANVAS_ASSIGNMENT.fullmatch(cell.strip()) for at, cell in enumerate(table.header.cells)}
    heads = {at: match for at, match in matches.items() if match}
    titles = {at: plain(match[1]) for at, match in heads.items()}
    wanted = plain(column or assignment)
    if column:
        chosen = [at for at, match in heads.items() if wanted in (plain(match[0]), titles[at], match[2])]
        chosen = chosen or [at for at in heads if wanted in titles[at]]
    else:
        chosen = [at for at in heads if wanted == titles[at]]
        chosen = chosen or [at for at in heads if wanted in titles[at] and _is_generic(titles[at].replace(wanted, ""))]
        if not chosen and len(heads) == 1:
            chosen = [at for at in heads if _is_generic(titles[at]) and not any(row[at] for row in book.students)]
    if len(chosen) != 1:
        choices = "; ".join(one_line(match[0]) for match in heads.values()) or "it has none"
        raise Refusal(f"{table.path}: name the assignment's column with --column. Its assignments: {choices}.")
    others = [row for row in table.body if not row[book.identity]]
    return chosen[0], next((row[chosen[0]] for row in others if "pointspossible" in map(plain, row.cells)), "")


def _is_generic(title: str) -> bool:
    return bool(_HOMEWORK.fullmatch(title))


def _moodle_column(book: Gradebook, column: str | None) -> tuple[int, str]:
    """In Moodle's own order, the grade comes just before its maximum."""
    table = book.table
    if table.column("Scale") is not None:
        raise Refusal(f"{table.path} is graded on a scale, which takes no points. Set the grade type to Point.")
    cells = [{row[at] for row in book.students} for at in range(len(table.header.cells))]
    maxima = [at for at, values in enumerate(cells) if len(values) == 1 and _NUMBER.fullmatch(min(values))]
    grade = table.column(column or "Grade")
    if grade is None and not column and book.identity == 0:
        grade = max((at - 1 for at in maxima if all(map(_NUMBER.fullmatch, cells[at - 1] - {""}))), default=None)
    if grade is None:
        choices = one_line("; ".join(table.header.cells), 999)
        raise Refusal(f"{table.path}: name the grade column with --column. Its columns: {choices}.")
    maximum = table.column("Maximum Grade")
    if maximum is None and book.identity == 0 and grade + 1 in maxima:
        maximum = grade + 1
    return grade, book.students[0][maximum]
