"""A student's grade, and the steps that led to it."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from grader.classroom.concerns import Concern
from grader.classroom.facts.kinds import Received
from grader.classroom.facts.record import Dossier
from grader.classroom.gradebooks.worksheets import Participant
from grader.classroom.identity import Person
from grader.classroom.staff.files import Extension, Override, StaffRow
from grader.formats.bundle import Late
from grader.formats.points import Points
from grader.formats.result import Result
from grader.formats.written import Passage

# Only a final grade leaves the folder. A partial one is from --rules-only, and one in doubt may be another student's.
GradeState = Literal["final", "partial", "unmarked", "in doubt", "ungraded"]


class GradeStep(NamedTuple):
    """It is worded so that a student and staff can both read it."""

    text: str
    score: float | None = None  # after this step, if the step gives or changes one
    is_personal: bool = False  # it is not about the work, so the student's group may not read it


def with_reason(text: str, reason: str) -> str:
    """One sentence, however the person who gave the reason ended it."""
    sentence = f"{text}: {reason}" if reason else text
    return sentence if sentence.endswith((".", "!", "?")) else f"{sentence}."


@dataclass
class Timing:
    submitted: datetime | None = None
    due: datetime | None = None
    is_extended: bool = False
    is_known: bool = False  # whether anything trustworthy says when it came
    days_late: int = 0
    slip_days: int = 0
    percent: float = 0  # what is taken off
    rule: Late = field(default_factory=Late)  # by which it is
    kept_over: float | None = None  # what today's rule takes off, where --keep-higher keeps an earlier one
    is_left_to_platform: bool = False  # it is late, and Canvas or Moodle will take points off


@dataclass
class Marked:
    """What a student is told about a written answer, or about a marker's say on their code."""

    points: float | None  # None while it waits
    items: list[tuple[str, float]] = field(default_factory=list)  # of the rubric
    comments: list[str] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)  # that a marker took as a part of the answer


@dataclass
class Grade:
    person: Person
    dossier: Dossier | None = None  # None for someone who handed nothing in
    owner: str = ""  # the id under which the hand-in was downloaded, which a group's members share
    participant: Participant | None = None  # their latest row of a Moodle worksheet
    moodle_row: Participant | None = None  # the row that has the time of these files
    has_newer_handin: bool = False  # in Moodle, than any that the folder has
    typed_time: datetime | None = None  # `submitted` in their extension, unless it is about other files
    extension: StaffRow[Extension] | None = None
    override: StaffRow[Override] | None = None
    timing: Timing = field(default_factory=Timing)

    result: Result | None = None  # the one that counts
    result_name: str = ""
    kept_over: Points | None = None  # what a regrade gave, where --keep-higher keeps an earlier result
    held_over: Points | None = None  # what a regrade gave, where nobody has yet agreed to it
    tasks: dict[str, float | None] = field(default_factory=dict)
    marked: dict[str, Marked] = field(default_factory=dict)

    state: GradeState = "ungraded"
    is_partial: bool = False  # whether its result is, whatever else holds
    raw: float | None = None  # what the checks and the marks come to
    score: float | None = None  # so far: see `final`
    steps: list[GradeStep] = field(default_factory=list)
    concerns: list[Concern] = field(default_factory=list)  # what needs a person
    settled: list[Concern] = field(default_factory=list)  # what did, until a person saw to it

    @property
    def final(self) -> float | None:
        """The only score that may be uploaded or totalled."""
        return self.score if self.state == "final" else None

    @property
    def handin(self) -> Received | None:
        return self.dossier.handin if self.dossier else None

    @property
    def automatic(self) -> Points | None:
        return self.result.score if self.result else None

    @property
    def is_set_by_hand(self) -> bool:
        return self.override is not None and not self.override.value.is_adjustment

    @property
    def outdated_time(self) -> datetime | None:
        """`submitted` in their extension, if it is about other files."""
        return self.extension.value.submitted if self.extension and not self.typed_time else None

    @property
    def story(self) -> str:
        return " ".join(step.text for step in self.steps)

    @property
    def note(self) -> str:
        return " ".join(map(str, self.concerns))

    def key_of(self, concern: Concern) -> str:
        """Names a concern in seen.csv. A new hand-in raises it afresh."""
        about = (concern.cause, self.handin.work if self.handin else "")
        return "c" + hashlib.sha256(repr(about).encode()).hexdigest()[:10]
