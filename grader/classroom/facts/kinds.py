"""Each kind of fact, as it is stored."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from grader.classroom.concerns import Concern
from grader.classroom.identity import Person
from grader.formats.bundle import Late, Written
from grader.formats.points import Points, added, tidy
from grader.formats.result import Result

UNKNOWN_WORK = "unknown"  # stands for the digest of a hand-in, which release 0.1 did not keep


class _Fact(Struct, tag_field="fact", omit_defaults=True):
    pass


class ResultScale(Struct):
    """What a result is out of. One result can stand in for another only on the same scale."""

    maximum: Points
    written: dict[str, Points]  # the points of each written question

    @property
    def checked(self) -> Points:
        """The points that checks give."""
        return tidy(self.maximum - added(self.written.values()))


class Terms(_Fact, tag="terms", kw_only=True):
    """What the assignment is worth, and when it is due."""

    assignment: str
    points: dict[str, Points]
    maximum: Points
    due: datetime | None = None
    time_zone: str = ""
    late: Late | None = None
    questions: list[Written] = []
    # Release 0.1 did not keep the manifest's late rule in the folder, but only what it took off each student.
    late_percents: dict[str, float] = {}

    @property
    def scale(self) -> ResultScale:
        return ResultScale(self.maximum, {question.id: question.points for question in self.questions})


class BatchRun(_Fact, tag="batch", kw_only=True):
    """Where a batch found the download and the autograder."""

    download: str
    autograder: str
    source: str  # canvas, moodle, gradescope, classroom50 or folder
    rules_only: bool = False
    notes: list[str] = []


class Received(_Fact, tag="hand-in", kw_only=True):
    """A hand-in. From here on it is the one that counts for these people."""

    people: list[Person]  # as the download names them: in a Moodle group assignment, the group
    work: str  # a digest of its files alone, which stays the same when rlgrade is upgraded
    files: str = ""  # where history/ keeps them; empty if an earlier release took it in
    download: str = ""
    submitted: datetime | None = None
    flagged_late: bool = False
    doubts: list[Concern] = []
    upload: str = ""  # Canvas's name for the file to which feedback is attached
    rival: Person | None = None  # whose it is if Canvas's name is read the other way
    formerly: dict[str, str] = {}  # the id by which one of its people went before, by their id now
    is_stray: bool = False  # the platform does not say whose it is
    is_missing: bool = False  # the download lists it, and does not hold it

    def is_same_upload(self, other: "Received") -> bool:
        return (self.work, self.submitted) == (other.work, other.submitted)


class PassedOver(_Fact, tag="passed over", kw_only=True):
    """A download held other files for this student, which were not taken."""

    student: str
    why: Literal["missing", "replaced", "restored", "rules only"]
    download: str
    work: str
    worksheet: int | None = None  # the one that came with the download, counted from 0


class Restored(_Fact, tag="restored", kw_only=True):
    """A person chose these students' present hand-in over their others."""

    students: list[str]


class Withdrawn(_Fact, tag="withdrawn", kw_only=True):
    students: list[str]


class Graded(_Fact, tag="result", kw_only=True):
    students: list[str]
    work: str
    result: str  # where history/ keeps it
    score: Points | None
    scale: ResultScale
    is_partial: bool = False  # tasks that are worth points were not run

    @property
    def share(self) -> float:
        """Of what the checks can give."""
        return (self.score or 0) / (self.scale.checked or 1)

    @classmethod
    def of(cls, students: list[str], work: str, name: str, result: Result) -> "Graded":
        written = {task.id: task.max_score for task in result.tasks if task.written is not None}
        return cls(
            students=students,
            work=work,
            result=name,
            score=result.score,
            scale=ResultScale(result.max_score, written),
            is_partial=any(task.status == "skipped" and task.max_score for task in result.tasks),
        )


class Agreed(_Fact, tag="agreed", kw_only=True):
    """A person has accepted the results so far, lower ones included."""

    students: list[str] | None = None  # None for the whole class


class KeepHigher(_Fact, tag="keep higher", kw_only=True):
    is_on: bool


class WorksheetRead(_Fact, tag="worksheet", kw_only=True):
    """Moodle's grading worksheet."""

    name: str
    content: bytes
    is_agreed: bool = False  # it was given to a regrade, so it may move the time of files that have one
    replaces: bool = False  # the earlier ones were another assignment's


class MoodleTimeRead(_Fact, tag="moodle time", kw_only=True):
    """The files that a participant's time in a worksheet is about."""

    participant: str
    owner: str  # the id under which the files were downloaded
    work: str
    worksheet: int  # counted from 0


class TypedTimeRead(_Fact, tag="typed time", kw_only=True):
    """The files that a student's `submitted` in extensions.csv is about. With no time, that cell has gone."""

    student: str
    submitted: datetime | None = None
    work: str = ""


class GradebookRead(_Fact, tag="gradebook", kw_only=True):
    """The students of a Canvas gradebook."""

    names: dict[str, str]  # by user id
    logins: dict[str, list[str]] = {}  # their other ids, which the marking page hides


class OverrideRead(_Fact, tag="override", kw_only=True):
    """The raw score at the time when an override was first read. With no override, its row has gone."""

    student: str
    override: tuple[float, bool, str] | None = None
    raw: float | None = None
    had_no_handin: bool = False


class MarkRead(_Fact, tag="mark", kw_only=True):
    """What the folder held when a row that does not say what it marked was first read."""

    row: str  # a digest of it
    owner: str = ""
    version: str = ""  # of the answer. With none, the row has gone
    out_of: Points | None = None  # what the task was worth then
    handin: str = ""  # the version of the whole hand-in then


Fact = (
    Terms
    | BatchRun
    | Received
    | PassedOver
    | Restored
    | Withdrawn
    | Graded
    | Agreed
    | KeepHigher
    | WorksheetRead
    | MoodleTimeRead
    | TypedTimeRead
    | GradebookRead
    | OverrideRead
    | MarkRead
)
