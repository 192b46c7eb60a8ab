"""What an author's check is given: a `Trial`, with which it trains the agent and questions the outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from grader.formats.bundle import WholeAgent
from grader.formats.diagnosis import Diagnosis
from grader.formats.episodes import Optimisers
from grader.judge.agents.finding import Finding
from grader.judge.agents.trace import Trace
from grader.parts.mistakes import Form
from grader.text import one_line
from grader.values import Array, Observation


@dataclass
class Run:
    """One finished training."""

    settings: dict[str, Any]
    trace: Trace
    optimisers: Optimisers
    question: Callable[[NDArray[np.float32]], Observation]  # everything that the probe sees for these observations

    def ask(self, observations: Any, key: str = "result", *, shape: Sequence[int]) -> NDArray[np.float64]:
        """What the trained agent gives for a batch of observations. Raises Finding unless it has this shape."""
        batch = np.asarray(observations, dtype=np.float32)
        value = self.question(batch).get(key, "nothing")
        asked = f"For observations of shape {list(batch.shape)}, numbers of shape {list(shape)} are expected"
        if key != "result":
            asked += f" as `{key}`"
        if not isinstance(value, Array):
            mistake = Form.RETURNS_NONE if str(value).startswith("None") else Form.WRONG_TYPE
            raise Finding(f"{asked}. Your agent gave {one_line(str(value), 100)}.", mistake, final=True)
        if value.shape != tuple(shape):
            raise Finding(f"{asked}. Your agent gave shape {list(value.shape)}.", Form.WRONG_SHAPE, final=True)
        return value.numpy().astype(np.float64)


Trainer = Callable[[gymnasium.Env[Any, Any], dict[str, Any], int], Run]
Reader = Callable[[dict[str, Any]], Diagnosis]


class Trial:
    """One try of one check. `attempt` counts the tries from 0, and `rng` is different in each."""

    def __init__(self, task: WholeAgent, trainer: Trainer, reader: Reader, seed: int, attempt: int) -> None:
        self.task, self.rng = task, np.random.default_rng(seed)
        self.attempt, self.is_last = attempt, attempt == task.tries - 1
        self._trainer, self._reader = trainer, reader

    def train(self, world: gymnasium.Env[Any, Any], **changes: Any) -> Run:
        """Train the student's agent on `world`, from nothing, with these changes to the task's settings."""
        settings = self.task.settings | {"seed": int(self.rng.integers(2**31))} | self._known(changes)
        return self._trainer(world, settings, int(self.rng.integers(2**62)))

    def diagnose(self, **changes: Any) -> Diagnosis:
        """Read the agent's first updates, as `grade diagnose` does. It could forge them, so they never earn a pass."""
        return self._reader(self._known(changes))

    def _known(self, changes: dict[str, Any]) -> dict[str, Any]:
        for name in changes.keys() - self.task.settings.keys():
            raise ValueError(f"The task's SETTINGS have no {name!r}.")
        return changes
