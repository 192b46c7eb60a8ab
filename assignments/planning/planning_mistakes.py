"""A planner whose every step can be replaced, and the mistakes that the planning tasks share.

A mistake is a subclass that changes one step. Its name is the mistake's id, and its docstring is for the student.
"""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from grader.authoring import Task
from planning import Model, Outcome, Policy, Values

MOST_ROUNDS = 20  # of policy iteration, in case a mistake makes it go round in circles


class Planner:
    """Right, as it stands."""

    def __init__(self, in_place: bool = True) -> None:
        self.in_place = in_place

    def term(self, outcome: Outcome, state: int, values: Any, gamma: float) -> float:
        probability, next_state, reward, terminated = outcome
        return float(probability * (reward if terminated else reward + gamma * values[next_state]))

    def worth(self, outcomes: list[Outcome], state: int, values: Any, gamma: float) -> float:
        return sum(self.term(outcome, state, values, gamma) for outcome in outcomes)

    def best(self, worths: list[float]) -> float:
        return max(worths)

    def choose(self, worths: list[float]) -> float:
        return worths.index(max(worths))

    def has_settled(self, moves: list[float], tolerance: float) -> bool:
        return max(map(abs, moves)) < tolerance

    def sweep_until_settled(self, P: Model, gamma: float, tolerance: float) -> Values:
        values = [0.0] * len(P)
        while True:
            before = values.copy()
            known = values if self.in_place else before
            for state, actions in P.items():
                values[state] = self.best([self.worth(outcomes, state, known, gamma) for outcomes in actions.values()])
            if self.has_settled([new - old for new, old in zip(values, before, strict=True)], tolerance):
                return np.array(values)

    def policy_evaluation(self, P: Model, policy: Policy, gamma: float, tolerance: float) -> Values:
        return self.sweep_until_settled({state: {0: P[state][policy[state]]} for state in P}, gamma, tolerance)

    def policy_improvement(self, P: Model, values: Values, gamma: float) -> Policy:
        worths = [[self.worth(outcomes, state, values, gamma) for outcomes in P[state].values()] for state in P]
        return np.array([self.choose(each) for each in worths])

    def policy_iteration(self, P: Model, gamma: float, tolerance: float) -> tuple[Any, Any]:
        policy = np.zeros(len(P), dtype=np.int64)
        for _ in range(MOST_ROUNDS):
            values = self.policy_evaluation(P, policy, gamma, tolerance)
            policy, before = self.policy_improvement(P, values, gamma), policy
            if self.is_stable(policy, before):
                break
        return values, policy

    def is_stable(self, policy: Policy, before: Policy) -> bool:
        return bool((policy == before).all())

    def value_iteration(self, P: Model, gamma: float, tolerance: float) -> tuple[Any, Any]:
        values = self.sweep_until_settled(P, gamma, tolerance)
        return values, self.policy_improvement(P, values, gamma)


def add_mistakes(task: Task, name: str, mistakes: Iterable[type[Planner]], both_sweeps: bool = False) -> None:
    """With `both_sweeps`, each is spelt twice, for mistakes whose numbers depend on how the sweeps are done."""
    for mistake in mistakes:
        id = re.sub(r"(?<!^)([A-Z])", r"_\1", mistake.__name__).lower()
        planners = [mistake(), mistake(in_place=False)] if both_sweeps else [mistake()]
        task.wrong(id, " ".join(str(mistake.__doc__).split()), *(getattr(planner, name) for planner in planners))


class TerminalIgnored(Planner):
    """You add the next state's value even where the outcome is terminated. Nothing follows such an outcome."""

    def term(self, outcome: Outcome, state: int, values: Any, gamma: float) -> float:
        return super().term((*outcome[:3], False), state, values, gamma)


class TerminalInverted(Planner):
    """You add the next state's value only where the outcome is terminated. It should be the other way round."""

    def term(self, outcome: Outcome, state: int, values: Any, gamma: float) -> float:
        return super().term((*outcome[:3], not outcome[3]), state, values, gamma)


class TerminalRewardDropped(Planner):
    """A terminated outcome counts for nothing in your sum. It has no future, but it still pays its reward."""

    def term(self, outcome: Outcome, state: int, values: Any, gamma: float) -> float:
        return 0 if outcome[3] else super().term(outcome, state, values, gamma)


class RewardNotWeighted(Planner):
    """You weight the next state's value by its probability, but not the reward. The probability covers both."""

    def term(self, outcome: Outcome, state: int, values: Any, gamma: float) -> float:
        probability, next_state, reward, terminated = outcome
        return reward + super().term((probability, next_state, 0, terminated), state, values, gamma)


