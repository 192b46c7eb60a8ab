"""Q-learning and double Q-learning visit a casino.

From the door of a casino, one step leads inside. There the agent plays one of ten games, and the episode
ends. Every game loses 0.1 on average, with noise of standard deviation 1. So the door is worth -0.1.
"""

import numpy as np

from double_q_learning import double_q_update
from grader.experiments import Lines, Plot, main
from q_learning import q_learning_update
from tables import Transition

DOOR, INSIDE = 0, 1
GAMES, TRUE_VALUE = 10, -0.1
ALPHA, GAMMA = 0.1, 1.0
EPISODES, EVERY = 1000, 25

PLOT = Plot(
    title="What is it worth to enter a casino in which every game loses?",
    question="Each game's estimate is right on average. Work out roughly how large Q-learning's error at the door "
    "should be. Why does more experience not cure it? What would a smaller alpha change?",
    x=list(range(EVERY, EPISODES + 1, EVERY)),
    x_label="episodes",
    y_label="estimated value of the door",
    seeds=60,
    marks={"true value": TRUE_VALUE},
)


def run(seed: int) -> Lines:
    rng = np.random.default_rng(seed)
    single, first, second = np.zeros((3, 2, GAMES))
    plain, double = [], []
    for episode in range(1, EPISODES + 1):
        enter = Transition(DOOR, 0, 0.0, INSIDE, terminated=False, truncated=False)
        play = Transition(INSIDE, int(rng.integers(GAMES)), rng.normal(TRUE_VALUE), INSIDE, True, False)
        for transition in (enter, play):
            q_learning_update(single, transition, ALPHA, GAMMA)
            double_q_update(first, second, transition, bool(rng.random() < 0.5), ALPHA, GAMMA)
        if episode % EVERY == 0:
            plain.append(single[DOOR, 0])
            double.append((first[DOOR, 0] + second[DOOR, 0]) / 2)
    return {"Q-learning": plain, "double Q-learning": double}


if __name__ == "__main__":
    main(__name__)
