"""Returns and GAE, in which each step's number builds on the next step's.

With A = r + gamma * V(s') - V(s) + gamma * lambda * A', any multiple of A, plus any of V(s) and a constant, is a linear
sum of r, V(s'), V(s) and the next step's own number. So one fit covers returns, advantages and their normalised forms.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grader.diagnosis.fitting import CONSTANT, NEGLIGIBLE, Fit, Rows, fit, is_near
from grader.diagnosis.futures import Asked, Estimate
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import NONE, Floats, Ints
from grader.formats.tape import NOWHERE
from grader.parts.mistakes import Credit, Mistake, Rewards, Storage


@dataclass
class Recursion:
    """A form that fits."""

    program: TapedRun
    rows: Rows
    groups: Ints  # the rows of one group were computed together
    estimate: Estimate | None
    fit: Fit
    mistake: Mistake | None
    is_normalised: bool  # each group has coefficients of its own
    is_advantage: bool
    shift: float = 0.0  # that the program adds to each reward, in units of the reward

    def value_of(self, states: Ints) -> Floats:
        return self.estimate.values(Asked(self.rows, states)) if self.estimate else np.zeros(len(states))

    @cached_property
    def decay(self) -> float:
        """gamma * lambda"""
        return self.fit.usual("later")

    @cached_property
    def baseline_share(self) -> float:
        """The weight of V(s), beside the reward's."""
        return float(np.median((self.fit.of("value") / np.abs(self.fit.of("reward") + 1e-12))[self.fit.used]))

    @cached_property
    def has_baseline(self) -> bool:
        return abs(self.baseline_share) > NEGLIGIBLE / 10

    @cached_property
    def has_rescaled_rewards(self) -> bool:
        """Whether, in a critic's target, the reward's weight differs from group to group and that of V(s') does not."""
        future = self.fit.of("future")[self.fit.used]
        is_plain_target = self.is_normalised and not self.is_advantage and not self.has_baseline
        return bool(is_plain_target and np.ptp(future) < NEGLIGIBLE / 20 and abs(future[0]) > NEGLIGIBLE)

    @cached_property
    def unit(self) -> Floats:
        """What one unit of value weighs in the rows' numbers."""
        own = self.fit.of("value")
        if self.is_advantage:
            return -own if self.has_baseline else self.fit.of("reward")
        if self.is_normalised and not self.has_baseline and not self.has_rescaled_rewards:
            return self.fit.of("reward")
        return np.ones(len(own)) if not self.has_baseline or is_near(self.fit.usual("value"), -1) else 1 - own

    @cached_property
    def gamma(self) -> float:
        mixed = (self.fit.of("future") + self.decay * self.fit.of("value")) / self.unit
        return self.decay + float(np.median(mixed[self.fit.used]))

    @property
    def lam(self) -> float:
        return self.decay / self.gamma if abs(self.gamma) > 1e-3 else 1.0

    @cached_property
    def paid(self) -> Floats:
        """Each row's own reward, as it stands in the row's number."""
        return np.asarray(self.fit.of("reward") * (self.program.steps.reward[self.rows.step] + self.shift))

    def possible_shifts(self) -> list[float]:
        """The fit's constant comes from a shift of the rewards, from centring, or from both. The ends tell which."""
        shifts = [0.0, self.fit.usual(CONSTANT) / self.fit.usual("reward")]
        left = ((self.returns - self.paid) / self.fit.of("reward"))[self.program.steps.terminated[self.rows.step]]
        if len(left := np.unique(left[np.isfinite(left)].round(5))) > 1 and np.ptp(left) < 1e-2 < self.decay:
            shifts.append(float(np.median(left)) * (self.decay - 1) / self.decay)
        return shifts

    @cached_property
    def returns(self) -> Floats:
        """The rows' numbers without their baseline and their centring."""
        centring = self.fit.of(CONSTANT) - self.shift * self.fit.of("reward")
        offset = centring / (1 - self.decay) if not is_near(self.decay, 1) else 0 * centring
        baseline = self.fit.of("value") * self.value_of(self.program.steps.state[self.rows.step])
        return np.asarray(self.rows.value - (baseline if self.has_baseline else 0) - offset)

    def sum_place(self) -> int:
        steps = self.program.steps
        is_plain = is_near(self.lam, 1)
        returns = (self.returns / (self.fit.of("reward") if is_plain else self.unit))[self.fit.used]
        advantages = returns - self.value_of(steps.state[self.rows.step])[self.fit.used]
        found = self.program.first_made(
            advantages, returns, self.returns[self.fit.used], self.rows.value[self.fit.used]
        )
        return self.program.tape.backwards[self.rows.backward[0]].place if found == NOWHERE else found

    def error_place(self) -> int:
        """Of the statement that makes the TD errors, if there is one."""
        steps, step = self.program.steps, self.rows.step
        reward = self.fit.of("reward") / self.unit * steps.reward[step]
        targets = reward + self.gamma * self.value_of(steps.next_state[step])
        errors = targets - self.value_of(steps.state[step])
        found = self.program.first_made(targets[self.fit.used], errors[self.fit.used]) if self.estimate else NOWHERE
        return self.sum_place() if found == NOWHERE else found

    def number_place(self) -> int:
        found = self.program.first_made(self.rows.value[self.fit.used])
        return self.sum_place() if found == NOWHERE else found


