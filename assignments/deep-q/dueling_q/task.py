from functools import partial
from typing import Any

from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from grader.parts.formulas import losses
from grader.parts.mistakes import Axes, DuelingHead, Form, Gradient, LastLayer


def draw(rng: Generator, rows: int = 3, noise: float = 0, centred: bool = False, grad: bool = True) -> Case:
    value = abs(halves(rng, rows, 1))
    value[::2] *= -1
    advantage = halves(rng, rows, int(rng.integers(4, 10))).copy()
    advantage[:, 0] += 0.25  # so that no row is centred already
    advantage += rng.uniform(-noise, noise, advantage.shape) - centred * advantage.mean(axis=1, keepdims=True)
    return {"value": tensor(value, grad), "advantage": tensor(advantage, grad)}


def tied(rng: Generator) -> Case:
    advantage = halves(rng, 3, 4).copy()
    advantage[0, 1], advantage[1, :3], advantage[2] = advantage[0, 0], advantage[1, 0], advantage[2, 0]
    return draw(rng) | {"advantage": tensor(advantage, grad=True)}


task = Task(
    strata={
        "nothing is unusual": draw,
        "the numbers are not round": partial(draw, rows=12, noise=0.2),
        "some advantages are tied": tied,
        "every row is centred already": partial(draw, centred=True),
        # As when the agent acts. A change in place then raises no error.
        "nothing requires a gradient": partial(draw, grad=False),
    },
    draws=3,
)
task.define(
    total=lambda advantage: advantage.sum(dim=1, keepdim=True),
    count=lambda advantage: advantage.shape[1],
    mean=lambda total, count: total / count,
    result=lambda value, advantage, mean: value + advantage - mean,
)

task.wrong(DuelingHead.NO_CENTRING, mean=0)
task.wrong(DuelingHead.MEAN_OVER_EVERYTHING, mean=lambda advantage: advantage.mean())
task.wrong(Axes.MAX_OVER_EVERYTHING, mean=lambda advantage: advantage.max())
task.wrong(DuelingHead.MEAN_OVER_BATCH, mean=lambda advantage: advantage.mean(dim=0))
task.wrong(DuelingHead.MEAN_AXIS_DROPPED, mean=lambda mean: mean.squeeze(1))
task.wrong(Axes.BROADCAST, mean=lambda mean: mean.unsqueeze(1))
task.wrong(DuelingHead.MEAN_DETACHED, mean=lambda mean: mean.detach())
# These two share the gradient out differently among tied actions.
task.wrong(DuelingHead.MAX_FOR_MEAN, mean=lambda advantage: advantage.amax(dim=1, keepdim=True))
task.wrong(DuelingHead.MAX_FOR_MEAN, mean=lambda advantage: advantage.max(dim=1, keepdim=True).values)
task.wrong(DuelingHead.MIN_FOR_MEAN, mean=lambda advantage: advantage.min(dim=1, keepdim=True).values)

task.wrong(DuelingHead.ROW_SUM_FOR_MEAN, count=1)
task.wrong(Axes.ACTION_COUNT_FIXED, count=[2, 3, 4])
task.wrong(DuelingHead.MEAN_DIVIDED_TWICE, count=[lambda count: count**2, lambda count: 4 * count])
task.wrong(DuelingHead.WRONG_DIVISOR, count=[lambda advantage: len(advantage), lambda count: count - 1])

task.wrong(DuelingHead.VALUE_OMITTED, value=0)
task.wrong(DuelingHead.VALUE_AXIS_DROPPED, value=lambda value: value.squeeze(1))
task.wrong(DuelingHead.TERM_SIGN_FLIPPED, mean=lambda mean: -mean)
task.wrong(DuelingHead.TERM_SIGN_FLIPPED, advantage=lambda advantage: -advantage)
task.wrong(DuelingHead.TERM_SIGN_FLIPPED, advantage=lambda advantage: -advantage, mean=lambda mean: mean)
task.wrong(Axes.BATCH_AXIS_SQUEEZED, result=lambda result: result.squeeze(0))
task.wrong(Axes.BATCH_AXIS_SQUEEZED, result=lambda result: result.squeeze())

RELUS: dict[str, Any] = {"value": lambda value: value.relu(), "advantage": lambda advantage: advantage.relu()}
task.wrong(DuelingHead.RELU_ON_STREAMS, **RELUS)
task.wrong(DuelingHead.RELU_ON_STREAMS, **RELUS, mean=lambda mean: mean)
task.wrong(DuelingHead.RELU_ON_STREAMS, value=RELUS["value"])
task.wrong(DuelingHead.RELU_ON_STREAMS, advantage=RELUS["advantage"])
task.wrong(DuelingHead.RELU_AND_MEAN_DIVIDED_TWICE, **RELUS, count=lambda count: count**2)
task.wrong(LastLayer.OUTPUT_SQUASHED, result=lambda result: result.relu())

task.include(losses.GRADIENT_CUT)
task.wrong(Gradient.GRADIENT_LOST, value=lambda value: value.detach())
task.wrong(Gradient.GRADIENT_LOST, advantage=lambda advantage: advantage.detach())
task.wrong(Form.CHANGES_ARGUMENT, result=lambda value, advantage, mean: value + advantage.sub_(mean), raises="leaf")
task.wrong(Form.CHANGES_ARGUMENT, result=lambda value, advantage, mean: value.sub_(mean) + advantage, raises="leaf")


@task.right
def sum_over_count(value: Tensor, advantage: Tensor) -> Tensor:
    return value + advantage - advantage.sum(dim=1, keepdim=True) / advantage.shape[1]
