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
from grader.formats.protocol import Load, Train
from grader.formats.runs import About, Run
from grader.handin.answers import HandIn
from grader.handin.files import Gathered, gather
from grader.judge.rewards.training import Stopped, evaluate, policy_of, require
from grader.judge.rules import explanation
from grader.judge.sitting import load_request
from grader.judge.worker import Worker, fresh_worker
from grader.sandbox.launcher import Launcher
from grader.text import listed, unknown
from grader.values import Array
from grader.worlds.evaluation import Policy

UNLIMITED = 1e9  # seconds: the lab has a person, and Ctrl-C


@dataclass
class Plan:
    """One training."""

    agent: str
    seed: int = 0
    preset: str | None = None
    changes: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """Different settings never share a file."""
        digest = hashlib.sha256(repr(sorted(self.changes.items())).encode()).hexdigest()[:6]
        return "-".join(filter(None, [self.agent, self.preset, digest if self.changes else None, f"seed{self.seed}"]))


class Bench:
    """In a handout, the student's answers. Anywhere else, the reference."""

    def __init__(self, place: Path) -> None:
        if handout := bundles.handout_around(place):
            self.bundle = bundles.read_public(handout)
            self._handin = HandIn(gather(handout), self.bundle)
        else:
            from grader.authoring.assembly import reference_bundle
            from grader.authoring.course import Course

            self.bundle = reference_bundle(Course(place))
            self._handin = HandIn(Gathered(), self.bundle)

    @contextlib.contextmanager
    def running(self) -> Iterator["Bench"]:
        with Launcher(self.bundle) as self.launcher:
            yield self

    def agent_named(self, name: str) -> str:
        plain = name.lower().replace("-", "_").removeprefix("reward_")
        for candidate in (plain, f"{plain}_agent"):
            if candidate in self.bundle.agents:
                return candidate
        raise Refusal(unknown("agent", name, self.bundle.agents))

    def missing(self, agent: str) -> list[str]:
        """The rules that it needs and that cannot run."""
        assigned = self.bundle.points
        needs = self.bundle.agents[agent]
        return [task for task in needs if task not in assigned or not self._handin.can_run(task)]

    def _load(self, agent: str, preset: str | None) -> Load:
        if preset and preset not in self.bundle.presets:
            raise Refusal(unknown("preset", preset, self.bundle.presets))
        if missing := self.missing(agent):
            raise Refusal(f"{agent} needs {listed(missing)}. `grade check` says what is left to do.")
        reachable = self.bundle.presets[preset].needs if preset else self.bundle.agents[agent]
        return load_request(self._handin, [task for task in reachable if task in self.bundle.points])

    def code(self, plan: Plan) -> str:
        """A digest of all that would train it."""
        shapes = [
            sorted(self._handin.answers(each.name)[0].shape) for each in self._load(plan.agent, plan.preset).programs
        ]
        return hashlib.sha256(msgspec.json.encode([self.bundle.modules, shapes])).hexdigest()

    @contextlib.contextmanager
    def _worker(self, agent: str, preset: str | None) -> Iterator[Worker]:
        load = self._load(agent, preset)
        try:
            with fresh_worker(self.launcher) as worker:
                require(worker, load, UNLIMITED)
                yield worker
        except Stopped as stopped:
            raise Refusal(f"{agent} stopped.\n{explanation.of_failure(None, stopped.outcome)}") from None

    def train(self, plan: Plan, on_progress: Callable[[float], None]) -> Run:
        with self._worker(plan.agent, plan.preset) as worker:
            request = Train(plan.agent, {"seed": plan.seed} | plan.changes, plan.preset)
            seen = require(worker, request, UNLIMITED, on_progress)
            settings: dict[str, Any] = msgspec.json.decode(str(seen["settings"]))
            seed = bundles.seed_for("lab", settings["seed"])
            fair, greedy = evaluate(policy_of(worker, UNLIMITED), settings["world"], seed)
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
            require(worker, Train(about.agent, about.settings, about.preset, weights), UNLIMITED)
            yield policy_of(worker, UNLIMITED)
