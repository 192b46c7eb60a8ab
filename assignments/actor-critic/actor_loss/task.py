from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.distributions import Categorical

from grader.authoring import Case, Task, halves, tensor
from grader.parts.formulas import losses
from grader.parts.mistakes import Actor, Advantage, Axes, Entropy, Gradient, Loss, Softmax
from grader.parts.one_step import at
from grader.parts.spelling import Spellings


def draw(
    rng: Generator,
    action_counts: Sequence[int] = range(4, 10),
    taken: Callable[..., Any] | None = None,
    shift: Any = 0,
    factors: Sequence[float] = (1, -1, 1),
    weights: Sequence[float] = (0.1, 0.2, 0.3),
    advantage_grad: bool = True,
) -> Case:
    """There is a row for each of the advantages' `factors`. `taken` picks from each row of logits, along an `axis`."""
    rows, count = len(factors), int(rng.choice(action_counts))
    logits = halves(rng, rows, count, largest=max(3, count // 3)) + np.asarray(shift)
    actions = taken(logits, axis=1) if taken else (logits.argmax(axis=1) + 1 + np.arange(rows)) % count
    return {
        "logits": tensor(logits, grad=True),
        "actions": tensor(actions),
        "advantages": tensor(abs(halves(rng, rows, 1)[:, 0]) * factors, grad=advantage_grad),
        "entropy_weight": float(rng.choice(weights)),
    }


def like_probabilities(rng: Generator) -> Case:
    return draw(rng, [4]) | {"logits": tensor(rng.permuted([[0.5, 0.25, 0.1875, 0.0625]] * 3, axis=1), grad=True)}


# Where the terms are large, the advantages share a sign. Otherwise they could cancel and leave only rounding error.
far_apart = partial(draw, action_counts=[4], shift=95 * (2 * np.eye(3, 4) - 1))
task = Task(
    strata={
        "the advantages have both signs": draw,
        "the advantages are tiny": partial(draw, factors=[1e-3] * 3, weights=[1e-3]),
        "the advantages carry no gradient": partial(draw, advantage_grad=False),
        "each row's logits are positive and add up to 1": like_probabilities,
        "there are many actions": partial(draw, action_counts=range(9, 19)),
        "the action taken is the likeliest": partial(draw, taken=np.argmax),
        "the rows' logits are far apart": partial(draw, shift=[[100], [-110], [0]], factors=[1] * 3, taken=np.argmin),
        "the action taken is all but impossible": partial(far_apart, taken=np.argmin, factors=[1] * 3),
        "the action taken is all but certain": partial(far_apart, taken=np.argmax, factors=[0.125] * 3),
        "the entropy's weight is over 1": partial(draw, weights=[1.5, 2.5]),
    },
    draws=2,
)
task.define(
    log_policy=lambda logits: logits.log_softmax(dim=1),
    log_probs=lambda log_policy: log_policy,  # the policy of the first term, which may be wrong on its own
    taken=lambda log_probs, actions: at(log_probs, actions),
    gains=lambda taken, advantages: taken * advantages.detach(),
    surprises=lambda log_policy: -log_policy.exp() * log_policy,
    entropy=lambda surprises: surprises.sum(dim=1),
    result=lambda gains, entropy, entropy_weight: -gains.mean() - entropy_weight * entropy.mean(),
)


def guarded(guard: float) -> Callable[[Tensor], Tensor]:
    return lambda logits: (logits.softmax(dim=1) + guard).log()


WRONG_POLICIES = [
    Spellings(Softmax.SOFTMAX_TWICE, policy=lambda logits: logits.softmax(dim=1).log_softmax(dim=1)),
    Spellings(Softmax.SOFTMAX_OVER_BATCH, policy=lambda logits: logits.log_softmax(dim=0)),
    Spellings(Softmax.SOFTMAX_UNDERFLOWS, policy=lambda logits: Categorical(probs=logits.softmax(dim=1)).logits),
    Spellings(Softmax.SOFTMAX_UNDERFLOWS, policy=[guarded(guard) for guard in (0, 1e-6, 1e-8, 1e-9, 1e-10, 1e-12)]),
]
task.include(WRONG_POLICIES, policy="log_policy")
task.include(WRONG_POLICIES, policy="log_probs")
task.wrong(Softmax.LOGITS_FOR_LOG_PROBABILITIES, log_probs=lambda logits: logits)
task.wrong(Softmax.PROBABILITY_FOR_LOG, taken=lambda taken: taken.exp())
task.wrong(Actor.SCORES_ANOTHER_ACTION, actions=lambda actions, logits: torch.randint_like(actions, logits.shape[1]))
task.wrong(Softmax.GREEDY_ACTION, actions=lambda logits: logits.argmax(dim=1))

task.wrong(Actor.OBJECTIVE_MINIMISED, gains=lambda gains: -gains)
task.wrong(Actor.OBJECTIVE_MINIMISED, result=lambda result: -result)
task.wrong(Advantage.ADVANTAGES_UNUSED, gains=lambda taken: taken)
task.wrong(Advantage.ADVANTAGE_SIGN_LOST, advantages=lambda advantages: advantages.abs())
task.wrong(Advantage.ADVANTAGE_SIGN_LOST, advantages=lambda advantages: advantages.relu())
task.wrong(Axes.BROADCAST, taken=lambda taken: taken.unsqueeze(1))
task.wrong(Loss.SUM_FOR_MEAN, gains=lambda gains: gains.sum())
task.wrong(Loss.SUM_FOR_MEAN, result=lambda result, gains: result * len(gains))

task.wrong(Entropy.ENTROPY_PENALISED, entropy=lambda entropy: -entropy)
task.wrong(Entropy.ENTROPY_OMITTED, entropy_weight=0)
task.wrong(Entropy.ENTROPY_WEIGHT_IGNORED, entropy_weight=[0.01, 1])
task.wrong(Entropy.ENTROPY_MISREDUCED, entropy=[lambda entropy: entropy.sum(), lambda surprises: surprises.mean(dim=1)])
task.wrong(Entropy.ENTROPY_OF_ONE_ACTION, entropy=lambda surprises, actions: at(surprises, actions))
task.wrong(Entropy.ENTROPY_OF_ONE_ACTION, entropy=lambda taken: -taken)

task.include(losses.GRADIENT_CUT)
task.wrong(Gradient.GRADIENT_LOST, entropy=lambda entropy: entropy.detach())
task.wrong(Gradient.ADVANTAGE_NOT_DETACHED, gains=lambda taken, advantages: taken * advantages)


@task.right
def softmax_by_hand(logits: Tensor, actions: Tensor, advantages: Tensor, entropy_weight: float) -> Tensor:
    shifted = logits - logits.detach().amax(dim=1, keepdim=True)
    log_policy = shifted - shifted.exp().sum(dim=1, keepdim=True).log()
    bonus = -entropy_weight * (log_policy.exp() * log_policy).sum(dim=1)
    return -(log_policy.gather(1, actions.unsqueeze(1)).squeeze(1) * advantages.detach() + bonus).mean()
