from collections.abc import Callable

import torch
from numpy.random import Generator
from torch import Tensor, nn

from batch import Batch
from bootstrap_mistakes import Formula, add_target_mistakes, at, bootstrap
from grader.authoring import Case, Task, tensor
from mistakes import Mistakes
from transitions import ONLINE, TARGETS, Drawn, Plan, action_plans, strata, tie


def case(drawn: Drawn, rng: Generator) -> Case:
    next_actions = tensor(drawn.next_actions)
    return {"batch": drawn.batch, "next_actions": next_actions, "online": drawn.network(ONLINE), "gamma": drawn.gamma}


def repeat_the_action(drawn: Drawn, rng: Generator) -> None:
    drawn.actions = drawn.next_actions


PLANS = TARGETS | action_plans("the next action")
PLANS["the next action is the action just taken"] = Plan(change=repeat_the_action)
PLANS["some values are tied"] = Plan(change=tie)
task = Task(strata=strata(case, PLANS), draws=2)

# The value of each next state, from the network's outputs there, a and a'.
futures = Mistakes()


@futures.add
def max_for_next_action(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    """Your numbers are those of DQN: you value the best next action. SARSA values the one really taken."""
    return q.amax(dim=1)


@futures.add
def action_for_next_action(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    """You look up the action just taken, a, in the next state. It should be the next action, a'."""
    return at(q, taken)


@futures.add
def fresh_next_action(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    """Your answer changes from call to call. Are you drawing a new action? Use the one in `next_actions`."""
    return at(q, torch.randint_like(following, q.shape[1]))


@futures.add
def expected_sarsa(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    """You average over the next actions, as Expected SARSA does. SARSA values the one really taken."""
    return q.mean(dim=1)


@futures.add_spelling(of=expected_sarsa)
def expected_under_epsilon_greedy(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    return 0.9 * q.amax(dim=1) + 0.1 * q.mean(dim=1)


@futures.add_spelling(of=expected_sarsa)
def expected_under_softmax(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    return (q.softmax(dim=1) * q).sum(dim=1)


@futures.add
def min_for_next_action(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    """You value the worst next action. SARSA values the one really taken."""
    return q.amin(dim=1)


@futures.add
def index_for_value(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    """You add the number of the next action, not its value."""
    return following


@futures.add
def columns_for_all_rows(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    """Every row gets the values of all B next actions, as from `q[:, actions]`, so your result is [B, B]. Each row
    needs its own one."""
    return q[:, following]


@futures.add
def gather_along_batch(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    """a' picks a row of your values, as when `gather` runs along the batch. It should pick a column."""
    return q.gather(0, following.unsqueeze(1)).squeeze(1)


@futures.add_spelling(of=gather_along_batch)
def gather_with_a_row_of_actions(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    return q.gather(0, following.unsqueeze(0)).squeeze(0)


@futures.add
def first_row_for_all(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    """You look every action up in the first row's values. Is your index of shape [1, B], where [B, 1] belongs?"""
    return q[0, following]


@futures.add
def one_action_for_the_batch(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    """You use the first row's next action in every row. Each row has its own."""
    return q[:, following[0]]


@futures.add
def max_clamped(q: Tensor, taken: Tensor, following: Tensor) -> Tensor:
    """Your next-state value never goes below 0, but a value may be negative."""
    return at(q, following).clamp(min=0)


@task.mistake
@torch.no_grad()
def error_for_target(batch: Batch, next_actions: Tensor, online: nn.Module, gamma: float) -> Tensor:
    """You subtract Q(s, a), which gives the TD error. This task asks for the target alone."""
    targets = bootstrap(batch, gamma, at(online(batch.next_states), next_actions))
    return targets - at(online(batch.states), batch.actions)


def with_formula(formula: Formula) -> Callable[..., Tensor]:
    def sarsa_target(batch: Batch, next_actions: Tensor, online: nn.Module, gamma: float) -> Tensor:
        return formula(batch, gamma, lambda states: at(online(states), next_actions))

    return sarsa_target


def with_future(future: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    @torch.no_grad()
    def sarsa_target(batch: Batch, next_actions: Tensor, online: nn.Module, gamma: float) -> Tensor:
        return bootstrap(batch, gamma, future(online(batch.next_states), batch.actions, next_actions))

    return sarsa_target


add_target_mistakes(task, with_formula)
futures.add_to(task, with_future)
