"""`grade export`: fills one column of the instructor's own gradebook, into a new file."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from grader.classroom import gradebooks, grades, tables
from grader.classroom.gradebooks import Gradebook
from grader.classroom.tables import Row
from grader.errors import Refusal
from grader.formats import storage

Record = dict[str, str]  # a row of grades.csv


@dataclass
class Filled:
    column: str
    maximum: float
    count: int = 0
    lists: dict[str, list[str]] = field(default_factory=dict)  # who needs a look, under a heading that says why

    def note(self, heading: str, who: str) -> None:
        self.lists.setdefault(heading, []).append(who)


def export(graded: Path, path: Path, out: Path, column: str | None, maximum: float | None) -> Filled:
    source = graded / grades.FILE if graded.is_dir() else graded
    records = grades.read(source)
    if not records:
        raise Refusal(f"{source} has no students.")
    book = gradebooks.read(path, records[0]["assignment"] or "?", column)
    filled = Filled(book.table.header[book.grade], maximum or _maximum(book))
    mark = _decimal_mark(book)
    if any(record["checked"] == "rules only" for record in records):
        filled.note("Take care", "these grades are from --rules-only, so the reward tasks count as 0")

    matches = _match(records, book)
    for record, rows in zip(records, matches, strict=True):
        who = " ".join(filter(None, [record["student"], record["name"]]))
        if not rows:
            filled.note("Graded, but not in the gradebook", who)
        elif not record["score"]:
            filled.note("No score, so left as it was", who)
        for row in rows if record["score"] else []:
            old, new = row[book.grade], grades.shown(_share(record, source) * filled.maximum).replace(".", mark)
            if old.upper() == "EX":
                filled.note("Excused, so left as it was", who)
                continue
            if old and not _is_equal(old, new):
                filled.note("Had another grade", f"{who}: {old} -> {new}")
            if record["note"]:
                filled.note("Filled in, but the class page asks for a look", who)
            book.table.fill(row, book.grade, new)
            filled.count += 1
    matched = {row.line for rows in matches for row in rows}
    for row in book.students:
        if row.line not in matched:
            filled.note("In the gradebook, but not graded, so left as it was", row[book.name])
    content = book.table.encoded()
    if out.exists() and (out.samefile(path) or out.read_bytes() != content):
        raise Refusal(f"{out} already exists. Name a new file.")
    storage.write(out, content)
    return filled


def _maximum(book: Gradebook) -> float:
    try:
        maximum = tables.number(book.maximum)
    except ValueError:
        maximum = 0
    if maximum <= 0:
        column = book.table.header[book.grade]
        raise Refusal(
            f"{book.table.path} does not say what {column!r} is out of ({book.maximum!r}). Give it with --max."
        )
    return maximum


def _decimal_mark(book: Gradebook) -> str:
    cells = [book.maximum, *(cell.strip() for row in book.students for cell in row.cells)]
    marks = (found[1] for cell in cells if (found := re.fullmatch(r"\d+([.,])\d{1,2}", cell)))
    return next(marks, "," if book.table.delimiter == ";" else ".")


def _share(record: Record, source: Path) -> float:
    try:
        score, maximum = tables.number(record["score"]), tables.number(record["max_score"])
    except ValueError as error:
        raise Refusal(f"{source}, line {record['line']}: {error}") from None
    if not 0 <= score <= maximum or not maximum:
        raise Refusal(f"{source}, line {record['line']}: a score of {score:g} out of {maximum:g} cannot be exported.")
    return score / maximum


def _is_equal(old: str, new: str) -> bool:
    try:
        return tables.number(old) == tables.number(new)
    except ValueError:
        return False


def _match(records: list[Record], book: Gradebook) -> list[list[Row]]:
    """Each record's rows. One column serves the whole class, since a number can be two people's ids in two columns."""
    source = records[0]["source"]
    keys = [tables.same_id(record["student"]) for record in records]
    if source in ("canvas", "moodle") and source != book.platform:
        raise Refusal(
            f"These grades have {source.title()}'s ids, but {book.table.path} is from {book.platform.title()}."
        )
    # A platform's own numbers mean nothing to Gradescope.
    columns = book.ids[:1] if source == book.platform else book.ids[1:] if source == "gradescope" else book.ids
    best = max(columns, key=lambda ids: sum(key in ids for key in keys), default={})
    matches = []
    for record, key in zip(records, keys, strict=True):
        emails = [tables.same_id(each) for each in (record["email"], key) if "@" in each]
        matches.append(best.get(key) or next((ids[each] for each in emails for ids in book.ids if each in ids), []))
    owners: dict[int, str] = {}
    for record, rows in zip(records, matches, strict=True):
        for row in rows:
            if owners.setdefault(row.line, record["line"]) != record["line"]:
                raise book.table.refusal(
                    row, f"two of the graded students match this row, one of them {record['student']}."
                )
    if not owners:
        raise Refusal(
            f"No id in the grades (such as {records[0]['student']}) is in {book.table.path}. Is it this class's?"
        )
    return matches
