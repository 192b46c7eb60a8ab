"""The kinds of argument that a case can hold, beside Python's own numbers, strings and containers."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from grader.values import Argument, Array, Calls, Container, Data, Fields, Layers, Lookup, Step
from grader.worker.plain import is_tensor

_SCALARS = (bool, int, float, str, type(None))
_READY = (Data, Lookup, Layers, Fields, Container, Calls)


def tensor(values: ArrayLike, grad: bool = False, shown: bool = True, reused: bool = False) -> Data:
    """A float32, int64 or bool tensor. If it is not `shown`, a failed check leaves it out."""
    numbers = np.asarray(values)
    dtype = {"f": np.float32, "b": np.bool_}.get(numbers.dtype.kind, np.int64)
    return Data(Array.of(numbers.astype(dtype), "tensor"), grad, shown, reused)


def array(values: ArrayLike, reused: bool = False, by_columns: bool = False) -> Data:
    return Data(Array.of(values), reused=reused, by_columns=by_columns)


def fields(name: str, /, **values: Any) -> Fields:
    """One of the course's named tuples or dataclasses, such as "batch.Batch"."""
    return Fields(name, {key: as_argument(value) for key, value in values.items()})


def lookup(
    state_dims: int = 1,
    shown: tuple[str, ...] | None = None,
    blank: float = 0.0,
    reused: bool = False,
    **outputs: ArrayLike,
) -> Lookup:
    """A network that gives these rows of outputs, one block after another, for the one-hot states."""
    blocks = [np.asarray(block, dtype=np.float32) for block in outputs.values()]
    ends = np.cumsum([len(block) for block in blocks]).tolist()
    ranges = {label: (end - len(block), end) for label, block, end in zip(outputs, blocks, ends, strict=True)}
    labelled = {label: rows for label, rows in ranges.items() if shown is None or label in shown}
    return Lookup(Array.of(np.concatenate(blocks)), state_dims, labelled, blank, reused)


def layers(
    *stack: Any,
    seed: int = 0,
    grad: bool = True,
    buffers: bool = False,
    bare: bool = False,
    scale: float = 1.0,
    shared: str = "",
    reused: bool = False,
) -> Layers:
    """A Sequential of `("Linear", 3, 2)`, `("ReLU",)` and the like, or of other `layers(...)`."""
    if bare and len(stack) != 1:
        raise ValueError("a bare network is exactly one layer")
    described = [layer if isinstance(layer, Layers) else list(layer) for layer in stack]
    return Layers(described, seed, grad, buffers, bare, scale, shared, reused)


def call(method: str, *arguments: Any) -> Step:
    """A step of a case for a class: call this method."""
    return Step(method, [as_argument(each) for each in arguments])


def read(attribute: str) -> Step:
    """A step of a case for a class: look at this attribute."""
    return Step(attribute)


def halves(rng: np.random.Generator, *shape: int, largest: int = 8) -> NDArray[np.float64]:
    """Non-zero multiples of 0.5, easy to work by hand, and all different along the last axis."""
    pool = np.concatenate([np.arange(-2 * largest, 0), np.arange(1, 2 * largest + 1)]) / 2
    if shape[-1] > len(pool):
        raise ValueError(f"there are only {len(pool)} different halves up to {largest}: raise `largest`")
    return rng.permuted(np.broadcast_to(pool, (*shape[:-1], len(pool))), axis=-1)[..., : shape[-1]]


def as_argument(value: Any) -> Argument:
    """Whatever an author put in a case, as the data from which a worker builds it again."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, _SCALARS + _READY):
        return value
    if isinstance(value, np.ndarray):
        return array(value)
    if is_tensor(value):
        return Data(Array.of(value.numpy(force=True), "tensor"), value.requires_grad)
    name = f"{type(value).__module__}.{type(value).__name__}"
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return fields(name, **value._asdict())
    if dataclasses.is_dataclass(value):
        return fields(name, **{each.name: getattr(value, each.name) for each in dataclasses.fields(value) if each.init})
    if isinstance(value, list) and value and all(isinstance(each, Step) for each in value):
        return Calls(value)
    return _container(value)


def _container(value: Any) -> Argument:
    if isinstance(value, dict):
        keys, items = _each(value), _each(value.values())
        if isinstance(value, defaultdict) and value.default_factory:
            return Container("defaultdict", items, keys, as_argument(value.default_factory()), _has_tensors(items))
        return Container("dict", items, keys, has_tensors=_has_tensors(items))
    if isinstance(value, set):
        return Container("set", _each(sorted(value, key=repr)))
    if isinstance(value, list | tuple):
        items = _each(value)
        if isinstance(value, list) and all(isinstance(item, _SCALARS + (list,)) for item in items):
            return items
        return Container("list" if isinstance(value, list) else "tuple", items, has_tensors=_has_tensors(items))
    raise TypeError(
        f"a case cannot hold a {type(value).__name__}. Use numbers, strings, lists, tuples, sets, dicts, arrays, "
        "tensors, the course's named tuples and dataclasses, or a network from lookup() or layers()."
    )


def _each(values: Iterable[Any]) -> list[Argument]:
    return [as_argument(value) for value in values]


def _has_tensors(items: Iterable[Argument]) -> bool:
    return any(
        isinstance(item, Lookup | Layers)
        or (isinstance(item, Data) and item.array.kind == "tensor")
        or (isinstance(item, Container) and item.has_tensors)
        or (isinstance(item, Fields) and _has_tensors(item.fields.values()))
        for item in items
    )
