"""The checks of a DQN. Each leans on what the ones before it have shown.

Each has three tries. The last trains longer, for an agent that is right but slow. In `test_values` any try may.
"""

from grader.checks import Trial

from . import exploration, lag, memory, values


def test_values(trial: Trial) -> None:
    """It learns the true Q-values of a small world."""
    values.examine(trial)


def test_exploration(trial: Trial) -> None:
    """It acts epsilon-greedily on its online network, and epsilon falls as the settings say."""
    exploration.examine(trial)


def test_target_network(trial: Trial) -> None:
    """Its targets come from a network that lags behind, and no gradient flows through them."""
    lag.examine(trial)


def test_memory(trial: Trial) -> None:
    """It learns from all of the latest `memory` transitions, and from no older ones."""
    memory.examine(trial)
