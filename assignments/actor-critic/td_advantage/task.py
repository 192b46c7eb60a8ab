from collections.abc import Callable
from functools import partial

import torch
from numpy.random import Generator
from torch import Tensor, nn

from batch import Batch
from bootstrap_mistakes import Formula, add_target_mistakes, right
from grader.authoring import Case, Task
from grader.judge.rules.naming import BROADCAST
from mistakes import Mistakes
from transitions import TARGETS, Drawn, strata


def case(drawn: Drawn, rng: Generator) -> Case:
    return {"batch": drawn.batch, "critic": drawn.critic(), "gamma": drawn.gamma}


task = Task(strata=strata(case, TARGETS), draws=2)


def advantage(
    batch: Batch,
    critic: nn.Module,
    gamma: float,
    formula: Formula = right,
    combine: Callable[[Tensor, Tensor], Tensor] = torch.sub,
) -> Tensor:
    def value(states: Tensor) -> Tensor:
        values: Tensor = critic(states)
        return values.squeeze(1)

    return combine(formula(batch, gamma, value), value(batch.states))


def with_combination(combine: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    return torch.no_grad()(partial(advantage, combine=combine))


# The advantage, from the targets y and the values V(s).
combinations = Mistakes()


@combinations.add
def no_baseline(targets: Tensor, values: Tensor) -> Tensor:
    """You return the target alone. An advantage is how far that lies above what the critic expected, V(s)."""
    return targets


@combinations.add
def value_as_advantage(targets: Tensor, values: Tensor) -> Tensor:
    """You return V(s), which is what the critic expected, not how much better things went."""
    return values


@combinations.add
def error_reversed(targets: Tensor, values: Tensor) -> Tensor:
    """Your sign is reversed. A step that went better than expected should have a positive advantage."""
    return values - targets


@combinations.add
def baseline_added(targets: Tensor, values: Tensor) -> Tensor:
    """You add V(s) to the target. It should be subtracted."""
    return targets + values


@combinations.add
def sign_lost(targets: Tensor, values: Tensor) -> Tensor:
    """Your advantage is never negative. A step that went worse than expected should have a negative one."""
    return (targets - values).abs()


@combinations.add_spelling(of=sign_lost)
def error_squared(targets: Tensor, values: Tensor) -> Tensor:
    return (targets - values) ** 2


@combinations.add_spelling(of=sign_lost)
def cut_off_at_zero(targets: Tensor, values: Tensor) -> Tensor:
    return (targets - values).relu()


@combinations.add
def centred(targets: Tensor, values: Tensor) -> Tensor:
    """You subtract the batch's mean advantage. Each row's should depend on that row alone."""
    return targets - values - (targets - values).mean()


def values_as_a_column(targets: Tensor, values: Tensor) -> Tensor:
    return targets - values.unsqueeze(1)


@task.mistake
@torch.no_grad()
def baseline_discounted(batch: Batch, critic: nn.Module, gamma: float) -> Tensor:
    """Gamma multiplies V(s) too. It should discount only V(s'): check your brackets."""
    return advantage(batch, critic, gamma, combine=lambda targets, values: targets - gamma * values)


@task.mistake
@torch.no_grad()
def baseline_masked(batch: Batch, critic: nn.Module, gamma: float) -> Tensor:
    """You drop V(s) where the episode terminated. Only V(s') goes: the critic still expected something of s."""
    return advantage(batch, critic, gamma, combine=lambda targets, values: targets - values * ~batch.terminated)


add_target_mistakes(task, lambda formula: partial(advantage, formula=formula))
combinations.add_to(task, with_combination)
task.wrong(*BROADCAST, with_combination(values_as_a_column))
