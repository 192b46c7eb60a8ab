"""Batches for every rule that bootstraps from the next state, and the strata that they are drawn in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from grader.parts.cases.arguments import fields, halves, lookup, tensor
from grader.values import Fields, Lookup

_ONLINE, _TARGET = 0, 1
_NOW, _NEXT = 0, 1
_BLANK, _BLANK_VALUE = -1, 1.5  # a state of zeros, and what a network makes of it
MIXED = ".CT.B"


@dataclass
class Transitions:
    """The numbers of one batch and of two networks. Each state is one-hot, so its values are a row of a table."""

    states: NDArray[np.int64]  # [now or next, row]: the number of each state
    actions: NDArray[np.int64]
    rewards: NDArray[np.float64]
    next_actions: NDArray[np.int64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    tables: NDArray[np.float64]  # [online or target, now or next, row, action]
    gamma: float
    state_dims: int
    rng: Generator  # for whatever else a task draws
    reused: bool = False  # whether the answer has met the networks before

    @property
    def q(self) -> NDArray[np.float64]:
        """The online network's values in each state."""
        return np.asarray(self.tables[_ONLINE, _NOW])

    @property
    def next_q(self) -> NDArray[np.float64]:
        return np.asarray(self.tables[_ONLINE, _NEXT])

    @property
    def batch(self) -> Fields:
        """As the shipped course's `Batch`."""
        rows = len(self.rewards)
        states = self.states.astype(float)
        if self.state_dims:
            shape = {1: (2 * rows,), 2: (2, rows), 3: (1, 2, rows)}[self.state_dims]
            states = np.eye(2 * rows + 1, 2 * rows)[self.states].reshape(2, rows, *shape)
        return fields(
            "batch.Batch",
            states=tensor(states[_NOW], shown=False),
            actions=tensor(self.actions),
            rewards=tensor(self.rewards),
            next_states=tensor(states[_NEXT], shown=False),
            terminated=tensor(self.terminated),
            truncated=tensor(self.truncated),
        )

    def online(self, shown: str = "s'") -> Lookup:
        """A network for the states of `batch`. A failed check shows its values in "s'" or in "s"."""
        return self._network(self.tables[_ONLINE], shown)

    def target(self) -> Lookup:
        return self._network(self.tables[_TARGET], "s'")

    def critic(self) -> Lookup:
        """A network with one output, V."""
        return self._network(self.tables[_ONLINE, ..., :1], "s", "s'")

    def _network(self, table: NDArray[np.float64], *shown: str) -> Lookup:
        # Where it matters a state of zeros has a value, so that zeroing a terminal state does not pass as a mask.
        is_needed = self.terminated.any() or _BLANK in self.states
        outputs = {"s": table[_NOW], "s'": table[_NEXT]}
        return lookup(self.state_dims, shown, _BLANK_VALUE if is_needed else 0.0, self.reused, **outputs)

    def favour(self, which: int, best: NDArray[np.int64]) -> None:
        """Turn each row of a network's values in s' so that the given action is its best."""
        for values, action in zip(self.tables[which, _NEXT], best, strict=True):
            values[:] = np.roll(values, action - values.argmax())


@dataclass(frozen=True)
class BatchPlan:
    """How to draw the batches of one stratum."""

    pattern: str = "..."  # for each row: `.` goes on, `T` terminated, `C` was truncated, and `B` both
    action_counts: Sequence[int] = range(3, 10)
    gammas: Sequence[float] = (0.6, 0.7, 0.8, 0.9)
    state_dims: int = 1
    change: Callable[[Transitions], None] | None = None

    def draw(self, rng: Generator) -> Transitions:
        rows, count = len(self.pattern), int(rng.choice(self.action_counts))
        # Each action takes its turn. Where there are enough, a, a' and each network's best in s' all differ.
        turns = rng.integers(count) + np.arange(rows)
        drawn = Transitions(
            states=np.arange(2 * rows).reshape(2, rows),
            actions=(turns + 3) % count,
            rewards=halves(rng, rows, 1, largest=12)[:, 0].copy(),
            next_actions=(turns + 2) % count,
            terminated=np.isin(list(self.pattern), ["T", "B"]),
            truncated=np.isin(list(self.pattern), ["C", "B"]),
            tables=halves(rng, 2, 2, rows, count, largest=max(8, count)).copy(),
            gamma=float(rng.choice(self.gammas)),
            state_dims=self.state_dims,
            rng=rng,
        )
        drawn.favour(_ONLINE, turns % count)
        drawn.favour(_TARGET, (turns + 1) % count)
        if self.change:
            self.change(drawn)
        return drawn


def _unround(drawn: Transitions) -> None:
    """Add less than half the gap between two values, which keeps their order."""
    drawn.tables += drawn.rng.uniform(-0.2, 0.2, drawn.tables.shape)
    drawn.rewards += drawn.rng.uniform(-0.2, 0.2, drawn.rewards.shape)


def _loop_back(drawn: Transitions) -> None:
    drawn.states[_NEXT] = drawn.states[_NOW]
    drawn.tables[:, _NOW] = drawn.tables[:, _NEXT]


