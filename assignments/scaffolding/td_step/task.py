from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import mse_loss
from torch.optim import SGD

from batch import Batch
from bootstrap_mistakes import at
from grader.authoring import Case, Task, tensor
from loss_mistakes import losses
from mistakes import Mistakes
from transitions import MIXED, NOW, ONLINE, SHAPES, Change, Drawn, Plan, action_plans, make_large, make_negative, strata


def case(
    drawn: Drawn, rng: Generator, errors: Sequence[float] = (-3, 0.25, 2, -0.5), carry_gradient: bool = False
) -> Case:
    """The rows take the `errors` in turn, some of them half as large again."""
    rows = len(drawn.actions)
    predictions = drawn.tables[ONLINE, NOW, np.arange(rows), drawn.actions]
    return {
        "batch": drawn.batch,
        "online": drawn.network(ONLINE, "s"),
        "targets": tensor(predictions + np.resize(errors, rows) * rng.choice([1, 1.5], rows)),
        "the targets carry a gradient": carry_gradient,
        "SGD's rate": float(rng.choice([0.1, 0.2])),
        "SGD's momentum": 0.75,
    }


def draw(rng: Generator, change: Change | None = None, **options: Any) -> Case:
    return case(Plan(change=change).draw(rng), rng, **options)


PLANS = SHAPES | action_plans("the action taken")
PLANS["some rows ended"] = Plan(MIXED)
PLANS["every value is negative"] = Plan(change=make_negative)
task = Task(
    strata={
        **strata(case, PLANS),
        "the targets carry a gradient": partial(draw, carry_gradient=True),
        "the errors are large": partial(draw, change=make_large, errors=[3e6, -2e6]),
        "the errors are tiny": partial(draw, errors=[0.01, -0.004]),
        "the errors are all but 0": partial(draw, errors=[6e-4, -5e-4]),
        "some errors are 0": partial(draw, errors=[2, 0, -3]),
        "every error is 0": partial(draw, errors=[0]),
    },
    draws=2,
    changes=["online"],
    preload=["torch._dynamo"],
)
task.equivalents = {
    "mse_loss: swap predictions and targets.detach()": "the squared error is symmetric",
    "optimizer -> online": "online.zero_grad() clears the same gradients",
}


def right_loss(q_values: Tensor, batch: Batch, targets: Tensor) -> Tensor:
    return mse_loss(at(q_values, batch.actions), targets.detach())


def right_move(loss: Tensor, online: nn.Module, optimizer: SGD) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def td_step(
    batch: Batch,
    online: nn.Module,
    targets: Tensor,
    optimizer: SGD,
    measure: Callable[[Tensor, Batch, Tensor], Tensor] = right_loss,
    move: Callable[[Tensor, nn.Module, SGD], None] = right_move,
) -> float:
    loss = measure(online(batch.states), batch, targets)
    move(loss, online, optimizer)
    return loss.item()


def with_loss(loss: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., float]:
    def measure(q_values: Tensor, batch: Batch, targets: Tensor) -> Tensor:
        return loss(at(q_values, batch.actions), targets.detach())

    return partial(td_step, measure=measure)


# The loss, from the network's outputs in s.
measures = Mistakes()


@measures.add
def every_action_regressed(q_values: Tensor, batch: Batch, targets: Tensor) -> Tensor:
    """You compare every action's value with the target. Only the action taken has been tried."""
    return ((q_values - targets.detach().unsqueeze(1)) ** 2).mean()


@measures.add
def averaged_over_actions(q_values: Tensor, batch: Batch, targets: Tensor) -> Tensor:
    """Your loss is A times too small. Do you average over B x A entries, of which only B have an error?"""
    return right_loss(q_values, batch, targets) / q_values.shape[1]


@measures.add
def max_as_prediction(q_values: Tensor, batch: Batch, targets: Tensor) -> Tensor:
    """Your prediction is each row's largest value, not the value of the action taken."""
    return mse_loss(q_values.amax(dim=1), targets.detach())


@measures.add
def terminal_rows_dropped(q_values: Tensor, batch: Batch, targets: Tensor) -> Tensor:
    """Rows that terminated do not count in your loss. Their targets are ready, and they count like any other."""
    return ((at(q_values, batch.actions) - targets.detach()) ** 2 * ~batch.terminated).mean()


@measures.add
def target_not_detached(q_values: Tensor, batch: Batch, targets: Tensor) -> Tensor:
    """The gradient flows into the targets too, which drags them toward the predictions. Make them a constant."""
    return mse_loss(at(q_values, batch.actions), targets)


# What is done with the loss.
moves = Mistakes()


@moves.add
def no_step(loss: Tensor, online: nn.Module, optimizer: SGD) -> None:
    """The network does not move. The order is: clear the gradients, go backward, then step."""
    loss.backward()
    optimizer.zero_grad()
    optimizer.step()


@moves.add
def step_before_backward(loss: Tensor, online: nn.Module, optimizer: SGD) -> None:
    """Each call applies the gradient of the call before. Go backward first, and then step."""
    optimizer.step()
    optimizer.zero_grad()
    loss.backward()


@moves.add
def gradients_never_cleared(loss: Tensor, online: nn.Module, optimizer: SGD) -> None:
    """Your first step is right, but its gradient is still there in the second. Clear the gradients on every call."""
    loss.backward()
    optimizer.step()


@moves.add
def two_steps(loss: Tensor, online: nn.Module, optimizer: SGD) -> None:
    """You take two optimiser steps on each call."""
    right_move(loss, online, optimizer)
    optimizer.step()


@moves.add
def new_optimizer(loss: Tensor, online: nn.Module, optimizer: SGD) -> None:
    """Your second step has no momentum. Do you build a new optimiser, or move the weights yourself? Use the `step()`
    of the one that you are given."""
    right_move(loss, online, SGD(online.parameters(), optimizer.param_groups[0]["lr"]))


@moves.add
def gradient_ascent(loss: Tensor, online: nn.Module, optimizer: SGD) -> None:
    """Your step moves the predictions away from their targets. An optimiser lowers what you call `backward` on."""
    right_move(-loss, online, optimizer)


@moves.add_for_each(0.5, 1, 5, 10, 100)
def gradient_clipped(loss: Tensor, online: nn.Module, optimizer: SGD, constant: float) -> None:
    """You clip the gradient. This task does not."""
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(online.parameters(), constant)
    optimizer.step()


@moves.add_spelling(of=gradient_clipped, for_each=[1, 100])
def each_entry_clipped(loss: Tensor, online: nn.Module, optimizer: SGD, constant: float) -> None:
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_value_(online.parameters(), constant)
    optimizer.step()


@task.mistake
def loss_after_step(batch: Batch, online: nn.Module, targets: Tensor, optimizer: SGD) -> float:
    """You return the loss from after the step. It should be the one that you went backward from."""
    td_step(batch, online, targets, optimizer)
    return right_loss(online(batch.states), batch, targets).item()


@task.mistake
def loss_not_a_float(batch: Batch, online: nn.Module, targets: Tensor, optimizer: SGD) -> Any:
    """What you return is not a Python float. A tensor of one number gives one with `item()`."""
    return np.float32(td_step(batch, online, targets, optimizer))


losses.add_to(task, with_loss)
measures.add_to(task, lambda measure: partial(td_step, measure=measure))
moves.add_to(task, lambda move: partial(td_step, move=move))
