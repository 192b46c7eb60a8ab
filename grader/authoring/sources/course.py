"""A course: `reference/` and `assignments/`. An instructor's own is laid over the shipped one, or stands alone."""

import contextlib
import importlib
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import grader
from grader.authoring.sources import markers
from grader.authoring.sources.importing import CourseImports
from grader.authoring.sources.modules import Module, data_in, modules_in
from grader.authoring.tasks.rule import Task
from grader.errors import Refusal
from grader.formats import course as declarations
from grader.formats import storage
from grader.formats.course import Declaration
from grader.formats.manifest import Manifest
from grader.formats.worlds import Declared
from grader.text import unknown

MANIFEST = "assignment.toml"
TASK_FILES = ("lesson.md", "probe.py", "checks.py")


def is_course(folder: Path) -> bool:
    return (folder / "reference").is_dir() and (folder / "assignments").is_dir()


def shipped_root() -> Path:
    """Package data in an install, the repository in a checkout, and nowhere in a student's install."""
    package = Path(grader.__file__).resolve().parent
    for root in (package / "_course", package.parent):
        if is_course(root):
            return root
    raise Refusal(
        "This is a student's install, which holds no course. Instructors install rlgrade from its repository."
    )


def course_around(place: Path) -> Path | None:
    place = place.resolve()
    return next((folder for folder in (place, *place.parents) if is_course(folder)), None)


def _declaration(root: Path) -> Declaration:
    path, declared = root / declarations.FILE, declarations.read(root)
    for chapter in declared.chapters:
        if not (root / "reference" / chapter).is_dir():
            raise Refusal(f"{path} has the chapter {chapter}, but there is no folder reference/{chapter} beside it.")
    for name in [*declared.agents, *declared.presets]:
        if not any((root / "reference" / folder / f"{name}.py").is_file() for folder in ["", *declared.chapters]):
            raise Refusal(f"{path} declares {name}, but there is no reference/{name}.py beside it.")
    return declared


@dataclass
class Assignment:
    name: str
    path: Path
    manifest: Manifest

    @classmethod
    def read(cls, path: Path) -> "Assignment":
        manifest = storage.read_toml(path, Manifest)
        name = manifest.name or (path.resolve().parent.name if path.name == MANIFEST else path.stem)
        return cls(re.sub(r"[^A-Za-z0-9._-]+", "-", name).strip("-.") or "assignment", path, manifest)


