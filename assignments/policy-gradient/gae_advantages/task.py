from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from episode_ends import GAMMAS, MIXED, flags, numbers, shared_strata
from grader.authoring import Case, Task, tensor
from mistakes import Mistakes


def draw(
    rng: Generator,
    patterns: Sequence[str] = MIXED,
    gammas: Sequence[float] = GAMMAS,
    factors: Sequence[float] = (),
    lams: Sequence[float] = (0.3, 0.7, 0.8),
    value_factors: Sequence[float] = (),
    grad: bool = False,
) -> Case:
    terminated, truncated = flags(rng, patterns)
    count = len(terminated)
    values = numbers(rng, count + 1, value_factors)
    # Where an episode ends, the next value differs from that of the next row, which starts another episode.
    next_values = np.where(terminated | truncated, values[1:] + 0.25 + abs(numbers(rng, count)), values[1:])
    return {
        "rewards": tensor(numbers(rng, count, factors)),
        "values": tensor(values[:-1], grad),
        "next_values": tensor(next_values, grad),
        "terminated": tensor(terminated),
        "truncated": tensor(truncated),
        "gamma": float(rng.choice(gammas)),
        "lam": float(rng.choice(lams)),
    }


task = Task(
    strata=shared_strata(draw)
    | {
        "lam is 0": partial(draw, lams=[0.0]),
        "lam is 1": partial(draw, lams=[1.0]),
        "gamma and lam are 1 in a long episode": partial(draw, patterns=["." * 130 + "C."], gammas=[1.0], lams=[1.0]),
        "every value is negative": partial(draw, value_factors=[-1]),
        "the values are large": partial(draw, value_factors=[300, -300]),
        "the values carry a gradient": partial(draw, patterns=[".T.", ".C.", "..."], grad=True),
    },
    draws=3,
)
task.equivalents = {"torch.tensor(0.0) -> 0.0": "either is a zero"} | {
    f"rewards -> {other}": "only its length is used" for other in ("values", "next_values", "terminated", "truncated")
}


class Rollout(NamedTuple):
    """The arguments of one call."""

    rewards: Tensor
    values: Tensor
    next_values: Tensor
    terminated: Tensor
    truncated: Tensor
    gamma: float
    lam: float

    @property
    def ended(self) -> Tensor:
        return self.terminated | self.truncated


def errors_with(rollout: Rollout, **changes: Any) -> Tensor:
    """The TD errors, with some of the arguments replaced."""
    changed = rollout._replace(**changes)
    return changed.rewards + changed.gamma * changed.next_values * ~changed.terminated - changed.values


def right_carries(rollout: Rollout) -> Tensor:
    return rollout.gamma * rollout.lam * ~rollout.ended


def accumulate(errors: Tensor, carries: Tensor) -> Tensor:
    advantages = [0.0]
    for error, carry in zip(errors.tolist()[::-1], carries.tolist()[::-1], strict=True):
        advantages.append(error + carry * advantages[-1])
    return torch.tensor(advantages[:0:-1])


def advantages_of(
    rollout: Rollout,
    errors: Callable[[Rollout], Tensor] = errors_with,
    carries: Callable[[Rollout], Tensor] = right_carries,
) -> Tensor:
    return accumulate(errors(rollout), carries(rollout))


def shifted(column: Tensor, last: Any = 0) -> Tensor:
    """Each step gets the entry of the step after it."""
    return torch.cat([column[1:], torch.as_tensor(last, dtype=column.dtype).reshape(1)])


# Each step's TD error.
td_errors = Mistakes()


@td_errors.add
def termination_ignored(rollout: Rollout) -> Tensor:
    """You add the next state's value even where the episode terminated. What follows a terminal step?"""
    return errors_with(rollout, terminated=torch.zeros_like(rollout.terminated))


@td_errors.add
def truncation_as_termination(rollout: Rollout) -> Tensor:
    """You drop the next state's value at a truncated step. The clock ran out, but that state still has a future."""
    return errors_with(rollout, terminated=rollout.ended)


@td_errors.add
def wrong_flag_in_the_error(rollout: Rollout) -> Tensor:
    """You drop the next state's value at a truncated step and keep it at a terminated one. Are the flags swapped?"""
    return errors_with(rollout, terminated=rollout.truncated)


