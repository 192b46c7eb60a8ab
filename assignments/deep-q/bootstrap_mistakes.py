"""The mistakes that any rule of the form r + gamma * value(s') allows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from batch import Batch
from grader.authoring import Task
from grader.judge.rules.naming import BROADCAST
from mistakes import Mistakes

# Gives the value, [B], that the right rule would put on some states.
Value = Callable[[Tensor], Tensor]
Formula = Callable[[Batch, float, Value], Tensor]
# Builds a function with a task's signature round a formula for the target.
Complete = Callable[[Formula], Callable[..., Any]]


def bootstrap(batch: Batch, gamma: float, future: Tensor) -> Tensor:
    return batch.rewards + gamma * future * ~batch.terminated


def right(batch: Batch, gamma: float, value: Value) -> Tensor:
    return bootstrap(batch, gamma, value(batch.next_states))


def at(q_values: Tensor, actions: Tensor) -> Tensor:
    return q_values.gather(1, actions.unsqueeze(1)).squeeze(1)


# What the next state's value is multiplied by. It should be `~batch.terminated`.
masks = Mistakes()


@masks.add
def terminal_ignored(batch: Batch) -> int:
    """You add the next state's value even where the episode terminated. What can follow a terminal step?"""
    return 1


@masks.add
def terminal_inverted(batch: Batch) -> Tensor:
    """Your terminal flag is inverted: you keep the next state's value only where the episode terminated."""
    return batch.terminated


@masks.add
def truncation_as_termination(batch: Batch) -> Tensor:
    """You treat truncation as termination. When only the clock ran out, the next state still has a value."""
    return ~(batch.terminated | batch.truncated)


@masks.add
def truncated_flag_used(batch: Batch) -> Tensor:
    """You drop the next state's value where the episode was truncated, not where it terminated."""
    return ~batch.truncated


@masks.add
def truncation_overrides_termination(batch: Batch) -> Tensor:
    """You add the next state's value to a row that is both terminated and truncated. `terminated` alone decides."""
    return ~batch.terminated | batch.truncated


@masks.add
def both_flags_required(batch: Batch) -> Tensor:
    """You drop the next state's value only where both flags are set. `terminated` alone decides."""
    return ~(batch.terminated & batch.truncated)


@masks.add
def bitwise_not_on_integers(batch: Batch) -> Tensor:
    """Your mask is not 1 and 0, but what `~` gives on integers, where it flips every bit. Negate the flags while
    they are bool."""
    return ~batch.terminated.long()


@masks.add_spelling(of=bitwise_not_on_integers)
def bitwise_not_on_bytes(batch: Batch) -> Tensor:
    return ~batch.terminated.byte()


@masks.add
def flags_as_indices(batch: Batch) -> Tensor:
    """You drop the next state's value in rows 0 and 1, not in the rows that terminated. That is what indexing with
    integer flags does: a mask must stay bool."""
    mask = torch.ones_like(batch.rewards)
    mask[batch.terminated.long()] = 0
    return mask


@masks.add_raising("with a bool tensor")
def arithmetic_on_bools(batch: Batch) -> Tensor:
    """torch cannot subtract a bool tensor. Negate it with `~`, or turn it into floats first."""
    return 1 - batch.terminated


@masks.add_raising("Boolean value of Tensor")
def one_branch_for_the_batch(batch: Batch) -> int:
    """You use a tensor of several values where Python needs one True or False, as in `if` or `not`. Each row needs
    its own decision: use a mask or `torch.where`."""
    return 0 if batch.terminated else 1


@masks.add
def one_flag_for_the_batch(batch: Batch) -> Tensor:
    """You keep or drop the next state's value for the whole batch at once. Each row has its own flag."""
    return ~batch.terminated.any()


@masks.add_spelling(of=one_flag_for_the_batch)
def dropped_if_all_terminated(batch: Batch) -> Tensor:
    return ~batch.terminated.all()


@masks.add_spelling(of=one_flag_for_the_batch)
def first_flag_for_the_batch(batch: Batch) -> Tensor:
    return ~batch.terminated[0]


# The whole of the target.
formulas = Mistakes()


@formulas.add
def state_for_next_state(batch: Batch, gamma: float, value: Value) -> Tensor:
    """You bootstrap from the state s, where the next state s' belongs."""
    return bootstrap(batch, gamma, value(batch.states))


@formulas.add
def state_for_next_state_and_terminal_inverted(batch: Batch, gamma: float, value: Value) -> Tensor:
    """Two things: you bootstrap from s where s' belongs, and your terminal flag is inverted."""
    return batch.rewards + gamma * value(batch.states) * batch.terminated


@formulas.add
def terminal_state_zeroed(batch: Batch, gamma: float, value: Value) -> Tensor:
    """Where the episode terminated, you add the network's value of a state of zeros, which is not 0. Mask the value,
    not the state."""
    next_states = batch.next_states.clone()
    next_states[batch.terminated] = 0
    return batch.rewards + gamma * value(next_states)


@formulas.add
def gamma_omitted(batch: Batch, gamma: float, value: Value) -> Tensor:
    """The next state's value is not discounted. Where does gamma come in?"""
    return right(batch, 1, value)


@formulas.add_for_each(0.9, 0.95, 0.99)
def gamma_ignored(batch: Batch, gamma: float, value: Value, constant: float) -> Tensor:
    """You discount by a constant of your own, not by the `gamma` that you are given."""
    return right(batch, constant, value)


