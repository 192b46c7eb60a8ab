"""A spelling is one way to make a mistake: a rule in which some names have wrong values.

A name is an argument of the rule, a field of one, or a part. A part is a function whose parameters are names:

    mask = lambda terminated: ~terminated
"""

import dataclasses
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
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


class Working:
    """The value of each name in one call of a rule. A part is worked out when it is first asked for."""

    def __init__(self, arguments: Mapping[str, Any], parts: Mapping[str, RulePart]) -> None:
        self._arguments, self._parts = arguments, parts
        fields = {name: value for argument in arguments.values() for name, value in _fields(argument).items()}
        self._known = fields | dict(arguments)

    def names(self) -> set[str]:
        return self._known.keys() | self._parts.keys()

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            self._known[name] = self._value_of(self._parts[name])
        return self._known[name]

    def changed(self, changes: Changes) -> "Working":
        """The same call with these names replaced, and with all that depends on them worked out anew."""
        wrong = {name: self._value_of(part) for name, part in changes.items()}
        arguments = {name: _with_fields(argument, wrong) for name, argument in self._arguments.items()}
        return Working(arguments | wrong, self._parts)

    def _value_of(self, part: RulePart) -> Any:
        return part.function(*map(self.__getitem__, part.inputs))


def _fields(argument: Any) -> dict[str, Any]:
    """Of a named tuple or a dataclass."""
    names = _field_names(argument.__class__)
    return {name: getattr(argument, name) for name in names} if names else {}


@lru_cache
def _field_names(kind: type) -> tuple[str, ...]:
    if dataclasses.is_dataclass(kind):
        return tuple(each.name for each in dataclasses.fields(kind) if each.init)
    return getattr(kind, "_fields", ()) if hasattr(kind, "_asdict") else ()


def _with_fields(argument: Any, values: Mapping[str, Any]) -> Any:
    fields = _fields(argument)
    if fields.keys().isdisjoint(values):
        return argument
    return type(argument)(**{name: values.get(name, field) for name, field in fields.items()})