def of_steps(rows: Rows, groups: Ints, steps: Ints, values: Floats) -> Floats:
    """For each row, the value of the row of its group that has this step."""
    keys, wanted = (groups << 32) + rows.step, (groups << 32) + steps
    order = np.argsort(keys, kind="stable")
    found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where((keys[found] == wanted) & (steps != NONE), values[found], np.nan)


def find(
    program: TapedRun, rows: Rows, estimates: list[Estimate], is_advantage: bool, with_rivals: bool = False
) -> Recursion | None:
    steps = program.steps
    bursts = np.searchsorted(program.burst_time, program.burst_time[rows.backward])
    episodes = np.unique((rows.backward << 32) + steps.episode[rows.step], return_inverse=True)[1]
    groupings = [(bursts, False), (rows.backward, False), (bursts, True), (rows.backward, True), (episodes, True)]
    among = steps.is_far_from_ends(rows.step)
    values: list[tuple[Estimate | None, dict[str, Floats]]] = [(None, {})]
    for each in estimates:
        here, there = (each.values(Asked(rows, states[rows.step])) for states in (steps.state, steps.next_state))
        values.append((each, {"value": here, "future": there}))
    for mistake, own, neighbours in (
        _rivals(program, rows) if with_rivals else [(None, rows.step, steps.following[rows.step])]
    ):
        for groups, is_normalised in groupings:
            later = of_steps(rows, groups, neighbours, rows.value)
            usable = among & steps.is_far_from_ends(own)
            for estimate, columns in values:
                columns = {"reward": steps.reward[own], "later": later} | columns
                found = fit(rows.value, columns, usable, groups if is_normalised else None)
                if (
                    found and max(abs(found.usual(name)) for name in ("reward", "value", "future")) > 1e-6
                ):  # or all are equal
                    return Recursion(program, rows, groups, estimate, found, mistake, is_normalised, is_advantage)
    return None


def _rivals(program: TapedRun, rows: Rows) -> Iterator[tuple[Mistake | None, Ints, Ints]]:
    """A mistake, the step whose reward each row would hold, and the step whose number it would build on."""
    steps, step = program.steps, rows.step
    following, preceding = steps.following[step], steps.preceding[step]
    yield Credit.SUMMED_FORWARDS, step, preceding
    yield Rewards.REWARD_OF_ANOTHER_STEP, following, following
    yield Rewards.REWARD_OF_ANOTHER_STEP, preceding, following
    yield Storage.OLD_ROLLOUTS_REUSED, np.minimum(steps.age[step], steps.count), following
    if len(np.unique(steps.world[step])) > 1:
        yield Credit.WORLDS_MIXED, step, np.where(step + 1 < steps.count, step + 1, NONE)
    for groups in (steps.episode[step], program.burst_time[rows.backward]):
        mirrored = np.full(len(rows), NONE)
        for group in np.unique(groups):
            for world in np.unique(steps.world[step[groups == group]]):
                members = (groups == group) & (steps.world[step] == world)
                ordered = np.unique(step[members])
                mirrored[members] = ordered[::-1][np.searchsorted(ordered, step[members])]
        yield Credit.ORDER_REVERSED, mirrored, preceding
        yield Credit.SUMMED_FORWARDS, mirrored, following
