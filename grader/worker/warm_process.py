"""The warm process at work: it forks and ends workers, as the judge orders. `sandbox/forking.py` is the judge's end."""

import contextlib
import math
import os
import signal
import socket
from collections.abc import Callable
from typing import NoReturn

import msgspec

from grader.formats import protocol
from grader.formats.protocol import Branch, Fork, Reap, Warm
from grader.sandbox import huge_pages
from grader.worker.warming import import_library


class WarmProcess:
    def __init__(self, control: socket.socket, become_worker: Callable[[Fork, list[int]], NoReturn]) -> None:
        self._control, self._become_worker = control, become_worker
        self._workers: set[int] = set()
        self._forks_to_go: float = huge_pages.WORTH_IT_AFTER  # until its memory is moved to huge pages

    def take_orders(self) -> NoReturn:
        """Until the judge closes the socket, or ends."""
        try:
            while True:
                message, pipes, _, _ = socket.recv_fds(self._control, 65536, 2)
                if not message:
                    break
                match order := msgspec.msgpack.decode(message, type=Fork | Reap | Warm | Branch):
                    case Fork():
                        self._fork(order, pipes)
                    case Reap():
                        self._reap(order.pid)
                    case Warm():
                        self._reply(import_library(order.module))
                    case Branch():
                        self._branch(socket.socket(fileno=pipes[0]))
        finally:
            for pid in self._workers:
                _end(pid)
        os._exit(0)

    def _reply(self, answer: int) -> None:
        with self._control.makefile("wb") as stream:
            protocol.send(stream, answer)

    def _fork(self, order: Fork, pipes: list[int]) -> None:
        pid = os.fork()
        if pid == 0:
            self._control.close()
            self._become_worker(order, pipes)
        self._workers.add(pid)
        self._forks_to_go -= 1
        for pipe in pipes:
            os.close(pipe)
        self._reply(pid)

    def _reap(self, pid: int) -> None:
        self._workers.remove(pid)
        self._reply(_end(pid))
        if self._forks_to_go <= 0 and not self._workers:  # a living worker would keep the old copy of every page
            self._move_to_huge_pages()

    def _branch(self, control: socket.socket) -> None:
        self._move_to_huge_pages()  # now, or each branch would make a copy of its own
        if os.fork() == 0:
            self._control.close()
            self._control, self._workers = control, set()
        else:
            control.close()

    def _move_to_huge_pages(self) -> None:
        if self._forks_to_go < math.inf:
            huge_pages.collapse()
            self._forks_to_go = math.inf


def _end(pid: int) -> int:
    """Kill a worker and whatever it started, and return its exit code."""
    os.kill(pid, signal.SIGKILL)
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
