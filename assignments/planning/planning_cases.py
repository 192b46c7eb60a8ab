"""The models that the planning tasks are tried on, and what a right answer may make of them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from grader.authoring import Draw
from planning import Model, Outcome, Values, value_iteration

Problem = dict[str, Any]  # P, gamma and tolerance
_PROBABILITIES = {1: [[1.0]], 2: [[0.5, 0.5], [0.25, 0.75], [0.8, 0.2]], 3: [[0.5, 0.25, 0.25], [0.1, 0.2, 0.7]]}
_ENDLESS: dict[str, Any] = {"states": 1, "outcomes": 1, "ending": 0, "rewards": [0.01, 0.012, 0.015, 0.02]}
_MIXED = [-4, -3, -2, -1, -0.5, 0.5, 1, 2, 3, 5]


def model(
    rng: Generator,
    states: int = 3,
    actions: int = 2,
    outcomes: int = 2,
    ending: float = 0.2,
    rewards: Any = _MIXED,
) -> Model:
    """`ending` is the chance that an outcome is terminated. Its next state is an ordinary one, with a value."""

    def results() -> list[Outcome]:
        choices = _PROBABILITIES[int(rng.integers(1, outcomes + 1))]
        return [
            (probability, int(rng.integers(states)), float(rng.choice(rewards)), bool(rng.random() < ending))
            for probability in choices[rng.integers(len(choices))]
        ]

    return {state: {action: results() for action in range(actions)} for state in range(states)}


def lake(rng: Generator) -> Model:
    """As Gymnasium builds one: a slippery 2 x 3 grid whose hole and goal lead only to themselves."""
    hole, goal = rng.choice(6, 2, replace=False).tolist()
    prize = float(rng.integers(1, 5))

    def slide(state: int, direction: int) -> Outcome:
        down, right = [(0, -1), (1, 0), (0, 1), (-1, 0)][direction % 4]
        reached = 3 * min(max(state // 3 + down, 0), 1) + min(max(state % 3 + right, 0), 2)
        return 1 / 3, reached, prize if reached == goal else 0.0, reached in (hole, goal)

    def results(state: int, action: int) -> list[Outcome]:
        if state in (hole, goal):
            return [(1.0, state, 0.0, True)]
        return [slide(state, action + slip) for slip in (-1, 0, 1)]

    return {state: {action: results(state, action) for action in range(4)} for state in range(6)}


def corridor(rng: Generator, length: int = 6, leaving: float = 1.0, onward: int | None = None) -> Model:
    """Cells in a shuffled order. Each can be left at once for a little, and the last one pays much more."""
    cells, prize = rng.permutation(length).tolist(), float(rng.integers(20, 40))
    onward = int(rng.integers(2)) if onward is None else onward
    table = {}
    for cell, following in zip(cells, [*cells[1:], cells[-1]], strict=True):
        is_last = cell == following
        moves = [[(1.0, following, prize if is_last else 0.0, is_last)], [(1.0, cell, leaving, True)]]
        table[cell] = {action: moves[action != onward] for action in range(2)}
    return dict(sorted(table.items()))


def tied(rng: Generator) -> Model:
    table = model(rng, states=2, actions=3)
    for actions in table.values():
        actions[2] = list(actions[int(rng.integers(2))])
    return table


def narrow(rng: Generator) -> Model:
    states, actions = [(1, 3), (3, 1)][rng.integers(2)]
    return model(rng, states, actions)


def repeated(rng: Generator) -> Model:
    table = model(rng, outcomes=1, ending=0)
    for actions in table.values():
        for action, [(_, next_state, reward, _)] in actions.items():
            actions[action] = [(0.25, next_state, reward, False)] * 2 + [(0.5, next_state, reward + 2, False)]
    return table


def impossible(rng: Generator, probability: float, reward: float) -> Model:
    """Each action has a further outcome, too unlikely to change the sum of the probabilities."""
    table = model(rng)
    for outcomes in [each for actions in table.values() for each in actions.values()]:
        outcomes.insert(0, (probability, int(rng.integers(len(table))), reward * int(rng.integers(1, 9)), False))
    return table


def wide(rng: Generator) -> Model:
    """The best actions are among the last, whose numbers do not fit a byte."""
    table = model(rng, states=2, actions=300, outcomes=1)
    for state, actions in table.items():
        actions[int(rng.integers(280, 300))] = [(1.0, 1 - state, float(rng.integers(20, 30)), False)]
    return table


def opposite(rng: Generator) -> Model:
    """Two states that lead only to themselves, with opposite rewards."""
    reward = float(rng.integers(1, 9))
    return {state: {0: [(1.0, state, sign * reward, False)]} for state, sign in enumerate([1, -1])}


def uneven(rng: Generator) -> Model:
    """The first and the last state end at once, so their values stop moving long before the others' do."""
    table = model(rng, states=4, ending=0, rewards=[1, 2, 3, 5])
    for state in (0, 3):
        table[state] = {action: [(1.0, state, 0.0, True)] for action in range(2)}
    for state in (1, 2):
        table[state][0] = table[state][1] = [(1.0, 3 - state, float(rng.integers(1, 6)), False)]
    return table


