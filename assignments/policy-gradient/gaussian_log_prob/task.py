import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from mistakes import Mistakes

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
        "there is one row": partial(draw, rows=1),
        "there is one row and a shared log_std": partial(draw, rows=1, parts=[3], shared=True),
        "the action has one part": partial(draw, parts=[1]),
        "the action has one part and a shared log_std": partial(draw, parts=[1], shared=True),
        "there is one row and one part": partial(draw, rows=1, parts=[1]),
        "there are as many rows as parts": partial(draw, parts=[3]),
        "there are as many rows as parts and a shared log_std": partial(draw, parts=[3], shared=True),
        "the action has many parts": partial(draw, rows=2, parts=range(28, 34), log_stds=[3, 4]),
        "there are many rows": partial(draw, rows=70, shared=True),
        "log_std is 0": partial(draw, log_stds=[0.0]),
        "the standard deviation is small": partial(draw, log_stds=[-4, -3.5]),
        # None is at an end of the range, where an answer that clamps to it has no one gradient.
        "the standard deviation is tiny": partial(draw, log_stds=[-9.9, -9], means=0),
        "the standard deviation is tiny and the action is the mean": partial(draw, log_stds=[-9.9], deviations=0),
        "the standard deviation is huge": partial(draw, log_stds=[9, 9.9]),
        "the action is the mean": partial(draw, deviations=0),
        "the action is very far from the mean": partial(draw, deviations=48),
        "the mean is far from 0": partial(draw, means=400),
    },
    draws=3,
)
task.equivalents = {"actions - mean -> mean - actions": "the difference is squared"}


def right_terms(gaps: Tensor, log_std: Tensor) -> Tensor:
    return -((gaps / log_std.exp()) ** 2) / 2 - log_std - CONSTANT


def right_total(terms: Tensor) -> Tensor:
    return terms.sum(dim=1)


def gaussian_log_prob(
    actions: Tensor,
    mean: Tensor,
    log_std: Tensor,
    terms: Callable[[Tensor, Tensor], Tensor] = right_terms,
    total: Callable[[Tensor], Tensor] = right_total,
) -> Tensor:
    return total(terms(actions - mean, log_std))


# The log-density of each part of an action, from its gap to the mean.
densities = Mistakes()


@densities.add
def constant_missing(gaps: Tensor, log_std: Tensor) -> Tensor:
    """The constant log(2 * pi) / 2 is missing from your log-density."""
    return right_terms(gaps, log_std) + CONSTANT


@densities.add_for_each(2 * CONSTANT, -CONSTANT, math.log(math.pi) / 2, math.sqrt(2 * math.pi), math.pi)
def constant_wrong(gaps: Tensor, log_std: Tensor, constant: float) -> Tensor:
    """Your constant is wrong. Each part of the action loses log(2 * pi) / 2."""
    return right_terms(gaps, log_std) + CONSTANT - constant


@densities.add
def constant_counted_once(gaps: Tensor, log_std: Tensor) -> Tensor:
    """You subtract the constant once for a whole action. Each of its K parts has one."""
    return right_terms(gaps, log_std) + CONSTANT - CONSTANT / gaps.shape[1]


@densities.add
def log_std_term_missing(gaps: Tensor, log_std: Tensor) -> Tensor:
    """The term -log_std is missing, so a wider policy would make every action likelier."""
    return right_terms(gaps, log_std) + log_std


@densities.add
def log_std_sign_flipped(gaps: Tensor, log_std: Tensor) -> Tensor:
    """You add `log_std`. A wider bell is lower, so it is subtracted."""
    return right_terms(gaps, log_std) + 2 * log_std


@densities.add_for_each(0.5, 2)
def log_std_term_scaled(gaps: Tensor, log_std: Tensor, constant: float) -> Tensor:
    """Your term -log_std is off by a factor of 2. Are the variance and the standard deviation mixed up?"""
    return right_terms(gaps, log_std) + (1 - constant) * log_std


@densities.add
def std_for_log_std(gaps: Tensor, log_std: Tensor) -> Tensor:
    """You subtract the standard deviation. It should be its logarithm."""
    return right_terms(gaps, log_std) + log_std - log_std.exp()


@densities.add
def log_std_summed_over_rows(gaps: Tensor, log_std: Tensor) -> Tensor:
    """When each row has its own `log_std`, you subtract those of all the rows from each of them."""
    return right_terms(gaps, log_std) + log_std - log_std.sum() / gaps.shape[1]


@densities.add
def std_for_variance(gaps: Tensor, log_std: Tensor) -> Tensor:
    """You divide the squared gap by the standard deviation. It should be by its square, the variance."""
    return -(gaps**2) / (2 * log_std.exp()) - log_std - CONSTANT


@densities.add
def variance_for_std(gaps: Tensor, log_std: Tensor) -> Tensor:
    """You divide the squared gap by the variance squared. The standard deviation is squared once too often."""
    return -((gaps / (2 * log_std).exp()) ** 2) / 2 - log_std - CONSTANT


@densities.add
def taken_as_log_variance(gaps: Tensor, log_std: Tensor) -> Tensor:
    """You treat exp(log_std) as the variance. It is the standard deviation."""
    return right_terms(gaps, log_std / 2)


@densities.add
def multiplied_by_variance(gaps: Tensor, log_std: Tensor) -> Tensor:
    """You multiply the squared gap by the variance. Does your denominator need brackets?"""
    return -((gaps * log_std.exp()) ** 2) / 2 - log_std - CONSTANT


