"""One marker at work on a graded folder. The files are the only state, so other markers' changes show at once."""

import hashlib
import secrets
import threading
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from grader.classroom.facts import journal
from grader.classroom.facts.record import ClassRecord
from grader.classroom.folder import GradedFolder
from grader.classroom.grading.answers import ClassMarks
from grader.classroom.grading.calculation import ClassGrades
from grader.classroom.grading.grade import Grade
from grader.classroom.grading.marked_answers import MarkedAnswer
from grader.classroom.marking import mark_changes
from grader.classroom.marking.mark_changes import MarkChange, OutOfDate
from grader.classroom.staff import editing, files, rubrics
from grader.classroom.staff import marks as sheets
from grader.classroom.staff.marks import Mark
from grader.classroom.staff.rubrics import Rubric, ScoredItem
from grader.errors import Refusal
from grader.formats.points import as_meant, shown
from grader.text import one_line


class ItemChange(Struct, forbid_unknown_fields=True):
    key: str = ""  # empty for a new item
    text: Annotated[str, Meta(max_length=500)] = ""
    points: float = 0
    remove: bool = False
    was: ScoredItem | None = None  # the item as the page showed it


class Marker:
    def __init__(self, folder: GradedFolder, name: str) -> None:
        self.folder, self.name = folder, name
        self.sheet = sheets.path_for(folder.path, name)
        self._lock = threading.Lock()
        self._entries = 0
        self._record: ClassRecord
        self._contents: dict[Path, bytes] | None = None
        self.graded_last: ClassGrades
        self.graded()

    def graded(self) -> ClassGrades:
        """The class, which is worked out again whenever a fact has been added or a staff's file has changed."""
        with self._lock:
            if (entries := len(journal.paths(self.folder.path))) != self._entries:
                self._record, self._entries, self._contents = self.folder.record(), entries, None
            contents = {path: path.read_bytes() for path in files.paths(self.folder.path) if path.is_file()}
            if contents != self._contents:
                self.graded_last, self._contents = self.folder.grades(self._record), contents
            return self.graded_last

    def marks(self) -> ClassMarks:
        return self.graded().marks

    def rubric(self, task: str) -> Rubric:
        if rubric := self.marks().rubrics.get(task):
            return rubric
        raise Refusal(f"There is no longer a task {one_line(task)}. Reload the page.")

    def key_of(self, owner: str) -> str:
        """Stands for a hand-in on the page, and says nothing of whose it is."""
        return hashlib.sha256(repr((self._record.terms.assignment, owner)).encode()).hexdigest()[:16]

    def find(self, key: str, task: str, marks: ClassMarks) -> tuple[str, MarkedAnswer]:
        """The hand-in's owner, and its answer."""
        for owner in marks.members:
            if self.key_of(owner) == key and (answer := marks.answer(owner, task)):
                return owner, answer
        raise Refusal("That answer is no longer in the class. Reload the page.")

    def own(self, marked: MarkedAnswer) -> list[Mark]:
        """The marker's rows. The page works on the first."""
        rows = [mark for mark in marked.current + marked.stale if mark.path == self.sheet]
        return sorted(rows, key=lambda mark: mark.intent is None)

    def save(self, task: str, key: str, change: MarkChange) -> None:
        with editing.locked(self.folder.path):
            marks = self.marks()
            owner, marked = self.find(key, task, marks)
            first, *others = self.own(marked) or [
                Mark(self.sheet, 0, self.name_in_files(marks.members[owner][0]), task)
            ]
            mark = mark_changes.changed(first, change, marked)
            # A marker may have typed a row for each member of a group. New points take the place of them all.
            others = [] if change.action in ("comment", "passage") else [replace(each, intent=None) for each in others]
            kept = [each for each in [mark, *others] if each.intent or each.comment or each.includes]
            sheets.update(self.sheet, kept, drop=[each.line for each in [mark, *others] if each not in kept])

    def change_item(self, task: str, change: ItemChange) -> None:
        with editing.locked(self.folder.path):
            rubric, text = self.rubric(task), one_line(change.text.strip(), 500)
            if change.key and (change.was is None or rubric.items.get(change.key) != change.was):
                raise OutOfDate("This item was changed elsewhere, so that was not saved. This is how it stands now.")
            if change.remove:
                if self._marks_with(task, change.key):
                    raise Refusal("Some marks have this item, so it stays. You can set its points to 0.")
            elif not text:
                raise Refusal("A rubric item needs some text.")
            elif as_meant(abs(change.points), rubric.maximum) > rubric.maximum:
                most = shown(rubric.maximum)
                raise Refusal(f"{task} is out of {most}, so an item cannot be worth {change.points:g}.")
            elif any(item.text == text for key, item in rubric.items.items() if key != change.key):
                raise Refusal("The rubric already has an item with that text.")
            key = change.key or rubrics.key_of(secrets.token_hex())
            item = None if change.remove else ScoredItem(text, round(change.points, 2))
            rubrics.change(self.folder.path, task, key, item)
            # Every sheet is read at the new points. Only this marker's is written again, so that none has two writers.
            if own := [mark for mark in self._marks_with(task, key) if mark.path == self.sheet]:
                sheets.update(self.sheet, own, drop=[])

    def _marks_with(self, task: str, key: str) -> list[Mark]:
        return [mark for mark in self.marks().marks_for(task) if mark.intent and key in mark.intent.items]

    def name_in_files(self, grade: Grade) -> str:
        """In a Moodle group assignment a bare number could be a group's."""
        return (
            grade.participant.identifier
            if grade.participant and self.graded_last.has_moodle_groups
            else grade.person.id
        )
