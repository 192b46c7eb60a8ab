from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.distributions import Categorical

from bootstrap_mistakes import at
from grader.authoring import Case, Task, halves, tensor
from mistakes import Mistakes

Numbers = NDArray[Any]


def in_turn(logits: Numbers) -> Numbers:
    return np.asarray((logits.argmax(axis=1) + 1 + np.arange(len(logits))) % logits.shape[1])


def the_first(logits: Numbers) -> Numbers:
    return np.zeros(len(logits), dtype=int)


def the_last(logits: Numbers) -> Numbers:
    return np.full(len(logits), logits.shape[1] - 1)


def all_but_the_last(logits: Numbers) -> Numbers:
    return np.asarray(np.arange(len(logits)) % (logits.shape[1] - 1))


def likeliest(logits: Numbers) -> Numbers:
    return np.asarray(logits.argmax(axis=1))


def unlikeliest(logits: Numbers) -> Numbers:
    return np.asarray(logits.argmin(axis=1))


def draw(
    rng: Generator,
    rows: int = 3,
    action_counts: Sequence[int] = range(3, 10),
    taken: Callable[[Numbers], Numbers] = in_turn,
    spread: float = 1,
    shift: Any = 0,
    factors: Sequence[float] = (1, -1),
    weights: Sequence[float] = (0.1, 0.2, 0.3),
    advantage_grad: bool = True,
) -> Case:
    """The logits are multiplied by `spread` and moved by `shift`. The advantages take the `factors` in turn."""
    count = int(rng.choice(action_counts))
    logits = spread * halves(rng, rows, count, largest=max(3, count // 3)) + np.asarray(shift)
    advantages = abs(halves(rng, rows, 1)[:, 0]) * np.resize(factors, rows)
    return {
        "logits": tensor(logits, grad=True),
        "actions": tensor(taken(logits)),
        "advantages": tensor(advantages, grad=advantage_grad),
        "entropy_weight": float(rng.choice(weights)),
    }


# Where the terms are large, the advantages share a sign. Otherwise they could cancel and leave only rounding error.
far_apart = partial(draw, action_counts=[4], shift=95 * (2 * np.eye(3, 4) - 1))
task = Task(
    strata={
        "the advantages have both signs": draw,
        "every advantage is positive": partial(draw, factors=[1]),
        "every advantage is negative": partial(draw, factors=[-1]),
        "some advantages are 0": partial(draw, factors=[0, 1]),
        "every advantage is 0": partial(draw, factors=[0.0]),
        "the advantages are large": partial(draw, factors=[1e4]),
        "the advantages are far below 0": partial(draw, factors=[-1e4]),
        "the advantages are tiny": partial(draw, factors=[1e-3], weights=[1e-3]),
        "the advantages carry no gradient": partial(draw, advantage_grad=False),
        "there is one row": partial(draw, rows=1),
        "there are two rows": partial(draw, rows=2),
        "there are many rows": partial(draw, rows=70, action_counts=[6], spread=0.87),
        "there are as many rows as actions": partial(draw, action_counts=[3]),
        "there are two actions": partial(draw, action_counts=[2]),
        "the action taken is always 0": partial(draw, taken=the_first),
        "the action taken is the last of many": partial(draw, action_counts=range(9, 19), taken=the_last),
        "the action taken is never the last one": partial(draw, action_counts=[5, 6], taken=all_but_the_last),
        "the action taken is the likeliest": partial(draw, taken=likeliest),
        "a row's logits are all equal": partial(draw, spread=0, shift=[[0], [1.5], [-2]]),
        "the logits are far from 0": partial(draw, shift=[[100], [-110], [0]], factors=[1], taken=unlikeliest),
        "the action taken is all but impossible": partial(far_apart, taken=unlikeliest, factors=[1]),
        "the action taken is all but certain": partial(far_apart, taken=likeliest, factors=[0.125]),
        "the entropy's weight is 0": partial(draw, weights=[0.0]),
        "the entropy's weight is over 1": partial(draw, weights=[1.5, 2.5]),
    },
    draws=2,
)


def right_log_policy(logits: Tensor) -> Tensor:
    return logits.log_softmax(dim=1)


def right_entropy(log_policy: Tensor, actions: Tensor) -> Tensor:
    return -(log_policy.exp() * log_policy).sum(dim=1)


def right_total(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    return (-taken * advantages - weight * entropy).mean()


def actor_loss(
    logits: Tensor,
    actions: Tensor,
    advantages: Tensor,
    entropy_weight: float,
    policy: Callable[[Tensor], Tensor] = right_log_policy,
    policy_in_entropy: Callable[[Tensor], Tensor] = right_log_policy,
    entropy: Callable[[Tensor, Tensor], Tensor] = right_entropy,
    total: Callable[[Tensor, Tensor, Tensor, float], Tensor] = right_total,
) -> Tensor:
    taken = at(policy(logits), actions)
    return total(taken, advantages.detach(), entropy(policy_in_entropy(logits), actions), entropy_weight)


# The loss, from each row's log-probability of the action taken, advantage and entropy.
totals = Mistakes()


@totals.add
def actor_sign_missing(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    """Your loss rises with the log-probability of a good action, so the actor would learn to avoid it."""
    return right_total(-taken, advantages, entropy, weight)


@totals.add_spelling(of=actor_sign_missing)
def objective_for_loss(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    return -right_total(taken, advantages, entropy, weight)


@totals.add
def entropy_sign_flipped(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    """You penalise entropy. It is a bonus, so more of it should lower the loss."""
    return right_total(taken, advantages, entropy, -weight)


@totals.add
def entropy_omitted(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    """The entropy bonus is missing from your loss."""
    return (-taken * advantages).mean()


@totals.add_for_each(0.01, 1)
def entropy_weight_ignored(
    taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float, constant: float
) -> Tensor:
    """Your entropy bonus does not depend on the `entropy_weight` that you are given."""
    return right_total(taken, advantages, entropy, constant)


@totals.add
def entropy_misreduced(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    """Your entropy is reduced the wrong way: sum over a row's actions, then average over the rows."""
    return (-taken * advantages).mean() - weight * entropy.sum()


@totals.add
def probability_for_log(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    """You weight the action's probability. It should be the logarithm of that."""
    return right_total(taken.exp(), advantages, entropy, weight)


@totals.add
def advantages_unused(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    """The advantages have no effect on your loss, so the actor would learn to repeat whatever it did."""
    return right_total(taken, torch.ones_like(advantages), entropy, weight)


@totals.add
def advantage_sign_lost(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    """A negative advantage does not count as negative in your loss, so a bad action is never made less likely."""
    return right_total(taken, advantages.abs(), entropy, weight)


@totals.add_spelling(of=advantage_sign_lost)
def advantages_cut_off_at_zero(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    return right_total(taken, advantages.relu(), entropy, weight)


@totals.add
def sum_for_mean(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    """You add up the rows. The loss is their mean."""
    return (-taken * advantages - weight * entropy).sum()


@totals.add_spelling(of=sum_for_mean)
def first_term_summed(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    return (-taken * advantages).sum() - weight * entropy.mean()


@totals.add
def broadcast(taken: Tensor, advantages: Tensor, entropy: Tensor, weight: float) -> Tensor:
    """Every log-probability meets every advantage. Either one of them is averaged before you multiply, or a [B, 1]
    tensor beside a [B] one gives [B, B]."""
    return right_total(taken.unsqueeze(1), advantages, entropy, weight)


# Each row's entropy, from its log-probabilities.
entropies = Mistakes()


@entropies.add_spelling(of=entropy_misreduced)
def averaged_over_actions(log_policy: Tensor, actions: Tensor) -> Tensor:
    return -(log_policy.exp() * log_policy).mean(dim=1)


@entropies.add
def entropy_of_one_action(log_policy: Tensor, actions: Tensor) -> Tensor:
    """Your entropy counts only the action taken. It is a sum over all of a row's actions."""
    return -at(log_policy.exp() * log_policy, actions)


@entropies.add_spelling(of=entropy_of_one_action)
def surprise_of_the_action(log_policy: Tensor, actions: Tensor) -> Tensor:
    return -at(log_policy, actions)


# The log-probabilities of all the actions.
policies = Mistakes()


@policies.add
def softmax_twice(logits: Tensor) -> Tensor:
    """You take the softmax twice: probabilities are being passed where logits are expected."""
    return logits.softmax(dim=1).log_softmax(dim=1)


@policies.add
def softmax_over_batch(logits: Tensor) -> Tensor:
    """Your softmax runs down the batch. Each row's own actions should add up to 1."""
    return logits.log_softmax(dim=0)


@policies.add
def softmax_underflows(logits: Tensor) -> Tensor:
    """Your logarithm goes wrong when a probability is too small for a float. Go from logits to log-probabilities in
    one step, and add no constant."""
    return logits.softmax(dim=1).log()


@policies.add_spelling(of=softmax_underflows)
def through_a_distribution(logits: Tensor) -> Tensor:
    return Categorical(probs=logits.softmax(dim=1)).logits


@policies.add_spelling(of=softmax_underflows, for_each=[1e-6, 1e-8, 1e-9, 1e-10, 1e-12])
def constant_in_the_logarithm(logits: Tensor, constant: float) -> Tensor:
    return (logits.softmax(dim=1) + constant).log()


answers = Mistakes()


@answers.add
def logits_for_log_probabilities(logits: Tensor, actions: Tensor, advantages: Tensor, weight: float) -> Tensor:
    """You weight the action's logit. It should be its log-probability, which depends on the whole row."""
    return actor_loss(logits, actions, advantages, weight, policy=torch.clone)


@answers.add
def fresh_action(logits: Tensor, actions: Tensor, advantages: Tensor, weight: float) -> Tensor:
    """Your loss changes from call to call. Are you drawing new actions? Use the ones that were taken."""
    return actor_loss(logits, torch.randint_like(actions, logits.shape[1]), advantages, weight)


@answers.add
def greedy_action(logits: Tensor, actions: Tensor, advantages: Tensor, weight: float) -> Tensor:
    """You use each row's likeliest action, not the one that was taken."""
    return actor_loss(logits, logits.argmax(dim=1), advantages, weight)


@answers.add
def advantage_not_detached(logits: Tensor, actions: Tensor, advantages: Tensor, weight: float) -> Tensor:
    """The gradient also flows into `advantages`, so the actor's loss would train the critic."""
    log_policy = right_log_policy(logits)
    return right_total(at(log_policy, actions), advantages, right_entropy(log_policy, actions), weight)


@answers.add
def gradient_cut(logits: Tensor, actions: Tensor, advantages: Tensor, weight: float) -> Tensor:
    """Some or all of the gradient to `logits` is cut. Is there a `detach`, `item` or trip through NumPy?"""
    return actor_loss(logits.detach(), actions, advantages, weight)


@answers.add_spelling(of=gradient_cut)
def gradient_faked(logits: Tensor, actions: Tensor, advantages: Tensor, weight: float) -> Tensor:
    return actor_loss(logits.detach(), actions, advantages, weight).requires_grad_()


@entropies.add_spelling(of=gradient_cut)
def entropy_detached(log_policy: Tensor, actions: Tensor) -> Tensor:
    return right_entropy(log_policy, actions).detach()


totals.add_to(task, lambda total: partial(actor_loss, total=total))
entropies.add_to(task, lambda entropy: partial(actor_loss, entropy=entropy))
# A wrong policy may be used in both terms, or in the first alone.
policies.add_to(task, lambda policy: partial(actor_loss, policy=policy, policy_in_entropy=policy))
policies.add_to(task, lambda policy: partial(actor_loss, policy=policy))
answers.add_to(task)
