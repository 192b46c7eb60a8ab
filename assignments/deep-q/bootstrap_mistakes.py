"""The mistakes that any rule of the form r + gamma * value(s') allows."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from batch import Batch
from grader.authoring import Task
from grader.judge.rules.naming import BROADCAST

# Gives the value, [B], that the right rule would put on some states.
Value = Callable[[Tensor], Tensor]
Formula = Callable[[Batch, float, Value], Tensor]


def bootstrap(batch: Batch, gamma: float, future: Tensor) -> Tensor:
    return batch.rewards + gamma * future * ~batch.terminated


def right(batch: Batch, gamma: float, value: Value) -> Tensor:
    return bootstrap(batch, gamma, value(batch.next_states))


def at(q_values: Tensor, actions: Tensor) -> Tensor:
    return q_values.gather(1, actions.unsqueeze(1)).squeeze(1)


def _flags_as_indices(batch: Batch, gamma: float, value: Value) -> Tensor:
    future = value(batch.next_states).clone()
    future[batch.terminated.long()] = 0
    return batch.rewards + gamma * future


def _into_rewards(batch: Batch, gamma: float, value: Value) -> Tensor:
    return batch.rewards.add_(gamma * value(batch.next_states) * ~batch.terminated)


def _masked_by(mask: Callable[[Batch], Tensor | int]) -> Formula:
    return lambda batch, gamma, value: batch.rewards + gamma * value(batch.next_states) * mask(batch)


def add_bootstrap_mistakes(task: Task, spell: Callable[[Formula], Callable[..., Any]]) -> None:
    """`spell` turns a formula for the target into a function with the task's signature."""

    def wrong(id: str, message: str, *formulas: Formula, raises: str = "") -> None:
        task.wrong(id, message, *map(spell, formulas), raises=raises)

    wrong(
        "terminal_ignored",
        "You add the next state's value even where the episode terminated. What can follow a terminal step?",
        _masked_by(lambda batch: 1),
    )
    wrong(
        "terminal_inverted",
        "Your terminal flag is inverted: you keep the next state's value only where the episode terminated.",
        _masked_by(lambda batch: batch.terminated),
    )
    wrong(
        "truncation_as_termination",
        "You treat truncation as termination. When only the clock ran out, the next state still has a value.",
        _masked_by(lambda batch: ~(batch.terminated | batch.truncated)),
    )
    wrong(
        "truncated_flag_used",
        "You drop the next state's value where the episode was truncated, not where it terminated.",
        _masked_by(lambda batch: ~batch.truncated),
    )
    wrong(
        "truncation_overrides_termination",
        "A row that is both terminated and truncated has still ended. `terminated` alone decides.",
        _masked_by(lambda batch: ~batch.terminated | batch.truncated),
    )
    wrong(
        "bitwise_not_on_integers",
        "You apply `~` to flags that you have turned into integers, which flips every bit. Negate while they are bool.",
        _masked_by(lambda batch: ~batch.terminated.to(torch.uint8)),
        _masked_by(lambda batch: ~batch.terminated.long()),
    )
    wrong(
        "flags_as_indices",
        "You index with the flags as integers, which picks rows 0 and 1. A mask must stay bool.",
        _flags_as_indices,
    )
    wrong(
        "arithmetic_on_bools",
        "torch cannot subtract a bool tensor. Negate it with `~`, or turn it into floats first.",
        _masked_by(lambda batch: 1 - batch.terminated),
        raises="with a bool tensor",
    )
    wrong(
        "one_branch_for_the_batch",
        "`if` takes one decision for the whole batch, but each row has its own flag. Use a mask or `torch.where`.",
        _masked_by(lambda batch: 0 if batch.terminated else 1),
        raises="Boolean value of Tensor",
    )
    wrong(
        "state_for_next_state",
        "You bootstrap from the state s, where the next state s' belongs.",
        lambda batch, gamma, value: bootstrap(batch, gamma, value(batch.states)),
    )
    wrong(
        "state_for_next_state_and_terminal_inverted",
        "Two things: you bootstrap from s where s' belongs, and your terminal flag is inverted.",
        lambda batch, gamma, value: batch.rewards + gamma * value(batch.states) * batch.terminated,
    )
    wrong(
        "gamma_omitted",
        "The next state's value is not discounted. Where does gamma come in?",
        lambda batch, gamma, value: right(batch, 1, value),
    )
    wrong(
        "gamma_ignored",
        "You discount by a constant of your own, not by the `gamma` that you are given.",
        lambda batch, gamma, value: right(batch, 0.99, value),
        lambda batch, gamma, value: right(batch, 0.9, value),
    )
    wrong(
        "reward_discounted",
        "You discount the reward too. It arrives now, so only what comes after it is discounted.",
        lambda batch, gamma, value: gamma * right(batch, 1, value),
        lambda batch, gamma, value: torch.where(batch.terminated, batch.rewards, gamma * right(batch, 1, value)),
    )
    wrong(
        "terminal_reward_dropped",
        "Your mask removes the reward too. A terminal step still pays its reward.",
        lambda batch, gamma, value: right(batch, gamma, value) * ~batch.terminated,
    )
    wrong(
        "reward_omitted",
        "The reward is missing from your target.",
        lambda batch, gamma, value: right(batch, gamma, value) - batch.rewards,
    )
    wrong(
        "rewards_overwritten",
        "Your numbers are right, but you build them inside `batch.rewards`, which the caller still needs.",
        _into_rewards,
    )


def add_target_mistakes(task: Task, spell: Callable[[Formula], Callable[..., Any]]) -> None:
    """For a rule that returns [B] and carries no gradient. `spell` must leave autograd on."""
    add_bootstrap_mistakes(task, lambda formula: torch.no_grad()(spell(formula)))
    task.wrong(
        "carries_gradient",
        "Your numbers are right, but they carry a gradient, so learning would drag the target toward the "
        "prediction. Make it a constant.",
        spell(right),
    )
    task.wrong(
        *BROADCAST,
        torch.no_grad()(spell(lambda batch, gamma, value: bootstrap(batch, gamma, value(batch.next_states)[:, None]))),
    )
    task.wrong(
        "batch_axis_squeezed",
        "With one row, your result loses its batch axis. Tell `squeeze` which axis to drop.",
        lambda *arguments: spell(right)(*arguments).detach().squeeze(),
    )
