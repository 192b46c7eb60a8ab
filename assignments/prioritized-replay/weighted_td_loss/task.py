from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from grader.authoring import Case, Task, halves, tensor
from grader.parts.formulas import losses
from grader.parts.mistakes import Axes, Loss


def draw(
    rng: Generator,
    rows: int = 3,
    errors: Sequence[float] = (2, -0.5, -3, 0.25),
    weights: Sequence[float] = (0.2, 0.25, 0.5, 0.75),
    scale: float = 1,
) -> Case:
    """The rows take the `errors` in turn, some of them half as large again, and the `weights` in a random order."""
    targets = halves(rng, rows, 1)[:, 0]
    predictions = targets + np.resize(errors, rows) * rng.choice([1, 1.5], rows)
    return {
        "predictions": tensor(scale * predictions, grad=True),
        "targets": tensor(scale * targets),
        "weights": tensor(np.resize(rng.permutation(weights), rows)),
    }


task = Task(
    strata={
        "the errors have both signs": draw,
        "some errors are 0": partial(draw, errors=[2, 0, -0.5]),
        "every error is 0": partial(draw, errors=[0]),
        "the errors are tiny": partial(draw, scale=1e-2),
        "the numbers are not round": partial(draw, rows=30, weights=np.linspace(0.05, 1, 23).tolist(), scale=0.87),
        "every weight is 1": partial(draw, weights=[1.0]),
        "the weights are tiny": partial(draw, weights=[1e-5, 2e-5, 5e-5], scale=100),
        "some weights are over 1": partial(draw, weights=[0.5, 2, 12]),
    },
    draws=3,
)
task.equivalents = {"predictions - targets -> targets - predictions": "the difference is squared"}
task.define(losses.SQUARED_ERROR, loss=lambda terms, weights: (weights * terms).mean(), result=lambda loss: loss)

task.include(losses.OF_SQUARED_ERROR + losses.GRADIENT_CUT)
task.wrong(Loss.WEIGHTS_UNUSED, weights=1)
task.wrong(Loss.WEIGHT_INSIDE_SQUARE, weights=lambda weights: weights**2)
task.wrong(Loss.WEIGHTS_RESCALED, weights=lambda weights: weights / weights.max())
task.wrong(Loss.DIVIDED_BY_WEIGHTS, weights=lambda weights: weights / weights.mean())
task.wrong(Loss.WEIGHTS_AFTER_AVERAGING, weights=lambda weights: weights.mean())
task.wrong(Loss.WEIGHTS_AFTER_AVERAGING, result=lambda weights, terms: weights * terms.mean())
task.wrong(Loss.NOT_AVERAGED, result=lambda weights, terms: weights * terms)
task.wrong(Axes.BROADCAST, targets=lambda targets: targets.unsqueeze(1))
