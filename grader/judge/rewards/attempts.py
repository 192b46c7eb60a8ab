"""Reward tasks: train with the student's rules, and retry a miss on fresh seeds."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from statistics import fmean

from grader.formats.bundle import Bundle, Reward
from grader.formats.protocol import Train
from grader.judge.examination import Shortfall
from grader.judge.options import OnProgress
from grader.judge.rewards.training import Measurement, measure
from grader.judge.rules import explanation
from grader.judge.worker import Stopped, Worker
from grader.worlds import catalogue

ATTEMPTS = 3


class Trainings:
    """One agent's trainings, which every threshold on that agent shares."""

    def __init__(
        self, bundle: Bundle, new_worker: Callable[[], AbstractContextManager[Worker]], on_progress: OnProgress
    ) -> None:
        self._bundle, self._new_worker, self._on_progress = bundle, new_worker, on_progress
        self._lock = threading.Lock()
        self._stopped: Stopped | None = None
        self.measurements: list[Measurement] = []
        self.enough: float | None = None  # the return at which a training may stop early

    def attempt(self, reward: Reward, number: int) -> Measurement:
        # The worker learns the training seed, which says nothing about the episodes that it is measured on.
        train = Train(reward.agent, reward.changes | {"seed": self._bundle.seed("train", reward.agent, number)})
        evaluation_seed = self._bundle.seed("evaluate", reward.agent, number)
        on_progress = partial(self._on_progress, reward.agent)
        arena = catalogue.arena(self._bundle, reward.world)
        with self._new_worker() as worker:
            return measure(
                worker, train, arena, evaluation_seed, self._bundle.training_seconds, on_progress, self.enough
            )

    def attempts(self, reward: Reward) -> list[Measurement]:
        """The measurements up to the first that reaches the threshold. Raises Stopped."""
        with self._lock:
            if reward.tuned_by:  # the leaderboard takes the mean of them all
                self._train_up_to(reward, ATTEMPTS)
            for count in range(1, ATTEMPTS + 1):
                self._train_up_to(reward, count)
                if self.measurements[count - 1].mean_return >= reward.threshold:
                    break
            return self.measurements[:count]

    @property
    def mean_return(self) -> float:
        """Over all its trainings."""
        return round(fmean(each.mean_return for each in self.measurements), 3)

    def _train_up_to(self, reward: Reward, count: int) -> None:
        while len(self.measurements) < count:
            if self._stopped:
                raise self._stopped
            try:
                self.measurements.append(self.attempt(reward, len(self.measurements)))
            except Stopped as stopped:
                self._stopped = stopped
                raise


class Training:
    """What a reward check receives as its `training` fixture."""

    def __init__(self, reward: Reward, attempts: Callable[[], list[Measurement]]) -> None:
        self._reward, self._attempts = reward, attempts
        self.measurements: list[Measurement] = []

    @property
    def best(self) -> Measurement | None:
        return max(self.measurements, key=lambda each: each.mean_return, default=None)

    def reaches_threshold(self) -> None:
        __tracebackhide__ = True
        try:
            self.measurements = self._attempts()
        except Stopped as stopped:
            outcome = stopped.outcome
            message = explanation.of_failure(None, outcome)
            raise Shortfall.after(outcome, message, None, may_quote=True) from None
        reward = self._reward
        if not self.best or not self.best.mean_return >= reward.threshold:
            returns = ", ".join(f"{each.mean_return:+.2f}" for each in self.measurements)
            raise Shortfall(
                f"The mean returns of {len(self.measurements)} trainings were {returns}, and {reward.threshold:+.2f} "
                f"is needed.\n\nTo watch it learn: grade train {reward.id if reward.changes else reward.agent}"
            )