class StateForNextState(Planner):
    """You use the value of the state itself, where the value of the next state belongs."""

    def term(self, outcome: Outcome, state: int, values: Any, gamma: float) -> float:
        probability, _, reward, terminated = outcome
        return super().term((probability, state, reward, terminated), state, values, gamma)


class FirstOutcomeOnly(Planner):
    """You look only at an action's first outcome. Its worth is a sum over all of them."""

    def worth(self, outcomes: list[Outcome], state: int, values: Any, gamma: float) -> float:
        return self.term((1, *outcomes[0][1:]), state, values, gamma)


class LastOutcomeOnly(Planner):
    """Only an action's last outcome counts. Is there an `=` where the terms should be added up?"""

    def worth(self, outcomes: list[Outcome], state: int, values: Any, gamma: float) -> float:
        return self.term(outcomes[-1], state, values, gamma)


class OutcomesEquallyLikely(Planner):
    """You average an action's outcomes as if they were equally likely. Each has its own probability."""

    def worth(self, outcomes: list[Outcome], state: int, values: Any, gamma: float) -> float:
        return super().worth([(1 / len(outcomes), *each[1:]) for each in outcomes], state, values, gamma)


class RepeatedOutcomeOverwritten(Planner):
    """Where a next state is listed twice, your later entry replaces the earlier one. Both count."""

    def worth(self, outcomes: list[Outcome], state: int, values: Any, gamma: float) -> float:
        return super().worth(list({each[1]: each for each in outcomes}.values()), state, values, gamma)


class RewardDiscounted(Planner):
    """You discount the reward too. It arrives now, so only what comes after it is discounted."""

    def term(self, outcome: Outcome, state: int, values: Any, gamma: float) -> float:
        probability, next_state, reward, terminated = outcome
        return super().term((probability, next_state, gamma * reward, terminated), state, values, gamma)


class OneSweep(Planner):
    """You stop after a single sweep. Go on until a whole sweep moves no value by `tolerance`."""

    def has_settled(self, moves: list[float], tolerance: float) -> bool:
        return True


class FallingValuesIgnored(Planner):
    """You stop while values are still falling. Measure each move by its size, whatever its sign."""

    def has_settled(self, moves: list[float], tolerance: float) -> bool:
        return max(moves) < tolerance


class LastStateDecides(Planner):
    """You stop when the last state's value has settled. It is the largest move of the whole sweep that counts."""

    def has_settled(self, moves: list[float], tolerance: float) -> bool:
        return abs(moves[-1]) < tolerance


class OneStateDecides(Planner):
    """You stop as soon as some state's value has settled. All of them must have."""

    def has_settled(self, moves: list[float], tolerance: float) -> bool:
        return min(map(abs, moves)) < tolerance


class WorstActionChosen(Planner):
    """Your policy takes the action that is worth least."""

    def choose(self, worths: list[float]) -> float:
        return worths.index(min(worths))


class ValueForAction(Planner):
    """Your policy holds what the best action is worth. It should hold that action's number."""

    def choose(self, worths: list[float]) -> float:
        return max(worths)


class BestStartsAtZero(Planner):
    """Your search for the best action starts from a worth of 0. When every action is bad, the best is negative."""

    def choose(self, worths: list[float]) -> float:
        return super().choose(worths) if max(worths) > 0 else 0


class ResultsSwapped(Planner):
    """You return the policy first. The docstring asks for `(values, policy)`."""

    def policy_iteration(self, P: Model, gamma: float, tolerance: float) -> tuple[Any, Any]:
        return super().policy_iteration(P, gamma, tolerance)[::-1]

    def value_iteration(self, P: Model, gamma: float, tolerance: float) -> tuple[Any, Any]:
        return super().value_iteration(P, gamma, tolerance)[::-1]


OF_AN_ACTIONS_WORTH: list[type[Planner]] = [
    TerminalIgnored,
    TerminalInverted,
    TerminalRewardDropped,
    RewardNotWeighted,
    RewardDiscounted,
    StateForNextState,
    FirstOutcomeOnly,
    LastOutcomeOnly,
    OutcomesEquallyLikely,
    RepeatedOutcomeOverwritten,
]
OF_STOPPING: list[type[Planner]] = [OneSweep, FallingValuesIgnored, LastStateDecides, OneStateDecides]
OF_CHOOSING: list[type[Planner]] = [WorstActionChosen, ValueForAction, BestStartsAtZero]