def _blank_a_state(drawn: Transitions) -> None:
    drawn.states[_NEXT, 1] = _BLANK
    drawn.tables[:, _NEXT, 1] = _BLANK_VALUE


def _reuse(drawn: Transitions) -> None:
    drawn.reused = True


def _repeat_a_row(drawn: Transitions) -> None:
    drawn.states[:, 1] = drawn.states[:, 0]
    drawn.tables[:, :, 1] = drawn.tables[:, :, 0]
    for column in (drawn.actions, drawn.rewards, drawn.next_actions):
        column[1] = column[0]


def _choose(drawn: Transitions, action: int | None) -> None:
    """Make this the action taken, the next action and both networks' best. None is any but the last."""
    rows, count = drawn.next_q.shape
    actions = drawn.rng.permutation(rows) % (count - 1) if action is None else np.full(rows, action % count)
    drawn.actions, drawn.next_actions = actions, actions
    drawn.favour(_ONLINE, actions)
    drawn.favour(_TARGET, actions)


def _tie(drawn: Transitions) -> None:
    """Both networks tie on the same actions, so every way of breaking the tie gives the same target."""
    for row, count in enumerate([2, 3, drawn.tables.shape[-1]]):
        tied = drawn.rng.permutation(drawn.tables.shape[-1])[:count]
        for values in drawn.tables[:, _NEXT, row]:
            values[tied] = abs(values).max() + 1


def _nearly_tie(drawn: Transitions) -> None:
    """Rounding, or noise that is added to break ties, then changes which action is best."""
    ranks = drawn.next_q.argsort().argsort()
    drawn.tables[_ONLINE, _NEXT, 0::2] = 90 + 5e-4 * ranks[0::2]
    drawn.tables[_ONLINE, _NEXT, 1::2] = 1e-9 * ranks[1::2]


def _untrained_online(drawn: Transitions) -> None:
    """Every action is then tied for best, so the target network must value them all alike."""
    drawn.tables[_ONLINE] = 0
    drawn.tables[_TARGET] = drawn.tables[_TARGET, ..., :1]


def _scale_target(drawn: Transitions, factor: float) -> None:
    drawn.tables[_TARGET] = factor * drawn.tables[_ONLINE]


# For any rule that takes a batch. The first has rows of every kind, since edge cases are made from it.
ROWS = {
    "the rows are of every kind": BatchPlan(MIXED),
    "no row ended": BatchPlan(),
    "a row appears twice": BatchPlan(change=_repeat_a_row),
    "the numbers are not round": BatchPlan(MIXED, gammas=[0.95, 0.99], change=_unround),
}
# For one whose result depends on the flags and on gamma.
ENDINGS = {
    "some rows terminated": BatchPlan("..T.T"),
    "only the first row terminated": BatchPlan("T.."),
    "some rows were truncated": BatchPlan(".C."),
    "a row both terminated and was truncated": BatchPlan(".B."),
    "every row terminated or was truncated": BatchPlan("CTB"),
    "the only row terminated": BatchPlan("T"),
    "the only row was truncated": BatchPlan("C"),
    "gamma is small": BatchPlan(gammas=[0.1, 0.2, 0.3]),
}
# For one that passes the states through a network.
STATES = {
    "a state is one number": BatchPlan(state_dims=0),
    "a state has two axes": BatchPlan(state_dims=2),
    "a state has three axes": BatchPlan(state_dims=3),
    "the next state is the state itself": BatchPlan(change=_loop_back),
    "a next state is all zeros": BatchPlan(change=_blank_a_state),
    "the same network was passed before, with other weights": BatchPlan(change=_reuse),
}
# For one that has a value for each action.
ACTIONS = {
    "there are as many rows as actions": BatchPlan("..TC", [4]),
    "there are many actions": BatchPlan("." * 19, [17, 18]),
    "the action that counts is always 0": BatchPlan(change=partial(_choose, action=0)),
    "the action that counts is always the last": BatchPlan("...", range(5, 10), change=partial(_choose, action=-1)),
    "the action that counts is never the last": BatchPlan("...", range(5, 10), change=partial(_choose, action=None)),
    "the best actions are tied": BatchPlan(change=_tie),
}
TWO_NETWORKS = {
    "the online network's values are nearly tied": BatchPlan("." * 8, [8], change=_nearly_tie),
    "the online network's values are all 0": BatchPlan(change=_untrained_online),
    "the two networks are equal": BatchPlan(change=partial(_scale_target, factor=1)),
    "the two networks are far apart": BatchPlan(change=partial(_scale_target, factor=-100)),
}


def strata(
    make_case: Callable[[Transitions], Mapping[str, Any]], plans: Mapping[str, BatchPlan] = ROWS | ENDINGS | ACTIONS
) -> dict[str, Callable[[Generator], Mapping[str, Any]]]:
    """A task's strata, given how it turns a drawn batch into its arguments."""

    def draw(plan: BatchPlan, rng: Generator) -> Mapping[str, Any]:
        return make_case(plan.draw(rng))

    return {words: partial(draw, plan) for words, plan in plans.items()}
