import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from grader.authoring import Task, halves
from grader.parts.mistakes import Discount, Expectation, Future, Rewards
from planning import Model, Values
from planning_cases import DRAWS, EDGES, Problem, action_values, best_within, largest_reward, model, strata
from planning_rules import OF_AN_ACTIONS_WORTH, OF_CHOOSING, Planner, each_outcome


def with_values(rng: Generator, problem: Problem) -> Problem:
    """The values are of the size of the rewards, unless those are ordinary."""
    P = problem["P"]
    size = largest_reward(P)
    scale = size / 8 if size > 1e6 or 0 < size < 1e-3 else 1
    return {"P": P, "values": scale * halves(rng, len(P), 1)[:, 0], "gamma": problem["gamma"]}


def many_states(rng: Generator) -> Problem:
    """A small error seldom changes the best action of any one state, so here it gets many chances."""
    table = model(rng, states=20, actions=3, outcomes=3, ending=0.3)
    for actions in list(table.values())[::2]:
        actions[0] = [(probability, actions[0][0][1], *rest) for probability, _, *rest in actions[0]]  # type: ignore[misc]
    return {"P": table, "values": halves(rng, 20), "gamma": rng.choice([0.4, 0.6])}


def some_zeros(rng: Generator) -> Problem:
    problem = many_states(rng)
    problem["values"][::2] = 0
    return problem


def nearly_tied(rng: Generator) -> Problem:
    rewards = [1 + 0.001 * rng.permutation(3) for _ in range(3)]
    table = {state: {action: [(1.0, 0, rewards[state][action], False)] for action in range(3)} for state in range(3)}
    return {"P": table, "values": halves(rng, 3), "gamma": 0.8}


def greedy_actions(P: Model, values: Values, gamma: float) -> NDArray[np.bool_]:
    return best_within(action_values(P, values, gamma), 1e-5 * largest_reward(P))


task = Task(
    strata={"there are many states": many_states, "actions are nearly tied": nearly_tied} | strata(with_values),
    edges=strata(with_values, EDGES) | {"some values are 0": some_zeros},
    draws=DRAWS,
    any_of=greedy_actions,
)
task.equivalents = {"P -> values": "they have the same length"}


@task.right
def last_of_the_best(P: Model, values: Values, gamma: float) -> list[int]:
    return [int(np.flatnonzero(row == row.max())[-1]) for row in action_values(P, values, gamma)]


task.define(planner=lambda: Planner(), result=lambda planner, P, values, gamma: planner.improve(P, values, gamma))
task.include(OF_AN_ACTIONS_WORTH + OF_CHOOSING)
task.wrong(Discount.GAMMA_OMITTED, gamma=1)
task.wrong(Future.FUTURE_OMITTED, gamma=0)
task.wrong(Rewards.REWARD_OMITTED, P=each_outcome(reward=0))
task.wrong(Expectation.PROBABILITY_OMITTED, P=each_outcome(probability=1))
