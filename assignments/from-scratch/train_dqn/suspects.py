"""Finds the wrong rule that explains wrong values.

A DQN settles where its values equal the targets that it makes from them. So each suspect below makes
targets in one wrong way, from the steps that the agent took and the values that it learned. If they
come out as those same values, and no other suspect's do, that is the rule which the agent follows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.checks import Trace
from grader.parts.mistakes import (
    Axes,
    Discount,
    EpisodeEnd,
    Loss,
    Mistake,
    Replay,
    Rewards,
    Storage,
    TargetNetwork,
)
from grader.parts.q_learning import TOLD_BY_VALUES, misread

from .worlds import Maze, Table

Column = NDArray[Any]

_CLOSE = 0.3  # a suspect may leave at most this share of the misfit of the right rule
_CLEAR = 1.5  # and any other must leave this many times as much as it does
_NOISE = 0.02  # misfits below this are all alike


class Fit(NamedTuple):
    gaps: Table  # how far each value is from where a rule would take it; NaN where the rule never trains it
    scatter: float  # how much the targets of one value differ, which keeps a network from settling exactly

    @property
    def misfit(self) -> float:
        return max(float(np.sqrt(np.nanmean(self.gaps**2))), _NOISE)


@dataclass(frozen=True)
class Rule:
    """Q(state, action) is moved towards reward + gamma * future * goes_on. Each has a row for each step."""

    states: Column
    actions: Column
    rewards: Column
    gamma: float
    futures: Column
    goes_on: Column

    def fit(self, values: Table) -> Fit:
        """Under squared loss, which settles on the mean of the targets, or under Huber's if that fits better."""
        targets = self.rewards + self.gamma * self.futures * self.goes_on
        means, centres, spreads = np.full((3, *values.shape), np.nan)
        for cell in np.ndindex(*values.shape):
            own = targets[(self.states == cell[0]) & (self.actions == cell[1])]
            if len(own):
                means[cell], centres[cell], spreads[cell] = own.mean(), _huber_centre(own), own.std()
        fits = [Fit(np.abs(values - settled), float(np.nanmean(spreads))) for settled in (means, centres)]
        return min(fits, key=lambda fit: fit.misfit)


def _huber_centre(targets: Column) -> float:
    centre = float(np.median(targets))
    for _ in range(30 if np.ptp(targets) > 1 else 0):
        centre += float(np.clip(targets - centre, -1, 1).mean())
    return centre


