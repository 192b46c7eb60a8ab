"""What a check asks of each case: that it matches the record, or that it has some property."""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from grader.formats.records import Suite
from grader.judge.rules import explanation
from grader.judge.rules.agreement import entries
from grader.judge.rules.comparison import Compared
from grader.judge.rules.keys import key_from
from grader.values import Argument, Array, Calls, Container, Data, Fields, Layers, Lookup, Parts, Sample, Value, covers
from grader.worker.arguments import build, contain


class Criterion:
    """That these aspects are as they were recorded."""

    has_one_answer = True

    def __init__(self, aspects: tuple[str, ...]) -> None:
        self.aspects = aspects

    def is_met(self, case: Compared) -> bool:
        return not case.wrong_in(self.aspects)

    def explain(self, case: Compared) -> str:
        return explanation.of_values(case, case.wrong_in(self.aspects))


class Property(Criterion):
    """That an author's condition holds of the value under one key."""

    has_one_answer = False

    def __init__(self, key: str, condition: Callable[..., Any], suite: Suite) -> None:
        super().__init__((key,))
        self._key, self._condition, self._returns = key, condition, suite.returns
        self._wants_reference = "reference" in inspect.signature(condition).parameters

    def is_met(self, case: Compared) -> bool:
        return not self._complaint(case)

    def explain(self, case: Compared) -> str:
        shown = {key: value for key, value in (case.seen or {}).items() if covers(self.aspects, key)}
        if self._key in shown:
            shown = {self._key: shown[self._key]}
        return explanation.of_property(case, shown, self._complaint(case))

    def _complaint(self, case: Compared) -> str:
        try:
            self._require(case, case.seen or {})
        except Exception as error:
            try:
                self._require(case, case.record.expected)
            except Exception as own_error:
                raise RuntimeError(f"the reference itself fails {self._condition.__name__}: {own_error!r}") from error
            if isinstance(error, AssertionError):
                return str(error) or "It does not have the property that this check asks for."
            return "It is not of the form that the docstring describes."
        return ""

    def _require(self, case: Compared, seen: dict[str, Value]) -> None:
        arguments = [_argument(each) for each in case.record.case.values() if not isinstance(each, Calls)]
        options = {"reference": self._value_in(case.record.expected)} if self._wants_reference else {}
        verdict = self._condition(self._value_in(seen), *arguments, **options)
        if verdict is not None and not verdict:
            raise AssertionError

    def _value_in(self, seen: dict[str, Value]) -> Any:
        if self._key == "result" and len(self._returns) > 1:
            return tuple(_python(seen[f"result: {name}"]) for name in self._returns)
        return _python(seen[f"result: {self._returns[0]}" if self._key == "result" and self._returns else self._key])


def _python(value: Value) -> Any:
    if isinstance(value, Array):
        return value.numpy().copy() if value.shape else value.numpy().item()
    if isinstance(value, Sample):
        return value.quantiles.numpy()
    if isinstance(value, Parts):
        if value.kind == "dict":
            return {key: _python(item) for key, item in entries(value).items()}
        return set(map(key_from, value.keys)) if value.kind == "set" else [_python(item) for item in value.items]
    return key_from(value) if isinstance(value, str) else None  # a string or None is written as a key is


def _argument(argument: Argument) -> Any:
    """As the answer got it, as far as that can be built without torch or the course's modules."""
    if isinstance(argument, Data | Lookup):
        return (argument.array if isinstance(argument, Data) else argument.table).numpy().copy()
    if isinstance(argument, Fields):
        return SimpleNamespace(**{name: _argument(field) for name, field in argument.fields.items()})
    if isinstance(argument, Container):
        return contain(argument, _argument)
    return None if isinstance(argument, Layers) else build(argument)
