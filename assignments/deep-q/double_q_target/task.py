from collections.abc import Callable

import torch
from numpy.random import Generator
from torch import Tensor, nn

from batch import Batch
from bootstrap_mistakes import Formula, add_target_mistakes, at, bootstrap
from grader.authoring import Case, Task
from mistakes import Mistakes
from transitions import ONLINE, ORDINARY, TARGET, TARGETS, TWO_NETWORKS, Drawn, Plan, action_plans, nearly_tie, strata


def case(drawn: Drawn, rng: Generator) -> Case:
    online, target = drawn.network(ONLINE), drawn.network(TARGET)
    return {"batch": drawn.batch, "online": online, "target": target, "gamma": drawn.gamma}


PLANS = TARGETS | TWO_NETWORKS | action_plans("the best next action")
PLANS["the online network's values are nearly tied"] = Plan([ORDINARY] * 16, [8], change=nearly_tie)
task = Task(strata=strata(case, PLANS), draws=2)


def double(online: Tensor, target: Tensor) -> Tensor:
    return at(target, online.argmax(dim=1))


# The value of each next state, from the two networks' outputs there.
futures = Mistakes()


@futures.add
def plain_dqn(online: Tensor, target: Tensor) -> Tensor:
    """Your numbers are those of plain DQN. Which network does your argmax read?"""
    return target.amax(dim=1)


@futures.add
def online_selects_and_evaluates(online: Tensor, target: Tensor) -> Tensor:
    """Your online network both picks the action and values it. The value should come from the other network."""
    return online.amax(dim=1)


@futures.add
def networks_swapped(online: Tensor, target: Tensor) -> Tensor:
    """Your networks have swapped roles: the target network picks the action and the online one values it."""
    return double(target, online)


@futures.add
def networks_combined(online: Tensor, target: Tensor) -> Tensor:
    """Your value of the next state is made from both networks' values. The online network should only pick."""
    return torch.minimum(online.amax(dim=1), double(online, target))


@futures.add_spelling(of=networks_combined)
def smaller_of_the_maxima(online: Tensor, target: Tensor) -> Tensor:
    return torch.minimum(online.amax(dim=1), target.amax(dim=1))


@futures.add_spelling(of=networks_combined)
def mean_of_the_networks(online: Tensor, target: Tensor) -> Tensor:
    return (online.amax(dim=1) + double(online, target)) / 2


@futures.add
def both_networks_select(online: Tensor, target: Tensor) -> Tensor:
    """You pick the action by the sum or mean of the two networks. The online network alone should pick."""
    return double(online + target, target)


@futures.add
def stray_max(online: Tensor, target: Tensor) -> Tensor:
    """You take a maximum after the action has been picked, which mixes the rows. Each row needs one look-up."""
    return double(online, target).max()


@futures.add_spelling(of=stray_max)
def max_over_every_rows_pick(online: Tensor, target: Tensor) -> Tensor:
    return target[:, online.argmax(dim=1)].amax(dim=1)


@futures.add
def index_for_value(online: Tensor, target: Tensor) -> Tensor:
    """You add the index of the chosen action, not the target network's value of it."""
    return online.argmax(dim=1)


@futures.add
def max_over_batch(online: Tensor, target: Tensor) -> Tensor:
    """Your argmax runs down the batch. Each row needs the best of its own actions."""
    return at(target, online.argmax(dim=0))


@futures.add
def one_action_for_the_batch(online: Tensor, target: Tensor) -> Tensor:
    """You pick one action and use it in every row. Each row needs its own."""
    return target[:, online[0].argmax()]


@futures.add_spelling(of=one_action_for_the_batch)
def best_of_the_whole_tensor(online: Tensor, target: Tensor) -> Tensor:
    return target[:, online.argmax() % online.shape[1]]


@futures.add
def min_for_max(online: Tensor, target: Tensor) -> Tensor:
    """You pick the online network's worst action, not its best."""
    return at(target, online.argmin(dim=1))


@futures.add
def mean_for_max(online: Tensor, target: Tensor) -> Tensor:
    """You average the next state's values, and pick no action."""
    return target.mean(dim=1)


@futures.add
def soft_maximum(online: Tensor, target: Tensor) -> Tensor:
    """You weight the actions by a softmax, so each counts a little. Here only the best one counts."""
    return (online.softmax(dim=1) * target).sum(dim=1)


@futures.add
def max_clamped(online: Tensor, target: Tensor) -> Tensor:
    """Your next-state value never goes below 0. When every action is bad, it should be negative."""
    return double(online, target).clamp(min=0)


@futures.add
def ties_added_up(online: Tensor, target: Tensor) -> Tensor:
    """Where several actions are tied for best, you add up their values. Pick one of them."""
    is_best = online == online.amax(dim=1, keepdim=True)
    return (target * is_best).sum(dim=1)


@futures.add
def gather_along_batch(online: Tensor, target: Tensor) -> Tensor:
    """The chosen action picks a row of your values, as when `gather` runs along the batch. It should pick a column."""
    return target.gather(0, online.argmax(dim=1, keepdim=True)).squeeze(1)


@futures.add_spelling(of=gather_along_batch)
def gather_with_a_row_of_actions(online: Tensor, target: Tensor) -> Tensor:
    return target.gather(0, online.argmax(dim=1).unsqueeze(0)).squeeze(0)


@futures.add
def first_row_for_all(online: Tensor, target: Tensor) -> Tensor:
    """You look every action up in the first row's values. Is your index of shape [1, B], where [B, 1] belongs?"""
    return target[0, online.argmax(dim=1)]


@task.mistake
@torch.no_grad()
def evaluated_in_state(batch: Batch, online: nn.Module, target: nn.Module, gamma: float) -> Tensor:
    """You pick the action in the next state s', but look its value up in s."""
    return bootstrap(batch, gamma, double(online(batch.next_states), target(batch.states)))


@task.mistake
@torch.no_grad()
def selected_in_state(batch: Batch, online: nn.Module, target: nn.Module, gamma: float) -> Tensor:
    """You pick the best action in s, but it is to be taken in the next state s'."""
    return bootstrap(batch, gamma, double(online(batch.states), target(batch.next_states)))


@task.mistake
@torch.no_grad()
def action_taken_for_max(batch: Batch, online: nn.Module, target: nn.Module, gamma: float) -> Tensor:
    """You value the next state by the action just taken, not by the online network's best."""
    return bootstrap(batch, gamma, at(target(batch.next_states), batch.actions))


def with_formula(formula: Formula) -> Callable[..., Tensor]:
    def double_q_target(batch: Batch, online: nn.Module, target: nn.Module, gamma: float) -> Tensor:
        return formula(batch, gamma, lambda states: double(online(states), target(states)))

    return double_q_target


def with_future(future: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    @torch.no_grad()
    def double_q_target(batch: Batch, online: nn.Module, target: nn.Module, gamma: float) -> Tensor:
        return bootstrap(batch, gamma, future(online(batch.next_states), target(batch.next_states)))

    return double_q_target


add_target_mistakes(task, with_formula)
futures.add_to(task, with_future)
