import math
from functools import partial

import torch
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from grader.parts.formulas import losses
from grader.parts.mistakes import Form, Gaussian, Gradient, Squashing


def draw(rng: Generator, rows: int = 3, parts: int = 2, scale: float = 1) -> Case:
    """The draws go up to 2 * `scale`."""
    return {
        "draws": tensor(scale * halves(rng, rows, parts, largest=2), grad=True),
        "draw_log_probs": tensor(halves(rng, rows, parts, largest=3), grad=True),
    }


task = Task(
    strata={
        "the draws are near 0": draw,
        "there is one row": partial(draw, rows=1, parts=3),
        "the action has one part": partial(draw, parts=1),
        "there are as many rows as parts": partial(draw, parts=3),
        "the draws are so far out that tanh rounds to 1": partial(draw, scale=14.5),
    },
    draws=4,
)
task.define(
    log_slopes=lambda draws: -2 * draws.cosh().log(),
    terms=lambda draw_log_probs, log_slopes: draw_log_probs - log_slopes,
    result=lambda terms: terms.sum(dim=1),
)

task.wrong(Squashing.CORRECTION_MISSING, log_slopes=0)
task.wrong(Squashing.CORRECTION_ADDED, log_slopes=lambda log_slopes: -log_slopes)
for guard in (0, 1e-5, 1e-6, 1e-7, 1e-8):
    task.wrong(
        Squashing.CORRECTION_UNDERFLOWS, log_slopes=lambda draws, guard=guard: (1 - draws.tanh() ** 2 + guard).log()
    )
task.wrong(Squashing.CORRECTION_MISFORMED, log_slopes=lambda log_slopes: log_slopes.exp())
task.wrong(Squashing.CORRECTION_MISFORMED, log_slopes=lambda log_slopes: log_slopes / 2)
task.wrong(Squashing.CORRECTION_MISFORMED, draws=lambda draws: draws.tanh())
task.wrong(Squashing.CORRECTION_NOT_SUMMED, log_slopes=lambda log_slopes: log_slopes / log_slopes.shape[1])
task.wrong(Gaussian.PARTS_NOT_SUMMED, result=[lambda terms: terms, lambda terms: terms.mean(dim=1)])
task.wrong(Gaussian.SUMMED_OVER_ROWS, result=[lambda terms: terms.sum(dim=0), lambda terms: terms.sum()])
task.wrong(Form.SIGN_FLIPPED, result=lambda result: -result)

task.include(losses.GRADIENT_CUT)
task.wrong(Gradient.GRADIENT_LOST, log_slopes=lambda log_slopes: log_slopes.detach())


@task.right
def by_the_hyperbolic_cosine(draws: Tensor, draw_log_probs: Tensor) -> Tensor:
    return draw_log_probs.sum(dim=-1) + 2 * (torch.logaddexp(draws, -draws) - math.log(2)).sum(dim=-1)
