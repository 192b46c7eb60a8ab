"""The code that the lab runs, and the workers that run it."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats.bundle import Bundle
from grader.formats.protocol import Train
from grader.formats.runs import About, Run
from grader.handin.files import Gathered
from grader.judge import Judge
from grader.judge.answers import Answer
from grader.judge.rewards.training import evaluate, policy_of
from grader.judge.rules import explanation
from grader.judge.sitting import Sitting
from grader.judge.worker import Stopped, Worker, progress_to
from grader.text import listed, unknown
from grader.values import Array
from grader.worlds import catalogue
from grader.worlds.arena import Arena, Policy

UNLIMITED = 1e9  # seconds: the lab has a person, and Ctrl-C


@dataclass
class Plan:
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


@contextlib.contextmanager
def opened(bundle: Bundle, handout: Path | None) -> Iterator["Bench"]:
    """With a handout, the student's answers. Without one, the bundle's own modules, which must then be solved."""
    with Judge(bundle) as judge, judge.sit(handout or Gathered()) as sitting:
        yield Bench(judge, sitting)


class Bench:
    def __init__(self, judge: Judge, sitting: Sitting) -> None:
        self.judge, self.bundle, self._sitting = judge, judge.bundle, sitting

    def agent_named(self, name: str) -> str:
        plain = name.lower().replace("-", "_").removeprefix("reward_")
        for candidate in (plain, f"{plain}_agent"):
            if candidate in self.bundle.agents:
                return candidate
        raise Refusal(unknown("agent", name, self.bundle.agents))

    def arena(self, world: str) -> Arena:
        return catalogue.arena(self.bundle, world)

    def plan(self, name: str, seed: int = 0, preset: str | None = None, changes: dict[str, Any] | None = None) -> Plan:
        """`name` is an agent's, or a reward task's: then the plan has that task's world and settings."""
        for reward in self.bundle.rewards:
            if name == reward.id:
                return Plan(reward.agent, seed, preset, reward.changes | (changes or {}))
        return Plan(self.agent_named(name), seed, preset, changes or {})

    def missing(self, agent: str) -> list[str]:
        """The rules that it needs and that cannot run."""
        return [task for task in self.bundle.agents[agent] if not self._sitting.runnable([task])]

    def _answers(self, agent: str, preset: str | None) -> list[Answer]:
        if preset and preset not in self.bundle.presets:
            raise Refusal(unknown("preset", preset, self.bundle.presets))
        if missing := self.missing(agent):
            raise Refusal(f"{agent} needs {listed(missing)}. `grade check` says what is left to do.")
        return self._sitting.runnable(self.bundle.presets[preset].needs if preset else self.bundle.agents[agent])

    def code(self, plan: Plan) -> str:
        """A digest of all that would train it."""
        files = self._sitting.answers.files([answer.task for answer in self._answers(plan.agent, plan.preset)])
        return hashlib.sha256(msgspec.json.encode([self.bundle.modules, files])).hexdigest()

    @contextlib.contextmanager
    def _worker(self, agent: str, preset: str | None) -> Iterator[Worker]:
        try:
            with self._sitting.worker(self._answers(agent, preset)) as worker:
                yield worker
        except Stopped as stopped:
            raise Refusal(f"{agent} stopped.\n{explanation.of_failure(None, stopped.outcome)}") from None

    def train(self, plan: Plan, on_progress: Callable[[float], None]) -> Run:
        with self._worker(plan.agent, plan.preset) as worker:
            request = Train(plan.agent, {"seed": plan.seed} | plan.changes, plan.preset)
            seen = worker.require(request, UNLIMITED, progress_to(on_progress))
            settings: dict[str, Any] = msgspec.json.decode(str(seen["settings"]))
            seed = bundles.seed_for("lab", settings["seed"])
            arena = self.arena(settings["world"])
            fair, greedy = evaluate(policy_of(worker, arena, UNLIMITED), arena, seed)
        arrays = {key: value.numpy() for key, value in seen.items() if isinstance(value, Array)}
        about = About(
            agent=plan.agent,
            preset=plan.preset,
            settings=settings,
            code=self.code(plan),
            mean_return=fair,
            greedy_return=greedy,
        )
        return Run(about, arrays.pop("returns"), {key.removeprefix("weights:"): array for key, array in arrays.items()})

    @contextlib.contextmanager
    def policy(self, run: Run) -> Iterator[Policy]:
        about = run.about
        with self._worker(self.agent_named(about.agent), about.preset) as worker:
            weights = {name: Array.of(array) for name, array in run.weights.items()}
            worker.require(Train(about.agent, about.settings, about.preset, weights), UNLIMITED)
            yield policy_of(worker, self.arena(run.world), UNLIMITED)
