"""Runs a whole agent: calls the student's function, then questions what it returned.

`probe` here is the standard one. A task's own probe.py may hold another with the same signature.
"""

import dataclasses
import importlib
import sys
from collections.abc import Callable, Container, Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.agents import seed_everything
from grader.formats.episodes import Ask, TrainAgent
from grader.values import Array, Observation, Value
from grader.worker import optimisers
from grader.worker.environment import CallJudge, RemoteEnv
from grader.worker.forbidding import Ban

Question = Callable[[NDArray[np.float32]], Mapping[str, Any]]

# This module is imported before any student's code, so what a student imports does not change what they are given.
_ASSIGNMENT_USES_TORCH = "torch" in sys.modules


def probe(function: Any, env: RemoteEnv, settings: Any) -> Question:
    """Train, and return a function from observations to what is to be seen of the trained agent."""
    learned = function(env, settings)
    return lambda observations: {"result": call(learned, observations)}


def call(learned: Any, observations: NDArray[np.float32]) -> Any:
    """What a returned module or function gives for these observations: a tensor, if the assignment uses torch."""
    if not callable(learned):
        return f"{_kind(learned)}, which cannot be called"
    if not _ASSIGNMENT_USES_TORCH:
        return learned(observations.copy())
    torch = sys.modules["torch"]
    if isinstance(learned, torch.nn.Module):
        learned.eval()
    with torch.no_grad():
        return learned(torch.tensor(observations))


def as_settings(values: Mapping[str, Any]) -> Any:
    return dataclasses.make_dataclass("Settings", list(values))(**values)


class Learner:
    """One training, and what came of it."""

    def __init__(
        self, function: Any, request: TrainAgent, call_judge: CallJudge, student_files: Container[str]
    ) -> None:
        settings = as_settings(request.settings)
        chosen_probe = importlib.import_module(request.probe).probe
        seed_everything(request.seed)
        with Ban(request.forbid, student_files) as ban, ban.watching(), optimisers.watching() as seen:
            self._question: Question = chosen_probe(function, RemoteEnv(request, call_judge), settings)
        self.report: Observation = {"optimisers": msgspec.json.encode(seen).decode()}

    def answer(self, request: Ask) -> Observation:
        seen = self._question(request.observations.numpy().copy())
        return {key: _as_value(value) for key, value in seen.items()}


def _as_value(value: Any) -> Value:
    """Numbers as an array, and anything else as a few words on what it is."""
    if isinstance(value, str):
        return value
    try:
        numbers = np.asarray(value.detach().double() if hasattr(value, "detach") else value)
    except (TypeError, ValueError, RuntimeError):
        return _kind(value)
    return Array.of(numbers) if numbers.dtype.kind in "biuf" else _kind(value)


def _kind(value: Any) -> str:
    return "None" if value is None else f"a {type(value).__name__}"
