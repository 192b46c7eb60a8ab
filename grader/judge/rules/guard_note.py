"""What a student is told whose answer passes only because a guard, such as `+ 1e-8`, is allowed for."""

from collections.abc import Iterable

from grader.formats.records import Suite
from grader.judge.rules.comparison import Compared
from grader.text import listed

MOST_STRATA = 3


def guard_note(task: str, suite: Suite, cases: Iterable[Compared]) -> str | None:
    """Of the public cases alone, so that it tells nothing of the hidden ones."""
    numbers = [case.number for case in cases if case.guarded]
    if not numbers:
        return None
    counts = {
        f"where {trait.words}": sum(int.from_bytes(trait.cases, "little") >> number & 1 for number in numbers)
        for trait in suite.traits
        if trait.is_stratum and trait.cases
    }
    places = sorted(filter(counts.__getitem__, counts), key=lambda words: -counts[words])
    opening = ", such as " if len(places) > MOST_STRATA else ": "
    where = opening + listed(places[:MOST_STRATA]) if places else ""
    return (
        f"{task} passes, but its values differ from the docstring's in {len(numbers)} of {len(suite.records)} public "
        f"cases{where}. A guard such as + 1e-8 can cause that much, so it costs no points."
    )
