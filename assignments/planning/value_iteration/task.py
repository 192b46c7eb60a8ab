from typing import Any

from grader.authoring import Task
from planning import Model, Policy, Values
from planning_cases import DRAWS, PROBLEMS, allowed_error, optimal_actions
from planning_mistakes import (
    OF_AN_ACTIONS_WORTH,
    OF_CHOOSING,
    OF_STOPPING,
    Planner,
    ResultsSwapped,
    TerminalIgnored,
    add_mistakes,
)

task = Task(
    strata=PROBLEMS,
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
task.right(Planner(in_place=False).value_iteration)


class LastOfTheBest(Planner):
    def choose(self, worths: list[float]) -> float:
        return max(action for action, worth in enumerate(worths) if worth == max(worths))


@task.right
def tighter_and_as_lists(P: Model, gamma: float, tolerance: float) -> tuple[Any, Any]:
    values, policy = LastOfTheBest().value_iteration(P, gamma, tolerance * (1 - gamma) / 10)
    return values.tolist(), policy.tolist()


class MeanForMax(Planner):
    """You value a state by the average of its actions. Value iteration takes the best."""

    def best(self, worths: list[float]) -> float:
        return sum(worths) / len(worths)


class MinForMax(Planner):
    """You value a state by its worst action, not its best."""

    def best(self, worths: list[float]) -> float:
        return min(worths)


class MaxClamped(Planner):
    """Your values never go below 0. When every action is bad, the best of them is negative."""

    def best(self, worths: list[float]) -> float:
        return max(0, *worths)


class PolicyIgnoresTermination(Planner):
    """Your values are right, but in choosing actions you add the next state's value to terminated outcomes too."""

    def policy_improvement(self, P: Model, values: Values, gamma: float) -> Policy:
        return TerminalIgnored().policy_improvement(P, values, gamma)


class PolicyNotDiscounted(Planner):
    """Your values are right, but in choosing actions you leave out gamma."""

    def policy_improvement(self, P: Model, values: Values, gamma: float) -> Policy:
        return super().policy_improvement(P, values, 1)


OWN: list[type[Planner]] = [MeanForMax, MinForMax, MaxClamped, PolicyIgnoresTermination, PolicyNotDiscounted]
add_mistakes(task, "value_iteration", [*OF_AN_ACTIONS_WORTH, *OF_CHOOSING, *OWN, ResultsSwapped])
add_mistakes(task, "value_iteration", OF_STOPPING, both_sweeps=True)
