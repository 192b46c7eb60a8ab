from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from grader.authoring import Case, Task, tensor
from grader.parts.mistakes import Priority


def draw(rng: Generator, factors: Sequence[float] = (1,), alphas: Sequence[float] = (0.6, 0.7, 0.8)) -> Case:
    """The priorities are in no order, and take the `factors` in turn."""
    priorities = np.roll(np.sort(rng.choice([0.25, 0.5, 1.5, 2, 3, 4, 8], 4, replace=False)), 1)
    return {"priorities": tensor(priorities * np.resize(factors, 4)), "alpha": float(rng.choice(alphas))}


def repeating(rng: Generator) -> Case:
    priorities = rng.choice([0.25, 0.5, 2, 3, 4, 8], 2, replace=False)
    return draw(rng) | {"priorities": tensor(priorities[[0, 1, 0, 0]])}


def summing_to_one(rng: Generator) -> Case:
    return draw(rng) | {"priorities": tensor(rng.permutation([0.5, 0.25, 0.1875, 0.0625]))}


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
        "alpha is over a half": draw,
        "alpha is small": partial(draw, alphas=[0.05, 0.2, 0.3]),
        "the priorities add up to 1": summing_to_one,
        "there are many priorities": many,
        "some priorities are equal": repeating,
        "the priorities are small": partial(draw, factors=[1e-3], alphas=[0.95, 0.98]),
        "the priorities are tiny": partial(draw, factors=[1e-8], alphas=[0.95, 0.98]),
        "nearly all of many priorities are tiny": mostly_tiny,
        "the same tensor was passed before, with other priorities": reused,
        "the priorities are far apart": partial(draw, factors=[1e4, 1e-4, 1, 1e2]),
    },
    draws=3,
)
task.define(
    powers=lambda priorities, alpha: priorities**alpha,
    total=lambda powers: powers.sum(),
    result=lambda powers, total: powers / total,
)

task.wrong(Priority.ALPHA_OMITTED, alpha=1)
task.wrong(Priority.ALPHA_IGNORED, alpha=[0.5, 0.6, 0.7])
task.wrong(Priority.ALPHA_TWICE, alpha=lambda alpha: alpha**2)
task.wrong(Priority.WRONG_EXPONENT, alpha=[lambda alpha: -alpha, lambda alpha: 1 - alpha])
task.wrong(Priority.ALPHA_AS_A_FACTOR, powers=lambda priorities, alpha: priorities * alpha)
task.wrong(Priority.ALPHA_AFTER_NORMALISING, total=lambda priorities, alpha: priorities.sum() ** alpha)
task.wrong(Priority.ALPHA_AFTER_NORMALISING, total=lambda priorities: priorities.sum())
task.wrong(Priority.ALPHA_AFTER_NORMALISING, result=lambda priorities, total: priorities / total)
task.wrong(Priority.NOT_NORMALISED, total=[1, lambda powers: powers.max(), lambda powers: powers.mean()])
task.wrong(Priority.SOFTMAX_FOR_SHARE, result=lambda priorities: priorities.softmax(dim=0))
task.wrong(Priority.SOFTMAX_FOR_SHARE, result=lambda powers: powers.softmax(dim=0))
task.wrong(Priority.SOFTMAX_FOR_SHARE, result=lambda priorities, alpha: (priorities * alpha).softmax(dim=0))
for constant in (1e-4, 1e-3, 1e-2):
    task.wrong(Priority.CONSTANT_ADDED, priorities=lambda priorities, added=constant: priorities + added)
    task.wrong(Priority.CONSTANT_ADDED, total=lambda total, added=constant: total + added)
