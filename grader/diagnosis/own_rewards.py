"""Rewards that a program makes for itself, by shaping or by a running scale. A statement produces them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from grader.diagnosis.graph import floats
from grader.diagnosis.steps import Floats
from grader.formats.tape import Produced, Tape

_MOST_TRIED = 3
_FEWEST_STEPS = 40
_RELATED = 0.45  # a correlation with the environment's rewards

Candidate = tuple[int, Floats]  # a statement's place, and the reward of each step as it leaves it, or NaN


def candidates(tape: Tape) -> list[Candidate]:
    """The likeliest first."""
    by_place: dict[int, list[Produced]] = defaultdict(list)
    for each in tape.produced:
        by_place[each.place].append(each)
    times, given = np.array([step.time for step in tape.steps]), np.array([step.reward for step in tape.steps])
    named, related = [], []
    for place, produced in by_place.items():
        steps_before = np.searchsorted(times, [each.time for each in produced]).tolist()
        if produced[0].is_a_reward:
            named += [(place, each) for each in _as_named(produced, steps_before, given, len(tape.worlds))]
        else:
            related += [(likeness, place, each) for likeness, each in _related(produced, steps_before, given)]
    related.sort(key=lambda each: -each[0])
    found: list[Candidate] = []
    for place, rewards in [*named[::-1], *(each[1:] for each in related)]:
        if not any(_are_the_same(rewards[:-1], each) for each in [given, *(other[:-1] for _, other in found)]):
            found.append((place, rewards))
    return found[:_MOST_TRIED]


def _as_named(produced: list[Produced], steps_before: list[int], given: Floats, worlds: int) -> Iterator[Floats]:
    """A statement that names a reward may run after every step, or only after some, such as an episode's last."""
    rewards = np.full(len(given) + 1, np.nan)
    for each, end in zip(produced, steps_before, strict=True):
        if (count := len(each.data) // 4) <= min(end, worlds):
            rewards[end - count : end] = floats(each.data)
    is_known = np.isfinite(rewards[:-1])
    if is_known.mean() > 0.5:
        yield rewards
    elif is_known.sum() >= len(produced):  # or it runs in a loop of its own, as a sum of rewards does
        yield np.append(np.where(is_known, rewards[:-1], given), np.nan)


def _related(produced: list[Produced], steps_before: list[int], given: Floats) -> Iterator[tuple[float, Floats]]:
    """Whatever its name, a number that is made once after each step and rises with its reward, but not in a line."""
    steps = np.array(steps_before) - 1
    runs_once_a_step = len(steps) >= _FEWEST_STEPS and steps[0] >= 0 and (np.diff(steps) > 0).all()
    if not runs_once_a_step or len({len(each.data) for each in produced}) > 1:
        return
    for column in floats(b"".join(each.data for each in produced)).reshape(len(steps), -1).T:
        if np.isfinite(column).all() and np.ptp(column) > 0:
            likeness = float(np.corrcoef(column, given[steps])[0, 1])
            if _RELATED < likeness < 1 - 1e-9:
                rewards = np.full(len(given) + 1, np.nan)
                rewards[steps] = column
                yield likeness, rewards


def _are_the_same(rewards: Floats, others: Floats) -> bool:
    is_known = np.isfinite(rewards) & np.isfinite(others)
    return bool(np.allclose(rewards[is_known], others[is_known], atol=1e-6))
