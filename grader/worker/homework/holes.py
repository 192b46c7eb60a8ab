"""Puts a relay in the place of each function or method that the student writes.

A relay tells the example's recording of each call. It can also call code that was lent, in place of the student's.
"""

import functools
import importlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from grader.formats.homework import Hole

Function = Callable[..., Any]
Namespace = dict[str, Any]
OnCall = Callable[[Hole, Function, tuple[Any, ...], dict[str, Any]], Any]
_RELAYS = "__relay_of__"


class Holes:
    def __init__(self, holes: list[Hole], loans: dict[str, str], namespaces: Callable[[], list[Namespace]]) -> None:
        """`namespaces` gives the notebook's, and then those of the student's other files."""
        self._holes, self._namespaces = holes, namespaces
        self.loans = loans
        self.on_call: OnCall | None = None
        self._borrowed: dict[tuple[str, str], Function] = {}

    def home_of(self, hole: Hole) -> Namespace:
        return vars(importlib.import_module(hole.module)) if hole.file else self._namespaces()[0]

    def take_over_in_notebook(self) -> None:
        """Call it after each statement, so that the next one meets the relays."""
        for hole in self._holes:
            if not hole.file and not hole.is_statement:
                self._take_over(hole)

    def take_over_all(self) -> None:
        for hole in self._holes:
            home = self.home_of(hole)
            if hole.is_statement:
                if hole.file and hole.name in self.loans:
                    exec(self.loans[hole.name], home)
                continue
            if hole.name == hole.root:
                home.setdefault(hole.name, _missing(hole))
            self._take_over(hole)
        for hole in self._holes:
            for subclass, method in self._overriders(hole):
                self._take_over_method(hole, subclass, method)

    def _take_over(self, hole: Hole) -> None:
        found, method = self.home_of(hole).get(hole.root), hole.name.partition(".")[2]
        if method and isinstance(found, type):
            self._take_over_method(hole, found, method)
        elif not method and callable(found) and not hasattr(found, _RELAYS):
            relay = self._relay(hole, found, None)
            for namespace in self._namespaces():
                namespace.update({name: relay for name, value in namespace.items() if value is found})

    def _take_over_method(self, hole: Hole, owner: type, method: str) -> None:
        member = inspect.getattr_static(owner, method, _missing(hole))
        function = _function_of(member)
        if not callable(function) or (method in vars(owner) and hasattr(function, _RELAYS)):
            return
        relay = self._relay(hole, function, owner)
        if isinstance(member, property):
            setattr(owner, method, member.getter(relay))
        else:
            setattr(owner, method, type(member)(relay) if isinstance(member, staticmethod | classmethod) else relay)

    def _overriders(self, hole: Hole) -> Iterator[tuple[type, str]]:
        """The subclasses with a version of their own. A call of that counts as one of the hole, unless it is a hole."""
        found, method = self.home_of(hole).get(hole.root), hole.name.partition(".")[2]
        classes = [found] if method and isinstance(found, type) and hole.name not in self.loans else []
        for each in classes:  # it grows
            classes += each.__subclasses__()
        return ((each, method) for each in classes[1:] if method in vars(each) and method != "__init__")

    def _relay(self, hole: Hole, own: Function, owner: type | None) -> Function:
        @functools.wraps(own, updated=())
        def relay(*arguments: Any, **options: Any) -> Any:
            is_lent = hole.name in self.loans and (owner is None or owner.__name__ == hole.root)
            function = self._borrow(hole, owner) if is_lent else own
            return self.on_call(hole, function, arguments, options) if self.on_call else function(*arguments, **options)

        setattr(relay, _RELAYS, hole.name)
        return relay

    def _borrow(self, hole: Hole, owner: type | None) -> Function:
        """A loan defines `lend(__class__)`, which returns the function. So `super()` works in it."""
        key = hole.name, self.loans[hole.name]
        if key not in self._borrowed:
            defined: Namespace = {}
            exec(compile(key[1], f"the instructor's {hole.name}", "exec"), self.home_of(hole), defined)
            self._borrowed[key] = _function_of(defined["lend"](owner))
        return self._borrowed[key]


def _function_of(member: Any) -> Any:
    if isinstance(member, property):
        return member.fget
    return member.__func__ if isinstance(member, staticmethod | classmethod) else member


def _missing(hole: Hole) -> Function:
    def missing(*arguments: Any, **options: Any) -> Any:
        raise NameError(f"{hole.name} is not defined")

    return missing
