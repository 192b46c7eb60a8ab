"""Q-learning believes its own luck, and double Q-learning does not.

This is van Hasselt's experiment (2010). Run this file to see both estimates of the start's value.
"""

import dataclasses
from collections.abc import Callable

import numpy as np

import double_q_learning
import q_learning
from grader.agents import Log, seed_everything
from tables import Tables, TableSettings

NOISY = TableSettings(world="noisy", steps=10_000, gamma=0.95, by_counts=True)
# Four steps that give -1 on average, then +5.
TRUE_VALUE = 5 * NOISY.gamma**4 - sum(NOISY.gamma**step for step in range(4))


def show(
    single: Callable[..., None] = q_learning.q_learning_update,
    double: Callable[..., None] = double_q_learning.double_q_update,
    runs: int = 15,
) -> None:
    """Train with each update on several seeds, and print the highest value in the start's row."""

    def estimate(count: int, seed: int) -> float:
        settings = dataclasses.replace(NOISY, seed=seed)
        tables = Tables(settings, count)
        seed_everything(seed)
        if count == 1:
            q_learning.train(tables, settings, Log(), single)
        else:
            double_q_learning.train(tables, settings, Log(), double)
        return float(tables.scores(np.array([0])).max())

    print(f"The start's value after {NOISY.steps:,} steps, as the mean of {runs} runs:")
    print(f"  true value         {TRUE_VALUE:+6.2f}")
    for name, count in [("Q-learning", 1), ("double Q-learning", 2)]:
        try:
            found = [estimate(count, seed) for seed in range(runs)]
        except NotImplementedError as stub:
            print(f"  {stub}")
        else:
            print(f"  {name:18} {np.mean(found):+6.2f}   (standard error {np.std(found) / runs**0.5:.2f})")


if __name__ == "__main__":
    show()
