"""Follows the program's weights: which gradients each optimiser's step applies, and what changes them otherwise."""

import gc
import weakref
from typing import Any

from torch import Tensor, nn

from grader.formats.tape import NOWHERE, Clipping, Layer, OptimiserStep, Weight, WeightChange
from grader.worker.optimisers import has_gradient
from grader.worker.recorder.clock import Clock

_SAMPLED = 24  # numbers that stand for a weight
_MOST_CHANGES = 200
_NORMALISERS = (nn.LayerNorm, nn.GroupNorm, nn.modules.batchnorm._NormBase)


def _sample(weight: Tensor) -> bytes:
    numbers = weight.detach().numpy().ravel()
    return numbers[:: max(1, numbers.size // _SAMPLED) | 1][:_SAMPLED].astype("float32").tobytes()


def _weights_of(optimiser: Any) -> list[Tensor]:
    return [weight for group in optimiser.param_groups for weight in group["params"]]


class Weights:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._tape = clock, clock.tape
        self._weights: list[Tensor] = []
        self._numbers: dict[int, int] = {}  # by id
        self._layers: dict[nn.Module, int | None] = {}
        self._inside_layers: set[int] = set()  # by id
        self._optimisers: dict[Any, int] = {}
        self._built_at: dict[int, int] = {}  # by an optimiser's id
        self._unused: weakref.WeakSet[Any] = weakref.WeakSet()  # the optimisers of networks that have yet to step
        self._samples: dict[int, bytes] = {}  # as they were when last looked at
        self._held: dict[int, list[int]] = {}  # by weight, the backward passes that its gradient is the sum of
        self._fresh: set[int] = set()  # the weights whose gradient has had no step yet
        self._moved: set[int] = set()  # in any way, since the first backward pass
        self._awaited: list[int] = []
        self._layers_before = 0

    def number_of(self, weight: Tensor) -> int:
        if id(weight) not in self._numbers:
            self._numbers[id(weight)] = len(self._weights)
            self._weights.append(weight)
            self._tape.weights.append(Weight(tuple(weight.shape), _sample(weight)))
        return self._numbers[id(weight)]

    def layer_of(self, module: nn.Module) -> int | None:
        """A layer is a module that multiplies its input by a matrix of its own."""
        if module not in self._layers:
            own = list(module.parameters(recurse=False))
            is_layer = not module._modules and any(each.dim() > 1 for each in own)
            self._layers[module] = len(self._tape.layers) if is_layer else None
            if is_layer:
                self._tape.layers.append(Layer([self.number_of(each) for each in own]))
            if is_layer or isinstance(module, _NORMALISERS):
                self._inside_layers.update(map(id, own))
        return self._layers[module]

    def is_a_layers(self, weight: Tensor) -> bool:
        return id(weight) in self._inside_layers or weight.numel() > _SAMPLED

    def begin(self) -> None:
        """At the first backward pass: find the layers that have not been called, and note how all the weights stand."""
        for each in gc.get_objects():
            if issubclass(type(each), nn.Module) and hasattr(each, "_parameters"):
                self.layer_of(each)
        self._samples = self._sample_all()
        for number, sample in self._samples.items():
            self._tape.weights[number].first = sample

    def _sample_all(self) -> dict[int, bytes]:
        return {number: _sample(weight) for number, weight in enumerate(self._weights)}

    def _changed(self) -> dict[int, bytes]:
        before, self._samples = self._samples, self._sample_all()
        changed = {number: sample for number, sample in self._samples.items() if before.get(number, sample) != sample}
        self._moved.update(changed)
        return changed

    def look_for_changes(self) -> None:
        before = self._samples
        if before and (changed := self._changed()) and len(self._tape.changes) < _MOST_CHANGES:
            self._tape.changes.append(WeightChange(self._clock.tick(), before, changed))

    def before_backward(self, backward: int, reached: list[Tensor]) -> list[int]:
        numbers = [self.number_of(weight) for weight in reached]
        for number, weight in zip(numbers, reached, strict=True):
            earlier = self._held.get(number, [])[-8:] if has_gradient(weight) else []
            self._held[number] = [*earlier, backward]
        self._fresh.update(numbers)
        return numbers

    def note_building(self, optimiser: Any) -> None:
        self._built_at[id(optimiser)] = self._clock.place()
        if len(_weights_of(optimiser)) > 1:
            self._unused.add(optimiser)

    @property
    def has_an_unused_optimiser(self) -> bool:
        """A target network may have one of its own, which is never meant to step."""
        return not all(self._is_a_copy(_weights_of(optimiser)[0]) for optimiser in self._unused)

    def _is_a_copy(self, weight: Tensor) -> bool:
        """Whether no loss has reached it, and it began as one that is trained or has moved all the same."""
        number, weights = self._numbers.get(id(weight)), self._tape.weights
        if number is None or number in self._held:
            return False
        return number in self._moved or any(weights[trained] == weights[number] for trained in self._held)

    def are_all_new_to(self, optimiser: Any) -> bool:
        """Whether it holds layers' weights, and none that the program had when it began to learn."""
        own = _weights_of(optimiser)
        return len(own) > 1 and all(id(weight) not in self._numbers for weight in own)

    def before_step(self, optimiser: Any) -> OptimiserStep:
        own = {self.number_of(weight): weight for weight in _weights_of(optimiser)}
        self._unused.discard(optimiser)
        self.look_for_changes()
        with_gradient = {number for number, weight in own.items() if has_gradient(weight)}
        self._fresh -= own.keys()
        return OptimiserStep(
            time=self._clock.tick(),
            place=self._clock.place(),
            optimiser=self._optimisers.setdefault(optimiser, len(self._optimisers)),
            built_at=self._built_at.get(id(optimiser), NOWHERE),
            is_afresh=not optimiser.state,
            ascends=any(group.get("maximize") or group.get("lr", 0) < 0 for group in optimiser.param_groups),
            applied={number: self._held.get(number, [NOWHERE]) if number in with_gradient else [] for number in own},
            moved=[],
        )

    def after_step(self, optimiser: Any, step: OptimiserStep) -> None:
        step.is_afresh &= any(optimiser.state.values())
        step.moved = list(self._changed())
        self._tape.optimiser_steps.append(step)

    def note_clipping(self, clipped: list[Tensor]) -> None:
        with_gradient = {self.number_of(weight) for weight in clipped if has_gradient(weight)}
        set_by_hand = with_gradient - self._held.keys()
        is_fresh = bool(with_gradient & self._fresh or set_by_hand)
        self._tape.clippings.append(Clipping(self._clock.place(), is_fresh))

    def await_a_copy(self) -> bool:
        """Stop the optimisers, and say whether a layer is in use that nothing has moved or trained."""
        recent = self._tape.backwards[-min(8, len(self._tape.backwards))].time
        held = {weight for step in self._tape.optimiser_steps for weight in step.applied} & self._held.keys()
        in_use = [layer.weights for layer in self._tape.layers if layer.last_used > recent]
        self._awaited = [weights[0] for weights in in_use if (self._moved | held).isdisjoint(weights)]
        self._layers_before = len(self._tape.layers)
        for optimiser in self._optimisers:
            optimiser.step = lambda closure=None: None
        return bool(self._awaited)

    def has_been_copied(self) -> bool:
        """Or replaced by a new copy."""
        is_changed = (_sample(self._weights[weight]) != self._samples[weight] for weight in self._awaited)
        return any(is_changed) or len(self._tape.layers) > self._layers_before
