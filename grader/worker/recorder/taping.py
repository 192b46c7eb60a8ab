"""The two requests for a tape. Each is the last that its worker answers."""

import importlib
from collections.abc import Callable, Container
from typing import Any, NoReturn

import gymnasium

from grader.agents import seed_everything
from grader.formats.tape import TapeAgent, Taped, TapeScript
from grader.worker.agent import as_settings
from grader.worker.environment import space_of
from grader.worker.recorder.recording import TapeRecorder
from grader.worker.recorder.scripts import Script


class BareWorld(gymnasium.Env[Any, Any]):
    """Only spaces. The recorder gives it its steps."""

    def __init__(self, request: TapeAgent) -> None:
        self.observation_space, self.action_space = space_of(request.observations, 0), space_of(request.actions, 0)

    def render(self) -> None:
        """There is no picture."""


def script(request: TapeScript, send: Callable[[Taped], None]) -> NoReturn:
    program = Script(request)
    recorder = TapeRecorder(program.own_files, request.conditions, request.seconds, send)
    recorder.run(lambda: program.run(recorder.passes_over))


def agent(request: TapeAgent, function: Any, own_files: Container[str], send: Callable[[Taped], None]) -> NoReturn:
    probe = importlib.import_module(request.probe).probe
    seed_everything(0)
    recorder = TapeRecorder(own_files, request.conditions, request.seconds, send)
    recorder.run(lambda: probe(function, BareWorld(request), as_settings(request.settings)))
