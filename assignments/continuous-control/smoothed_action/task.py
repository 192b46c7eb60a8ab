from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from grader.parts.mistakes import NextAction, Smoothing


def draw(rng: Generator, rows: int = 4, parts: int = 2, spread: float = 0.5, shift: float = 0) -> Case:
    """The noise goes up to 2 * `spread`. Each action lies at one of its bounds, or midway."""
    low = shift - rng.choice([0.5, 1.5, 2], parts)
    high = shift + rng.choice([0.75, 1.25, 2.5], parts)
    return {
        "actions": tensor(low + rng.choice([0, 0.5, 1], (rows, parts)) * (high - low)),
        "noise": tensor(spread * halves(rng, rows, parts, largest=2)),
        "noise_clip": float(rng.choice([0.3, 0.4, 0.6])),
        "low": tensor(low),
        "high": tensor(high),
    }


task = Task(
    strata={
        "some of the noise is beyond its clip": draw,
        "all the noise is within its clip": partial(draw, spread=0.1),
        "all the noise is beyond its clip": partial(draw, spread=4),
        "there is one row": partial(draw, rows=1),
        "there are as many rows as parts": partial(draw, rows=3, parts=3),
        "both bounds are above 0": partial(draw, shift=5),
    },
    draws=5,
)
task.define(
    nudges=lambda noise, noise_clip: noise.clamp(-noise_clip, noise_clip),
    noisy=lambda actions, nudges: actions + nudges,
    result=lambda noisy, low, high: noisy.clamp(low, high),
)

task.wrong(Smoothing.NOISE_OMITTED, nudges=0)
task.wrong(Smoothing.NOISE_SUBTRACTED, noise=lambda noise: -noise)
task.wrong(Smoothing.NOISE_NOT_CLIPPED, noise_clip=np.inf)
task.wrong(Smoothing.NOISE_CLIP_IGNORED, noise_clip=0.5)
task.wrong(Smoothing.NOISE_CLIPPED_ON_ONE_SIDE, nudges=lambda noise, noise_clip: noise.clamp(max=noise_clip))
task.wrong(
    Smoothing.SUM_CLIPPED_AS_NOISE,
    noisy=lambda actions, noise, noise_clip: (actions + noise).clamp(-noise_clip, noise_clip),
)
task.wrong(NextAction.NOISY_ACTION_NOT_CLIPPED, result=lambda noisy: noisy)
task.wrong(Smoothing.BOUNDS_IGNORED, result=lambda noisy: noisy.clamp(-1, 1))
task.wrong(Smoothing.BOUNDS_IGNORED, result=lambda noisy, high: noisy.clamp(-high, high))
task.wrong(Smoothing.BOUNDS_IGNORED, result=lambda noisy, low, high: noisy.clamp(low[0], high[0]))


@task.right
def by_minimum_and_maximum(actions: Tensor, noise: Tensor, noise_clip: float, low: Tensor, high: Tensor) -> Tensor:
    return torch.max(torch.min(actions + noise.sign() * noise.abs().clamp(max=noise_clip), high), low)
