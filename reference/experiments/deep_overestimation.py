"""DQN and Double DQN, in a world where nothing is worth anything.

The agent wanders for ever among five rooms. Each of ten actions gives a reward of mean 0 and standard
deviation 1, so every action in every room is worth exactly 0.
"""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from batch import Batch, constant
from double_dqn import double_q_target
from dqn import dqn_target
from dqn_machinery import Learner
from grader.experiments import Lines, Plot, main

ROOMS, ACTIONS, GAMMA = torch.eye(5), 10, 0.9
UPDATES, COPY_EVERY, BATCH_SIZE = 800, 40, 32

PLOT = Plot(
    title="Estimates in a world where nothing is worth anything",
    question="Where does DQN's error come from, and why does it grow with each copy of the target network? "
    "Double DQN's is smaller, but not 0. Why not?",
    x=list(range(COPY_EVERY, UPDATES + 1, COPY_EVERY)),
    x_label="updates",
    y_label="mean estimate of Q",
    seeds=10,
    marks={"true value": 0},
)


def wander() -> Batch:
    rooms, next_rooms = ROOMS[torch.randint(len(ROOMS), (2, BATCH_SIZE))]
    never = torch.zeros(BATCH_SIZE, dtype=torch.bool)
    return Batch(rooms, torch.randint(ACTIONS, (BATCH_SIZE,)), torch.randn(BATCH_SIZE), next_rooms, never, never)


def estimates(rule: Callable[[Batch, nn.Module, nn.Module, float], Tensor]) -> list[float]:
    online = nn.Sequential(nn.Linear(len(ROOMS), 32), nn.ReLU(), nn.Linear(32, ACTIONS))
    target = copy.deepcopy(online)
    learner = Learner(online, 0.02)
    found = []
    for update in range(1, UPDATES + 1):
        batch = wander()
        learner.learn(batch, constant(rule(batch, online, target, GAMMA)))
        if update % COPY_EVERY == 0:
            target = copy.deepcopy(online)
            found.append(online(ROOMS).mean().item())
    return found


def run(seed: int) -> Lines:
    return {"DQN": estimates(dqn_target), "Double DQN": estimates(double_q_target)}


if __name__ == "__main__":
    main(__name__)
