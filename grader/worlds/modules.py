"""Runs a bundle's modules in the judge, apart from those of any other bundle and from a student's files."""

import builtins
import hashlib
import importlib
import linecache
import sys
import threading
from types import ModuleType
from typing import Any

_LOCK = threading.RLock()


class Modules:
    def __init__(self, sources: dict[str, str]) -> None:
        self._sources = sources
        self._prefix = "_course_" + hashlib.sha256(repr(sorted(sources.items())).encode()).hexdigest()[:12]

    def load(self, name: str) -> ModuleType:
        """The bundle's module of this name or, if it has none, the installed one."""
        if name not in self._sources:
            return importlib.import_module(name)
        private_name = f"{self._prefix}_{name}"
        with _LOCK:
            if private_name not in sys.modules:
                self._run(private_name, f"the course's {name}.py", self._sources[name])
            return sys.modules[private_name]

    def _run(self, private_name: str, file: str, source: str) -> None:
        module = sys.modules[private_name] = ModuleType(private_name)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
        try:
            exec(compile(source, file, "exec"), vars(module))
        except BaseException:
            del sys.modules[private_name]
            raise

    def _import(self, name: str, *arguments: Any, **options: Any) -> ModuleType:
        return self.load(name) if name in self._sources else builtins.__import__(name, *arguments, **options)
