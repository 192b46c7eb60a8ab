"""Keeps a student's own code from accidents where the system cannot confine it.

It stops honest code from writing outside its scratch folder, using the network or starting a process.
It is no defence against code that means harm.
"""

import os
import sys
from pathlib import Path
from typing import Any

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


def guard(scratch: Path) -> None:
    """Guard this process for good."""
    scratch = scratch.resolve()

    def require_inside(path: Any) -> None:
        if not isinstance(path, str | bytes | os.PathLike):  # a file that is open already
            return
        name = os.fsdecode(path)
        if name != os.devnull and not Path(name).resolve().is_relative_to(scratch):
            raise PermissionError(f"A check may write only in its own copy of your files: {name!r}")

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _FORBIDDEN:
            raise PermissionError("A check has no network, and starts no other program.")
        if event == "open" and arguments[2] & _WRITING:
            require_inside(arguments[0])
        elif event in _CHANGES_FILES:
            for path in arguments[: _CHANGES_FILES[event]]:
                require_inside(path)

    sys.addaudithook(hook)
    if torch := sys.modules.get("torch"):  # it opens its file in C++, where the hook cannot see
        real_save = torch.save

        def save(obj: Any, f: Any, *arguments: Any, **options: Any) -> None:
            require_inside(f)
            real_save(obj, f, *arguments, **options)

        vars(torch)["save"] = vars(torch.serialization)["save"] = save
