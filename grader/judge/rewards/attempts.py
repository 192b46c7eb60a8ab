"""Reward tasks: train with the student's rules, and retry a miss on fresh seeds."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.formats.bundle import AgentReward, Bundle, Reward
from grader.judge.agents.examination import shortfall
from grader.judge.agents.finding import Finding
from grader.judge.examination import Shortfall
from grader.judge.options import OnProgress
from grader.judge.rewards.measuring import LOOKS, Measurement, measure_once_done
from grader.judge.rewards.training import Learned, TrainingOrder, train
from grader.judge.rules import explanation
from grader.judge.worker import Stopped, Worker
from grader.parts.mistakes import Stepping
from grader.worlds import catalogue

ATTEMPTS = 3
_COMPARED = 32  # observations on which a trained agent is compared with one that had no time to learn


class Attempts:
    """One agent's trainings, which every threshold on that agent shares."""

    def __init__(
        self, bundle: Bundle, new_worker: Callable[[], AbstractContextManager[Worker]], on_progress: OnProgress
    ) -> None:
        self._bundle, self._new_worker, self._on_progress = bundle, new_worker, on_progress
        self._lock = threading.Lock()
        self._failure: Stopped | Shortfall | None = None
        self.measurements: list[Measurement] = []
        self.enough: float | None = None  # the return at which a training may stop early

    def attempt(self, reward: Reward, number: int) -> Measurement:
        """Raises Stopped or Shortfall."""
        is_whole_agent = isinstance(reward, AgentReward)

        def seed(purpose: str) -> int:
            if is_whole_agent:
                return self._bundle.seed(reward.agent, reward.world, number, purpose)
            return self._bundle.seed(purpose, reward.agent, number)

        # The worker learns the training seed, which says nothing about the episodes that it is measured on.
        order = TrainingOrder(
            agent=reward.agent,
            changes=reward.changes | {"seed": seed("train") % 2**31 if is_whole_agent else seed("train")},
            seconds=self._bundle.training_seconds,
            arena=catalogue.arena(self._bundle, reward.world),
            world_seed=seed("world"),
            on_progress=partial(self._on_progress, f"on {reward.world}" if is_whole_agent else reward.agent),
            pauses=[] if self.enough is None else LOOKS,
        )
        with self._new_worker() as worker:
            agent, measurement = measure_once_done(train(self._bundle, worker, order), seed("evaluate"), self.enough)
            outputs = _sample_outputs(agent) if is_whole_agent else None
        if measurement.trained < 1:
            order.on_progress(1)
        if outputs is not None:
            self._require_learning(order, agent.settings["steps"], outputs)
        return measurement

    def _require_learning(self, order: TrainingOrder, steps: int, outputs: NDArray[Any]) -> None:
        """A whole agent's loop is the student's, so it could return a fixed controller."""
        task = self._bundle.agent(order.agent)
        one_step = TrainingOrder(
            agent=task.id, changes=order.changes | {"steps": 1}, seconds=task.seconds, arena=order.arena
        )
        try:
            with self._new_worker() as worker:
                untrained = _sample_outputs(next(train(self._bundle, worker, one_step)))
        except (Shortfall, Stopped):  # a right agent need not cope with so few steps
            return
        if np.array_equal(outputs, untrained):
            evidence = (
                f"Given 1 step in place of {steps:,}, your function returned an agent with exactly the same outputs."
            )
            raise shortfall(task, Finding(evidence, Stepping.NOTHING_LEARNED))

    def until_reached(self, reward: Reward) -> list[Measurement]:
        """The measurements up to the first that reaches the threshold. Raises Stopped or Shortfall."""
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
            if self._failure:
                raise self._failure
            try:
                self.measurements.append(self.attempt(reward, len(self.measurements)))
            except (Stopped, Shortfall) as failure:
                self._failure = failure
                raise


def _sample_outputs(agent: Learned) -> NDArray[Any]:
    with agent.arena.make() as world:
        starts = [world.reset(seed=each)[0] for each in range(_COMPARED)]
    return agent.policy(agent.arena.batch(starts))


class RewardEvidence:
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
