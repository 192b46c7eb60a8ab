"""The small files in which an instructor keeps late rules, extensions, overrides and groups.

They lie in the graded folder. A batch creates those that are missing, and never changes one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from grader.classroom import tables
from grader.classroom.records import Record
from grader.classroom.tables import Row, Table
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.bundle import Late
from grader.text import without_root

T = TypeVar("T")

_STARTERS = {
    "late.toml": """format = 1
# Take the # off a line to use it. What is not set here comes from the assignment's manifest.
# due = 2027-03-01T23:59:00
# time_zone = "America/New_York"    # for every time that has no offset, Moodle's included
# grace_minutes = 15
# percent_per_day = 10              # of the score, for each day or part of one
# max_percent = 100
# platform_deducts = false          # true if Canvas or Moodle takes points off late work itself
""",
    "extensions.csv": "student,due,submitted,reason\n",
    "overrides.csv": "student,score,reason\n",
    "groups.csv": "student,same_as\n",
}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A")  # any other cell that begins with # makes its row a comment
SLIP_DAYS = "slip_days.csv"  # written by `grade term`
FILES = [*_STARTERS, SLIP_DAYS]


class _LateFile(msgspec.Struct, forbid_unknown_fields=True):
    format: int = 1
    due: Any = None
    time_zone: str | None = None
    grace_minutes: float | None = None
    percent_per_day: float | None = None
    max_percent: float | None = None
    platform_deducts: bool | None = None


class Extension(NamedTuple):
    due: datetime | None = None
    submitted: datetime | None = None  # for a download that has no times


class Override(NamedTuple):
    points: float
    is_adjustment: bool  # added to the score, not put in its place
    reason: str


@dataclass
class Line(Generic[T]):
    """One row of a policy file."""

    student: str  # as typed
    value: T
    path: Path
    number: int

    def refusal(self, why: object) -> Refusal:
        return Refusal(f"{self.path}, line {self.number}: {why}")


@dataclass
class Policy:
    due: datetime | None
    late: Late
    zone: tzinfo | None
    platform_deducts: bool | None  # None until the instructor has said
    extensions: list[Line[Extension]]
    overrides: list[Line[Override]]
    groups: list[Line[str]]
    slip_days: list[Line[int]]


def create_missing(folder: Path) -> None:
    for name, text in _STARTERS.items():
        if not (folder / name).exists():
            storage.write(folder / name, text)


def load(folder: Path, record: Record) -> Policy:
    path = folder / "late.toml"
    file = storage.read_toml(path, _LateFile) if path.exists() else _LateFile()
    try:
        zone = ZoneInfo(file.time_zone) if file.time_zone else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Refusal(f"{path}: {file.time_zone!r} is not a time zone. Write it like Europe/Berlin.") from None
    given = {name: value for name in Late.__struct_fields__ if (value := getattr(file, name)) is not None}
    try:
        late = msgspec.convert(msgspec.structs.asdict(record.late or Late()) | given, Late)
        text = file.due.isoformat() if isinstance(file.due, date) else str(file.due)
        due = record.due if file.due is None else tables.moment(text, zone)
    except (msgspec.ValidationError, ValueError) as error:
        raise Refusal(f"{path}: {without_root(error)}") from None
    return Policy(
        due,
        late,
        zone,
        file.platform_deducts,
        _lines(folder / "extensions.csv", ["due"], partial(_extension, zone)),
        read_overrides(folder, record.maximum),
        _lines(folder / "groups.csv", ["same_as"], _holder),
        _lines(folder / SLIP_DAYS, ["days"], _days),
    )


def read_overrides(folder: Path, maximum: float) -> list[Line[Override]]:
    return _lines(folder / "overrides.csv", ["score", "reason"], partial(_override, maximum))


def _lines(path: Path, columns: list[str], parse: Callable[[Table, Row], T]) -> list[Line[T]]:
    if not path.exists() or not path.read_bytes().strip():
        return []
    table = tables.read_named(path, "student", *columns)
    lines = []
    for row in table.body:
        student = row[table.column("student")]
        if student.startswith("#") and not _SPREADSHEET_ERROR.fullmatch(student):
            continue
        if not student or student.startswith("#"):
            raise table.refusal(row, "it names no student.")
        try:
            lines.append(Line(student, parse(table, row), path, row.line))
        except ValueError as error:
            raise table.refusal(row, error) from None
    return lines


def _extension(zone: tzinfo | None, table: Table, row: Row) -> Extension:
    times = [row[table.column(name)] for name in Extension._fields]
    if not any(times):
        raise ValueError("give a `due` time, a `submitted` time, or both.")
    return Extension(*(tables.moment(text, zone) if text else None for text in times))


def _override(maximum: float, table: Table, row: Row) -> Override:
    score, adjust, reason = (tables.from_text(row[table.column(name)]) for name in ("score", "adjust", "reason"))
    if score and adjust:
        raise ValueError("give a `score` or an `adjust`, not both.")
    try:
        points = tables.number(score or adjust)
    except ValueError as error:
        raise ValueError(f"the score {error}") from None
    if abs(points) > maximum:
        raise ValueError(f"the score must be from 0 to {maximum:g}, not {points:g}.")
    if not reason:
        raise ValueError("an override needs a reason.")
    is_signed = points < 0 or score.startswith(("+", "-", "\uff0b"))
    return Override(points, bool(adjust) or is_signed, reason)


def _holder(table: Table, row: Row) -> str:
    if not row[table.column("same_as")]:
        raise ValueError("`same_as` is empty.")
    return row[table.column("same_as")]


def _days(table: Table, row: Row) -> int:
    days = tables.number(row[table.column("days")])
    if days < 0 or not days.is_integer():
        raise ValueError(f"`days` must be a whole number, not {days:g}.")
    return int(days)
