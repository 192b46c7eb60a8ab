"""Reward tasks for a whole agent: it trains on a well-known world in disguise, and then plays unseen episodes."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.formats.bundle import Reward
from grader.judge.agents import training
from grader.judge.agents.disguise import Disguised
from grader.judge.agents.examination import shortfall
from grader.judge.agents.finding import Finding
from grader.judge.agents.trial import Run
from grader.judge.answers import CodeAnswer
from grader.judge.rewards.attempts import Trainings
from grader.judge.rewards.examination import RewardExamination
from grader.judge.rewards.training import CURVE_POINTS, Measurement, evaluate
from grader.judge.sitting import Sitting
from grader.judge.worker import Stopped
from grader.parts.mistakes import Stepping
from grader.sandbox.watchdog import Budget
from grader.worlds import catalogue
from grader.worlds.arena import Arena, Policy

_COMPARED = 32  # observations on which a trained agent is compared with one that had no time to learn


class AgentRewardExamination(RewardExamination):
    def _new_agents(self) -> list[Trainings]:
        budget = self.sitting.timesheet.account(self.task.id)
        return [
            WholeAgentTrainings(self.sitting, answer, budget) for answer in self.sitting.answers.to(self.task.agent)
        ]


class WholeAgentTrainings(Trainings):
    def __init__(self, sitting: Sitting, answer: CodeAnswer, budget: Budget) -> None:
        super().__init__(sitting.bundle, partial(sitting.worker, [answer], budget=budget), sitting.options.on_progress)
        self._task = sitting.bundle.agent(answer.task)

    def attempt(self, reward: Reward, number: int) -> Measurement:
        try:
            return self._measure(reward, number)
        except Finding as finding:
            raise shortfall(self._task, finding) from None

    def _measure(self, reward: Reward, number: int) -> Measurement:
        arena = catalogue.arena(self._bundle, reward.world)
        # Every attempt has the same disguise, so that a fixed controller gets one chance to be lucky, not three.
        world = Disguised(arena.make(), self._bundle.seed("disguise", reward.world))
        seed = partial(self._bundle.seed, reward.agent, reward.world, number)
        changes = {name: value for name, value in reward.changes.items() if name != "world"}
        settings = self._task.settings | changes | {"seed": seed("train") % 2**31}
        seconds, on_progress = self._bundle.training_seconds, partial(self._on_progress, f"on {reward.world}")
        with world:
            observations = arena.batch([world.env.reset(seed=each)[0] for each in range(_COMPARED)])
            with self._new_worker() as worker:
                run = training.train(worker, self._task, world, settings, seed("world"), seconds, on_progress)
                policy = policy_of(run, world, arena)
                returns, learned = evaluate(policy, arena, seed("evaluate")), policy(observations)
            if np.array_equal(learned, self._without_experience(world, arena, settings, observations)):
                evidence = (
                    f"Given 1 step in place of {settings['steps']:,}, your function returned an agent with exactly "
                    "the same outputs."
                )
                raise Finding(evidence, Stepping.NOTHING_LEARNED)
        return Measurement(*returns, _curve(run.trace.returns))

    def _without_experience(
        self, world: Disguised, arena: Arena, settings: dict[str, Any], observations: NDArray[Any]
    ) -> NDArray[Any]:
        """What the agent gives after one step. A right agent need not cope with so few, and then this is empty."""
        try:
            with self._new_worker() as worker:
                run = training.train(worker, self._task, world, settings | {"steps": 1}, 0, self._task.seconds)
                return policy_of(run, world, arena)(observations)
        except (Finding, Stopped):
            return np.empty(0)


def policy_of(run: Run, world: Disguised, arena: Arena) -> Policy:
    """The trained agent, in the terms of the world without its disguise."""

    def policy(observations: NDArray[Any]) -> NDArray[Any]:
        outputs = run.ask(world.shown(observations), shape=(len(observations), *arena.output_shape))
        if np.isnan(outputs).any():
            raise Finding("The trained agent gives NaN.")
        return world.meant(outputs)

    return policy


def _curve(returns: list[float]) -> list[float]:
    """One agent plays few episodes, so this may have fewer points than other curves."""
    parts = np.array_split(returns, min(CURVE_POINTS, len(returns))) if returns else []
    return [round(float(part.mean()), 2) for part in parts]
