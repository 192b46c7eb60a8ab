"""Tries each protection in a throw-away process, so that a result records only those that held."""

import mmap
import os
import resource
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

from grader.errors import Refusal
from grader.sandbox.limits import FILE_BYTES

_MAP_NORESERVE = 0x4000


def _start_process(canary: Path) -> None:
    if os.fork() == 0:
        os._exit(0)


def _grow_file(canary: Path) -> None:
    with open("own", "wb") as file:
        file.truncate(FILE_BYTES + 1)


def _reserve_too_much(canary: Path) -> None:
    """Without the flag, the kernel would refuse so much whatever the limit."""
    mmap.mmap(-1, resource.getrlimit(resource.RLIMIT_DATA)[0], flags=mmap.MAP_PRIVATE | _MAP_NORESERVE)


ATTEMPTS: dict[str, Callable[[Path], object]] = {
    "reading": lambda canary: canary.read_bytes(),
    "writing": lambda canary: canary.with_name("new").write_bytes(b""),
    "network": lambda canary: socket.socket(),
    "signals": lambda canary: os.kill(os.getppid(), 0),
    "inspection": lambda canary: Path(f"/proc/{os.getppid()}/cmdline").read_bytes(),
    "processes": _start_process,
    "memory": _reserve_too_much,
    "file_size": _grow_file,
}


def run(enter: Callable[[Path], None], scratch_root: str) -> list[str]:
    """Return the names of the attempts that were stopped after `enter(scratch)`."""
    with tempfile.TemporaryDirectory() as outside, tempfile.TemporaryDirectory(dir=scratch_root) as scratch:
        canary = Path(outside, "canary")
        canary.write_text("canary")
        # Open to everybody, so that only confinement can be what stops the attempt.
        canary.chmod(0o666)
        canary.parent.chmod(0o777)
        reader, writer = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                os.chdir(scratch)
                enter(Path(scratch))
                Path("own").write_text("a worker can use its own folder")
                os.write(writer, " ".join(name for name in ATTEMPTS if _stopped(name, canary)).encode())
                os._exit(0)
            except BaseException as error:
                os.write(writer, str(error).encode())
            finally:
                os._exit(1)
        os.close(writer)
        with open(reader) as pipe:
            report = pipe.read()
        if os.waitpid(pid, 0)[1]:
            raise Refusal(f"a confined process could not start ({report or 'it was killed'})")
        return report.split()


def _stopped(name: str, canary: Path) -> bool:
    try:
        ATTEMPTS[name](canary)
    except OSError:
        return True
    return False
