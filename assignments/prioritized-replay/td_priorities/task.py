from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from mistakes import Mistakes


def draw(
    rng: Generator, rows: int = 4, factors: Sequence[float] = (1, -1), floors: Sequence[float] = (0.1, 0.2, 0.3)
) -> Case:
    """The errors take the `factors` in turn."""
    errors = abs(halves(rng, rows, 1)[:, 0]) * np.resize(factors, rows)
    return {"td_errors": tensor(errors.astype(float)), "floor": float(rng.choice(floors))}


task = Task(
    strata={
        "the errors have both signs": draw,
        "every error is positive": partial(draw, factors=[1]),
        "every error is negative": partial(draw, factors=[-1]),
        "some errors are 0": partial(draw, factors=[1, 0, -1]),
        "every error is 0": partial(draw, factors=[0]),
        "the errors are smaller than the floor": partial(draw, factors=[0.01, -0.01]),
        "the errors are large": partial(draw, factors=[1e6, -1e6]),
        "the errors and the floor are tiny": partial(draw, factors=[1.37e-4, -1.37e-4, 0], floors=[1e-4, 2e-4]),
        "there is one row": partial(draw, rows=1, factors=[-1]),
        "there are many rows": partial(draw, rows=300, factors=[1.37, -0.87, -0.13]),
        "the floor is 0": partial(draw, factors=[1, 0, -1], floors=[0.0]),
        "the floor is over 1": partial(draw, floors=[1.5, 2.5]),
    },
    draws=3,
)

answers = Mistakes()


@answers.add
def no_absolute_value(td_errors: Tensor, floor: float) -> Tensor:
    """A negative error gets less priority from you than a positive one of the same size. A surprise counts the same in
    either direction."""
    return td_errors + floor


@answers.add_spelling(of=no_absolute_value)
def cut_off_at_zero(td_errors: Tensor, floor: float) -> Tensor:
    return td_errors.relu() + floor


@answers.add
def error_squared(td_errors: Tensor, floor: float) -> Tensor:
    """You square the error. The priority is its size, not its loss."""
    return td_errors**2 + floor


@answers.add
def errors_clipped(td_errors: Tensor, floor: float) -> Tensor:
    """You limit the errors or the priorities to 1. This task sets no limit."""
    return td_errors.abs().clamp(max=1) + floor


@answers.add_spelling(of=errors_clipped)
def priorities_clipped(td_errors: Tensor, floor: float) -> Tensor:
    return (td_errors.abs() + floor).clamp(max=1)


@answers.add
def floor_omitted(td_errors: Tensor, floor: float) -> Tensor:
    """A transition with no error gets priority 0 from you, or all but 0, and would never be drawn again. Add
    `floor`."""
    return td_errors.abs()


@answers.add_for_each(0.001, 0.01, 0.1)
def floor_ignored(td_errors: Tensor, floor: float, constant: float) -> Tensor:
    """You add a constant of your own, not the `floor` that you are given."""
    return td_errors.abs() + constant


@answers.add
def floor_inside(td_errors: Tensor, floor: float) -> Tensor:
    """You add `floor` before taking the absolute value, so it can cancel a negative error."""
    return (td_errors + floor).abs()


@answers.add
def floor_as_minimum(td_errors: Tensor, floor: float) -> Tensor:
    """You raise small priorities to `floor`. It should be added to every one."""
    return td_errors.abs().clamp(min=floor)


@answers.add
def floor_only_for_zeros(td_errors: Tensor, floor: float) -> Tensor:
    """You add `floor` only where the error is 0. It should be added to every one."""
    return td_errors.abs() + floor * (td_errors == 0)


@answers.add_for_each(0.5, 0.6)
def exponent_applied(td_errors: Tensor, floor: float, constant: float) -> Tensor:
    """You raise the priorities to a power. The exponent alpha comes later, in `sampling_probabilities`."""
    return (td_errors.abs() + floor) ** constant


@answers.add
def normalised(td_errors: Tensor, floor: float) -> Tensor:
    """You divide the priorities by their sum or their largest. Each should depend on its own error alone."""
    priorities = td_errors.abs() + floor
    return priorities / priorities.sum()


@answers.add_spelling(of=normalised)
def divided_by_the_largest(td_errors: Tensor, floor: float) -> Tensor:
    priorities = td_errors.abs() + floor
    return priorities / priorities.max()


answers.add_to(task)
