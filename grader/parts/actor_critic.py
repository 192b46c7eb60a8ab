"""The mistakes that can be read off the values at which a critic settles, when it learns from rollouts.

Each is a wrong reading of one rollout. A whole agent's checks try each on what the agent has learned, and
`grade verify` trains an agent with each.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.parts import one_step
from grader.parts.mistakes import Advantage, Discount, EpisodeEnd, Future, Mistake, Rewards, Storage
from grader.parts.spelling import Changes, Working, alternatives

Column = NDArray[Any]


class Rollout(NamedTuple):
    """As an agent understands it. Each column has a row for each step."""

    states: Column
    rewards: Column
    next_states: Column
    terminated: Column  # where the next state's value is left out
    truncated: Column
    ended: Column  # where the next step's advantage is left out
    gamma: float
    lam: float
    target_of: Callable[[Any, Any], Any] = operator.add  # the critic's target, from the advantages and the values

    @classmethod
    def of(cls, columns: list[Any], gamma: float, lam: float) -> "Rollout":
        """The right reading of the first five columns, which may be tensors."""
        states, rewards, next_states, terminated, truncated = map(np.asarray, columns)
        return cls(states, rewards, next_states, terminated, truncated, terminated | truncated, gamma, lam)

    def misread(self, changes: Changes) -> "Rollout":
        wrong: Rollout = Working({"rollout": self}, {}).changed(changes)["rollout"]
        return wrong


def _with_last(column: Column, last: Any) -> Column:
    return np.concatenate([column[:-1], [last]])


def _next_rows(states: Column, next_states: Column) -> Column:
    return np.concatenate([states[1:], next_states[-1:]])


def _episode_starts(states: Column, ended: Column) -> Column:
    """For each step, the state in which its episode began. The rollout stands in for the one before it."""
    began = np.flatnonzero(np.roll(ended, 1))
    return states[began[np.searchsorted(began, np.arange(len(states)), side="right") - 1]] if len(began) else states


def _as_in_one_step(mistake: Mistake) -> list[Changes]:
    shared = one_step.TARGET + one_step.NEXT_STATE
    return [changes for spellings in shared if spellings.mistake is mistake for changes in spellings]


def _spelled(**replacements: Any) -> list[Changes]:
    return alternatives(replacements)


def _or_with(spellings: list[Changes], **further: Any) -> list[Changes]:
    """Each as it is, and with each of these further changes."""
    return spellings + [{**changes, **more} for changes in spellings for more in alternatives(further)]


def _nowhere(ended: Column) -> Column:
    return np.zeros_like(ended)


def _flags_moved(shift: int) -> list[Changes]:
    return _spelled(
        terminated=lambda terminated: np.roll(terminated, shift),
        ended=[lambda ended: np.roll(ended, shift), lambda ended: ended],
    )


# Each entry is one wrong agent, which makes the first of its spellings. The others are near relatives.
TOLD_BY_VALUES: list[tuple[Mistake, list[Changes]]] = [
    # At the end of an episode.
    (
        EpisodeEnd.TERMINATION_IGNORED,
        _or_with(_as_in_one_step(EpisodeEnd.TERMINATION_IGNORED), ended=[lambda truncated: truncated, _nowhere]),
    ),
    (
        EpisodeEnd.TERMINATION_INVERTED,
        _or_with(_as_in_one_step(EpisodeEnd.TERMINATION_INVERTED), ended=lambda ended: ~ended),
    ),
    (EpisodeEnd.TRUNCATION_AS_TERMINATION, _as_in_one_step(EpisodeEnd.TRUNCATION_AS_TERMINATION)),
    (EpisodeEnd.FLAGS_SWAPPED, _as_in_one_step(EpisodeEnd.FLAGS_SWAPPED)),
    (EpisodeEnd.FLAGS_ONE_STEP_OFF, _flags_moved(1) + _flags_moved(-1)),
    (
        EpisodeEnd.FUTURE_OF_THE_NEXT_EPISODE,
        _or_with(_spelled(next_states=_next_rows), ended=lambda terminated: terminated),
    ),
    (EpisodeEnd.EPISODE_ENDS_IGNORED, _or_with(_spelled(next_states=_next_rows, terminated=_nowhere), ended=_nowhere)),
    # At the end of the rollout. A target made of the rewards alone drops the future there and at a truncation.
    (EpisodeEnd.TRUNCATION_AS_TERMINATION, _spelled(terminated=lambda ended: _with_last(ended, True))),
    (EpisodeEnd.ROLLOUT_END_AS_TERMINATION, _spelled(terminated=lambda terminated: _with_last(terminated, True))),
    (
        EpisodeEnd.ROLLOUT_END_WRONG_STATE,
        _spelled(next_states=lambda states, next_states: _with_last(next_states, states[-1])),
    ),
    (EpisodeEnd.ROLLOUT_END_IGNORES_FLAGS, _spelled(terminated=lambda terminated: _with_last(terminated, False))),
    # In what is stored.
    (Storage.RESET_OBSERVATION_DROPPED, _spelled(states=lambda next_states: np.roll(next_states, 1, axis=0))),
    (Storage.STATE_NOT_ADVANCED, _spelled(states=_episode_starts)),
    (Storage.STATE_OVERWRITTEN, _spelled(states=lambda next_states: next_states)),
    (Future.STATE_FOR_NEXT_STATE, _as_in_one_step(Future.STATE_FOR_NEXT_STATE)),
    (Rewards.REWARDS_CHANGED, _as_in_one_step(Rewards.REWARDS_CLIPPED) + _as_in_one_step(Rewards.REWARD_NEGATED)),
    (Rewards.REWARDS_CHANGED, _as_in_one_step(Rewards.REWARDS_ROUNDED)),
    # In the target.
    (Discount.WRONG_GAMMA, _as_in_one_step(Discount.GAMMA_IGNORED)),
    (Discount.WRONG_GAMMA, _as_in_one_step(Discount.GAMMA_OMITTED)),
    (Discount.LAM_AS_THE_DISCOUNT, _spelled(gamma=[lambda lam: lam, lambda gamma, lam: gamma * lam])),
    (Future.FUTURE_OMITTED, _as_in_one_step(Future.FUTURE_OMITTED)),
    (Advantage.CRITIC_LEARNS_ADVANTAGES, _spelled(target_of=lambda: lambda advantages, values: advantages)),
]
