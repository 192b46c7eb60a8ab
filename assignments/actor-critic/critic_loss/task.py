from collections.abc import Callable
from functools import partial

from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from batch import Batch
from bootstrap_mistakes import Formula, add_bootstrap_mistakes, future_as_a_column, right
from grader.authoring import Case, Task
from loss_mistakes import broadcast, losses
from mistakes import Mistakes
from transitions import TARGETS, Drawn, strata


def case(drawn: Drawn, rng: Generator) -> Case:
    return {"batch": drawn.batch, "critic": drawn.critic(), "gamma": drawn.gamma}


task = Task(strata=strata(case, TARGETS), draws=2)
task.equivalents = {"mse_loss: swap critic(batch.states).squeeze(1) and targets": "the squared error is symmetric"}


def value_by(critic: nn.Module, states: Tensor) -> Tensor:
    values: Tensor = critic(states)
    return values.squeeze(1)


def critic_loss(
    batch: Batch,
    critic: nn.Module,
    gamma: float,
    formula: Formula = right,
    loss: Callable[[Tensor, Tensor], Tensor] = mse_loss,
) -> Tensor:
    targets = formula(batch, gamma, lambda states: value_by(critic, states).detach())
    return loss(value_by(critic, batch.states), targets)


answers = Mistakes()


@answers.add
def bootstrap_not_detached(batch: Batch, critic: nn.Module, gamma: float) -> Tensor:
    """The gradient also flows through V(s'), which drags the target toward the prediction."""
    return mse_loss(value_by(critic, batch.states), right(batch, gamma, partial(value_by, critic)))


@answers.add
def wrong_side_detached(batch: Batch, critic: nn.Module, gamma: float) -> Tensor:
    """The gradient flows through V(s') and not through V(s). It should be the other way round."""
    return mse_loss(value_by(critic, batch.states).detach(), right(batch, gamma, partial(value_by, critic)))


@answers.add
def gradient_cut(batch: Batch, critic: nn.Module, gamma: float) -> Tensor:
    """No gradient reaches the critic. Is V(s) detached, or has it been through NumPy?"""
    return critic_loss(batch, critic, gamma).detach()


@answers.add_spelling(of=gradient_cut)
def gradient_faked(batch: Batch, critic: nn.Module, gamma: float) -> Tensor:
    return critic_loss(batch, critic, gamma).detach().requires_grad_()


@answers.add_spelling(of=broadcast)
def both_values_as_columns(batch: Batch, critic: nn.Module, gamma: float) -> Tensor:
    """Every row's values meet every row's reward. The critic returns [B, 1], and beside a [B] tensor that gives
    [B, B]."""
    return critic_loss(batch, critic, gamma, future_as_a_column, broadcast)


@answers.add
def backward_called(batch: Batch, critic: nn.Module, gamma: float) -> Tensor:
    """You leave a gradient stored in the critic, which would be counted twice. Return the loss, and the caller will
    go backward."""
    loss = critic_loss(batch, critic, gamma)
    loss.backward(retain_graph=True)
    return loss


@answers.add
def not_averaged(batch: Batch, critic: nn.Module, gamma: float) -> Tensor:
    """You return a loss for each row. Reduce them to one number."""
    return critic_loss(batch, critic, gamma, loss=partial(mse_loss, reduction="none"))


add_bootstrap_mistakes(task, lambda formula: partial(critic_loss, formula=formula))
losses.add_to(task, lambda loss: partial(critic_loss, loss=loss))
answers.add_to(task)
