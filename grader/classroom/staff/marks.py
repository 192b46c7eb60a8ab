"""`marks/*.csv`: one sheet for each marker, written by the page or in a spreadsheet."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from grader.classroom import tables
from grader.classroom.staff import editing
from grader.classroom.staff.rubrics import ADJUSTMENT, Rubric, Ticks
from grader.classroom.tables import Table, shown
from grader.errors import Refusal
from grader.text import one_line, unknown

FOLDER = "marks"
MAX_COMMENT = 5000
_REQUIRED = ["student", "task", "points"]
_COLUMNS = [*_REQUIRED, "comment", "rubric", "answer", "overrules"]
_COMMENT_HEADINGS = ["comment", "comments", "feedback"]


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
    """Without the hidden files that a spreadsheet keeps beside an open one."""
    found = (path for path in folder.glob(f"{FOLDER}/*") if path.is_file() and path.name[0] not in ".~")
    return sorted(path for path in found if path.suffix.lower() == ".csv")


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
    return table.column(_heading(table, name))


def _heading(table: Table, name: str) -> str:
    """What this table calls one of our columns."""
    return next((each for each in _COMMENT_HEADINGS if name == "comment" and table.column(each) is not None), name)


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


def update(path: Path, marks: list[Mark], drop: list[int]) -> None:
    """Write each mark over its line, or at the end if its line is 0. The caller holds the lock for editing."""
    table = editing.opened(path, _REQUIRED)
    for mark in marks:
        editing.put(table, mark.line, {_heading(table, name): cell for name, cell in _cells(mark).items()})
    editing.save(table, drop)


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
