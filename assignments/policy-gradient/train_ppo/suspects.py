"""Which mistake explains a critic's values.

A critic that has settled equals its own targets. So each suspect works out one rollout's targets from the learned
values, with its mistake, and the culprit is the one whose targets are those values again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .policy import Numbers
from .worlds import E, Tour

FIT = 0.5  # how near the culprit's targets must be
LEAD = 0.15  # and how much nearer than those of any other mistake


def as_they_are(advantages: Numbers, values: Numbers) -> Numbers:
    return advantages + values


def _with_centred_advantages(advantages: Numbers, values: Numbers) -> Numbers:
    return advantages - float(advantages.mean()) + values


@dataclass(frozen=True)
class Reading:
    """One rollout, as an agent understands it. Each array has one entry for each step."""

    states: NDArray[Any]
    rewards: Numbers
    following: NDArray[Any]  # the state whose value is added
    has_future: NDArray[Any]  # whether it is added
    continues: NDArray[Any]  # whether the next step's advantage is added
    gamma: float
    targets: Callable[[Numbers, Numbers], Numbers] = as_they_are

    def misfit(self, values: Numbers, lam: float) -> float:
        """The largest gap between a state's value and its mean target."""
        advantages = self.rewards + self.gamma * values[self.following] * self.has_future - values[self.states]
        for step in reversed(range(len(advantages) - 1)):
            advantages[step] += self.gamma * lam * advantages[step + 1] * self.continues[step]
        gaps = self.targets(advantages, values[self.states]) - values[self.states]
        return max(abs(float(gaps[self.states == state].mean())) for state in set(self.states))


def culprit(tour: Tour, values: Numbers, gamma: float, lam: float) -> str | None:
    misfits: dict[str | None, float] = {}
    for mistake, reading in _suspects(tour, gamma, lam):
        misfit = min(reading.misfit(values, each) for each in (0, lam, 1))
        misfits[mistake] = min(misfit, misfits.get(mistake, np.inf))
    best, second = sorted(misfits, key=lambda mistake: misfits[mistake])[:2]
    return best if misfits[best] < FIT and misfits[second] > misfits[best] + LEAD else None


def _right_reading(tour: Tour, states: NDArray[Any], gamma: float) -> Reading:
    rewards, shown, terminated, truncated = (
        tour.column(field)[states] for field in ("reward", "to", "terminated", "truncated")
    )
    return Reading(states, rewards, shown, ~terminated, ~(terminated | truncated), gamma)


def _suspects(tour: Tour, gamma: float, lam: float) -> Iterator[tuple[str | None, Reading]]:
    states = np.array(tour.ROUTE)
    right = _right_reading(tour, states, gamma)
    yield None, right
    yield from _at_episode_ends(right, tour.column("terminated")[states], tour.column("truncated")[states])
    yield from _at_the_rollouts_end(right)
    yield from _in_what_is_stored(right)
    # The last rollout has no H. A state under which H's step was stored by mistake may have forgotten it.
    yield from _in_what_is_stored(_right_reading(tour, states[:-1], gamma))
    yield from _in_the_target(right, lam)
    yield "critic_target_normalised", replace(right, targets=_with_centred_advantages)


def _at_episode_ends(
    right: Reading, terminated: NDArray[Any], truncated: NDArray[Any]
) -> Iterator[tuple[str, Reading]]:
    next_rows, always = np.roll(right.states, -1), np.ones_like(terminated)
    for continues in (right.continues, ~truncated, always):
        yield "termination_ignored", replace(right, has_future=always, continues=continues)
    yield "truncation_as_termination", replace(right, has_future=right.continues)
    yield "flags_swapped", replace(right, has_future=~truncated)
    for continues in (right.continues, ~terminated):
        yield "future_of_the_next_episode", replace(right, following=next_rows, continues=continues)
    for continues in (right.continues, always):
        yield "episode_ends_ignored", replace(right, following=next_rows, has_future=always, continues=continues)
    for continues in (right.continues, ~right.continues):
        yield "termination_inverted", replace(right, has_future=terminated, continues=continues)
    for shift in (-1, 1):
        moved, moved_ends = np.roll(~terminated, shift), np.roll(right.continues, shift)
        yield "flags_one_step_off", replace(right, has_future=moved, continues=moved_ends)
        yield "flags_one_step_off", replace(right, has_future=moved, continues=right.continues)


def _at_the_rollouts_end(right: Reading) -> Iterator[tuple[str, Reading]]:
    is_last = np.arange(len(right.states)) == len(right.states) - 1
    if right.has_future[-1]:
        yield "rollout_end_as_termination", replace(right, has_future=right.has_future & ~is_last)
        # A target made of the rewards alone drops the future at a truncation and at a rollout's end.
        yield "truncation_as_termination", replace(right, has_future=right.continues & ~is_last)
        yield "rollout_end_wrong_state", replace(right, following=np.where(is_last, right.states, right.following))
        return
    for following in (right.following, np.where(is_last, right.states[0], right.following)):
        yield "rollout_end_ignores_flags", replace(right, following=following, has_future=right.has_future | is_last)


def _in_what_is_stored(right: Reading) -> Iterator[tuple[str, Reading]]:
    yield "reset_observation_dropped", replace(right, states=np.roll(right.following, 1))
    yield "state_not_advanced", replace(right, states=_episode_starts(right))
    yield "next_state_stored_as_state", replace(right, states=right.following)
    yield "future_of_the_same_state", replace(right, following=right.states)
    for share in (-1, -0.3, 0.3):  # of E's new reward: in the first rollouts alone, in mostly those, and in all
        yield "old_rollouts_reused", replace(right, rewards=np.where(right.states == E, share, 1) * right.rewards)
    for rewards in (right.rewards.clip(-1, 1), np.sign(right.rewards), np.trunc(right.rewards), -right.rewards):
        yield "rewards_changed", replace(right, rewards=rewards)


def _episode_starts(right: Reading) -> NDArray[Any]:
    """For each step, the state in which its episode began, which may be in the rollout before."""
    began = np.flatnonzero(np.roll(~right.continues, 1))
    return np.asarray(right.states[began[np.searchsorted(began, np.arange(len(right.states)), side="right") - 1]])


def _in_the_target(right: Reading, lam: float) -> Iterator[tuple[str, Reading]]:
    for gamma in (0.9, 0.95, 0.99, 1.0):
        yield "wrong_gamma", replace(right, gamma=gamma)
    yield "lam_as_the_discount", replace(right, gamma=lam)
    yield "lam_as_the_discount", replace(right, gamma=right.gamma * lam)
    yield "future_missing", replace(right, gamma=0.0)
    yield "critic_learns_advantages", replace(right, targets=lambda advantages, values: advantages)
    yield "critic_output_limited", replace(right, targets=lambda advantages, values: (advantages + values).clip(-1, 1))
    yield "critic_output_limited", replace(right, targets=lambda advantages, values: (advantages + values).clip(0))
