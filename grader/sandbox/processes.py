"""How the kit starts its own Python processes, and ends them."""

import contextlib
import os
import site
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

import psutil

import grader
from grader.errors import GraderFault

# What Python and its libraries need in order to load. A worker sees no other variable of ours.
_PASSED_ON = (
    "PATH", "SYSTEMROOT", "WINDIR", "PYTHONHOME", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH",
    "OPENBLAS_CORETYPE",
)  # fmt: skip
_FIXED = {
    **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"),
    "CUDA_VISIBLE_DEVICES": "",
    "MPLBACKEND": "agg",
    "PYTHONBREAKPOINT": "0",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "SDL_VIDEODRIVER": "dummy",
    "USER": "student",
}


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
    scratch: "tempfile.TemporaryDirectory[str]"
    exit_code: Callable[[], int]  # ends the process if need be

    def end(self) -> None:
        try:
            self.exit_code()
        finally:
            for pipe in (self.requests, self.replies):
                with contextlib.suppress(OSError):
                    pipe.close()
            with contextlib.suppress(RecursionError):  # folders nested on purpose must not become a grader fault
                self.scratch.cleanup()


def kill_tree(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [*parent.children(recursive=True), parent]:
            with contextlib.suppress(psutil.Error):
                process.kill()


def start_worker(role: str, folder: str, errors: IO[bytes], **streams: Any) -> "subprocess.Popen[bytes]":
    """Call one function of `grader.worker.main` in a new process."""
    command, variables = python_command("grader.worker.main", role), environment()
    if sys.platform == "win32":
        # A virtual environment's python.exe only launches the real interpreter, which is the one to watch.
        command[0] = getattr(sys, "_base_executable", sys.executable)
        variables["__PYVENV_LAUNCHER__"] = sys.executable
    return subprocess.Popen(command, cwd=folder, env=variables, stderr=errors, start_new_session=True, **streams)


def new_scratch(parent: str) -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)


def fault(errors: IO[bytes]) -> GraderFault:
    """Why a process was lost, from the last thing that it wrote to `errors`."""
    errors.seek(0)
    said = errors.read().decode(errors="replace").strip().splitlines()
    cause = said[-1] if said else "it was killed"
    if cause.startswith("ModuleNotFoundError"):
        cause += ". Install this handout too: pip install -r requirements.txt"
    return GraderFault(f"A worker process could not start, or was lost: {cause}")
