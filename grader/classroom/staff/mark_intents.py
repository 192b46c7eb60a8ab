"""What a marker meant by a mark. Its points follow from that and from the rubric as it is today."""

import re
from dataclasses import dataclass, field, replace

from grader.classroom.staff.rubrics import Rubric, Start
from grader.formats.points import Points, as_meant, tidy

_STARTS: list[Start] = ["zero", "full", "checks"]
_ADJUST, _TYPED, _OF, _CHOSEN = "adjust", "typed", "of", "chosen"


@dataclass(frozen=True)
class Intent:
    """A start, with any items and an adjustment. With no start, it starts from a number that was typed."""

    start: Start | None
    number: float = 0  # the one that was typed, or the one that the checks gave
    out_of: Points | None = None  # the task's points when this was last worked out, or when the number was typed
    items: dict[str, float] = field(default_factory=dict)  # by key
    adjust: float = 0
    is_chosen: bool = False  # the start was a mark before it had items, and is one again without them

    @property
    def is_bare(self) -> bool:
        return not self.items and not self.adjust

    @property
    def base(self) -> float:
        return (self.out_of or 0) if self.start == "full" else self.number

    @property
    def points(self) -> float:
        if self.start is None and self.is_bare:
            return self.number
        most = self.out_of or 0
        total = min(max(self.base + sum(self.items.values()) + self.adjust, 0), most)
        return total if total == self.base else as_meant(round(total, 2), most)

    @property
    def decision(self) -> tuple[object, float | None]:
        """Without what the items or the task are worth. Stored rows hold digests of this, so its form is fixed."""
        given = sorted([*self.items, *([_ADJUST] if self.adjust else [])])
        alone = self.start if self.start in ("full", "checks") else float(self.number)
        return (given, alone) if self.is_chosen else given or alone, float(self.adjust) or None

    def today(self, rubric: Rubric) -> "Intent":
        """An item that the folder has never known keeps the points that it had."""
        known = rubric.retired | rubric.items
        items = {rubric.aliases.get(key, key): points for key, points in self.items.items()}
        items |= {key: known[key].points for key in items if key in known}
        return replace(self, out_of=rubric.maximum if self.start else self.out_of, items=items)

    @property
    def cell(self) -> str:
        """For the column `rubric`."""
        terms = {self.start or _TYPED: self.base, **self.items, _ADJUST: self.adjust or None, _OF: self.out_of}
        terms |= {_CHOSEN: 1} if self.is_chosen else {}
        return " ".join(f"{name}={_in_full(value)}" for name, value in terms.items() if value is not None)


def _in_full(points: float) -> str:
    """With enough decimals for `tidy` to know a third again."""
    return f"{points:.12f}".rstrip("0").rstrip(".")


def parse(points: float, cell: str, rubric: Rubric) -> Intent:
    """If the cell does not come to `points`, somebody typed over those, and they stand."""
    terms = {
        name: float(tidy(float(value))) for name, value in re.findall(r"(\w+)=(-?\d{1,9}(?:\.\d+)?)", cell.lower())
    }
    out_of = tidy(terms.pop(_OF)) if _OF in terms else None
    is_chosen, adjust = bool(terms.pop(_CHOSEN, 0)), terms.pop(_ADJUST, 0)
    start = next((each for each in _STARTS if each in terms), None)
    if start or _TYPED in terms:
        number = terms.pop(start or _TYPED)
        readings = [Intent(start, 0 if start in ("zero", "full") else number, out_of, terms, adjust, is_chosen)]
    else:  # release 0.2 wrote only the items
        readings = [Intent(was, 0, maximum, terms, adjust) for maximum, was in reversed(rubric.history) if terms]
    fitting = (each.today(rubric) for each in readings if round(each.points, 2) == round(points, 2))
    return next(fitting, Intent(None, as_meant(points, rubric.maximum)))
