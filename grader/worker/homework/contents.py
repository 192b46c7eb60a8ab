"""What an object holds, part by part. A part's path says where it is, as in `self.counts` or `agent.net`."""

import dataclasses
import importlib
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from grader.worker.loader.imports import MARK
from grader.worker.plain import is_tensor

_DEEPEST, _MOST_ITEMS = 4, 32
_DATA = (bool, int, float, str, np.generic, np.ndarray, set, frozenset, type(None))


def networks() -> ModuleType | None:
    """The part that knows torch, if the program uses that."""
    return importlib.import_module("grader.worker.homework.networks") if "torch" in sys.modules else None


class Contents:
    def __init__(self, roots: Mapping[str, Any]) -> None:
        self.data: dict[str, Any] = {}  # by path: what `plain` can copy
        self.opaque: list[Any] = []  # environments, generators, callables and the objects of libraries
        self._seen: set[int] = set()
        self._networks = networks()
        for path, thing in roots.items():
            self._add(path, thing, _DEEPEST)

    @property
    def tensors(self) -> dict[str, Any]:
        return {path: tensor for top, thing in self.data.items() for path, tensor in _tensors_in(top, thing)}

    def _add(self, path: str, thing: Any, depth: int) -> None:
        if _is_data(thing, _DEEPEST):
            self.data[path] = thing
        elif depth and id(thing) not in self._seen:
            self._seen.add(id(thing))
            parts = self._parts(path, thing)
            if parts is None:
                self.opaque.append(thing)
            for inner, part in (parts or {}).items():
                self._add(inner, part, depth - 1)

    def _parts(self, path: str, thing: Any) -> dict[str, Any] | None:
        if self._networks and (found := self._networks.parts_of(path, thing)) is not None:
            parts: dict[str, Any] = found
            return parts
        if isinstance(thing, tuple) and hasattr(thing, "_fields"):
            return {f"{path}.{name}": part for name, part in zip(thing._fields, thing, strict=True)}
        if isinstance(thing, list | tuple | deque | Mapping):
            places = thing.items() if isinstance(thing, Mapping) else enumerate(thing)
            return {f"{path}[{key!r}]": part for (key, part), _ in zip(places, range(_MOST_ITEMS), strict=False)}
        if _is_a_record(thing) and (path == "self" or not _is_a_world(thing)):
            fields = [each.name for each in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
            names = [*fields, *getattr(thing, "__dict__", {})]
            return {f"{path}.{name}": getattr(thing, name) for name in names if hasattr(thing, name)}
        return None


def _is_data(thing: Any, depth: int) -> bool:
    """A long container is judged by its first items."""
    if isinstance(thing, _DATA) or is_tensor(thing):
        return True
    if not depth or not isinstance(thing, list | tuple | deque | Mapping):
        return False
    items = thing.values() if isinstance(thing, Mapping) else thing
    return all(_is_data(item, depth - 1) for item, _ in zip(items, range(_MOST_ITEMS), strict=False))


def _is_a_record(thing: Any) -> bool:
    """Whether its attributes are the homework's business, and not a library's."""
    module = sys.modules.get(type(thing).__module__)
    is_own = module is not None and MARK in vars(module)
    return not isinstance(thing, type) and (is_own or isinstance(thing, SimpleNamespace))


def _is_a_world(thing: Any) -> bool:
    """Right answers may leave an environment in different states."""
    return hasattr(thing, "step") and hasattr(thing, "reset") and not hasattr(thing, "update")


def _tensors_in(path: str, thing: Any) -> Iterator[tuple[str, Any]]:
    if is_tensor(thing):
        yield path, thing
    elif isinstance(thing, list | tuple | dict) and len(thing) <= _MOST_ITEMS:
        for key, item in sorted(thing.items(), key=repr_of_key) if isinstance(thing, dict) else enumerate(thing):
            yield from _tensors_in(f"{path}[{key!r}]", item)


def repr_of_key(pair: tuple[Any, Any]) -> str:
    return repr(pair[0])
