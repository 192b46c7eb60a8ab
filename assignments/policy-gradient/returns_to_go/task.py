from collections.abc import Sequence

import torch
from torch import Tensor

from grader.authoring import Task
from grader.parts import one_step
from grader.parts.cases import rollouts
from grader.parts.formulas import traces
from grader.parts.mistakes import Credit, Discount, EpisodeEnd, Rewards

task = Task(rollouts.strata(), edges=rollouts.edges(), draws=3)
task.equivalents = {
    "torch.tensor(0.0) -> 0.0": "either is a zero",
    "rewards -> terminated": "only its length is used",
    "rewards -> truncated": "only its length is used",
}
task.define(traces.TRACE, terms=lambda rewards: rewards, decay=lambda gamma: gamma)


def episodes(rewards: Tensor, ended: Tensor) -> Sequence[Tensor]:
    return rewards.tensor_split(ended[:-1].nonzero()[:, 0] + 1)


def discounted(rewards: Tensor, gamma: float) -> Tensor:
    return rewards * gamma ** torch.arange(len(rewards))


def discounted_in_each_episode(rewards: Tensor, ended: Tensor, gamma: float) -> Tensor:
    return torch.cat([discounted(part, gamma) for part in episodes(rewards, ended)])


def return_of_each_episode(rewards: Tensor, ended: Tensor, gamma: float) -> Tensor:
    return torch.cat([discounted(part, gamma).sum().expand(len(part)) for part in episodes(rewards, ended)])


def cut_down_at_each_step(rewards: Tensor, carries: Tensor) -> Tensor:
    returns = [0]
    for reward, carry in zip(rewards.tolist()[::-1], carries.tolist()[::-1], strict=True):
        returns.append(int(reward + carry * returns[-1]))
    return torch.tensor(returns[:0:-1]).float()


task.include(traces.OF_A_TRACE + one_step.REWARD, without=[Rewards.REWARD_OMITTED])
task.wrong(EpisodeEnd.BOTH_FLAGS_REQUIRED, ended=lambda terminated, truncated: terminated & truncated)
task.wrong(EpisodeEnd.TERMINATION_INVERTED, ended=lambda ended: ~ended)
task.wrong(EpisodeEnd.TERMINAL_REWARD_DROPPED, terms=lambda rewards, ended: rewards * ~ended)
task.wrong(Discount.GAMMA_OMITTED, gamma=1)
task.wrong(Discount.GAMMA_IGNORED, gamma=[0.9, 0.99])
task.wrong(Discount.REWARD_DISCOUNTED, terms=lambda rewards, gamma: gamma * rewards, decay=[lambda gamma: gamma, 1])
task.wrong(Credit.DISCOUNTED_FROM_THE_START, terms=[discounted, discounted_in_each_episode], decay=1)
task.wrong(Credit.WHOLE_EPISODE_RETURN, result=return_of_each_episode)
task.wrong(Credit.RETURNS_ROUNDED, result=cut_down_at_each_step)
task.wrong(Credit.RETURNS_NORMALISED, result=traces.normalisers("result"))


@task.right
def powers_of_gamma(rewards: Tensor, terminated: Tensor, truncated: Tensor, gamma: float) -> Tensor:
    parts = episodes(rewards, terminated | truncated)
    return torch.stack([discounted(part[t:], gamma).sum() for part in parts for t in range(len(part))])
