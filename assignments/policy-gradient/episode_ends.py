"""Rollouts for the cases of `returns_to_go` and `gae_advantages`, with their episodes ending in every way.

A rollout is written as a string with one mark for each step: `.` goes on, `T` terminates, `C` is cut short
(truncated), and `B` has both flags.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from grader.authoring import Draw, halves

GAMMAS = (0.6, 0.75, 0.9)
MIXED = ("..T..C..", "..C..T..", ".C...T.C", ".T.C...T")


def flags(rng: Generator, patterns: Sequence[str]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which steps terminated and which were truncated, in one of these patterns."""
    marks = np.array(list(rng.choice(patterns)))
    return np.isin(marks, ["T", "B"]), np.isin(marks, ["C", "B"])


def numbers(rng: Generator, count: int, factors: Sequence[float] = ()) -> NDArray[np.float64]:
    """Multiples of 0.5 of either sign or, if there are `factors`, positive ones times each of those in turn."""
    drawn = halves(rng, count, 1)[:, 0]
    return abs(drawn) * np.resize(factors, count) if factors else drawn


def shared_strata(draw: Callable[..., Any]) -> dict[str, Draw]:
    """The strata of both tasks. `draw` takes `patterns`, `gammas`, and `factors` for the rewards."""
    return {
        "there is one step": partial(draw, patterns=[".", "T", "C"]),
        "no episode ends": partial(draw, patterns=["..", "...", "...."]),
        "an episode terminates in the middle": partial(draw, patterns=[".T..", "..T."]),
        "an episode is truncated in the middle": partial(draw, patterns=[".C..", "..C."]),
        "a step has both flags": partial(draw, patterns=[".B..", "..B."]),
        "the first step ends an episode": partial(draw, patterns=["T..", "C.."]),
        "the last step terminates": partial(draw, patterns=["..T", "...T"]),
        "the last step is truncated": partial(draw, patterns=["..C", "...C"]),
        "every step ends an episode": partial(draw, patterns=["TCT", "CTC", "TTCC"]),
        "there are several episodes": draw,
        "an episode is very long": partial(draw, patterns=["." * 260 + "T...C."], gammas=[0.5, 0.99], factors=[0.25]),
        "gamma is 0": partial(draw, gammas=[0.0]),
        "gamma is 1": partial(draw, gammas=[1.0]),
        "every reward is negative": partial(draw, factors=[-1]),
        "most rewards are 0": partial(draw, factors=[0, 0, 1]),
        "the rewards are large": partial(draw, factors=[1000]),
        "the rewards are tiny": partial(draw, factors=[0.001]),
    }