class Inquiry:
    def __init__(self, maze: Maze, trace: Trace, gamma: float, values: Table) -> None:
        self.maze, self.trace, self.values = maze, trace, values
        self.states = maze.states_of(trace.observations)
        self.next_states = maze.states_of(trace.next_observations)
        self.ended = trace.terminated | trace.truncated
        self.best = values.max(axis=1)
        self.right = Rule(
            self.states, trace.actions, trace.rewards, gamma, self.best[self.next_states], ~trace.terminated
        )
        self.right_fit = self.right.fit(values)

    def culprit(self) -> Mistake | None:
        """The mistake that alone explains the values, or else the one kind of step in which they are wrong."""
        groups = (self._shared, self._targets, self._storage, self._shapes, self._fitted)
        fits = [(name, rule.fit(self.values)) for group in groups for name, rule in group()]
        culprit, best = min(fits, key=lambda named: named[1].misfit)
        rival = min(fit.misfit for name, fit in fits if name != culprit)
        is_settled = best.misfit < 0.08 + 0.02 * np.abs(self.values).max() + 0.2 * best.scatter
        if is_settled and best.misfit < _CLOSE * self.right_fit.misfit and rival > _CLEAR * best.misfit:
            return culprit
        return self._region()

    def _shared(self) -> Iterator[tuple[Mistake, Rule]]:
        """Those that the library spells."""
        trace = self.trace
        columns = (self.states, trace.actions, trace.rewards, self.next_states, trace.terminated, trace.truncated)
        for mistake in TOLD_BY_VALUES:
            rewards, gamma, futures, ends = misread(mistake.id, self.values.__getitem__, self.right.gamma, *columns)
            yield mistake, replace(self.right, rewards=rewards, gamma=gamma, futures=futures, goes_on=~ends)

    def _targets(self) -> Iterator[tuple[Mistake, Rule]]:
        right, rewards = self.right, self.trace.rewards
        yield EpisodeEnd.TERMINATION_INVERTED, replace(right, goes_on=self.ended)
        yield Axes.MAX_OVER_EVERYTHING, replace(right, futures=np.full(len(rewards), self.best.max()))
        yield Rewards.REWARDS_CLIPPED, replace(right, rewards=np.sign(rewards))
        yield Rewards.REWARDS_ROUNDED, replace(right, rewards=np.round(rewards))
        totals = rewards.cumsum()
        yield Rewards.RETURN_FOR_REWARD, replace(right, rewards=totals - (totals - rewards)[self._episode_starts()])

    def _storage(self) -> Iterator[tuple[Mistake, Rule]]:
        right, states, next_states = self.right, self.states, self.next_states
        yield Storage.STATE_OVERWRITTEN, replace(right, states=next_states)
        yield Storage.STATES_SWAPPED, replace(right, states=next_states, futures=self.best[states])
        yield Storage.STATE_NOT_ADVANCED, replace(right, states=states[self._episode_starts()])
        yield Storage.RESET_OBSERVATION_DROPPED, replace(right, states=np.roll(next_states, 1))
        yield EpisodeEnd.FUTURE_OF_THE_NEXT_EPISODE, replace(right, futures=self.best[np.roll(states, -1)])

    def _shapes(self) -> Iterator[tuple[Mistake, Rule]]:
        """Rules that pair each prediction with other rows' targets, or parts of them, and so learn averages."""
        right = self.right
        shuffled = np.random.default_rng(0).permutation(len(self.trace))
        futures, goes_on = right.futures[shuffled], right.goes_on[shuffled]
        rewards = right.rewards[shuffled]
        yield Loss.ROWS_MIXED, replace(right, rewards=rewards, futures=futures, goes_on=goes_on)
        yield Loss.ROWS_MIXED, replace(right, futures=futures, goes_on=goes_on)
        yield Loss.ROWS_MIXED, replace(right, rewards=rewards, goes_on=goes_on)
        yield Loss.ROWS_MIXED, replace(right, rewards=rewards)
        yield Loss.ROWS_MIXED, replace(right, futures=futures)
        yield Loss.ROWS_MIXED, replace(right, goes_on=goes_on)
        yield Loss.ACTION_NOT_THE_ONE_TAKEN, replace(right, actions=right.actions[shuffled])
        yield Loss.ACTION_NOT_THE_ONE_TAKEN, replace(right, actions=self.values.argmax(axis=1)[self.states])

    def _fitted(self) -> Iterator[tuple[Mistake, Rule]]:
        """Rules with numbers of their own, set to whatever fits best. They keep clear of the other suspects."""
        right = self.right
        learned = self.values[self.states, right.actions]
        futures = right.futures * right.goes_on

        gamma = _slope(futures, learned - right.rewards)
        if gamma > 0.2 and abs(gamma - right.gamma) > 0.1:
            yield Discount.WRONG_GAMMA, replace(right, gamma=gamma)

        scale = _slope(right.rewards, learned - right.gamma * futures)
        scaled = replace(right, rewards=scale * right.rewards)
        is_in_proportion = np.nanmax(scaled.fit(self.values).gaps) < 0.2 * self.values.std()
        if is_in_proportion and scale > 0 and min(abs(scale - 1), abs(scale - right.gamma)) > 0.1:
            yield Rewards.REWARDS_SCALED, scaled

        # A target network that never moves gives each next state some small value of its own.
        surplus = (learned - right.rewards) / right.gamma
        reached = [(self.next_states == state) & right.goes_on for state in range(len(self.best))]
        frozen = np.array([surplus[rows].mean() if rows.any() else 0.0 for rows in reached])
        if np.abs(frozen).max() < 1.5 and np.abs(frozen - self.best).max() > 1:
            yield TargetNetwork.FUTURE_NEVER_ARRIVES, replace(right, futures=frozen[self.next_states])

    def _region(self) -> Mistake | None:
        """The one kind of step in which all the trouble lies, if there is one."""
        terminated, truncated = self.maze.column("terminated"), self.maze.column("truncated")
        unfilled = np.zeros(self.maze.shape, dtype=bool)
        unfilled[self.maze.blank, 0] = True
        regions = {
            Replay.EMPTY_SLOTS_SAMPLED: unfilled,
            EpisodeEnd.TERMINATED_STEPS_WRONG: terminated,
            EpisodeEnd.TRUNCATED_STEPS_WRONG: truncated,
            EpisodeEnd.LAST_STEPS_WRONG: terminated | truncated,
        }
        gaps = self.right_fit.gaps
        for name, cells in regions.items():
            if np.mean(gaps[cells] > 0.3) > 0.6 and gaps[~cells].max() < 0.12:
                return name
        return None

    def _episode_starts(self) -> Column:
        """For each step, the first step of its episode."""
        starts: Column = np.flatnonzero(self.trace.first)[self.trace.first.cumsum() - 1]
        return starts


def _slope(inputs: Column, outputs: Column) -> float:
    return float(inputs @ outputs / max(inputs @ inputs, 1e-9))


def squashed_output(values: Table) -> bool:
    """Whether the values look as if they had passed through a ReLU, tanh, sigmoid or softmax."""
    has_floor = values.min() >= 0 and np.mean(values < 0.02) > 0.3
    has_ceiling = 0.97 < np.abs(values).max() <= 1 and np.mean(np.abs(values) > 0.95) > 0.1
    sums_to_one = any(np.allclose(each.sum(axis=1), 1, atol=1e-4) for each in (values, np.exp(values.clip(max=9))))
    return bool(has_floor or has_ceiling or sums_to_one)
