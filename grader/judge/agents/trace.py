"""What the judge saw of one training."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Transition(NamedTuple):
    observation: NDArray[np.float32]
    action: Any
    reward: float
    next_observation: NDArray[np.float32]
    terminated: bool
    truncated: bool
    first: bool


@dataclass(frozen=True)
class Trace:
    """Each array has one row for each call of `env.step`, in order."""

    observations: NDArray[np.float32]
    actions: NDArray[Any]  # as the agent gave them, before any clipping
    rewards: NDArray[np.float64]
    next_observations: NDArray[np.float32]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    first: NDArray[np.bool_]  # the step came straight after a reset
    seeds: list[int | None]  # what each call of `env.reset` was given

    @classmethod
    def of(cls, steps: list[Transition], seeds: list[int | None]) -> "Trace":
        return cls(
            np.array([step.observation for step in steps], dtype=np.float32),
            np.array([step.action for step in steps]),
            np.array([step.reward for step in steps], dtype=np.float64),
            np.array([step.next_observation for step in steps], dtype=np.float32),
            np.array([step.terminated for step in steps], dtype=bool),
            np.array([step.truncated for step in steps], dtype=bool),
            np.array([step.first for step in steps], dtype=bool),
            seeds,
        )

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def returns(self) -> list[float]:
        """The total reward of each episode, but for the last, which the budget may have cut short."""
        episodes = np.split(self.rewards, np.flatnonzero(self.first))
        return [float(rewards.sum()) for rewards in episodes[1:-1]]
