"""Which ways of handling gradients the watch takes for a missing `zero_grad`."""

import pytest
import torch

from grader.worker.optimisers import watching


def never_cleared(weight, optimiser):
    weight.square().sum().backward()
    optimiser.step()


def cleared_before(weight, optimiser):
    optimiser.zero_grad()
    never_cleared(weight, optimiser)


def zeroed_after(weight, optimiser):
    never_cleared(weight, optimiser)
    optimiser.zero_grad(set_to_none=False)


def two_losses(weight, optimiser):
    optimiser.zero_grad()
    weight.sum().backward()
    never_cleared(weight, optimiser)


def reached_by_another_loss(weight, optimiser):
    cleared_before(weight, optimiser)
    weight.sum().backward()


def assigned(weight, optimiser):
    [weight.grad] = torch.autograd.grad(weight.square().sum(), [weight])
    optimiser.step()


@pytest.mark.parametrize(
    ("update", "uncleared"),
    [
        (never_cleared, 4),
        (cleared_before, 0),
        (zeroed_after, 0),
        (two_losses, 0),
        (reached_by_another_loss, 0),
        (assigned, 0),
    ],
)
def test_only_a_gradient_that_is_added_to_a_used_one_counts(update, uncleared):
    weight = torch.ones(2, requires_grad=True)
    optimiser = torch.optim.Adam([weight])
    with watching() as seen:
        for _ in range(5):
            update(weight, optimiser)
    assert (seen.steps, seen.uncleared, seen.without_gradient, seen.with_state) == (5, uncleared, 0, 1)
