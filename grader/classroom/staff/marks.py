"""`marks/*.csv`: one sheet for each marker, written by the page or in a spreadsheet."""

import hashlib
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from grader.classroom import tables
from grader.classroom.staff import editing, mark_intents
from grader.classroom.staff.mark_intents import Intent
from grader.classroom.staff.rubrics import Rubric
from grader.classroom.tables import Table, shown
from grader.errors import Refusal
from grader.formats.points import as_meant
from grader.text import one_line, unknown

FOLDER = "marks"
MAX_COMMENT = 5000
_BREAK = "\u21b5"  # in a comment. A real one would look like a stray quotation mark that has taken in the next row
_REQUIRED = ["student", "task", "points"]
_COLUMNS = [*_REQUIRED, "comment", "rubric", "answer", "overrules", "includes", "handin"]
_COMMENT_HEADINGS = ["comment", "comments", "feedback"]


@dataclass
class Mark:
    """One row."""

    path: Path
    line: int
    student: str  # as it was typed
    task: str
    intent: Intent | None = None  # None in a row that gives no points so far
    comment: str = ""
    answer: str = ""  # the version of the answer that was marked, if the row says
    overrules: list[str] = field(default_factory=list)  # the signatures of the marks that this one settles
    includes: list[str] = field(default_factory=list)  # the versions of the passages that belong to this answer
    handin: str = ""  # the version of the whole hand-in when the points were given, if the row says
    in_cell: float | str | None = None  # what stands under `points`

    @property
    def points(self) -> float | None:
        return self.intent.points if self.intent else None

    @property
    def marker(self) -> str:
        return self.path.stem

    @property
    def signature(self) -> str:
        """Changes when the marker decides otherwise, and not when an item's or the question's points change."""
        decision = (self.marker, *(self.intent.decision if self.intent else (None, None)), self.overrules)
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


def read(path: Path, rubrics: dict[str, Rubric], former: Collection[str]) -> list[Mark]:
    """`former` are the tasks that the assignment once had."""
    if not tables.contents(path).strip():
        return []
    table = tables.read_named(path, *_REQUIRED)
    columns = {name: _column(table, name) for name in _COLUMNS}
    marks = []
    for row in table.body:
        cells = {name: tables.from_text(row[at]) for name, at in columns.items()}
        if cells["points"] or cells["comment"] or cells["includes"]:
            try:
                marks.append(_mark(path, row.line, cells, rubrics, former))
            except ValueError as error:
                raise table.refusal(row, error) from None
    return marks


def _column(table: Table, name: str) -> int | None:
    return table.column(_heading(table, name))


def _heading(table: Table, name: str) -> str:
    """What this table calls one of our columns."""
    return next((each for each in _COMMENT_HEADINGS if name == "comment" and table.column(each) is not None), name)


def _mark(path: Path, line: int, cells: dict[str, str], rubrics: dict[str, Rubric], former: Collection[str]) -> Mark:
    if not cells["student"]:
        raise ValueError("there is a mark, and no student.")
    task = _task(cells["task"], list(rubrics), former)
    mark = Mark(path, line, cells["student"], task, comment=_with_breaks(cells["comment"]))
    if cells["points"] and task in rubrics:
        mark.in_cell, mark.intent = _intent(cells["points"], cells["rubric"], task, rubrics[task])
    mark.answer = cells["answer"].lower() if re.fullmatch(r"(?i)v[0-9a-f]{12}", cells["answer"]) else ""
    mark.handin = cells["handin"].lower() if mark.answer else ""
    mark.overrules, mark.includes = cells["overrules"].lower().split(), cells["includes"].lower().split()
    return mark


def _task(typed: str, tasks: list[str], former: Collection[str]) -> str:
    if typed in tasks:
        return typed
    normal = unicodedata.normalize("NFKC", typed)
    alike = [task for task in tasks if tables.plain(task) == tables.plain(normal)]
    alike = [task for task in alike if task.casefold() == normal.casefold()] or alike
    if len(alike) > 1:
        raise ValueError(f"{typed!r} could be {' or '.join(alike)}. Write it as the assignment does.")
    for task in [*alike, *former]:
        if tables.plain(normal) == tables.plain(task):
            return task
    raise ValueError(unknown("task", typed, tasks))


def _intent(text: str, rubric_cell: str, task: str, rubric: Rubric) -> tuple[float | str, Intent]:
    """Points that fitted the task before it was changed are no error. They wait for a person."""
    if text.lower() == "full":
        return "full", Intent("full", out_of=rubric.maximum)
    if rubric.start == "checks" and text.startswith(("+", "-")):  # a spreadsheet would drop the plus
        raise ValueError(f"write the points that {task} should have in all, without a sign, and not {text!r}.")
    fraction = re.fullmatch(r"([\d.,]+) ?/ ?(\d+(?:[.,]\d+)?)", text)
    points = round(tables.number(fraction[1] if fraction else text), 2)
    maxima = [most for most, _ in rubric.history if not fraction or as_meant(tables.number(fraction[2]), most) == most]
    if not any(0 <= as_meant(points, most) <= most for most in maxima):
        raise ValueError(f"{task} is marked from 0 to {shown(rubric.maximum)}, so {text!r} cannot be its points.")
    if fraction:
        return points, Intent(None, as_meant(points, maxima[0]), maxima[0])
    return points, mark_intents.parse(points, rubric_cell, rubric)


def update(path: Path, marks: list[Mark], drop: list[int]) -> None:
    """Write each mark over its line, or at the end if its line is 0. The caller holds the lock for editing."""
    table = editing.opened(path, _REQUIRED)
    for mark in marks:
        cells = _cells(mark) if mark.line else {"student": mark.student, "task": mark.task} | _cells(mark)
        if not mark.includes and table.column("includes") is None:
            del cells["includes"]
        editing.put(table, mark.line, {_heading(table, name): cell for name, cell in cells.items()})
    editing.save(table, drop)


def _on_one_line(comment: str) -> str:
    return one_line(comment.replace("\n", f" {_BREAK} "), 3 * len(comment))


def _with_breaks(cell: str) -> str:
    return re.sub(f" ?{_BREAK} ?", "\n", cell)


def is_same_comment(typed: str, stored: str) -> bool:
    """Whether the one would be read back from a file as the other."""
    return _with_breaks(_on_one_line(typed)).split() == stored.split()


def _cells(mark: Mark) -> dict[str, str]:
    return {
        "points": shown(mark.points),
        "comment": _on_one_line(mark.comment),
        "rubric": mark.intent.cell if mark.intent else "",
        "answer": mark.answer,
        "overrules": " ".join(mark.overrules),
        "includes": " ".join(mark.includes),
        "handin": mark.handin,
    }
