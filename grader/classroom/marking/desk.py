"""One marker at work on a graded folder. The files are the only state, so other markers' changes show at once."""

import dataclasses
import hashlib
import threading
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from grader.classroom import policy, records, settling, worksheets
from grader.classroom.grades import Grade, shown
from grader.classroom.marking import rubrics, sheets
from grader.classroom.marking.rubrics import ADJUSTMENT, Item, Rubric, Ticks
from grader.classroom.marking.sheets import Mark
from grader.classroom.marking.standings import Standing, Standings
from grader.classroom.settling import Settlement
from grader.errors import Refusal
from grader.formats.bundle import Written
from grader.text import one_line

Contents = dict[Path, bytes]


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
    def __init__(self, folder: Path, marker: str) -> None:
        self.folder = folder
        if not records.read(folder).questions:
            raise Refusal(f"{records.read(folder).assignment} has no written questions, so there is nothing to mark.")
        self.sheet = sheets.path_for(folder, marker)
        self._lock = threading.Lock()
        self._settlement: Settlement
        self._settled_from: Contents | None = None
        self._standings: Standings
        self._marked_from: Contents | None = None
        self.settlement()

    def settlement(self) -> Settlement:
        """The class and its results, which are read again only after a batch or a change of policy."""
        paths = [self.folder / name for name in (records.FILE, worksheets.FILE, *policy.FILES)]
        with self._lock:
            if (contents := _contents(paths)) != self._settled_from:
                self._settlement = settling.compute(self.folder, records.read(self.folder))
                self._settled_from, self._marked_from = contents, None
            return self._settlement

    def standings(self) -> Standings:
        """The marks, which are read again whenever a file of them has changed."""
        self.settlement()
        with self._lock:
            contents = _contents([*sheets.files(self.folder), self.folder / settling.FILE])
            if contents != self._marked_from:
                assert self._settlement.marks
                about = dataclasses.replace(self._settlement.marks.about, seen=settling.marks_seen(self.folder))
                self._standings, self._marked_from = Standings(self.folder, about), contents
            return self._standings

    def question(self, name: str) -> Written:
        for question in self.settlement().record.questions:
            if question.id == name:
                return question
        raise Refusal(f"There is no longer a question {one_line(name)}. Reload the page.")

    def key_of(self, owner: str) -> str:
        """Stands for a hand-in on the page, and says nothing of whose it is."""
        return hashlib.sha256(repr((self._settlement.record.assignment, owner)).encode()).hexdigest()[:16]

    def owner_of(self, key: str, question: str, standings: Standings) -> str:
        for owner, answers in standings.of.items():
            if self.key_of(owner) == key and question in answers:
                return owner
        raise Refusal("That hand-in is no longer in the class. Reload the page.")

    def own(self, standing: Standing) -> list[Mark]:
        return [mark for mark in standing.current + standing.stale if mark.path == self.sheet]

    def save(self, question: str, key: str, decision: Decision) -> None:
        self.question(question)
        with sheets.locked(self.folder):
            standings = self.standings()
            owner = self.owner_of(key, question, standings)
            standing = standings.of[owner][question]
            if decision.version != standing.answer.version:
                raise Refusal("This answer has changed since it was shown, so the mark was not saved. Reload the page.")
            points, ticks = _worth(decision, standings.rubrics[question])
            own = self.own(standing)
            earlier = [signature for mark in own if mark in standing.current for signature in mark.overrules]
            mark = Mark(
                self.sheet,
                own[0].line if own else 0,
                self._name_in_sheet(standings.members[owner][0]),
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
        with sheets.locked(self.folder):
            standings = self.standings()
            items = standings.rubrics[question].items
            text = one_line(change.text.strip(), 500)
            if change.remove:
                if any(change.key in mark.ticks for mark in standings.marks_for(question)):
                    raise Refusal("Some marks have this item, so it stays. You can set its points to 0.")
            elif not text:
                raise Refusal("A rubric item needs some text.")
            elif abs(change.points) > maximum:
                raise Refusal(f"{question} is out of {maximum}, so an item cannot be worth {change.points:g}.")
            elif any(item.text == text for key, item in items.items() if key != change.key):
                raise Refusal("The rubric already has an item with that text.")
            key = change.key or rubrics.key_of(repr((text, list(items))))
            rubrics.change(self.folder, question, key, None if change.remove else Item(text, round(change.points, 2)))
            # Every sheet is read at the new points. Only this marker's is written again, so that none has two writers.
            own = [mark for mark in self.standings().sheets.get(self.sheet, []) if key in mark.ticks]
            if own:
                sheets.update(self.sheet, own, drop=[])

    def _name_in_sheet(self, grade: Grade) -> str:
        """In a Moodle group assignment a bare number could be a group's."""
        sheet = self._settlement.worksheet
        if sheet and grade.participant and self._settlement.has_moodle_groups:
            return grade.participant.row[sheet.book.identity]
        return grade.person.id


def _contents(paths: list[Path]) -> Contents:
    return {path: path.read_bytes() for path in paths if path.is_file()}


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
