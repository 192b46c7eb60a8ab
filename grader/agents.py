"""What a course's agent module must offer, and what the kit offers it in return.

An agent is a module of `reference/` with three names:

    SETTINGS                        a dataclass instance, with at least `world` and `seed`
    build(settings)                 returns an untrained `Model`
    train(model, settings, log)     trains it in place, reporting to a `Log`

An agent whose settings are the student's answer has a function `make_settings()` in place of SETTINGS.
A preset is a module with `build`, `train` and PRESET, a dictionary of settings by agent.
"""

import dataclasses
import random
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.text import unknown, without_root

is_being_graded = False  # true in a worker, where running a student's file must not start a training


class Model(Protocol):
    """Set `estimates_values = False` on one whose scores are not action values."""

    def scores(self, observations: NDArray[Any]) -> NDArray[Any]:
        """For each observation, a score for every action or, if the actions are continuous, the action itself."""

    def weights(self) -> dict[str, NDArray[Any]]:
        """Everything that was learned, for saving."""

    def restore(self, weights: dict[str, NDArray[Any]]) -> None:
        """Take back what `weights` returned."""


class Log:
    """Collects the return of every training episode, and passes progress on in whole percents."""

    def __init__(self, on_progress: Callable[[float], None] = lambda fraction: None) -> None:
        self.returns: list[float] = []
        self._on_progress = on_progress
        self._percent = 0
        self._so_far: Any = 0.0

    def step(self, reward: Any, ended: Any) -> None:
        """Note one step: a reward and whether the episode ended, or an array of each for many worlds."""
        self._so_far = self._so_far + reward
        if isinstance(ended, np.ndarray):
            self.episodes(self._so_far[ended].tolist())
            self._so_far[ended] = 0
        elif ended:
            self.episodes([float(self._so_far)])
            self._so_far = 0.0

    def episodes(self, returns: Iterable[float]) -> None:
        self.returns.extend(returns)

    def progress(self, fraction: float) -> None:
        if int(fraction * 100) > self._percent:
            self._percent = int(fraction * 100)
            self._on_progress(fraction)


def seed_everything(seed: int) -> None:
    """Seed each generator that a rule may draw from, without importing torch for those that don't use it."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def lacking(module: ModuleType) -> list[str]:
    """The names that an agent has and this module has not."""
    names = ["build", "train"] if hasattr(module, "make_settings") else ["SETTINGS", "build", "train"]
    return [name for name in names if not hasattr(module, name)]


def default_settings(agent: ModuleType) -> Any:
    return agent.make_settings() if hasattr(agent, "make_settings") else agent.SETTINGS


def changed(settings: Any, changes: dict[str, Any]) -> Any:
    """A copy of `settings` with these changes, which may be given as text. Raises ValueError."""
    values = dataclasses.asdict(settings)
    for name in changes.keys() - values.keys():
        raise ValueError(unknown("setting", str(name), values))
    try:
        return msgspec.convert(values | changes, type(settings), strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"Bad setting: {without_root(error)}") from None


def trained(agent: ModuleType, settings: Any, log: Log) -> Model:
    seed_everything(settings.seed)
    model: Model = agent.build(settings)
    agent.train(model, settings, log)
    return model


def main(module_name: str) -> None:
    """Train the agent in this module and print how it does: the body of `python double_dqn.py`."""
    if is_being_graded:
        return
    from grader.worlds import catalogue  # here, because a course without worlds should not pay for Gymnasium

    agent = sys.modules[module_name]
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # these networks are too small to gain from more
    settings = default_settings(agent)
    try:
        model = trained(agent, settings, Log())
    except NotImplementedError as stub:
        sys.exit(f"{stub} If your answer is in the notebook, use `grade train` instead.")
    arena = catalogue.arena_here(settings.world)
    print(f"Mean return on {arena.episodes} new episodes: {arena.mean_return(model.scores, settings.seed + 1):+.2f}")
