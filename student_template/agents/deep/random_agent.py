"""The yardstick: an agent that moves at random and learns nothing."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from grader.agents import Log, main
from grader.worlds import make_many
from networks import Network
from settings import Settings

SETTINGS = Settings(steps=3000)


class Dice(Network):
    estimates_values = False

    def scores(self, observations: NDArray[Any]) -> NDArray[Any]:
        return np.random.random((len(observations), self.actions))


def build(settings: Settings) -> Network:
    return Dice(settings.world)


def train(dice: Network, settings: Settings, log: Log) -> None:
    env = make_many(settings.world, settings.worlds)
    env.reset(seed=settings.seed)
    for step in range(settings.steps):
        actions = torch.randint(dice.actions, (settings.worlds,))
        _, rewards, terminated, truncated, _ = env.step(actions.numpy())
        ended = terminated | truncated
        if ended.any():
            env.reset(options={"reset_mask": ended})
        log.step(rewards, ended)
        log.progress((step + 1) / settings.steps)


if __name__ == "__main__":
    main(__name__)
