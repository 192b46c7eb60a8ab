"""The plain data that cases are made of and that probes return. Nothing else reaches the judge."""

import importlib
import math
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, Struct, msgpack

if TYPE_CHECKING:
    from numpy.typing import NDArray

# "any" stands only in records: the numbers matter, and what holds them does not.
Kind = Literal["tensor", "array", "number", "list", "any"]
QUANTILES = 512
_NAMES = {"|b1": "bool", "|u1": "uint8", "<i4": "int32", "<i8": "int64", "<f4": "float32", "<f8": "float64"}
_BYTES = {name: int(code[-1]) for code, name in _NAMES.items()}


@cache
def _numpy() -> Any:
    """Imported on first use, so that a command can start its workers before it pays for NumPy."""
    return importlib.import_module("numpy")


@cache
def _name_of(dtype: Any) -> str | None:
    """None for a type that an Array cannot hold."""
    return _NAMES.get(dtype.str)


class Array(Struct, tag=True, frozen=True):
    """Numbers, and the kind of object that held them."""

    kind: Kind
    dtype: Literal["bool", "uint8", "int32", "int64", "float32", "float64"]
    shape: Annotated[tuple[Annotated[int, Meta(ge=0, le=2**24)], ...], Meta(max_length=8)]
    data: bytes

    def __post_init__(self) -> None:
        size = math.prod(self.shape)
        if size * _BYTES[self.dtype] != len(self.data):
            raise ValueError("the data does not fill the shape")
        if (size or math.prod(filter(None, self.shape))) > 2**24:
            raise ValueError("the array is too large")

    @classmethod
    def of(cls, values: Any, kind: Kind = "array") -> "Array":
        np = _numpy()
        array = np.asarray(values)
        if not _name_of(array.dtype):
            array = array.astype("<i4" if array.dtype.kind in "iu" else "<f8")
        return cls(kind, _name_of(array.dtype), array.shape, array.tobytes())  # type: ignore[arg-type]

    def numpy(self) -> "NDArray[Any]":
        return _numpy().ndarray(self.shape, self.dtype, self.data)  # type: ignore[no-any-return]


class Sample(Struct, tag=True, frozen=True):
    """`count` independent random draws, kept as evenly spaced order statistics, least to greatest."""

    count: int
    quantiles: Array

    @classmethod
    def of(cls, draws: Any) -> "Sample":
        np = _numpy()
        ordered = np.sort(np.asarray(draws, dtype=np.float32).ravel())
        ranks = np.linspace(0, len(ordered) - 1, min(QUANTILES, len(ordered))).round().astype(int)
        return cls(len(ordered), Array.of(ordered[ranks]))


class Parts(Struct, tag=True, frozen=True):
    """A result that is not one block of numbers: a tuple of arrays, a ragged list, a dictionary or a set."""

    kind: Literal["list", "dict", "set"]  # a tuple counts as a list
    items: "list[Value]"  # empty for a set
    keys: list[str] = []  # of a dictionary or a set, as Python would write them
    default: "Value | None" = None  # what a defaultdict gives for any other key


Contents = tuple[tuple[int, ...], bytes]  # a shape, and the bytes that fill it


class Held(Struct, tag=True, frozen=True):
    """What the arguments that should only be read hold after the call. The judge knows what they held before."""

    contents: dict[str, Contents]
    switched: list[str] = []  # those whose `requires_grad` is not what it was


Value = str | Array | Sample | Parts | Held
# What a probe saw. A key is an aspect, or "aspect: detail"; a check names the aspects that it compares.
Observation = dict[str, Value]
MISSING = "missing"  # stands for a key that an observation lacks
# The aspects that are not values. An answer that gets only these wrong earns half the points.
SIDE_CONDITIONS = ("gradient", "untouched", "kept")


def aspect(key: str) -> str:
    return key.partition(":")[0]


def covers(aspects: tuple[str, ...], key: str) -> bool:
    """Whether a check of these aspects, or whole keys, looks at this key."""
    return aspect(key) in aspects or key in aspects


