"""Answers the judge's requests, one at a time, until the pipe closes."""

import importlib
import io
import json
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import IO, Any

from grader.formats import protocol
from grader.formats.episodes import Ask, EnvReset, EnvStep, Refused, Stepped, TrainAgent
from grader.formats.homework import Advance
from grader.formats.lab import OwnFiles, RunExperiment
from grader.formats.notebook import DigestAnswer
from grader.formats.protocol import (
    Called,
    HomeworkRequest,
    Load,
    Needed,
    Observed,
    Printed,
    Probe,
    Progress,
    Raised,
    Reply,
    Request,
    Resume,
    Train,
    Use,
)
from grader.formats.runtime import Runtime
from grader.formats.tape import TapeAgent, TapeScript
from grader.values import Observation
from grader.worker import digests, earlier_tasks, own_files, probing, torch_import, tracebacks
from grader.worker.course_modules import CourseModules
from grader.worker.homework.serving import HomeworkHandler
from grader.worker.loader.programs import Programs
from grader.worker.loader.report import Report
from grader.worker.runtime import stand_ins
from grader.worker.runtime.memory import MemoryLimit
from grader.worker.training import Trainer, run_experiment

PRINTS = 2000  # bytes kept for each request; the rest is dropped, and costs the student nothing
_ANSWER_TO_A_CALL = Stepped | Refused


class Handler:
    """Carries out requests. The first two are always `Load` and `Use`."""

    def __init__(
        self,
        course: CourseModules,
        runtime: Runtime,
        send: Callable[[Reply], None],
        requests: IO[bytes] | None = None,
    ) -> None:
        """`requests` is where the judge answers the calls of a whole agent's environment."""
        self._course, self._send, self._requests = course, send, requests
        self._runtime, self.memory = runtime, MemoryLimit(runtime.memory_mb)
        self._answers: dict[str, Any] = {}
        self._use = Use({}, {}, [])
        self._student_files: set[str] = set()
        self._helpers: set[str] = set()  # the tasks whose calls are being noted
        course.prepare()
        course.answer_to = self.answer_to
        trainer = Trainer(lambda fraction: send(Progress(fraction)))
        self._ask_agent: Callable[[Ask], Observation] = trainer.answer  # unless a whole agent is trained
        self._methods: dict[type, Callable[[Any], Observation]] = {
            Load: self._load,
            Use: self._take_answers,
            Train: trainer.train,
            Resume: trainer.resume,
            OwnFiles: lambda request: own_files.use(request, course, self._student_files),
            RunExperiment: run_experiment,
            TrainAgent: self._train_agent,
            Ask: lambda request: self._ask_agent(request),
            TapeScript: lambda request: _taping().script(request, send),
            TapeAgent: lambda request: _taping().agent(
                request, self.answer_to(request.task), self._student_files, send
            ),
            DigestAnswer: lambda request: digests.of_answer(request.task, self.answer_to(request.task)),
        }

    def steps(self, request: Request) -> Iterator[Callable[[], Observation]]:
        """The work behind each reply. Only a `Probe` and an example have more than one."""
        if isinstance(request, Probe):
            for task in request.helpers.keys() - self._helpers:
                self._take_helper(task, request.helpers[task])
            yield from probing.steps(self.answer_to(request.task), request, self._student_files)
        elif isinstance(request, HomeworkRequest):
            yield from self._homework.steps(request)
        else:
            yield partial(self.handle, request)

    def handle(self, request: Request) -> Observation:
        return self._methods[type(request)](request)

    def answer_to(self, task: str) -> Any:
        """The student's function or class, or None if the hand-in has none."""
        if task not in self._answers and task in self._use.entries:
            entry = self._use.entries[task]
            self._answers[task] = self._programs.run(entry, self._use.plans[entry]).answers[task].value
        return self._answers.get(task)

    def _load(self, request: Load) -> Observation:
        torch_import.complete_for([*self._course.sources.values(), *(each.text for each in request.work.documents)])
        self._programs = Programs(request.work, self._course, self._runtime, self.memory, self._send)
        self._student_files = self._programs.runner.student_files
        self._homework = HomeworkHandler(self._programs, self._send)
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
        stand_ins.listeners.of_needs = cache(lambda package: self._send(Needed(package)))  # each is told once
        return {}

    def _train_agent(self, request: TrainAgent) -> Observation:
        agent = importlib.import_module("grader.worker.agent")  # only now, since other tasks may need no Gymnasium
        learner = agent.Learner(self.answer_to(request.task), request, self._call_judge, self._student_files)
        self._ask_agent = learner.answer
        report: Observation = learner.report
        return report

    def _call_judge(self, call: EnvReset | EnvStep) -> Stepped | Refused:
        assert self._requests
        self._send(call)
        answer: Stepped | Refused = protocol.receive(self._requests, _ANSWER_TO_A_CALL)[0]
        return answer

    def _take_helper(self, task: str, source: str | None) -> None:
        """Have the judge told when this task is called. Given the reference's source, call that one instead."""
        lent = earlier_tasks.solution_from(source, self._course.homes[task], task) if source else None

        def replacement_for(own: Any) -> Any:
            helper = earlier_tasks.in_place_of(own, lent) if lent else own
            return earlier_tasks.noting_calls(helper, partial(self._send, Called(task)))

        self._answers[task] = replacement_for(self.answer_to(task) or self._course.stubs[task])
        earlier_tasks.rebind(self._programs.namespaces(), task, replacement_for)
        self._helpers.add(task)

    def describe(self, error: BaseException) -> Raised:
        return tracebacks.describe(error, self._student_files)


def _taping() -> Any:
    return importlib.import_module("grader.worker.recorder.taping")  # only now, since it needs torch and Gymnasium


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


def serve(requests: IO[bytes], replies: IO[bytes], course: CourseModules, runtime: Runtime) -> None:
    channel = Channel(replies)
    handler = Handler(course, runtime, channel.send, requests)
    sys.stdout = sys.stderr = io.TextIOWrapper(channel, "utf-8", errors="replace", write_through=True)
    warnings.formatwarning = lambda message, category, *_, **__: f"{category.__name__}: {message}\n"
    channel.send(Observed({}))
    while True:
        try:
            request, _ = protocol.receive(requests, Request)
        except EOFError:
            return
        # Nobody is shown what top-level code prints, or what is printed in a hidden case.
        is_unheard = isinstance(request, Load | Use | Advance) or (isinstance(request, Probe) and request.is_hidden)
        for step in handler.steps(request):
            channel.room = 0 if is_unheard else PRINTS
            try:
                reply: Reply = Observed(step())
                handler.memory.enforce()
            except BaseException as error:  # an exit is one more way for the student's code to fail
                reply = handler.describe(error)
            channel.send(reply)
