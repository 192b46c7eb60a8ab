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
    blocks = [block for argument in reused.values() for block in _blocks(argument)]
    saved = [_numbers(block).copy() for block in blocks]
    for block in blocks:
        _numbers(block)[...] *= 2
    function(*(reused[name] if name in reused else _other(argument) for name, argument in case.items()))
    for block, values in zip(blocks, saved, strict=True):
        if is_tensor(block):
            block.data = block.data.clone()  # the call may have made it share its storage
        _numbers(block)[...] = values


def _other(argument: Any) -> Any:
    return argument / 2 if isinstance(argument, float) else build(argument)


def _blocks(argument: Any) -> list[Any]:
    """Its tensors or arrays."""
    return [*argument.parameters(), *argument.buffers()] if hasattr(argument, "parameters") else [argument]


def _numbers(block: Any) -> Any:
    """As a NumPy array with the same storage."""
    return block.detach().numpy() if is_tensor(block) else block
