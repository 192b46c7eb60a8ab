"""Stops a student's code from using a library that would do the task for it.

It watches the functions themselves and not their names, so an alias or `getattr` makes no difference. This keeps
honest students to the task. It is no barrier to one who sets out to undo it, since it runs in their process.
"""

import contextlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Container, Iterator, Sequence
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any

from grader.worker.runtime import stand_ins

Watchable = FunctionType | BuiltinFunctionType | MethodDescriptorType


class Forbidden(BaseException):
    """Not an Exception, so that `except Exception` around the call does not hide it."""


class Ban:
    """While it is entered, a use of any of these names raises Forbidden, if the student's code led to it."""

    def __init__(self, names: Sequence[str], student_files: Container[str]) -> None:
        """A name is dotted, and is that of a function, a method, a class, a module or a package."""
        self._names, self._student_files = names, student_files
        self._swapped: dict[FunctionType, CodeType] = {}
        self._built_in: dict[str, list[tuple[Any, str]]] = {}  # by their own names
        self._breach: Forbidden | None = None

    def __enter__(self) -> "Ban":
        for name in self._names:
            for function in functions_named(name):
                if not isinstance(function, FunctionType):
                    self._built_in.setdefault(function.__name__, []).append((function, name))
                elif function not in self._swapped:
                    self._guard(function, name)
        sys.meta_path.insert(0, self)
        stand_ins.listeners.of_calls.append(self._on_use)
        return self

    def __exit__(self, *_: object) -> None:
        sys.meta_path.remove(self)
        stand_ins.listeners.of_calls.remove(self._on_use)
        for function, code in self._swapped.items():
            function.__code__ = code
        self._swapped.clear()
        self._built_in.clear()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Put this around each use of the answer. A breach is raised even if the student's code caught it."""
        self._breach = None
        if self._built_in:
            sys.setprofile(self._on_event)
        try:
            yield
        finally:
            if self._built_in:
                sys.setprofile(None)
            if self._breach:
                raise self._breach

    def find_spec(self, module: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        """A module that is imported only now has not been guarded, so importing it counts as using it."""
        self._on_use(module)

    def _on_use(self, used: str) -> None:
        for name in self._names:
            if f"{used}.".startswith(f"{name}."):
                self._refuse(name, sys._getframe())

    def _refuse(self, name: str, frame: FrameType | None) -> None:
        """Raise Forbidden if the student's code is among the callers."""
        while frame and frame.f_code.co_filename not in self._student_files:
            frame = frame.f_back
        if frame:
            self._breach = Forbidden(f"this task does not allow {name}.")
            raise self._breach

    def _guard(self, function: FunctionType, name: str) -> None:
        original = FunctionType(
            function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
        )
        original.__kwdefaults__ = function.__kwdefaults__

        def guarded(*arguments: Any, **options: Any) -> Any:
            self._refuse(name, sys._getframe())
            return original(*arguments, **options)

        self._swapped[function] = function.__code__
        function.__code__ = _code_that_calls(guarded, len(function.__closure__ or ()))

    def _on_event(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call":
            for function, name in self._built_in.get(called.__name__, []):
                is_method = isinstance(getattr(called, "__self__", None), getattr(function, "__objclass__", ()))
                # Libraries use Python's own `max` and `sorted` for their own ends.
                counts = not name.startswith("builtins.") or frame.f_code.co_filename in self._student_files
                if (called is function or is_method) and counts:
                    self._refuse(name, frame)


def functions_named(name: str) -> list[Watchable]:
    """Those that a forbidden name stands for. It imports nothing, and finds none in what is not yet imported."""
    if name.partition(".")[0] not in sys.modules:
        return []
    thing: Any = sys.modules[name.partition(".")[0]]
    for part in name.split(".")[1:]:
        thing = vars(thing).get(part) if isinstance(thing, ModuleType) else getattr(thing, part, None)
    if not isinstance(thing, ModuleType):
        return _functions_of(thing)
    modules = [module for key, module in list(sys.modules.items()) if f"{key}.".startswith(f"{name}.")]
    members = [member for module in modules for member in list(getattr(module, "__dict__", {}).values())]
    return [function for member in members if _belongs(member, name) for function in _functions_of(member)]


def module_to_preload(name: str) -> str | None:
    """At generation: the module that holds a forbidden function or class. Raises ValueError for a bad name."""
    try:
        thing = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        if "." in name:
            raise ValueError(f"{name} cannot be found ({error})") from None
        return None  # a package that only some students have
    if isinstance(thing, ModuleType):
        return None
    if not functions_named(name):
        raise ValueError(f"calls of {name} cannot be watched, since it is compiled code of an unusual kind")
    module = name
    while module not in sys.modules:
        module = module.rpartition(".")[0]
    return module


def _belongs(member: Any, package: str) -> bool:
    """Whether a package defines this member of one of its modules, as opposed to importing it from another."""
    if isinstance(member, BuiltinFunctionType):
        return (member.__module__ or "").partition(".")[0] == package.partition(".")[0]
    return callable(member) and f"{getattr(member, '__module__', '')}.".startswith(f"{package}.")


def _functions_of(thing: Any) -> list[Watchable]:
    members = list(vars(thing).values()) if isinstance(thing, type) else [thing]
    functions = [inspect.unwrap(member) for member in members if inspect.isroutine(member) or member is thing]
    functions = [getattr(function, "__func__", function) for function in functions]
    return [function for function in functions if isinstance(function, Watchable)]


def _code_that_calls(function: Callable[..., Any], cells: int) -> CodeType:
    """Code that can take the place of any function's with that many variables in its closure."""
    names = ", ".join(f"cell{number}" for number in range(cells))
    source = f"lambda {names}: lambda *arguments, **options: ('callee', [{names}])[0](*arguments, **options)"
    code: CodeType = eval(source)(*range(cells)).__code__
    return code.replace(co_consts=tuple(function if each == "callee" else each for each in code.co_consts))
