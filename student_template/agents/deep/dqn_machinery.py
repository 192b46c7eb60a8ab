"""What the deep agents share: how they explore, what they remember, and how they learn from targets.

These are made for many copies of a world that step together. They are not the parts that `dqn-parts` asks for, and do
not meet those contracts.
"""

import math

import torch
from torch import Tensor, nn

from batch import Batch
from networks import FUSED
from settings import Settings


def choose_actions(online: nn.Module, states: Tensor, step: int, settings: Settings) -> Tensor:
    """Send a share epsilon of the worlds exploring, and take the best action in the rest."""
    # Epsilon eases from its start to its end along half a cosine wave.
    angle = math.pi * min(step, settings.exploration_steps) / settings.exploration_steps
    epsilon = settings.epsilon_end + (settings.epsilon_start - settings.epsilon_end) * (1 + math.cos(angle)) / 2

    # The count is rounded up or down at random, so that even a single world explores its share of the time.
    count = int(epsilon * len(states) + torch.rand(()).item())
    explorers = torch.randperm(len(states))[:count]
    with torch.no_grad():
        scores: Tensor = online(states)
    return scores.index_copy(0, explorers, torch.rand_like(scores[:count])).argmax(dim=1)


class History:
    """The latest steps of a run, as a table with a row for each step and a column for each world."""

    def __init__(self, transitions: int, worlds: int) -> None:
        self.shape = (math.ceil(transitions / worlds), worlds)
        self.tables: list[Tensor] = []  # one for each field of a Batch, with its rows laid end to end
        self.filled = 0  # cells, counted row by row

    def record(self, step: int, latest: Batch) -> None:
        """Call it for step 0, 1, 2 and so on, each time with one transition from every world."""
        rows, worlds = self.shape
        if step == 0:
            self.tables = [field.new_empty((rows * worlds, *field.shape[1:])) for field in latest]
        start = step % rows * worlds
        for table, field in zip(self.tables, latest, strict=True):
            table[start : start + worlds] = field
        self.filled = min(step + 1, rows) * worlds

    def at(self, cells: Tensor) -> Batch:
        return Batch(*(table.index_select(0, cells) for table in self.tables))


class Learner:
    """Moves a network's Q-values toward targets, with Adam."""

    def __init__(self, network: nn.Module, learning_rate: float) -> None:
        self.network, self.learning_rate = network, learning_rate
        self.parameters = list(network.parameters())
        self.adam = torch.optim.Adam(self.parameters, learning_rate, fused=FUSED)

    def learn(self, batch: Batch, targets: Tensor, remaining: float = 1.0) -> None:
        """`remaining` is the share of the run that is left. The learning rate falls with it."""
        q = self.network(batch.states)
        # All of Q is fitted to a copy of itself, in which each row's target stands at the action that was taken.
        wanted = q.detach().scatter(1, batch.actions[:, None], targets[:, None])
        nn.functional.mse_loss(q, wanted).backward()
        self.adam.param_groups[0]["lr"] = self.learning_rate * remaining
        self.adam.step()
        for parameter in self.parameters:
            parameter.grad = None
