"""One network learns with no target network, with a hard update and with a soft one (Baird, 1995).

Every one of seven states leads to the last, with a reward of 0, so every value is 0. The network is linear,
and each row of `STATES` is its input for one state.
"""

import copy
from collections.abc import Callable

import torch
from torch import nn

from batch import Batch, constant
from dqn import dqn_target
from grader.experiments import Lines, Plot, main
from soft_dqn import soft_update

STATES = torch.cat([2 * torch.eye(7), torch.ones(7, 1)], dim=1)
STATES[-1, -2:] = torch.tensor([1.0, 2.0])
GAMMA, LEARNING_RATE = 0.95, 0.1
UPDATES, COPY_EVERY, TAU = 1200, 40, 0.025

PLOT = Plot(
    title="Seven states that are all worth 0",
    question="Why do the values run away without a target network? "
    "With a hard update, by what factor do they shrink from one copy to the next, and why? "
    "Why is a copy every 2 updates no cure?",
    x=list(range(0, UPDATES + 1, COPY_EVERY)),
    x_label="updates",
    y_label="error of the values (root mean square)",
    seeds=8,
    is_logarithmic=True,
)

Follow = Callable[[nn.Module, nn.Module, int], None]


def errors(start: nn.Module, follow: Follow) -> list[float]:
    online, target = copy.deepcopy(start), copy.deepcopy(start)
    optimizer = torch.optim.SGD(online.parameters(), LEARNING_RATE)
    never = torch.zeros(len(STATES), dtype=torch.bool)
    batch = Batch(STATES, never.long(), never.float(), STATES[-1].repeat(len(STATES), 1), never, never)
    found = []
    for update in range(UPDATES + 1):
        values = online(STATES).squeeze(1)
        if update % COPY_EVERY == 0:
            found.append(values.square().mean().sqrt().item())
        optimizer.zero_grad()
        (values - constant(dqn_target(batch, online, target, GAMMA))).square().mean().backward()
        optimizer.step()
        follow(online, target, update)
    return found


def at_once(online: nn.Module, target: nn.Module, update: int) -> None:
    """A copy that is never behind is the same as no target network."""
    soft_update(online, target, 1.0)


def now_and_then(online: nn.Module, target: nn.Module, update: int) -> None:
    if (update + 1) % COPY_EVERY == 0:
        soft_update(online, target, 1.0)


def softly(online: nn.Module, target: nn.Module, update: int) -> None:
    soft_update(online, target, TAU)


def run(seed: int) -> Lines:
    start = nn.Linear(STATES.shape[1], 1, bias=False)
    nn.init.uniform_(start.weight, 0, 1)
    return {
        "no target network": errors(start, at_once),
        f"hard update, every {COPY_EVERY}": errors(start, now_and_then),
        f"soft update, tau {TAU}": errors(start, softly),
    }


if __name__ == "__main__":
    main(__name__)
