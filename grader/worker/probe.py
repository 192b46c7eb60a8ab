"""The standard probe, and the pieces from which a task builds its own.

A probe is a function `probe(function, case, changes) -> Observation`. It runs beside the student's
code, and at generation beside the reference and each known mistake.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from grader.values import Calls, Case, Contents, Held, Layers, Lookup, Observation, Value, contents
from grader.worker.arguments import build, leaves, steps_of
from grader.worker.plain import is_tensor, plain
from grader.worker.reuse import call_with_other_values, reused_arguments
from grader.worker.seeded_layers import seeded_layers

__all__ = ["Call", "is_tensor", "plain", "probe"]

CONNECTED, DETACHED = "the result carries a gradient", "the result carries no gradient"
USED_UP = "the result's graph is used up, as by backward()"
# What a call can leave behind in an argument besides its numbers, and the words for leaving nothing.
MODE, GRAD = "untouched: the mode of ", "untouched: the .grad of each argument"
AS_GIVEN, IN_EVAL_MODE, IN_TRAINING_MODE = "as it was given", "left in eval mode", "left in training mode"
STORED_GRADIENT = "afterwards: the .grad of "  # and an argument's path. It is reported only if some `.grad` is filled
# Whether what was changed has storage of its own, and the key for that in bundles up to release 0.2.
STORAGE, STORED_STORAGE = "untouched: the storage of what is changed", "afterwards: storage"


class Call:
    """The arguments of one case, and what has become of them."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.arguments = {name: build(argument) for name, argument in case.items() if not isinstance(argument, Calls)}
        self.learnable = {path: leaf for path, leaf in self.leaves(*self.arguments).items() if _learns(leaf)}

    def of(self, function: Callable[..., Any]) -> Any:
        """Call it with these arguments, by position unless it takes them only by keyword."""
        code = getattr(function.__init__ if isinstance(function, type) else function, "__code__", None)  # type: ignore[misc]
        keywords = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount] if code else ()
        options = {name: value for name, value in self.arguments.items() if name in keywords}
        return function(*(value for name, value in self.arguments.items() if name not in options), **options)

    def leaves(self, *names: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name in names:
            found |= leaves(name, self.case[name], self.arguments[name])
        return found

    def afterwards(self, changes: Sequence[str]) -> Observation:
        """The values of the arguments that should change, and under "untouched" what the others now hold."""
        changed = self.leaves(*changes)
        others = self.leaves(*(name for name in self.arguments if name not in changes))
        seen: Observation = {f"afterwards: {path}": plain(leaf) for path, leaf in changed.items()}
        switched = [path for path, leaf in others.items() if _learns(leaf) != (path in self.learnable)]
        seen["untouched"] = Held({path: _contents(leaf) for path, leaf in others.items()}, switched)
        for name, argument in self.arguments.items():
            if isinstance(given := self.case[name], Lookup | Layers) and name not in changes:
                mode = IN_TRAINING_MODE if argument.training else IN_EVAL_MODE
                seen[MODE + name] = AS_GIVEN if argument.training == given.training else mode
        if learnable := [leaf for path, leaf in self.learnable.items() if path in others]:
            seen[GRAD] = AS_GIVEN if all(leaf.grad is None for leaf in learnable) else "filled, as by backward()"
        if any(leaf.grad is not None for leaf in self.learnable.values()):
            seen |= {STORED_GRADIENT + path: _stored_in(leaf) for path, leaf in self.learnable.items()}
        if (own := _storage(changed.values())) and (rest := _storage(others.values())):
            seen[STORAGE] = seen[STORED_STORAGE] = "shared with another argument" if own & rest else "its own"
        return seen


def is_stored_gradient(key: str) -> bool:
    return key.startswith(STORED_GRADIENT)


def _stored_in(leaf: Any) -> Value:
    """A gradient of None is one of zeros."""
    return plain(leaf.new_zeros(leaf.shape) if leaf.grad is None else leaf.grad)


def _learns(leaf: Any) -> bool:
    return getattr(leaf, "requires_grad", False)


def _contents(leaf: Any) -> Contents:
    if is_tensor(leaf):  # the short way, since this is done for most arguments of every case
        numbers = leaf.numpy(force=True)
        return numbers.shape, numbers.tobytes()
    return contents(plain(leaf))


def _storage(found: Iterable[Any]) -> set[int]:
    return {leaf.untyped_storage().data_ptr() for leaf in found if is_tensor(leaf)}


def probe(function: Callable[..., Any], case: Case, changes: Sequence[str]) -> Observation:
    """Call the function once. See its result and gradients, and what became of its arguments."""
    call = Call(case)
    if reused := reused_arguments(case):
        call_with_other_values(function, case, {name: call.arguments[name] for name in reused})
    if calls := steps_of(case):
        with seeded_layers(function):
            instance = call.of(function)
        return _use(instance, calls) | call.afterwards(changes)
    result = call.of(function)
    seen = {"result": plain(result)} | call.afterwards(changes)
    if call.learnable and not changes:
        seen |= _gradients(result, call.learnable)
    return seen


def _use(instance: Any, calls: Calls) -> Observation:
    seen: Observation = {}
    for number, step in enumerate(calls.steps, 1):
        found = getattr(instance, step.name)
        seen[f"result: step {number}"] = plain(found if step.arguments is None else found(*map(build, step.arguments)))
    return seen


def _gradients(result: Any, inputs: dict[str, Any]) -> Observation:
    parts = result if isinstance(result, (tuple, list)) else [result]
    if isinstance(result, dict):
        parts = [result[key] for key in sorted(result, key=repr)]
    tensors = [part for part in parts if is_tensor(part)]
    if not any(map(_learns, tensors)):
        return {"gradient": DETACHED}
    from grader.worker.tensors import gradients  # here, because many tasks need no torch

    live = {path: leaf for path, leaf in inputs.items() if leaf.requires_grad}
    try:
        found = gradients(tensors, live) if live else {}
    except RuntimeError as error:
        if "through the graph a second time" not in str(error):
            raise
        return {"gradient": USED_UP}
    return {"gradient": CONNECTED} | {f"gradient: {path}": plain(gradient) for path, gradient in found.items()}
