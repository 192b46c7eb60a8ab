"""Turns the files of an agent task's folder into pytest tests. They run in the judge, and no worker is sent them."""

import functools
import importlib
import inspect
import linecache
import sys
import uuid
from collections.abc import Callable, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _Folder(MetaPathFinder, Loader):
    """Modules in memory, as a package, so that they can import each other with `from . import`."""

    def __init__(self, task: str, sources: dict[str, str]) -> None:
        self.package = f"checks_{uuid.uuid4().hex}"
        self._task, self._sources = task, sources

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package != self.package or (module and module not in self._sources):
            return None
        return ModuleSpec(name, self, is_package=not module)

    def exec_module(self, module: ModuleType) -> None:
        if name := module.__name__.partition(".")[2]:
            file, source = f"{self._task}/{name}.py", self._sources[name]
            linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
            exec(compile(source, file, "exec"), vars(module))


def load(task: str, sources: dict[str, str]) -> dict[str, Callable[..., None]]:
    """The tests of `sources["checks"]`, by name."""
    return {name: _as_test(name, check) for name, check in _checks(task, sources).items()}


def plain_checks(task: str, sources: dict[str, str]) -> dict[str, Callable[..., None]]:
    """Those that take nothing but their trial, and so can be called without pytest."""
    checks = _checks(task, sources).items()
    return {name: check for name, check in checks if list(inspect.signature(check).parameters) == ["trial"]}


def _checks(task: str, sources: dict[str, str]) -> dict[str, Callable[..., None]]:
    folder = _Folder(task, sources)
    sys.meta_path.insert(0, folder)
    try:
        checks = importlib.import_module(f"{folder.package}.checks")
    finally:
        sys.meta_path.remove(folder)
    return {name: each for name, each in vars(checks).items() if name.startswith("test") and callable(each)}


def _as_test(name: str, check: Callable[..., None]) -> Callable[..., None]:
    """pytest hands the test its Tries, which hand the check a new Trial for each try."""

    @functools.wraps(check)
    def test(trial: Any, **others: Any) -> None:
        __tracebackhide__ = True
        trial.conduct(name, functools.partial(check, **others))

    return test