def problem(
    draw: Callable[..., Model] = model,
    gammas: tuple[float, ...] = (0.3, 0.6, 0.7),
    tolerances: tuple[float, ...] = (1e-4, 1e-5),
    **options: Any,
) -> Callable[[Generator], Problem]:
    """A stratum: a model from `draw`, with a discount and a tolerance."""

    def drawn(rng: Generator) -> Problem:
        return {"P": draw(rng, **options), "gamma": rng.choice(gammas), "tolerance": rng.choice(tolerances)}

    return drawn


PROBLEMS = {
    "moves have several outcomes": problem(outcomes=3),
    "every move is certain": problem(states=2, outcomes=1),
    "nothing is terminated": problem(states=2, ending=0),
    "a terminated outcome names a state that has a value": problem(ending=0.5),
    "every reward is negative": problem(ending=0.1, rewards=[-5, -3, -2, -1.5]),
    "rewards are large": problem(states=2, rewards=100 * np.array(_MIXED), tolerances=(1e-3,)),
    "a next state is listed twice": problem(repeated),
    "an outcome has the probability 0": problem(impossible, probability=0.0, reward=1.0),
    "an outcome is very unlikely, and pays very much": problem(impossible, probability=1e-9, reward=1e9),
    "actions are tied": problem(tied),
    "the model is a frozen lake": problem(lake, gammas=(0.7, 0.8)),
    "the reward is several steps away": problem(corridor, gammas=(0.8, 0.9)),
    "some states settle long before others": problem(uneven),
    "one value rises as fast as another falls": problem(opposite),
    "there is one state or one action": problem(narrow),
    "there are many actions": problem(states=4, actions=6, gammas=(0.3, 0.5)),
    "every outcome is terminated": problem(ending=1),
    "most rewards are 0": problem(rewards=[0, 0, 0, 0, -1, 2]),
    "rewards are far below 0": problem(rewards=-1e12 * np.arange(1, 6), tolerances=(1e8,)),
    "rewards are tiny": problem(outcomes=1, rewards=1e-7 * np.arange(-4, 5), gammas=(0.1,), tolerances=(1e-12,)),
    "gamma is near 1 and the tolerance is tight": problem(gammas=(0.99, 0.995), tolerances=(1e-7,), **_ENDLESS),
}
# Each takes so long that it is drawn only once.
EDGES = {
    "`gamma` is just below 1": problem(gammas=(0.9995,), tolerances=(2e-6,), actions=1, **_ENDLESS),
    "there are very many actions": problem(wide, gammas=(0.3,)),
    "there are very many states": problem(states=300, actions=1, outcomes=1, gammas=(0.3,)),
    "the reward is very many steps away": problem(corridor, gammas=(0.99,), length=54, leaving=0.0, onward=1),
}
DRAWS = 6


def strata(
    adapt: Callable[[Generator, Problem], Problem | None], problems: Mapping[str, Any] = PROBLEMS
) -> dict[str, Draw]:
    """The strata of one task. `adapt` makes a case of a problem, or returns None to have another drawn."""

    def stratum(draw: Callable[[Generator], Problem]) -> Draw:
        def drawn(rng: Generator) -> Problem:
            while (case := adapt(rng, draw(rng))) is None:
                pass
            return case

        return drawn

    return {name: stratum(draw) for name, draw in problems.items()}


def error_bound(gamma: float, tolerance: float) -> float:
    """How far from the exact values the sweeps can be when they may first stop, in place or not."""
    return tolerance / (1 - gamma)


def largest_reward(P: Model) -> float:
    """As it counts in an action's worth: times its probability."""
    return max(abs(each[0] * each[2]) for actions in P.values() for outcomes in actions.values() for each in outcomes)


def action_values(P: Model, values: Values, gamma: float) -> NDArray[np.float64]:
    return np.array([[worth(outcomes, values, gamma) for outcomes in actions.values()] for actions in P.values()])


def worth(outcomes: list[Outcome], values: Any, gamma: float) -> float:
    return sum(p * (reward + gamma * (0 if ended else values[after])) for p, after, reward, ended in outcomes)


def best_within(q: NDArray[np.float64], margin: float) -> NDArray[np.bool_]:
    """The actions that could come out best, given errors of this size, and rounding in float32."""
    return np.asarray(q >= q.max(axis=1, keepdims=True) - margin - 1e-5 * np.abs(q).max())


def optimal_action_values(P: Model, gamma: float, tolerance: float) -> NDArray[np.float64]:
    return action_values(P, value_iteration(P, gamma, tolerance / 100)[0], gamma)


def optimal_actions(P: Model, gamma: float, tolerance: float) -> NDArray[np.bool_]:
    return best_within(optimal_action_values(P, gamma, tolerance), 2 * error_bound(gamma, tolerance))


def allowed_error(*arguments: Any) -> float:
    """The student's values and the reference's may each be off by the bound. The last arguments give it."""
    gamma, tolerance = arguments[-2:]
    return 2 * error_bound(gamma, tolerance)
