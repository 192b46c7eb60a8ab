"""Starts and ends worker processes. It imports little, so that torch can load while the judge does."""

import contextlib
import os
import site
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec
import psutil

import grader
from grader.errors import GraderFault, Refusal
from grader.formats import protocol
from grader.formats.protocol import Fork, Ready, Reap, Setup, Warm

# What Python and its libraries need in order to load. A worker sees no other variable of ours.
_PASSED_ON = (
    "PATH", "SYSTEMROOT", "WINDIR", "PYTHONHOME", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH",
    "OPENBLAS_CORETYPE",
)  # fmt: skip
_FIXED = {
    **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"),
    "CUDA_VISIBLE_DEVICES": "",
    "MPLBACKEND": "agg",
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
    "PYTHONBREAKPOINT": "0",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "SDL_VIDEODRIVER": "dummy",
    "USER": "student",
}
_HOW_TO_CONFINE = (
    "Student code cannot be confined here: {}. Use Linux 5.13 or newer with Landlock and libseccomp2, or run as "
    "root in a Linux container. To run code that you trust without confinement, pass --trusted."
)


def python_command(module: str, function: str) -> list[str]:
    """A command that calls one function of this very copy of the kit, and sees no module of the current folder."""
    home = str(Path(grader.__file__).parents[1])
    code = f"import sys; sys.path[0] = {home!r}; import grader; del sys.path[0]; import {module}; {module}.{function}()"
    return [sys.executable, "-c", code]


def environment() -> dict[str, str]:
    passed = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    return passed | _FIXED | {"PYTHONUSERBASE": site.getuserbase(), "TMPDIR": tempfile.gettempdir()}


class Process(NamedTuple):
    pid: int
    requests: IO[bytes]
    replies: IO[bytes]
    scratch: str
    exit_code: Callable[[], int]  # ends the process if need be


def kill_tree(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [*parent.children(recursive=True), parent]:
            with contextlib.suppress(psutil.Error):
                process.kill()


class Launcher:
    """Gives out fresh worker processes."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._warmed: set[str] = set()
        self.forks = hasattr(os, "fork") and os.environ.get("RLGRADE_WORKERS") != "spawn"
        self._ready = None if self.forks else Ready()
        self._lock = threading.RLock()
        self._workers: set[int] = set()
        if not self.forks and setup.guard == "required":
            raise Refusal(_HOW_TO_CONFINE.format("it needs Linux and forked workers"))
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._folder = tempfile.TemporaryDirectory(prefix="rlgrade-", ignore_cleanup_errors=True)
        if self.forks:
            self._control, theirs = socket.socketpair()
            self._answers = self._control.makefile("rb")
            with theirs:
                self._warm = self._start("warm", self._folder.name, stdin=theirs.fileno(), stdout=subprocess.DEVNULL)
            with contextlib.suppress(OSError), self._control.makefile("wb") as stream:
                protocol.send(stream, self.setup)

    def close(self) -> None:
        self.interrupt()
        if self.forks:
            self._answers.close()
            self._control.close()
            self._warm.kill()
            self._warm.wait()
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
        """Wait for the warm process, and say what confinement is in force."""
        with self._lock:
            if self._ready is None:
                self._ready = self._ask(None, Ready)
            if self._ready.refusal:
                raise Refusal(_HOW_TO_CONFINE.format(self._ready.refusal))
            return self._ready

    def warm(self, module: str) -> None:
        """Have a library imported once, where workers are forked, and not again by each of them."""
        self.ready()
        if self.forks and module not in self._warmed:
            self._warmed.add(module)
            self._ask(Warm(module), bool)

    def fault(self) -> GraderFault:
        self._errors.seek(0)
        said = self._errors.read().decode(errors="replace").strip().splitlines()
        cause = said[-1] if said else "it was killed"
        remedy = ". Install this handout too: pip install -r requirements.txt" * cause.startswith("ModuleNotFoundError")
        return GraderFault(f"A worker process could not start, or was lost: {cause}{remedy}")

    @contextlib.contextmanager
    def process(self) -> Iterator[Process]:
        with _scratch(self.ready().scratch_root or self._folder.name) as scratch:
            process = self._fork(scratch) if self.forks else self._spawn(scratch)
            self._workers.add(process.pid)
            try:
                yield process
            finally:
                self._workers.discard(process.pid)
                process.exit_code()
                for pipe in (process.requests, process.replies):
                    with contextlib.suppress(OSError):
                        pipe.close()

    def _start(self, role: str, folder: str, **streams: Any) -> "subprocess.Popen[bytes]":
        command = python_command("grader.worker.main", role)
        return subprocess.Popen(
            command, cwd=folder, env=environment(), stderr=self._errors, start_new_session=True, **streams
        )

    def _spawn(self, scratch: str) -> Process:
        child = self._start("spawned", scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert child.stdin and child.stdout
        with contextlib.suppress(OSError):  # the missing greeting reports it
            protocol.send(child.stdin, self.setup)

        def exit_code() -> int:
            if child.poll() is None:
                kill_tree(child.pid)
            return child.wait()

        return Process(child.pid, child.stdin, child.stdout, scratch, exit_code)

    def _fork(self, scratch: str) -> Process:
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        try:
            pid = self._ask(Fork(scratch), int, [their_requests, their_replies])
        finally:
            os.close(their_requests)
            os.close(their_replies)
        codes: list[int] = []

        def exit_code() -> int:
            if not codes:
                codes.append(self._ask(Reap(pid), int))
            return codes[0]

        return Process(pid, open(requests, "wb"), open(replies, "rb"), scratch, exit_code)  # noqa: SIM115

    def _ask(self, order: Fork | Reap | Warm | None, kind: type, pipes: list[int] | None = None) -> Any:
        with self._lock:
            try:
                if order:
                    socket.send_fds(self._control, [msgspec.msgpack.encode(order)], pipes or [])
                return protocol.receive(self._answers, kind)[0]
            except (OSError, EOFError, ValueError):
                raise self.fault() from None


@contextlib.contextmanager
def _scratch(parent: str) -> Iterator[str]:
    folder = tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)
    try:
        yield folder.name
    finally:
        with contextlib.suppress(RecursionError):  # folders nested on purpose must not become a grader fault
            folder.cleanup()
