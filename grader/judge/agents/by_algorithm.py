"""The checks of an agent task that names its algorithm. Two read the agent's updates, and one watches it learn."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from grader.formats.diagnosis import ALGORITHMS, Diagnosis
from grader.judge.agents.finding import Finding
from grader.judge.agents.habits import blame_optimiser, check_habits
from grader.judge.agents.trial import Trial
from grader.parts.mistakes import Discount, Form, TargetNetwork

# Unlike any default, so that a number of the program's own shows.
_UNUSUAL = {"gamma": 0.87, "tau": 0.07}
_GAMMA = 0.8
_EPISODE = 12
_CLEAR_ACTION = 0.2  # of the way from the middle of a Box to its edge


def _diagnosis(trial: Trial) -> Diagnosis:
    return trial.diagnose(**{name: value for name, value in _UNUSUAL.items() if name in trial.task.settings})


def test_updates(trial: Trial) -> None:
    """Its updates show no fault."""
    for fault in _diagnosis(trial).findings:
        raise Finding(fault.evidence, fault.mistake, final=True)


def test_algorithm(trial: Trial) -> None:
    """It is the algorithm that its docstring asks for, with the settings that it is given."""
    diagnosis, wanted = _diagnosis(trial), trial.task.algorithm
    read = diagnosis.algorithm
    if (wanted, read) == ("reinforce", "a2c") and diagnosis.settings.get("lambda") == 1:
        read = wanted  # its baseline also values the state in which an episode was truncated
    if wanted and read and read != wanted and not diagnosis.unread:
        evidence = f"Your updates are those of {ALGORITHMS[read]}, and the task asks for {ALGORITHMS[wanted]}."
        raise Finding(evidence, Form.ANOTHER_ALGORITHM, final=True)
    for name, mistake in (("gamma", Discount.GAMMA_IGNORED), ("tau", TargetNetwork.TAU_IGNORED)):
        used = diagnosis.settings.get(name)
        if name in trial.task.settings and isinstance(used, float) and abs(used - _UNUSUAL[name]) > 0.003:
            evidence = f"`settings.{name}` was {_UNUSUAL[name]}, and your updates use {used}."
            raise Finding(evidence, mistake, final=True)


class Investments(gymnasium.Env[NDArray[np.float32], Any]):
    """In each of two markets one direction is the good one. Going that way costs 0.3 now, and pays 1 at the next step.

    An observation is the market, and how far the last action went the good way.
    """

    observation_space = gymnasium.spaces.Box(-1, 1, (3,), np.float32)

    def __init__(self, rng: np.random.Generator, is_continuous: bool) -> None:
        self.action_space = (
            gymnasium.spaces.Box(-1, 1, (1,), np.float32) if is_continuous else gymnasium.spaces.Discrete(2)
        )
        self.good = rng.permutation([-1, 1])
        self._rng, self._is_continuous = rng, is_continuous

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict[str, Any]]:
        self._age, self._owed = 0, 0.0
        return self._next_market(), {}

    def step(self, action: Any) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        direction = float(np.ravel(action)[0]) if self._is_continuous else 2.0 * action - 1
        invested = direction * self.good[self._market]
        reward, self._owed = self._owed - 0.3 * invested, invested
        self._age += 1
        return self._next_market(), reward, self._age == _EPISODE, False, {}

    def _next_market(self) -> NDArray[np.float32]:
        self._market = self._rng.integers(2)
        return np.array([self._market == 0, self._market == 1, self._owed], np.float32)


def test_learning(trial: Trial) -> None:
    """It learns to give up a small reward now for a larger one later."""
    is_continuous = trial.task.is_continuous
    world = Investments(trial.rng, is_continuous)
    gamma = {"gamma": _GAMMA} if "gamma" in trial.task.settings else {}
    run = trial.train(world, steps=trial.task.learning_steps * 2**trial.attempt, **gamma)
    check_habits(run)
    last = 0.5 if is_continuous else 1.0
    observations = [[market == 0, market == 1, owed] for market in (0, 1) for owed in (-last, last)]
    said = run.ask(observations, shape=(4, 1 if is_continuous else 2))
    directions = said[:, 0] if is_continuous else np.sign(said[:, 1] - said[:, 0])
    is_good = directions * np.repeat(world.good, 2) > _CLEAR_ACTION
    if not is_good.all():
        evidence = (
            f"One action costs 0.3 and earns 1 a step later, and its opposite does the reverse. After "
            f"{run.settings['steps']:,} steps your agent prefers the better one in {is_good.sum()} of 4 states."
        )
        if run.optimisers.steps:
            blame_optimiser(run, evidence)
        raise Finding(evidence)
