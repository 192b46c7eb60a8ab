"""The networks, and how they see a world."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from numpy.typing import NDArray
from torch import Tensor, nn

from grader.worlds import BallFind3, make
from grader.worlds.ballfind3 import BALL, OUTSIDE

# Whether Adam can take its step in one call, which is faster. An Intel Mac's torch is too old for that.
FUSED = torch.__version__ >= "2.4"


class Network(nn.Module):
    """A module that maps a world's states to one score for each action, and that can be played and saved."""

    def __init__(self, world: str) -> None:
        super().__init__()
        env = make(world)
        if not isinstance(env.action_space, Discrete) or env.action_space.start:
            raise ValueError(f"This agent needs actions numbered from 0, but those of {world} are {env.action_space}.")
        self.actions = int(env.action_space.n)
        self.space = env.observation_space
        self.sees_balls = self.space == BallFind3.observation_space()
        self.inputs = self.encode(np.array([env.reset(seed=0)[0]])).shape[1]

    def encode(self, observations: NDArray[Any]) -> Tensor:
        """Turn a batch of observations into states: one row of float32 for each."""
        rows = observations.reshape(len(observations), -1)
        if self.sees_balls:  # two 0/1 planes, so that a ball is not just a lot of floor
            rows = np.concatenate([rows == BALL, rows == OUTSIDE], axis=1)
        elif isinstance(self.space, Discrete):  # one-hot, because state 7 is not more than state 3
            rows = rows == self.space.start + np.arange(self.space.n)
        return torch.from_numpy(rows.astype(np.float32))

    def scores(self, observations: NDArray[Any]) -> NDArray[Any]:
        with torch.no_grad():
            return np.asarray(self(self.encode(observations)).numpy())

    def weights(self) -> dict[str, NDArray[Any]]:
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}

    def restore(self, weights: dict[str, NDArray[Any]]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


class Perceptron(Network):
    """Two hidden layers with ReLU, then a linear output: by default one for each action."""

    def __init__(self, world: str, hidden: int, outputs: int | None = None) -> None:
        super().__init__(world)
        self.first = nn.Linear(self.inputs, hidden)
        self.second = nn.Linear(hidden, hidden)
        self.output = nn.Linear(hidden, outputs or self.actions)

    def forward(self, states: Tensor) -> Tensor:
        return through(states, self.first, self.second, self.output)


def through(states: Tensor, *layers: nn.Linear) -> Tensor:
    """Apply these layers, with a ReLU between each two. They are so small that calling each costs as much again."""
    *hidden, last = layers
    for layer in hidden:
        states = nn.functional.linear(states, layer.weight, layer.bias).relu_()
    return nn.functional.linear(states, last.weight, last.bias)
