"""Watches torch's optimisers through torch's own global hooks, so that the student's code needs none."""

import contextlib
import importlib
import sys
import weakref
from collections.abc import Iterator
from functools import partial
from typing import Any

from grader.formats.episodes import Optimisers


class _OptimiserWatch:
    def __init__(self) -> None:
        self.seen = Optimisers()
        self._known: weakref.WeakSet[Any] = weakref.WeakSet()
        self._hooked: set[int] = set()  # the ids of the parameters whose gradients are followed
        self._used: set[int] = set()  # those of them that have had a step since their last backward pass
        self._holding: set[int] = set()  # those that still held a used gradient when this backward pass reached them
        self._mixed: set[int] = set()  # those whose gradient is the sum of a used one and a new one

    def after_step(self, optimiser: Any, *_: Any) -> None:
        self.seen.steps += 1
        parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
        moved = next((each for each in reversed(parameters) if has_gradient(each)), None)
        if moved is None:
            self.seen.without_gradient += 1
            return
        if optimiser not in self._known:
            self._known.add(optimiser)
            self.seen.with_state += bool(optimiser.state)
        if id(moved) not in self._hooked and moved.requires_grad:
            self._hooked.add(id(moved))
            torch_hooks = importlib.import_module("torch.utils.hooks")
            moved.register_hook(torch_hooks.unserializable_hook(partial(self._before_adding, weakref.ref(moved))))
            moved.register_post_accumulate_grad_hook(self._after_adding)
        # Only a step makes a mixed gradient a fault. SAC's actor leaves one in its critics, which is cleared unused.
        self.seen.uncleared += id(moved) in self._mixed
        self._mixed.discard(id(moved))
        self._used.add(id(moved))

    def _before_adding(self, reference: "weakref.ref[Any]", _: Any) -> None:
        """Runs in a backward pass, before the new gradient is added to the one that the parameter holds."""
        parameter = reference()
        self._holding.discard(id(parameter))
        if id(parameter) in self._used | self._mixed and has_gradient(parameter):
            self._holding.add(id(parameter))
        self._used.discard(id(parameter))
        self._mixed.discard(id(parameter))

    def _after_adding(self, parameter: Any) -> None:
        """Only now is it sure that anything was added: `torch.autograd.grad` makes the pass and adds nothing."""
        if id(parameter) in self._holding:
            self._mixed.add(id(parameter))


def has_gradient(parameter: Any) -> bool:
    return parameter.grad is not None and (parameter.grad.is_sparse or bool(parameter.grad.any()))


@contextlib.contextmanager
def watching() -> Iterator[Optimisers]:
    """Count what optimisers do inside the block. It does not import torch for a program that has not."""
    watch = _OptimiserWatch()
    with contextlib.ExitStack() as hooks:
        if "torch" in sys.modules:
            base = importlib.import_module("torch.optim.optimizer")
            hooks.enter_context(base.register_optimizer_step_post_hook(watch.after_step))
        yield watch.seen
