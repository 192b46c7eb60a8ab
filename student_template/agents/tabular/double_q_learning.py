"""Double Q-learning: two tables, so that a lucky estimate is seldom both chosen and believed."""

import random
from collections.abc import Callable

import numpy as np  # noqa: F401 (an answer may want it)

from grader.agents import Log, main
from grader.worlds import make
from tables import Rates, Table, Tables, TableSettings, Transition, choose

SETTINGS = TableSettings(steps=25_000)


def double_q_update(
    first: Table, second: Table, transition: Transition, update_first: bool, alpha: float, gamma: float
) -> None:
    """Update, in place, one cell of one of two NumPy tables.

    The coin has been tossed for you. The learner is `first` if `update_first`, and otherwise `second`;
    the other table is not changed.

        a* = argmax_b learner[s', b]      among tied actions, any will do
        y  = r                            if the episode terminated
        y  = r + gamma * other[s', a*]    otherwise, also when it was only truncated
        learner[s, a] <- learner[s, a] + alpha * (y - learner[s, a])

    s' may be s (van Hasselt, 2010).

    Input ranges:
        first, second: [states, actions]
        0 <= transition.state < states, 0 <= transition.next_state < states
        0 <= transition.action < actions
        0 <= alpha <= 1, 0 <= gamma <= 1
    """
    raise NotImplementedError("double_q_update is not written yet.")


def build(settings: TableSettings) -> Tables:
    return Tables(settings, count=2)


def train(tables: Tables, settings: TableSettings, log: Log, update: Callable[..., None] = double_q_update) -> None:
    first, second = tables.q
    env = make(settings.world)
    rates = Rates(settings)
    state, _ = env.reset(seed=settings.seed)

    for step in range(settings.steps):
        action = choose(first[state] + second[state], rates.epsilon(state, episode=len(log.returns)))
        next_state, reward, terminated, truncated, _ = env.step(action)
        transition = Transition(int(state), action, float(reward), int(next_state), terminated, truncated)
        update_first = random.random() < 0.5
        update(first, second, transition, update_first, rates.alpha(state, action, update_first), settings.gamma)

        state = next_state
        if terminated or truncated:
            state, _ = env.reset()
        log.step(reward, terminated or truncated)
        log.progress((step + 1) / settings.steps)


if __name__ == "__main__":
    main(__name__)
