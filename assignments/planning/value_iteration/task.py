from statistics import fmean
from typing import Any

import numpy as np

from grader.authoring import Task
from grader.parts.mistakes import Expectation, Form, Future
from planning import Model
from planning_cases import DRAWS, EDGES, PROBLEMS, allowed_error, optimal_actions
from planning_rules import NEVER_TERMINATED, OF_AN_ACTIONS_WORTH, OF_CHOOSING, OF_STOPPING, Planner

task = Task(
    strata=PROBLEMS,
    edges=EDGES,
    draws=DRAWS,
    returns=["values", "policy"],
    tolerance=allowed_error,
    any_of={"policy": optimal_actions},
)
task.equivalents = {
    "0.0 -> -1.0": "the sweeps may start from any values, and no move is less than 0",
    "0.0 -> 1.0": "the sweeps may start from any values",
    "np.array(values) -> values": "a list will do",
    "max: swap best and worth": "max is symmetric",
    "max: swap largest_move and abs(best - values[state])": "max is symmetric",
    "best - values[state] -> values[state] - best": "only the size of the move is used",
}


@task.right
def tighter_and_as_lists(P: Model, gamma: float, tolerance: float) -> tuple[Any, Any]:
    planner = Planner(in_place=False, choose=lambda worths: len(worths) - 1 - np.argmax(worths[::-1]))
    values = planner.sweep(P, gamma, tolerance * (1 - gamma) / 10)
    return values.tolist(), planner.improve(P, values, gamma).tolist()


task.define(
    planner=lambda: Planner(),
    values=lambda planner, P, gamma, tolerance: planner.sweep(P, gamma, tolerance),
    policy=lambda planner, P, values, gamma: planner.improve(P, values, gamma),
    result=lambda values, policy: (values, policy),
)
task.include(OF_AN_ACTIONS_WORTH + OF_CHOOSING + OF_STOPPING)
task.wrong(Future.MEAN_FOR_MAX, planner=Planner(best=fmean))
task.wrong(Future.MIN_FOR_MAX, planner=Planner(best=min))
task.wrong(Future.MAX_CLAMPED, planner=Planner(best=lambda worths: max(0, *worths)))
task.wrong(Expectation.POLICY_IGNORES_TERMINATION, P=NEVER_TERMINATED, values=lambda values: values)
task.wrong(Expectation.POLICY_NOT_DISCOUNTED, gamma=1, values=lambda values: values)
task.wrong(Form.RESULTS_SWAPPED, result=lambda result: result[::-1])
