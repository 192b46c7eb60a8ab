from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from grader.judge.rules.naming import BROADCAST
from mistakes import Mistakes


def draw(
    rng: Generator,
    rows: int = 3,
    action_counts: Sequence[int] = range(3, 10),
    scale: float = 1,
    shift: float = 0,
    noise: float = 0,
    grad: bool = True,
) -> Case:
    actions = int(rng.choice(action_counts))
    value = abs(halves(rng, rows, 1))
    value[::2] *= -1
    advantage = halves(rng, rows, actions, largest=max(8, actions)).copy()
    advantage[:, 0] += 0.25  # so that no row is centred already
    value, advantage = (each + shift + rng.uniform(-noise, noise, each.shape) for each in (value, advantage))
    return {"value": tensor(scale * value, grad), "advantage": tensor(scale * advantage, grad)}


def tied_advantages(rng: Generator) -> Case:
    advantage = halves(rng, 3, 4).copy()
    advantage[0, 1], advantage[1, :3], advantage[2] = advantage[0, 0], advantage[1, 0], advantage[2, 0]
    return draw(rng) | {"advantage": tensor(advantage, grad=True)}


def zero_advantages(rng: Generator) -> Case:
    advantage = halves(rng, 3, 4) * np.tri(3, 4, -1)
    return draw(rng) | {"advantage": tensor(advantage, grad=True)}


def centred_advantages(rng: Generator) -> Case:
    advantage = halves(rng, 3, 4)
    return draw(rng) | {"advantage": tensor(advantage - advantage.mean(axis=1, keepdims=True), grad=True)}


def zero_values(rng: Generator) -> Case:
    return draw(rng) | {"value": tensor(np.zeros((3, 1)), grad=True)}


task = Task(
    strata={
        "nothing is unusual": draw,
        "there are as many rows as actions": partial(draw, action_counts=[3]),
        "there is one row": partial(draw, rows=1, action_counts=[5]),
        "there are two rows": partial(draw, rows=2),
        "there are many rows": partial(draw, rows=70, action_counts=[3], noise=0.2),
        "there are two actions": partial(draw, action_counts=[2]),
        "there are many actions": partial(draw, action_counts=range(9, 19)),
        "every number is negative": partial(draw, shift=-10),
        "every number is positive": partial(draw, shift=10),
        "the numbers are large": partial(draw, scale=1e6),
        "the numbers are tiny": partial(draw, scale=1e-4, noise=0.2),
        "some advantages are tied": tied_advantages,
        "some advantages are 0": zero_advantages,
        "every row is centred already": centred_advantages,
        "every state's value is 0": zero_values,
        # As when the agent acts. A change in place then raises no error.
        "nothing requires a gradient": partial(draw, grad=False),
    },
    draws=2,
)


def mean(advantage: Tensor) -> Tensor:
    return advantage.mean(dim=1, keepdim=True)


def right(value: Tensor, advantage: Tensor) -> Tensor:
    return value + advantage - mean(advantage)


answers = Mistakes()


@answers.add
def mean_over_everything(value: Tensor, advantage: Tensor) -> Tensor:
    """You subtract one mean of the whole tensor, so a state's values depend on the rest of its batch. Each row needs
    its own mean."""
    return value + advantage - advantage.mean()


@answers.add
def max_over_everything(value: Tensor, advantage: Tensor) -> Tensor:
    """You subtract the maximum of the whole tensor. Each row should lose its own mean."""
    return value + advantage - advantage.max()


@answers.add
def mean_over_batch(value: Tensor, advantage: Tensor) -> Tensor:
    """You average down the batch. Each row needs the mean of its own actions."""
    return value + advantage - advantage.mean(dim=0)


@answers.add
def no_centring(value: Tensor, advantage: Tensor) -> Tensor:
    """You add V and A without centring A, so the network can shift any amount from one to the other."""
    return value + advantage


@answers.add
def mean_axis_dropped(value: Tensor, advantage: Tensor) -> Tensor:
    """Your row means line up with the columns and not the rows, as they do when their shape is [B]. Keep their axis."""
    return value + advantage - advantage.mean(dim=1)


@answers.add
def value_axis_dropped(value: Tensor, advantage: Tensor) -> Tensor:
    """Your state values line up with the columns and not the rows, as they do when their shape is [B]. Keep their
    axis."""
    return right(value.squeeze(1), advantage)


@answers.add
def max_for_mean(value: Tensor, advantage: Tensor) -> Tensor:
    """You subtract each row's maximum. That is the paper's other variant; this task asks for the mean."""
    return value + advantage - advantage.amax(dim=1, keepdim=True)


@answers.add_spelling(of=max_for_mean)
def first_of_tied_maxima(value: Tensor, advantage: Tensor) -> Tensor:
    # The same numbers, but the gradient goes to one of the tied actions, where `amax` shares it out.
    return value + advantage - advantage.max(dim=1, keepdim=True).values


@answers.add
def min_for_mean(value: Tensor, advantage: Tensor) -> Tensor:
    """You subtract each row's minimum, not its mean."""
    return value + advantage - advantage.min(dim=1, keepdim=True).values


@answers.add
def sum_for_mean(value: Tensor, advantage: Tensor) -> Tensor:
    """You subtract each row's sum, not its mean."""
    return value + advantage - advantage.sum(dim=1, keepdim=True)


