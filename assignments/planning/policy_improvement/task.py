from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from grader.authoring import Task, halves
from planning import Model, Outcome, Values
from planning_cases import DRAWS, Problem, action_values, best_within, model, strata
from planning_mistakes import OF_AN_ACTIONS_WORTH, OF_CHOOSING, Planner, add_mistakes


def with_values(rng: Generator, problem: Problem) -> Problem:
    return {"P": problem["P"], "values": halves(rng, len(problem["P"])), "gamma": problem["gamma"]}


def many_states(rng: Generator) -> Problem:
    """A small error seldom changes the best action of any one state, so here it gets many chances."""
    table = model(rng, states=20, actions=3, outcomes=3, ending=0.3)
    for actions in list(table.values())[::2]:
        actions[0] = [(probability, actions[0][0][1], *rest) for probability, _, *rest in actions[0]]  # type: ignore[misc]
    return {"P": table, "values": halves(rng, 20), "gamma": rng.choice([0.4, 0.6])}


def nearly_tied(rng: Generator) -> Problem:
    rewards = [1 + 0.001 * rng.permutation(3) for _ in range(3)]
    table = {state: {action: [(1.0, 0, rewards[state][action], False)] for action in range(3)} for state in range(3)}
    return {"P": table, "values": halves(rng, 3), "gamma": 0.8}


def greedy_actions(P: Model, values: Values, gamma: float) -> NDArray[np.bool_]:
    return best_within(action_values(P, values, gamma), 0)


task = Task(
    strata=strata(with_values) | {"there are many states": many_states, "actions are nearly tied": nearly_tied},
    draws=DRAWS,
    any_of=greedy_actions,
)
task.equivalents = {"P -> values": "they have the same length"}


@task.right
def last_of_the_best(P: Model, values: Values, gamma: float) -> list[int]:
    return [int(np.flatnonzero(row == row.max())[-1]) for row in action_values(P, values, gamma)]


class GammaOmitted(Planner):
    """The next state's value is not discounted. Where does gamma come in?"""

    def term(self, outcome: Outcome, state: int, values: Any, gamma: float) -> float:
        return super().term(outcome, state, values, 1)


class RewardOmitted(Planner):
    """You compare actions only by where they lead. The reward on the way counts too."""

    def term(self, outcome: Outcome, state: int, values: Any, gamma: float) -> float:
        probability, next_state, _, terminated = outcome
        return super().term((probability, next_state, 0, terminated), state, values, gamma)


class ProbabilityOmitted(Planner):
    """You add up an action's outcomes without weighting each by its probability."""

    def term(self, outcome: Outcome, state: int, values: Any, gamma: float) -> float:
        return super().term((1, *outcome[1:]), state, values, gamma)


class FutureIgnored(Planner):
    """You compare actions only by their rewards. Where they lead counts too."""

    def term(self, outcome: Outcome, state: int, values: Any, gamma: float) -> float:
        return super().term(outcome, state, values, 0)


OWN: list[type[Planner]] = [GammaOmitted, RewardOmitted, ProbabilityOmitted, FutureIgnored]
add_mistakes(task, "policy_improvement", [*OF_AN_ACTIONS_WORTH, *OF_CHOOSING, *OWN])
