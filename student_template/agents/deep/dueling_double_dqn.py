"""Dueling Double DQN: the dueling network, trained on the Double DQN target."""

import double_dqn
from dueling_dqn import DuelingNetwork
from glorot import initialised
from grader.agents import Log, main
from networks import Network
from settings import Settings

SETTINGS = Settings(steps=900, learning_rate=2.5e-3)


def build(settings: Settings) -> Network:
    return initialised(DuelingNetwork(settings.world, settings.hidden), settings.initialisation)


def train(online: Network, settings: Settings, log: Log) -> None:
    double_dqn.train(online, settings, log)


if __name__ == "__main__":
    main(__name__)
