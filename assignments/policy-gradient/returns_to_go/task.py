from collections.abc import Callable, Sequence
from functools import partial

import torch
from numpy.random import Generator
from torch import Tensor

from episode_ends import GAMMAS, MIXED, flags, numbers, shared_strata
from grader.authoring import Case, Task, tensor
from mistakes import Mistakes


def draw(
    rng: Generator, patterns: Sequence[str] = MIXED, gammas: Sequence[float] = GAMMAS, factors: Sequence[float] = ()
) -> Case:
    terminated, truncated = flags(rng, patterns)
    return {
        "rewards": tensor(numbers(rng, len(terminated), factors)),
        "terminated": tensor(terminated),
        "truncated": tensor(truncated),
        "gamma": float(rng.choice(gammas)),
    }


task = Task(strata=shared_strata(draw), draws=3)
task.equivalents = {
    "torch.tensor(0.0) -> 0.0": "either is a zero",
    "rewards -> terminated": "only its length is used",
    "rewards -> truncated": "only its length is used",
}


def right_step(reward: float, later: float, ended: bool, gamma: float) -> float:
    return reward + gamma * later * (1 - ended)


def returns_to_go(
    rewards: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    gamma: float,
    ends: Callable[[Tensor, Tensor], Tensor] = torch.logical_or,
    step: Callable[[float, float, bool, float], float] = right_step,
) -> Tensor:
    returns = [0.0]
    for reward, ended in zip(rewards.tolist()[::-1], ends(terminated, truncated).tolist()[::-1], strict=True):
        returns.append(step(reward, returns[-1], ended, gamma))
    return torch.tensor(returns[:0:-1])


def episodes(rewards: Tensor, terminated: Tensor, truncated: Tensor) -> Sequence[Tensor]:
    starts = (terminated | truncated)[:-1].nonzero()[:, 0] + 1
    return rewards.tensor_split(starts)


# The steps at which the sum stops.
endings = Mistakes()


@endings.add
def episode_ends_ignored(terminated: Tensor, truncated: Tensor) -> Tensor:
    """Your returns run on into the next episode. Where should the sum stop?"""
    return torch.zeros_like(terminated)


@endings.add
def truncation_ignored(terminated: Tensor, truncated: Tensor) -> Tensor:
    """After a truncated step you go on adding rewards, but those belong to the next episode."""
    return terminated


@endings.add
def termination_ignored(terminated: Tensor, truncated: Tensor) -> Tensor:
    """After a terminated step you go on adding rewards, but those belong to the next episode."""
    return truncated


@endings.add
def both_flags_needed(terminated: Tensor, truncated: Tensor) -> Tensor:
    """Your sum stops only at a step that has both flags. Either one ends an episode."""
    return terminated & truncated


@endings.add
def both_flags_cancel(terminated: Tensor, truncated: Tensor) -> Tensor:
    """Your sum goes wrong at a step that has both flags. Such a step ends its episode like any other."""
    return terminated ^ truncated


@endings.add
def mask_inverted(terminated: Tensor, truncated: Tensor) -> Tensor:
    """You add the later rewards only where an episode ended. Is your mask the right way round?"""
    return ~(terminated | truncated)


@endings.add
def ends_one_step_off(terminated: Tensor, truncated: Tensor) -> Tensor:
    """Your sum stops one step away from the end of the episode. The flags of step t say whether step t + 1
    still belongs to it."""
    return (terminated | truncated).roll(-1)


@endings.add_spelling(of=both_flags_cancel)
def flags_added(terminated: Tensor, truncated: Tensor) -> Tensor:
    return terminated.int() + truncated.int()


@endings.add_spelling(of=ends_one_step_off)
def ends_one_step_late(terminated: Tensor, truncated: Tensor) -> Tensor:
    return torch.cat([torch.tensor([False]), (terminated | truncated)[:-1]])


# One step's return, from its reward and the return of the step after it.
steps = Mistakes()


@steps.add
def gamma_omitted(reward: float, later: float, ended: bool, gamma: float) -> float:
    """Your returns are not discounted: `gamma` has no effect on them."""
    return right_step(reward, later, ended, 1)


