"""Rewards that a program makes for itself, by shaping or by a running scale. A statement produces them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from grader.diagnosis.graph import floats
from grader.diagnosis.steps import Floats
from grader.formats.tape import Produced, Tape

_MOST_TRIED = 3


def candidates(tape: Tape) -> Iterator[tuple[int, Floats]]:
    """The place of each statement that names a reward after a step, and the rewards as it leaves them.

    It may run after every step, or only after some, such as those that end an episode.
    """
    by_place: dict[int, list[Produced]] = defaultdict(list)
    for each in tape.produced:
        if each.is_a_reward:
            by_place[each.place].append(each)
    times, given = np.array([step.time for step in tape.steps]), np.array([step.reward for step in tape.steps])
    found = []
    for place, produced in by_place.items():
        rewards = np.full(len(times) + 1, np.nan)
        for each, end in zip(produced, np.searchsorted(times, [each.time for each in produced]), strict=True):
            if (count := len(each.data) // 4) <= min(end, len(tape.worlds)):
                rewards[end - count : end] = floats(each.data)
        is_known = np.isfinite(rewards[:-1])
        if is_known.mean() <= 0.5:
            if is_known.sum() < len(produced):
                continue  # it runs in a loop of its own, as a sum of rewards does
            rewards[:-1] = np.where(is_known, rewards[:-1], given)
        if not np.allclose(rewards[:-1][is_known], given[is_known], atol=1e-6):
            found.append((place, rewards))
    yield from found[::-1][:_MOST_TRIED]
