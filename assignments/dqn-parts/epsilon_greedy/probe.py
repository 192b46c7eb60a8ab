"""Calls the function many times on copies of a few rows, and sees how its choices are distributed."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from grader.values import Case, Observation, Sample
from grader.worker.probe import Call

# With a coin of `<=`, right code explores once in 2 ** 24 tosses even when epsilon is 0.
STRAY_CHOICES = 2


def probe(function: Callable[..., Any], case: Case, changes: Sequence[str]) -> Observation:
    call = Call(case)
    q_values, epsilon, different, calls = call.arguments.values()
    rows = q_values[:different].clone()
    results = [function(q_values, epsilon) for _ in range(calls)]

    seen = call.afterwards(changes)
    for result in results:
        seen["choices: form"] = form(result, len(q_values))
        if seen["choices: form"] != "a tensor of shape [B], int64":
            return seen
    choices = torch.stack(results).numpy().reshape(calls, -1, different)
    if epsilon > 0:
        repeats = (choices == choices[0]).all()
        seen["choices: from call to call"] = "always the same" if repeats else "they vary"
        if repeats:
            return seen
    return seen | distributions(merge_ties(choices, rows.tolist()), rows.numpy(), epsilon)


def form(result: Any, rows: int) -> str:
    if not isinstance(result, torch.Tensor):
        return "None" if result is None else "not a tensor"
    shape = "[B]" if result.shape == (rows,) else list(result.shape)
    return f"a tensor of shape {shape}, {str(result.dtype).removeprefix('torch.')}"


def merge_ties(choices: NDArray[Any], rows: list[list[float]]) -> NDArray[Any]:
    """Count actions that are tied for best as the first of them, since any will do."""
    merged = choices.copy()
    for index, row in enumerate(rows):
        best = np.flatnonzero(np.equal(row, max(row)))
        merged[..., index][np.isin(choices[..., index], best)] = best[0]
    return merged


def distributions(choices: NDArray[Any], rows: NDArray[Any], epsilon: float) -> Observation:
    """`choices` is [call, copy, row]."""
    seen: Observation = {f"choices: actions in row {row}": Sample.of(choices[..., row]) for row in range(len(rows))}
    missed = choices != rows.argmax(axis=1)
    if epsilon == 0:
        seen["choices: other than the best action"] = "some" if missed.sum() > STRAY_CHOICES else "none"
        return seen
    seen["choices: whether the best action is missed (1) or not (0)"] = Sample.of(missed)
    seen["choices: how many rows miss the best action in one call"] = Sample.of(missed.sum(axis=(1, 2)))
    seen["choices: how many rows take action 0 in one call"] = Sample.of((choices == 0).sum(axis=(1, 2)))
    if epsilon > 0.25:
        seen["choices: rows that never explore"] = "none" if missed.any(axis=0).all() else "some"
    return seen
