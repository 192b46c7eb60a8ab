"""Workers on Windows, which cannot fork, and on macOS, where forking after torch has loaded is not safe.

Each is a new process that imports everything itself, so a few are always started ahead of need.
"""

import contextlib
import os
import subprocess
import threading
from collections import deque
from typing import IO

from grader.formats import protocol
from grader.formats.protocol import Ready, Setup
from grader.sandbox.processes import Process, kill_tree, new_scratch, start_worker

_MOST_AHEAD = 3


class Spawner:
    def __init__(self, setup: Setup, folder: str, errors: IO[bytes]) -> None:
        self._setup, self._folder, self._errors = setup, folder, errors
        self._lock = threading.Lock()
        self._ahead = deque(self._spawn() for _ in range(min(_MOST_AHEAD, os.cpu_count() or 1)))

    def close(self) -> None:
        while self._ahead:
            self._ahead.pop().end()

    def ready(self) -> Ready:
        return Ready()

    def warm(self, module: str) -> None:
        """There is no process to share an import with."""

    def branch(self) -> None:
        """Where workers are spawned, no judge is forked."""

    def start(self) -> Process:
        with self._lock:
            self._ahead.append(self._spawn())
            return self._ahead.popleft()

    def _spawn(self) -> Process:
        scratch = new_scratch(self._folder)
        child = start_worker("spawned", scratch.name, self._errors, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        requests, replies = child.stdin, child.stdout
        assert requests and replies

        def send_setup() -> None:
            with contextlib.suppress(OSError, ValueError):  # the missing greeting reports it
                protocol.send(requests, self._setup)

        def exit_code() -> int:
            if child.poll() is None:
                kill_tree(child.pid)
            return child.wait()

        # The setup is larger than a pipe holds, and the child reads it only once it has started.
        threading.Thread(target=send_setup, daemon=True).start()
        return Process(child.pid, requests, replies, scratch, exit_code)
