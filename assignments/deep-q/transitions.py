"""Batches for every rule that bootstraps from the next state, and the strata that they are drawn in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from grader.authoring import Case, fields, halves, lookup, tensor
from grader.values import Fields, Lookup

Flags = tuple[bool, bool]  # terminated, truncated
ORDINARY, TERMINATED, TRUNCATED, BOTH = (False, False), (True, False), (False, True), (True, True)
MIXED = (ORDINARY, TRUNCATED, TERMINATED, ORDINARY, BOTH)
ONLINE, TARGET = 0, 1
NOW, NEXT = 0, 1
BLANK, BLANK_VALUE = -1, 1.5  # a state of zeros, and what a network makes of it


@dataclass
class Drawn:
    """The numbers of one batch and of two networks. Each state is one-hot, so its values are a row of a table."""

    flags: Sequence[Flags]
    states: NDArray[np.int64]  # [NOW or NEXT, row]: the number of each state, or BLANK
    actions: NDArray[np.int64]
    rewards: NDArray[np.float64]
    next_actions: NDArray[np.int64]
    tables: NDArray[np.float64]  # [ONLINE or TARGET, NOW or NEXT, row, action]
    gamma: float
    state_dims: int
    reused: bool = False  # whether the answer has met the networks before

    @property
    def batch(self) -> Fields:
        rows = len(self.flags)
        shape = {1: (2 * rows,), 2: (2, rows), 3: (1, 2, rows)}[self.state_dims]
        states = np.eye(2 * rows + 1, 2 * rows)[self.states].reshape(2, rows, *shape)
        return fields(
            "batch.Batch",
            states=tensor(states[NOW], shown=False),
            actions=tensor(self.actions),
            rewards=tensor(self.rewards),
            next_states=tensor(states[NEXT], shown=False),
            terminated=tensor([terminated for terminated, _ in self.flags]),
            truncated=tensor([truncated for _, truncated in self.flags]),
        )

    def network(self, which: int, *shown: str) -> Lookup:
        """The ONLINE or the TARGET network. A failed check shows its values in "s'", or in the states named."""
        return self._lookup(self.tables[which], shown or ("s'",))

    def critic(self) -> Lookup:
        """A network with one output, V."""
        return self._lookup(self.tables[ONLINE, ..., :1], ("s", "s'"))

    def _lookup(self, table: NDArray[np.float64], shown: tuple[str, ...]) -> Lookup:
        # Where it matters a state of zeros has a value, so that zeroing a terminal state does not pass as a mask.
        blank = BLANK_VALUE if TERMINATED in self.flags or BLANK in self.states else 0.0
        return lookup(self.state_dims, shown, blank, self.reused, **{"s": table[NOW], "s'": table[NEXT]})

    def favour(self, which: int, best: NDArray[np.int64]) -> None:
        """Turn each row of a network's values in s' so that the given action is its best."""
        for values, action in zip(self.tables[which, NEXT], best, strict=True):
            values[:] = np.roll(values, action - values.argmax())

    def scale(self, factor: float) -> None:
        self.tables *= factor
        self.rewards *= factor


Change = Callable[[Drawn, Generator], None]


@dataclass(frozen=True)
class Plan:
    """How to draw the batches of one stratum. Each plan departs from the defaults in as few ways as it can."""

    flags: Sequence[Flags] = (ORDINARY,) * 3
    action_counts: Sequence[int] = range(3, 10)
    gammas: Sequence[float] = (0.6, 0.7, 0.8, 0.9)
    state_dims: int = 1
    change: Change | None = None

    def draw(self, rng: Generator) -> Drawn:
        rows, count = len(self.flags), int(rng.choice(self.action_counts))
        # Each action takes its turn. Where there are enough, a, a' and each network's best in s' all differ.
        turns = rng.integers(count) + np.arange(rows)
        drawn = Drawn(
            flags=self.flags,
            states=np.arange(2 * rows).reshape(2, rows),
            actions=(turns + 3) % count,
            rewards=halves(rng, rows, 1, largest=12)[:, 0].copy(),
            next_actions=(turns + 2) % count,
            tables=halves(rng, 2, 2, rows, count, largest=max(8, count)).copy(),
            gamma=float(rng.choice(self.gammas)),
            state_dims=self.state_dims,
        )
        drawn.favour(ONLINE, turns % count)
        drawn.favour(TARGET, (turns + 1) % count)
        if self.change:
            self.change(drawn, rng)
        return drawn


def strata(make_case: Callable[[Drawn, Generator], Case], plans: dict[str, Plan]) -> dict[str, Callable[..., Case]]:
    """A task's strata, given how it turns a drawn batch into its arguments."""

    def draw(plan: Plan, rng: Generator) -> Case:
        return make_case(plan.draw(rng), rng)

    return {name: partial(draw, plan) for name, plan in plans.items()}


