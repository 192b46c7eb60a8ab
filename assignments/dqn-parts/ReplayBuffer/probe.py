"""Uses a buffer as a black box. Every field of a transition encodes its serial number, counted from 1."""

import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from batch import Batch
from grader.values import Case, Observation, Sample
from grader.worker.arguments import build
from grader.worker.probe import plain

CALLS, LARGE_CALLS = 600, 120  # of `sample`: for a few rows, and for more than ten
OVERWRITTEN = 255
FOREIGN = 50  # the serial numbers in the second buffer start after this
FIELDS_OF = attrgetter(*Batch._fields)


class Transitions:
    """Makes the transition with any serial number."""

    def __init__(self, state_shape: list[int], state_type: str, is_blank: bool) -> None:
        self.scale = 0 if is_blank else 1  # of the states and the rewards
        self.shape, self.type = state_shape, getattr(torch, state_type)

    def numbered(self, serials: Tensor) -> Batch:
        places = torch.arange(math.prod(self.shape)).reshape(self.shape)
        states = serials.reshape(-1, *[1] * len(self.shape)) + places
        if self.type.itemsize == 8:  # then its numbers would not survive in a float32
            states = states.double() + 2**30
        return Batch(
            states=(self.scale * (states + 0.125)).to(self.type),
            actions=serials.clone(),
            rewards=self.scale * (-0.3 - serials),
            next_states=(self.scale * (states + 100.625)).to(self.type),
            terminated=serials % 2 == 0,
            truncated=serials % 3 == 0,
        )


def overwrite(batch: Batch) -> Batch:
    """Reuse the tensors, as a caller may."""
    for field in batch:
        if field.dtype == torch.bool:
            field.logical_not_()
        else:
            field.fill_(OVERWRITTEN)
    return batch


def probe(buffer_class: Callable[..., Any], case: Case, changes: Sequence[str]) -> Observation:
    capacity, pushes, count, state_shape, state_type, is_blank, second_in_use = map(build, case.values())
    transitions = Transitions(state_shape, state_type, is_blank)
    buffer, second = buffer_class(capacity), buffer_class(capacity)
    lengths, pushed = [len(buffer)], 0
    for serials in torch.arange(1, sum(pushes) + 1).split(pushes):
        batch = transitions.numbered(serials)
        buffer.push(batch)
        overwrite(batch)
        if not pushed and holds_something(second):
            return {"length: of a second buffer, before anything is pushed into it": "not 0"}
        if second_in_use:
            second.push(transitions.numbered(serials + FOREIGN))
        pushed += len(serials)
        lengths.append(len(buffer))
        buffer.sample(1)  # as in training, where sampling and pushing take turns
        if len(buffer) < lengths[-1]:
            return {"length: after sampling": "less than before"}

    seen: Observation = {
        "length: of a second buffer, before anything is pushed into it": "0",
        "length: after sampling": "as before",
        "length: at first and after each push": plain(lengths),
    }
    samples = [buffer.sample(count) for _ in range(LARGE_CALLS if count > 10 else CALLS)]
    seen["contents: what `sample` returns"] = form(samples, count)
    if seen["contents: what `sample` returns"] != "a Batch of as many rows as were asked for":
        return seen
    drawn = Batch(*map(torch.cat, zip(*map(FIELDS_OF, samples), strict=True)))
    if drawn.actions.ndim > 1:
        return seen | {"contents: actions": "of another shape"}
    stored = range(max(0, pushed - capacity) + 1, pushed + 1)
    return seen | contents(drawn, transitions, pushed) | draws(drawn.actions.long().numpy().reshape(-1, count), stored)


def holds_something(buffer: Any) -> bool:
    """Whether a transition can be drawn from it. Its length alone might just be wrong."""
    try:
        return len(buffer) > 0 and bool(buffer.sample(1).actions.any())
    except Exception:
        return False


