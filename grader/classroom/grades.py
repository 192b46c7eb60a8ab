"""A student's grade, and `grades.csv`."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from grader.classroom import tables
from grader.classroom.concerns import Concern
from grader.classroom.identity import Person
from grader.classroom.policy import Extension, Override
from grader.classroom.records import HandIn, Record
from grader.classroom.worksheets import Participant
from grader.formats.written import Answer
from grader.text import listed

FILE = "grades.csv"
_FIRST = [
    "student",
    "score",
    "max_score",
    "raw_score",
    "name",
    "email",
    "submitted",
    "late_percent",
    "override",
    "note",
]
_LAST = ["assignment", "source", "checked"]  # the tasks' columns come between

Cells = dict[str, str]  # a row of grades.csv, with its `line`


@dataclass
class Timing:
    submitted: datetime | None = None
    due: datetime | None = None
    is_extended: bool = False
    is_known: bool = False  # whether anything trustworthy says when it came
    days_late: int = 0
    slip_days: int = 0
    percent: float = 0  # what is taken off
    is_left_to_platform: bool = False  # it is late, and Canvas or Moodle will take points off


@dataclass
class Marked:
    """What a student is told about a written answer."""

    points: float | None  # None while it waits
    items: list[tuple[str, float]] = field(default_factory=list)  # of the rubric
    comments: list[str] = field(default_factory=list)


@dataclass
class Grade:
    person: Person
    handin: HandIn | None  # None for someone who handed nothing in
    participant: Participant | None = None  # their row of a Moodle worksheet
    attention: list[Concern] = field(default_factory=list)
    # From the policy files:
    extension: Extension = field(default_factory=Extension)
    override: Override | None = None
    timing: Timing = field(default_factory=Timing)
    # From the result that counts:
    attempt: str = ""  # its name under history/
    rules_only: bool = False
    newer_raw: float | None = None  # what a regrade gave, if an earlier and higher result was kept
    tasks: dict[str, float | None] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)  # to the written questions
    automatic: float | None = None  # what the checks gave
    # With the marks:
    marked: dict[str, Marked] = field(default_factory=dict)
    raw: float | None = None
    score: float | None = None

    @property
    def waits_for(self) -> list[str]:
        """The written answers without whose marks it has no score."""
        unmarked = [question for question, marked in self.marked.items() if marked.points is None]
        return unmarked if self.score is None else []


def shown(score: float | None) -> str:
    return "" if score is None else f"{score:.2f}".rstrip("0").rstrip(".")


def write(folder: Path, grades: list[Grade], record: Record) -> None:
    rows = [[*_FIRST, *record.points, *_LAST]]
    for grade in grades:
        submitted = grade.timing.submitted
        waiting = [f"Waits for the marking of {listed(grade.waits_for)}."] if grade.waits_for else []
        cells = {
            "student": grade.person.id,
            "score": shown(grade.score),
            "max_score": str(record.maximum),
            "raw_score": shown(grade.raw),
            "name": grade.person.name,
            "email": grade.person.email,
            "submitted": submitted.isoformat(timespec="seconds") if submitted else "",
            "late_percent": shown(grade.timing.percent),
            "override": grade.override.reason if grade.override else "",
            "note": " ".join([*waiting, *map(str, grade.attention)]),
        }
        tasks = [shown(grade.tasks.get(task)) for task in record.points]
        checked = "rules only" if grade.rules_only else "all"
        rows.append([*(cells[name] for name in _FIRST), *tasks, record.assignment, record.source, checked])
    tables.write(folder / FILE, rows)


def read(path: Path) -> list[Cells]:
    table = tables.read_named(path, "student", "score", "max_score")
    columns = {name: table.column(name) for name in _FIRST + _LAST}
    return [
        {name: tables.from_text(row[at]) for name, at in columns.items()} | {"line": str(row.line)}
        for row in table.body
    ]


def person_of(row: Cells) -> Person:
    return Person(row["student"], row["name"], row["email"])


def number_in(row: Cells, column: str) -> float | None:
    """None if the cell is blank, or no number."""
    try:
        return tables.number(row[column])
    except ValueError:
        return None
