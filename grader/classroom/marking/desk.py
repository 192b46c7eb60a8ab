"""One marker at work on a graded folder. The files are the only state, so other markers' changes show at once."""

import hashlib
import threading
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from grader.classroom.facts import journal
from grader.classroom.facts.record import ClassRecord
from grader.classroom.folder import GradedFolder
from grader.classroom.grading.answers import ClassMarks, MarkedAnswer
from grader.classroom.grading.calculation import ClassGrades
from grader.classroom.grading.grade import Grade
from grader.classroom.staff import editing, files, rubrics
from grader.classroom.staff import marks as sheets
from grader.classroom.staff.marks import Mark
from grader.classroom.staff.rubrics import ADJUSTMENT, Rubric, ScoredItem, Ticks
from grader.classroom.tables import shown
from grader.errors import Refusal
from grader.formats.bundle import Written
from grader.text import one_line


class Decision(Struct, forbid_unknown_fields=True):
    """A mark as the page sends it. With no items, points or comment, it takes the marker's mark back."""

    version: str  # of the answer that the marker is looking at
    items: list[str] = []
    adjust: float = 0  # added to the items
    points: float | None = None  # typed, in place of what the items give
    comment: Annotated[str, Meta(max_length=sheets.MAX_COMMENT)] = ""
    overrule: list[str] = []  # the signatures of the other marks that the marker has seen, and sets aside


class ItemChange(Struct, forbid_unknown_fields=True):
    key: str = ""  # empty for a new item
    text: Annotated[str, Meta(max_length=500)] = ""
    points: float = 0
    remove: bool = False


class Desk:
    def __init__(self, folder: GradedFolder, marker: str) -> None:
        self.folder, self.marker = folder, marker
        self.sheet = sheets.path_for(folder.path, marker)
        self._lock = threading.Lock()
        self._entries = 0
        self._record: ClassRecord
        self._contents: dict[Path, bytes] | None = None
        self._graded: ClassGrades
        self.graded()

    def graded(self) -> ClassGrades:
        """The class, which is worked out again whenever a fact has been added or a staff's file has changed."""
        with self._lock:
            if (entries := len(journal.paths(self.folder.path))) != self._entries:
                self._record, self._entries, self._contents = self.folder.record(), entries, None
            contents = {path: path.read_bytes() for path in files.paths(self.folder.path) if path.is_file()}
            if contents != self._contents:
                self._graded, self._contents = self.folder.grades(self._record), contents
            return self._graded

    def marks(self) -> ClassMarks:
        return self.graded().marks

    def question(self, name: str) -> Written:
        for question in self.graded().record.terms.questions:
            if question.id == name:
                return question
        raise Refusal(f"There is no longer a question {one_line(name)}. Reload the page.")

    def key_of(self, owner: str) -> str:
        """Stands for a hand-in on the page, and says nothing of whose it is."""
        return hashlib.sha256(repr((self._record.terms.assignment, owner)).encode()).hexdigest()[:16]

    def owner_of(self, key: str, question: str, marks: ClassMarks) -> str:
        for owner, answers in marks.of.items():
            if self.key_of(owner) == key and question in answers:
                return owner
        raise Refusal("That hand-in is no longer in the class. Reload the page.")

    def own(self, marked: MarkedAnswer) -> list[Mark]:
        return [mark for mark in marked.current + marked.stale if mark.path == self.sheet]

    def save(self, question: str, key: str, decision: Decision) -> None:
        self.question(question)
        with editing.locked(self.folder.path):
            marks = self.marks()
            owner = self.owner_of(key, question, marks)
            marked = marks.of[owner][question]
            if decision.version != marked.answer.version:
                raise Refusal("This answer has changed since it was shown, so the mark was not saved. Reload the page.")
            points, ticks = _worth(decision, marks.rubrics[question])
            own = self.own(marked)
            earlier = [signature for mark in own if mark in marked.current for signature in mark.overrules]
            mark = Mark(
                self.sheet,
                own[0].line if own else 0,
                self.name_in_files(marks.members[owner][0]),
                question,
                points,
                decision.comment.strip(),
                ticks,
                decision.version,
                sorted({*earlier, *filter(str.isalnum, decision.overrule)}),
            )
            kept = [mark] if points is not None or mark.comment else []
            sheets.update(self.sheet, kept, drop=[each.line for each in own[len(kept) :]])

    def change_item(self, question: str, change: ItemChange) -> None:
        maximum = self.question(question).points
        with editing.locked(self.folder.path):
            marks = self.marks()
            items = marks.rubrics[question].items
            text = one_line(change.text.strip(), 500)
            if change.remove:
                if any(change.key in mark.ticks for mark in marks.marks_for(question)):
                    raise Refusal("Some marks have this item, so it stays. You can set its points to 0.")
            elif not text:
                raise Refusal("A rubric item needs some text.")
            elif abs(change.points) > maximum:
                raise Refusal(f"{question} is out of {maximum}, so an item cannot be worth {change.points:g}.")
            elif any(item.text == text for key, item in items.items() if key != change.key):
                raise Refusal("The rubric already has an item with that text.")
            key = change.key or rubrics.key_of(repr((text, list(items))))
            rubrics.change(
                self.folder.path, question, key, None if change.remove else ScoredItem(text, round(change.points, 2))
            )
            # Every sheet is read at the new points. Only this marker's is written again, so that none has two writers.
            own = [mark for mark in self.marks().sheets.get(self.sheet, []) if key in mark.ticks]
            if own:
                sheets.update(self.sheet, own, drop=[])

    def name_in_files(self, grade: Grade) -> str:
        """In a Moodle group assignment a bare number could be a group's."""
        return grade.participant.identifier if grade.participant and self._graded.has_moodle_groups else grade.person.id


def _worth(decision: Decision, rubric: Rubric) -> tuple[float | None, Ticks]:
    if not rubric.items.keys() >= set(decision.items):
        raise Refusal("Another marker has removed that item from the rubric. Reload the page.")
    if decision.points is not None and not 0 <= decision.points <= rubric.maximum:
        raise Refusal(f"This question is marked from 0 to {rubric.maximum}, so {shown(decision.points)} was not saved.")
    ticks = {key: item.points for key, item in rubric.items.items() if key in decision.items}
    if not ticks:
        return None if decision.points is None else round(decision.points, 2), {}
    adjust = decision.adjust
    if decision.points is not None:
        is_as_the_items_give = decision.points == rubric.total(ticks)
        adjust = 0 if is_as_the_items_give else decision.points - rubric.start - sum(ticks.values())
    if round(adjust, 2):
        ticks[ADJUSTMENT] = round(adjust, 2)
    return rubric.total(ticks), ticks
