"""The checks' worlds: small enough that what a right DQN must learn in them is known exactly."""

from typing import Any

import gymnasium
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from grader.parts.small_world import Move, SmallWorld

Table = NDArray[np.float64]  # a value for each state and action

STILL = 1e-6  # a tau at which a target network stays where it began


class DiscreteWorld(SmallWorld):
    def __init__(self, codes: NDArray[Any], action_count: int) -> None:
        super().__init__(codes, gymnasium.spaces.Discrete(action_count))
        self.shape = (len(codes), action_count)


RICH, NEAR, CUT, POOR, FAR, FARTHEST = range(6)

# Episodes that end show a state that is worth much, or one where every action is bad. Rewards are fractions,
# of both signs and on both sides of 1. No circle pays, so that values settle quickly even without a discount.
_MAZE = {
    RICH: [Move(2.5, NEAR, terminated=True), Move(-0.6, POOR), Move(-1.7, FAR)],
    NEAR: [Move(0.6, RICH), Move(-1.5, RICH, terminated=True), Move(-0.4, POOR)],
    CUT: [Move(-0.5, RICH, truncated=True), Move(-0.7, CUT), Move(0.3, POOR)],
    POOR: [Move(-1.6, NEAR, terminated=True), Move(-1.4, POOR), Move(-3.3, CUT)],
    FAR: [Move(0.7, NEAR), Move(-0.3, FARTHEST), Move(0.5, POOR, truncated=True)],
    FARTHEST: [Move(-0.6, FAR), Move(-1.4, NEAR), Move(-0.8, CUT)],
}


class Maze(DiscreteWorld):
    """Six states and three actions, with fixed moves. Each way of getting the target wrong has other values here.

    The states and each state's actions are shuffled, and the rewards are moved a little. `bonus` is added
    to every reward.
    """

    def __init__(self, rng: Generator, bonus: float = 0.0) -> None:
        places = rng.permutation(len(_MAZE))
        best_actions = rng.permutation([0, 0, 1, 1, 2, 2])
        self.moves: list[list[Move]] = [[] for _ in _MAZE]
        for state, moves in _MAZE.items():
            for index in np.roll(np.arange(len(moves)), best_actions[state]):
                move = moves[index]
                reward = round(move.reward + bonus + rng.uniform(-0.15, 0.15), 2)
                self.moves[places[state]].append(move._replace(reward=reward, to=int(places[move.to])))
        # One state looks like a slot of a replay array that was never filled, and the others are not whole numbers.
        self.blank = int(places[POOR])
        super().__init__(0.9 * np.delete(np.eye(len(_MAZE)), self.blank, axis=1), action_count=3)

    def move(self, action: int) -> Move:
        return self.moves[self.state][action]

    def column(self, field: str) -> NDArray[Any]:
        """One field of every move, by state and action."""
        return np.array([[getattr(move, field) for move in moves] for moves in self.moves])

    def true_values(self, gamma: float) -> Table:
        rewards, following, terminated = self.column("reward"), self.column("to"), self.column("terminated")
        values = np.zeros(self.shape)
        for _ in range(100):
            values = rewards + gamma * values.max(axis=1)[following] * ~terminated
        return values


class Slots(DiscreteWorld):
    """Four states and five actions. In each state one action pays and the others cost, so the best is soon plain."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(np.eye(4), action_count=5)
        self.rewards: Table = np.array([rng.permutation([-0.6, -0.8, -1.0, -1.2, -2.0]) for _ in self.codes])
        self.best = rng.permutation(5)[:4]
        self.rewards[np.arange(4), self.best] = 1.5

    def move(self, action: int) -> Move:
        return Move(float(self.rewards[self.state, action]), self.any_state(), terminated=self.clock % 16 == 15)


class Seasons(DiscreteWorld):
    """Two states whose rewards change sign, one long before the end and one just before it.

    What the agent believes at the end shows which of its transitions it still learns from.
    """

    def __init__(self, rng: Generator, early_change: int, late_change: int) -> None:
        super().__init__(np.eye(2), action_count=2)
        self.early, self.late = (int(state) for state in rng.permutation(2))
        self.changes = {self.early: early_change, self.late: late_change}
        self.first_rewards = rng.choice([-1.0, 1.0], size=2)

    def move(self, action: int) -> Move:
        reward = float(self.first_rewards[self.state])
        has_changed = self.clock >= self.changes[self.state]
        return Move(-reward if has_changed else reward, self.any_state(), terminated=self.clock % 16 == 15)


class Treadmill(DiscreteWorld):
    """One state that always costs and never terminates. Its value falls by one cost whenever the target moves."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(np.eye(1, 3), action_count=2)
        self.cost = round(rng.uniform(8, 12), 1)

    def move(self, action: int) -> Move:
        return Move(-self.cost, 0, truncated=self.clock % 40 == 39)
