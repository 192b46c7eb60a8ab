"""SARSA: learn the value of the policy you follow, exploration and all."""

import numpy as np  # noqa: F401 (an answer may want it)

from grader.agents import Log, main
from grader.worlds import make
from tables import Rates, Table, Tables, TableSettings, Transition, choose

SETTINGS = TableSettings()


def sarsa_update(q: Table, transition: Transition, next_action: int, alpha: float, gamma: float) -> None:
    """Update, in place, the one cell q[s, a] of a NumPy table.

        y = r                        if the episode terminated
        y = r + gamma * q[s', a']    otherwise, also when it was only truncated
        q[s, a] <- q[s, a] + alpha * (y - q[s, a])

    `next_action` is a': the action really taken next, greedy or not. s' may be s
    (Rummery and Niranjan, 1994).

    Input ranges:
        q: [states, actions]
        0 <= transition.state < states, 0 <= transition.next_state < states
        0 <= transition.action < actions
        0 <= next_action < actions
        0 <= alpha <= 1, 0 <= gamma <= 1
    """
    raise NotImplementedError("sarsa_update is not written yet.")


def build(settings: TableSettings) -> Tables:
    return Tables(settings)


def train(tables: Tables, settings: TableSettings, log: Log) -> None:
    (q,) = tables.q
    env = make(settings.world)
    rates = Rates(settings)
    state, _ = env.reset(seed=settings.seed)
    action = choose(q[state], rates.epsilon(state, episode=0))

    for step in range(settings.steps):
        next_state, reward, terminated, truncated, _ = env.step(action)
        transition = Transition(int(state), action, float(reward), int(next_state), terminated, truncated)
        # The next action is chosen before the update, which needs it, and is then really taken.
        next_action = choose(q[next_state], rates.epsilon(next_state, episode=len(log.returns)))
        sarsa_update(q, transition, next_action, rates.alpha(state, action), settings.gamma)

        state, action = next_state, next_action
        if terminated or truncated:
            state, _ = env.reset()
            action = choose(q[state], rates.epsilon(state, episode=len(log.returns)))
        log.step(reward, terminated or truncated)
        log.progress((step + 1) / settings.steps)


if __name__ == "__main__":
    main(__name__)
