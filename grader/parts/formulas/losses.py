"""Losses: a term for each row, and then their mean."""

import torch
from torch.nn.functional import smooth_l1_loss

from grader.parts.mistakes import Axes, Gradient, Loss
from grader.parts.spelling import Formula, Spellings

# A task gives `predictions` and `targets`.
SQUARED_ERROR: Formula = {
    "errors": lambda predictions, targets: predictions - targets.detach(),
    "terms": lambda errors: errors**2,
    "loss": lambda terms: terms.mean(),
}

OF_SQUARED_ERROR = [
    Spellings(Axes.BROADCAST, predictions=lambda predictions: predictions.unsqueeze(1)),
    Spellings(Loss.SUM_FOR_MEAN, loss=lambda loss, terms: loss * len(terms)),
    Spellings(Loss.STRAY_HALF, loss=lambda loss: loss / 2),
    Spellings(Loss.ROOT_TAKEN, loss=lambda loss: loss.sqrt()),
    Spellings(Loss.SQUARED_AFTER_AVERAGING, terms=lambda errors: errors.mean() ** 2),
    Spellings(Loss.ERROR_NOT_SQUARED, terms=[lambda errors: errors, lambda errors: -errors]),
    Spellings(Loss.OTHER_LOSS, terms=lambda errors: errors.abs()),
    Spellings(Loss.OTHER_LOSS, terms=lambda errors: smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none")),
]
# For any rule whose result should carry a gradient. The second pretends to have one.
GRADIENT_CUT = [
    Spellings(Gradient.GRADIENT_LOST, result=lambda result: result.detach()),
    Spellings(Gradient.GRADIENT_LOST, result=lambda result: result.detach().requires_grad_()),
]
