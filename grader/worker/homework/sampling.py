"""Repeats a call of a random hole. Right answers draw in different ways, so only their distributions are compared."""

import copy
import zlib
from collections import deque
from collections.abc import Callable, Mapping
from itertools import zip_longest
from typing import Any

import numpy as np

from grader.formats.homework import AXES
from grader.values import Observation, Sample
from grader.worker.homework.contents import Contents, repr_of_key
from grader.worker.plain import is_tensor

RESULT = "the result"
_FIRST_NUMBERS = 6  # of each value. The sum of all is compared too, which shows whether they are drawn together
_FORMS_SEEN = 64  # draws: enough to tell a result that always has other axes than it should
_NUMBER = (int, float, np.number, np.bool_)


def repeated(
    call: Callable[..., dict[str, Any]], arguments: Any, inside: Contents, is_changed: bool, draws: int
) -> Observation:
    """`call` takes the arguments, and returns values by label. `inside` is what the arguments hold."""
    shared = {id(thing): thing for thing in inside.opaque}  # a copy of a generator would repeat its draws
    rows: dict[str, list[list[float]]] = {}
    axes = []
    for number in range(draws):
        values = call(copy.deepcopy(arguments, dict(shared)) if is_changed else arguments)
        if number < _FORMS_SEEN:
            axes.append(_axes(values[RESULT]))
        for label, value in values.items():
            rows.setdefault(label, []).append(_numbers(value))
    seen: Observation = {AXES: Sample.of(axes)} if axes else {}
    for label, drawn in rows.items():
        columns = list(zip_longest(*drawn, fillvalue=0))
        for place, column in enumerate(columns[:_FIRST_NUMBERS], 1):
            which = f"number {place} of " if len(columns) > 1 else ""
            seen[f"draws: {which}{label}"] = Sample.of(column)
        if len(columns) > 1:
            seen[f"draws: the sum of {label}"] = Sample.of(list(map(sum, drawn)))
    return seen


def _axes(value: Any) -> int:
    """Those of a list are those of the array that it would make."""
    if isinstance(value, np.ndarray) or is_tensor(value):
        return int(value.ndim)
    if isinstance(value, list | tuple | deque):
        return 1 + (_axes(value[0]) if value else 0)
    return 0


def _numbers(value: Any) -> list[float]:
    if isinstance(value, _NUMBER):
        return [float(value)]
    if (isinstance(value, np.ndarray) and value.dtype.kind in "biuf") or is_tensor(value):
        return list(value.ravel().tolist())
    if isinstance(value, Mapping):
        value = [item for _, item in sorted(value.items(), key=repr_of_key)]
    if isinstance(value, list | tuple | deque | np.ndarray):
        return [number for item in value for number in _numbers(item)]
    return [zlib.crc32(value.encode()) % 1000] if isinstance(value, str) else []
