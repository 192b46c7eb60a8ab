"""The parts and the mistakes that the three tabular updates share."""

from typing import Any

from grader.authoring import Task
from grader.parts import one_step
from grader.parts.formulas import targets
from grader.parts.mistakes import Advantage, EpisodeEnd, Form, Future, Optimiser, TableUpdate
from tables import Table

# What a transition calls the things that the library names for a batch.
NAMES: dict[str, Any] = {
    "states": "state",
    "actions": "action",
    "rewards": "reward",
    "next_states": "next_state",
    "next_actions": "next_action",
}


def store(q: Table, state: int, action: int, new: float) -> None:
    q[state, action] = new


def add_update(task: Task) -> None:
    """The task gives the table `q` that learns, and `future`."""
    task.define(
        targets.TARGET,
        rewards=lambda reward: reward,
        old=lambda q, state, action: q[state, action],
        new=lambda old, alpha, targets: old + alpha * (targets - old),
        result=store,
    )
    task.include(one_step.TARGET + one_step.NEXT_STATE, **NAMES)

    task.wrong(Form.NO_EFFECT, alpha=0)
    task.wrong(TableUpdate.LEARNING_RATE_FORGOTTEN, alpha=1)
    task.wrong(Optimiser.LEARNING_RATE_IGNORED, alpha=[0.01, 0.1, 0.5])
    task.wrong(TableUpdate.SWAPPED_ALPHA, alpha=lambda alpha: 1 - alpha)
    task.wrong(TableUpdate.ALPHA_AND_GAMMA_SWAPPED, alpha=lambda gamma: gamma, gamma=lambda alpha: alpha)
    task.wrong(Advantage.ERROR_REVERSED, alpha=lambda alpha: -alpha)

    task.wrong(TableUpdate.OLD_ESTIMATE_NOT_SUBTRACTED, new=lambda old, alpha, targets: old + alpha * targets)
    task.wrong(TableUpdate.OVERWRITTEN_BY_CORRECTION, new=lambda new, old: new - old)
    task.wrong(TableUpdate.OLD_ESTIMATE_COUNTED_TWICE, new=lambda new, old: new + old)
    task.wrong(TableUpdate.OLD_ESTIMATE_COUNTED_TWICE, new=lambda new, old, alpha: new - alpha * old)
    task.wrong(Advantage.BASELINE_DISCOUNTED, targets=lambda targets, old, gamma: targets + old - gamma * old)

    task.wrong(EpisodeEnd.BITWISE_NOT_ON_INTEGERS, mask=lambda terminated: ~int(terminated))
    task.wrong(EpisodeEnd.TRUNCATED_STEPS_WRONG, alpha=lambda alpha, truncated: 0 if truncated else alpha)
    task.wrong(EpisodeEnd.TERMINATED_STEPS_WRONG, alpha=lambda alpha, terminated: 0 if terminated else alpha)
    task.wrong(EpisodeEnd.TERMINATED_STEPS_WRONG, alpha=lambda alpha, terminated: 1 if terminated else alpha)
    task.wrong(EpisodeEnd.TERMINATED_STEPS_WRONG, targets=lambda targets, old, terminated: targets + old * terminated)

    task.wrong(TableUpdate.ZERO_SKIPPED, alpha=lambda alpha, action: alpha if action else 0)
    task.wrong(TableUpdate.ZERO_SKIPPED, alpha=lambda alpha, state: alpha if state else 0)
    task.wrong(TableUpdate.ZERO_SKIPPED, alpha=lambda alpha, state, action: alpha if state and action else 0)
    task.wrong(TableUpdate.ZERO_REWARD_SKIPPED, alpha=lambda alpha, reward: alpha if reward else 0)
    task.wrong(Future.NEXT_STATE_ZERO_AS_TERMINAL, future=lambda future, next_state: future if next_state else 0)
