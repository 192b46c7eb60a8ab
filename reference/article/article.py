"""The `article` preset: the recipe of "Learn Reinforcement Learning (3)" (greentec.github.io, 2019).

One world, a convolutional network on the raw window, and actions drawn from softmax(Q). The rules are
the course's, so the faults in the article's code are absent. Its three improvements are three settings:
`learn_every`, `initialisation` and `update`.
"""

import copy
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from batch import as_batch, constant
from deep_sarsa import sarsa_target
from double_dqn import double_q_target
from dqn import dqn_target
from dqn_machinery import History, Learner
from dueling_dqn import combined
from glorot import glorot_init
from grader.agents import Log
from grader.worlds import make_many
from networks import Network
from soft_dqn import soft_update


@dataclass(frozen=True)
class Recipe:
    world: Literal["ballfind3"] = "ballfind3"
    seed: int = 0
    episodes: int = 2000
    rule: Literal["dqn", "double", "sarsa"] = "dqn"
    dueling: bool = False
    learn_every: int = 1
    initialisation: Literal["glorot", "normal"] = "glorot"
    update: Literal["soft", "hard"] = "soft"
    learning_rate: float = 1e-4
    gamma: float = 0.99
    tau: float = 0.001
    memory: int = 50_000
    learning_starts: int = 1000
    batch_size: int = 64
    epsilon_start: float = 0.3
    epsilon_decay: float = 0.99  # for each episode


PRESET = {
    "dqn": Recipe(learn_every=10, initialisation="normal", update="hard"),
    "soft_dqn": Recipe(),
    "double_dqn": Recipe(rule="double"),
    "dueling_dqn": Recipe(dueling=True),
    "dueling_double_dqn": Recipe(rule="double", dueling=True),
    "deep_sarsa": Recipe(rule="sarsa"),
}


class Convolutional(Network):
    def __init__(self, dueling: bool) -> None:
        super().__init__("ballfind3")
        self.features = nn.Sequential(
            nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Conv2d(8, 16, 3), nn.ReLU(), nn.Conv2d(16, 32, 3), nn.ReLU(),
            nn.Flatten(-3),
        )  # fmt: skip
        self.streams = nn.ModuleList(
            nn.Sequential(nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, outputs))
            for outputs in ([1, self.actions] if dueling else [self.actions])
        )

    def encode(self, windows: NDArray[np.uint8]) -> Tensor:
        return torch.from_numpy(windows[:, None].astype(np.float32))

    def forward(self, states: Tensor) -> Tensor:
        features = self.features(states)
        outputs: list[Tensor] = [stream(features) for stream in self.streams]
        return combined(torch.cat(outputs, dim=-1)) if len(outputs) == 2 else outputs[0]


def build(recipe: Recipe) -> Network:
    network = Convolutional(recipe.dueling)
    glorot_init(network)
    if recipe.initialisation == "normal":  # in the article, that leaves the output layers as they are
        outputs = [list(stream.children())[-1] for stream in network.streams]
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer not in outputs:
                nn.init.normal_(layer.weight, std=0.05)
    return network


def choose(network: Network, states: Tensor, epsilon: float) -> Tensor:
    if torch.rand(()) < epsilon:
        return torch.randint(network.actions, (1,))
    with torch.no_grad():
        return torch.multinomial(network(states).softmax(dim=1), 1)[0]


def train(online: Network, recipe: Recipe, log: Log) -> None:
    env = make_many(recipe.world, 1)
    target = copy.deepcopy(online)
    learner = Learner(online, recipe.learning_rate)
    history = History(recipe.memory, worlds=1)
    target_rule = double_q_target if recipe.rule == "double" else dqn_target
    step = 0

    for episode in range(recipe.episodes):
        epsilon = recipe.epsilon_start * recipe.epsilon_decay**episode
        observations, _ = env.reset(seed=recipe.seed if episode == 0 else None)
        state = online.encode(observations)
        action = choose(online, state, epsilon)
        ended = False
        while not ended:
            observations, reward, terminated, truncated, _ = env.step(action.numpy())
            latest = as_batch(state, action, reward, online.encode(observations), terminated, truncated)
            state = latest.next_states
            action = choose(online, state, epsilon)
            ended = bool(terminated[0] or truncated[0])
            log.step(reward[0], ended)
            if recipe.rule == "sarsa":
                learner.learn(latest, constant(sarsa_target(latest, action, online, recipe.gamma)))
                continue
            history.record(step, latest)
            step += 1
            if step >= recipe.learning_starts and step % recipe.learn_every == 0:
                batch = history.at(torch.randint(history.filled, (min(recipe.batch_size, history.filled),)))
                learner.learn(batch, constant(target_rule(batch, online, target, recipe.gamma)))
                if recipe.update == "soft":
                    soft_update(online, target, recipe.tau)
        if recipe.update == "hard":
            target = copy.deepcopy(online)
        log.progress((episode + 1) / recipe.episodes)
