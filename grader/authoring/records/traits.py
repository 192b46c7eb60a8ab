"""Records which public cases have each of an author's traits, and which stratum each case is of."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.formats.records import Record, Trait
from grader.worker.probe import Call


def traits_of(records: list[Record], strata: list[str], authored: Mapping[str, Callable[..., Any]]) -> list[Trait]:
    """`strata` has the stratum of each record. The author's own traits come first."""
    arguments = [list(Call(record.case).arguments.values()) for record in records] if authored else []
    traits: list[Trait] = []
    for words, function in authored.items():
        traits += _authored(words, [np.asarray(function(*each), dtype=bool) for each in arguments], records)
    for name in dict.fromkeys(filter(None, strata)):
        traits.append(Trait(name, _mask([stratum == name for stratum in strata]), is_stratum=True))
    return traits


def _authored(words: str, truths: list[NDArray[np.bool_]], records: list[Record]) -> Iterator[Trait]:
    if any(truth.ndim > 1 for truth in truths):
        raise ValueError(f"the trait {words!r} must give one bool, or one for each row")
    somewhere = [bool(truth.any()) for truth in truths]
    if not any(truth.ndim for truth in truths):
        yield Trait(words, _mask(somewhere))
        return
    if [truth.size for truth in truths] == [record.rows for record in records]:
        yield Trait(words, None, _mask(np.concatenate(truths, axis=None)))
    yield Trait(f"there is a row in which {words}", _mask(somewhere))
    yield Trait(f"there is no row in which {words}", _mask([not each for each in somewhere]))


def _mask(truths: Sequence[bool] | NDArray[np.bool_]) -> bytes:
    return np.packbits(np.asarray(truths, dtype=bool), bitorder="little").tobytes()
