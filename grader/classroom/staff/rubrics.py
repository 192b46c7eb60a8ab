"""Each question's rubric: the manifest's, with the changes that markers have made on the page."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from grader.formats import storage
from grader.formats.bundle import Written

FILE = "marks/rubric.json"
ADJUSTMENT = "adjust"  # stands among a mark's items for points that no item gives

Ticks = dict[str, float]  # the items of one mark, each with what it was worth when the mark was saved


class ScoredItem(Struct, frozen=True):
    text: str
    points: float


class RubricChanges(Struct, kw_only=True):
    format: int = 1
    items: dict[str, dict[str, ScoredItem | None]] = {}  # by question and key; None is an item that was removed


@dataclass
class Rubric:
    maximum: int
    start: float  # the points of an answer that has no item
    items: dict[str, ScoredItem]  # by key

    def total(self, ticks: Ticks) -> float:
        return round(min(max(self.start + sum(ticks.values()), 0), self.maximum), 2)

    def today(self, ticks: Ticks) -> Ticks:
        """The same items at their present points. One that is no longer in the rubric keeps what it had."""
        return {key: self.items[key].points if key in self.items else points for key, points in ticks.items()}


def key_of(text: str) -> str:
    """It comes from the item's first wording, so that it survives a reordering of the manifest."""
    return "r" + hashlib.sha256(text.encode()).hexdigest()[:6]


def load(folder: Path, questions: list[Written]) -> dict[str, Rubric]:
    changes = _changes(folder).items
    rubrics = {}
    for question in questions:
        given = {key_of(item.text): ScoredItem(item.text, item.points) for item in question.rubric}
        points = [item.points for item in question.rubric]
        only_deducts = bool(points) and min(points) < 0 and max(points) <= 0
        items = {key: item for key, item in (given | changes.get(question.id, {})).items() if item}
        rubrics[question.id] = Rubric(question.points, question.points if only_deducts else 0, items)
    return rubrics


def change(folder: Path, question: str, key: str, item: ScoredItem | None) -> None:
    """The caller holds the lock for editing."""
    changes = _changes(folder)
    changes.items.setdefault(question, {})[key] = item
    storage.write_json(folder / FILE, changes)


def _changes(folder: Path) -> RubricChanges:
    path = folder / FILE
    return storage.parse_json(path.read_bytes(), RubricChanges, path) if path.is_file() else RubricChanges()
