"""The course's own modules, imported from the bundle, with the student's answers where the stubs were."""

import ast
import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, new_class
from typing import Any

from grader.formats.worlds import Declared
from grader.worker.loader.statements import remember_source


class CourseModules(MetaPathFinder, Loader):
    """A stub is defined as a relay, which calls the hand-in's answer, whichever file that is in."""

    def __init__(
        self,
        sources: dict[str, str],
        homes: dict[str, str],
        preload: list[str],
        data: dict[str, bytes],
        worlds: dict[str, Declared],
    ) -> None:
        """`homes` has the module of each task, and `preload` other modules to import before any student's code."""
        self._preload, self._data, self._worlds = preload, data, worlds
        self._folder: Path | None = None  # where the modules seem to be, once they are prepared
        self.sources, self.homes = sources, homes
        self.stubs: dict[str, Any] = {}
        self.relays = {task: self._relay(task) for task in homes}
        self.answer_to: Callable[[str], Any] = lambda task: None
        self.imports: dict[str, Any] = {}  # what the tasks' modules import, for a student who deleted those lines
        sys.meta_path.insert(0, self)

    def prepare(self) -> None:
        """Put the data files in the current folder and import the tasks' modules, unless that has been done."""
        if self._folder:
            return
        self._folder = Path.cwd() / "course"
        for name, content in self._data.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(content)
        if self._worlds:  # imported only then, because a course without worlds should not pay for Gymnasium
            from grader.worlds import catalogue

            catalogue.register(self._worlds)
        for name in self._preload:
            importlib.import_module(name)
        for name in sorted(set(self.homes.values())):
            with contextlib.suppress(NotImplementedError):  # a module may call its own stub as it loads
                names = vars(importlib.import_module(name))
                imported = _imported_names(self.sources[name]) - self.homes.keys()
                self.imports.update({each: names[each] for each in imported if each in names})

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_package = any(other.startswith(f"{name}.") for other in self.sources)
        return ModuleSpec(name, self, is_package=is_package) if is_package or name in self.sources else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        path = name.replace(".", "/") + ("/__init__.py" if hasattr(module, "__path__") else ".py")
        module.__file__ = str(Path(self._folder or "", path))
        file, source = f"the kit's {path}", self.sources.get(name, "")
        remember_source(file, source)
        exec(compile(source, file, "exec"), vars(module), _Definitions(module, self))

    def record_named(self, name: str) -> Any:
        """The course's named tuple of this name, if one has been imported."""
        for module in self.sources.keys() & sys.modules.keys():
            if hasattr(found := vars(sys.modules[module]).get(name), "_fields"):
                return found
        return None

    def _relay(self, task: str) -> Callable[..., Any]:
        def relay(*arguments: Any, **options: Any) -> Any:
            answer = self.answer_to(task)
            return (self.stubs[task] if answer is None else answer)(*arguments, **options)

        return relay

    def class_relay(self, task: str) -> type:
        """For a task that is a class. It can be subclassed, and the subclass then builds on the hand-in's answer."""

        def new(cls: type, *arguments: Any, **options: Any) -> Any:
            answer = self.answer_to(task)
            if answer is None or (isinstance(answer, type) and issubclass(answer, relay)):
                answer = self.stubs[task]
            if cls is relay:
                return answer(*arguments, **options)
            return object.__new__(cls if issubclass(cls, answer) else new_class(cls.__name__, (cls, answer)))

        relay = type(task, (), {"__new__": new})
        return relay


class _Definitions(dict[str, Any]):
    """The namespace in which a module of the course runs. It passes each definition on to the module."""

    def __init__(self, module: ModuleType, course: CourseModules) -> None:
        self._module, self._course = module, course

    def __setitem__(self, name: str, value: Any) -> None:
        if self._course.homes.get(name) == self._module.__name__:
            self._course.stubs[name] = value
            if isinstance(value, type):
                self._course.relays[name] = self._course.class_relay(name)
            value = functools.update_wrapper(self._course.relays[name], value, updated=())
        setattr(self._module, name, value)

    def __delitem__(self, name: str) -> None:
        delattr(self._module, name)


def _imported_names(source: str) -> set[str]:
    imports = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
    return {alias.asname or alias.name.partition(".")[0] for node in imports for alias in node.names}
