"""Copies whatever a function returned into plain data."""

import dataclasses
import sys
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from grader.values import Array, Parts, Value

LARGEST = 200_000  # numbers in one array
MOST_PARTS = 20_000
DEEPEST = 8
UNSENT = "something of shape"  # how an array with too many numbers is told
_NUMBERS = (bool, int, float, np.number, np.bool_)


class _TooLarge(Exception):
    pass


def is_tensor(thing: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(thing, torch.Tensor)


def plain(thing: Any) -> Value:
    """Copy the numbers out of whatever a function returned, or else say what it is."""
    if is_tensor(thing):  # by far the most usual, so it is spared the questions
        return _block(thing)
    try:
        return _PlainCopier().copy(thing, DEEPEST)
    except _TooLarge:
        return f"a {type(thing).__name__} that is too large or too deeply nested"


class _PlainCopier:
    def __init__(self) -> None:
        self.room = MOST_PARTS

    def copy(self, thing: Any, depth: int) -> Value:
        self.room -= 1
        if self.room < 0 or depth < 0:
            raise _TooLarge
        if thing is None:
            return "None"
        if isinstance(thing, str):
            return repr(str(thing))
        if isinstance(thing, (list, tuple, deque)):
            return self._sequence(thing, depth)
        if isinstance(thing, Mapping):
            return self._mapping(thing, depth)
        if isinstance(thing, (set, frozenset)):
            return Parts("set", [], sorted(map(_key, thing)))
        if dataclasses.is_dataclass(thing) and not isinstance(thing, type):
            return self._sequence([getattr(thing, field.name) for field in dataclasses.fields(thing)], depth)
        return _block(thing)

    def _sequence(self, things: Any, depth: int) -> Value:
        if all(isinstance(each, _NUMBERS) for each in things):
            return _block(things)
        if depth and len(things) <= self.room and _is_a_table(things):  # the same as below, at a third of the cost
            self.room -= len(things)
            return _block(things)
        items = [self.copy(each, depth - 1) for each in things]
        rows = [item for item in items if isinstance(item, Array) and item.kind == "list"]
        if len(rows) == len(items) and len({row.shape for row in rows}) == 1 and len(rows[0].shape) < DEEPEST:
            return Array.of([row.numpy() for row in rows], "list")
        return Parts("list", items)

    def _mapping(self, mapping: Mapping[Any, Any], depth: int) -> Value:
        items = {_key(key): self.copy(value, depth - 1) for key, value in mapping.items()}
        default = None
        if isinstance(mapping, defaultdict) and mapping.default_factory:
            # Merely reading a defaultdict adds entries, so those that hold the default are left out.
            default = self.copy(mapping.default_factory(), depth - 1)
            items = {key: item for key, item in items.items() if item != default}
        return Parts("dict", list(items.values()), list(items), default)


def _is_a_table(rows: Any) -> bool:
    """Whether these are tuples of one length, which hold only Python's own numbers."""
    if set(map(type, rows)) != {tuple} or len(set(map(len, rows))) != 1:
        return False
    return {type(each) for row in rows for each in row} <= {bool, int, float}


def _key(key: Any) -> str:
    """As Python would write it, and the same whether its numbers are Python's or NumPy's."""
    return repr(_without_numpy(key))


def _without_numpy(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_without_numpy, key))
    return key.item() if isinstance(key, np.generic) else key


def _block(thing: Any) -> Value:
    tensor = is_tensor(thing)
    try:
        numbers = np.asarray(thing.numpy(force=True) if tensor else thing)
    except (TypeError, ValueError, RuntimeError):
        numbers = np.asarray(None)
    if numbers.dtype.kind not in "biuf":
        return f"a {type(thing).__name__}"
    if numbers.size > LARGEST or numbers.ndim > DEEPEST:
        return f"{UNSENT} {list(numbers.shape)}"
    if tensor:
        return Array.of(numbers, "tensor")
    return Array.of(numbers, "array" if isinstance(thing, np.ndarray) else "list" if numbers.ndim else "number")
