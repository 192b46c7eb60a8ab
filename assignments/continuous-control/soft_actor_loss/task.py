from collections.abc import Sequence
from functools import partial

import torch
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from grader.parts.formulas import losses
from grader.parts.mistakes import Actor, Axes, Climbing, Entropy, Gradient, Loss, Temperature
from twin_critics import OF_THE_LOWER


def draw(rng: Generator, rows: int = 4, alphas: Sequence[float] = (0.1, 0.3, 0.4)) -> Case:
    q1, q2 = halves(rng, rows, 2).T
    return {
        "q1": tensor(q1, grad=True),
        "q2": tensor(q2, grad=True),
        "log_probs": tensor(halves(rng, rows, largest=4), grad=True),
        "alpha": float(rng.choice(alphas)),
    }


task = Task(
    strata={
        "there are a few rows": draw,
        "there is one row": partial(draw, rows=1),
        "there are many rows": partial(draw, rows=13),
        "alpha is over 1": partial(draw, alphas=[1.5, 2.5]),
    },
    draws=5,
)
task.equivalents = {"minimum: swap q1 and q2": "the minimum is the same in either order"}
task.define(
    lower=lambda q1, q2: torch.minimum(q1, q2),
    terms=lambda alpha, log_probs, lower: alpha * log_probs - lower,
    result=lambda terms: terms.mean(),
)

# A broadcast leaves this mean as it is, so it is no mistake here.
task.include(OF_THE_LOWER, without=[Axes.BROADCAST])
task.wrong(Actor.OBJECTIVE_MINIMISED, lower=lambda lower: -lower)
task.wrong(Actor.OBJECTIVE_MINIMISED, result=lambda result: -result)
task.wrong(Entropy.ENTROPY_PENALISED, alpha=lambda alpha: -alpha)
task.wrong(Entropy.ENTROPY_OMITTED, alpha=0)
task.wrong(Temperature.TEMPERATURE_IGNORED, alpha=[1, 0.2])
task.wrong(Loss.SUM_FOR_MEAN, result=lambda terms: terms.sum())

task.include(losses.GRADIENT_CUT)
task.wrong(Climbing.CRITIC_DETACHED, lower=lambda lower: lower.detach())
task.wrong(Gradient.GRADIENT_LOST, log_probs=lambda log_probs: log_probs.detach())


@task.right
def as_two_means(q1: Tensor, q2: Tensor, log_probs: Tensor, alpha: float) -> Tensor:
    return alpha * log_probs.mean() - torch.stack([q1, q2]).min(dim=0).values.mean()
