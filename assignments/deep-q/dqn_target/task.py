from collections.abc import Callable

import torch
from numpy.random import Generator
from torch import Tensor, nn

from batch import Batch
from bootstrap_mistakes import Formula, add_target_mistakes, at, bootstrap
from grader.authoring import Case, Task
from mistakes import Mistakes
from transitions import ONLINE, TARGET, TARGETS, TWO_NETWORKS, Drawn, action_plans, strata


def case(drawn: Drawn, rng: Generator) -> Case:
    online, target = drawn.network(ONLINE), drawn.network(TARGET)
    return {"batch": drawn.batch, "online": online, "target": target, "gamma": drawn.gamma}


task = Task(strata=strata(case, TARGETS | TWO_NETWORKS | action_plans("the best next action")), draws=2)

# The value of each next state, from the two networks' outputs there and the actions just taken.
futures = Mistakes()


@futures.add
def online_network_bootstraps(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """You value the next state with the online network. Which network is there to hold the target still?"""
    return online.amax(dim=1)


@futures.add
def double_dqn(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """Your numbers are those of Double DQN. Here one network both picks the action and values it."""
    return at(target, online.argmax(dim=1))


@futures.add
def networks_combined(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """Your value of the next state depends on both networks. Here the target network alone gives it."""
    return torch.minimum(online.amax(dim=1), target.amax(dim=1))


@futures.add_spelling(of=networks_combined)
def larger_of_the_networks(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    return torch.maximum(online, target).amax(dim=1)


@futures.add_spelling(of=networks_combined)
def mean_of_the_networks(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    return (online.amax(dim=1) + target.amax(dim=1)) / 2


@futures.add_spelling(of=networks_combined)
def online_values_the_targets_pick(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    return at(online, target.argmax(dim=1))


@futures.add
def index_for_value(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """You add the index of the best action, not its value. `max(dim=...)` returns both."""
    return target.argmax(dim=1)


@futures.add
def max_over_batch(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """You take the maximum down the batch. Each row needs the best of its own actions."""
    return target.amax(dim=0)


@futures.add
def max_over_everything(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """You take one maximum over the whole tensor. Each row needs the best of its own actions."""
    return target.max()


@futures.add
def mean_for_max(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """You average the next state's values. Q-learning assumes that the best action will be taken."""
    return target.mean(dim=1)


@futures.add
def sum_for_max(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """You add up the next state's values. Only the best of them counts."""
    return target.sum(dim=1)


@futures.add
def soft_maximum(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """You take a soft maximum, in which every action counts a little. Here only the best one counts."""
    return target.logsumexp(dim=1)


@futures.add_spelling(of=soft_maximum)
def softmax_average(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    return (target.softmax(dim=1) * target).sum(dim=1)


@futures.add
def min_for_max(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """You take the worst action's value in the next state, not the best."""
    return target.amin(dim=1)


@futures.add
def max_clamped(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """Your maximum never goes below 0. When every action is bad, the best of them is negative."""
    return target.amax(dim=1).clamp(min=0)


@futures.add
def ties_added_up(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """Where several actions are tied for best, you add up their values. Only one of them is taken."""
    is_best = target == target.amax(dim=1, keepdim=True)
    return (target * is_best).sum(dim=1)


@futures.add
def action_count_fixed(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """You look at only the first four actions. A network may have any number."""
    return target[:, :4].amax(dim=1)


@futures.add
def action_taken_for_max(online: Tensor, target: Tensor, taken: Tensor) -> Tensor:
    """You value the next state by the action just taken, not by its best action."""
    return at(target, taken)


@task.mistake
@torch.no_grad()
def error_for_target(batch: Batch, online: nn.Module, target: nn.Module, gamma: float) -> Tensor:
    """You subtract Q(s, a), which gives the TD error. This task asks for the target alone."""
    targets = bootstrap(batch, gamma, target(batch.next_states).amax(dim=1))
    return targets - at(online(batch.states), batch.actions)


def with_formula(formula: Formula) -> Callable[..., Tensor]:
    def dqn_target(batch: Batch, online: nn.Module, target: nn.Module, gamma: float) -> Tensor:
        return formula(batch, gamma, lambda states: target(states).amax(dim=1))

    return dqn_target


def with_future(future: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    @torch.no_grad()
    def dqn_target(batch: Batch, online: nn.Module, target: nn.Module, gamma: float) -> Tensor:
        return bootstrap(batch, gamma, future(online(batch.next_states), target(batch.next_states), batch.actions))

    return dqn_target


add_target_mistakes(task, with_formula)
futures.add_to(task, with_future)
