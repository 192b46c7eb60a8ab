"""Keeps a student's own code from accidents where the system cannot confine it.

It stops honest code from writing outside its scratch folder, reading its owner's other files, using the network or
starting a process. It raises what the kernel raises in a confined worker, so that both give one score. It is no
defence against code that means harm.
"""

import errno
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from grader.sandbox import libraries

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# For each of Python's audit events that changes files, how many of its first arguments are paths.
_CHANGES_FILES = {
    "os.chmod": 1,
    "os.link": 2,
    "os.mkdir": 1,
    "os.remove": 1,
    "os.rename": 2,
    "os.rmdir": 1,
    "os.symlink": 2,
    "os.truncate": 1,
    "os.utime": 1,
    "shutil.rmtree": 1,
    "sqlite3.connect": 1,
}
_FORBIDDEN = {
    "_winapi.CreateProcess",
    "os.exec",
    "os.fork",
    "os.forkpty",
    "os.posix_spawn",
    "os.spawn",
    "os.startfile",
    "os.system",
    "socket.__new__",
    "socket.getaddrinfo",
    "socket.gethostbyname",
    "subprocess.Popen",
    "webbrowser.open",
}


def guard(scratch: Path, private: list[Path]) -> None:
    """Guard this process for good. Of the `private` folders it may read only the libraries."""
    scratch = scratch.resolve()
    readable = [scratch, *(Path(each).resolve() for each in [sys.prefix, sys.base_prefix, *libraries.python_folders()])]

    solutions = libraries.solutions_in([Path(__file__).resolve().parents[1]])

    def require(path: Any, is_allowed: Callable[[Path], bool]) -> None:
        if not isinstance(path, str | bytes | os.PathLike):  # a file that is open already
            return
        name = os.fsdecode(path)
        if name != os.devnull and not is_allowed(Path(name).resolve()):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)

    def may_write(path: Path) -> bool:
        return path.is_relative_to(scratch)

    def may_read(path: Path) -> bool:
        if any(map(path.is_relative_to, solutions)):
            return False
        return any(map(path.is_relative_to, readable)) or not any(map(path.is_relative_to, private))

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _FORBIDDEN:
            raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))
        if event == "open":
            require(arguments[0], may_write if arguments[2] & _WRITING else may_read)
        elif event in _CHANGES_FILES:
            for path in arguments[: _CHANGES_FILES[event]]:
                require(path, may_write)

    sys.addaudithook(hook)
    if torch := sys.modules.get("torch"):  # it opens its file in C++, where the hook cannot see
        real_save = torch.save

        def save(obj: Any, f: Any, *arguments: Any, **options: Any) -> None:
            require(f, may_write)
            real_save(obj, f, *arguments, **options)

        vars(torch)["save"] = vars(torch.serialization)["save"] = save
