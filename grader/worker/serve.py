"""Answers the judge's requests, one at a time, until the pipe closes."""

import importlib
import io
import json
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from functools import partial
from typing import IO, Any

from grader import agents
from grader.formats import protocol
from grader.formats.protocol import Act, Load, Observed, Printed, Probe, Progress, Raised, Reply, Request, Train, Use
from grader.text import printable
from grader.values import Observation
from grader.worker.loader.programs import Programs
from grader.worker.loader.report import Report
from grader.worker.scaffolding import Scaffolding
from grader.worker.training import Trainer

PRINTS = 2000  # bytes kept for each request; the rest is dropped, and costs the student nothing


class Handler:
    """Carries out requests. The first two are always `Load` and `Use`."""

    def __init__(self, scaffolding: Scaffolding, send: Callable[[Reply], None]) -> None:
        self._scaffolding, self._send = scaffolding, send
        self._answers: dict[str, Any] = {}
        self._use = Use({}, {}, [])
        self._student_files: set[str] = set()
        scaffolding.answer_to = self.answer_to
        trainer = Trainer(lambda fraction: send(Progress(fraction)))
        self._methods: dict[type, Callable[[Any], Observation]] = {
            Load: self._load,
            Use: self._take_answers,
            Probe: self._probe,
            Train: trainer.train,
            Act: trainer.act,
        }

    def handle(self, request: Request) -> Observation:
        return self._methods[type(request)](request)

    def answer_to(self, task: str) -> Any:
        """The student's function or class, or None if the hand-in has none."""
        if task not in self._answers and task in self._use.entries:
            entry = self._use.entries[task]
            self._answers[task] = self._programs.run(entry, self._use.plans[entry]).answers[task].value
        return self._answers.get(task)

    def _load(self, request: Load) -> Observation:
        self._programs = Programs(request.work, self._scaffolding, self._send)
        self._student_files = self._programs.runner.student_files
        if request.entry is None:
            return {}
        program = self._programs.run(request.entry, request.plan)
        if request.report:
            self._programs.import_ahead(program)
            if not self._programs.runner.must_restart:
                self._send(Report(self._programs, program, request.entry).loaded())
        return {}

    def _take_answers(self, request: Use) -> Observation:
        self._use = request
        self._answers.update({task: partial(json.loads, text) for task, text in request.constants.items()})
        for task in request.now:
            self.answer_to(task)
        return {}

    def _probe(self, request: Probe) -> Observation:
        return observe(self.answer_to(request.task), request)

    def describe(self, error: BaseException) -> Raised:
        """An exception, with the student's own part of its traceback."""
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if frame.filename in self._student_files][-8:]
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


def serve(requests: IO[bytes], replies: IO[bytes], scaffolding: Scaffolding) -> None:
    channel = Channel(replies)
    handler = Handler(scaffolding, channel.send)
    sys.stdout = sys.stderr = io.TextIOWrapper(channel, "utf-8", errors="replace", write_through=True)
    warnings.formatwarning = lambda message, category, *_, **__: f"{category.__name__}: {message}\n"
    channel.send(Observed({}))
    while True:
        try:
            request, _ = protocol.receive(requests, Request)
        except EOFError:
            return
        channel.room = 0 if isinstance(request, Load | Use) else PRINTS  # what top-level code prints is dropped
        try:
            reply: Reply = Observed(handler.handle(request))
        except BaseException as error:  # an exit is one more way for the student's code to fail
            reply = handler.describe(error)
        channel.send(reply)
