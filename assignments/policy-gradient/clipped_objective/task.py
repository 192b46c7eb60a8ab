from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from grader.parts.formulas import losses, traces
from grader.parts.mistakes import Advantage, Axes, Form, Gradient, Loss, Ratio

# Where a ratio lies, in clips from 1. None is on an edge, where the objective has no one gradient.
BELOW, INSIDE, ABOVE = (-2, -1.5), (-0.5, 0.25, 0.75), (1.5, 2, 3)
EVERYWHERE = (BELOW, BELOW, INSIDE, INSIDE, ABOVE, ABOVE)


def draw(
    rng: Generator,
    places: Sequence[Sequence[float]] = EVERYWHERE,
    factors: Sequence[float] = (1, -1),
    clips: Sequence[float] = (0.1, 0.25, 0.3),
    log_ratios: Sequence[float] = (),
    shift: float = 0,
    constants_grad: bool = False,
) -> Case:
    """There is a row for each of the `places`, or of the `log_ratios`. The advantages take the `factors` in turn."""
    clip = float(rng.choice(clips))
    changes = np.asarray(log_ratios) if log_ratios else np.log([1 + clip * rng.choice(place) for place in places])
    old_log_probs = shift - abs(halves(rng, len(changes), 1, largest=4)[:, 0])
    advantages = abs(halves(rng, len(changes), 1)[:, 0]) * np.resize(factors, len(changes))
    return {
        "log_probs": tensor(old_log_probs + changes.round(2), grad=True),
        "old_log_probs": tensor(old_log_probs, grad=constants_grad),
        "advantages": tensor(advantages, grad=constants_grad),
        "clip": clip,
    }


# Where the terms are large, the advantages share a sign. Otherwise they could cancel and leave only rounding error.
task = Task(
    strata={
        "the ratios and advantages are of every kind": draw,
        "every ratio is 1": partial(draw, log_ratios=[0.0, 0.0, 0.0]),
        "every ratio is inside the clip": partial(draw, places=[INSIDE] * 3),
        "a good action's ratio is above the clip": partial(draw, places=[ABOVE] * 2, factors=[1]),
        "a good action's ratio is below the clip": partial(draw, places=[BELOW] * 2, factors=[1]),
        "a bad action's ratio is above the clip": partial(draw, places=[ABOVE] * 2, factors=[-1]),
        "a bad action's ratio is below the clip": partial(draw, places=[BELOW] * 2, factors=[-1]),
        "the ratios are just outside the clip": partial(draw, places=[[1.1], [-1.1], [-1.1], [1.1]], clips=[0.2, 0.3]),
        "a bad action's ratio is huge": partial(draw, log_ratios=[9.5, 0.5], factors=[-1]),
        "a good action's ratio is tiny": partial(draw, log_ratios=[-9.5, -6], factors=[1000]),
        "there is one row": partial(draw, places=[BELOW + INSIDE + ABOVE], factors=[-1]),
        "the advantages are tiny": partial(draw, factors=[1e-2, -1e-2]),
        "the log-probabilities are very low": partial(draw, shift=-480, factors=[1]),
        "the log-probabilities are above 0": partial(draw, shift=8),
        "the clip is tiny": partial(draw, log_ratios=[-0.05, 0.05, 0.03, -0.03], clips=[0.01, 0.02]),
        "the clip is wide": partial(draw, log_ratios=[-3, -3, -0.9, 0.4, 0.9, 0.9], clips=[0.7, 0.9]),
        "the old log-probabilities and the advantages carry a gradient": partial(draw, constants_grad=True),
    },
    draws=2,
)
task.equivalents = {"minimum: swap plain and held": "the minimum is the same in either order"}
task.define(
    old=lambda old_log_probs: old_log_probs.detach(),
    gains=lambda advantages: advantages.detach(),
    ratios=lambda log_probs, old: (log_probs - old).exp(),
    low=lambda clip: 1 - clip,
    high=lambda clip: 1 + clip,
    plain=lambda ratios, gains: ratios * gains,
    held=lambda ratios, low, high, gains: ratios.clamp(low, high) * gains,
    terms=lambda plain, held: plain.minimum(held),
    result=lambda terms: terms.mean(),
)

