"""Holds a student's imports to the runtime. A library that it does not provide is never looked for on this machine."""

import builtins
import importlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

from grader.formats.runtime import Runtime
from grader.worker.loader.imports import MARK
from grader.worker.runtime.libraries import Adjustments
from grader.worker.runtime.packages import stand_in_for


class Gate:
    def __init__(
        self, runtime: Runtime, is_outside: Callable[[str], bool], has_fallback_at: Callable[[str, int], bool]
    ) -> None:
        """From now on it stands before each of Python's ways of importing."""
        self._runtime, self._is_outside, self._has_fallback_at = runtime, is_outside, has_fallback_at
        self._adjustments = Adjustments(runtime)
        self._real_import = builtins.__import__
        self._real_import_module = importlib.import_module
        self._real_find_spec = importlib.util.find_spec
        vars(builtins)["__import__"] = self._import
        vars(importlib)["import_module"] = self._import_module
        vars(importlib.util)["find_spec"] = self._find_spec

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> Any:
        caller = sys._getframe(1)
        if level or not self._is_kept_out(name, caller):
            module = self._real_import(name, globals, locals, fromlist, level)
            if MARK in caller.f_globals:
                self._adjustments.catch_up()
            return module
        stand_in = self._stand_in(name, caller)
        # A stand-in has no names to give to `import *`. And C code, which passes a list, needs a real module.
        if isinstance(fromlist, list) or (fromlist == ("*",) and not hasattr(stand_in, "__all__")):
            raise _not_found(name)
        return stand_in if fromlist else stand_in_for(name.partition(".")[0])

    def _import_module(self, name: str, package: str | None = None) -> Any:
        caller = sys._getframe(1)
        if name.startswith(".") or not self._is_kept_out(name, caller):
            return self._real_import_module(name, package)
        return self._stand_in(name, caller)

    def _find_spec(self, name: str, package: str | None = None) -> Any:
        if name.startswith(".") or not self._is_kept_out(name, sys._getframe(1)):
            return self._real_find_spec(name, package)
        return None

    def _is_kept_out(self, module: str, caller: FrameType) -> bool:
        if MARK not in caller.f_globals:
            return False
        return not self._runtime.provides(module.partition(".")[0]) and self._is_outside(module)

    def _stand_in(self, module: str, caller: FrameType) -> Any:
        if self._runtime.lacks(module.partition(".")[0]) and self._is_ready_to_do_without(caller):
            raise _not_found(module)
        return stand_in_for(module)

    def _is_ready_to_do_without(self, frame: FrameType | None) -> bool:
        """Whether a `try` stands around this import, or around the import of the student's file that holds it."""
        while frame:
            if MARK in frame.f_globals:
                if self._has_fallback_at(frame.f_code.co_filename, frame.f_lineno):
                    return True
                if frame.f_code.co_name != "<module>":
                    return False
            frame = frame.f_back
        return False


def _not_found(module: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(f"No module named {module!r}", name=module)
