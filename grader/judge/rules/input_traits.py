"""What can be read off the inputs of a suite's cases, or of their rows: flags, signs, zeros, sizes, ties and shapes.

Each trait is worked out for every case or row, so it is known both where it holds and where it does not.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.formats.records import Record, Suite
from grader.judge.rules import display
from grader.values import Case, Data, Fields, Lookup

Inputs = dict[str, list[NDArray[Any]]]  # by name: the numbers of that input in each case


class YesNoTrait(NamedTuple):
    """Something that holds of some cases, or of some rows."""

    words: str  # they complete "where ..."
    about: frozenset[str]  # the inputs that it looks at
    holds: NDArray[np.bool_]


class NumericTrait(NamedTuple):
    """A number that each case, or each row, has."""

    name: str
    about: frozenset[str]
    values: NDArray[Any]


Found = Iterator[YesNoTrait | NumericTrait]


def of_cases(suite: Suite) -> list[YesNoTrait | NumericTrait]:
    return _read(_of_cases, suite.packed)


def of_rows(suite: Suite) -> list[YesNoTrait | NumericTrait]:
    """Of the inputs that have a row for each row of the result."""
    return _read(_of_rows, suite.packed)


@lru_cache(maxsize=64)
def _read(reader: Callable[[list[Record]], Found], packed: bytes) -> list[YesNoTrait | NumericTrait]:
    """Once for a whole class, and only if some answer has a fault that no name fits."""
    return list(reader(Suite(packed).records))


def _of_cases(records: Sequence[Record]) -> Found:
    inputs = _numeric_inputs(records)
    for name, arrays in inputs.items():
        yield from _of_blocks(name, _joined(arrays), np.array([array.size for array in arrays]))
        if _are_tables(arrays):
            is_tied = _largest_entries(arrays).is_tied
            has_tie = np.logical_or.reduceat(is_tied, _starts([len(array) for array in arrays]))
            yield YesNoTrait(f"the largest of {name} is tied in some row", frozenset([name]), has_tie)
    yield from _of_pairs(inputs)
    yield from _of_shapes(inputs)


def _of_rows(records: Sequence[Record]) -> Found:
    counts = [record.rows for record in records]
    for name, arrays in _numeric_inputs(records).items():
        if [array.shape[:1] for array in arrays] != [(count,) for count in counts]:
            continue
        yield from _of_blocks(name, _joined(arrays), _row_sizes(arrays))
        if _are_tables(arrays):
            largest, about = _largest_entries(arrays), frozenset([name])
            yield YesNoTrait(f"the largest of {name} is tied", about, largest.is_tied)
            yield YesNoTrait(f"the largest of {name} is its first entry", about, largest.is_first)
            yield YesNoTrait(f"the largest of {name} is its last entry", about, largest.is_last)
    numbers, about = _joined([np.arange(count) for count in counts]), frozenset(["the row's place"])
    is_last = numbers == np.repeat(counts, counts) - 1
    yield YesNoTrait("the row is the last", about, is_last)
    yield YesNoTrait("the row is not the last", about, ~is_last)
    yield NumericTrait("the row's number", about, numbers)


def _numeric_inputs(records: Sequence[Record]) -> Inputs:
    """Those that a failed case shows, and that hold numbers in every case."""
    inputs: Inputs = {}
    for record in records:
        case: Case = {
            name: each for name, each in record.case.items() if isinstance(each, int | float | Data | Lookup | Fields)
        }
        for name, value in display.inputs(case).items():
            if isinstance(value, int | float | np.ndarray) and (array := np.asarray(value)).size:
                inputs.setdefault(name, []).append(array)
    return {name: arrays for name, arrays in inputs.items() if len(arrays) == len(records)}


def _joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(arrays, axis=None)


def _starts(sizes: Sequence[int] | NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([[0], np.cumsum(sizes)[:-1]])


def _row_sizes(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return np.repeat([array[0].size for array in arrays], [len(array) for array in arrays])


def _are_tables(arrays: list[NDArray[Any]]) -> bool:
    return all(array.ndim == 2 for array in arrays) and any(array.shape[1] > 1 for array in arrays)


def _of_blocks(name: str, numbers: NDArray[Any], sizes: NDArray[Any]) -> Found:
    """`numbers` holds a block for each case or row, one after another."""
    about, starts, are_single = frozenset([name]), _starts(sizes), bool((sizes == 1).all())
    for words, holds in _kinds(numbers).items():
        opposite = "false" if words == "true" else f"not {words}"
        if are_single:
            yield YesNoTrait(f"{name} is {words}", about, holds)
            yield YesNoTrait(f"{name} is {opposite}", about, ~holds)
        else:
            some, every = np.logical_or.reduceat(holds, starts), np.logical_and.reduceat(holds, starts)
            yield YesNoTrait(f"an entry of {name} is {words}", about, some)
            yield YesNoTrait(f"no entry of {name} is {words}", about, ~some)
            yield YesNoTrait(f"every entry of {name} is {words}", about, every)
            yield YesNoTrait(f"an entry of {name} is {opposite}", about, ~every)
    if numbers.dtype == bool:
        return
    if are_single:
        yield NumericTrait(name, about, numbers)
        yield NumericTrait(f"the absolute value of {name}", about, abs(numbers))
        return
    for extreme, pick in [("largest", np.maximum), ("smallest", np.minimum)]:
        yield NumericTrait(f"the {extreme} absolute value in {name}", about, pick.reduceat(abs(numbers), starts))
        yield NumericTrait(f"the {extreme} of {name}", about, pick.reduceat(numbers, starts))


def _kinds(numbers: NDArray[Any]) -> dict[str, NDArray[np.bool_]]:
    if numbers.dtype == bool:
        return {"true": numbers}
    return {
        "0": numbers == 0,
        "1": numbers == 1,
        "negative": numbers < 0,
        "positive": numbers > 0,
        "a whole number": numbers == np.round(numbers),
    }


class _Largest(NamedTuple):
    """Where the largest entry of each row lies."""

    is_tied: NDArray[np.bool_]
    is_first: NDArray[np.bool_]
    is_last: NDArray[np.bool_]


def _largest_entries(tables: list[NDArray[Any]]) -> _Largest:
    numbers, widths = _joined(tables), _row_sizes(tables)
    starts = _starts(widths)
    is_largest = numbers == np.repeat(np.maximum.reduceat(numbers, starts), widths)
    return _Largest(np.add.reduceat(is_largest, starts) > 1, is_largest[starts], is_largest[starts + widths - 1])


def _of_pairs(inputs: Inputs) -> Found:
    """How two single numbers of one type stand to each other."""
    singles = {name: _joined(arrays) for name, arrays in inputs.items() if not any(array.ndim for array in arrays)}
    for (one, first), (other, second) in itertools.combinations(singles.items(), 2):
        if first.dtype == second.dtype != bool:
            about = frozenset([one, other])
            yield YesNoTrait(f"{one} equals {other}", about, first == second)
            yield YesNoTrait(f"{one} differs from {other}", about, first != second)
            yield YesNoTrait(f"{one} is greater than {other}", about, first > second)
            yield YesNoTrait(f"{one} is less than {other}", about, first < second)


def _of_shapes(inputs: Inputs) -> Found:
    """An axis that several inputs share is one trait, and is named after the first of them."""
    lengths: dict[tuple[int, ...], str] = {}
    tables: dict[tuple[int, ...], str] = {}
    for name, arrays in inputs.items():
        if all(array.ndim for array in arrays):
            lengths.setdefault(tuple(map(len, arrays)), name)
        if _are_tables(arrays):
            tables.setdefault(tuple(array.shape[1] for array in arrays), name)
    for counts, name in lengths.items():
        words = "the number of rows" if len(lengths) == 1 else f"the length of {name}"
        yield NumericTrait(words, frozenset([words]), np.array(counts))
    for counts, name in tables.items():
        words, widths = f"the number of columns of {name}", np.array(counts)
        about = frozenset([words])
        yield NumericTrait(words, about, widths)
        yield from (YesNoTrait(f"{words} is not {width}", about, widths != width) for width in sorted(set(counts)))
        is_square, about = widths == [len(array) for array in inputs[name]], frozenset([f"the shape of {name}"])
        yield YesNoTrait(f"{name} has as many columns as rows", about, is_square)
        yield YesNoTrait(f"{name} does not have as many columns as rows", about, ~is_square)
