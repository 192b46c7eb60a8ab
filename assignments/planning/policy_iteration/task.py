from typing import Any

import numpy as np
from numpy.random import Generator

from grader.authoring import Task
from planning import Model, Policy
from planning_cases import Problem, allowed_error, error_bound, optimal_action_values, optimal_actions, strata
from planning_mistakes import Planner, ResultsSwapped, TerminalIgnored, add_mistakes


def without_near_ties(rng: Generator, problem: Problem) -> Problem | None:
    """Between two actions that are almost equally good, a right answer could flip for ever. Copies are harmless."""
    P, gamma = problem["P"], problem["gamma"]
    q = optimal_action_values(P, gamma)
    margin = max(0.005, 20 * error_bound(gamma, problem["tolerance"]))
    for state, action in np.argwhere(q >= q.max(axis=1, keepdims=True) - margin).tolist():
        if P[state][action] != P[state][int(q[state].argmax())]:
            return None
    return problem


task = Task(
    strata=strata(without_near_ties),
    draws=5,
    returns=["values", "policy"],
    tolerance=allowed_error,
    any_of={"policy": optimal_actions},
)
task.equivalents = {"zeros: drop dtype=np.int64": "0.0 finds the same entry of P as 0 does"}
task.right(Planner(in_place=False).policy_iteration)


class OneRound(Planner):
    """You evaluate and improve only once. Go on until the policy no longer changes."""

    def is_stable(self, policy: Policy, before: Policy) -> bool:
        return True


class OneActionDecides(Planner):
    """You stop as soon as some state keeps its action. Every state must keep its own."""

    def is_stable(self, policy: Policy, before: Policy) -> bool:
        return bool((policy == before).any())


class LastActionDecides(Planner):
    """You stop when the last state keeps its action. Every state must keep its own."""

    def is_stable(self, policy: Policy, before: Policy) -> bool:
        return bool(policy[-1] == before[-1])


class NeverImproved(Planner):
    """You return the policy that you started from, without improving it."""

    def policy_iteration(self, P: Model, gamma: float, tolerance: float) -> tuple[Any, Any]:
        policy = np.zeros(len(P), dtype=np.int64)
        return self.policy_evaluation(P, policy, gamma, tolerance), policy


OWN: list[type[Planner]] = [OneRound, OneActionDecides, LastActionDecides, NeverImproved]
add_mistakes(task, "policy_iteration", [*OWN, TerminalIgnored, ResultsSwapped])