@steps.add_for_each(0.9, 0.99)
def gamma_ignored(reward: float, later: float, ended: bool, gamma: float, constant: float) -> float:
    """You discount by a fixed number, not by the `gamma` that you are given."""
    return right_step(reward, later, ended, constant)


@steps.add
def own_reward_discounted(reward: float, later: float, ended: bool, gamma: float) -> float:
    """You discount a step's own reward too. Only what comes after it is discounted."""
    return right_step(gamma * reward, later, ended, gamma)


@steps.add
def wrong_term_discounted(reward: float, later: float, ended: bool, gamma: float) -> float:
    """You discount a step's own reward and not the later ones. It should be the other way round."""
    return right_step(gamma * reward, later, ended, 1)


@steps.add
def last_reward_dropped(reward: float, later: float, ended: bool, gamma: float) -> float:
    """The reward of an episode's last step is missing from your returns. Only what comes after it is dropped."""
    return 0.0 if ended else reward + gamma * later


@steps.add
def later_rewards_missing(reward: float, later: float, ended: bool, gamma: float) -> float:
    """Each of your returns is just that step's reward. The later rewards never reach it."""
    return reward


@steps.add
def returns_rounded(reward: float, later: float, ended: bool, gamma: float) -> float:
    """Your returns are cut down to whole numbers. Are they kept in a tensor of integers?"""
    return float(int(right_step(reward, later, ended, gamma)))


answers = Mistakes()


@answers.add
def order_reversed(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    """Your returns are in reverse order. Did you collect them from the last step to the first?"""
    return returns_to_go(rewards, terminated, truncated, gamma).flip(0)


@answers.add
def summed_forwards(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    """You add up the rewards before each step, not those after it. Which way does your loop run?"""
    return returns_to_go(rewards.flip(0), terminated.flip(0), truncated.flip(0), gamma).flip(0)


@answers.add_spelling(of=summed_forwards)
def forwards_within_episodes(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    return summed_forwards(rewards, terminated.roll(1), truncated.roll(1), gamma)


@answers.add
def only_the_next_reward(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    """You add only the next step's reward. It should be the next step's whole return."""
    following = torch.cat([rewards[1:], torch.zeros(1)])
    return rewards + gamma * following * ~(terminated | truncated)


@answers.add
def whole_episode_return(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    """Every step of an episode gets the same return from you. A step earns only the rewards from itself onwards."""
    parts = episodes(rewards, terminated, truncated)
    return torch.cat([(part * gamma ** torch.arange(len(part))).sum().expand(len(part)) for part in parts])


@answers.add
def discounted_from_the_start(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    """You discount each reward by its distance from the start. It should be its distance from step t."""
    return returns_to_go(rewards * gamma ** torch.arange(len(rewards)), terminated, truncated, 1)


@answers.add_spelling(of=discounted_from_the_start)
def from_the_episodes_start(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    discounted = [part * gamma ** torch.arange(len(part)) for part in episodes(rewards, terminated, truncated)]
    return returns_to_go(torch.cat(discounted), terminated, truncated, 1)


@answers.add
def last_step_skipped(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    """The reward of the rollout's last step is missing from your returns. Where does your loop start?"""
    return returns_to_go(torch.cat([rewards[:-1], torch.zeros(1)]), terminated, truncated, gamma)


@answers.add
def first_step_skipped(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    """Your return for the first step is always 0. Does your loop reach index 0?"""
    return torch.cat([torch.zeros(1), returns_to_go(rewards, terminated, truncated, gamma)[1:]])


@answers.add_for_each(0, 1)
def returns_normalised(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float, constant: int) -> Tensor:
    """You normalise the returns. That is for a training loop to decide; return them as they are."""
    returns = returns_to_go(rewards, terminated, truncated, gamma)
    return (returns - returns.mean()) / (returns.std(correction=constant) + 1e-8)


endings.add_to(task, lambda ends: partial(returns_to_go, ends=ends))
steps.add_to(task, lambda step: partial(returns_to_go, step=step))
answers.add_to(task)


@task.right
def powers_of_gamma(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    parts = episodes(rewards, terminated, truncated)
    return torch.stack([part[t:] @ gamma ** torch.arange(len(part) - t) for part in parts for t in range(len(part))])


@task.right
def python_floats(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    return returns_to_go(rewards, terminated, truncated, gamma)
