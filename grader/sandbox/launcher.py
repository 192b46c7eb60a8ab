"""Gives out worker processes, and ends them. It imports little, so that torch can load while the judge does."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from grader.errors import GraderFault, Refusal
from grader.formats.protocol import Ready, Setup
from grader.sandbox.forking import Forker
from grader.sandbox.processes import Process, fault, kill_tree
from grader.sandbox.spawning import Spawner

_HOW_TO_CONFINE = (
    "Student code cannot be confined here: {}. Use Linux 5.13 or newer with Landlock and libseccomp2, or run as "
    "root in a Linux container. To run code that you trust without confinement, pass --trusted."
)


def can_fork() -> bool:
    return sys.platform == "linux" and hasattr(os, "fork") and os.environ.get("RLGRADE_WORKERS") != "spawn"


class Launcher:
    def __init__(self, setup: Setup) -> None:
        if setup.guard == "required" and not can_fork():
            raise Refusal(_HOW_TO_CONFINE.format("it needs Linux and forked workers"))
        self.runtime = setup.runtime
        self._workers: set[int] = set()
        self._warmed: set[str] = set()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._folder = tempfile.TemporaryDirectory(prefix="rlgrade-", ignore_cleanup_errors=True)
        starter = Forker if can_fork() else Spawner
        self._starter = starter(setup, self._folder.name, self._errors)

    def close(self) -> None:
        self.interrupt()
        self._starter.close()
        self._errors.close()
        self._folder.cleanup()

    def interrupt(self) -> None:
        """Kill every worker now, so that the threads that wait for them return."""
        for pid in list(self._workers):
            kill_tree(pid)

    @contextlib.contextmanager
    def threads(self, count: int) -> Iterator[ThreadPoolExecutor]:
        """Threads for driving workers. After an exception, or Ctrl-C, they stop at once."""
        with ThreadPoolExecutor(count) as pool:
            try:
                yield pool
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self.interrupt()
                raise

    def ready(self) -> Ready:
        """Wait until workers can be had, and say what confinement is in force."""
        ready = self._starter.ready()
        if ready.refusal:
            raise Refusal(_HOW_TO_CONFINE.format(ready.refusal))
        return ready

    def warm(self, module: str) -> None:
        """Have a library imported once, where workers are forked, and not again by each of them."""
        self.ready()
        if module not in self._warmed:
            self._warmed.add(module)
            self._starter.warm(module)

    def branch(self) -> None:
        """In a fork of this process, once `ready`: take workers from a warm process of this fork's own."""
        self._starter.branch()

    def fault(self) -> GraderFault:
        return fault(self._errors)

    @contextlib.contextmanager
    def process(self) -> Iterator[Process]:
        self.ready()
        process = self._starter.start()
        self._workers.add(process.pid)
        try:
            yield process
        finally:
            self._workers.discard(process.pid)
            process.end()
