"""The strata of the three tabular updates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from grader.authoring import Case, array, fields, halves
from tables import Table


@dataclass
class Drawn:
    """One transition, and two tables. The first is the one that learns."""

    tables: Table  # [learner or other, state, action]
    state: int
    action: int
    reward: float
    next_state: int
    next_action: int
    terminated: bool
    truncated: bool
    rates: dict[str, float]
    reused: bool = False  # whether the answer has met the tables before
    by_columns: bool = False

    @property
    def transition(self) -> Any:
        names = ("state", "action", "reward", "next_state", "terminated", "truncated")
        return fields("tables.Transition", **{name: getattr(self, name) for name in names})

    def table(self, which: int) -> Any:
        return array(self.tables[which], self.reused, self.by_columns)

    def favour(self, which: int, action: int) -> None:
        """Turn one table's values in s' so that this action is its best."""
        values = self.tables[which, self.next_state]
        values[:] = np.roll(values, action - values.argmax())


Change = Callable[[Drawn, Generator], None]


@dataclass(frozen=True)
class Plan:
    """How to draw the cases of one stratum. Each plan departs from the defaults in as few ways as it can."""

    terminated: bool = False
    truncated: bool = False
    states: Sequence[tuple[int, int]] = ((1, 2), (2, 1))  # s and s'
    action_counts: Sequence[int] = range(4, 10)
    alphas: Sequence[float] = (0.15, 0.25, 0.35)
    gammas: Sequence[float] = (0.6, 0.7, 0.8, 0.9)
    change: Change | None = None

    def draw(self, rng: Generator) -> Drawn:
        count = int(rng.choice(self.action_counts))
        state, next_state = rng.choice(self.states).tolist()
        # Where there are enough actions, a, a' and each table's best in s' all differ.
        action = int(rng.integers(1, count))
        drawn = Drawn(
            tables=halves(rng, 2, 4, count, largest=max(8, count)).copy(),
            state=state,
            action=action,
            reward=float(halves(rng, 1)[0]),
            next_state=next_state,
            next_action=(action + 3) % count,
            terminated=self.terminated,
            truncated=self.truncated,
            rates={"alpha": float(rng.choice(self.alphas)), "gamma": float(rng.choice(self.gammas))},
        )
        drawn.favour(0, (action + 1) % count)
        drawn.favour(1, (action + 2) % count)
        if self.change:
            self.change(drawn, rng)
        return drawn


def strata(make_case: Callable[[Drawn], Case], plans: dict[str, Plan]) -> dict[str, Callable[..., Case]]:
    """A task's strata, given how it turns what was drawn into its arguments."""

    def draw(plan: Plan, rng: Generator) -> Case:
        return make_case(plan.draw(rng))

    return {name: partial(draw, plan) for name, plan in plans.items()}


def choose(drawn: Drawn, action: int) -> None:
    """Make this both the next action and the learner's best in s', but not the other table's."""
    drawn.next_action = action
    drawn.favour(0, action)
    drawn.favour(1, (action + 1) % drawn.tables.shape[-1])


def choose_the_first(drawn: Drawn, rng: Generator) -> None:
    choose(drawn, 0)


def choose_the_last(drawn: Drawn, rng: Generator) -> None:
    choose(drawn, drawn.tables.shape[-1] - 1)


def choose_the_same(drawn: Drawn, rng: Generator) -> None:
    choose(drawn, drawn.action)


def tie(drawn: Drawn, rng: Generator) -> None:
    """Both tables tie on the same actions, so every way of breaking the tie gives the same update."""
    tied = rng.permutation(drawn.tables.shape[-1])[: rng.integers(2, 4)]
    for values in drawn.tables[:, drawn.next_state]:
        values[tied] = abs(values).max() + 1


def crowd(drawn: Drawn, lowest: float, gap: float) -> None:
    """Move the learner's values in s' close together, in the same order."""
    values = drawn.tables[0, drawn.next_state]
    values[:] = lowest + gap * values.argsort().argsort()


def nearly_tie(drawn: Drawn, rng: Generator) -> None:
    choose_the_last(drawn, rng)
    crowd(drawn, 90, 5e-4)


def nearly_tie_at_zero(drawn: Drawn, rng: Generator) -> None:
    """Noise that is added to break ties then changes which action is best."""
    crowd(drawn, 0, 1e-9)


