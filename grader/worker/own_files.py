"""Lets the lab run the student's own files, loop and network included, where grading uses the course's."""

import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from grader.formats.lab import OwnFiles
from grader.values import Observation
from grader.worker.course_modules import CourseModules
from grader.worker.loader.statements import remember_source


def use(request: OwnFiles, course: CourseModules, student_files: set[str]) -> Observation:
    answers = {task: course.answer_to(task) for task in request.answered_elsewhere}
    for name in [*course.sources, *request.sources]:
        sys.modules.pop(name, None)
    sys.meta_path.insert(0, _Importer(request.sources, course, answers))
    student_files.update(map(_file_of, request.sources))
    return {}


def _file_of(module: str) -> str:
    return f"{module.replace('.', '/')}.py"


class _Importer(MetaPathFinder, Loader):
    """A student's module is run on top of the course's, so that whatever they deleted is still there."""

    def __init__(self, own: dict[str, str], course: CourseModules, answers: dict[str, Any]) -> None:
        self._own, self._course, self._answers = own, course, answers

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_package = any(other.startswith(f"{name}.") for other in self._own)
        return ModuleSpec(name, self, is_package=is_package) if is_package or name in self._own else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name in self._course.sources:
            self._course.exec_module(module)
        file, source = _file_of(name), self._own.get(name, "")
        vars(module).setdefault("__file__", file)  # the course's data files lie beside the course's own
        answers = {task: each for task, each in self._answers.items() if self._course.homes[task] == name}
        remember_source(file, source)
        exec(compile(source, file, "exec"), vars(module), _OwnDefinitions(module, answers))


class _OwnDefinitions(dict[str, Any]):
    """Passes each definition on to the module, except that a stub gives way to its answer."""

    def __init__(self, module: ModuleType, answers: dict[str, Any]) -> None:
        self._module, self._answers = module, answers

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self._module, name, self._answers.get(name, value))

    def __delitem__(self, name: str) -> None:
        delattr(self._module, name)
