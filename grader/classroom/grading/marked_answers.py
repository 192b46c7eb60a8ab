"""One hand-in's answer to one task, its marks, and what those come to."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from grader.classroom.concerns import Concern
from grader.classroom.grading.grade import Marked
from grader.classroom.staff.marks import Mark
from grader.classroom.staff.rubrics import Rubric
from grader.classroom.tables import shown
from grader.formats.result import Result, TaskResult
from grader.formats.written import Passage
from grader.text import listed

# A code task is `checked` until it has a mark. A written answer that is `unplaced` may be elsewhere in the hand-in.
AnswerState = Literal["checked", "empty", "unplaced", "waiting", "marked", "disputed", "changed", "too_high"]
_AGAIN = "Mark it again in `grade mark`. In a spreadsheet, reword the row's comment and clear any `answer` cell."


@dataclass
class Reading:
    """An answer as one result has it."""

    result_name: str
    result: Result
    work: str
    task: TaskResult
    passages: list[Passage]  # those of the result's that a marker has said belong to it

    @cached_property
    def version(self) -> str:
        """Changes with anything that a mark rests on."""
        task = self.task
        if task.written is None:
            code = next((file.sha256 for file in self.result.files if file.path == task.file), self.work)
            basis: object = (code, task.score)
        elif self.passages:
            basis = [task.written.version, *(each.content.version for each in self.passages)]
        elif task.is_unplaced:
            basis = self.work
        else:
            return task.written.version
        return "v" + hashlib.sha256(repr(basis).encode()).hexdigest()[:12]


@dataclass
class MarkedAnswer:
    """Ask for its state only once all its marks are on it."""

    reading: Reading
    rubric: Rubric
    current: list[Mark] = field(default_factory=list)
    stale: list[Mark] = field(default_factory=list)  # given to another version of the answer

    @property
    def task(self) -> TaskResult:
        return self.reading.task

    @property
    def is_blank(self) -> bool:
        return self.task.written is not None and self.task.written.is_empty and not self.reading.passages

    @cached_property
    def counting(self) -> list[Mark]:
        given = [mark for mark in self.current if mark.intent]
        overruled = {signature for mark in given for signature in mark.overrules}
        return [mark for mark in given if not overruled or mark.signature not in overruled]

    @cached_property
    def state(self) -> AnswerState:
        if points := {mark.points or 0 for mark in self.counting}:
            return "disputed" if len(points) > 1 else "too_high" if max(points) > self.rubric.maximum else "marked"
        if any(mark.intent for mark in self.stale):
            return "changed"
        if self.task.written is None:
            return "checked"
        return "waiting" if not self.is_blank else "unplaced" if self.task.is_unplaced else "empty"

    @property
    def points(self) -> float | None:
        state = self.state
        if state == "marked":
            return self.counting[0].points
        return (self.task.score or 0) if state in ("empty", "checked") else None

    def is_for_other_points(self, mark: Mark) -> bool:
        """Whether its number was typed when the task was worth something else. No points are none on any scale."""
        return bool(mark.intent and mark.points and mark.intent.out_of != self.rubric.maximum)

    def for_the_student(self) -> Marked:
        if self.points is None:
            return Marked(None, passages=self.reading.passages)
        marks = self.counting + [mark for mark in self.current if not mark.intent]
        comments = list(dict.fromkeys(mark.comment for mark in marks if mark.comment))
        told = Marked(self.points, comments=comments, passages=self.reading.passages)
        intents = [mark.intent for mark in marks if mark.intent and (mark.intent.items or mark.intent.adjust)]
        for intent in intents[:1]:
            keys = [key for key in self.rubric.items | intent.items if key in intent.items]
            told.items = [(self.rubric.text_of(key), intent.items[key]) for key in keys]
            told.items += [("The marker's adjustment", intent.adjust)] if intent.adjust else []
        return told

    def concerns(self) -> list[Concern]:
        name, maximum, counting = self.task.id, self.rubric.maximum, self.counting
        match self.state:
            case "disputed":
                cause = f"Its marks for {name} disagree: {_who_gave(counting)}."
                return [Concern(cause, "Settle it in `grade mark`, or change or remove one of those rows.", True)]
            case "changed":
                what = f"answer to {name}" if self.task.written else f"code for {name}, or what the checks give it,"
                return [Concern(f"Its {what} has changed since it was marked ({_who_gave(self.stale)}).", _AGAIN, True)]
            case "too_high":
                cause = f"{name} is now out of {maximum}, and its mark is more than that ({_who_gave(counting)})."
                return [Concern(cause, "Give it new points, in `grade mark` or in that row.", True)]
            case "unplaced":
                step = f"Look at {name} in `grade mark`. Say which writing answers it and mark that, or give it 0."
                return [Concern(self.task.message, step, True)]
        found = []
        if self.is_blank and self.points and not self.task.is_unplaced:
            cause = f"No answer to {name} was found, and yet it has a mark ({_who_gave(counting)})."
            found.append(Concern(cause, "The mark counts. Check that it is on the right student."))
        if counting and all(map(self.is_for_other_points, counting)):
            cause = f"{name} is now out of {maximum}, which it was not when its mark was typed ({_who_gave(counting)})."
            found.append(Concern(cause, "The number counts as it is. In `grade mark`, change it or keep it."))
        if counting and all(mark.answer != self.reading.version for mark in counting):
            cause = f"Its files are the same, but its answer to {name} is read otherwise than when it was marked."
            found.append(Concern(cause, "The mark counts. In `grade mark`, compare the two, and change it or keep it."))
        return found


def _who_gave(marks: list[Mark]) -> str:
    return listed(f"{shown(mark.points)} in {mark.path.name}, line {mark.line}" for mark in marks if mark.intent)
