"""Targets that look a fixed number of steps ahead: r + gamma * r' + ... + gamma^n * (the value of where they lead)."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from grader.diagnosis.calls import NetworkCall
from grader.diagnosis.fitting import Fit, Rows, fit
from grader.diagnosis.futures import Asked, EntropyTerms, Valuation
from grader.diagnosis.program import TapedRun
from grader.diagnosis.steps import Flags, Floats, Ints
from grader.formats.tape import NOWHERE
from grader.parts.mistakes import Credit, Future, Mistake, Rewards

_LONGEST = 8  # steps. An episode of the stand-in world has room for no more.


@dataclass
class Window:
    """A form that fits."""

    program: TapedRun
    rows: Rows
    length: int
    valuation: Valuation | None  # None if the target has no future
    entropy: Callable[[Asked], Floats] | None
    asked: Asked
    fit: Fit
    mistake: Mistake | None  # in which state is valued, or which reward is taken

    def calls(self) -> list[NetworkCall]:
        """Those that gave the future's value."""
        used = Asked(self.rows.where(self.fit.used), self.asked.states[self.fit.used])
        return self.valuation.calls(used) if self.valuation else []

    @property
    def repeats_its_action(self) -> bool:
        """Whether the program takes each action several times over, and counts those steps as one."""
        steps, first = self.program.steps, self.rows.step[self.fit.used]
        return self.length > 1 and np.array_equal(
            steps.action[first], steps.action[steps.later(first, self.length - 1)]
        )

    def place(self) -> int:
        """Of the statement that makes the target."""
        found = NOWHERE
        if self.valuation:  # a target with no future is just the reward, which `env.step` made
            found = self.program.first_made(self.rows.value[self.fit.used & (self.valuation.of(self.asked) != 0)])
        return self.program.tape.backwards[self.rows.backward[0]].place if found == NOWHERE else found


def find(program: TapedRun, rows: Rows, valuations: Iterable[Valuation], longest: int = _LONGEST) -> Window | None:
    steps, valuations = program.steps, list(valuations)
    terms = cache(lambda index: EntropyTerms(program, valuations[index].estimates[0]))
    for length, states, rewards, mistake in _shapes(program, rows, longest):
        among, asked = steps.is_far_from_ends(rows.step, length), Asked(rows, states)
        among &= steps.time[steps.later(rows.step, length - 1)] < program.backward_time[rows.backward]
        if length == 1 and (found := fit(rows.value, rewards, among)):
            return Window(program, rows, 1, None, None, asked, found, mistake)
        for index, valuation in enumerate(valuations):
            columns = {"future": valuation.of(asked)} | rewards
            if np.isfinite(columns["future"][among]).sum() < among.sum() / 2:
                continue
            if found := fit(rows.value, rewards | columns, among):
                return Window(program, rows, length, valuation, None, asked, found, mistake)
            has_actions = valuation.estimates[0].answers.calls[0].actions is not None
            entropy = terms(index).of if has_actions else valuation.entropy
            if entropy and (found := _fit_with_entropy(rows, rewards | columns, entropy(asked), among)):
                return Window(program, rows, length, valuation, entropy, asked, found, mistake)
    return None


def _fit_with_entropy(rows: Rows, columns: dict[str, Floats], entropy: Floats, among: Flags) -> Fit | None:
    """A temperature that is learned differs from pass to pass."""
    columns = columns | {"entropy": entropy}
    return fit(rows.value, columns, among) or fit(rows.value, columns, among, rows.backward)


def _shapes(
    program: TapedRun, rows: Rows, longest: int
) -> Iterator[tuple[int, Ints, dict[str, Floats], Mistake | None]]:
    """A length, the states that are valued, the rewards, and what is wrong with those."""
    steps = program.steps
    rewards: dict[str, Floats] = {}
    for length in range(1, longest + 1):
        last = steps.later(rows.step, length - 1)
        rewards = rewards | {f"reward {length - 1}": steps.reward[last]}
        yield length, steps.next_state[last], rewards, None
    own, ahead = {"reward 0": steps.reward[rows.step]}, steps.next_state[rows.step]
    yield 1, steps.state[rows.step], own, Future.STATE_FOR_NEXT_STATE
    yield 1, ahead, {"reward 0": steps.reward[steps.preceding[rows.step]]}, Rewards.REWARD_OF_ANOTHER_STEP
    yield 1, ahead, {"reward 0": steps.reward[steps.following[rows.step]]}, Rewards.REWARD_OF_ANOTHER_STEP
    yield 1, ahead, {"reward 0": _totals_so_far(program)[rows.step]}, Rewards.RETURN_FOR_REWARD
    for length in range(2, longest + 1):
        some = {name: rewards[name] for name in list(rewards)[:length]}
        yield length, ahead, some, Credit.WINDOW_VALUES_THE_FIRST_STEP


def _totals_so_far(program: TapedRun) -> Floats:
    steps = program.steps
    totals = steps.reward.copy()
    for step in np.flatnonzero(steps.age > 0).tolist():
        totals[step] += totals[steps.preceding[step]]
    return totals
