"""Asks a policy about each observation only once. On a grid most come many times, and each question is a round trip."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.worlds.arena import Policy

_ASKED_TWICE = 200  # observations, to see whether the answers are random


class RememberedPolicy:
    """For a policy whose weights stay as they are. One that answers at random is asked every time."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._is_repeatable: bool | None = None
        self._rows: dict[bytes, int] = {}  # where each observation's scores are
        self._scores: NDArray[Any]

    def __call__(self, observations: NDArray[Any]) -> NDArray[Any]:
        if self._is_repeatable is None:
            scores, again = (self._policy(observations[:_ASKED_TWICE]) for _ in range(2))
            self._is_repeatable = np.array_equal(scores, again)
            self._scores = scores[:0]
        if not self._is_repeatable:
            return self._policy(observations)
        keys = _bytes_of_each(observations)
        new = {key: place for place, key in enumerate(keys) if key not in self._rows}
        if new:
            self._rows |= {key: row for row, key in enumerate(new, len(self._scores))}
            self._scores = np.concatenate([self._scores, self._policy(observations[list(new.values())])])
        return self._scores[[self._rows[key] for key in keys]]


def _bytes_of_each(observations: NDArray[Any]) -> list[bytes]:
    rows = np.ascontiguousarray(observations).reshape(len(observations), -1)
    keys: list[bytes] = rows.view(f"V{rows[0].nbytes}").ravel().tolist()
    return keys
