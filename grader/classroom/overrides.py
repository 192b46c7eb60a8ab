"""Applies overrides, and remembers the result on which each was set, so that a regrade cannot outdate it unseen."""

from msgspec import Struct

from grader.classroom.concerns import Concern
from grader.classroom.grades import Grade, shown
from grader.errors import Refusal


class Seen(Struct):
    """An override as it was first read."""

    points: float
    is_adjustment: bool
    reason: str
    raw: float | None  # the raw score at that time


def apply(grade: Grade, maximum: float, seen: Seen | None, earlier_raw: float | None) -> Seen | None:
    """Set the final score, and return what to remember. `earlier_raw` is what the last grades.csv showed."""
    override = grade.override
    if override is None:
        return None
    if not override.is_adjustment:
        grade.score = override.points
    elif grade.score is not None:
        grade.score = min(max(round(grade.score + override.points, 2), 0), maximum)
    if grade.handin and grade.score is not None and not override.is_adjustment:
        grade.attention = []  # a person has looked

    if seen and seen.is_adjustment and override == (seen.points, False, seen.reason):
        raise Refusal(
            f"overrides.csv: the score of {grade.person.id} was +{shown(seen.points)} and has lost its sign, as "
            "happens in a spreadsheet. Put it in a column named `adjust`. For a final score, change the reason too."
        )
    is_same = seen is not None and override == (seen.points, seen.is_adjustment, seen.reason)
    set_on = seen.raw if seen and is_same else earlier_raw
    if set_on is None:
        set_on = grade.raw
    if grade.raw is not None and set_on != grade.raw:
        cause = f"Its override was set when the raw score was {shown(set_on)}, and that is now {shown(grade.raw)}."
        grade.attention.append(Concern(cause, "Remove its row from overrides.csv, or reword the reason to keep it."))
    return Seen(*override, raw=set_on)
