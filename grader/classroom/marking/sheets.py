"""`marks/*.csv`: one sheet for each marker, written by the page or in a spreadsheet."""

import contextlib
import hashlib
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from grader.classroom import tables
from grader.classroom.grades import shown
from grader.classroom.marking.rubrics import ADJUSTMENT, Rubric, Ticks
from grader.classroom.tables import Row, Table
from grader.errors import Refusal
from grader.formats import storage
from grader.text import one_line, unknown

FOLDER = "marks"
MAX_COMMENT = 5000
_REQUIRED = ["student", "task", "points"]
_COLUMNS = [*_REQUIRED, "comment", "rubric", "answer", "overrules"]
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers", ".tsv")
_LOCK_SECONDS = 10


@dataclass
class Mark:
    """One row."""

    path: Path
    line: int
    student: str  # as it was typed
    task: str
    points: float | None  # None in a row that has only a comment so far
    comment: str = ""
    ticks: Ticks = field(default_factory=dict)  # empty if the points were typed
    answer: str = ""  # the version of the answer that was marked, if the row says
    overrules: list[str] = field(default_factory=list)  # the signatures of the marks that this one settles

    @property
    def marker(self) -> str:
        return self.path.stem

    @property
    def signature(self) -> str:
        """Changes when the marker decides otherwise, and not when an item's points change."""
        decision = (self.marker, sorted(self.ticks) or self.points, self.ticks.get(ADJUSTMENT), self.overrules)
        return "m" + hashlib.sha256(repr(decision).encode()).hexdigest()[:8]

    def refusal(self, why: object) -> Refusal:
        return Refusal(f"{self.path}, line {self.line}: {why}")


def paths(folder: Path) -> list[Path]:
    return [path for path in files(folder) if path.suffix.lower() == ".csv"]


def unread(folder: Path) -> list[str]:
    """A note for each workbook that has not been saved as CSV."""
    saved = {path.stem for path in paths(folder)}
    books = [path for path in files(folder) if path.suffix.lower() in _WORKBOOKS and path.stem not in saved]
    return [f"{FOLDER}/{path.name} is not read. Save it as {path.stem}.csv." for path in books]


def files(folder: Path) -> list[Path]:
    """Without the hidden files that a spreadsheet keeps beside an open one."""
    return sorted(path for path in folder.glob(f"{FOLDER}/*") if path.is_file() and path.name[0] not in ".~")


def path_for(folder: Path, marker: str) -> Path:
    if not re.fullmatch(r"\w[\w .@-]{0,59}", marker):
        raise Refusal(f"{one_line(marker)!r} cannot name a marker's file. Give --marker letters, digits, - or _.")
    existing = (path for path in paths(folder) if path.stem.casefold() == marker.casefold())
    return next(existing, folder / FOLDER / f"{marker}.csv")


def read(path: Path, rubrics: dict[str, Rubric]) -> list[Mark]:
    """The points of a mark that has rubric items are what those items are worth today."""
    if not path.stat().st_size:
        return []
    table = tables.read_named(path, *_REQUIRED)
    columns = {name: _column(table, name) for name in _COLUMNS}
    marks = []
    for row in table.body:
        cells = {name: tables.from_text(row[at]) for name, at in columns.items()}
        if cells["points"] or cells["comment"]:
            try:
                marks.append(_mark(path, row.line, cells, rubrics))
            except ValueError as error:
                raise table.refusal(row, error) from None
    return marks


def _column(table: Table, name: str) -> int | None:
    headings = [name, "comments", "feedback"] if name == "comment" else [name]
    return next((at for heading in headings if (at := table.column(heading)) is not None), None)


def _mark(path: Path, line: int, cells: dict[str, str], rubrics: dict[str, Rubric]) -> Mark:
    if not cells["student"]:
        raise ValueError("there is a mark, and no student.")
    task = _question(cells["task"], list(rubrics))
    rubric = rubrics[task]
    points = _points(cells["points"], task, rubric.maximum) if cells["points"] else None
    ticks = {key: float(worth) for key, worth in re.findall(r"(\w+)=(-?\d+(?:\.\d+)?)", cells["rubric"])}
    if ticks and points == rubric.total(ticks):
        ticks = rubric.today(ticks)
        points = rubric.total(ticks)
    else:  # somebody typed over the points, and they stand
        ticks = {}
    version = cells["answer"].lower() if re.fullmatch(r"(?i)v[0-9a-f]{12}", cells["answer"]) else ""
    return Mark(
        path, line, cells["student"], task, points, cells["comment"], ticks, version, cells["overrules"].split()
    )


def _question(typed: str, questions: list[str]) -> str:
    for question in questions:
        if tables.plain(unicodedata.normalize("NFKC", typed)) == tables.plain(question):
            return question
    raise ValueError(unknown("written question", typed, questions))


def _points(text: str, task: str, maximum: int) -> float:
    fraction = re.fullmatch(r"([\d.,]+) ?/ ?(\d+)", text)
    points = tables.number(fraction[1] if fraction else text)
    if not 0 <= points <= maximum or (fraction and int(fraction[2]) != maximum):
        raise ValueError(f"{task} is marked from 0 to {maximum}, so {text!r} cannot be its points.")
    return round(points, 2)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold this from reading the marks until they are written."""
    try:
        with FileLock(folder / ".marks.lock", timeout=_LOCK_SECONDS):
            yield
    except Timeout:
        raise Refusal(f"Another marker's page has been writing to {folder / FOLDER} for too long. Try again.") from None


def update(path: Path, marks: list[Mark], drop: list[int]) -> None:
    """Write each mark over its line, or at the end if its line is 0. Other rows and columns stay as they are."""
    table = _with_our_columns(path)
    rows = {row.line: row for row in table.rows}
    for mark in marks:
        row = rows[mark.line] if mark.line else Row(0, [], "\r\n")
        if not mark.line:
            table.rows.append(row)
        for name, cell in _cells(mark).items():
            table.fill(row, _column(table, name) or 0, tables.as_text(cell))
    text = "".join(row.raw.rstrip("\r\n") + "\r\n" for row in table.rows if row.line not in drop)
    # Excel reads UTF-8 only after a byte-order mark.
    storage.write(path, text.encode("utf_8" if text.isascii() else "utf_8_sig"))


def _with_our_columns(path: Path) -> Table:
    if path.is_file() and path.stat().st_size:
        table = tables.read_named(path, *_REQUIRED)
    else:
        header = Row(1, [], "\r\n")
        table = Table(path, [header], header, ",", "utf-8", has_mark=False)
    for name in _COLUMNS:
        if _column(table, name) is None:
            table.fill(table.header, len(table.header.cells), name)
    return table


def _cells(mark: Mark) -> dict[str, str]:
    return {
        "student": mark.student,
        "task": mark.task,
        "points": shown(mark.points),
        "comment": one_line(mark.comment, max(MAX_COMMENT, len(mark.comment))),
        "rubric": " ".join(f"{key}={shown(points)}" for key, points in mark.ticks.items()),
        "answer": mark.answer,
        "overrules": " ".join(mark.overrules),
    }