@formulas.add
def gamma_twice(batch: Batch, gamma: float, value: Value) -> Tensor:
    """You discount the next state's value twice. It is one step away, so gamma comes in once."""
    return right(batch, gamma**2, value)


@formulas.add
def gamma_complemented(batch: Batch, gamma: float, value: Value) -> Tensor:
    """You discount by 1 - gamma. Gamma is the share of the future that is kept."""
    return right(batch, 1 - gamma, value)


@formulas.add
def reward_discounted(batch: Batch, gamma: float, value: Value) -> Tensor:
    """You discount the reward. It arrives now, so only what comes after it is discounted."""
    return gamma * right(batch, 1, value)


@formulas.add_spelling(of=reward_discounted)
def reward_discounted_unless_terminal(batch: Batch, gamma: float, value: Value) -> Tensor:
    return torch.where(batch.terminated, batch.rewards, gamma * right(batch, 1, value))


@formulas.add_spelling(of=reward_discounted)
def only_the_reward_discounted(batch: Batch, gamma: float, value: Value) -> Tensor:
    return right(batch._replace(rewards=gamma * batch.rewards), 1, value)


@formulas.add
def future_subtracted(batch: Batch, gamma: float, value: Value) -> Tensor:
    """You subtract the next state's value from the reward. It should be added."""
    return right(batch, -gamma, value)


@formulas.add
def future_omitted(batch: Batch, gamma: float, value: Value) -> Tensor:
    """Your target is the reward alone, even where the episode goes on. The next state's value is missing."""
    return batch.rewards.clone()


@formulas.add
def terminal_reward_dropped(batch: Batch, gamma: float, value: Value) -> Tensor:
    """Your target is 0 where the episode terminated. A terminal step still pays its reward."""
    return right(batch, gamma, value) * ~batch.terminated


@formulas.add
def reward_omitted(batch: Batch, gamma: float, value: Value) -> Tensor:
    """The reward is missing from your target."""
    return gamma * value(batch.next_states) * ~batch.terminated


@formulas.add
def rewards_clipped(batch: Batch, gamma: float, value: Value) -> Tensor:
    """Your rewards never go beyond -1 and 1, as in the Atari agents. This task takes them as they are."""
    return right(batch._replace(rewards=batch.rewards.clamp(-1, 1)), gamma, value)


@formulas.add_spelling(of=rewards_clipped)
def sign_of_the_rewards(batch: Batch, gamma: float, value: Value) -> Tensor:
    return right(batch._replace(rewards=batch.rewards.sign()), gamma, value)


@formulas.add
def rewards_as_integers(batch: Batch, gamma: float, value: Value) -> Tensor:
    """Your rewards lose their fractions. Are they turned into integers?"""
    return right(batch._replace(rewards=batch.rewards.trunc()), gamma, value)


@formulas.add
def rewards_overwritten(batch: Batch, gamma: float, value: Value) -> Tensor:
    """You change `batch.rewards` in place, and the caller still needs it. Build a new tensor."""
    return batch.rewards.add_(gamma * value(batch.next_states) * ~batch.terminated)


def future_as_a_column(batch: Batch, gamma: float, value: Value) -> Tensor:
    return bootstrap(batch, gamma, value(batch.next_states).unsqueeze(1))


# What becomes of a right result, which still carries its gradient.
endings = Mistakes()


@endings.add
def carries_gradient(result: Tensor) -> Tensor:
    """Your result carries a gradient, so learning would move it too. Make it a constant."""
    return result


@endings.add
def batch_axis_squeezed(result: Tensor) -> Tensor:
    """With one row, your result loses its batch axis. If you use `squeeze`, tell it which axis to drop."""
    return result.detach().squeeze()


@endings.add
def averaged_over_batch(result: Tensor) -> Tensor:
    """You return the mean of the rows. Each row needs its own number."""
    return result.detach().mean()


def _calling_eval(answer: Callable[..., Any], which: slice, *arguments: Any) -> Any:
    networks = [argument for argument in arguments if isinstance(argument, nn.Module)]
    for network in networks[which]:
        network.eval()
    return answer(*arguments)


def add_bootstrap_mistakes(task: Task, complete: Complete) -> None:
    def with_mask(mask: Callable[[Batch], Tensor | int]) -> Callable[..., Any]:
        def formula(batch: Batch, gamma: float, value: Value) -> Tensor:
            return batch.rewards + gamma * value(batch.next_states) * mask(batch)

        return complete(formula)

    masks.add_to(task, with_mask)
    task.wrong(
        "left_in_eval_mode",
        "You leave a network in eval mode, which would switch off its dropout for the rest of the training. To "
        "stop gradients, use `torch.no_grad()`.",
        partial(_calling_eval, complete(right), slice(0, 1)),
        partial(_calling_eval, complete(right), slice(-1, None)),
        partial(_calling_eval, complete(right), slice(None)),
    )
    formulas.add_to(task, complete)


def add_target_mistakes(task: Task, complete: Complete) -> None:
    """For a rule that returns [B] and carries no gradient. `complete` must leave autograd on."""

    def without_gradient(formula: Formula) -> Callable[..., Any]:
        return torch.no_grad()(complete(formula))

    def with_ending(ending: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
        def answer(*arguments: Any) -> Tensor:
            return ending(complete(right)(*arguments))

        return answer

    add_bootstrap_mistakes(task, without_gradient)
    endings.add_to(task, with_ending)
    task.wrong(*BROADCAST, without_gradient(future_as_a_column))
