"""The mistakes that the three tabular updates share."""

from collections.abc import Callable
from typing import NamedTuple

from mistakes import Mistakes
from tables import Table, Transition


class Step(NamedTuple):
    """What a formula for the new cell may use."""

    old: float
    transition: Transition
    value: Callable[[int], float]  # what the right rule would bootstrap on, in some state
    alpha: float
    gamma: float

    @property
    def next_value(self) -> float:
        return self.value(self.transition.next_state)

    @property
    def future(self) -> float:
        return 0.0 if self.transition.terminated else self.next_value

    @property
    def target(self) -> float:
        return self.transition.reward + self.gamma * self.future

    def toward(self, target: float) -> float:
        return self.old + self.alpha * (target - self.old)

    def bootstrapping(self, future: float) -> float:
        return self.toward(self.transition.reward + self.gamma * future)

    def if_terminated(self, new: float) -> float:
        """`new` on a terminal step, and the right value on any other."""
        return new if self.transition.terminated else right(self)


Formula = Callable[[Step], float]


def right(step: Step) -> float:
    return step.toward(step.target)


def apply(
    formula: Formula, q: Table, transition: Transition, value: Callable[[int], float], alpha: float, gamma: float
) -> None:
    cell = transition.state, transition.action
    q[cell] = formula(Step(q[cell], transition, value, alpha, gamma))


# The new value of the cell.
formulas = Mistakes()


@formulas.add
def no_effect(step: Step) -> float:
    """The table does not change. Write the new value into the table that you were given."""
    return step.old


@formulas.add
def learning_rate_forgotten(step: Step) -> float:
    """You jump all the way to the target. Alpha says how much of the way to go."""
    return step.target


@formulas.add_for_each(0.01, 0.1, 0.5)
def alpha_ignored(step: Step, constant: float) -> float:
    """You step by a constant of your own, not by the `alpha` that you are given."""
    return right(step._replace(alpha=constant))


@formulas.add
def terminal_ignored(step: Step) -> float:
    """You add the next state's value even when the episode terminated. What can follow a terminal step?"""
    return step.bootstrapping(step.next_value)


@formulas.add
def terminal_inverted(step: Step) -> float:
    """Your terminal flag is inverted: you keep the next state's value only when the episode terminated."""
    return step.bootstrapping(step.next_value if step.transition.terminated else 0)


@formulas.add
def truncation_as_termination(step: Step) -> float:
    """You treat truncation as termination. When only the clock ran out, the next state still has a value."""
    return step.bootstrapping(0 if step.transition.truncated else step.future)


@formulas.add
def truncated_flag_used(step: Step) -> float:
    """You drop the next state's value when the episode was truncated, not when it terminated."""
    return step.bootstrapping(0 if step.transition.truncated else step.next_value)


@formulas.add
def truncation_overrides_termination(step: Step) -> float:
    """You add the next state's value when the episode both terminated and was truncated. `terminated` alone decides."""
    return step.bootstrapping(step.next_value if step.transition.truncated else step.future)


@formulas.add
def both_flags_required(step: Step) -> float:
    """You drop the next state's value only when both flags are set. `terminated` alone decides."""
    return step.bootstrapping(step.future if step.transition.truncated else step.next_value)


@formulas.add
def truncated_step_skipped(step: Step) -> float:
    """You learn nothing from a step that was truncated. It is a step like any other."""
    return step.old if step.transition.truncated else right(step)


@formulas.add
def bitwise_not_on_integers(step: Step) -> float:
    """You multiply the next state's value by -1 or -2, which is what `~` makes of a Python bool. Use `not`."""
    return step.bootstrapping(step.next_value * ~int(step.transition.terminated))


@formulas.add
def terminal_step_mishandled(step: Step) -> float:
    """Your update is right except on a terminal step, which should move toward its reward like any other."""
    return step.if_terminated(step.old)


@formulas.add_spelling(of=terminal_step_mishandled)
def jumps_to_the_last_reward(step: Step) -> float:
    return step.if_terminated(step.target)


@formulas.add_spelling(of=terminal_step_mishandled)
def last_reward_dropped(step: Step) -> float:
    return step.if_terminated(step.toward(0))


@formulas.add_spelling(of=terminal_step_mishandled)
def last_reward_added(step: Step) -> float:
    return step.if_terminated(step.old + step.alpha * step.target)


