"""Works out, for the public cases, the traits that an answer's failures may turn out to have in common."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.formats.records import Record, Trait
from grader.judge.rules import display
from grader.worker.probe import Call

LARGE, TINY = 100, 0.01
Truth = bool | NDArray[np.bool_]  # of a whole case, or of each of its rows
Found = Iterator[tuple[str, Any]]


def traits_of(records: list[Record], strata: list[str], authored: Mapping[str, Callable[..., Any]]) -> list[Trait]:
    """The author's own come first, then the strata, then what can be read off the inputs."""
    found = [
        dict([*_authored(record, authored), *_read_off(record)]) | ({stratum: True} if stratum else {})
        for record, stratum in zip(records, strata, strict=True)
    ]
    names = dict.fromkeys([*authored, *filter(None, strata), *itertools.chain.from_iterable(found)])
    traits: dict[tuple[bytes | None, bytes], Trait] = {}
    for words in names:
        truths = [stratum == words for stratum in strata] if words in strata else [each.get(words) for each in found]
        is_of_rows = any(isinstance(truth, np.ndarray) for truth in truths)
        rows = [np.broadcast_to(_or_false(truth), record.rows) for truth, record in zip(truths, records, strict=True)]
        cases = None if is_of_rows else _mask([bool(truth) for truth in truths])
        trait = Trait(words, cases, _mask(np.concatenate(rows)), words in strata)
        if any(trait.cases or trait.rows):
            traits.setdefault((trait.cases, trait.rows) if not trait.is_stratum else (words.encode(), b""), trait)
    return list(traits.values())


def _or_false(truth: Truth | None) -> Truth:
    return False if truth is None else truth


def _mask(truths: Sequence[bool] | NDArray[np.bool_]) -> bytes:
    return np.packbits(np.asarray(truths, dtype=bool), bitorder="little").tobytes()


def _authored(record: Record, authored: Mapping[str, Callable[..., Any]]) -> Found:
    arguments = list(Call(record.case).arguments.values()) if authored else []
    for words, function in authored.items():
        truth = np.asarray(function(*arguments), dtype=bool)
        if truth.ndim > 1:
            raise ValueError(f"the trait {words!r} must give one bool, or one for each row")
        yield from _of_rows(words, truth, record.rows) if truth.ndim else [(words, bool(truth))]


def _of_rows(words: str, truths: NDArray[np.bool_], rows: int) -> Found:
    if len(truths) == rows:
        yield words, truths
    yield f"there is a row in which {words}", bool(truths.any())
    yield f"there is no row in which {words}", not truths.any()


def _read_off(record: Record) -> Found:
    inputs = display.inputs(record.case)
    arrays = {name: value for name, value in inputs.items() if isinstance(value, np.ndarray) and value.size}
    singles = {name: value for name, value in inputs.items() if isinstance(value, bool | int | float)}
    for name, single in singles.items():
        yield from ((words, bool(truth)) for words, truth in _of_numbers(name, np.asarray(single)))
    whole = {name: value for name, value in singles.items() if type(value) is int}
    for (one, first), (other, second) in itertools.combinations(whole.items(), 2):
        yield f"{one} equals {other}", first == second
        yield f"{one} differs from {other}", first != second
    for name, array in arrays.items():
        if array.ndim in (1, 2):
            for words, truths in _of_numbers(name, array) if array.ndim == 1 else _of_table(name, array):
                yield from _of_rows(words, truths, record.rows)
        if array.ndim == 2:
            yield from _of_width(name, *array.shape)
    lengths = {len(value) for value in arrays.values() if value.ndim}
    if len(lengths) == 1:
        yield "there is one row", lengths == {1}
        yield "there is more than one row", lengths != {1}
    if record.rows:
        yield "the row is not the first", np.arange(record.rows) > 0
        yield "the row is the last", np.arange(record.rows) == record.rows - 1


def _of_numbers(name: str, values: NDArray[Any]) -> Found:
    if values.dtype == bool:
        yield f"{name} is true", values
        yield f"{name} is false", ~values
        return
    for special in (0, 1):
        yield f"{name} is {special}", values == special
        yield f"{name} is not {special}", values != special
    yield f"{name} is negative", values < 0
    yield f"{name} is positive", values > 0
    yield f"{name} is not between -1 and 1", abs(values) > 1
    yield f"{name} is beyond ±{LARGE}", abs(values) > LARGE
    if values.dtype.kind == "f":
        yield f"{name} is within {TINY} of 0", abs(values) <= TINY
        yield f"{name} is not a whole number", values != np.round(values)


def _of_table(name: str, values: NDArray[Any]) -> Found:
    if values.dtype == bool:
        return
    is_largest = values == values.max(axis=1, keepdims=True)
    yield f"all of {name} is negative", (values < 0).all(axis=1)
    yield f"some of {name} is negative", (values < 0).any(axis=1)
    yield f"the largest of {name} is tied", is_largest.sum(axis=1) > 1
    yield f"the largest of {name} is its first entry", is_largest[:, 0]
    yield f"the largest of {name} is its last entry", is_largest[:, -1]
    yield f"some of {name} is beyond ±{LARGE}", (abs(values) > LARGE).any(axis=1)


def _of_width(name: str, rows: int, width: int) -> Found:
    yield f"{name} has as many columns as rows", rows == width
    yield f"{name} does not have as many columns as rows", rows != width
    for count in range(1, 10):
        columns = "1 column" if count == 1 else f"{count} columns"
        yield f"{name} has {columns}", width == count
        yield f"{name} does not have {columns}", width != count
        yield f"{name} has more than {columns}", width > count
        yield f"{name} has fewer than {columns}", width < count
