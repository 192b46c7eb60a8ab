"""Tells which of the runtime's limits lies behind an exception, if any does."""

import errno
import os
import re
import socket
import tempfile
import traceback
from pathlib import Path

from grader.formats.runtime import LimitId

# Libraries that are written in C++ say it only in words.
_BY_TEXT: dict[LimitId, str] = {
    "memory": r"DefaultCPUAllocator: (can't allocate|not enough) memory",
    "threads": r"^can't start new thread",
    "gpu": r"not compiled with CUDA|No CUDA GPUs|no NVIDIA driver|on a CUDA device but|support for mps|'MPS' backend",
    "disk": r"PytorchStreamWriter failed writing|unexpected pos \d+ vs \d+",
    "files": r"^File /\S.* cannot be opened|^Parent directory /\S.* does not exist|strerror: Permission denied",
}
_NETWORK_MODULES = ("socket", "ssl", "http", "urllib", "asyncio")


class NoOtherProgram(FileNotFoundError):
    """Its own kind, so that it is not taken for a missing file."""


class SecondEnvironment(RuntimeError):
    """An agent has used a copy of the one environment that it is given."""


def limit_behind(error: BaseException) -> LimitId | None:
    """A library may wrap the first exception in one of its own, as urllib and torch.save do."""
    wrapped = [each for each in (error.__cause__, *error.args) if isinstance(each, BaseException)]
    return next(filter(None, map(_limit_of, [error, *wrapped])), None)


def _limit_of(error: BaseException) -> LimitId | None:
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, ModuleNotFoundError) or (type(error) is TypeError and "StandIn" in str(error)):
        return "package"
    if isinstance(error, SecondEnvironment):
        return "one_env"
    if isinstance(error, NoOtherProgram):
        return "programs"
    if isinstance(error, OSError):
        return _limit_of_system_call(error)
    if type(error) in (RuntimeError, AssertionError, NotImplementedError):
        return next((limit for limit, pattern in _BY_TEXT.items() if re.search(pattern, str(error))), None)
    return None


def _limit_of_system_call(error: OSError) -> LimitId | None:
    if error.errno in (errno.EFBIG, errno.EMFILE):
        return "disk"
    if error.errno == errno.ENOMEM:
        return "memory"
    if isinstance(error, socket.gaierror):
        return "network"
    if isinstance(error, FileNotFoundError):
        return "files" if _is_outside_the_scratch_folder(error.filename) else None
    if not isinstance(error, PermissionError):
        return None
    frames = traceback.walk_tb(error.__traceback__)
    modules = {str(frame.f_globals.get("__name__")).partition(".")[0] for frame, _ in frames}
    if modules.intersection(_NETWORK_MODULES):
        return "network"
    return "files" if error.filename else "programs"


def _is_outside_the_scratch_folder(path: object) -> bool:
    return isinstance(path, str) and not Path(os.path.abspath(path)).is_relative_to(tempfile.gettempdir())
