import numpy as np
from numpy.random import Generator

from grader.authoring import Task
from grader.parts.mistakes import EpisodeEnd, Form, Stopping
from planning import Model
from planning_cases import EDGES, Problem, allowed_error, error_bound, optimal_action_values, optimal_actions, strata
from planning_rules import NEVER_TERMINATED, Planner


def has_no_near_ties(P: Model, gamma: float, tolerance: float) -> bool:
    """Between two actions that are almost equally good, a right answer could flip for ever. Copies are harmless."""
    q = optimal_action_values(P, gamma, tolerance)
    margin = max(1e-3 * np.abs(q).max(), 20 * error_bound(gamma, tolerance))
    near = np.argwhere(q >= q.max(axis=1, keepdims=True) - margin).tolist()
    return all(P[state][action] == P[state][int(q[state].argmax())] for state, action in near)


def without_near_ties(rng: Generator, problem: Problem) -> Problem | None:
    return problem if has_no_near_ties(**problem) else None


task = Task(
    strata=strata(without_near_ties),
    edges=EDGES,
    promise=has_no_near_ties,
    draws=4,
    returns=["values", "policy"],
    tolerance=allowed_error,
    any_of={"policy": optimal_actions},
)
task.equivalents = {"zeros: drop dtype=np.int64": "0.0 finds the same entry of P as 0 does"}
task.right(Planner(in_place=False).iterate)

task.define(planner=lambda: Planner(), result=lambda planner, P, gamma, tolerance: planner.iterate(P, gamma, tolerance))
task.wrong(Stopping.ONE_ROUND, planner=Planner(is_stable=lambda kept: True))
task.wrong(Stopping.ONE_ACTION_DECIDES, planner=Planner(is_stable=np.any))
task.wrong(Stopping.LAST_ACTION_DECIDES, planner=Planner(is_stable=lambda kept: kept[-1]))
task.wrong(Stopping.NEVER_IMPROVED, planner=Planner(choose=lambda worths: 0))
task.wrong(EpisodeEnd.TERMINATION_IGNORED, P=NEVER_TERMINATED)
task.wrong(Form.RESULTS_SWAPPED, result=lambda result: result[::-1])