@td_errors.add
def both_flags_mishandled(rollout: Rollout) -> Tensor:
    """You add the next state's value at a step that has both flags. It terminated, whatever the clock says."""
    return errors_with(rollout, terminated=rollout.terminated & ~rollout.truncated)


@td_errors.add
def mask_inverted(rollout: Rollout) -> Tensor:
    """You add the next state's value only where the episode terminated. Is your mask the right way round?"""
    return errors_with(rollout, terminated=~rollout.terminated)


@td_errors.add
def value_of_the_next_row(rollout: Rollout) -> Tensor:
    """At a truncated step you use the value of the next row, which starts another episode. Use `next_values`."""
    return errors_with(rollout, next_values=shifted(rollout.values, rollout.next_values[-1].item()))


@td_errors.add
def rollout_end_as_termination(rollout: Rollout) -> Tensor:
    """You drop the next state's value at the rollout's last step. The rollout stops there, but the future goes on."""
    return errors_with(rollout, next_values=torch.cat([rollout.next_values[:-1], torch.zeros(1)]))


@td_errors.add
def next_values_unused(rollout: Rollout) -> Tensor:
    """You take V(s') from the next row of `values`. Where an episode or the rollout ends, only `next_values` has
    it."""
    return errors_with(rollout, next_values=shifted(rollout.values))


@td_errors.add
def value_not_subtracted(rollout: Rollout) -> Tensor:
    """You do not subtract V(s). An advantage says how much better a step went than the critic expected."""
    return errors_with(rollout, values=0)


@td_errors.add
def future_missing(rollout: Rollout) -> Tensor:
    """The next state's value is missing from your TD errors."""
    return errors_with(rollout, gamma=0)


@td_errors.add
def gamma_missing_from_the_error(rollout: Rollout) -> Tensor:
    """The next state's value is not discounted in your TD errors."""
    return errors_with(rollout, gamma=1)


@td_errors.add
def lam_in_the_error(rollout: Rollout) -> Tensor:
    """You multiply the next state's value by `lam`. It belongs only on the next step's advantage."""
    return errors_with(rollout, gamma=rollout.gamma * rollout.lam)


@td_errors.add
def gamma_and_lam_swapped(rollout: Rollout) -> Tensor:
    """You discount the next state's value by `lam`, not by `gamma`. Are the two swapped?"""
    return errors_with(rollout, gamma=rollout.lam)


@td_errors.add
def values_swapped(rollout: Rollout) -> Tensor:
    """`values` and `next_values` have changed places in your TD errors."""
    return errors_with(rollout, values=rollout.next_values, next_values=rollout.values)


@td_errors.add
def sign_flipped(rollout: Rollout) -> Tensor:
    """Your advantages have the wrong sign. A step that went better than expected has a positive one."""
    return -errors_with(rollout)


@td_errors.add
def mask_covers_too_much(rollout: Rollout) -> Tensor:
    """At a terminated step you drop more than the next state's value. The reward and V(s) still count there."""
    return errors_with(rollout) * ~rollout.terminated


@td_errors.add_spelling(of=mask_covers_too_much)
def mask_covers_the_value(rollout: Rollout) -> Tensor:
    return errors_with(rollout, values=rollout.values * ~rollout.terminated)


# The share of the next step's advantage that each step takes.
shares = Mistakes()


@shares.add
def runs_past_truncation(rollout: Rollout) -> Tensor:
    """A truncated step takes on the next row's advantage, but that row starts another episode."""
    return rollout.gamma * rollout.lam * ~rollout.terminated


@shares.add
def runs_past_termination(rollout: Rollout) -> Tensor:
    """A terminated step takes on the next row's advantage, but that row starts another episode."""
    return rollout.gamma * rollout.lam * ~rollout.truncated


@shares.add
def runs_past_episode_ends(rollout: Rollout) -> Tensor:
    """An episode's last step takes on the next row's advantage, but that row starts another episode."""
    return torch.full_like(rollout.rewards, rollout.gamma * rollout.lam)


@shares.add_spelling(of=runs_past_episode_ends)
def stops_only_at_both_flags(rollout: Rollout) -> Tensor:
    return rollout.gamma * rollout.lam * ~(rollout.terminated & rollout.truncated)


@shares.add
def lam_omitted(rollout: Rollout) -> Tensor:
    """`lam` has no effect on your advantages: they are those of lam = 1."""
    return rollout.gamma * ~rollout.ended


