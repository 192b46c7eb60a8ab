"""A plain network and a dueling one learn the same Q-values.

There are 20 states and 50 actions, and every episode is one step long. The states' values are far apart
(standard deviation 1), and the actions in a state differ little (0.1).
"""

import torch
from torch import Tensor, nn

from batch import Batch
from dqn_machinery import Learner
from dueling_dqn import combined
from grader.experiments import Lines, Plot, main

STATES, ACTIONS, HIDDEN = torch.eye(20), 50, 32
UPDATES, EVERY, BATCH_SIZE = 140, 10, 16

PLOT = Plot(
    title="Fifty actions that are much alike",
    question="After one transition, which Q-values does each network change? Describe a world in which the "
    "dueling network would have no such lead.",
    x=list(range(EVERY, UPDATES + 1, EVERY)),
    x_label="updates",
    y_label="error of the Q-values (root mean square)",
    seeds=16,
)


class Dueling(nn.Module):
    def forward(self, outputs: Tensor) -> Tensor:
        return combined(outputs)


def errors(network: nn.Module, true_q: Tensor) -> list[float]:
    learner = Learner(network, 0.01)
    always = torch.ones(BATCH_SIZE, dtype=torch.bool)
    found = []
    for update in range(1, UPDATES + 1):
        states, actions = torch.randint(len(STATES), (BATCH_SIZE,)), torch.randint(ACTIONS, (BATCH_SIZE,))
        batch = Batch(STATES[states], actions, true_q[states, actions], STATES[states], always, ~always)
        learner.learn(batch, batch.rewards)
        if update % EVERY == 0:
            found.append((network(STATES) - true_q).square().mean().sqrt().item())
    return found


def run(seed: int) -> Lines:
    true_q = torch.randn(len(STATES), 1) + 0.1 * torch.randn(len(STATES), ACTIONS)
    plain = nn.Sequential(nn.Linear(len(STATES), HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, ACTIONS))
    dueling = nn.Sequential(nn.Linear(len(STATES), HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 1 + ACTIONS), Dueling())
    return {"plain": errors(plain, true_q), "dueling": errors(dueling, true_q)}


if __name__ == "__main__":
    main(__name__)
