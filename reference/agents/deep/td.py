"""One step of temporal-difference learning: move the predictions toward their targets."""

from torch import Tensor, nn
from torch.optim import Optimizer

from batch import Batch


def td_step(batch: Batch, online: nn.Module, targets: Tensor, optimizer: Optimizer) -> float:
    """Take one optimiser step on the squared TD error, and return the loss before it, as a Python float.

        loss = the mean over the B rows of (Q_online(s, a) - target) ** 2

    `online` maps states to Q-values, and only the action taken counts. `targets` is a constant even if it
    carries a gradient. `optimizer` already holds the parameters of `online`, and may be of any kind:
    training passes Adam, and the checks pass SGD with momentum. Use its `zero_grad()` and `step()`, so that
    no call's gradient reaches the next. Nothing is clipped, and `batch` and `targets` are not changed.

    Input ranges:
        batch.states: [B, ...]
        online(batch.states): [B, A]
        targets: [B]
        B >= 1, A >= 1
        0 <= batch.actions < A
    """
    # BEGIN SOLUTION
    predictions = online(batch.states).gather(1, batch.actions.unsqueeze(1)).squeeze(1)
    loss = nn.functional.mse_loss(predictions, targets.detach())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()
    # END SOLUTION
