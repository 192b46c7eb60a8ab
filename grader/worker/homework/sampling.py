"""Repeats a call of a random hole. Right answers draw in different ways, so only their distributions are compared."""

import copy
import zlib
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from grader.values import Observation, Sample
from grader.worker.homework.contents import Contents, repr_of_key
from grader.worker.plain import is_tensor

_FIRST_NUMBERS = 6  # of each value. The sum of all is compared too, which shows whether they are drawn together


def repeated(
    call: Callable[..., dict[str, Any]], arguments: Any, inside: Contents, is_changed: bool, draws: int
) -> Observation:
    """`call` takes the arguments, and returns values by label. `inside` is what the arguments hold."""
    shared = {id(thing): thing for thing in inside.opaque}  # a copy of a generator would repeat its draws
    rows: dict[str, list[list[float]]] = {}
    for _ in range(draws):
        for label, value in call(copy.deepcopy(arguments, dict(shared)) if is_changed else arguments).items():
            rows.setdefault(label, []).append(_numbers(value))
    seen: Observation = {}
    for label, drawn in rows.items():
        width = max(map(len, drawn))
        for place in range(min(width, _FIRST_NUMBERS)):
            which = f"number {place + 1} of " if width > 1 else ""
            seen[f"draws: {which}{label}"] = Sample.of([row[place] if place < len(row) else 0 for row in drawn])
        if width > 1:
            seen[f"draws: the sum of {label}"] = Sample.of([sum(row) for row in drawn])
    return seen


def _numbers(value: Any) -> list[float]:
    if isinstance(value, int | float | np.number | np.bool_):
        return [float(value)]
    if is_tensor(value) or (isinstance(value, np.ndarray) and value.dtype.kind in "biuf"):
        return list(value.flatten().tolist())
    if isinstance(value, Mapping):
        value = [item for _, item in sorted(value.items(), key=repr_of_key)]
    if isinstance(value, list | tuple | deque | np.ndarray):
        return [number for item in value for number in _numbers(item)]
    return [zlib.crc32(value.encode()) % 1000] if isinstance(value, str) else []
