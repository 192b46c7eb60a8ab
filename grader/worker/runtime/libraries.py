"""Turns off the calls of real libraries that change only speed or display, and that would differ between machines."""

import functools
import os
import shutil
import sys
from types import ModuleType
from typing import Any

from grader.formats.runtime import Runtime
from grader.worker.runtime.packages import stand_in_for

_NEEDS_A_SCREEN = ("human", "rgb_array", "rgb_array_list")


def _nothing(*arguments: Any, **options: Any) -> None:
    return None


class Adjustments:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._pending = {"torch": _adjust_torch, "gymnasium": _adjust_gymnasium}
        vars(os)["system"] = lambda command: 127  # what a shell gives for a command that it cannot find
        vars(shutil).update(copymode=_nothing, copystat=_nothing)  # a worker may not change a file's mode or times
        self.catch_up()

    def catch_up(self) -> None:
        """Adjust each library that has been imported since the last call."""
        for name in self._pending.keys() & sys.modules.keys():
            self._pending.pop(name)(sys.modules[name], self._runtime)


def _adjust_torch(torch: ModuleType, runtime: Runtime) -> None:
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
