"""The code that the lab runs, and the workers that run it."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats.bundle import Bundle
from grader.formats.lab import RunExperiment
from grader.formats.runs import About, TrainedAgent
from grader.handin.files import Gathered
from grader.judge import Judge
from grader.judge.examination import Shortfall
from grader.judge.rewards import training
from grader.judge.rewards.measuring import measure
from grader.judge.rewards.training import Learned, TrainingOrder
from grader.judge.rules import explanation
from grader.judge.sitting import Sitting
from grader.judge.worker import Stopped, Worker
from grader.lab.files import StudentFiles
from grader.lab.whole_agent_settings import settings_for
from grader.text import listed, unknown
from grader.values import Observation
from grader.worlds import catalogue
from grader.worlds.arena import Arena, Policy

UNLIMITED = 1e9  # seconds: the lab has a person, and Ctrl-C

OnProgress = Callable[[float], None]


@dataclass
class TrainingPlan:
    """One training."""

    agent: str
    seed: int = 0
    preset: str | None = None
    changes: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Different settings never share a file."""
        digest = hashlib.sha256(repr(sorted(self.changes.items())).encode()).hexdigest()[:6]
        return "-".join(filter(None, [self.agent, self.preset, digest if self.changes else None, f"seed{self.seed}"]))


@dataclass
class Trained:
    """An agent that can be asked what to do, for as long as its worker lives."""

    run: TrainedAgent
    arena: Arena
    policy: Policy
    gamma: float | None  # by which its scores are discounted, or None if they are not values


@contextlib.contextmanager
def opened(bundle: Bundle, work: Path | Gathered | None) -> Iterator["LabRunner"]:
    """`work` is the student's files. Without any, the bundle's own modules, which must then be solved."""
    with Judge(bundle) as judge, judge.sit(work or Gathered()) as sitting:
        yield LabRunner(judge, sitting)


class LabRunner:
    def __init__(self, judge: Judge, sitting: Sitting) -> None:
        self.judge, self.bundle, self._sitting = judge, judge.bundle, sitting
        self.files = StudentFiles(sitting)
        self._whole_agents = {task.id: [task.id] for task in self.bundle.whole_agents}
        self.agents = self.bundle.agents | self._whole_agents  # each with the tasks that it needs

    def agent_named(self, name: str) -> str:
        """One of the course's agents, or a module of the student's."""
        own = self.files.module_at(name)
        plain = own.lower().replace("-", "_").removeprefix("reward_")
        for candidate in (name, plain, f"{plain}_agent"):
            if candidate in self.agents:
                return candidate
        for task in self.bundle.whole_agents:
            if own == task.module:
                return task.id
        if own in self.files.sources:
            return own
        raise Refusal(unknown("agent", name, self.agents))

    def arena(self, world: str) -> Arena:
        return catalogue.arena(self.bundle, world)

    def plan(
        self, name: str, seed: int = 0, preset: str | None = None, changes: dict[str, Any] | None = None
    ) -> TrainingPlan:
        """`name` is an agent's, or a reward task's: then the plan has that task's world and settings."""
        if preset and preset not in self.bundle.presets:
            raise Refusal(unknown("preset", preset, self.bundle.presets))
        if changes and "world" in changes:
            self.arena(changes["world"])  # so that a misspelt name is refused before any training
        for reward in self.bundle.rewards:
            if name == reward.id:
                return TrainingPlan(reward.agent, seed, preset, reward.changes | (changes or {}))
        return TrainingPlan(self.agent_named(name), seed, preset, changes or {})

    def missing(self, agent: str) -> list[str]:
        """The tasks that this agent or experiment needs and that cannot run."""
        return [task for task in self._needs(agent) if not self._sitting.runnable([task])]

    def code(self, plan: TrainingPlan) -> str:
        """A digest of all that would train it."""
        sources = self.files.used_by(plan.preset or self.bundle.homes.get(plan.agent, plan.agent))
        tasks = [task for task, home in self.bundle.homes.items() if home in sources]
        return hashlib.sha256(msgspec.json.encode([sources, self._sitting.answers.files(tasks)])).hexdigest()

    @contextlib.contextmanager
    def trained(self, plan: TrainingPlan, on_progress: OnProgress) -> Iterator[Trained]:
        with self._learned(plan, on_progress) as agent:
            measured = measure(agent, bundles.seed_for("lab", agent.settings["seed"]))
            about = About(
                agent=plan.agent,
                preset=plan.preset,
                settings=agent.settings,
                code=self.code(plan),
                mean_return=measured.mean_return,
                greedy_return=measured.greedy_return,
            )
            run = TrainedAgent(about, agent.returns.astype(np.float32), agent.weights)
            yield Trained(
                run, agent.arena, agent.policy, agent.settings.get("gamma") if agent.estimates_values else None
            )

    def train(self, plan: TrainingPlan, on_progress: OnProgress) -> TrainedAgent:
        with self.trained(plan, on_progress) as trained:
            return trained.run

    @contextlib.contextmanager
    def policy(self, run: TrainedAgent, on_progress: OnProgress = lambda fraction: None) -> Iterator[Policy]:
        """A whole agent may be any Python object, so it is not saved. It is trained again, on the same seed."""
        plan = TrainingPlan(self.agent_named(run.about.agent), preset=run.about.preset, changes=run.about.settings)
        with self._learned(plan, on_progress, run.weights) as agent:
            yield agent.policy

    def run_experiment(self, name: str, seed: int) -> Observation:
        if name not in self.bundle.experiments:
            raise Refusal(unknown("experiment", name, self.bundle.experiments))
        with self._worker(name) as worker:
            return worker.require(RunExperiment(name, seed), UNLIMITED)

    def _needs(self, name: str) -> list[str]:
        return (self.agents | self.bundle.experiments).get(name, [])

    @contextlib.contextmanager
    def _learned(
        self, plan: TrainingPlan, on_progress: OnProgress, weights: dict[str, NDArray[Any]] | None = None
    ) -> Iterator[Learned]:
        changes = {"seed": plan.seed} | plan.changes
        if plan.agent in self._whole_agents:
            if plan.preset:
                raise Refusal(f"The {plan.preset} preset has no settings for {plan.agent}.")
            changes = settings_for(self.bundle, self.bundle.agent(plan.agent), changes)
        order = TrainingOrder(
            agent=plan.agent,
            changes=changes,
            seconds=UNLIMITED,
            world_seed=bundles.seed_for("lab world", changes["seed"]),
            on_progress=on_progress,
            acting_seconds=UNLIMITED,
            preset=plan.preset,
            weights=weights,
        )
        with self._worker(plan.agent) as worker:
            yield next(training.train(self.bundle, worker, order))

    @contextlib.contextmanager
    def _worker(self, name: str) -> Iterator[Worker]:
        """One in which the student's answers and files stand in for the course's."""
        if missing := self.missing(name):
            raise Refusal(f"{name} needs {listed(missing)}. `grade check` says what is left to do.")
        try:
            with self._sitting.worker(self._sitting.runnable(self._needs(name))) as worker:
                if name not in self._whole_agents:  # which is all the student's already
                    worker.require(self.files.request(), UNLIMITED)
                yield worker
        except Stopped as stopped:
            raise Refusal(f"{name} stopped.\n{explanation.of_failure(None, stopped.outcome)}") from None
        except Shortfall as shortfall:
            raise Refusal(f"{name} stopped.\n{shortfall}") from None
