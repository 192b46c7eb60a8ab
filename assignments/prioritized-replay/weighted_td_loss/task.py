from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from grader.authoring import Case, Task, halves, tensor
from mistakes import Mistakes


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
        "every prediction is too high": partial(draw, errors=[2, 0.5, 3]),
        "every prediction is too low": partial(draw, errors=[-2, -0.5, -3]),
        "some errors are 0": partial(draw, errors=[2, 0, -0.5]),
        "every error is 0": partial(draw, errors=[0]),
        "the errors are large": partial(draw, scale=1e5),
        "the errors are tiny": partial(draw, scale=1e-2),
        "there is one row": partial(draw, rows=1),
        "there are two rows": partial(draw, rows=2),
        "there are many rows": partial(draw, rows=300, weights=np.linspace(0.05, 1, 23).tolist(), scale=0.87),
        "every weight is 1": partial(draw, weights=[1.0]),
        "a weight is 0": partial(draw, weights=[0, 0.5, 1]),
        "the weights are tiny": partial(draw, weights=[1e-5, 2e-5, 5e-5], scale=100),
        "some weights are over 1": partial(draw, weights=[0.5, 2, 12]),
    },
    draws=3,
)
task.equivalents = {"predictions - targets -> targets - predictions": "the difference is squared"}


def right(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return (weights * (predictions - targets) ** 2).mean()


answers = Mistakes()


@answers.add
def weights_unused(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """The weights have no effect on your loss."""
    return ((predictions - targets) ** 2).mean()


@answers.add
def weights_after_averaging(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Each row is not getting its own weight. Either the loss is already averaged when you weight it, or a [B, 1]
    tensor meets a [B] one."""
    return weights.mean() * weights_unused(predictions, targets, weights)


@answers.add_spelling(of=weights_after_averaging)
def weighted_but_not_reduced(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return weights * weights_unused(predictions, targets, weights)


@answers.add
def weight_inside_square(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Each weight counts twice in your loss, as it does inside the square."""
    return right(predictions, targets, weights**2)


@answers.add
def weights_rescaled(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """You divide the weights by the largest. Use them as they are given."""
    return right(predictions, targets, weights / weights.max())


@answers.add
def sum_for_mean(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """You add up the rows. The loss is their mean."""
    return (weights * (predictions - targets) ** 2).sum()


@answers.add
def divided_by_weights(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """You divide by the sum of the weights. The mean is over the B rows."""
    return sum_for_mean(predictions, targets, weights) / weights.sum()


@answers.add
def stray_half(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """You halve the loss. The docstring has no such factor."""
    return right(predictions, targets, weights) / 2


@answers.add
def other_loss(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """You use the Huber or the absolute loss. This task asks for the squared error."""
    return (weights * smooth_l1_loss(predictions, targets, reduction="none")).mean()


@answers.add_spelling(of=other_loss)
def absolute_loss(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return (weights * (predictions - targets).abs()).mean()


@answers.add
def error_not_squared(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """You average the errors without squaring them, so those of opposite signs cancel."""
    return (weights * (predictions - targets)).mean()


@answers.add
def broadcast(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Every prediction is compared with every target. A [B, 1] tensor beside a [B] one gives [B, B]."""
    return right(predictions.unsqueeze(1), targets, weights)


@answers.add_spelling(of=broadcast)
def targets_as_a_column(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return right(predictions, targets.unsqueeze(1), weights)


@answers.add
def not_averaged(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """You return a loss for each row. Reduce them to one number."""
    return weights * (predictions - targets) ** 2


@answers.add
def gradient_cut(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """No gradient reaches `predictions`. Is there a `detach`, `item` or trip through NumPy?"""
    return right(predictions.detach(), targets, weights)


@answers.add_spelling(of=gradient_cut)
def gradient_faked(predictions: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return right(predictions.detach(), targets, weights).requires_grad_()


answers.add_to(task)
