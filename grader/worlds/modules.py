"""Runs a bundle's modules in the judge, apart from those of any other bundle and from a student's files."""

import builtins
import hashlib
import importlib
import linecache
import sys
import tempfile
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.formats import storage


class Modules(MetaPathFinder, Loader):
    """They become a package with a name of its own, and their imports of each other are sent there."""

    def __init__(self, sources: dict[str, str], data: dict[str, bytes]) -> None:
        self._sources, self._data = sources, data
        self._package = "_course_" + hashlib.sha256(repr((sources, data)).encode()).hexdigest()[:12]
        self._tops = {name.partition(".")[0] for name in sources}
        self._folder = Path("course")

    def load(self, name: str) -> ModuleType:
        """The bundle's module of this name or, if it has none, the installed one."""
        if name.partition(".")[0] not in self._tops:
            return importlib.import_module(name)
        if not any(isinstance(each, Modules) and each._package == self._package for each in sys.meta_path):
            self._write_data()
            sys.meta_path.insert(0, self)
        return importlib.import_module(f"{self._package}.{name}")

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != self._package:
            return None
        is_package = not inner or any(other.startswith(f"{inner}.") for other in self._sources)
        return ModuleSpec(name, self, is_package=is_package) if is_package or inner in self._sources else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__.partition(".")[2]
        if source := self._sources.get(name):
            path = name.replace(".", "/") + ("/__init__.py" if hasattr(module, "__path__") else ".py")
            module.__file__, file = str(self._folder / path), f"the course's {path}"
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
            exec(compile(source, file, "exec"), vars(module))

    def _write_data(self) -> None:
        """Where a module finds it beside its `__file__`. The folder goes when the process ends."""
        if self._data:
            self._temporary = tempfile.TemporaryDirectory(prefix="rlgrade-data-")
            self._folder = Path(self._temporary.name)
            for name, content in self._data.items():
                storage.write(self._folder / name, content)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in self._tops:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self._package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self._package}.{top}"]