def just_ahead(drawn: Drawn, rng: Generator) -> None:
    """The cell is the best in its row, but not if it is shrunk before the row is read."""
    choose_the_same(drawn, rng)
    crowd(drawn, 6, 0.25)


def just_behind(drawn: Drawn, rng: Generator) -> None:
    """The cell is not the best in its row, but would be if it were shrunk before the row is read."""
    crowd(drawn, -8, 0.1)


def make_negative(drawn: Drawn, rng: Generator) -> None:
    drawn.tables -= drawn.tables.max() + 2
    drawn.reward = -abs(drawn.reward)


def unround(drawn: Drawn, rng: Generator) -> None:
    """Add less than half the gap between two values, which keeps their order."""
    drawn.tables += rng.uniform(-0.2, 0.2, drawn.tables.shape)
    drawn.reward += rng.uniform(0.1, 0.2)


def nearly_converge(drawn: Drawn, rng: Generator) -> None:
    """The error is just large enough for a check to see whether it was acted on."""
    drawn.tables *= 1e-7
    drawn.reward = float(rng.choice([-4e-5, 4e-5]))


def reuse(drawn: Drawn, rng: Generator) -> None:
    drawn.reused = True


def transpose(drawn: Drawn, rng: Generator) -> None:
    drawn.by_columns = True


def zero_reward(drawn: Drawn, rng: Generator) -> None:
    drawn.reward = 0.0


def zero_cell(drawn: Drawn, rng: Generator) -> None:
    drawn.tables[:, drawn.state, drawn.action] = 0


def zero_row(drawn: Drawn, rng: Generator) -> None:
    """Every action is then tied for best, so the other table must value them all alike."""
    drawn.tables[0, drawn.next_state] = 0
    drawn.tables[1, drawn.next_state] = drawn.tables[1, drawn.next_state, 0]


def zero_reward_and_row(drawn: Drawn, rng: Generator) -> None:
    drawn.reward = 0.0
    drawn.tables[:, drawn.next_state] = 0


def zero_best(drawn: Drawn, rng: Generator) -> None:
    """As when the best action has not been tried yet, and the others have turned out badly."""
    choose(drawn, drawn.next_action)
    values = drawn.tables[0, drawn.next_state]
    values -= values.max()


def plans(chosen: str) -> dict[str, Plan]:
    """`chosen` names the action whose value in s' the rule looks up."""
    return {
        "the episode goes on": Plan(),
        "the episode terminated": Plan(terminated=True),
        "the episode terminated with a negative reward": Plan(terminated=True, change=make_negative),
        "the episode terminated with no reward": Plan(terminated=True, change=zero_reward),
        "the episode terminated in the same state": Plan(terminated=True, states=[(1, 1)]),
        "the episode was truncated": Plan(truncated=True),
        "the episode both terminated and was truncated": Plan(terminated=True, truncated=True),
        "the next state is the state itself": Plan(states=[(1, 1), (2, 2)]),
        "the cell bootstraps from itself": Plan(states=[(1, 1), (2, 2)], change=just_ahead),
        "the next state is the state itself, with negative values": Plan(states=[(1, 1), (2, 2)], change=just_behind),
        "the numbers are not round": Plan(change=unround),
        f"{chosen} is 0": Plan(change=choose_the_first),
        f"{chosen} is the last of many": Plan(action_counts=range(9, 19), change=choose_the_last),
        f"{chosen} is the action just taken": Plan(change=choose_the_same),
        f"{chosen} has the value 0": Plan(change=zero_best),
        "the best next actions are tied": Plan(change=tie),
        "the next actions are nearly tied": Plan(change=nearly_tie),
        "the next actions are nearly tied at 0": Plan(action_counts=[16], change=nearly_tie_at_zero),
        "the error is tiny": Plan(alphas=[0.8, 0.9], change=nearly_converge),
        "the next state's values are all 0": Plan(change=zero_row),
        "the same table was passed before, with other values": Plan(change=reuse),
        "the table is laid out by columns": Plan(change=transpose),
        "the reward and the next state's values are all 0": Plan(change=zero_reward_and_row),
        "the cell is 0": Plan(change=zero_cell),
    }
