"""How far a right answer may be from the reference in one case: by rounding, by a tolerance, or by its choices."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.authoring.tasks.rule import Task
from grader.formats.records import Leeway
from grader.judge.rules.agreement import ABSOLUTE, close, paired
from grader.values import (
    SIDE_CONDITIONS,
    Argument,
    Array,
    Case,
    Container,
    Data,
    Fields,
    Layers,
    Lookup,
    Observation,
    Parts,
    Value,
    aspect,
)
from grader.worker.probe import Call

LARGE = 16  # the rounding of smaller inputs is within what every comparison allows
NUDGE = 2.0**-20  # eight steps of a float32
TRIES = 3


def declared(task: Task, case: Case, expected: Observation) -> dict[str, Leeway]:
    """What the task's author allows."""
    leeways: dict[str, Leeway] = {}
    if task.tolerance:
        tolerance = float(task.tolerance(*_arguments(case)) if callable(task.tolerance) else task.tolerance)
        if not 0 <= tolerance < np.inf:
            raise ValueError(f"the tolerance of one case is {tolerance}")
        leeways = {key: tolerance for key in expected if aspect(key) not in SIDE_CONDITIONS}
    if isinstance(task.any_of, Mapping):
        choices = {f"result: {name}": function for name, function in task.any_of.items()}
    else:
        choices = {"result": task.any_of} if task.any_of else {}
    for key, function in choices.items():
        leeways[key] = _allowed(np.asarray(function(*_arguments(case))), expected.get(key))
    return leeways


def _arguments(case: Case) -> list[Any]:
    return list(Call(case).arguments.values())


def _allowed(mask: NDArray[Any], chosen: Value | None) -> Array:
    if not isinstance(chosen, Array):
        raise ValueError("`any_of` is for a result that is one index, or an array or list of them")
    if mask.dtype != bool or not mask.ndim or mask.shape[:-1] != chosen.shape:
        wanted = ", ".join([*map(str, chosen.shape), "choices"])
        raise ValueError(f"`any_of` must give bools of shape [{wanted}], not {mask.dtype} of {list(mask.shape)}")
    allowed = Array.of(mask)
    if not close(chosen.numpy(), chosen.numpy(), allowed).all():
        raise ValueError("`any_of` does not allow the reference's own choice")
    return allowed


def of_rounding(case: Case, expected: Observation, observe: Callable[[Case], Observation]) -> dict[str, float]:
    """Where large inputs cancel, a small result inherits their rounding, and right answers differ by that much.

    It is measured by moving the large inputs a few steps of a float32, and seeing how far the reference moves.
    """
    largest = largest_input(case)
    if largest <= LARGE:
        return {}
    if any(isinstance(argument, Layers) for argument in case.values()):  # their numbers are not in the case
        return dict.fromkeys(expected, NUDGE * largest)
    moved = dict.fromkeys(expected, 0.0)
    for attempt in range(TRIES):
        try:
            seen = observe({name: _nudged(argument, attempt) for name, argument in case.items()})
        except Exception:  # such as a float that must stay whole
            continue
        moved = {key: max(moved[key], distance(right, seen.get(key))) for key, right in expected.items()}
    # A jump, as from one action to another, is not rounding.
    return {key: min(2 * each, 8 * NUDGE * largest) for key, each in moved.items() if each > ABSOLUTE / 10}


def largest_input(case: Case) -> float:
    return max((size for argument in case.values() for size in _sizes(argument)), default=0)


def _sizes(argument: Argument) -> Iterator[float]:
    if isinstance(argument, Data | Lookup):
        numbers = (argument.array if isinstance(argument, Data) else argument.table).numpy()
        if numbers.dtype.kind == "f":
            yield float(np.abs(numbers[np.isfinite(numbers)]).max(initial=0))
    elif isinstance(argument, Layers):
        yield 4 * argument.scale
    elif isinstance(argument, Fields | Container):
        for item in argument.fields.values() if isinstance(argument, Fields) else argument.items:
            yield from _sizes(item)
    elif isinstance(argument, float) and np.isfinite(argument):
        yield abs(argument)


def _nudged(argument: Argument, attempt: int) -> Argument:
    if isinstance(argument, Data):
        return msgspec.structs.replace(argument, array=_nudged_array(argument.array, attempt))
    if isinstance(argument, Lookup):
        return msgspec.structs.replace(argument, table=_nudged_array(argument.table, attempt))
    if isinstance(argument, Fields):
        return Fields(argument.name, {name: _nudged(field, attempt) for name, field in argument.fields.items()})
    if isinstance(argument, Container):
        return msgspec.structs.replace(argument, items=[_nudged(item, attempt) for item in argument.items])
    if isinstance(argument, float):
        return float(_nudged_array(Array.of(argument), attempt).numpy())
    return argument


def _nudged_array(array: Array, attempt: int) -> Array:
    """Equal numbers move alike, so that ties stay ties."""
    numbers = array.numpy()
    if numbers.dtype.kind != "f":
        return array
    large = np.where(np.isfinite(numbers) & (np.abs(numbers) > LARGE), numbers, 0).astype(np.float64)
    shifts = NUDGE * large * np.sin(large * (12345.678 + 987.654 * attempt))
    return Array.of((numbers + shifts).astype(numbers.dtype), array.kind)


def distance(one: Value, other: Value | None) -> float:
    """The largest gap between their real numbers."""
    if isinstance(one, Array) and isinstance(other, Array):
        if one.shape != other.shape or not one.dtype.startswith("float"):
            return 0
        return float(np.nan_to_num(np.abs(one.numpy() - other.numpy()), posinf=np.inf).max(initial=0))
    return max((distance(*pair) for pair in paired(one, other) or []), default=0)


def largest_in(value: Value) -> float:
    if isinstance(value, Array):
        return float(np.abs(value.numpy(), dtype=np.float64).max(initial=0))
    return max(map(largest_in, value.items), default=0) if isinstance(value, Parts) else 0
