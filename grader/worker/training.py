"""Trains one of the course's agents with the student's rules, and lets the judge play it."""

import dataclasses
import importlib
from collections.abc import Callable

import msgspec
import numpy as np

from grader import agents
from grader.experiments import Plot
from grader.formats.episodes import Ask
from grader.formats.lab import RunExperiment
from grader.formats.protocol import Resume, Train
from grader.text import unknown
from grader.values import Array, Observation
from grader.worker.pausing import OnProgress, Pausable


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
        self._settings, self._log = settings, agents.Log()
        agents.seed_everything(settings.seed)
        self._model: agents.Model = module.build(settings)
        if request.weights is not None:
            self._model.restore({name: array.numpy() for name, array in request.weights.items()})
            return self._everything()

        def work(may_pause: OnProgress) -> None:
            def on_progress(fraction: float) -> None:
                self._on_progress(fraction)
                may_pause(fraction)

            self._log = agents.Log(on_progress)
            module.train(self._model, settings, self._log)

        self._training = Pausable(work)
        return self.resume(Resume(request.until))

    def resume(self, request: Resume) -> Observation:
        done = self._training.run_until(request.until)
        if done < 1:
            return {"returns": self._returns(), "paused": "yes"}
        return self._everything()

    def _returns(self) -> Array:
        return Array.of(np.array(self._log.returns, dtype=np.float32))

    def _everything(self) -> Observation:
        return {
            "settings": msgspec.json.encode(dataclasses.asdict(self._settings)).decode(),
            "scores": "values" if getattr(self._model, "estimates_values", True) else "preferences",
            "returns": self._returns(),
            **{f"weights:{name}": Array.of(array) for name, array in self._model.weights().items()},
        }

    def answer(self, request: Ask) -> Observation:
        return {"result": Array.of(self._model.scores(request.observations.numpy()))}


def run_experiment(request: RunExperiment) -> Observation:
    module = importlib.import_module(request.module)
    plot: Plot = module.PLOT
    agents.seed_everything(request.seed)
    lines = {f"line:{name}": Array.of(np.array(line, dtype=float)) for name, line in module.run(request.seed).items()}
    return {"plot": msgspec.json.encode(plot).decode(), **lines}