def unround(drawn: Drawn, rng: Generator) -> None:
    """Add less than half the gap between two values, which keeps their order."""
    drawn.tables += rng.uniform(-0.2, 0.2, drawn.tables.shape)
    drawn.rewards += rng.uniform(-0.2, 0.2, drawn.rewards.shape)


def make_negative(drawn: Drawn, rng: Generator) -> None:
    drawn.tables -= drawn.tables.max() + 2
    drawn.rewards = -abs(drawn.rewards)


def make_positive(drawn: Drawn, rng: Generator) -> None:
    drawn.tables += 2 - drawn.tables.min()
    drawn.rewards = abs(drawn.rewards)


def make_large(drawn: Drawn, rng: Generator) -> None:
    """The first row is wholly positive and the second wholly negative, so that a limit on either side shows."""
    drawn.tables[:, NEXT, 0] += 10
    drawn.tables[:, NEXT, 1] -= 10
    drawn.rewards[:2] = abs(drawn.rewards[:2]) * [1, -1]
    drawn.scale(1e6)


def make_tiny(drawn: Drawn, rng: Generator) -> None:
    unround(drawn, rng)
    drawn.scale(1e-4)


def zero_rewards(drawn: Drawn, rng: Generator) -> None:
    drawn.rewards[:] = 0


def zero_values(drawn: Drawn, rng: Generator) -> None:
    drawn.tables[:] = 0


def loop_back(drawn: Drawn, rng: Generator) -> None:
    drawn.states[NEXT] = drawn.states[NOW]
    drawn.tables[:, NOW] = drawn.tables[:, NEXT]


def blank_a_state(drawn: Drawn, rng: Generator) -> None:
    drawn.states[NEXT, 1] = BLANK
    drawn.tables[:, NEXT, 1] = BLANK_VALUE


def reuse(drawn: Drawn, rng: Generator) -> None:
    drawn.reused = True


def repeat_a_row(drawn: Drawn, rng: Generator) -> None:
    drawn.states[:, 1] = drawn.states[:, 0]
    drawn.tables[:, :, 1] = drawn.tables[:, :, 0]
    for column in (drawn.actions, drawn.rewards, drawn.next_actions):
        column[1] = column[0]


def choose(drawn: Drawn, actions: NDArray[np.int64]) -> None:
    """Make these the actions taken, the next actions and both networks' best."""
    drawn.actions, drawn.next_actions = actions, actions
    drawn.favour(ONLINE, actions)
    drawn.favour(TARGET, actions)


def choose_the_first(drawn: Drawn, rng: Generator) -> None:
    choose(drawn, np.zeros_like(drawn.actions))


def choose_the_last(drawn: Drawn, rng: Generator) -> None:
    choose(drawn, np.full_like(drawn.actions, drawn.tables.shape[-1] - 1))


def avoid_the_last(drawn: Drawn, rng: Generator) -> None:
    choose(drawn, rng.permutation(len(drawn.flags)) % (drawn.tables.shape[-1] - 1))


def tie(drawn: Drawn, rng: Generator) -> None:
    """Both networks tie on the same actions, so every way of breaking the tie gives the same target."""
    for row, count in enumerate([2, 3, drawn.tables.shape[-1]]):
        tied = rng.permutation(drawn.tables.shape[-1])[:count]
        for values in drawn.tables[:, NEXT, row]:
            values[tied] = abs(values).max() + 1


def nearly_tie(drawn: Drawn, rng: Generator) -> None:
    """Rounding, or noise that is added to break ties, then changes which action is best."""
    ranks = drawn.tables[ONLINE, NEXT].argsort().argsort()
    drawn.tables[ONLINE, NEXT, 0::2] = 90 + 5e-4 * ranks[0::2]
    drawn.tables[ONLINE, NEXT, 1::2] = 2.5e-7 * ranks[1::2]


