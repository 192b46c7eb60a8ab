"""Fits a change of a weight as a blend of what it was and of another weight, its leader."""

from typing import NamedTuple

import numpy as np

from grader.diagnosis.graph import floats
from grader.diagnosis.steps import Floats
from grader.formats.tape import Tape, WeightChange

FEWEST_NUMBERS = 8  # in a weight, or anything might fit
_ROUNDING = 4e-7  # of float32, as a share of a weight's size
_UNEXPLAINED = 0.1  # the most of a change that a fit may leave, since a small change is mostly rounding


class Blend(NamedTuple):
    """after = kept * before + tau * leader"""

    leader: int
    tau: float
    kept: float


def find(tape: Tape, change: WeightChange, weight: int, among: set[int]) -> Blend | None:
    """The one that fits best, with its leader `among` these."""
    before, after = floats(change.before[weight]), floats(change.after[weight])
    if len(before) < FEWEST_NUMBERS:
        return None
    alike = [each for each in among - {weight} if tape.weights[each].shape == tape.weights[weight].shape]
    fits = [found for each in alike if (found := _fit(before, after, each, floats(change.before[each])))]
    return min(fits)[1] if fits else None


def _fit(before: Floats, after: Floats, leader: int, leading: Floats) -> tuple[float, Blend] | None:
    """With its error. Shares that add up to 1 are tried first."""
    move, gap = after - before, leading - before
    for columns in (np.transpose([gap]), np.transpose([gap, before])):
        solution = np.linalg.lstsq(columns, move, rcond=None)[0]
        error = np.abs(columns @ solution - move).max()
        if error < _ROUNDING * np.abs(after).max() and error < _UNEXPLAINED * np.abs(move).max():
            tau, excess = float(solution[0]), float(solution[1:].sum())
            return error, Blend(leader, tau, 1 - tau + excess)
    return None


def usual(blends: list[Blend]) -> Blend:
    tau, kept = np.median([(each.tau, each.kept) for each in blends], axis=0)
    return Blend(blends[-1].leader, float(tau), float(kept))


def is_only_rounding(change: WeightChange, weight: int) -> bool:
    return bool(np.abs(floats(change.after[weight]) - floats(change.before[weight])).max() < _ROUNDING / 2)
