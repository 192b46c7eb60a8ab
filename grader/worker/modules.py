"""Imports the course's modules and the student's from memory, since a worker reads neither from disk."""

import importlib
import linecache
import marshal
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from grader.formats.protocol import Program


class Modules(MetaPathFinder, Loader):
    def __init__(self, course: dict[str, str]) -> None:
        self.course = course
        self.student: dict[str, list[bytes]] = {}
        self.student_files: set[str] = set()
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self.course or name in self.student else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        module.__file__ = f"{name}.py"
        if name in self.course:
            file = f"the kit's {name}.py"
            _remember(file, self.course[name])
            exec(compile(self.course[name], file, "exec"), vars(module))
        for statement in self.student.get(name, []):
            exec(marshal.loads(statement), vars(module))

    def load(self, program: Program) -> Any:
        """Run a program and return the function or class that it is about."""
        self.student.update(program.modules)
        self.student_files.update(program.sources)
        for file, source in program.sources.items():
            _remember(file, source)
        return getattr(importlib.import_module(program.entry), program.name)

    def plug(self, agent: str, rules: dict[str, Any]) -> ModuleType:
        """Import one of the course's agents, with these rules in place of the stubs."""
        module = importlib.import_module(agent)
        for name in self.course.keys() & sys.modules.keys():
            names = vars(sys.modules[name])
            names.update({task: rule for task, rule in rules.items() if task in names})
        return module


def _remember(file: str, source: str) -> None:
    """Let tracebacks and debuggers show the source."""
    linecache.cache[file] = (len(source), None, [line + "\n" for line in source.split("\n")], file)
