import numpy as np
from numpy.random import Generator

from grader.authoring import Task
from planning import Model, Policy, Values
from planning_cases import DRAWS, Problem, allowed_error, strata
from planning_mistakes import OF_AN_ACTIONS_WORTH, OF_STOPPING, Planner, add_mistakes


def with_a_policy(rng: Generator, problem: Problem) -> Problem:
    P = problem["P"]
    return problem | {"policy": rng.integers(len(P[0]), size=len(P))}


task = Task(strata=strata(with_a_policy), draws=DRAWS, tolerance=allowed_error)
task.equivalents = {
    "0.0 -> -1.0": "the sweeps may start from any values, and no move is less than 0",
    "0.0 -> 1.0": "the sweeps may start from any values",
    "np.array(values) -> values": "a list will do",
    "P -> policy": "they have the same length",
    "max: swap largest_move and abs(value - values[state])": "max is symmetric",
    "value - values[state] -> values[state] - value": "only the size of the move is used",
}
task.right(Planner(in_place=False).policy_evaluation)


@task.right
def solved_exactly(P: Model, policy: Policy, gamma: float, tolerance: float) -> Values:
    moves, rewards = np.zeros((len(P), len(P))), np.zeros(len(P))
    for state in P:
        for probability, next_state, reward, terminated in P[state][policy[state]]:
            rewards[state] += probability * reward
            moves[state, next_state] += 0 if terminated else probability
    return np.asarray(np.linalg.solve(np.eye(len(P)) - gamma * moves, rewards), dtype=np.float64)


class PolicyIgnored(Planner):
    """You value each state by its best action. Evaluate the action that the policy takes, good or bad."""

    def policy_evaluation(self, P: Model, policy: Policy, gamma: float, tolerance: float) -> Values:
        return self.sweep_until_settled(P, gamma, tolerance)


class ActionsAveraged(PolicyIgnored):
    """You average over all the actions. The policy takes just one in each state, `policy[s]`."""

    def best(self, worths: list[float]) -> float:
        return sum(worths) / len(worths)


add_mistakes(task, "policy_evaluation", [*OF_AN_ACTIONS_WORTH, PolicyIgnored, ActionsAveraged])
add_mistakes(task, "policy_evaluation", OF_STOPPING, both_sweeps=True)
