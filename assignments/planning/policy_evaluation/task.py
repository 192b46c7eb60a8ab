from statistics import fmean

import numpy as np
from numpy.random import Generator

from grader.authoring import Task
from grader.parts.mistakes import Expectation
from planning import Model, Policy, Values
from planning_cases import DRAWS, EDGES, Problem, allowed_error, strata
from planning_rules import OF_AN_ACTIONS_WORTH, OF_STOPPING, Planner


def with_a_policy(rng: Generator, problem: Problem) -> Problem:
    """Of very many actions, it takes some of the last."""
    P = problem["P"]
    return problem | {"policy": rng.choice(list(P[0])[-20:], size=len(P))}


task = Task(strata(with_a_policy), edges=strata(with_a_policy, EDGES), draws=DRAWS, tolerance=allowed_error)
task.equivalents = {
    "0.0 -> -1.0": "the sweeps may start from any values, and no move is less than 0",
    "0.0 -> 1.0": "the sweeps may start from any values",
    "np.array(values) -> values": "a list will do",
    "P -> policy": "they have the same length",
    "max: swap largest_move and abs(value - values[state])": "max is symmetric",
    "value - values[state] -> values[state] - value": "only the size of the move is used",
}
task.right(Planner(in_place=False).evaluate)


@task.right
def solved_exactly(P: Model, policy: Policy, gamma: float, tolerance: float) -> Values:
    moves, rewards = np.zeros((len(P), len(P))), np.zeros(len(P))
    for state in P:
        for probability, next_state, reward, terminated in P[state][policy[state]]:
            rewards[state] += probability * reward
            moves[state, next_state] += 0 if terminated else probability
    return np.asarray(np.linalg.solve(np.eye(len(P)) - gamma * moves, rewards), dtype=np.float64)


task.define(
    planner=lambda: Planner(),
    result=lambda planner, P, policy, gamma, tolerance: planner.evaluate(P, policy, gamma, tolerance),
)
task.include(OF_AN_ACTIONS_WORTH + OF_STOPPING)
task.wrong(Expectation.POLICY_IGNORED, result=Planner().sweep)
task.wrong(Expectation.ACTIONS_AVERAGED, result=Planner(best=fmean).sweep)