@answers.add
def mean_divided_twice(value: Tensor, advantage: Tensor) -> Tensor:
    """You divide the mean by the number of actions a second time."""
    return value + advantage - mean(advantage) / advantage.shape[1]


@answers.add_spelling(of=mean_divided_twice)
def mean_divided_by_four(value: Tensor, advantage: Tensor) -> Tensor:
    """You divide the mean by 4, but a mean has been divided by the number of actions already."""
    return value + advantage - mean(advantage) / 4


@answers.add_for_each(2, 3, 4)
def action_count_fixed(value: Tensor, advantage: Tensor, constant: float) -> Tensor:
    """You divide by a fixed number of actions. It should come from the shape of `advantage`."""
    return value + advantage - advantage.sum(dim=1, keepdim=True) / constant


@answers.add
def wrong_divisor(value: Tensor, advantage: Tensor) -> Tensor:
    """You divide each row's sum by something other than A, the number of actions."""
    return value + advantage - advantage.sum(dim=1, keepdim=True) / len(advantage)


@answers.add_spelling(of=wrong_divisor)
def divided_by_one_less(value: Tensor, advantage: Tensor) -> Tensor:
    return value + advantage - advantage.sum(dim=1, keepdim=True) / (advantage.shape[1] - 1)


@answers.add
def sign_flipped(value: Tensor, advantage: Tensor) -> Tensor:
    """A sign is flipped. V and A are both added, and the mean of A is subtracted."""
    return value + advantage + mean(advantage)


@answers.add_spelling(of=sign_flipped)
def centred_advantage_subtracted(value: Tensor, advantage: Tensor) -> Tensor:
    return value - advantage + mean(advantage)


@answers.add_spelling(of=sign_flipped)
def both_subtracted(value: Tensor, advantage: Tensor) -> Tensor:
    return value - advantage - mean(advantage)


@answers.add
def value_omitted(value: Tensor, advantage: Tensor) -> Tensor:
    """The state's value drops out of your result. Add it once, and centre only A."""
    return advantage - mean(advantage)


@answers.add
def relu_on_streams(value: Tensor, advantage: Tensor) -> Tensor:
    """You cut V or A off at 0, as a ReLU does, but both must be free to go negative."""
    return right(value.relu(), advantage.relu())


@answers.add_spelling(of=relu_on_streams)
def relu_except_in_the_mean(value: Tensor, advantage: Tensor) -> Tensor:
    return value.relu() + advantage.relu() - mean(advantage)


@answers.add_spelling(of=relu_on_streams)
def relu_on_the_value(value: Tensor, advantage: Tensor) -> Tensor:
    return right(value.relu(), advantage)


@answers.add_spelling(of=relu_on_streams)
def relu_on_the_advantage(value: Tensor, advantage: Tensor) -> Tensor:
    return right(value, advantage.relu())


@answers.add
def relu_on_result(value: Tensor, advantage: Tensor) -> Tensor:
    """Your Q-values never go below 0, but a value may be negative."""
    return right(value, advantage).relu()


@answers.add
def relu_and_mean_divided_twice(value: Tensor, advantage: Tensor) -> Tensor:
    """Two things: you cut V and A off at 0, and you divide the mean by the number of actions again."""
    return mean_divided_twice(value.relu(), advantage.relu())


@answers.add
def batch_axis_squeezed(value: Tensor, advantage: Tensor) -> Tensor:
    """With one row, your result loses its batch axis. It should be [B, A] whatever B is."""
    return right(value, advantage).squeeze()


@answers.add
def mean_detached(value: Tensor, advantage: Tensor) -> Tensor:
    """No gradient flows through your mean. It is part of the network."""
    return value + advantage - mean(advantage).detach()


@answers.add
def gradient_cut(value: Tensor, advantage: Tensor) -> Tensor:
    """The gradient to V or A is cut, so the network could not learn. Is there a `detach`, `no_grad` or trip through
    NumPy?"""
    return right(value, advantage).detach()


@answers.add_spelling(of=gradient_cut)
def gradient_faked(value: Tensor, advantage: Tensor) -> Tensor:
    return right(value, advantage).detach().requires_grad_()


@answers.add_spelling(of=gradient_cut)
def value_detached(value: Tensor, advantage: Tensor) -> Tensor:
    return right(value.detach(), advantage)


@answers.add_spelling(of=gradient_cut)
def advantage_detached(value: Tensor, advantage: Tensor) -> Tensor:
    return right(value, advantage.detach())


@answers.add_raising("leaf Variable")
def advantage_overwritten(value: Tensor, advantage: Tensor) -> Tensor:
    """You change `advantage` in place, and it is the caller's tensor. Build a new one."""
    advantage -= mean(advantage)
    return value + advantage


@answers.add_raising("leaf Variable")
def value_overwritten(value: Tensor, advantage: Tensor) -> Tensor:
    """You change `value` in place, and it is the caller's tensor. Build a new one."""
    value -= mean(advantage)
    return value + advantage


def mean_with_an_extra_axis(value: Tensor, advantage: Tensor) -> Tensor:
    return value + advantage - mean(advantage).unsqueeze(1)


answers.add_to(task)
task.wrong(*BROADCAST, mean_with_an_extra_axis)