class Course:
    def __init__(self, place: Path | None = None) -> None:
        """The course that `place` is in, by default the current folder."""
        own = course_around(place or Path.cwd())
        if own and _declaration(own).standalone:
            self.roots = [own]
        else:
            self.roots = list(dict.fromkeys(filter(None, [own, shipped_root()])))
        # Where to look for manifests that are not an assignment's folder's, and how deep.
        self.loose = [(folder, "*.toml") for folder in [place or Path.cwd()] if folder.is_dir()]
        self.loose += [(own, pattern) for pattern in ("*.toml", "*/*.toml", "assignments/*/*.toml") if own]
        self._declarations = [_declaration(root) for root in reversed(self.roots)]

    def _paths(self, pattern: str) -> Iterator[Path]:
        """The shipped course's first, so that the instructor's own take their place."""
        for root in reversed(self.roots):
            yield from (path for path in sorted(root.glob(pattern)) if not path.name.startswith("."))

    def _references(self) -> Iterator[tuple[Path, list[str]]]:
        """Each `reference/` with its chapters, in the same order."""
        for root, declared in zip(reversed(self.roots), self._declarations, strict=True):
            yield root / "reference", declared.chapters

    @cached_property
    def modules(self) -> dict[str, Module]:
        return {module.name: module for each in self._references() for module in modules_in(*each)}

    @cached_property
    def data_files(self) -> dict[str, Path]:
        """By their paths in a handout."""
        return {file: path for each in self._references() for file, path in data_in(*each).items()}

    @cached_property
    def homes(self) -> dict[str, str]:
        """The module of each marked function or class. The course's own takes a name from the shipped one's."""
        homes: dict[str, str] = {}
        for name, module in sorted(self.modules.items(), key=lambda pair: self.is_own(pair[1].path)):
            for block in module.blocks:
                other = self.modules[homes.get(block.task, name)]
                if other is not module and other.reference == module.reference:
                    raise Refusal(f"{block.task} is marked as a solution in both {other.path} and {module.path}.")
                homes[block.task] = name
        return homes

    def is_own(self, path: Path) -> bool:
        """As opposed to a file of the shipped course beneath it."""
        return any(path.is_relative_to(self.roots[0] / part) for part in ("reference", "assignments"))

    @cached_property
    def _taken_names(self) -> set[str]:
        """Of shipped tasks, by unrelated functions of the course's own."""
        marked = [(name, block.task) for name, module in self.modules.items() for block in module.blocks]
        return {task for name, task in marked if self.homes[task] != name}

    @cached_property
    def task_folders(self) -> dict[str, Path]:
        paths = self._paths("assignments/*/*/task.py")
        return {
            path.parent.name: path.parent
            for path in paths
            if self.is_own(path) or path.parent.name not in self._taken_names
        }

    @cached_property
    def _every_assignment(self) -> list[Assignment]:
        """Even one whose name another has taken, since its solutions are still to be withheld."""
        return [Assignment.read(path) for path in self._paths(f"assignments/*/{MANIFEST}")]

    @cached_property
    def assignments(self) -> dict[str, Assignment]:
        """In the order of teaching, and then those that have no place in it."""
        found = {each.name: each for each in self._every_assignment}
        return {name: found[name] for name in [*self.teaches, *found] if name in found}

    @cached_property
    def masters(self) -> dict[str, Path]:
        """The assignments that are one notebook, `assignments/NAME/NAME.ipynb`."""
        found = {path.stem: path for path in self._paths("assignments/*/*.ipynb") if path.stem == path.parent.name}
        taken = {name for name, each in self.assignments.items() if name in found and self.is_own(each.path)}
        return {name: path for name, path in found.items() if name not in taken}

    @property
    def in_order(self) -> list[str]:
        """The names of the assignments and of the masters together, in the order of teaching."""
        found = [*self.assignments, *self.masters]
        return list(dict.fromkeys(name for name in [*self.teaches, *found] if name in found))

    @cached_property
    def teaches(self) -> dict[str, str]:
        """What each assignment teaches, in order. An instructor's own order takes the place of the shipped one."""
        return next((each.order for each in reversed(self._declarations) if each.order), {})

    @cached_property
    def graded(self) -> dict[str, str]:
        """Each task that some assignment grades, and that assignment."""
        everything = [*self._loose_assignments(), *self._every_assignment]
        return {task: each.name for each in everything for task in each.manifest.tasks}

    def _loose_assignments(self) -> Iterator[Assignment]:
        for path in sorted({path for folder, pattern in self.loose for path in folder.glob(pattern)}):
            with contextlib.suppress(Refusal, OSError):  # most such files are not manifests
                yield Assignment.read(path)

    @property
    def unassigned(self) -> list[str]:
        """The tasks that no assignment grades."""
        assigned = {task for each in self._every_assignment for task in each.manifest.tasks} | self.graded.keys()
        return [task for task in self.task_folders if task not in assigned]

    @cached_property
    def agents(self) -> list[str]:
        """Those that the course declares, and any other module that one of its manifests trains."""
        declared = [agent for each in self._declarations for agent in each.agents]
        trained = [agent for each in self._every_assignment for agent in each.manifest.agents]
        return sorted({name for name in declared + trained if name in self.modules and name not in self.presets})

    @cached_property
    def presets(self) -> dict[str, list[str]]:
        """Each preset, and the agents that it has settings for."""
        return {name: agents for each in self._declarations for name, agents in each.presets.items()}

    @cached_property
    def worlds(self) -> dict[str, Declared]:
        return {name: world for each in self._declarations for name, world in each.worlds.items()}

    def withheld_by(self, assignment: Assignment) -> set[str]:
        """The tasks whose solutions its handout must not hold."""
        return self.homes.keys() - set(assignment.manifest.given)

    def sources(self, solved: Iterable[str] = ()) -> dict[str, str]:
        """Every module without its markers: these tasks solved, and the rest stubbed."""
        keep = frozenset(solved)
        return {name: markers.stubbed(module.source, module.blocks, keep) for name, module in self.modules.items()}

    def closure(self, names: Iterable[str]) -> list[str]:
        """These modules and all of the course's that they import."""
        found = set(names)
        while more := {name for each in found for name in self.modules[each].imports if name in self.modules} - found:
            found |= more
        return sorted(found)

    def task_file(self, task: str, name: str) -> Path | None:
        """The course's own, even if it stands alone, or else the one beside the task.py.

        A shipped function that has cases of the course's own also keeps its shipped lesson.
        """
        found = list(self._paths(f"assignments/*/{task}/{name}"))
        beside = [path for path in found if path.parent == self.task_folders[task]]
        own = [path for path in found if self.is_own(path) and not path.with_name("task.py").exists()]
        is_inherited = name == "lesson.md" and not self.is_own(self.modules[self.homes[task]].path)
        return next(iter(own + beside + (found if is_inherited else [])), None)

    def task_text(self, task: str, name: str) -> str:
        file = self.task_file(task, name)
        return storage.read_text(file) if file else ""

    def handout_text(self, assignment: Assignment) -> str:
        """Its handout.md. One that keeps some shipped tasks, under the shipped name, may leave that file as it is."""
        if assignment.path.name != MANIFEST:
            return ""
        path = assignment.path.resolve().with_name("handout.md")
        found = [each for each in self._paths("assignments/*/handout.md") if each.parent.name == path.parent.name]
        own = [each for each in found if self.is_own(each)]
        keeps_shipped = any(not self.is_own(self.modules[self.homes[task]].path) for task in assignment.manifest.tasks)
        is_shipped = path in found and not self.is_own(path)
        for file in [*(own if is_shipped else []), path, *(found if keeps_shipped else [])]:
            if file.is_file():
                return storage.read_text(file).strip()
        return ""

    def stray_files(self) -> list[Path]:
        """The course's own lessons, probes and checks that belong to no task."""
        paths = [path for name in TASK_FILES for path in self._paths(f"assignments/*/*/{name}")]
        return [path for path in paths if self.is_own(path) and path.parent.name not in self.task_folders]

    @cached_property
    def _imports(self) -> CourseImports:
        reference = {name: module.path for name, module in self.modules.items()}
        return CourseImports(reference, [path for path in self._paths("assignments/*") if path.is_dir()])

    def importable(self) -> contextlib.AbstractContextManager[None]:
        """Let this process import the reference and the helpers beside the tasks, and then forget them."""
        return self._imports

    def load(self, task: str, name: str) -> ModuleType:
        """Run a file of a task's folder. Call it inside `importable`."""
        path = self.task_file(task, f"{name}.py") or self.task_folders[task] / f"{name}.py"
        self._imports.prefer(self.task_folders[task].parent)
        module = sys.modules[f"{task}_{name}"] = ModuleType(f"{task}_{name}")
        module.__file__ = str(path)
        with self.blame(path):
            exec(compile(storage.read_text(path), str(path), "exec"), vars(module))
        return module

    def task(self, name: str) -> Task:
        task = getattr(self.load(name, "task"), "task", None)
        if not isinstance(task, Task):
            raise Refusal(f"{self.task_folders[name] / 'task.py'} must set `task = Task(strata=...)`.")
        task.reference = self.reference(name)
        return task

    def reference(self, name: str) -> Callable[..., Any]:
        """A task's solution. Call it inside `importable`."""
        with self.blame(self.modules[self.homes[name]].path):
            solution: Callable[..., Any] = getattr(importlib.import_module(self.homes[name]), name)
        return solution

    @contextlib.contextmanager
    def blame(self, what: object) -> Iterator[None]:
        """Report an exception in an author's code by its place in the course."""
        try:
            yield
        except Refusal:
            raise
        except Exception as error:
            folders = tuple(str(root / part) for root in self.roots for part in ("reference", "assignments"))
            own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(folders)]
            where = f"{own[-1].filename}, line {own[-1].lineno}" if own else what
            raise Refusal(f"{where}: {type(error).__name__}: {error}") from None


def find_assignment(name: str) -> tuple[Course, Assignment]:
    """By its name in the course, or by the path of its folder or manifest."""
    path = Path(name) / MANIFEST if Path(name).is_dir() else Path(name)
    if path.is_file():
        course = Course(path if course_around(path) else None)
        course.loose.append((path.parent, "*.toml"))
        return course, Assignment.read(path)
    course = Course()
    if name not in course.assignments:
        raise Refusal(unknown("assignment", name, [*course.assignments, *course.masters]))
    return course, course.assignments[name]


def authors_tasks(root: str, names: list[str]) -> dict[str, Task]:
    """Called in the process from which `grade verify` forks its workers, so that they can try the tasks' mistakes."""
    course = Course(Path(root))
    with course.importable():
        return {name: course.task(name) for name in names}
