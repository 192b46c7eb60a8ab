"""Q-learning: learn the value of the best policy, whatever policy you follow."""

from collections.abc import Callable

import numpy as np  # noqa: F401 (an answer may want it)

from grader.agents import Log, main
from grader.worlds import make
from tables import Rates, Table, Tables, TableSettings, Transition, choose

SETTINGS = TableSettings()


def q_learning_update(q: Table, transition: Transition, alpha: float, gamma: float) -> None:
    """Update, in place, the one cell q[s, a] of a NumPy table.

        y = r                              if the episode terminated
        y = r + gamma * max_b q[s', b]     otherwise, also when it was only truncated
        q[s, a] <- q[s, a] + alpha * (y - q[s, a])

    s' may be s (Watkins, 1989).

    Input ranges:
        q: [states, actions]
        0 <= transition.state < states, 0 <= transition.next_state < states
        0 <= transition.action < actions
        0 <= alpha <= 1, 0 <= gamma <= 1
    """
    raise NotImplementedError("q_learning_update is not written yet.")


def build(settings: TableSettings) -> Tables:
    return Tables(settings)


def train(tables: Tables, settings: TableSettings, log: Log, update: Callable[..., None] = q_learning_update) -> None:
    (q,) = tables.q
    env = make(settings.world)
    rates = Rates(settings)
    state, _ = env.reset(seed=settings.seed)

    for step in range(settings.steps):
        action = choose(q[state], rates.epsilon(state, episode=len(log.returns)))
        next_state, reward, terminated, truncated, _ = env.step(action)
        transition = Transition(int(state), action, float(reward), int(next_state), terminated, truncated)
        update(q, transition, rates.alpha(state, action), settings.gamma)

        state = next_state
        if terminated or truncated:
            state, _ = env.reset()
        log.step(reward, terminated or truncated)
        log.progress((step + 1) / settings.steps)


if __name__ == "__main__":
    main(__name__)
