"""DQN with a soft update, on settings of your own and a fixed budget of experience."""

import soft_dqn
from glorot import initialised
from grader.agents import Log, changed, main
from networks import Network, Perceptron
from settings import Settings

# 32 copies of the world take 500 steps each. The autograder uses its own copy of this file.
BUDGET = Settings(world="errands", worlds=32, steps=500, epsilon_end=0.3, exploration=0.5)
LARGEST = {"batch_size": 512, "memory": 100_000}
TUNABLE = ["learn_every", "learning_rate", "batch_size", "gamma", "tau", "memory", "initialisation"]


def tuned_settings() -> dict[str, float | str]:
    """Return your settings, as a dictionary with exactly these keys.

    learn_every       steps of the 32 worlds between updates: a whole number, at least 1
    learning_rate     Adam's rate at the start, from 0 to 1; it falls to 0 over the run
    batch_size        transitions in each update: a whole number from 1 to 512
    gamma             the discount, from 0 to 1
    tau               how far the target network follows after each update, from 0 to 1
    memory            transitions that replay holds: a whole number from 1 to 100,000
    initialisation    "glorot", "normal" (standard deviation 1) or "zeros"
    """
    return {
        "learn_every": 12,
        "learning_rate": 0.01,
        "batch_size": 128,
        "gamma": 0.8,
        "tau": 0.04,
        "memory": 10_000,
        "initialisation": "zeros",
    }


def within_budget(choices: dict[str, float | str]) -> Settings:
    """The budget with these choices filled in. Raises ValueError if they are not allowed."""
    if not isinstance(choices, dict) or set(choices) != set(TUNABLE):
        raise ValueError(f"Return a dictionary with exactly these keys: {', '.join(TUNABLE)}.")
    settings: Settings = changed(BUDGET, choices)
    for name, largest in LARGEST.items():
        if getattr(settings, name) > largest:
            raise ValueError(f"{name} must be at most {largest:,}.")
    return settings


def make_settings() -> Settings:
    return within_budget(tuned_settings())


def build(settings: Settings) -> Network:
    return initialised(Perceptron(settings.world, settings.hidden), settings.initialisation)


def train(online: Network, settings: Settings, log: Log) -> None:
    soft_dqn.train(online, settings, log)


if __name__ == "__main__":
    main(__name__)
