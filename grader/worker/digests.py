"""Digests of an answer and of each global that it reaches, to tell whether two programs hold the same answer."""

import enum
import hashlib
import reprlib
import sys
from collections.abc import Iterator
from types import CellType, FunctionType, ModuleType
from typing import Any

import msgspec
import numpy as np

from grader.formats.notebook import GlobalDigest
from grader.values import Observation
from grader.worker import bytecode
from grader.worker.loader.imports import MARK
from grader.worker.runtime.loggers import ProgressBar
from grader.worker.runtime.stand_ins import StandIn

_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_BOOKKEEPING = {
    "__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "__annotations__",
    "__annotate_func__", "__annotations_cache__", "__dataclass_fields__", "__orig_bases__", "_abc_impl",
}  # fmt: skip


def of_answer(task: str, answer: Any) -> Observation:
    return {"held": msgspec.json.encode(_Digester().reached_from(task, answer)).decode()}


class _Digester:
    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, str]] = {}  # by id. Each object is kept, so that its id is not reused
        self._globals: dict[tuple[int, str], dict[str, Any]] = {}  # the namespace of each name that was reached
        self._modules: list[ModuleType] = []  # the student's own
        self._words: set[str] = set()

    def reached_from(self, task: str, answer: Any) -> dict[str, GlobalDigest]:
        digests = {task: {self._digest(answer)}}
        shown = {}
        done: set[tuple[int, str]] = set()
        while new := self._names_reached() - done:
            done |= new
            for key in sorted(new, key=lambda key: key[1]):
                name, namespace = key[1], self._globals[key]
                digests.setdefault(name, set()).add(self._digest(namespace[name]) if name in namespace else "")
                shown[name] = _in_brief(namespace[name]) if name in namespace else "not defined"
        return {name: GlobalDigest(" ".join(sorted(each)), shown.get(name, "")) for name, each in digests.items()}

    def _names_reached(self) -> set[tuple[int, str]]:
        for module in self._modules:
            self._reach(vars(module), self._words & vars(module).keys())
        return set(self._globals)

    def _reach(self, namespace: dict[str, Any], names: set[str]) -> None:
        self._globals |= {(id(namespace), name): namespace for name in names if not name.startswith("__")}

    def _digest(self, value: Any) -> str:
        if type(value) in _SCALARS:
            return repr(value)
        if id(value) not in self._known:
            self._known[id(value)] = value, "itself"
            digest = hashlib.sha256()
            for part in self._parts(value):
                digest.update(part if isinstance(part, memoryview) else self._digest(part).encode() + b"\0")
            self._known[id(value)] = value, digest.hexdigest()
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        yield kind.__name__
        if kind in (StandIn, ProgressBar):  # they hold nothing that is graded, and a bar holds the time
            return
        if kind in (tuple, list):
            yield from value
        elif kind is dict:
            yield from value.items()
        elif kind in (set, frozenset):
            yield from sorted(map(self._digest, value))
        elif issubclass(kind, ModuleType) and MARK in vars(value):
            self._modules.append(value)
        elif issubclass(kind, ModuleType):
            yield value.__name__
        elif kind is FunctionType:
            yield from self._function_parts(value)
        elif issubclass(kind, type):
            yield from _class_parts(value)
        else:
            yield from _state_of(value)

    def _function_parts(self, function: FunctionType) -> Iterator[Any]:
        code, is_own = function.__code__, MARK in function.__globals__
        home = str(function.__globals__.get("__name__"))
        if is_own:
            self._reach(function.__globals__, bytecode.names_loaded(code))
            self._words |= bytecode.words_in(code)
        elif not function.__closure__ or home.startswith("grader."):  # the kit's closures hold the whole worker
            yield home, function.__qualname__, repr(bytecode.shape(code)), function.__defaults__ or ()
            return
        yield repr(bytecode.shape(code))
        yield function.__defaults__ or (), function.__kwdefaults__ or {}, function.__closure__ or (), vars(function)


def _class_parts(kind: type) -> Iterator[Any]:
    yield kind.__name__
    home = sys.modules.get(kind.__module__)
    if home is None or MARK in vars(home):
        yield kind.__bases__
        yield from ((name, value) for name, value in sorted(vars(kind).items()) if name not in _BOOKKEEPING)
    else:
        yield kind.__module__


def _state_of(value: Any) -> Iterator[Any]:
    """Of what cannot be pickled, such as a lock or a file, there is only its class."""
    kind, torch = type(value), sys.modules.get("torch")
    try:
        if kind is np.ndarray and not value.dtype.hasobject:
            yield str(value.dtype), value.shape
            yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
        elif torch and issubclass(kind, torch.Tensor):
            yield value.requires_grad, value.detach().numpy()
        elif kind is CellType:
            yield value.cell_contents
        elif kind in (staticmethod, classmethod):
            yield value.__func__
        elif kind is property:
            yield value.fget, value.fset
        elif issubclass(kind, enum.Enum):
            yield value.name, value.value
        else:
            yield kind
            reduced = value.__reduce_ex__(4)
            if isinstance(reduced, str):
                yield reduced, getattr(value, "__wrapped__", None)
            else:
                yield from (list(part) if isinstance(part, Iterator) else part for part in reduced)
    except Exception:
        yield getattr(value, "__dict__", None) if MARK in _home_of(kind) else getattr(value, "func", None)


def _home_of(kind: type) -> dict[str, Any]:
    return getattr(sys.modules.get(kind.__module__), "__dict__", {})


def _in_brief(value: Any) -> str:
    """Only a number or a short text is shown, since a part of anything larger may not be the part that differs."""
    text = reprlib.repr(value) if type(value) in _SCALARS else ""
    return "" if "..." in text else text
