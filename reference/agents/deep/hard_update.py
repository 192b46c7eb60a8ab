"""The hard update: refresh the target network all at once."""

from torch import nn


def hard_update(online: nn.Module, target: nn.Module) -> None:
    """Copy, in place, every parameter and buffer of `online` into `target`, at any depth.

    The two have the same layers. They share no storage afterwards, so that training `online` leaves
    `target` where it is. `online` is not changed.
    """
    # BEGIN SOLUTION
    target.load_state_dict(online.state_dict())
    # END SOLUTION
