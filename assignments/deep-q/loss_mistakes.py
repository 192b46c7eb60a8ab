"""The mistakes that any mean squared error allows."""

from torch import Tensor
from torch.nn.functional import l1_loss, mse_loss, smooth_l1_loss

from mistakes import Mistakes

# The loss, from predictions and targets of shape [B].
losses = Mistakes()


@losses.add
def broadcast(predictions: Tensor, targets: Tensor) -> Tensor:
    """Every prediction is compared with every target. A [B, 1] tensor beside a [B] one gives [B, B]."""
    return ((predictions.unsqueeze(1) - targets) ** 2).mean()


@losses.add
def sum_for_mean(predictions: Tensor, targets: Tensor) -> Tensor:
    """You add up the rows. The loss is their mean."""
    return mse_loss(predictions, targets, reduction="sum")


@losses.add
def stray_half(predictions: Tensor, targets: Tensor) -> Tensor:
    """You halve the loss. The docstring has no such factor."""
    return mse_loss(predictions, targets) / 2


@losses.add
def other_loss(predictions: Tensor, targets: Tensor) -> Tensor:
    """You use the Huber or the absolute loss. This task asks for the squared error."""
    return smooth_l1_loss(predictions, targets)


@losses.add_spelling(of=other_loss)
def absolute_loss(predictions: Tensor, targets: Tensor) -> Tensor:
    return l1_loss(predictions, targets)


@losses.add
def error_not_squared(predictions: Tensor, targets: Tensor) -> Tensor:
    """You average the errors without squaring them, so those of opposite signs cancel."""
    return (targets - predictions).mean()


@losses.add
def squared_after_averaging(predictions: Tensor, targets: Tensor) -> Tensor:
    """You square the mean error, so errors of opposite signs cancel. Square each row's error first."""
    return (predictions - targets).mean() ** 2


@losses.add
def root_taken(predictions: Tensor, targets: Tensor) -> Tensor:
    """You take the square root of the mean squared error. The docstring takes none."""
    return mse_loss(predictions, targets).sqrt()
