"""Finds the trait that separates an answer's failures from its passes, if just one does.

Most traits that go with a fault are not its cause. So a trait is chosen only if all of these hold:

- every failure has it, and next to no pass does;
- chance would seldom have made any of the traits fit so well;
- no trait of another input fits as well.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.judge.rules.display import numbers
from grader.judge.rules.input_traits import NumericTrait, YesNoTrait

COINCIDENCE = 0.05
# A fault can leave no trace, as where it is multiplied by 0. So a few passes may have a flag: this share of the
# failures or of the passes, whichever are fewer.
EXCEPTIONS = 0.25
# A few failures can crowd at one end of a scale by chance. Unless there are this many, they must stand well apart.
MANY_FAILURES = 8


class Separation(NamedTuple):
    words: str  # they complete "where ..."
    about: frozenset[str]
    holds: NDArray[np.bool_]
    of_the_rest: str = ""  # a sentence


def by_traits(traits: Sequence[YesNoTrait | NumericTrait], failures: NDArray[np.bool_]) -> Separation | None:
    """`failures` has a bool for each case, or each row. Two flags are tried together if no one trait fits."""
    flags = [each for each in traits if isinstance(each, YesNoTrait) and each.holds.any() and not each.holds.all()]
    scales = [each for each in traits if isinstance(each, NumericTrait)]
    holding = [Separation(*flag) for flag in flags if flag.holds[failures].all()]
    fitting = [each for each in holding if _fits(each, failures)]
    fitting += [end for scale in scales for end in _ends(scale, failures)]
    if fitting:
        return _unrivalled(fitting, failures, len(flags) + 2 * len(scales))
    pairs = [_both(*pair) for pair in itertools.combinations(holding, 2)]
    return _unrivalled([each for each in pairs if _fits(each, failures)], failures, math.comb(len(flags), 2))


def is_beyond_chance(failures: int, among: int, total: int, tried: int) -> bool:
    """Whether that many failures, scattered at random, would seldom all fall among so few, in so many tries."""
    return math.comb(among, failures) / math.comb(total, failures) * tried < COINCIDENCE


def _fits(separation: Separation, failures: NDArray[np.bool_]) -> bool:
    count = np.count_nonzero(failures)
    return bool(np.count_nonzero(separation.holds) - count <= EXCEPTIONS * min(count, len(failures) - count))


def _both(first: Separation, second: Separation) -> Separation:
    return Separation(f"{first.words} and {second.words}", first.about | second.about, first.holds & second.holds)


def _ends(scale: NumericTrait, failures: NDArray[np.bool_]) -> Iterator[Separation]:
    """If the failures are all at one end of the scale. The limit was not seen, so the gap in which it lies is told."""
    failed, passed = scale.values[failures], scale.values[~failures]
    if failed.min() > passed.max():
        near, far, outward, inward = failed.min(), passed.max(), "more", "less"
    elif failed.max() < passed.min():
        near, far, outward, inward = failed.max(), passed.min(), "less", "more"
    else:
        return
    gap, size = abs(float(near) - float(far)), max(abs(float(near)), abs(float(far)))
    if numbers(near) != numbers(far) and (len(failed) >= MANY_FAILURES or gap >= size / 2):
        words, rest = _from(failed, near, outward), _from(passed, far, inward)
        yield Separation(f"{scale.name} is {words}", scale.about, failures, f"In the others it is {rest}.")


def _from(values: NDArray[np.generic], limit: np.generic, direction: str) -> str:
    return numbers(limit) if (values == limit).all() else f"{numbers(limit)} or {direction}"


def _unrivalled(fitting: list[Separation], failures: NDArray[np.bool_], tried: int) -> Separation | None:
    if not fitting:
        return None
    best = min(fitting, key=lambda each: (each.holds.sum(), len(each.words)))
    for other in fitting:
        is_looser = (other.holds >= best.holds).all() and (other.holds > best.holds).any()
        if other.about != best.about and not is_looser:
            return None
    return best if is_beyond_chance(int(failures.sum()), int(best.holds.sum()), len(failures), tried) else None
