"""A spelling is one way to make a mistake: a rule in which some names have wrong values.

A name is an argument of the rule, a field of one, or a part. A part is a function whose parameters are names:

    mask = lambda terminated: ~terminated
"""

import dataclasses
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from grader.parts.mistakes import Mistake

Formula = Mapping[str, Callable[..., Any]]  # the parts of a right rule, by name


class RulePart(NamedTuple):
    function: Callable[..., Any]
    inputs: tuple[str, ...]  # the name that each of its arguments is taken from

    @classmethod
    def of(cls, value: Any) -> "RulePart":
        """Anything but a function or a RulePart is a constant."""
        if isinstance(value, RulePart):
            return value
        if not callable(value):
            return cls(lambda: value, ())
        parameters = inspect.signature(value).parameters
        return cls(value, tuple(name for name, each in parameters.items() if each.default is each.empty))


Changes = Mapping[str, RulePart]  # what replaces each name


def alternatives(replacements: Mapping[str, Any]) -> list[Changes]:
    """A list of replacements for one name stands for one spelling with each."""
    choices = [each if isinstance(each, list) else [each] for each in replacements.values()]
    return [dict(zip(replacements, map(RulePart.of, chosen), strict=True)) for chosen in itertools.product(*choices)]


def renamed(changes: Changes, names: Mapping[str, str]) -> Changes:
    """For a rule that has other names for the same things."""
    return {
        names.get(name, name): part._replace(inputs=tuple(names.get(each, each) for each in part.inputs))
        for name, part in changes.items()
    }


class Spellings:
    """Of one mistake. Each keyword gives a name its wrong value: a constant, a function of right values, or a list."""

    def __init__(self, mistake: Mistake, /, **replacements: Any) -> None:
        self.mistake = mistake
        self._alternatives = alternatives(replacements)

    def __iter__(self) -> Iterator[Changes]:
        return iter(self._alternatives)


class Working(dict[str, Any]):
    """The value of each name in one call of a rule. A part is worked out when it is first asked for."""

    __slots__ = ("_arguments", "_parts", "_records")  # a probe may call each mistake thousands of times

    def __init__(self, arguments: Mapping[str, Any], parts: Mapping[str, RulePart]) -> None:
        self._arguments, self._parts = arguments, parts
        self._records: dict[str, dict[str, Any]] = {}  # the fields of each argument that has any
        for name, argument in arguments.items():
            if fields := _field_names(argument.__class__):
                self._records[name] = {field: getattr(argument, field) for field in fields}
                self.update(self._records[name])
        self.update(arguments)

    def names(self) -> set[str]:
        return self.keys() | self._parts.keys()

    def __missing__(self, name: str) -> Any:
        function, inputs = self._parts[name]
        value = self[name] = function(*map(self.__getitem__, inputs))
        return value

    def changed(self, changes: Changes) -> "Working":
        """The same call with these names replaced, and with all that depends on them worked out anew."""
        wrong = {name: function(*map(self.__getitem__, inputs)) for name, (function, inputs) in changes.items()}
        arguments = dict(self._arguments)
        for name, fields in self._records.items():
            if replaced := {field: wrong[field] for field in wrong if field in fields}:
                arguments[name] = type(arguments[name])(**fields | replaced)
        return Working(arguments | wrong, self._parts)


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    """Of a named tuple or a dataclass."""
    if dataclasses.is_dataclass(kind):
        return tuple(each.name for each in dataclasses.fields(kind) if each.init)
    return getattr(kind, "_fields", ()) if hasattr(kind, "_asdict") else ()
