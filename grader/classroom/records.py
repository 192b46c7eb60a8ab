"""What a batch leaves in its folder, so that grades and pages can be made again without the download.

`class.json` says who handed in what. `history/` holds every result that a hand-in has ever been given.
"""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec import Struct

from grader.classroom.concerns import Concern
from grader.classroom.identity import Person, folder_of
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.bundle import Late, Written
from grader.formats.result import Result

FILE = "class.json"
_PATIENCE = 5  # seconds; an open marking page holds the lock for a moment now and then


class Code(Struct):
    """A script, or one cell of a notebook."""

    path: str
    cell: int | None
    text: str


class Attempt(Struct, kw_only=True):
    """One grading of one hand-in."""

    format: int = 1
    work: str  # a digest of the hand-in alone
    graded: datetime
    rules_only: bool
    result: Result
    code: list[Code] = []  # of the files that the result names


class HandIn(Struct, kw_only=True):
    people: list[Person]  # as the download names them: in a Moodle group assignment, the group
    submitted: datetime | None = None
    flagged_late: bool = False
    doubts: list[Concern] = []
    upload: str = ""  # Canvas's name for its newest file
    is_missing: bool = False  # the download lists it, and does not hold it
    attempts: list[str] = []  # the names of those that were applied, oldest first


class Record(Struct, kw_only=True):
    format: int = 1
    assignment: str
    points: dict[str, int]
    due: datetime | None
    late: Late | None
    source: str  # canvas, moodle, gradescope or folder
    download: str
    autograder: str
    rules_only: bool
    keep_higher: bool = False
    notes: list[str] = []
    questions: list[Written] = []  # the written ones
    handins: list[HandIn]

    @property
    def maximum(self) -> int:
        return sum(self.points.values())


def exists(folder: Path) -> bool:
    return (folder / FILE).is_file()


def read(folder: Path) -> Record:
    if not exists(folder):
        raise Refusal(f"{folder} has no {FILE}. Run `grade batch` with --out {folder} first.")
    return storage.parse_json((folder / FILE).read_bytes(), Record, folder / FILE)


def attempt_path(folder: Path, handin: HandIn, name: str) -> Path:
    return folder / "history" / folder_of(handin.people[0].id) / f"{name}.json"


def read_attempt(folder: Path, handin: HandIn, name: str) -> Attempt:
    path = attempt_path(folder, handin, name)
    if not path.is_file():
        raise Refusal(f"{path} is missing. Run `grade batch` again.")
    return storage.parse_json(path.read_bytes(), Attempt, path)


def student_folder(folder: Path, student: str) -> Path:
    return folder / "students" / folder_of(student)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold this while writing to a graded folder."""
    lock = FileLock(folder / ".lock", timeout=_PATIENCE)
    try:
        lock.acquire()
    except Timeout:
        raise Refusal(f"Another `grade` command is writing to {folder}. Wait for it to finish.") from None
    try:
        yield
    finally:
        lock.release()
