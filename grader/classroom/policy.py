"""The small files in which an instructor keeps late rules, extensions, overrides and groups.

They lie in the output folder. A batch creates those that are missing, and never changes one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from grader.classroom import tables
from grader.classroom.tables import Row, Table
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.bundle import Bundle, Late
from grader.text import without_root

_STARTERS = {
    "late.toml": """format = 1
# Take the # off a line to use it. What is not set here comes from the assignment's manifest.
# due = 2027-03-01T23:59:00
# time_zone = "America/New_York"    # for every time, here or in extensions.csv, that has no offset
# grace_minutes = 15
# percent_per_day = 10              # of the score, for each day or part of one
# max_percent = 100
""",
    "extensions.csv": "student,due,submitted,reason\n",
    "overrides.csv": "student,score,reason\n",
    "groups.csv": "student,same_as\n",
}


class _LateFile(msgspec.Struct, forbid_unknown_fields=True):
    format: int = 1
    due: Any = None
    time_zone: str | None = None
    grace_minutes: float | None = None
    percent_per_day: float | None = None
    max_percent: float | None = None


class Extension(NamedTuple):
    due: datetime | None
    submitted: datetime | None  # for a download that has no times


class Override(NamedTuple):
    score: float
    reason: str


@dataclass
class Policy:
    """Students are keyed by `tables.same_id`."""

    due: datetime | None
    late: Late
    extensions: dict[str, Extension] = field(default_factory=dict)
    overrides: dict[str, Override] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    typed: dict[str, str] = field(default_factory=dict)  # each key as the instructor wrote it


def load(folder: Path, bundle: Bundle) -> Policy:
    for name, text in _STARTERS.items():
        if not (folder / name).exists():
            storage.write(folder / name, text)
    policy, zone = _read_late(folder / "late.toml", bundle)
    maximum = sum(bundle.points.values())

    for student, table, row in _students(policy, folder / "extensions.csv", "due"):
        times = [row[table.column(name)] for name in ("due", "submitted")]
        try:
            policy.extensions[student] = Extension(*(tables.moment(text, zone) if text else None for text in times))
        except ValueError as error:
            raise table.refusal(row, error) from None
        if not any(times):
            raise table.refusal(row, "give a `due` time, a `submitted` time, or both.")
    for student, table, row in _students(policy, folder / "overrides.csv", "score", "reason"):
        try:
            override = Override(tables.number(row[table.column("score")]), row[table.column("reason")])
        except ValueError as error:
            raise table.refusal(row, f"the score {error}") from None
        if not 0 <= override.score <= maximum:
            raise table.refusal(row, f"the score must be from 0 to {maximum}, not {override.score:g}.")
        if not override.reason:
            raise table.refusal(row, "an override needs a reason.")
        policy.overrides[student] = override
    for student, table, row in _students(policy, folder / "groups.csv", "same_as"):
        policy.groups[student] = tables.same_id(row[table.column("same_as")])
        if not policy.groups[student]:
            raise table.refusal(row, "`same_as` is empty.")
    return policy


def _students(policy: Policy, path: Path, *columns: str) -> Iterator[tuple[str, Table, Row]]:
    if not path.read_bytes().strip():
        return
    table = tables.read_named(path, "student", *columns)
    seen: dict[str, Row] = {}
    for row in table.body:
        typed = row[table.column("student")]
        student = tables.same_id(typed)
        if typed.startswith("#"):
            continue
        if not student:
            raise table.refusal(row, "it names no student.")
        if seen.setdefault(student, row).cells != row.cells:
            raise table.refusal(row, f"{typed} is also on line {seen[student].line}. Keep one of the two.")
        policy.typed[student] = typed
        yield student, table, row


def _read_late(path: Path, bundle: Bundle) -> tuple[Policy, tzinfo | None]:
    file = storage.read_toml(path, _LateFile)
    try:
        zone = ZoneInfo(file.time_zone) if file.time_zone else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Refusal(f"{path}: {file.time_zone!r} is not a time zone. Write it like Europe/Berlin.") from None
    given = {name: value for name in Late.__struct_fields__ if (value := getattr(file, name)) is not None}
    try:
        late = msgspec.convert(msgspec.structs.asdict(bundle.late or Late()) | given, Late)
        text = file.due.isoformat() if isinstance(file.due, date) else str(file.due)
        due = bundle.due if file.due is None else tables.moment(text, zone)
    except (msgspec.ValidationError, ValueError) as error:
        raise Refusal(f"{path}: {without_root(error)}") from None
    return Policy(due, late), zone
