"""Reads the late rule, extensions, overrides, groups, slip days, marks and the concerns that staff have seen."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timezone, tzinfo
from functools import partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from grader.classroom import tables
from grader.classroom.facts.kinds import Terms
from grader.classroom.staff import marks, rubrics, unread_files
from grader.classroom.staff.marks import Mark
from grader.classroom.staff.rubrics import Rubric
from grader.errors import Refusal
from grader.formats import lateness, storage
from grader.formats.bundle import Late
from grader.formats.points import as_meant
from grader.text import without_root

T = TypeVar("T")

Cells = Callable[[str], str]  # gives a row's cell under a heading

LATE, EXTENSIONS, OVERRIDES, GROUPS = "late.toml", "extensions.csv", "overrides.csv", "groups.csv"
SLIP_DAYS, SEEN = "slip_days.csv", "seen.csv"
# The columns that each table must have.
COLUMNS = {
    EXTENSIONS: ["student", "due"],
    OVERRIDES: ["student", "score", "reason"],
    GROUPS: ["student", "same_as"],
    SLIP_DAYS: ["student", "days"],
    SEEN: ["student", "concern"],
}
_NAMES = [LATE, *COLUMNS, rubrics.FILE]
_STARTERS = {
    LATE: """format = 1
# Take the # off a line to use it. What is not set here comes from the assignment's manifest.
# due = 2027-03-01T23:59:00
# time_zone = "America/New_York"    # the course's clock, and that of every time without an offset
# grace_minutes = 15
# percent_per_day = 10              # of the score, for each day or part of one
# max_percent = 100
# platform_deducts = false          # true if Canvas or Moodle takes points off late work itself
""",
    EXTENSIONS: "student,due,submitted,reason\n",
    OVERRIDES: "student,score,reason\n",
    GROUPS: "student,same_as\n",
}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A")  # any other cell that begins with # makes its row a comment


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
    reason: str = ""


class Override(NamedTuple):
    points: float
    is_adjustment: bool  # added to the score, not put in its place
    reason: str


@dataclass
class StaffRow(Generic[T]):
    student: str  # as typed
    value: T
    path: Path
    line: int

    def refusal(self, why: object) -> Refusal:
        return Refusal(f"{self.path}, line {self.line}: {why}")


class Deadline(NamedTuple):
    """What a manifest says of lateness, with late.toml laid over it."""

    due: datetime | None
    late: Late
    zone: tzinfo | None


@dataclass
class StaffFiles:
    folder: Path
    due: datetime | None
    late: Late
    zone: tzinfo | None
    earlier_deadlines: dict[int, Deadline]  # of each earlier manifest that had another, counted from 0
    platform_deducts: bool | None  # None until the instructor has said
    extensions: list[StaffRow[Extension]]
    overrides: list[StaffRow[Override]]
    groups: list[StaffRow[str]]
    slip_days: list[StaffRow[int]]
    seen: list[StaffRow[str]]
    rubrics: dict[str, Rubric]
    marks: dict[Path, list[Mark]]
    unread: list[str]  # a note for each file that looks meant for us, and is not read

    @property
    def stated_clock(self) -> tzinfo | None:
        """None until the course has said which is its own."""
        return self.zone or (self.due.tzinfo if self.due else None)

    @property
    def clock(self) -> tzinfo:
        """On which every time is shown."""
        return self.stated_clock or timezone.utc


def create_missing(folder: Path, terms: Terms) -> None:
    for name, text in _STARTERS.items():
        if not (folder / name).exists():
            storage.write(folder / name, text)
    if terms.questions:
        (folder / marks.FOLDER).mkdir(exist_ok=True)


def paths(folder: Path) -> list[Path]:
    """Every file that `read` may depend on."""
    return [*(folder / name for name in _NAMES), *marks.paths(folder)]


def read(folder: Path, all_terms: list[Terms]) -> StaffFiles:
    terms, path = all_terms[-1], folder / LATE
    file = storage.read_toml(path, _LateFile) if path.exists() else _LateFile()
    try:
        deadline = due, late, zone = _deadline(file, terms, None)
        # Release 0.1 did not keep its manifest's rule.
        earlier = {at: _deadline(file, each, zone) for at, each in enumerate(all_terms) if not each.late_percents}
    except (msgspec.ValidationError, ValueError) as error:
        raise Refusal(f"{path}: {without_root(error)}") from None
    by_task, sheets = rubrics.load(folder, all_terms), marks.paths(folder)
    former = [task for each in all_terms for task in each.points]
    return StaffFiles(
        folder.resolve(),
        due,
        late,
        zone,
        {at: each for at, each in earlier.items() if each != deadline},
        file.platform_deducts,
        extensions=rows(folder / EXTENSIONS, partial(extension, zone)),
        overrides=rows(folder / OVERRIDES, partial(override, terms.maximum)),
        groups=rows(folder / GROUPS, _holder),
        slip_days=rows(folder / SLIP_DAYS, _days),
        seen=rows(folder / SEEN, lambda cell: cell("concern").lower()),
        rubrics=by_task,
        marks={sheet: marks.read(sheet, by_task, former) for sheet in sheets},
        unread=unread_files.notes(folder, [*(folder / name for name in _NAMES), *sheets]),
    )


def _deadline(file: _LateFile, terms: Terms, zone_if_unset: tzinfo | None) -> Deadline:
    given = {name: value for name in Late.__struct_fields__ if (value := getattr(file, name)) is not None}
    zone = lateness.zone_named(file.time_zone or terms.time_zone) or zone_if_unset
    late = msgspec.convert(msgspec.structs.asdict(terms.late or Late()) | given, Late)
    text = file.due.isoformat() if isinstance(file.due, date) else str(file.due)
    return Deadline(terms.due if file.due is None else tables.moment(text, zone), late, zone)


def rows(path: Path, parse: Callable[[Cells], T]) -> list[StaffRow[T]]:
    if not path.exists() or not tables.contents(path).strip():
        return []
    table = tables.read_named(path, *COLUMNS[path.name])
    found = []
    for row in table.body:
        student = row[table.column("student")]
        if student.startswith("#") and not _SPREADSHEET_ERROR.fullmatch(student):
            continue
        if not student or student.startswith("#"):
            raise table.refusal(row, "it names no student.")
        try:
            found.append(StaffRow(student, parse(partial(table.text, row)), path, row.line))
        except ValueError as error:
            raise table.refusal(row, error) from None
    return found


def extension(zone: tzinfo | None, cell: Cells) -> Extension:
    """Raises ValueError."""
    due, submitted = (tables.moment(cell(name), zone) if cell(name) else None for name in ("due", "submitted"))
    if not due and not submitted:
        raise ValueError("give a `due` time, a `submitted` time, or both.")
    return Extension(due, submitted, cell("reason"))


def override(maximum: float, cell: Cells) -> Override:
    """Raises ValueError."""
    score, adjust, reason = cell("score"), cell("adjust"), cell("reason")
    if score and adjust:
        raise ValueError("give a `score` or an `adjust`, not both.")
    try:
        points = tables.number(score or adjust)
    except ValueError as error:
        raise ValueError(f"the score {error}") from None
    points = as_meant(points, maximum)
    if abs(points) > maximum:
        raise ValueError(f"the score must be from 0 to {maximum:g}, not {points:g}.")
    if not reason:
        raise ValueError("an override needs a reason.")
    is_signed = points < 0 or score.startswith(("+", "-", "\uff0b"))
    return Override(points, bool(adjust) or is_signed, reason)


def _holder(cell: Cells) -> str:
    if not cell("same_as"):
        raise ValueError("`same_as` is empty.")
    return cell("same_as")


def _days(cell: Cells) -> int:
    days = tables.number(cell("days"))
    if days < 0 or not days.is_integer():
        raise ValueError(f"`days` must be a whole number, not {days:g}.")
    return int(days)