@densities.add
def gap_not_scaled(gaps: Tensor, log_std: Tensor) -> Tensor:
    """You do not divide the gap to the mean by the standard deviation."""
    return -(gaps**2) / 2 - log_std - CONSTANT


@densities.add
def exp_missing(gaps: Tensor, log_std: Tensor) -> Tensor:
    """You use `log_std` as the standard deviation itself. It is the logarithm of that."""
    return -((gaps / log_std) ** 2) / 2 - log_std - CONSTANT


@densities.add_spelling(of=exp_missing)
def exp_missing_throughout(gaps: Tensor, log_std: Tensor) -> Tensor:
    return -((gaps / log_std) ** 2) / 2 - log_std.log() - CONSTANT


@densities.add_for_each(1, 0.25)
def half_misplaced(gaps: Tensor, log_std: Tensor, constant: float) -> Tensor:
    """Your squared term is off by a factor of 2. It is halved once, after squaring."""
    return -constant * (gaps / log_std.exp()) ** 2 - log_std - CONSTANT


@densities.add
def square_missing(gaps: Tensor, log_std: Tensor) -> Tensor:
    """You do not square the gap to the mean."""
    return -gaps / log_std.exp() / 2 - log_std - CONSTANT


@densities.add
def square_added(gaps: Tensor, log_std: Tensor) -> Tensor:
    """Your log-density rises as an action moves away from the mean. Check the sign of the squared term."""
    return (gaps / log_std.exp()) ** 2 / 2 - log_std - CONSTANT


@densities.add
def sign_flipped(gaps: Tensor, log_std: Tensor) -> Tensor:
    """You return minus the log-density."""
    return -right_terms(gaps, log_std)


@densities.add
def density_underflows(gaps: Tensor, log_std: Tensor) -> Tensor:
    """Your result goes wrong where the density is too small for a float. Work in logarithms throughout."""
    return right_terms(gaps, log_std).exp().log()


@densities.add_for_each(1e-3, 1e-2)
def constant_added_to_std(gaps: Tensor, log_std: Tensor, constant: float) -> Tensor:
    """Your result is off when the standard deviation is small. Do you add a constant to it? exp is never 0."""
    return -((gaps / (log_std.exp() + constant)) ** 2) / 2 - log_std - CONSTANT


@densities.add_spelling(of=constant_added_to_std, for_each=[1e-4, 1e-3])
def constant_added_to_variance(gaps: Tensor, log_std: Tensor, constant: float) -> Tensor:
    return -(gaps**2) / ((2 * log_std).exp() + constant) / 2 - log_std - CONSTANT


@densities.add_for_each(-20, -5)
def log_std_clamped(gaps: Tensor, log_std: Tensor, constant: float) -> Tensor:
    """You hold `log_std` within narrower limits than the docstring's. Use it as it is given."""
    return right_terms(gaps, log_std.clamp(constant, 2))


@densities.add
def gradient_cut(gaps: Tensor, log_std: Tensor) -> Tensor:
    """Some or all of the gradient to `mean` and `log_std` is cut. Is there a `detach`, `item` or trip through NumPy?"""
    return right_terms(gaps, log_std).detach()


@densities.add_spelling(of=gradient_cut)
def log_std_detached(gaps: Tensor, log_std: Tensor) -> Tensor:
    return right_terms(gaps, log_std.detach())


@densities.add_spelling(of=gradient_cut)
def std_detached(gaps: Tensor, log_std: Tensor) -> Tensor:
    return right_terms(gaps, log_std.detach()) + log_std.detach() - log_std


@densities.add_spelling(of=gradient_cut)
def mean_detached(gaps: Tensor, log_std: Tensor) -> Tensor:
    return right_terms(gaps.detach(), log_std)


# An action's log-density, from those of its parts.
totals = Mistakes()


@totals.add
def parts_not_summed(terms: Tensor) -> Tensor:
    """You return a log-density for each part of an action. The whole action's is their sum."""
    return terms


@totals.add
def mean_for_sum(terms: Tensor) -> Tensor:
    """You average over the parts of an action. Their densities multiply, so their logarithms add up."""
    return terms.mean(dim=1)


@totals.add
def product_for_sum(terms: Tensor) -> Tensor:
    """You multiply the parts' log-densities. It is the densities that multiply, so their logarithms add up."""
    return terms.prod(dim=1)


@totals.add
def summed_over_rows(terms: Tensor) -> Tensor:
    """Your sum runs down the batch. It should run over the parts of each row's action."""
    return terms.sum(dim=0)


@totals.add_spelling(of=summed_over_rows)
def summed_over_everything(terms: Tensor) -> Tensor:
    return terms.sum()


@totals.add
def density_for_log(terms: Tensor) -> Tensor:
    """You return the density. It should be its logarithm."""
    return terms.sum(dim=1).exp()


@totals.add_spelling(of=density_underflows)
def product_underflows(terms: Tensor) -> Tensor:
    return torch.log(terms.exp().prod(dim=1))


densities.add_to(task, lambda terms: partial(gaussian_log_prob, terms=terms))
totals.add_to(task, lambda total: partial(gaussian_log_prob, total=total))


@task.right
def torch_distribution(actions: Tensor, mean: Tensor, log_std: Tensor) -> Tensor:
    return right_total(torch.distributions.Normal(mean, log_std.exp()).log_prob(actions))


@task.right
def through_the_variance(actions: Tensor, mean: Tensor, log_std: Tensor) -> Tensor:
    variance = (2 * log_std).exp()
    return -0.5 * ((actions - mean).square() / variance + variance.log() + 2 * CONSTANT).sum(dim=-1)