def form(samples: list[Any], count: int) -> str:
    for sample in samples:
        try:
            shapes = set(map(Tensor.size, FIELDS_OF(sample)))
        except (AttributeError, TypeError):
            return "None" if sample is None else "not a Batch of tensors"
        if not all(shape and shape[0] == count for shape in shapes):
            return "a Batch of another number of rows than were asked for"
    return "a Batch of as many rows as were asked for"


def contents(drawn: Batch, transitions: Transitions, pushed: int) -> Observation:
    """What became of each field, taking a row's action to say which transition it is."""
    if (drawn.actions == OVERWRITTEN).all():
        return {f"contents: {name}": "what the caller wrote after the push" for name in Batch._fields}
    was_pushed = (drawn.actions >= 1) & (drawn.actions <= pushed)  # `draws` reports the other rows
    drawn = Batch(*(field[was_pushed] for field in drawn))
    right = transitions.numbered(drawn.actions.long())
    every = transitions.numbered(torch.arange(1, pushed + 1))
    return {f"contents: {name}": fate(name, getattr(drawn, name), right, every) for name in Batch._fields}


def fate(name: str, got: Tensor, right: Batch, every: Batch) -> str:
    expected = getattr(right, name)
    if got.shape != expected.shape:
        return "of another shape"
    if same_values(got, expected):
        return "as pushed" if got.dtype == expected.dtype else f"{got.dtype}, but {expected.dtype} was pushed"
    explanations = {f"the values of `{other}`": getattr(right, other) for other in Batch._fields} | {
        "what the caller wrote after the push": getattr(overwrite(Batch(*map(torch.clone, right))), name),
        "without their fractions": expected.double().trunc(),
        "true where either flag was": right.terminated | right.truncated,
    }
    for explanation, values in explanations.items():
        if same_values(got, values):
            return explanation
    if expected.dtype == torch.bool:  # any flag is that of some other transition
        return "not the flags that were pushed"
    for source in (name, "states"):
        if np.isin(got.double().numpy(), getattr(every, source).double().numpy()).all():
            return f"the `{source}` of other transitions"
    return "values that were never pushed"


def same_values(got: Tensor, expected: Tensor) -> bool:
    return torch.equal(got.double(), expected.double())


def draws(calls: NDArray[Any], stored: range) -> Observation:
    """`calls` holds the serial numbers that each call of `sample` returned."""
    found, count = set(calls.ravel().tolist()), calls.shape[1]
    if (calls == OVERWRITTEN).all():
        return {}
    seen: Observation = {}
    if count < len(stored):
        ordered = np.sort(calls, axis=1)
        seen["draws: from call to call"] = "always the same" if (ordered == ordered[0]).all() else "they vary"
        if seen["draws: from call to call"] == "always the same":
            return seen
    if 1 < count <= len(stored) // 2:
        seen["draws: within a call"] = "neighbours or copies" if are_together(calls, len(stored)) else "scattered"
    if count == 1 and len(stored) <= 4:
        thrice = (calls[2:] == calls[1:-1]) & (calls[2:] == calls[:-2])
        seen["draws: one transition three times running"] = "sometimes" if thrice.any() else "never"
    seen["draws: rows (counted from 1 as pushed) that should be stored, but never come"] = listed(set(stored) - found)
    seen["draws: rows (counted from 1 as pushed) that come, but should not be stored"] = listed(found - set(stored))
    seen["draws: how often each comes"] = Sample.of(calls)
    return seen


def are_together(calls: NDArray[Any], stored: int) -> bool:
    """Whether nearly every call returns one run of transitions, which may wrap round from the newest to the oldest."""
    gaps = np.diff(np.sort(calls, axis=1), axis=1)
    breaks = (gaps > 1).sum(axis=1) + (stored - gaps.sum(axis=1) > 1)
    return bool((breaks <= 1).mean() > 0.9)


def listed(serials: set[int]) -> str:
    return ", ".join(map(str, sorted(serials)[:8])) or "none"
