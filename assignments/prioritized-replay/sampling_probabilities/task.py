from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, tensor
from mistakes import Mistakes


def draw(
    rng: Generator, count: int = 4, factors: Sequence[float] = (1,), alphas: Sequence[float] = (0.6, 0.7, 0.8)
) -> Case:
    """The priorities are in no order, and take the `factors` in turn."""
    priorities = np.roll(np.sort(rng.choice([0.25, 0.5, 1.5, 2, 3, 4, 8], count, replace=False)), 1)
    return {"priorities": tensor(priorities * np.resize(factors, count)), "alpha": float(rng.choice(alphas))}


def repeating(rng: Generator, pattern: Sequence[int]) -> Case:
    priorities = rng.choice([0.25, 0.5, 2, 3, 4, 8], 2, replace=False)
    return draw(rng) | {"priorities": tensor(priorities[list(pattern)])}


def many(rng: Generator) -> Case:
    return draw(rng) | {"priorities": tensor(rng.lognormal(0, 1.5, 1100))}


def mostly_tiny(rng: Generator) -> Case:
    """A least chance for each, too small to see in one, then adds up to a share that the others lack."""
    priorities = np.full(1100, 1e-9)
    priorities[:3] = rng.choice([2, 3, 4, 8], 3, replace=False)
    return draw(rng, alphas=[0.9, 0.95]) | {"priorities": tensor(priorities)}


def reused(rng: Generator) -> Case:
    """As in training, where one tensor holds the priorities and changes between calls."""
    priorities = rng.choice([0.25, 0.5, 2, 3, 4, 8], 3, replace=False)
    return draw(rng) | {"priorities": tensor(priorities, reused=True)}


task = Task(
    strata={
        "alpha is 0": partial(draw, alphas=[0.0]),
        "alpha is small": partial(draw, alphas=[0.05, 0.2, 0.3]),
        "alpha is over a half": draw,
        "alpha is 1": partial(draw, alphas=[1.0]),
        "there is one priority": partial(draw, count=1),
        "there are two priorities": partial(draw, count=2),
        "there are many priorities": many,
        "some priorities are equal": partial(repeating, pattern=[0, 1, 0, 0]),
        "all priorities are equal": partial(repeating, pattern=[0, 0, 0]),
        "the priorities are large": partial(draw, factors=[1e6]),
        "the priorities are small": partial(draw, factors=[1e-3], alphas=[0.95, 0.98]),
        "the priorities are tiny": partial(draw, factors=[1e-8], alphas=[0.95, 0.98]),
        "nearly all of many priorities are tiny": mostly_tiny,
        "the same tensor was passed before, with other priorities": reused,
        "the priorities are far apart": partial(draw, factors=[1e4, 1e-4, 1, 1e2]),
    },
    draws=3,
)


def shares(values: Tensor) -> Tensor:
    return values / values.sum()


answers = Mistakes()


@answers.add
def alpha_omitted(priorities: Tensor, alpha: float) -> Tensor:
    """Alpha has no effect on your probabilities. At 0 it should make them all equal."""
    return shares(priorities)


@answers.add_for_each(0.5, 0.6, 0.7)
def alpha_ignored(priorities: Tensor, alpha: float, constant: float) -> Tensor:
    """You use an exponent of your own, not the `alpha` that you are given."""
    return shares(priorities**constant)


@answers.add
def alpha_as_a_factor(priorities: Tensor, alpha: float) -> Tensor:
    """You multiply by alpha, which cancels in the division. It is an exponent."""
    return shares(priorities * alpha)


@answers.add
def alpha_after_normalising(priorities: Tensor, alpha: float) -> Tensor:
    """Your probabilities do not add up to 1, because what you divide by is not the sum of the powers. Apply alpha
    first, and then divide by the sum."""
    return shares(priorities) ** alpha


@answers.add_spelling(of=alpha_after_normalising)
def alpha_missing_from_the_sum(priorities: Tensor, alpha: float) -> Tensor:
    return priorities**alpha / priorities.sum()


@answers.add_spelling(of=alpha_after_normalising)
def alpha_only_in_the_sum(priorities: Tensor, alpha: float) -> Tensor:
    """Your probabilities do not add up to 1: alpha is in the sum that you divide by, but not in what you divide."""
    return priorities / (priorities**alpha).sum()


@answers.add
def alpha_twice(priorities: Tensor, alpha: float) -> Tensor:
    """You apply alpha twice. The priorities come without it, and it is needed once."""
    return shares((priorities**alpha) ** alpha)


@answers.add
def wrong_exponent(priorities: Tensor, alpha: float) -> Tensor:
    """Your exponent is minus alpha or 1 - alpha. It should be alpha itself."""
    return shares(priorities**-alpha)


@answers.add_spelling(of=wrong_exponent)
def exponent_complemented(priorities: Tensor, alpha: float) -> Tensor:
    return shares(priorities ** (1 - alpha))


@answers.add
def softmax_for_share(priorities: Tensor, alpha: float) -> Tensor:
    """You take a softmax. Each probability is simply its share of the sum, so scaling all priorities changes
    nothing."""
    return priorities.softmax(dim=0)


@answers.add_spelling(of=softmax_for_share)
def softmax_of_the_powers(priorities: Tensor, alpha: float) -> Tensor:
    return (priorities**alpha).softmax(dim=0)


@answers.add_spelling(of=softmax_for_share)
def softmax_with_a_temperature(priorities: Tensor, alpha: float) -> Tensor:
    return (priorities * alpha).softmax(dim=0)


@answers.add
def not_normalised(priorities: Tensor, alpha: float) -> Tensor:
    """Your probabilities do not add up to 1. Divide by the sum."""
    return priorities**alpha


@answers.add_spelling(of=not_normalised)
def divided_by_the_largest(priorities: Tensor, alpha: float) -> Tensor:
    return (priorities / priorities.max()) ** alpha


@answers.add_spelling(of=not_normalised)
def divided_by_the_mean(priorities: Tensor, alpha: float) -> Tensor:
    return len(priorities) * shares(priorities**alpha)


@answers.add_for_each(1e-4, 1e-3, 1e-2)
def constant_added(priorities: Tensor, alpha: float, constant: float) -> Tensor:
    """You add a constant that is large enough to distort small priorities. They are all positive, so none is
    needed."""
    return shares((priorities + constant) ** alpha)


@answers.add_spelling(of=constant_added, for_each=[1e-4, 1e-3, 1e-2])
def constant_added_to_the_sum(priorities: Tensor, alpha: float, constant: float) -> Tensor:
    return priorities**alpha / ((priorities**alpha).sum() + constant)


answers.add_to(task)
