"""The check on exploration: once the best action is plain, every other action taken shows a random draw."""

import numpy as np
from numpy.typing import NDArray

from grader.checks import Finding, Trial
from grader.parts.mistakes import Exploration, Greedy, Mistake, Schedule, TargetNetwork

from .worlds import STILL, Slots, Table

START, END, SHARE = 1.0, 0.25, 0.4


class Conduct:
    """How an agent acted in the slots. Its target network is held still, so that only the online one can learn."""

    def __init__(self, trial: Trial, steps: int) -> None:
        self.world = Slots(trial.rng)
        run = trial.train(
            self.world,
            steps=steps,
            memory=steps,
            learn_every=6,
            batch_size=32,
            learning_rate=1e-2,
            gamma=0.0,
            tau=STILL,
            epsilon_start=START,
            epsilon_end=END,
            exploration=SHARE,
        )
        self.values = run.ask(self.world.codes, shape=self.world.shape)
        self.states, self.actions = self.world.states_of(run.trace.observations), run.trace.actions
        self.progress = np.arange(len(run.trace)) / steps
        self.knows_best = bool((self.values.argmax(axis=1) == self.world.best).all())

    def epsilon(self, start: float, end: float) -> float:
        """The epsilon that would give as many other actions as the agent took, between two shares of the run."""
        rows = (start <= self.progress) & (self.progress < end)
        others = self.actions[rows] != self.world.best[self.states[rows]]
        count = self.world.shape[1]
        return float(others.sum() / max(1, len(others)) * count / (count - 1))

    def finding(self, mistake: Mistake | None) -> Finding:
        """With a table of epsilon over the run."""
        edges = np.linspace(0, 1, 11)
        middles = (edges[:-1] + edges[1:]) / 2
        expected = np.interp(middles, [0, SHARE], [START, END])
        seen = [min(1.0, self.epsilon(start, end)) for start, end in zip(edges, edges[1:], strict=False)]
        lines = [
            f"Your agent took {len(self.actions):,} steps in a world where one of five actions is clearly the best. "
            f"Epsilon was to fall from {START} to {END} over the first {SHARE:.0%} of them. How often you took another "
            "action shows what your epsilon was, give or take 0.1.",
            "",
            "tenth of the run " + "".join(f"{tenth:>5}" for tenth in range(1, 11)),
            "a straight fall  " + "".join(f"{value:5.2f}" for value in expected),
            "yours            " + "".join(f"{value:5.2f}" for value in seen),
        ]
        return Finding("\n".join(lines), mistake)

    def _late_counts(self) -> Table:
        """How often each action was taken in each state, in the second half of the run."""
        counts = np.zeros(self.world.shape)
        late = self.progress > 0.5
        np.add.at(counts, (self.states[late], self.actions[late]), 1)
        return counts

    def check_returned(self) -> None:
        acts_well = (self._late_counts().argmax(axis=1) == self.world.best).all()
        values_of_best = self.values[self.world.rewards > 0]
        if acts_well and not self.knows_best and values_of_best.mean() < 0.5:
            evidence = (
                "In a world where one action always pays +1.5 and the others lose, your agent learned to take it. "
                f"The best actions of its four states are {self.world.best.tolist()}, yet what you returned prefers "
                f"{self.values.argmax(axis=1).tolist()}. `tau` was tiny here, so a target network would hardly move."
            )
            raise Finding(evidence, TargetNetwork.RETURNS_ANOTHER_NETWORK)

    def check_choices(self) -> None:
        """Apart from the best, every action should be taken as often as any other."""
        counts = self._late_counts()
        favourites = counts.argmax(axis=1)
        drawn = np.where(np.arange(counts.shape[1]) == favourites[:, None], 0, counts)
        if (drawn.sum(axis=1) < 0.02 * counts.sum(axis=1)).all():
            raise Finding(self._tally(counts), Exploration.STOPS_EXPLORING)
        is_tried_somewhere = drawn.sum(axis=0) > 0
        is_always_favourite = np.bincount(favourites, minlength=counts.shape[1]) == len(counts)
        if drawn.sum() > 100 and not (is_tried_somewhere | is_always_favourite).all():
            raise Finding(self._tally(counts), Exploration.SOME_ACTIONS_NEVER_DRAWN)
        others = np.where(self.world.rewards < 0, counts, np.nan)
        if self.knows_best and (np.nanmax(others, axis=1) > 3 * np.nanmin(others, axis=1) + 25).any():
            raise Finding(self._tally(counts), self._why_uneven(favourites))

    def _tally(self, counts: Table) -> str:
        lines = [
            "In a world of four states and five actions, this is how often you took each action in the second half of "
            f"the run, when epsilon was to be {END}. A * marks the action that your network values most.",
            "",
            "action  " + "".join(f"{action:>5} " for action in range(counts.shape[1])),
        ]
        for name, row, preferred in zip("ABCD", counts, self.values.argmax(axis=1), strict=True):
            cells = [f"{count:5.0f}{'*' if action == preferred else ' '}" for action, count in enumerate(row)]
            lines.append(f"state {name} {''.join(cells)}".rstrip())
        return "\n".join(lines)

    def _why_uneven(self, favourites: NDArray[np.int64]) -> Mistake | None:
        if (favourites == self.world.rewards.argmin(axis=1)).all():
            return Greedy.TAKES_WORST_ACTION
        return Greedy.ACTS_ON_OTHER_VALUES if self.epsilon(0.5, 1) > 0.5 else None

    def check_schedule(self) -> None:
        early, middle, late = self.epsilon(0.06, 0.16), self.epsilon(0.45, 0.7), self.epsilon(0.7, 1)
        if early > 0.38 and middle < 0.51 and 0.17 < late < 0.42:
            return
        if not self.knows_best:
            raise self.finding(None)
        if late > early + 0.2:
            raise self.finding(Schedule.EPSILON_RISES)
        if late <= 0.17:
            raise self.finding(Schedule.EPSILON_ENDS_TOO_LOW)
        if middle > late + 0.07 and middle >= 0.51:
            raise self.finding(Schedule.EPSILON_FALLS_TOO_SLOWLY)
        if late >= 0.42:
            raise self.finding(Schedule.EPSILON_STAYS_HIGH)
        raise self.finding(Schedule.EPSILON_FALLS_TOO_FAST if early <= 0.38 else None)


def examine(trial: Trial) -> None:
    conduct = Conduct(trial, steps=10_800 if trial.is_last else 3600)
    conduct.check_returned()
    conduct.check_choices()
    conduct.check_schedule()
