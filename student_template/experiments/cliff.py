"""SARSA and Q-learning beside a cliff (Sutton and Barto, 2018, example 6.6).

The shortest way to the goal, 13 steps at -1 each, runs along the edge. A step over it gives -100.
Both agents take a random action one time in ten, to the very end.
"""

import numpy as np

import q_learning
import sarsa
from grader.agents import Log
from grader.experiments import Lines, Plot, main
from tables import Tables, TableSettings

PARTS = 8

PLOT = Plot(
    title="SARSA and Q-learning beside a cliff",
    question="Q-learning learns the values of the best policy. Why, then, does it earn less than SARSA here? "
    "Which would earn more if both stopped exploring?",
    x=[100 * (part + 1) / PARTS for part in range(PARTS)],
    x_label="share of the training episodes (%)",
    y_label="return while exploring",
    seeds=16,
    marks={"the shortest way, without exploring": -13},
    y_limits=(-120, 0),
)


def run(seed: int) -> Lines:
    settings = TableSettings(
        world="CliffWalking-v1", seed=seed, steps=12_000, gamma=1.0, alpha=0.3, epsilon_start=0.1, epsilon_decay=1.0
    )
    logs = {"Q-learning": Log(), "SARSA": Log()}
    q_learning.train(Tables(settings), settings, logs["Q-learning"])
    sarsa.train(Tables(settings), settings, logs["SARSA"])
    return {name: [float(part.mean()) for part in np.array_split(log.returns, PARTS)] for name, log in logs.items()}


if __name__ == "__main__":
    main(__name__)
