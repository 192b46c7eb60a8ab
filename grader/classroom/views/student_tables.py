"""Writes a table with a row for each student, and keeps any column that a person has added to it."""

import csv
import io
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from grader.classroom import tables
from grader.classroom.identity import loosely
from grader.classroom.tables import Row, Table
from grader.text import one_line

_WHO = ("student", "name", "email")


def by_student(table: Table, students: Iterable[str]) -> list[tuple[str, Row]]:
    """Each row with its student's id, as it was before a spreadsheet took its zeros."""
    exact = set(students)
    spellings = Counter(map(loosely, exact))
    loose = {loosely(student): student for student in exact if spellings[loosely(student)] == 1}
    typed = [(table.text(row, "student"), row) for row in table.body]
    return [(text if text in exact else loose.get(loosely(text), text), row) for text, row in typed]


def write(
    path: Path, rows: list[list[str]], old: Table | None, ours: Iterable[str], earlier_ids: dict[str, str]
) -> None:
    """Each row begins with the student's id. `ours` are the headings that an earlier table of ours may have had."""
    written = [[tables.as_text(one_line(cell, 2000)) for cell in row] for row in rows]
    if old and (theirs := their_columns(old, [*ours, *rows[0]])):
        wanted = [earlier_ids.get(row[0], row[0]) for row in rows[1:]]
        kept: dict[str, list[str]] = {}
        others = []
        known = set(wanted)
        for student, row in by_student(old, known):
            cells = [row[at] for at in theirs]
            if student in known and student not in kept:
                kept[student] = cells
            elif any(cells):  # the student has gone, or the row is the person's own
                others.append([*(row[old.column(name)] if name in _WHO else "" for name in rows[0]), *cells])
        written[0] += [old.header[at] for at in theirs]
        for cells, student in zip(written[1:], wanted, strict=True):
            cells += kept.get(student, [""] * len(theirs))
        written += others
    text = io.StringIO()
    csv.writer(text).writerows(written)
    tables.write(path, text.getvalue())


def their_columns(table: Table, headings: Iterable[str]) -> list[int]:
    """Those that a person has added, if `headings` are ours."""
    body, ours = table.body, set(map(table.column, headings))
    width = max(len(row.cells) for row in [table.header, *body])

    def is_theirs(at: int) -> bool:
        return at not in ours and (bool(table.header[at]) or any(row[at] for row in body))

    return list(filter(is_theirs, range(width)))
