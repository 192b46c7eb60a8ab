from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from grader.authoring import Case, Task, halves, tensor
from mistakes import Mistakes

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
        "there are many rows": partial(draw, places=EVERYWHERE * 12),
        "some advantages are 0": partial(draw, factors=[0, 1, -1]),
        "the advantages are large": partial(draw, factors=[1e4]),
        "the advantages are far below 0": partial(draw, factors=[-1e4]),
        "the advantages are tiny": partial(draw, factors=[1e-2, -1e-2]),
        "the log-probabilities are very low": partial(draw, shift=-480, factors=[1]),
        "the log-probabilities are above 0": partial(draw, shift=8),
        "the clip is tiny": partial(draw, log_ratios=[-0.05, 0.05, 0.03, -0.03], clips=[0.01, 0.02]),
        "the clip is wide": partial(draw, log_ratios=[-3, -3, -0.9, 0.4, 0.9, 0.9], clips=[0.7, 0.9]),
        "the old log-probabilities and the advantages carry a gradient": partial(draw, constants_grad=True),
    },
    draws=3,
)
task.equivalents = {"minimum: swap plain and held": "the minimum is the same in either order"}


def right_ratios(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    return (log_probs - old_log_probs).exp()


def held(ratios: Tensor, clip: float) -> Tensor:
    return ratios.clamp(1 - clip, 1 + clip)


def right_terms(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    return torch.minimum(ratios * advantages, held(ratios, clip) * advantages)


def clipped_objective(
    log_probs: Tensor,
    old_log_probs: Tensor,
    advantages: Tensor,
    clip: float,
    ratios: Callable[[Tensor, Tensor], Tensor] = right_ratios,
    terms: Callable[[Tensor, Tensor, float], Tensor] = right_terms,
) -> Tensor:
    return terms(ratios(log_probs, old_log_probs.detach()), advantages.detach(), clip).mean()


# Each row's ratio of new probability to old.
wrong_ratios = Mistakes()


@wrong_ratios.add
def ratio_inverted(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    """Your ratio is upside down. It is the new probability over the old one."""
    return right_ratios(old_log_probs, log_probs)


@wrong_ratios.add
def exp_missing(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    """You use the difference of the log-probabilities as the ratio. That is the ratio's logarithm."""
    return log_probs - old_log_probs


@wrong_ratios.add
def logarithms_divided(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    """You divide one log-probability by the other. To divide probabilities, subtract their logarithms."""
    return log_probs / old_log_probs


@wrong_ratios.add_spelling(of=logarithms_divided)
def quotient_exponentiated(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    return (log_probs / old_log_probs).exp()


@wrong_ratios.add
def probabilities_subtracted(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    """You subtract one probability from the other. Subtract their logarithms, and then take exp."""
    return log_probs.exp() - old_log_probs.exp()


@wrong_ratios.add
def old_policy_unused(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    """You use the new probability itself as the ratio. `old_log_probs` has no effect."""
    return log_probs.exp()


@wrong_ratios.add_for_each(0, 1e-8, 1e-10)
def probabilities_underflow(log_probs: Tensor, old_log_probs: Tensor, constant: float) -> Tensor:
    """Your ratio goes wrong when a probability is too small for a float. Subtract the logarithms before exp."""
    return log_probs.exp() / (old_log_probs.exp() + constant)


@wrong_ratios.add
def gradient_cut(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    """The gradient to `log_probs` is cut. Is there a `detach`, `item` or trip through NumPy?"""
    return right_ratios(log_probs.detach(), old_log_probs)


# Each row's term of the objective.
wrong_terms = Mistakes()


@wrong_terms.add
def sign_flipped(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """You return minus the objective, which is the loss. This function returns what is to be maximised."""
    return -right_terms(ratios, advantages, clip)


@wrong_terms.add
def not_clipped(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """The clip has no effect on your objective, so nothing would hold the policy near the old one."""
    return ratios * advantages


@wrong_terms.add
def minimum_missing(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """You always use the clipped ratio, so a move the wrong way costs nothing past the clip. Take the smaller term."""
    return held(ratios, clip) * advantages


@wrong_terms.add
def max_for_min(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """You take the larger of the two terms. The objective is the pessimistic one."""
    return torch.maximum(ratios * advantages, held(ratios, clip) * advantages)


@wrong_terms.add
def minimum_of_the_ratios(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """In effect you only cap the ratio at 1 + clip, which is wrong for a negative advantage. Is your minimum taken
    before you multiply by the advantage?"""
    return torch.minimum(ratios, held(ratios, clip)) * advantages


@wrong_terms.add
def clipped_on_one_side(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """Only one end of your clip has an effect. The ratio is held between 1 - clip and 1 + clip."""
    return torch.minimum(ratios * advantages, ratios.clamp(max=1 + clip) * advantages)


@wrong_terms.add_spelling(of=clipped_on_one_side)
def clipped_below_only(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    return torch.minimum(ratios * advantages, ratios.clamp(min=1 - clip) * advantages)


def between(low: float, high: float, ratios: Tensor, advantages: Tensor) -> Tensor:
    return torch.minimum(ratios * advantages, ratios.clamp(low, high) * advantages)


@wrong_terms.add
def wrong_limits(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """You hold the ratio between the wrong limits. They are 1 - clip and 1 + clip, in that order."""
    return between(-clip, clip, ratios, advantages)


@wrong_terms.add_spelling(of=wrong_limits)
def limits_swapped(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    return between(1 + clip, 1 - clip, ratios, advantages)


@wrong_terms.add_spelling(of=wrong_limits)
def logarithm_clipped(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    return between(np.exp(-clip), np.exp(clip), ratios, advantages)


@wrong_terms.add_spelling(of=wrong_limits)
def lower_limit_inverted(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    return between(1 / (1 + clip), 1 + clip, ratios, advantages)


@wrong_terms.add
def clip_ignored(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """You clip at 0.2, not at the `clip` that you are given."""
    return right_terms(ratios, advantages, 0.2)


@wrong_terms.add
def product_clipped(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """You clip the ratio times the advantage. Clip the ratio alone, and then multiply."""
    return torch.minimum(ratios * advantages, held(ratios * advantages, clip))


@wrong_terms.add
def advantage_missing_from_a_term(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """Your clipped term is not multiplied by the advantage."""
    return torch.minimum(ratios * advantages, held(ratios, clip))


@wrong_terms.add
def minimum_of_the_means(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """You average each term first and then take the smaller. The minimum is taken row by row."""
    return torch.minimum((ratios * advantages).mean(), (held(ratios, clip) * advantages).mean())


@wrong_terms.add
def minimum_over_rows(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """You return the smallest term of the whole batch. It should be the mean over the rows."""
    return right_terms(ratios, advantages, clip).min()


@wrong_terms.add
def sum_for_mean(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """You add up the rows. The objective is their mean."""
    return right_terms(ratios, advantages, clip).sum()


@wrong_terms.add
def broadcast(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """Every ratio meets every advantage. Does a [B, 1] tensor stand beside a [B] one, which gives [B, B]?"""
    return right_terms(ratios, advantages.unsqueeze(1), clip)


@wrong_terms.add_for_each(0, 1)
def advantages_normalised(ratios: Tensor, advantages: Tensor, clip: float, constant: int) -> Tensor:
    """You normalise the advantages. That is for the training loop to decide; use them as they are given."""
    return right_terms(ratios, (advantages - advantages.mean()) / (advantages.std(correction=constant) + 1e-8), clip)


answers = Mistakes()


@answers.add
def old_policy_not_detached(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """The gradient also flows into `old_log_probs`, where it would cancel the policy's own."""
    return right_terms(right_ratios(log_probs, old_log_probs), advantages.detach(), clip).mean()


@answers.add
def advantage_not_detached(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """The gradient also flows into `advantages`, so the actor's loss would train the critic."""
    return right_terms(right_ratios(log_probs, old_log_probs.detach()), advantages, clip).mean()


@answers.add
def constants_not_detached(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """The gradient also flows into `old_log_probs` and `advantages`. Both are constants here."""
    return right_terms(right_ratios(log_probs, old_log_probs), advantages, clip).mean()


wrong_ratios.add_to(task, lambda ratios: partial(clipped_objective, ratios=ratios))
wrong_terms.add_to(task, lambda terms: partial(clipped_objective, terms=terms))
answers.add_to(task)


@task.right
def by_the_advantages_sign(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float) -> Tensor:
    ratios = right_ratios(log_probs, old_log_probs.detach())
    limited = torch.where(advantages > 0, ratios.clamp(max=1 + clip), ratios.clamp(min=1 - clip))
    return limited @ advantages.detach() / len(advantages)


@task.right
def minus_the_larger_loss(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float) -> Tensor:
    ratios, costs = right_ratios(log_probs.double(), old_log_probs.detach().double()), -advantages.detach()
    return -torch.max(costs * ratios, costs * held(ratios, clip)).mean()