@shares.add
def lam_ignored(rollout: Rollout) -> Tensor:
    """You use 0.95, not the `lam` that you are given."""
    return rollout.gamma * 0.95 * ~rollout.ended


@shares.add
def gamma_missing_from_the_sum(rollout: Rollout) -> Tensor:
    """You weight the next step's advantage by `lam` alone. It is discounted too."""
    return rollout.lam * ~rollout.ended


@shares.add
def one_step_only(rollout: Rollout) -> Tensor:
    """Each of your advantages is just that step's TD error. The later errors never reach it."""
    return torch.zeros_like(rollout.rewards)


@shares.add
def flags_one_step_off(rollout: Rollout) -> Tensor:
    """You read the flags of step t + 1 where those of step t are meant. Here a flag marks an episode's last step."""
    return rollout.gamma * rollout.lam * ~shifted(rollout.ended)


answers = Mistakes()


@answers.add_spelling(of=flags_one_step_off)
def both_masks_one_step_off(rollout: Rollout) -> Tensor:
    terminated = shifted(rollout.terminated, rollout.terminated[-1])
    return advantages_of(rollout._replace(terminated=terminated, truncated=shifted(rollout.truncated)))


@answers.add
def episode_ends_ignored(rollout: Rollout) -> Tensor:
    """The two flags have no effect on your advantages, so one episode runs into the next."""
    return advantages_of(rollout, termination_ignored, runs_past_episode_ends)


@answers.add
def order_reversed(rollout: Rollout) -> Tensor:
    """Your advantages are in reverse order. Did you collect them from the last step to the first?"""
    return advantages_of(rollout).flip(0)


@answers.add
def summed_forwards(rollout: Rollout) -> Tensor:
    """You add up the TD errors before each step, not those after it. Which way does your loop run?"""
    return accumulate(errors_with(rollout).flip(0), right_carries(rollout).flip(0)).flip(0)


@answers.add
def only_the_next_error(rollout: Rollout) -> Tensor:
    """You add only the next step's TD error. It should be the next step's whole advantage."""
    errors = errors_with(rollout)
    return errors + right_carries(rollout) * shifted(errors)


@answers.add
def last_step_skipped(rollout: Rollout) -> Tensor:
    """Your advantage for the rollout's last step is always 0. Where does your loop start?"""
    return accumulate(torch.cat([errors_with(rollout)[:-1], torch.zeros(1)]), right_carries(rollout))


@answers.add
def first_step_skipped(rollout: Rollout) -> Tensor:
    """Your advantage for the first step is always 0. Does your loop reach index 0?"""
    return torch.cat([torch.zeros(1), advantages_of(rollout)[1:]])


@answers.add
def returns_for_advantages(rollout: Rollout) -> Tensor:
    """You return the advantage plus V(s). That is the critic's target, not the advantage."""
    return advantages_of(rollout) + rollout.values.detach()


@answers.add_for_each(0, 1)
def advantages_normalised(rollout: Rollout, constant: int) -> Tensor:
    """You normalise the advantages. That is for the training loop to decide; return them as they are."""
    advantages = advantages_of(rollout)
    return (advantages - advantages.mean()) / (advantages.std(correction=constant) + 1e-8)


@answers.add
def not_detached(rollout: Rollout) -> Tensor:
    """Your advantages carry the critic's gradient, so the actor's loss would train the critic."""
    errors = errors_with(rollout)
    return advantages_of(rollout) + (errors - errors.detach())


def taking_arguments(answer: Callable[[Rollout], Tensor]) -> Callable[..., Tensor]:
    return lambda *arguments: answer(Rollout(*arguments))


td_errors.add_to(task, lambda errors: taking_arguments(partial(advantages_of, errors=errors)))
shares.add_to(task, lambda carries: taking_arguments(partial(advantages_of, carries=carries)))
answers.add_to(task, taking_arguments)


@task.right
def double_precision(*arguments: Any) -> Tensor:
    rollout = Rollout(*arguments)
    errors = errors_with(rollout, rewards=rollout.rewards.double(), next_values=rollout.next_values.double())
    return accumulate(errors, right_carries(rollout)).double()


@task.right
def lambda_return_less_the_value(*arguments: Any) -> Tensor:
    rollout = Rollout(*arguments)
    values = rollout.values.detach()
    carries = right_carries(rollout)
    return accumulate(errors_with(rollout) + values - carries * shifted(values), carries) - values
