"""Carries out the judge's requests about a homework."""

import importlib
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from types import ModuleType

from grader.formats.homework import Advance, FindHoles, ListTests, OpenHomework, RunExample, TakeTest
from grader.formats.protocol import HomeworkRequest, Needed, Reply
from grader.values import Observation
from grader.worker import tracebacks
from grader.worker.homework import finding, testing
from grader.worker.homework.recording import Recording
from grader.worker.homework.walk import ProgramWalk, Stop, runs_pytest
from grader.worker.loader.programs import Programs
from grader.worker.runtime import stand_ins


def _suite() -> ModuleType:
    """It is imported only when it is needed, since pytest is slow to import."""
    return importlib.import_module("grader.worker.homework.suite")


class HomeworkHandler:
    def __init__(self, programs: Programs, send: Callable[[Reply], None]) -> None:
        self._programs, self._send = programs, send

    def steps(self, request: HomeworkRequest) -> Iterator[Callable[[], Observation]]:
        """The work behind each reply."""
        if isinstance(request, RunExample):
            recording = cache(partial(self._prepare, request))
            yield from (lambda seed=seed: recording().run(seed) for seed in request.seeds)
        else:
            yield partial(self._handle, request)

    def _handle(self, request: HomeworkRequest) -> Observation:
        if isinstance(request, FindHoles):
            self._send(finding.find(self._programs.work, request, self._programs.runtime.python_minor))
        elif isinstance(request, OpenHomework):
            self._opened = request
            self._walk = ProgramWalk(self._programs, request, self._send, partial(self._take, send=lambda reply: None))
            self._suite = (
                _suite().PytestRun(self._programs.runner, request, self._send) if runs_pytest(request) else None
            )
        elif isinstance(request, Advance):
            stand_ins.listeners.of_needs = None
            self._walk.advance(request.step)
            if self._suite:
                self._suite.collect()
            stand_ins.listeners.of_needs = cache(lambda package: self._send(Needed(package)))
        elif isinstance(request, ListTests):
            assert self._suite
            self._send(self._suite.listed())
        elif self._suite and isinstance(request, TakeTest):
            self._suite.take(request.step)
        elif isinstance(request, TakeTest):
            self._take(self._walk.stop_at(request.step), self._send)
        return {}

    def _take(self, stop: Stop, send: Callable[[Reply], None]) -> None:
        namespace = self._walk.namespace
        testing.run(stop.statements, namespace if stop.step and stop.step.shares_names else dict(namespace), send)

    def _prepare(self, request: RunExample) -> Recording:
        walk = self._walk
        if torch := sys.modules.get("torch"):
            torch.set_grad_enabled(True)
        exec(self._opened.homework.constants, walk.namespace)
        walk.holes.loans = self._opened.loans | request.loans
        walk.holes.take_over_all()
        describe = partial(tracebacks.describe, student_files=self._programs.runner.student_files)
        return Recording(request, walk.holes, walk.namespace, self._send, describe)
