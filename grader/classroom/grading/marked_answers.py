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
from grader.formats.points import as_meant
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
            its_file = next((file.sha256 for file in self.result.files if file.path == task.file), self.work)
            basis: object = (task.code_digest or its_file, task.score)  # a result of release 0.2 has no digest
        elif self.passages:
            basis = [task.written.version, *(each.content.version for each in self.passages)]
        elif task.is_unplaced:
            basis = self.work
        else:
            return task.written.version
        return "v" + hashlib.sha256(repr(basis).encode()).hexdigest()[:12]

    @property
    def handin(self) -> str:
        """The version of the whole hand-in. It starts with a letter, so no spreadsheet takes it for a number."""
        return f"h{self.work[:12]}"

    @cached_property
    def elsewhere(self) -> dict[str, str]:
        """The place of all else that could be a part of a written answer, by its version."""
        if self.task.written is None:
            return {}
        passages = {each.content.version: each.place for each in self.result.loose}
        # The message of an answer that was not found names each file that the page cannot show, or cannot sort.
        named = {each.sha256: each.path for each in self.result.files if f" {each.path} " in self.task.message}
        return passages | (named if self.task.is_unplaced else {})


@dataclass
class MarkedAnswer:
    """Ask for its state only once all its marks are on it."""

    reading: Reading
    rubric: Rubric
    current: list[Mark] = field(default_factory=list)
    stale: list[Mark] = field(default_factory=list)  # given to another version of the answer, or before `added`
    added: dict[str, str] = field(default_factory=dict)  # what of `Reading.elsewhere` is newer than such a mark

    @property
    def task(self) -> TaskResult:
        return self.reading.task

    @property
    def is_blank(self) -> bool:
        return self.task.written is not None and self.task.written.is_empty and not self.reading.passages

    @cached_property
    def standing(self) -> list[Mark]:
        """The marks of the present answer that nobody has overruled."""
        given = [mark for mark in self.current if mark.intent]
        overruled = {signature for mark in given for signature in mark.overrules}
        return [mark for mark in given if not overruled or mark.signature not in overruled]

    @cached_property
    def too_high(self) -> list[Mark]:
        return [mark for mark in self.standing if (mark.points or 0) > self.rubric.maximum]

    @cached_property
    def counting(self) -> list[Mark]:
        return [mark for mark in self.standing if mark not in self.too_high]

    @property
    def outdated(self) -> list[Mark]:
        """The marks that wait for a person to keep or change them. One that is up to date makes that needless."""
        if any(mark.answer == self.reading.version and not self.is_for_other_points(mark) for mark in self.counting):
            return []
        stale = [mark for mark in self.stale if mark.intent]
        overruled = {signature for mark in stale for signature in mark.overrules}
        return self.counting or self.too_high or [mark for mark in stale if mark.signature not in overruled]

    @cached_property
    def state(self) -> AnswerState:
        if points := {mark.points or 0 for mark in self.counting}:
            return "disputed" if len(points) > 1 else "marked"
        if self.too_high:
            return "too_high"
        if any(mark.intent for mark in self.stale):
            return "changed"
        if self.task.written is None:
            return "checked"
        return "waiting" if not self.is_blank else "unplaced" if self.task.is_unplaced else "empty"

    @property
    def points(self) -> float | None:
        state = self.state
        if state == "marked":
            # A marker who types the 0.33 that the checks are shown to give changes nothing.
            given = self.counting[0].points or 0
            return given if given == self.rubric.maximum else as_meant(given, self.task.score or 0)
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
        intents = [mark.intent for mark in marks if mark.intent and not mark.intent.is_bare]
        for intent in intents[:1]:
            keys = [key for key in self.rubric.items | intent.items if key in intent.items]
            told.items = [(self.rubric.text_of(key), intent.items[key]) for key in keys]
            told.items += [("The marker's adjustment", intent.adjust)] if intent.adjust else []
        return told

    def concerns(self) -> list[Concern]:
        name, maximum, counting = self.task.id, shown(self.rubric.maximum), self.counting
        match self.state:
            case "disputed":
                cause = f"Its marks for {name} disagree: {_who_gave(counting)}."
                return [Concern(cause, "Settle it in `grade mark`, or change or remove one of those rows.", True)]
            case "changed":
                return [Concern(f"{self._what_changed()} ({_who_gave(self.stale)}).", _AGAIN, True)]
            case "too_high":
                cause = f"{name} is now out of {maximum}, and its mark is more than that ({_who_gave(self.too_high)})."
                return [Concern(cause, "Give it new points, in `grade mark` or in that row.", True)]
            case "unplaced":
                step = f"Look at {name} in `grade mark`. Say which writing answers it and mark that, or give it 0."
                return [Concern(self.task.message, step, True)]
        found = []
        if self.too_high:
            cause = f"{name} is now out of {maximum}, so one of its marks is too high ({_who_gave(self.too_high)})."
            found.append(Concern(cause, f"Only the other counts ({_who_gave(counting)}). Change or remove that row."))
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

    def _what_changed(self) -> str:
        name = self.task.id
        if self.task.written is None:
            return f"Its code for {name}, or what the checks give it, has changed since it was marked"
        if self.added:
            places = "; ".join(list(dict.fromkeys(self.added.values()))[:3])
            return f"There is writing in {places} that may belong to {name}, and is new since that was marked"
        if self.is_blank and self.task.is_unplaced:
            return f"Its hand-in, in which {name} is not in its place, has changed since it was marked"
        return f"Its answer to {name} has changed since it was marked"


def _who_gave(marks: list[Mark]) -> str:
    return listed(f"{shown(mark.points)} in {mark.path.name}, line {mark.line}" for mark in marks if mark.intent)
