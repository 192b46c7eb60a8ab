from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from grader.parts.mistakes import Axes, Exploration, Form, Greedy


def draw(
    rng: Generator,
    epsilons: Sequence[float] = (0.0,),
    best: Sequence[int] = (1, 0, -1),
    actions: int = 3,
    scale: float = 1,
    shift: float = 0,
    tied: bool = False,
    gap: float | None = None,
    top: float | None = None,
    copies: int = 10,
    calls: int = 600,
) -> Case:
    """There is a row for each action in `best`. With no exploring, a tenth of the calls is enough."""
    q_values = np.sort(halves(rng, len(best), actions, largest=max(8, actions)))
    if gap:
        q_values = gap * (np.arange(actions) + rng.integers(10, size=(len(best), 1)))
    if top is not None:
        q_values += top - q_values[:, -1:]
    if tied:
        q_values[:, -2] = q_values[:, -1]
    rows = np.array([np.roll(row, action + 1) for row, action in zip(q_values, best, strict=True)])
    epsilon = float(rng.choice(epsilons))
    return {
        "q_values": tensor(np.tile(scale * (rows + shift), (copies, 1))),
        "epsilon": epsilon,
        "rows before they repeat": len(rows),
        "calls": calls if epsilon else calls // 10,
    }


task = Task(
    strata={
        "epsilon is 0": partial(draw, best=range(9), actions=9),
        "epsilon is 0 and every value is negative": partial(draw, shift=-10),
        "epsilon is 0 and the values are far below 0": partial(draw, shift=-10, scale=1e12),
        "epsilon is 0 and the values are large": partial(draw, shift=10, scale=1e12),
        "epsilon is 0 and the values are close": partial(draw, shift=90, gap=5e-4),
        "epsilon is 0 and the values are tiny": partial(draw, gap=1e-9),
        "epsilon is 0 and the best actions are tied": partial(draw, actions=5, best=(2, 0, -1), tied=True),
        "epsilon is 0 and the best value is 0": partial(draw, actions=5, best=(2, 0, -1), top=0),
        "epsilon is under 0.01": partial(draw, epsilons=[0.008, 0.009], actions=9),
        "epsilon is small": partial(draw, epsilons=[0.03, 0.04], actions=4),
        "epsilon is under a half": partial(draw, epsilons=[0.33, 0.35], actions=5),
        "epsilon is over a half and there are two actions": partial(draw, epsilons=[0.7, 0.8], actions=2),
        "epsilon is over a half and the best actions are tied": partial(draw, epsilons=[0.6], actions=5, tied=True),
        "epsilon is 1": partial(draw, epsilons=[1.0]),
        "epsilon is 1 and there are many actions": partial(draw, epsilons=[1.0], actions=18, best=[5]),
        "there is one action": partial(draw, epsilons=[0.6, 0.7], actions=1, calls=60),
        "epsilon is 0 and there are very many actions": partial(draw, actions=300, best=(1, -1), copies=1),
        "epsilon is 1 and there are very many actions": partial(draw, epsilons=[1.0], actions=300, best=[5]),
        "epsilon is 0 and there are very many rows": partial(draw, copies=370, calls=10),
        "there is one row": partial(draw, epsilons=[0.6, 0.7], best=[1], copies=1, calls=1000),
    },
    draws=1,
)
task.define(
    rows=lambda q_values: len(q_values),
    count=lambda q_values: q_values.shape[1],
    coins=lambda rows, epsilon: torch.rand(rows) < epsilon,
    explored=lambda rows, count: torch.randint(count, (rows,)),
    best=lambda q_values: q_values.argmax(dim=1),
    result=lambda coins, explored, best: torch.where(coins, explored, best),
)


def but_the_first(rows: int, count: int) -> Tensor:
    return torch.randint(1, count, (rows,))


def seeded_coins(rows: int, epsilon: float) -> Tensor:
    torch.default_generator.manual_seed(0)
    return torch.rand(rows) < epsilon


task.wrong(Exploration.EPSILON_INVERTED, epsilon=lambda epsilon: 1 - epsilon)
task.wrong(Exploration.ALWAYS_EXPLORES, epsilon=1)
task.wrong(Exploration.NORMAL_COIN, coins=lambda rows, epsilon: torch.randn(rows) < epsilon)
task.wrong(Exploration.ONE_COIN_FOR_THE_BATCH, coins=lambda coins: coins[:1])
task.wrong(Form.RESEEDED, coins=seeded_coins)

task.wrong(Exploration.SOME_ACTIONS_NEVER_DRAWN, count=lambda count: count - 1)
task.wrong(Exploration.SOME_ACTIONS_NEVER_DRAWN, explored=but_the_first)
task.wrong(Exploration.ACTION_OUT_OF_RANGE, count=lambda count: count + 1)
task.wrong(Exploration.ROWS_FOR_ACTIONS, count=lambda rows: rows)
task.wrong(Axes.ACTION_COUNT_FIXED, count=[2, 3, 4])
task.wrong(
    Exploration.BEST_ACTION_NEVER_DRAWN, explored=lambda best, rows, count: (best + but_the_first(rows, count)) % count
)
task.wrong(Exploration.ONE_DRAW_FOR_THE_BATCH, explored=lambda explored: explored[:1])
task.wrong(Exploration.EXPLORES_BY_VALUE, explored=lambda q_values: q_values.softmax(dim=1).multinomial(1).squeeze(1))

task.wrong(Greedy.BEST_STARTS_AT_ZERO, best=lambda q_values: q_values.clamp(min=0).argmax(dim=1))
task.wrong(Greedy.TAKES_WORST_ACTION, best=lambda q_values: q_values.argmin(dim=1))
task.wrong(Greedy.VALUE_FOR_ACTION, best=lambda q_values: q_values.amax(dim=1))
task.wrong(Axes.MAX_OVER_EVERYTHING, best=lambda q_values: q_values.argmax())
