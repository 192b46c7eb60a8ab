"""Workers on Linux: one warm process imports everything, and forks each worker in milliseconds."""

import contextlib
import os
import socket
import subprocess
import threading
from functools import cache
from typing import IO, Any

import msgspec

from grader.formats import protocol
from grader.formats.protocol import Branch, Fork, Ready, Reap, Setup, Warm
from grader.sandbox.processes import Process, fault, new_scratch, start_worker


class Forker:
    def __init__(self, setup: Setup, folder: str, errors: IO[bytes]) -> None:
        self._folder, self._errors = folder, errors
        self._ready: Ready | None = None
        self._lock = threading.RLock()
        self._control, theirs = socket.socketpair()
        self._answers = self._control.makefile("rb")
        with theirs:
            self._warm = start_worker("warm", folder, errors, stdin=theirs.fileno(), stdout=subprocess.DEVNULL)
        with contextlib.suppress(OSError), self._control.makefile("wb") as stream:  # `ready` reports a failure
            protocol.send(stream, setup)

    def close(self) -> None:
        self._answers.close()
        self._control.close()
        self._warm.kill()
        self._warm.wait()

    def ready(self) -> Ready:
        with self._lock:
            if self._ready is None:
                self._ready = self._ask(None, Ready)
            return self._ready

    def warm(self, module: str) -> None:
        self._ask(Warm(module), bool)

    def branch(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs, contextlib.suppress(OSError):  # the next order reports a failure
            socket.send_fds(self._control, [msgspec.msgpack.encode(Branch())], [theirs.fileno()])
        self._answers.close()
        self._control.close()
        self._control, self._answers = ours, ours.makefile("rb")

    def start(self) -> Process:
        scratch = new_scratch(self.ready().scratch_root or self._folder)
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        try:
            pid = self._ask(Fork(scratch.name), int, [their_requests, their_replies])
        finally:
            os.close(their_requests)
            os.close(their_replies)

        @cache
        def exit_code() -> int:
            return int(self._ask(Reap(pid), int))

        return Process(pid, open(requests, "wb"), open(replies, "rb"), scratch, exit_code)  # noqa: SIM115

    def _ask(self, order: Fork | Reap | Warm | None, kind: type, pipes: list[int] | None = None) -> Any:
        with self._lock:
            try:
                if order:
                    socket.send_fds(self._control, [msgspec.msgpack.encode(order)], pipes or [])
                return protocol.receive(self._answers, kind)[0]
            except (OSError, EOFError, ValueError):
                raise fault(self._errors) from None
