"""Rollouts whose episodes end in every way.

A pattern has one mark for each step: `.` goes on, `T` terminates, `C` is cut short (truncated), and `B` has both flags.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from grader.parts.cases.arguments import halves

Draw = Callable[..., dict[str, Any]]

_PATTERNS = {
    "there are several episodes": ["..T..C..", "..C..T..", ".C...T.C", ".T.C...T"],
    "the only step ends an episode": ["T", "C"],
    "no episode ends": ["..", "...", "...."],
    "an episode terminates in the middle": [".T..", "..T."],
    "an episode is truncated in the middle": [".C..", "..C."],
    "a step has both flags": [".B..", "..B."],
    "the first step ends an episode": ["T..", "C.."],
    "the last step terminates": ["..T", "...T"],
    "the last step is truncated": ["..C", "...C"],
    "every step ends an episode": ["TCT", "CTC", "TTCC"],
}


def rollout(
    rng: Generator,
    patterns: Sequence[str] = _PATTERNS["there are several episodes"],
    gammas: Sequence[float] = (0.6, 0.75, 0.9),
) -> dict[str, Any]:
    """The arguments `rewards`, `terminated`, `truncated` and `gamma`, in one of these patterns."""
    marks = np.array(list(rng.choice(patterns)))
    return {
        "rewards": halves(rng, len(marks), 1)[:, 0],
        "terminated": np.isin(marks, ["T", "B"]),
        "truncated": np.isin(marks, ["C", "B"]),
        "gamma": rng.choice(gammas),
    }


def strata(draw: Draw = rollout) -> dict[str, Draw]:
    """`draw` takes the same arguments as `rollout`."""
    return {words: partial(draw, patterns=patterns) for words, patterns in _PATTERNS.items()}


def edges(draw: Draw = rollout) -> dict[str, Draw]:
    """A right answer may take time in the square of an episode's length, so no episode is longer than this.

    Short ones follow, until the rollout has more steps than Python allows calls within calls.
    """
    return {
        "`T` is large": partial(draw, patterns=["." * 520 + "T..C" * 120 + "."], gammas=[0.999]),
        "gamma is tiny in a long episode": partial(draw, patterns=["." * 120 + "C."], gammas=[0.001]),
    }
