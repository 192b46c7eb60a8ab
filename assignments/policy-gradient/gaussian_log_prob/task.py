import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from grader.parts.formulas import losses
from grader.parts.mistakes import Form, Gaussian, Gradient, Softmax

CONSTANT = math.log(2 * math.pi) / 2


def draw(
    rng: Generator,
    rows: int = 3,
    parts: Sequence[int] = (2,),
    shared: bool = False,
    log_stds: Sequence[float] = (-1, -0.5, 0.25, 0.5, 1),
    deviations: float = 1,
    means: float = 1,
) -> Case:
    """Each action lies up to 2 * `deviations` standard deviations from a mean of up to 3 * `means`."""
    count = int(rng.choice(parts))
    log_std = rng.choice(log_stds, size=count if shared else (rows, count)).astype(float)
    mean = means * halves(rng, rows, count, 1, largest=3)[..., 0]
    offsets = deviations * halves(rng, rows, count, 1, largest=2)[..., 0] * np.exp(log_std)
    return {
        "actions": tensor(mean + np.round(offsets, 1 - min(0, round(min(log_stds) / 2)))),
        "mean": tensor(mean, grad=True),
        "log_std": tensor(log_std, grad=True),
    }


task = Task(
    strata={
        "each row has its own log_std": draw,
        "the rows share one log_std": partial(draw, shared=True),
        "there is one row and a shared log_std": partial(draw, rows=1, parts=[3], shared=True),
        "the action has one part and a shared log_std": partial(draw, parts=[1], shared=True),
        "there are as many rows as parts and a shared log_std": partial(draw, parts=[3], shared=True),
        "the action has many parts": partial(draw, rows=2, parts=range(28, 34), log_stds=[3, 4]),
        "there are many rows": partial(draw, rows=70, shared=True),
        "the standard deviation is small": partial(draw, log_stds=[-4, -3.5]),
        "the standard deviation is tiny": partial(draw, log_stds=[-9.9, -9], means=0),
        "the standard deviation is tiny and the action is the mean": partial(draw, log_stds=[-9.9], deviations=0),
        "the standard deviation is huge": partial(draw, log_stds=[9, 9.9]),
        "the action is the mean": partial(draw, deviations=0),
        "the action is very far from the mean": partial(draw, deviations=48),
        "the mean is far from 0": partial(draw, means=400),
    },
    draws=2,
)
task.equivalents = {"actions - mean -> mean - actions": "the difference is squared"}
task.define(
    gaps=lambda actions, mean: actions - mean,
    std=lambda log_std: log_std.exp(),
    squares=lambda gaps, std: (gaps / std) ** 2 / 2,
    width=lambda log_std: log_std,
    constant=lambda: CONSTANT,
    terms=lambda squares, width, constant: -squares - width - constant,
    result=lambda terms: terms.sum(dim=1),
)

task.wrong(Gaussian.CONSTANT_MISSING, constant=0)
task.wrong(Gaussian.CONSTANT_WRONG, constant=[2 * CONSTANT, -CONSTANT, math.log(math.pi) / 2, math.tau**0.5, math.pi])
task.wrong(Gaussian.CONSTANT_COUNTED_ONCE, constant=lambda gaps: CONSTANT / gaps.shape[1])

task.wrong(Gaussian.LOG_STD_TERM_MISSING, width=0)
task.wrong(Gaussian.LOG_STD_SIGN_FLIPPED, width=lambda log_std: -log_std)
task.wrong(Gaussian.LOG_STD_TERM_SCALED, width=[lambda log_std: log_std / 2, lambda log_std: 2 * log_std])
task.wrong(Gaussian.LOG_STD_SUMMED_OVER_ROWS, width=lambda log_std, gaps: log_std.sum() / gaps.shape[1])
task.wrong(Gaussian.STD_FOR_LOG_STD, width=lambda std: std)
task.wrong(Gaussian.TAKEN_AS_LOG_VARIANCE, log_std=lambda log_std: log_std / 2)
task.wrong(
    Gaussian.LOG_STD_CLAMPED, log_std=[lambda log_std: log_std.clamp(-20, 2), lambda log_std: log_std.clamp(-5, 2)]
)

task.wrong(Gaussian.STD_FOR_VARIANCE, std=lambda std: std.sqrt())
task.wrong(Gaussian.VARIANCE_FOR_STD, std=lambda log_std: (2 * log_std).exp())
task.wrong(Gaussian.MULTIPLIED_BY_VARIANCE, std=lambda log_std: (-log_std).exp())
task.wrong(Gaussian.GAP_NOT_SCALED, std=1)
task.wrong(Gaussian.LOG_STD_AS_STD, std=lambda log_std: log_std, width=[lambda width: width, lambda width: width.log()])
task.wrong(Gaussian.CONSTANT_ADDED_TO_STD, std=[lambda std: std + 1e-3, lambda std: std + 1e-2])
task.wrong(Gaussian.CONSTANT_ADDED_TO_STD, std=[lambda std: (std**2 + 1e-4).sqrt(), lambda std: (std**2 + 1e-3).sqrt()])
task.wrong(Gaussian.HALF_MISPLACED, squares=[lambda squares: 2 * squares, lambda squares: squares / 2])
task.wrong(Gaussian.SQUARE_MISSING, squares=lambda gaps, std: gaps / std / 2)
task.wrong(Gaussian.SQUARE_ADDED, squares=lambda squares: -squares)

task.wrong(Gaussian.DENSITY_UNDERFLOWS, terms=lambda terms: terms.exp().log())
task.wrong(Gaussian.DENSITY_UNDERFLOWS, result=lambda terms: terms.exp().prod(dim=1).log())
task.wrong(Gaussian.PARTS_NOT_SUMMED, result=[lambda terms: terms, lambda terms: terms.mean(dim=1)])
task.wrong(Gaussian.PRODUCT_FOR_SUM, result=lambda terms: terms.prod(dim=1))
task.wrong(Gaussian.SUMMED_OVER_ROWS, result=[lambda terms: terms.sum(dim=0), lambda terms: terms.sum()])
task.wrong(Softmax.PROBABILITY_FOR_LOG, result=lambda result: result.exp())
task.wrong(Form.SIGN_FLIPPED, result=lambda result: -result)

task.include(losses.GRADIENT_CUT)
task.wrong(Gradient.GRADIENT_LOST, log_std=lambda log_std: log_std.detach())
task.wrong(Gradient.GRADIENT_LOST, std=lambda std: std.detach())
task.wrong(Gradient.GRADIENT_LOST, mean=lambda mean: mean.detach())


@task.right
def torch_distribution(actions: Tensor, mean: Tensor, log_std: Tensor) -> Tensor:
    densities: Tensor = torch.distributions.Normal(mean, log_std.exp()).log_prob(actions)
    return densities.sum(dim=1)


@task.right
def through_the_variance(actions: Tensor, mean: Tensor, log_std: Tensor) -> Tensor:
    variance = (2 * log_std).exp()
    return -0.5 * ((actions - mean).square() / variance + variance.log() + 2 * CONSTANT).sum(dim=-1)
