"""The same DQN on ballfind3, from three kinds of starting weights."""

import dataclasses

import soft_dqn
from grader.agents import Log
from grader.experiments import Lines, Plot, main
from grader.worlds import BallFind3
from grader.worlds.evaluation import mean_return
from settings import Settings

LOOKS, EPISODES = 5, 200

PLOT = Plot(
    title="One DQN on ballfind3, from three kinds of starting weights",
    question="Why does the network of zeros never improve, however long it trains? About how large are the first "
    "Q-values with standard deviation 1, and how large are the rewards?",
    x=[100 * (look + 1) / LOOKS for look in range(LOOKS)],
    x_label="share of the training (%)",
    y_label="return on unseen episodes",
    seeds=5,
    marks={"the ceiling": 2.02},
)


def returns(settings: Settings) -> list[float]:
    online, found = soft_dqn.build(settings), list[float]()

    def look(fraction: float) -> None:
        if fraction * LOOKS >= len(found) + 1:
            found.append(mean_return(BallFind3(EPISODES, settings.seed + 1), online.scores))

    soft_dqn.train(online, settings, Log(look))
    return found


def run(seed: int) -> Lines:
    settings = Settings(seed=seed, steps=500)
    return {
        "Glorot": returns(settings),
        "normal, standard deviation 1": returns(dataclasses.replace(settings, initialisation="normal")),
        "zeros": returns(dataclasses.replace(settings, initialisation="zeros")),
    }


if __name__ == "__main__":
    main(__name__)
