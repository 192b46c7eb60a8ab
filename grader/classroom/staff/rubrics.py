"""Each task's rubric: the manifest's, with the changes that markers have made on the page.

An item's key comes from its first wording, and stays with it through every later version of the manifest.
"""

import difflib
import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct

from grader.classroom.facts.kinds import Terms
from grader.formats import storage
from grader.formats.bundle import RubricItem
from grader.formats.points import Points

FILE = "marks/rubric.json"
_ALIKE = 0.8  # the share of their text from which two items with different points count as wordings of one

Start = Literal["zero", "full", "checks"]  # what a mark's items are added to


class ScoredItem(Struct, frozen=True):
    text: str
    points: float


class RubricChanges(Struct, kw_only=True):
    format: int = 1
    items: dict[str, dict[str, ScoredItem | None]] = {}  # by task and key; None is an item that was removed


@dataclass
class Rubric:
    maximum: Points = 0
    start: Start = "checks"  # of a new mark
    items: dict[str, ScoredItem] = field(default_factory=dict)  # by key
    retired: dict[str, ScoredItem] = field(default_factory=dict)  # no longer offered, though a mark may have them
    aliases: dict[str, str] = field(default_factory=dict)  # a copy of the folder may have met a later wording first
    history: list[tuple[Points, Start]] = field(default_factory=list)  # each maximum so far, with the manifest's start
    rewordings: dict[str, str] = field(default_factory=dict)  # by key, the text that the last change guessed it had

    def text_of(self, key: str) -> str:
        item = self.items.get(key) or self.retired.get(key)
        return item.text if item else "An item that has left the rubric"

    def follow(self, given: dict[str, RubricItem], items: list[RubricItem]) -> dict[str, RubricItem]:
        """Take in the manifest's next version. `given` has the items of all earlier ones, and so has what returns."""
        keys = _same_items(given, set(self.items), items)
        self.retired |= self.items
        self.rewordings, self.items = {}, {}
        for place, item in enumerate(items):
            key = keys.get(place) or key_of(item.text)
            while place not in keys and key in given:
                key = key_of(key)
            if key in given and given[key].text != item.text and not (item.id and item.id == given[key].id):
                self.rewordings[key] = given[key].text
            given, self.items[key] = given | {key: item}, ScoredItem(item.text, item.points)
            self.aliases[key_of(item.text)] = key
        self.aliases = {alias: key for alias, key in self.aliases.items() if alias not in given}
        return given


def key_of(text: str) -> str:
    return "r" + hashlib.sha256(text.encode()).hexdigest()[:6]


def _same_items(given: dict[str, RubricItem], live: set[str], items: list[RubricItem]) -> dict[int, str]:
    """The key of each item that is an earlier one: by its id, its text, a like text, or failing those its points."""
    keys: dict[int, str] = {}

    def likeness(old: RubricItem, new: RubricItem) -> float:
        return difflib.SequenceMatcher(None, old.text.lower(), new.text.lower()).ratio()

    pairs = [
        (key, old, place, new)
        for key, old in given.items()
        for place, new in enumerate(items)
        if not (old.id and new.id and old.id != new.id)
    ]
    certain = [
        (2 if old.id and old.id == new.id else old.text == new.text, key, place) for key, old, place, new in pairs
    ]
    for sign, key, place in sorted(certain, key=lambda each: -each[0]):
        if sign and place not in keys and key not in keys.values():
            keys[place] = key
    guesses = [
        (alike >= _ALIKE, alike, key, place)
        for key, old, place, new in pairs
        if key in live and place not in keys and ((alike := likeness(old, new)) >= _ALIKE or old.points == new.points)
    ]
    for _, _, key, place in sorted(guesses, reverse=True):
        if place not in keys and key not in keys.values():
            keys[place] = key
    return keys


def _start_of(points: list[float]) -> Start:
    return "full" if points and min(points) < 0 and max(points) <= 0 else "zero"


def load(folder: Path, all_terms: list[Terms]) -> dict[str, Rubric]:
    """For each task that the assignment has now, written or not."""
    changes, rubrics = _changes(folder).items, {}
    for task in all_terms[-1].points:
        rubric = rubrics[task] = Rubric()
        given: dict[str, RubricItem] = {}
        for terms in (each for each in all_terms if task in each.points):
            question = next((each for each in terms.questions if each.id == task), None)
            items = question.rubric if question else []
            given = rubric.follow(given, items)
            rubric.maximum = terms.points[task]
            rubric.start = _start_of([item.points for item in items]) if question else "checks"
            rubric.history.append((rubric.maximum, rubric.start))
        _apply(changes.get(task, {}), rubric, set(given))
    return rubrics


def _apply(changes: dict[str, ScoredItem | None], rubric: Rubric, of_the_manifest: set[str]) -> None:
    """Where the manifest has no items, the first that a marker added says whether marks add up or take off."""
    is_open = rubric.start == "zero" and not rubric.items
    for typed, item in changes.items():
        key = rubric.aliases.get(typed, typed)
        if item is None:
            rubric.retired |= {key: rubric.items.pop(key)} if key in rubric.items else {}
        elif key in of_the_manifest and key not in rubric.items:
            rubric.retired[key] = item
        else:
            rubric.items[key] = item
    if is_open:
        rubric.start = _start_of([item.points for item in rubric.items.values() if item.points][:1])


def change(folder: Path, task: str, key: str, item: ScoredItem | None) -> None:
    """The caller holds the lock for editing."""
    changes = _changes(folder)
    changes.items.setdefault(task, {})[key] = item
    storage.write_json(folder / FILE, changes)


def _changes(folder: Path) -> RubricChanges:
    path = folder / FILE
    return storage.parse_json(path.read_bytes(), RubricChanges, path) if path.is_file() else RubricChanges()