def untrained_online(drawn: Drawn, rng: Generator) -> None:
    """Every action is then tied for best, so the target network must value them all alike."""
    drawn.tables[ONLINE] = 0
    drawn.tables[TARGET] = drawn.tables[TARGET, ..., :1]


def equal_networks(drawn: Drawn, rng: Generator) -> None:
    drawn.tables[TARGET] = drawn.tables[ONLINE]


def opposite_networks(drawn: Drawn, rng: Generator) -> None:
    drawn.tables[TARGET] = -100 * drawn.tables[ONLINE]


ENDINGS = {
    "no row ended": Plan(),
    "some rows terminated": Plan([ORDINARY, ORDINARY, TERMINATED, ORDINARY, TERMINATED]),
    "only the first row terminated": Plan([TERMINATED, ORDINARY, ORDINARY]),
    "every row terminated": Plan([TERMINATED] * 3),
    "some rows were truncated": Plan([ORDINARY, TRUNCATED, ORDINARY]),
    "every row was truncated": Plan([TRUNCATED] * 3),
    "a row both terminated and was truncated": Plan([ORDINARY, BOTH, ORDINARY]),
    "every row terminated or was truncated": Plan([TRUNCATED, TERMINATED, BOTH]),
    "the only row terminated": Plan([TERMINATED]),
    "the only row was truncated": Plan([TRUNCATED]),
}
SHAPES = {
    "there is one row": Plan([ORDINARY]),
    "there are two rows": Plan([ORDINARY] * 2),
    "there are many rows": Plan(MIXED * 14, [3], gammas=[0.95, 0.99], change=unround),
    "a state has two axes": Plan(state_dims=2),
    "a state has three axes": Plan(state_dims=3),
    "a row appears twice": Plan(change=repeat_a_row),
}
SIZES = {
    "every value is negative": Plan(change=make_negative),
    "every value is positive": Plan(change=make_positive),
    "the values are large": Plan(MIXED, change=make_large),
    "the values are tiny": Plan(MIXED, change=make_tiny),
}
BOOTSTRAPS = {
    "every reward is 0": Plan(MIXED, change=zero_rewards),
    "every value is 0": Plan(change=zero_values),
    "the next state is the state itself": Plan(change=loop_back),
    "a next state is all zeros": Plan(change=blank_a_state),
    "the same network was passed before, with other weights": Plan(change=reuse),
    "gamma is 0": Plan(gammas=[0.0]),
    "gamma is small": Plan(gammas=[0.1, 0.2, 0.3]),
    "gamma is 1": Plan(MIXED, gammas=[1.0]),
}
# What every rule of the form r + gamma * value(s') must handle.
TARGETS = ENDINGS | SHAPES | SIZES | BOOTSTRAPS
TWO_NETWORKS = {
    "the best actions are tied": Plan(change=tie),
    "the online network's values are all 0": Plan(change=untrained_online),
    "the two networks are equal": Plan(change=equal_networks),
    "the two networks are far apart": Plan(change=opposite_networks),
}


def action_plans(action: str) -> dict[str, Plan]:
    """For a network with a value for each action. `action` names the one that the rule looks up."""
    return {
        "there are as many rows as actions": Plan([ORDINARY, ORDINARY, TERMINATED, TRUNCATED], [4]),
        "there are two actions": Plan(action_counts=[2]),
        "there are many actions": Plan([ORDINARY] * 19, action_counts=[17, 18]),
        f"{action} is always 0": Plan(change=choose_the_first),
        f"{action} is always the last one": Plan(action_counts=range(5, 10), change=choose_the_last),
        f"{action} is never the last one": Plan(action_counts=range(5, 10), change=avoid_the_last),
    }


def transitions(rng: Generator) -> Iterator[Drawn]:
    """Four batches for a first task of your own: three to work by hand, and a larger one."""
    yield Plan([ORDINARY, ORDINARY, TERMINATED, TRUNCATED], [3]).draw(rng)
    yield Plan([TRUNCATED, ORDINARY, ORDINARY, BOTH], [4], [0.3, 0.6], state_dims=2, change=make_negative).draw(rng)
    yield Plan([ORDINARY], [5], gammas=[0.4, 0.75]).draw(rng)
    yield Plan(MIXED * 5, [6], gammas=[0.95, 0.99], state_dims=3, change=unround).draw(rng)
