"""Finds texts that are unusually alike. copydetect fingerprints them and locates what two have in common."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from copydetect import utils
from numpy.typing import NDArray

# A passage that more hand-ins than this share is an idiom, or comes from the lectures.
_COMMON_COUNT, _COMMON_SHARE = 8, 0.2
_NOT_PROSE = re.compile(r"(?s)(`{3,4}).*?\1|\$\$.*?\$\$|\$[^$\n]*\$|!\[[^\[\]]*\]\([^()]*\)")

Span = tuple[int, int]


class Reduced(NamedTuple):
    """A text without what a copier would change, and the place in the original of each character that is left."""

    text: str
    places: NDArray[np.int64]


def reduce_code(code: str) -> Reduced:
    """Without comments, spacing, strings or the spelling of names."""
    text, offsets = utils.filter_code(code, "", language="python")
    positions = np.arange(len(text))
    removed = offsets[np.clip(np.searchsorted(offsets[:, 0], positions), 0, len(offsets) - 1), 1]
    return Reduced(text, positions + removed)


def reduce_prose(prose: str) -> Reduced:
    """Its letters and digits, without formulas and code, which honest answers share."""
    words = _NOT_PROSE.sub(lambda match: " " * len(match[0]), prose)
    places = [place for place, character in enumerate(words) if character.isalnum()]
    return Reduced("".join(words[place].lower()[0] for place in places), np.array(places, dtype=np.int64))


@dataclass(frozen=True)
class Measure:
    """Lengths are in characters of the reduced text."""

    reduce: Callable[[str], Reduced]
    run: int  # the shortest passage that counts as shared
    least: int  # how much two texts must share
    share: float  # and what part of the shorter one that must be


CODE = Measure(reduce_code, run=30, least=300, share=0.6)
PROSE = Measure(reduce_prose, run=25, least=100, share=0.6)


class Match(NamedTuple):
    """Two texts that are alike, each with the names of all who have it. They are one text if `is_same`."""

    names: tuple[list[str], list[str]]
    spans: tuple[list[Span], list[Span]]  # what they share, in the originals of the first name on each side
    share: float
    is_same: bool


@dataclass
class _Print:
    names: list[str]
    reduced: Reduced
    hashes: list[int]  # of the passage that starts at each character

    def slices(self, wanted: set[int], run: int) -> list[Span]:
        starts = np.array([at for at, each in enumerate(self.hashes) if each in wanted], dtype=np.int64)
        return [(int(start), int(end)) for start, end in utils.get_copied_slices(starts, run).T]

    def length(self, wanted: set[int], run: int) -> int:
        return sum(end - start for start, end in self.slices(wanted, run))


def matches(texts: dict[str, str], given: list[str], measure: Measure) -> Iterator[Match]:
    """`texts` are by name. Nothing in the `given` texts, such as starter code, counts."""
    reduced = {name: measure.reduce(text) for name, text in texts.items()}
    by_text: dict[str, _Print] = {}
    for name, short in reduced.items():
        if short.text not in by_text:
            by_text[short.text] = _Print([], short, utils.hashed_kgrams(short.text, measure.run).tolist())
        by_text[short.text].names.append(name)
    prints = list(by_text.values())
    starter = {each for text in given for each in utils.hashed_kgrams(measure.reduce(text).text, measure.run).tolist()}
    own = [set(each.hashes) - starter for each in prints]
    lengths = [each.length(hashes, measure.run) for each, hashes in zip(prints, own, strict=True)]

    for each, hashes, length in zip(prints, own, lengths, strict=True):
        if len(each.names) > 1 and length >= measure.least:
            slices = each.slices(hashes, measure.run)
            spans = _in_original(each.reduced, slices), _in_original(reduced[each.names[1]], slices)
            yield Match((each.names[:1], each.names[1:]), spans, 1, is_same=True)

    common, shared_counts = _count_shared(own)
    for (one, other), count in shared_counts.items():
        needed = max(measure.least, measure.share * min(lengths[one], lengths[other]))
        if count * measure.run < needed:
            continue
        shared = (own[one] & own[other]) - common
        pair = prints[one], prints[other]
        length = min(each.length(shared, measure.run) for each in pair)
        if length >= needed:
            left, right = (_in_original(each.reduced, each.slices(shared, measure.run)) for each in pair)
            share = length / min(lengths[one], lengths[other])
            yield Match((pair[0].names, pair[1].names), (left, right), share, is_same=False)


def _count_shared(own: list[set[int]]) -> tuple[set[int], Counter[tuple[int, int]]]:
    """The passages that are common in the class, and how many of the others each pair of texts shares."""
    holders = defaultdict(list)
    for index, hashes in enumerate(own):
        for each in hashes:
            holders[each].append(index)
    most = max(_COMMON_COUNT, _COMMON_SHARE * len(own))
    groups = Counter(tuple(group) for group in holders.values() if 1 < len(group) <= most)
    counts: Counter[tuple[int, int]] = Counter()
    for group, passages in groups.items():
        for pair in itertools.combinations(group, 2):
            counts[pair] += passages
    return {each for each, group in holders.items() if len(group) > most}, counts


def _in_original(reduced: Reduced, slices: list[Span]) -> list[Span]:
    return [(int(reduced.places[start]), int(reduced.places[end - 1]) + 1) for start, end in slices]