@formulas.add
def zero_skipped(step: Step) -> float:
    """Nothing happens when the action or the state is 0. In Python, `if action:` is false for 0."""
    return right(step) if step.transition.action else step.old


@formulas.add_spelling(of=zero_skipped)
def state_zero_skipped(step: Step) -> float:
    return right(step) if step.transition.state else step.old


@formulas.add_spelling(of=zero_skipped)
def either_zero_skipped(step: Step) -> float:
    return right(step) if step.transition.state and step.transition.action else step.old


@formulas.add
def next_state_zero_as_terminal(step: Step) -> float:
    """You drop the next state's value when that state is 0. In Python, `if next_state:` is false for 0."""
    return step.bootstrapping(step.future if step.transition.next_state else 0)


@formulas.add
def zero_reward_skipped(step: Step) -> float:
    """Nothing happens when the reward is 0. The next state's value is still worth learning from."""
    return right(step) if step.transition.reward else step.old


@formulas.add
def old_estimate_not_subtracted(step: Step) -> float:
    """You add alpha times the target, not times the error. The error is the target minus the old estimate."""
    return step.old + step.alpha * step.target


@formulas.add
def overwritten_by_correction(step: Step) -> float:
    """You store the correction itself. It should be added to the old estimate."""
    return step.alpha * (step.target - step.old)


@formulas.add
def old_estimate_counted_twice(step: Step) -> float:
    """The old estimate is counted twice. Use either the `+=` form or the (1 - alpha) form, not parts of both."""
    return step.old + right(step)


@formulas.add_spelling(of=old_estimate_counted_twice)
def old_estimate_subtracted_twice(step: Step) -> float:
    return (1 - step.alpha) * step.old + step.alpha * (step.target - step.old)


@formulas.add
def old_estimate_discounted(step: Step) -> float:
    """Gamma multiplies the old estimate too. It should discount only the next state's value: check your brackets."""
    return step.old + step.alpha * (step.transition.reward + step.gamma * (step.future - step.old))


@formulas.add
def swapped_alpha(step: Step) -> float:
    """You have alpha and 1 - alpha swapped. A small alpha should leave the cell almost as it was."""
    return right(step._replace(alpha=1 - step.alpha))


@formulas.add
def alpha_and_gamma_swapped(step: Step) -> float:
    """You have alpha and gamma swapped. Gamma discounts the future, and alpha sizes the step."""
    return right(step._replace(alpha=step.gamma, gamma=step.alpha))


@formulas.add
def gamma_omitted(step: Step) -> float:
    """The next state's value is not discounted. Where does gamma come in?"""
    return right(step._replace(gamma=1))


@formulas.add_for_each(0.9, 0.95, 0.99)
def gamma_ignored(step: Step, constant: float) -> float:
    """You discount by a constant of your own, not by the `gamma` that you are given."""
    return right(step._replace(gamma=constant))


@formulas.add
def reward_discounted(step: Step) -> float:
    """You discount the reward. It arrives now, so only what comes after it is discounted."""
    return step.toward(step.gamma * (step.transition.reward + step.future))


@formulas.add_spelling(of=reward_discounted)
def reward_discounted_unless_terminal(step: Step) -> float:
    return right(step) if step.transition.terminated else reward_discounted(step)


@formulas.add
def reward_omitted(step: Step) -> float:
    """The reward is missing from your target."""
    return step.toward(step.gamma * step.future)


@formulas.add
def rewards_clipped(step: Step) -> float:
    """Your reward never goes beyond -1 and 1. This task takes it as it is."""
    return step.toward(min(1, max(-1, step.transition.reward)) + step.gamma * step.future)


@formulas.add
def error_sign_flipped(step: Step) -> float:
    """You move away from the target. The error is the target minus the old estimate."""
    return right(step._replace(alpha=-step.alpha))


@formulas.add
def state_for_next_state(step: Step) -> float:
    """You bootstrap from the state s, where the next state s' belongs."""
    return step.bootstrapping(0 if step.transition.terminated else step.value(step.transition.state))


@formulas.add_for_each(0, -1)
def max_starts_too_high(step: Step, constant: float) -> float:
    """Your next-state value has a floor. When every action is bad, even the best may be far below 0."""
    return step.bootstrapping(max(constant, step.future))
