"""Adjusts the calls of real libraries that bear only on speed, display or logs, and that differ between machines."""

import builtins
import contextlib
import errno
import functools
import io
import os
import shutil
import subprocess
import sys
from types import ModuleType
from typing import Any

from grader.formats.runtime import Runtime
from grader.worker.runtime.causes import NoOtherProgram
from grader.worker.runtime.packages import stand_in_for

_NEEDS_A_SCREEN = ("human", "rgb_array", "rgb_array_list")


def _nothing(*arguments: Any, **options: Any) -> None:
    return None


class Adjustments:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._pending = {"torch": _adjust_torch, "gymnasium": _adjust_gymnasium}
        _adjust_python()
        self.catch_up()

    def catch_up(self) -> None:
        """Adjust each library that has been imported since the last call."""
        for name in self._pending.keys() & sys.modules.keys():
            self._pending.pop(name)(sys.modules[name], self._runtime)


def _adjust_python() -> None:
    """Other programs seem not to be installed, which is what a careful caller is ready for."""
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_or_miss(*arguments: Any, **options: Any) -> None:
        try:
            start(*arguments, **options)
        except PermissionError:
            raise NoOtherProgram(errno.ENOENT, "No other program can be started here") from None

    subprocess.Popen.__init__ = start_or_miss  # type: ignore[method-assign]
    vars(os)["system"] = lambda command: 127  # what a shell gives for a command that it cannot find
    vars(shutil).update(copymode=_nothing, copystat=_nothing)  # a worker may not change a file's mode or times
    real_open = io.open

    @functools.wraps(real_open)
    def open_in_any_folder(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        if "r" not in mode:
            _make_folder_for(file)
        return real_open(file, mode, *arguments, **options)

    vars(io)["open"] = vars(builtins)["open"] = open_in_any_folder


def _make_folder_for(file: Any) -> None:
    """A folder for checkpoints or logs is seldom handed in, and the `!mkdir` that made it is skipped."""
    if isinstance(file, str | os.PathLike) and (folder := os.path.dirname(file)) and not os.path.isdir(folder):
        with contextlib.suppress(OSError):  # opening the file will say why
            os.makedirs(folder)


def _adjust_torch(torch: ModuleType, runtime: Runtime) -> None:
    save = torch.save

    def save_in_any_folder(obj: Any, f: Any, *arguments: Any, **options: Any) -> None:
        _make_folder_for(f)
        save(obj, f, *arguments, **options)

    vars(torch)["save"] = save_in_any_folder
    vars(torch).update(compile=_uncompiled, set_num_threads=_nothing, set_num_interop_threads=_nothing)
    for backend in (torch.backends.mps, torch.mps):  # CUDA is hidden by the worker's environment
        vars(backend)["is_available"] = lambda: False
    _load_data_in_this_process(torch.utils.data.DataLoader)
    if not runtime.provides("tensorboard"):
        for name in ("torch.utils.tensorboard", "torch.utils.tensorboard.writer"):
            sys.modules[name] = stand_in_for("tensorboard")
        torch.utils.tensorboard = stand_in_for("tensorboard")


def _uncompiled(model: Any = None, **options: Any) -> Any:
    if model is None:
        return _uncompiled
    if not isinstance(model, sys.modules["torch"].nn.Module):
        return model
    from grader.worker.runtime.compiled import Compiled  # here, because many tasks need no torch

    return Compiled(model)


def _load_data_in_this_process(data_loader: Any) -> None:
    iterate = data_loader.__iter__

    def without_workers(loader: Any) -> Any:
        loader.num_workers = loader.timeout = 0
        return iterate(loader)

    data_loader.__iter__ = without_workers


def _adjust_gymnasium(gymnasium: ModuleType, runtime: Runtime) -> None:
    """Gymnasium draws with pygame, and records with moviepy, if they happen to be installed."""
    if runtime.provides("pygame"):
        return
    make = gymnasium.make

    @functools.wraps(make)
    def make_without_a_screen(*arguments: Any, **options: Any) -> Any:
        is_its_own = str(arguments[0] if arguments else options.get("id")) in _own_environments(gymnasium)
        if is_its_own and options.get("render_mode") in _NEEDS_A_SCREEN:
            del options["render_mode"]
        return make(*arguments, **options)

    def unrecorded(env: Any, *arguments: Any, **options: Any) -> Any:
        return env

    vars(gymnasium)["make"] = make_without_a_screen
    vars(gymnasium.wrappers)["RecordVideo"] = unrecorded


def _own_environments(gymnasium: ModuleType) -> set[str]:
    return {name for name, spec in gymnasium.registry.items() if str(spec.entry_point).startswith("gymnasium.")}
