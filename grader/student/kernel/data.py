"""Writes data, and what comes from libraries, as source.

An object is taken apart as pickle would, but put together by `import` statements and calls. So the worker's
rules on imports apply to it as they do to a hand-in.
"""

import copyreg
import inspect
import math
import sys
from collections.abc import Callable, Iterable, Sized
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from grader.student.kernel.history import History
from grader.student.kernel.machine import Machine
from grader.student.kernel.writing import CannotCopy, PartialProgram

# Their objects belong to this process: a log file, compiled code, other processes.
_NEVER_COPIED = ("torch.utils.tensorboard", "torch._dynamo", "torch.jit", "multiprocessing")
_LONGEST = 100_000  # items in one container


class DataWriter:
    def __init__(
        self, draft: PartialProgram, history: History, machine: Machine, expression: Callable[[Any], str]
    ) -> None:
        """`expression` writes any value, the student's own code included."""
        self._draft, self._history, self._machine, self._expression = draft, history, machine, expression

    def literal(self, value: Any) -> str | None:
        kind = type(value)
        if kind is str:
            return repr(self._machine.as_in_a_worker(value))
        if kind is float and not math.isfinite(value):
            return f"{self._expression(float)}({str(value)!r})"
        if kind is int and value.bit_length() > 64:
            return hex(value)
        if kind in (type(None), bool, int, float, bytes):
            return repr(value)
        if value is Ellipsis:
            return "..."
        return f"({self._listed(value)})" if kind is tuple else None

    def imported(self, value: Any) -> str | None:
        """For a function, class or constant that a library offers, under the shortest name that it has there."""
        if any(value is each for each in (ModuleType, FunctionType, CellType)):  # Python names them otherwise
            return self.import_from("types", f"{value.__name__.title()}Type", value)
        for owner in (value, type(_attribute(value, "__self__")), type(value)):
            packages = str(_attribute(owner, "__module__")).split(".")
            for end in range(1, len(packages) + 1):
                module = sys.modules.get(".".join(packages[:end]))
                if module is None or self._history.is_own(vars(module)):
                    continue
                for name in (_attribute(value, "__qualname__"), _attribute(value, "__name__")):
                    if isinstance(name, str) and _looked_up(module, name) is value:
                        return self.import_from(module.__name__, name, value)
        return None

    def import_from(self, module: str, name: str, value: Any) -> str:
        first, dot, rest = name.partition(".")
        variable = self._draft.new_name()
        self._draft.write(f"from {module} import {first} as {variable}")
        self._draft.variables[id(value)] = value, variable + dot + rest
        return variable + dot + rest

    def import_module(self, module: ModuleType) -> str:
        variable = self._draft.new_name()
        self._draft.write(f"import {module.__name__} as {variable}")
        self._draft.variables[id(module)] = module, variable
        return variable

    def instance(self, value: Any) -> str:
        kind, torch = type(value), sys.modules.get("torch")
        if not self._machine.is_in_a_worker(kind.__module__) or kind.__module__.startswith(_NEVER_COPIED):
            raise CannotCopy
        try:
            if isinstance(value, np.ndarray):
                self._draft.require_room(value.nbytes)
            elif torch and kind is torch.Tensor:
                array = self._expression(value.detach().cpu().numpy())
                tensor = f"{self._expression(torch.from_numpy)}({array}).requires_grad_({value.requires_grad})"
                return self._draft.keep(value, tensor)
            elif isinstance(value, Path):
                return self._draft.keep(value, f"{self._expression(Path)}({self._expression(str(value))})")
            reducer = copyreg.dispatch_table.get(kind)
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:  # whatever an object raises when it is asked for its state
            raise CannotCopy from None
        return self._named(value, reduced) if isinstance(reduced, str) else self._rebuilt(value, *reduced[:5])

    def _named(self, value: Any, name: str) -> str:
        """Pickle would store just this name, as it does for `torch.float32`."""
        home = sys.modules.get(getattr(value, "__module__", None) or type(value).__module__)
        if home is None or self._history.is_own(vars(home)) or _looked_up(home, name) is not value:
            raise CannotCopy
        return self.import_from(home.__name__, name, value)

    def _rebuilt(
        self, value: Any, make: Any, given: Any, state: Any = None, items: Any = None, pairs: Any = None
    ) -> str:
        if not self._machine.is_in_a_worker(_attribute(make, "__module__") or type(value).__module__):
            raise CannotCopy  # a library's own means, such as msgspec's for a Plot, are not the student's import
        if type(value) in (list, dict):
            variable = self._draft.keep(value, repr(type(value)()))
        else:
            variable = self._draft.keep(value, f"{self._expression(make)}({self._listed(given)})")
        if items := list(items or []):
            self._draft.write(f"{variable}.extend([{self._listed(items)}])")
        if pairs := list(pairs or []):
            update = "update" if type(value) is dict else "__setitem__"
            calls = [f"[{self._listed(pairs)}]"] if type(value) is dict else map(self._listed, pairs)
            for arguments in calls:
                self._draft.write(f"{variable}.{update}({arguments})")
        if state is not None and hasattr(type(value), "__setstate__"):
            self._draft.write(f"{variable}.__setstate__({self._expression(state)})")
        elif state is not None:
            attributes, slots = state if isinstance(state, tuple) else (state, {})
            if attributes:
                self._draft.write(f"{variable}.__dict__.update([{self._listed(list(attributes.items()))}])")
            for slot in slots.items():
                self._draft.write(f"{self._expression(setattr)}({variable}, {self._listed(slot)})")
        return variable

    def _listed(self, values: Iterable[Any]) -> str:
        if isinstance(values, Sized) and len(values) > _LONGEST:
            raise CannotCopy
        return "".join(f"{self._expression(value)}, " for value in values)


def _attribute(value: Any, name: str) -> Any:
    """An object of the student's may answer to any name, with any exception."""
    try:
        return getattr(value, name)
    except Exception:
        return None


def _looked_up(module: ModuleType, dotted: str) -> Any:
    found: Any = module
    for name in dotted.split("."):
        found = _attribute(found, name) if inspect.isclass(found) else getattr(found, "__dict__", {}).get(name)
    return found
