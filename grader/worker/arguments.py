"""Turns a case into real arguments."""

import copy
import importlib
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from types import ModuleType
from typing import Any

from grader.values import Argument, Calls, Container, Data, Fields, Layers, Lookup, places_in

_SEQUENCES = {"list": list, "tuple": tuple, "set": set}
_AS_THEY_ARE = {bool, int, float, str}


@cache
def _tensors() -> ModuleType:
    """Imported on first use, because many tasks need no torch."""
    return importlib.import_module("grader.worker.tensors")


def build(argument: Argument) -> Any:
    """Return a fresh object for one argument of a case."""
    if type(argument) in _AS_THEY_ARE:  # a model's table holds hundreds of these
        return argument
    if isinstance(argument, Data):
        numbers = argument.array.numpy().copy(order="F" if argument.by_columns else "C")
        return _tensors().tensor(numbers, argument.grad) if argument.array.kind == "tensor" else numbers
    if isinstance(argument, (Lookup, Layers)):
        network = _tensors().network(argument)
        return network if argument.training else network.eval()
    if isinstance(argument, Fields):
        module, _, name = argument.name.rpartition(".")
        fields = {key: build(field) for key, field in argument.fields.items()}
        return getattr(sys.modules.get(module) or importlib.import_module(module), name)(**fields)
    if isinstance(argument, Container):
        return contain(argument, build)
    return copy.deepcopy(argument) if isinstance(argument, list) else argument


def contain(container: Container, build_item: Callable[[Argument], Any]) -> Any:
    items = map(build_item, container.items)
    if container.kind in _SEQUENCES:
        return _SEQUENCES[container.kind](items)
    pairs = dict(zip(map(build, container.keys), items, strict=True))
    return pairs if container.kind == "dict" else defaultdict(partial(build_item, container.default), pairs)


def leaves(name: str, argument: Argument, built: Any) -> dict[str, Any]:
    """The tensors, arrays and containers that a built argument holds now, by path. A call can change only these."""
    if isinstance(argument, Data):
        return {name: built}
    if isinstance(argument, Lookup):
        return {f"{name}.table": built.table}
    found: dict[str, Any] = {}
    if isinstance(argument, Fields):
        for key, field in argument.fields.items():
            if isinstance(field, Data):  # by far the most usual, so it is spared a call
                found[f"{name}.{key}"] = getattr(built, key)
            else:
                found |= leaves(f"{name}.{key}", field, getattr(built, key))
    elif isinstance(argument, Layers):
        found.update(built.named_parameters(name))
        if argument.buffers:
            found.update(built.named_buffers(name))
    elif isinstance(argument, Container) and argument.has_tensors:
        now = built if isinstance(built, dict) else dict(enumerate(built))
        for place, item in zip(places_in(argument), argument.items, strict=True):
            if place in now:
                found |= leaves(f"{name}[{place!r}]", item, now[place])
    elif isinstance(argument, (Container, list)):
        found[name] = built
    return found


def steps_of(case: dict[str, Argument]) -> Calls | None:
    return next((argument for argument in case.values() if isinstance(argument, Calls)), None)