def contents(value: Value) -> Contents:
    return (value.shape, value.data) if isinstance(value, Array) else ((), msgpack.encode(value))


def split(value: Value) -> list[Value] | None:
    """The items of a list, or the rows of an array. None for anything else."""
    if isinstance(value, Parts) and value.kind == "list":
        return value.items
    if isinstance(value, Array) and value.shape:
        kind = value.kind if len(value.shape) > 1 or value.kind == "tensor" else "number"
        return [Array.of(row, kind) for row in value.numpy()]
    return None


class Data(Struct, tag=True, frozen=True):
    """An argument that is a tensor or a NumPy array."""

    array: Array
    grad: bool = False
    shown: bool = True
    reused: bool = False  # the standard probe first calls the answer on this same tensor, holding other values
    by_columns: bool = False  # it is laid out in memory as a transposed array is


class Lookup(Struct, tag=True, frozen=True):
    """A network whose outputs can be read off a table: it maps the i-th one-hot state to row i."""

    table: Array
    state_dims: int = 1  # with 0, a state is the number i itself
    shown: dict[str, tuple[int, int]] = {}  # a label, and the range of rows that it stands for
    blank: float = 0.0  # its output for a state of zeros, which in a real network is seldom 0
    reused: bool = False  # as for Data
    repeats: int = 0  # further copies of the first row with which the batch begins, and so each range that is shown
    training: bool = True  # otherwise it is in eval mode


class Layers(Struct, tag=True, frozen=True):
    """A Sequential of torch.nn layers, each `(name, *arguments)`, filled from `seed`. It may be nested."""

    layers: "list[Layers | list[Any]]"
    seed: int = 0
    grad: bool = True
    buffers: bool = False  # whether they are graded
    bare: bool = False  # it is its one layer, with no Sequential around it
    scale: float = 1.0  # of its numbers, which otherwise are quarters from -4 to 4
    shared: str = ""  # parts of one network that have the same name here are one object
    reused: bool = False  # as for Data
    training: bool = True  # as for Lookup


class Fields(Struct, tag=True, frozen=True):
    """An instance of one of the course's named tuples, such as "batch.Batch"."""

    name: str
    fields: "dict[str, Argument]"


class Container(Struct, tag=True, frozen=True):
    """A list, tuple, set or dictionary of arguments."""

    kind: Literal["list", "tuple", "set", "dict", "defaultdict"]
    items: "list[Argument]"
    keys: "list[Argument]" = []
    default: "Argument" = None  # of a defaultdict
    has_tensors: bool = False  # then each of its items is watched, in place of the whole


class Step(Struct, frozen=True):
    """One use of an object: a call of a method or, with no `arguments`, the reading of an attribute."""

    name: str
    arguments: "list[Argument] | None" = None


class Calls(Struct, tag=True, frozen=True):
    """What is done to an instance of a class, once the case's other arguments have built it."""

    steps: list[Step]


Argument = bool | int | float | str | None | list[Any] | Data | Lookup | Layers | Fields | Container | Calls
# The arguments of one call, in the order of the signature.
Case = dict[str, Argument]


def arrays_in(path: str, argument: Argument) -> Iterator[tuple[str, Array]]:
    """The tensors and arrays whose numbers a case holds, by the paths under which a probe reports them."""
    if isinstance(argument, Data):
        yield path, argument.array
    elif isinstance(argument, Lookup):
        yield f"{path}.table", argument.table
    elif isinstance(argument, Fields):
        for name, field in argument.fields.items():
            yield from arrays_in(f"{path}.{name}", field)
    elif isinstance(argument, Container) and argument.has_tensors:
        for place, item in zip(places_in(argument), argument.items, strict=True):
            yield from arrays_in(f"{path}[{place!r}]", item)


def places_in(container: Container) -> list[Any]:
    """The key or the index of each of its items."""

    def key(argument: Argument) -> Any:
        return tuple(map(key, argument.items)) if isinstance(argument, Container) else argument

    return [key(each) for each in container.keys] or list(range(len(container.items)))
