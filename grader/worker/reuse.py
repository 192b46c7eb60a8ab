"""Lets an answer meet some of a case's arguments once before, as in training, so that what it remembers shows."""

from collections.abc import Callable
from typing import Any

from grader.values import Case, Data, Layers, Lookup
from grader.worker.arguments import build
from grader.worker.plain import is_tensor


def reused_arguments(case: Case) -> list[str]:
    return [name for name, each in case.items() if isinstance(each, Data | Lookup | Layers) and each.reused]


def call_with_other_values(function: Callable[..., Any], case: Case, reused: dict[str, Any]) -> None:
    """Call it on these very objects with their numbers doubled, and with each rate halved. Then put them back."""
    saved = {name: [each.detach().clone() for each in _tensors(argument)] for name, argument in reused.items()}
    for argument in reused.values():
        for each in _tensors(argument):
            each.data.mul_(2)
    function(*(reused[name] if name in reused else _other(argument) for name, argument in case.items()))
    for name, argument in reused.items():
        for each, values in zip(_tensors(argument), saved[name], strict=True):
            each.data = values


def _other(argument: Any) -> Any:
    return argument / 2 if isinstance(argument, float) else build(argument)


def _tensors(argument: Any) -> list[Any]:
    return [argument] if is_tensor(argument) else [*argument.parameters(), *argument.buffers()]
