"""Trains one of the course's agents with the student's rules, and lets the judge play it."""

import dataclasses
import importlib
from collections.abc import Callable

import msgspec
import numpy as np

from grader import agents
from grader.experiments import Plot
from grader.formats.lab import RunExperiment
from grader.formats.protocol import Act, Train
from grader.text import unknown
from grader.values import Array, Observation


class Trainer:
    """It keeps the latest agent."""

    def __init__(self, on_progress: Callable[[float], None]) -> None:
        self._on_progress = on_progress

    def train(self, request: Train) -> Observation:
        module = importlib.import_module(request.preset or request.agent)
        if not (hasattr(module, "build") and hasattr(module, "train")):
            raise ValueError(f"{module.__name__}.py is not an agent, which has SETTINGS, build and train.")
        if request.preset and request.agent not in module.PRESET:
            raise ValueError(unknown(f"agent in the {request.preset} preset", request.agent, module.PRESET))
        base = module.PRESET[request.agent] if request.preset else agents.default_settings(module)
        settings = agents.changed(base, request.settings)
        log = agents.Log(self._on_progress)
        if request.weights is None:
            self._model = agents.trained(module, settings, log)
        else:
            self._model = module.build(settings)
            self._model.restore({name: array.numpy() for name, array in request.weights.items()})
        return {
            "settings": msgspec.json.encode(dataclasses.asdict(settings)).decode(),
            "scores": "values" if getattr(self._model, "estimates_values", True) else "preferences",
            "returns": Array.of(np.array(log.returns, dtype=np.float32)),
            **{f"weights:{name}": Array.of(array) for name, array in self._model.weights().items()},
        }

    def act(self, request: Act) -> Observation:
        return {"scores": Array.of(self._model.scores(request.observations.numpy()))}


def run_experiment(request: RunExperiment) -> Observation:
    module = importlib.import_module(request.module)
    plot: Plot = module.PLOT
    agents.seed_everything(request.seed)
    lines = {f"line:{name}": Array.of(np.array(line, dtype=float)) for name, line in module.run(request.seed).items()}
    return {"plot": msgspec.json.encode(plot).decode(), **lines}
