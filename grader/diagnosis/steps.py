"""The steps of the stand-in worlds, as arrays.

Each array has one more entry at its end, which stands for "no such step". So an index of NONE can be followed safely.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.formats.tape import NOWHERE, Tape

NONE = NOWHERE
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def _column(values: list[Any], missing: Any) -> NDArray[Any]:
    return np.array([*values, missing])


class Steps:
    def __init__(self, tape: Tape) -> None:
        steps = tape.steps
        self.count = len(steps)
        self.time = _column([step.time for step in steps], 2**62)
        self.place = _column([step.place for step in steps], NONE)
        self.world = _column([step.world for step in steps], NONE)
        self.state = _column([step.state for step in steps], NONE)
        self.next_state = _column([step.next_state for step in steps], NONE)
        self.reward = _column([step.reward for step in steps], np.nan)
        self.is_overdue = _column([step.is_overdue for step in steps], False)
        size = len(tape.worlds[0].action_low) or 1
        actions = [step.action if len(step.action) == size else [np.nan] * size for step in steps]
        self.action = _column(actions, [np.nan] * size)

        states = 1 + max((state for _, state, _ in tape.observations), default=0)
        self.leaving, self.arriving = np.full(states + 1, NONE), np.full(states + 1, NONE)  # by state
        self.leaving[self.state[:-1]] = self.arriving[self.next_state[:-1]] = np.arange(self.count)
        self.leaving[NONE] = NONE

        self.following = self._following()  # the same world's next step, in whichever episode
        self.preceding = np.full(self.count + 1, NONE)
        self.preceding[self.following[:-1]] = np.arange(self.count)
        self.preceding[NONE] = NONE
        self._sort_the_ends(tape)
        self.age, self.episode = self._ages_and_episodes()

    def _following(self) -> Ints:
        following = np.full(self.count + 1, NONE)
        for world in np.unique(self.world[:-1]):
            own = np.flatnonzero(self.world == world)
            following[own[:-1]] = own[1:]
        return following

    def _sort_the_ends(self, tape: Tape) -> None:
        terminated = _column([step.terminated for step in tape.steps], False)
        truncated = _column([step.truncated for step in tape.steps], False) & ~terminated
        goes_on = self.leaving[self.next_state] != NONE
        self.ignored_termination, self.ignored_truncation = terminated & goes_on, truncated & goes_on
        self.terminated, self.truncated = terminated & ~goes_on, truncated & ~goes_on
        self.is_last = ~goes_on & (terminated | truncated | (self.following != NONE))  # of its episode
        self.is_ordinary = ~(terminated | truncated | self.is_last)
        self.is_ordinary[NONE] = False

        resets = defaultdict(list)
        for reset in tape.resets:
            resets[reset.world].append(reset)
        self.reset_state = np.full(self.count + 1, NONE)  # where the next episode began
        for world, own in resets.items():
            ends = np.flatnonzero(self.is_last & (self.world == world))
            later = np.searchsorted([reset.time for reset in own], self.time[ends])
            self.reset_state[ends] = _column([reset.state for reset in own], NONE)[later]

    def _ages_and_episodes(self) -> tuple[Ints, Ints]:
        ages, episodes = [0] * self.count + [NONE], [*range(self.count), NONE]
        for step, before in enumerate(self.arriving[self.state[:-1]].tolist()):
            if before != NONE:
                ages[step], episodes[step] = ages[before] + 1, episodes[before]
        return np.array(ages), np.array(episodes)

    def later(self, steps: Ints, count: int) -> Ints:
        for _ in range(count):
            steps = self.following[steps]
        return steps

    def returns(self, gamma: float) -> Floats:
        """Each step's discounted sum of the rewards from it to its episode's end."""
        returns = self.reward.copy()
        for step in np.flatnonzero(~self.is_last & (self.following != NONE))[::-1].tolist():
            returns[step] += gamma * returns[self.following[step]]
        return returns

    def is_far_from_ends(self, steps: Ints, ahead: int = 1) -> Flags:
        """Whether the step before, this one and the next `ahead` are all ordinary. Misplaced flags spare such steps."""
        is_far = (self.is_ordinary[self.preceding[steps]] | (self.preceding[steps] == NONE)) & self.is_ordinary[steps]
        for _ in range(ahead):
            steps = self.following[steps]
            is_far &= self.is_ordinary[steps] | (steps == NONE)
        return np.asarray(is_far)

    def is_final(self, states: Ints) -> Flags:
        """Whether each state ended an episode, so that no step was taken from it."""
        return np.asarray(self.is_last[self.arriving[states]])
