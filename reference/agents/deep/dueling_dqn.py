"""Dueling DQN: learn how good the state is apart from how much each action matters."""

from torch import Tensor, nn

import soft_dqn
from glorot import initialised
from grader.agents import Log, main
from networks import Network, through
from settings import Settings

SETTINGS = Settings(steps=900, learning_rate=2.5e-3)


def dueling_q(value: Tensor, advantage: Tensor) -> Tensor:
    """Combine state values and advantages into a tensor of Q-values, of shape [B, A].

        Q(s, a) = V(s) + A(s, a) - mean_b A(s, b)

    Each row is centred on its own mean. Gradients flow through all three terms. No argument is changed
    (Wang et al., 2016).

    Input ranges:
        value: [B, 1]
        advantage: [B, A]
        B >= 1, A >= 1
    """
    # BEGIN SOLUTION
    return value + advantage - advantage.mean(dim=1, keepdim=True)
    # END SOLUTION


def combined(outputs: Tensor) -> Tensor:
    """Q from a value and its advantages side by side, for a batch or for a single state."""
    rows = outputs.reshape(-1, outputs.shape[-1])
    return dueling_q(rows[:, :1], rows[:, 1:]).float().reshape(*outputs.shape[:-1], -1)


class DuelingNetwork(Network):
    """Shared hidden layers, then one output for the value and one for each advantage."""

    def __init__(self, world: str, hidden: int) -> None:
        super().__init__(world)
        self.first = nn.Linear(self.inputs, hidden)
        self.second = nn.Linear(hidden, hidden)
        self.output = nn.Linear(hidden, 1 + self.actions)

    def forward(self, states: Tensor) -> Tensor:
        return combined(through(states, self.first, self.second, self.output))


def build(settings: Settings) -> Network:
    return initialised(DuelingNetwork(settings.world, settings.hidden), settings.initialisation)


def train(online: Network, settings: Settings, log: Log) -> None:
    """Only the network is new. It is trained like any other."""
    soft_dqn.train(online, settings, log)


if __name__ == "__main__":
    main(__name__)
