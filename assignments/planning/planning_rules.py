"""A planner whose every step can be replaced, and the mistakes that the planning tasks share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.parts.mistakes import Discount, EpisodeEnd, Expectation, Future, Greedy, Stopping
from grader.parts.spelling import Spellings, Working, alternatives
from planning import Model, Outcome, Policy, Values
from planning_cases import worth

MOST_ROUNDS = 60  # of policy iteration, in case a mistake makes it go round in circles


@dataclass(frozen=True)
class Planner:
    """Right, as it stands."""

    best: Callable[[list[float]], float] = max  # a state's value, from the worth of each action
    choose: Callable[[list[float]], Any] = np.argmax
    measure: Callable[[list[float]], float] = lambda moves: max(map(abs, moves))  # held against the tolerance
    is_stable: Callable[[Any], Any] = np.all  # from whether each state has kept its action
    in_place: bool = True

    def sweep(self, P: Model, gamma: float, tolerance: float, start: Values | None = None) -> Values:
        values = [0.0] * len(P) if start is None else start.tolist()
        while True:
            before = values.copy()
            known = values if self.in_place else before
            for state, actions in P.items():
                values[state] = self.best([worth(outcomes, known, gamma) for outcomes in actions.values()])
            if self.measure([new - old for new, old in zip(values, before, strict=True)]) < tolerance:
                return np.array(values)

    def evaluate(self, P: Model, policy: Policy, gamma: float, tolerance: float, start: Values | None = None) -> Values:
        return self.sweep({state: {0: P[state][policy[state]]} for state in P}, gamma, tolerance, start)

    def improve(self, P: Model, values: Values, gamma: float) -> Policy:
        return np.array([self.choose([worth(each, values, gamma) for each in P[state].values()]) for state in P])

    def iterate(self, P: Model, gamma: float, tolerance: float) -> tuple[Values, Policy]:
        values, policy = np.zeros(len(P)), np.zeros(len(P), dtype=np.int64)
        for _ in range(MOST_ROUNDS):
            values = self.evaluate(P, policy, gamma, tolerance, values)  # from zeros, one mistake takes seconds
            policy, before = self.improve(P, values, gamma), policy
            if self.is_stable(policy == before):
                break
        return values, policy


def each_action(change: Callable[[list[Outcome]], Any]) -> Callable[[Model], Model]:
    """The model, with each action's list of outcomes changed."""
    return lambda P: {state: {action: change(each) for action, each in P[state].items()} for state in P}


def each_outcome(**replacements: Any) -> Callable[[Model, float], Model]:
    """The model, with some of each outcome's fields replaced. A replacement may also read `state` and `gamma`."""
    [changes], fields = alternatives(replacements), ("probability", "next_state", "reward", "terminated")

    def changed(outcome: Outcome, **others: Any) -> Any:
        working = Working(dict(zip(fields, outcome, strict=True)) | others, {}).changed(changes)
        return tuple(working[name] for name in fields)

    return lambda P, gamma: {
        state: {action: [changed(each, state=state, gamma=gamma) for each in P[state][action]] for action in P[state]}
        for state in P
    }


NEVER_TERMINATED = each_outcome(terminated=False)
OF_AN_ACTIONS_WORTH = [
    Spellings(EpisodeEnd.TERMINATION_IGNORED, P=NEVER_TERMINATED),
    Spellings(EpisodeEnd.TERMINATION_INVERTED, P=each_outcome(terminated=lambda terminated: not terminated)),
    Spellings(
        EpisodeEnd.TERMINAL_REWARD_DROPPED,
        P=each_outcome(reward=lambda reward, terminated: 0 if terminated else reward),
    ),
    Spellings(Discount.REWARD_DISCOUNTED, P=each_outcome(reward=lambda reward, gamma: gamma * reward)),
    Spellings(Future.STATE_FOR_NEXT_STATE, P=each_outcome(next_state=lambda state: state)),
    Spellings(Expectation.REWARD_NOT_WEIGHTED, P=each_outcome(reward=lambda reward, probability: reward / probability)),
    Spellings(Expectation.FIRST_OUTCOME_ONLY, P=each_action(lambda outcomes: [(1, *outcomes[0][1:])])),
    Spellings(Expectation.LAST_OUTCOME_ONLY, P=each_action(lambda outcomes: outcomes[-1:])),
    Spellings(
        Expectation.OUTCOMES_EQUALLY_LIKELY,
        P=each_action(lambda outcomes: [(1 / len(outcomes), *each[1:]) for each in outcomes]),
    ),
    Spellings(
        Expectation.REPEATED_OUTCOME_OVERWRITTEN,
        P=each_action(lambda outcomes: list({each[1]: each for each in outcomes}.values())),
    ),
]


def _in_both_sweeps(**steps: Any) -> list[Planner]:
    return [Planner(**steps, in_place=in_place) for in_place in (True, False)]


OF_STOPPING = [
    Spellings(Stopping.ONE_SWEEP, planner=_in_both_sweeps(measure=lambda moves: 0)),
    Spellings(Stopping.FALLING_VALUES_IGNORED, planner=_in_both_sweeps(measure=max)),
    Spellings(Stopping.LAST_STATE_DECIDES, planner=_in_both_sweeps(measure=lambda moves: abs(moves[-1]))),
    Spellings(Stopping.ONE_STATE_DECIDES, planner=_in_both_sweeps(measure=lambda moves: min(map(abs, moves)))),
]
OF_CHOOSING = [
    Spellings(Greedy.TAKES_WORST_ACTION, planner=_in_both_sweeps(choose=np.argmin)),
    Spellings(Greedy.VALUE_FOR_ACTION, planner=Planner(choose=max)),
    Spellings(Greedy.BEST_STARTS_AT_ZERO, planner=Planner(choose=lambda worths: np.argmax(np.maximum(worths, 0)))),
]
