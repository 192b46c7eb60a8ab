from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from mistakes import Mistakes


def draw(
    rng: Generator,
    epsilons: Sequence[float] = (0.0,),
    best: Sequence[int] = (1, 0, -1),
    actions: int = 3,
    scale: float = 1,
    shift: float = 0,
    tied: bool = False,
    gap: float | None = None,
    copies: int = 10,
    calls: int = 600,
) -> Case:
    """There is a row for each action in `best`. With no exploring, a tenth of the calls is enough."""
    q_values = np.sort(halves(rng, len(best), actions, largest=max(8, actions)))
    if gap:
        q_values = gap * (np.arange(actions) + rng.integers(10, size=(len(best), 1)))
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
        "epsilon is 0 and the values are far below 0": partial(draw, shift=-10, scale=1e6),
        "epsilon is 0 and the values are large": partial(draw, shift=10, scale=1e6),
        "epsilon is 0 and the values are close": partial(draw, shift=90, gap=5e-4),
        "epsilon is 0 and the values are tiny": partial(draw, gap=2.5e-7),
        "epsilon is 0 and the best actions are tied": partial(draw, actions=5, best=(2, 0, -1), tied=True),
        "epsilon is small": partial(draw, epsilons=[0.03, 0.04], actions=4),
        "epsilon is under a half": partial(draw, epsilons=[0.33, 0.35], actions=5),
        "epsilon is over a half and there are two actions": partial(draw, epsilons=[0.7, 0.8], actions=2),
        "epsilon is 1": partial(draw, epsilons=[1.0]),
        "epsilon is 1 and there are many actions": partial(draw, epsilons=[1.0], actions=18, best=[5]),
        "there is one row": partial(draw, epsilons=[0.6, 0.7], best=[1], copies=1, calls=1000),
    },
    draws=1,
)


def right_coin(rows: int, epsilon: float) -> Tensor:
    return torch.rand(rows) < epsilon


def any_action(q_values: Tensor, count: int | None = None) -> Tensor:
    return torch.randint(count or q_values.shape[1], (len(q_values),))


def best_action(q_values: Tensor) -> Tensor:
    return q_values.argmax(dim=1)


def choose(
    q_values: Tensor,
    epsilon: float,
    coin: Callable[[int, float], Tensor] = right_coin,
    explore: Callable[[Tensor], Tensor] = any_action,
    exploit: Callable[[Tensor], Tensor] = best_action,
) -> Tensor:
    return torch.where(coin(len(q_values), epsilon), explore(q_values), exploit(q_values))


# Which rows explore.
coins = Mistakes()


@coins.add
def epsilon_inverted(rows: int, epsilon: float) -> Tensor:
    """You are greedy with probability epsilon. That is the probability of exploring."""
    return torch.rand(rows) > epsilon


@coins.add
def normal_coin(rows: int, epsilon: float) -> Tensor:
    """You explore half the time even when epsilon is 0. Is your coin drawn from a normal distribution?"""
    return torch.randn(rows) < epsilon


@coins.add
def one_coin_for_the_batch(rows: int, epsilon: float) -> Tensor:
    """All your rows explore together or not at all. Each row needs its own coin."""
    return torch.rand(1) < epsilon


@coins.add
def always_explores(rows: int, epsilon: float) -> Tensor:
    """You explore every time, whatever epsilon is."""
    return right_coin(rows, 1)


# The action of a row that explores.
explorations = Mistakes()


@explorations.add
def last_action_never_explored(q_values: Tensor) -> Tensor:
    """You never explore the last action. Does your draw leave out its upper bound?"""
    return any_action(q_values, q_values.shape[1] - 1)


@explorations.add
def first_action_never_explored(q_values: Tensor) -> Tensor:
    """You never explore action 0. Actions are counted from 0."""
    return 1 + last_action_never_explored(q_values)


@explorations.add
def action_out_of_range(q_values: Tensor) -> Tensor:
    """You sometimes choose action A, which does not exist. Does your draw include its upper bound?"""
    return any_action(q_values, q_values.shape[1] + 1)


@explorations.add_for_each(2, 3, 4)
def action_count_fixed(q_values: Tensor, constant: int) -> Tensor:
    """You explore among a fixed number of actions. It should come from the shape of `q_values`."""
    return any_action(q_values, constant)


@explorations.add
def rows_for_actions(q_values: Tensor) -> Tensor:
    """You explore among as many actions as there are rows. `q_values` is [B, A]."""
    return any_action(q_values, len(q_values))


@explorations.add
def best_never_explored(q_values: Tensor) -> Tensor:
    """When you explore you leave out the best action. This task draws from all of them."""
    return (best_action(q_values) + first_action_never_explored(q_values)) % q_values.shape[1]


@explorations.add
def one_draw_for_the_batch(q_values: Tensor) -> Tensor:
    """All your rows that explore take the same action. Each needs its own draw."""
    return any_action(q_values[:1])


@explorations.add
def explores_by_value(q_values: Tensor) -> Tensor:
    """When you explore you favour the actions with high values. This task draws uniformly."""
    return torch.multinomial(q_values.softmax(dim=1), 1).squeeze(1)


# The action of a row that does not.
exploitations = Mistakes()


@exploitations.add
def max_starts_at_zero(q_values: Tensor) -> Tensor:
    """When every value is negative you miss the best action. Does your running maximum start at 0?"""
    return best_action(q_values.clamp(min=0))


@exploitations.add
def argmax_over_everything(q_values: Tensor) -> Tensor:
    """You take one argmax over the flattened batch. Each row needs its own."""
    return q_values.argmax()


@exploitations.add
def argmin(q_values: Tensor) -> Tensor:
    """When you are greedy you take the worst action, not the best."""
    return q_values.argmin(dim=1)


@exploitations.add
def value_for_action(q_values: Tensor) -> Tensor:
    """You return floats. An action is an index, of type int64, and not its value."""
    return q_values.amax(dim=1)


@task.mistake
def reseeded(q_values: Tensor, epsilon: float) -> Tensor:
    """Every call makes the same choices, even when epsilon is over 0. Do you seed a generator inside the function, or
    never explore?"""
    torch.default_generator.manual_seed(0)
    return choose(q_values, epsilon)


coins.add_to(task, lambda coin: partial(choose, coin=coin))
explorations.add_to(task, lambda explore: partial(choose, explore=explore))
exploitations.add_to(task, lambda exploit: partial(choose, exploit=exploit))