task.wrong(Ratio.RATIO_INVERTED, ratios=lambda log_probs, old: (old - log_probs).exp())
task.wrong(Ratio.EXP_MISSING, ratios=lambda log_probs, old: log_probs - old)
task.wrong(Ratio.LOGARITHMS_DIVIDED, ratios=lambda log_probs, old: log_probs / old)
task.wrong(Ratio.LOGARITHMS_DIVIDED, ratios=lambda log_probs, old: (log_probs / old).exp())
task.wrong(Ratio.PROBABILITIES_SUBTRACTED, ratios=lambda log_probs, old: log_probs.exp() - old.exp())
task.wrong(Ratio.OLD_POLICY_UNUSED, old=0)
for guard in (0, 1e-8, 1e-10):
    task.wrong(
        Ratio.PROBABILITIES_UNDERFLOW, ratios=lambda log_probs, old, guard=guard: log_probs.exp() / (old.exp() + guard)
    )

task.wrong(Ratio.CLIP_IGNORED, clip=0.2)
task.wrong(Ratio.CLIPPED_ON_ONE_SIDE, low=None)
task.wrong(Ratio.CLIPPED_ON_ONE_SIDE, high=None)
task.wrong(Ratio.WRONG_LIMITS, low=lambda clip: -clip, high=lambda clip: clip)
task.wrong(Ratio.WRONG_LIMITS, low=lambda high: high, high=lambda low: low)
task.wrong(Ratio.WRONG_LIMITS, low=lambda clip: np.exp(-clip), high=lambda clip: np.exp(clip))
task.wrong(Ratio.WRONG_LIMITS, low=lambda high: 1 / high)
task.wrong(Ratio.PRODUCT_CLIPPED, held=lambda plain, low, high: plain.clamp(low, high))
task.wrong(Ratio.ADVANTAGE_MISSING_FROM_A_TERM, held=lambda ratios, low, high: ratios.clamp(low, high))

task.wrong(Ratio.UPDATE_NOT_LIMITED, terms=lambda plain: plain)
task.wrong(Ratio.MINIMUM_MISSING, terms=lambda held: held)
task.wrong(Ratio.MAX_FOR_MIN, terms=lambda plain, held: plain.maximum(held))
task.wrong(Ratio.MINIMUM_OF_THE_RATIOS, terms=lambda ratios, high, gains: ratios.clamp(max=high) * gains)
task.wrong(Ratio.MINIMUM_OF_THE_MEANS, terms=lambda plain, held: plain.mean().minimum(held.mean()))
task.wrong(Ratio.MINIMUM_OVER_ROWS, result=lambda terms: terms.min())
task.wrong(Loss.SUM_FOR_MEAN, result=lambda terms: terms.sum())
task.wrong(Form.SIGN_FLIPPED, result=lambda result: -result)
task.wrong(Axes.BROADCAST, gains=lambda gains: gains.unsqueeze(1))
task.wrong(Advantage.ADVANTAGES_NORMALISED, gains=traces.normalisers("gains"))

task.include(losses.GRADIENT_CUT)
task.wrong(Gradient.OLD_POLICY_NOT_DETACHED, old=lambda old_log_probs: old_log_probs)
task.wrong(Gradient.ADVANTAGE_NOT_DETACHED, gains=lambda advantages: advantages)
task.wrong(
    Gradient.CONSTANTS_NOT_DETACHED, old=lambda old_log_probs: old_log_probs, gains=lambda advantages: advantages
)


@task.right
def by_the_advantages_sign(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float) -> Tensor:
    ratios = (log_probs - old_log_probs.detach()).exp()
    limited = torch.where(advantages > 0, ratios.clamp(max=1 + clip), ratios.clamp(min=1 - clip))
    return limited @ advantages.detach() / len(advantages)


@task.right
def minus_the_larger_loss(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float) -> Tensor:
    ratios, costs = (log_probs.double() - old_log_probs.detach()).exp(), -advantages.detach()
    return -torch.max(costs * ratios, costs * ratios.clamp(1 - clip, 1 + clip)).mean()
