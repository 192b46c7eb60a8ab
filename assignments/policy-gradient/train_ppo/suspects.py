"""Which mistake explains a critic's values.

A critic that has settled equals its own targets. So each suspect works out one rollout's targets from the learned
values, with its mistake, and the culprit is the one whose targets are those values again.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.parts.mistakes import Advantage, Discount, EpisodeEnd, Future, LastLayer, Mistake, Rewards, Storage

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


def culprit(tour: Tour, values: Numbers, gamma: float, lam: float) -> Mistake | None:
    misfits: dict[Mistake | None, float] = {}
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


def _suspects(tour: Tour, gamma: float, lam: float) -> Iterator[tuple[Mistake | None, Reading]]:
    states = np.array(tour.ROUTE)
    right = _right_reading(tour, states, gamma)
    yield None, right
    yield from _at_episode_ends(right, tour.column("terminated")[states], tour.column("truncated")[states])
    yield from _at_the_rollouts_end(right)
    yield from _in_what_is_stored(right)
    # The last rollout has no H. A state under which H's step was stored by mistake may have forgotten it.
    yield from _in_what_is_stored(_right_reading(tour, states[:-1], gamma))
    yield from _in_the_target(right, lam)
    yield Advantage.CRITIC_TARGET_NORMALISED, replace(right, targets=_with_centred_advantages)


def _at_episode_ends(
    right: Reading, terminated: NDArray[Any], truncated: NDArray[Any]
) -> Iterator[tuple[Mistake, Reading]]:
    next_rows, always = np.roll(right.states, -1), np.ones_like(terminated)
    for continues in (right.continues, ~truncated, always):
        yield EpisodeEnd.TERMINATION_IGNORED, replace(right, has_future=always, continues=continues)
    yield EpisodeEnd.TRUNCATION_AS_TERMINATION, replace(right, has_future=right.continues)
    yield EpisodeEnd.FLAGS_SWAPPED, replace(right, has_future=~truncated)
    for continues in (right.continues, ~terminated):
        yield EpisodeEnd.FUTURE_OF_THE_NEXT_EPISODE, replace(right, following=next_rows, continues=continues)
    for continues in (right.continues, always):
        yield (
            EpisodeEnd.EPISODE_ENDS_IGNORED,
            replace(right, following=next_rows, has_future=always, continues=continues),
        )
    for continues in (right.continues, ~right.continues):
        yield EpisodeEnd.TERMINATION_INVERTED, replace(right, has_future=terminated, continues=continues)
    for shift in (-1, 1):
        moved, moved_ends = np.roll(~terminated, shift), np.roll(right.continues, shift)
        yield EpisodeEnd.FLAGS_ONE_STEP_OFF, replace(right, has_future=moved, continues=moved_ends)
        yield EpisodeEnd.FLAGS_ONE_STEP_OFF, replace(right, has_future=moved, continues=right.continues)


def _at_the_rollouts_end(right: Reading) -> Iterator[tuple[Mistake, Reading]]:
    is_last = np.arange(len(right.states)) == len(right.states) - 1
    if right.has_future[-1]:
        yield EpisodeEnd.ROLLOUT_END_AS_TERMINATION, replace(right, has_future=right.has_future & ~is_last)
        # A target made of the rewards alone drops the future at a truncation and at a rollout's end.
        yield EpisodeEnd.TRUNCATION_AS_TERMINATION, replace(right, has_future=right.continues & ~is_last)
        yield (
            EpisodeEnd.ROLLOUT_END_WRONG_STATE,
            replace(right, following=np.where(is_last, right.states, right.following)),
        )
        return
    for following in (right.following, np.where(is_last, right.states[0], right.following)):
        yield (
            EpisodeEnd.ROLLOUT_END_IGNORES_FLAGS,
            replace(right, following=following, has_future=right.has_future | is_last),
        )


def _in_what_is_stored(right: Reading) -> Iterator[tuple[Mistake, Reading]]:
    yield Storage.RESET_OBSERVATION_DROPPED, replace(right, states=np.roll(right.following, 1))
    yield Storage.STATE_NOT_ADVANCED, replace(right, states=_episode_starts(right))
    yield Storage.STATE_OVERWRITTEN, replace(right, states=right.following)
    yield Future.STATE_FOR_NEXT_STATE, replace(right, following=right.states)
    for share in (-1, -0.3, 0.3):  # of E's new reward: in the first rollouts alone, in mostly those, and in all
        yield Storage.OLD_ROLLOUTS_REUSED, replace(right, rewards=np.where(right.states == E, share, 1) * right.rewards)
    for rewards in (right.rewards.clip(-1, 1), np.sign(right.rewards), np.trunc(right.rewards), -right.rewards):
        yield Rewards.REWARDS_CHANGED, replace(right, rewards=rewards)


def _episode_starts(right: Reading) -> NDArray[Any]:
    """For each step, the state in which its episode began, which may be in the rollout before."""
    began = np.flatnonzero(np.roll(~right.continues, 1))
    return np.asarray(right.states[began[np.searchsorted(began, np.arange(len(right.states)), side="right") - 1]])


def _in_the_target(right: Reading, lam: float) -> Iterator[tuple[Mistake, Reading]]:
    for gamma in (0.9, 0.95, 0.99, 1.0):
        yield Discount.WRONG_GAMMA, replace(right, gamma=gamma)
    yield Discount.LAM_AS_THE_DISCOUNT, replace(right, gamma=lam)
    yield Discount.LAM_AS_THE_DISCOUNT, replace(right, gamma=right.gamma * lam)
    yield Future.FUTURE_OMITTED, replace(right, gamma=0.0)
    yield Advantage.CRITIC_LEARNS_ADVANTAGES, replace(right, targets=lambda advantages, values: advantages)
    yield (
        LastLayer.OUTPUT_SQUASHED,
        replace(right, targets=lambda advantages, values: (advantages + values).clip(-1, 1)),
    )
    yield LastLayer.OUTPUT_SQUASHED, replace(right, targets=lambda advantages, values: (advantages + values).clip(0))
