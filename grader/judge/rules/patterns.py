"""What the failed cases of an answer have in common. Every sentence is a count over the public cases.

A set of cases, or of rows, is a whole number with one bit for each.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from grader.formats.records import Suite
from grader.judge.rules.agreement import close, differing_rows
from grader.judge.rules.comparison import Compared
from grader.judge.rules.criteria import Criterion
from grader.text import listed
from grader.values import Array

COINCIDENCE = 0.05  # a trait is mentioned only if it is less likely than this that one would fit by chance
FEWEST_NUMBERS = 12  # for a remark on the direction of the errors


class Group(NamedTuple):
    words: str
    members: int
    is_stratum: bool = False
    is_of_rows: bool = False


def in_common(suite: Suite, failed: list[Compared], criterion: Criterion, verb: str) -> str:
    """A few sentences on these cases, in which the answer does what `verb` says, such as "is wrong"."""
    if not criterion.has_one_answer:
        return _of_cases(suite, failed, verb)
    where = _of_rows(suite, failed, criterion.aspects) or _of_cases(suite, failed, verb)
    return " ".join(filter(None, [where, _direction(failed, criterion.aspects)]))


def _mask(places: Iterable[int]) -> int:
    return sum(1 << place for place in places)


def _number(mask: bytes) -> int:
    return int.from_bytes(mask, "little")


def _of_cases(suite: Suite, failed: list[Compared], verb: str) -> str:
    total, failures = len(suite.records), _mask(case.number for case in failed)
    if len(failed) == total:
        return f"It {verb} in all {total} cases." if total > 1 else ""
    groups = [
        Group(each.words, _number(each.cases), each.is_stratum) for each in suite.traits if each.cases is not None
    ]
    if only := _narrowest(groups, failures, total):
        return _only(f"It {verb}", "cases", only, len(failed), total)
    count = f"It {verb} in {len(failed)} of {total} cases"
    strata = [group for group in groups if group.is_stratum]
    strata.sort(key=lambda group: -(group.members & failures).bit_count() / group.members.bit_count())
    spared = [f"where {group.words}" for group in strata if not group.members & failures]
    if len(strata) < 2:
        return f"{count}."
    if 2 * len(failed) > total:
        return f"{count}, but never {', nor '.join(spared[:3])}." if spared else f"{count}, of every kind."
    worst = [
        f"where {group.words} ({(group.members & failures).bit_count()} of {group.members.bit_count()})"
        for group in strata[:3]
        if group.members & failures
    ]
    return f"{count}, most often {listed(worst)}."


def _of_rows(suite: Suite, failed: list[Compared], aspects: tuple[str, ...]) -> str:
    """Nothing, unless the fault lies in certain rows and a trait of single rows tells which."""
    starts = np.cumsum([0, *(record.rows for record in suite.records)]).tolist()
    failures = 0
    for case in failed:
        rows = _wrong_rows(case, aspects)
        if not rows:
            return ""
        failures |= _mask(rows) << starts[case.number]
    groups = [Group(each.words, _number(each.rows), is_of_rows=each.cases is None) for each in suite.traits]
    only = _narrowest(groups, failures, starts[-1])
    return _only("It is wrong", "rows", only, failures.bit_count(), starts[-1]) if only and only.is_of_rows else ""


def _wrong_rows(case: Compared, aspects: tuple[str, ...]) -> list[int]:
    right, seen = case.record.expected.get("result"), (case.seen or {}).get("result")
    if not (case.record.rows and case.wrong_in(aspects) == ["result"]):
        return []
    if not (isinstance(right, Array) and isinstance(seen, Array) and right.shape == seen.shape):
        return []
    differs = differing_rows(right, seen, case.record.leeways.get("result", 0))
    return [row for row, is_wrong in enumerate(differs) if is_wrong]


def _narrowest(groups: list[Group], failures: int, total: int) -> Group | None:
    """The smallest group that holds every failure, narrowed by a second one where that says much more."""
    count = failures.bit_count()

    def is_telling(size: int, within: int) -> bool:
        return (size / within) ** count * len(groups) < COINCIDENCE

    holding = [group for group in groups if not failures & ~group.members and group.members.bit_count() < total]
    telling = [group for group in holding if group.is_stratum or is_telling(group.members.bit_count(), total)]
    if not telling:
        return None
    first = min(telling, key=lambda group: group.members.bit_count())
    second = min(holding, key=lambda group: (group.members & first.members).bit_count())
    both, size = first.members & second.members, first.members.bit_count()
    if 2 * (both.bit_count() - count) < size - count and is_telling(both.bit_count(), size):
        return Group(f"{first.words} and {second.words}", both, is_of_rows=first.is_of_rows or second.is_of_rows)
    return first


def _only(opening: str, things: str, group: Group, count: int, total: int) -> str:
    size = group.members.bit_count()
    share = f"all {size}" if count == size > 1 else f"{count} of the {size}"
    return f"{opening} only in {things} where {group.words}: {share} of those, and none of the other {total - size}."


def _direction(failed: list[Compared], aspects: tuple[str, ...]) -> str:
    """How the wrong numbers stand to the right ones, if they all stand alike."""
    rights, wrongs = [], []
    for case in failed:
        for key in case.wrong_in(aspects):
            right, seen = case.record.expected[key], (case.seen or {}).get(key)
            leeway = case.record.leeways.get(key, 0)
            if not (isinstance(right, Array) and isinstance(seen, Array) and right.shape == seen.shape):
                return ""
            if isinstance(leeway, Array):
                return ""
            differs = ~close(right.numpy(), seen.numpy(), leeway)
            rights += right.numpy()[differs].tolist()
            wrongs += seen.numpy()[differs].tolist()
    ours, theirs = np.array(rights, dtype=float), np.array(wrongs, dtype=float)
    if len(theirs) and not np.isfinite(theirs).any():
        return "Each wrong number is NaN or infinite."
    if len(ours) < FEWEST_NUMBERS or not np.isfinite(theirs).all():
        return ""
    if not theirs.any():
        return "Each wrong number is 0."
    with np.errstate(all="ignore"):
        ratios = theirs / ours
        if np.isfinite(ratios).all() and np.allclose(ratios, ratios[0], rtol=1e-3, atol=0):
            return f"Each wrong number is {ratios[0]:.3g} times the right one."
    if (theirs > ours).all() or (theirs < ours).all():
        return f"Each wrong number is too {'high' if theirs[0] > ours[0] else 'low'}."
    return ""
