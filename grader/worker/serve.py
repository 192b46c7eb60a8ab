"""Answers the judge's requests, one at a time, until the pipe closes."""

import dataclasses
import importlib
import io
import json
import sys
import threading
import traceback
import warnings
from functools import partial
from typing import IO, Any

import msgspec
import numpy as np

from grader import agents
from grader.formats import protocol
from grader.formats.protocol import Act, Load, Observed, Printed, Probe, Progress, Raised, Reply, Request, Train
from grader.text import printable, unknown
from grader.values import Array, Observation
from grader.worker.modules import Modules

PRINTS = 2000  # bytes kept for each request; the rest is dropped, and costs the student nothing


class Handler:
    """Carries out requests. It keeps the loaded rules and the latest agent."""

    def __init__(self, modules: Modules, channel: "Channel | None" = None) -> None:
        self.modules = modules
        self.channel = channel
        self.rules: dict[str, Any] = {}

    def handle(self, request: Request) -> Observation:
        if isinstance(request, Load):
            self.rules.update({program.name: self.modules.load(program) for program in request.programs})
            self.rules.update({task: partial(json.loads, text) for task, text in request.constants.items()})
            return {}
        if isinstance(request, Probe):
            return observe(self.rules[request.task], request)
        if isinstance(request, Act):
            return {"scores": Array.of(self.model.scores(request.observations.numpy()))}
        return self._train(request)

    def _train(self, request: Train) -> Observation:
        module = self.modules.plug(request.preset or request.agent, self.rules)
        if request.preset and request.agent not in module.PRESET:
            raise ValueError(unknown(f"agent in the {request.preset} preset", request.agent, module.PRESET))
        base = module.PRESET[request.agent] if request.preset else agents.default_settings(module)
        settings = agents.changed(base, request.settings)
        log = agents.Log(lambda fraction: self.channel.send(Progress(fraction)) if self.channel else None)
        if request.weights is None:
            self.model = agents.trained(module, settings, log)
        else:
            self.model = module.build(settings)
            self.model.restore({name: array.numpy() for name, array in request.weights.items()})
        return {
            "settings": msgspec.json.encode(dataclasses.asdict(settings)).decode(),
            "returns": Array.of(np.array(log.returns, dtype=np.float32)),
            **{f"weights:{name}": Array.of(array) for name, array in self.model.weights().items()},
        }

    def describe(self, error: BaseException) -> Raised:
        """An exception, with the student's own part of its traceback."""
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename in self.modules.student_files][-8:]
        text = printable(str(error), 1000)
        lines = [f"{frame.filename}, line {frame.lineno}, in {frame.name}\n    {frame.line}" for frame in own]
        last = own[-1] if own else None
        return Raised(
            type(error).__name__,
            text,
            printable("\n".join([*lines, f"{type(error).__name__}: {text}".removesuffix(": ")]), 4000),
            last and last.filename,
            last and last.lineno,
        )


def observe(function: Any, request: Probe) -> Observation:
    agents.seed_everything(request.seed)
    seen: Observation = importlib.import_module(request.probe).probe(function, request.case, request.changes)
    return seen


class Channel(io.RawIOBase):
    """The way back to the judge. As a stream, it carries the start of what the student prints."""

    def __init__(self, replies: IO[bytes]) -> None:
        self.replies = replies
        self.room = PRINTS
        self._lock = threading.Lock()

    def send(self, reply: Reply) -> None:
        with self._lock:
            protocol.send(self.replies, reply)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        """Stay open, whatever a student's code does with a wrapper around it."""

    def write(self, data: Any) -> int:
        if self.room > 0 and len(data):
            kept = bytes(data[: self.room])
            self.room -= len(kept)
            self.send(Printed(kept.decode(errors="replace") + ("" if self.room else " [...]")))
        return len(data)


def serve(requests: IO[bytes], replies: IO[bytes], modules: Modules) -> None:
    channel = Channel(replies)
    handler = Handler(modules, channel)
    sys.stdout = sys.stderr = io.TextIOWrapper(channel, "utf-8", errors="replace", write_through=True)
    warnings.formatwarning = lambda message, category, *_, **__: f"{category.__name__}: {message}\n"
    channel.send(Observed({}))
    while True:
        try:
            request, _ = protocol.receive(requests, Request)
        except EOFError:
            return
        channel.room = PRINTS
        try:
            reply: Reply = Observed(handler.handle(request))
        except BaseException as error:  # an exit is one more way for the student's code to fail
            reply = handler.describe(error)
        channel.send(reply)
