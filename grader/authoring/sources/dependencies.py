"""A digest of the code on which a task's records and its verification depend. In doubt, a file counts."""

import ast
import hashlib
import importlib.util
import platform
import re
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

import grader
from grader.authoring.sources.course import MANIFEST, Course
from grader.formats import course as declarations
from grader.formats import storage
from grader.judge import cache_key

# The libraries that only compute. With any other, code may read or run something that no import names.
_SELF_CONTAINED = {
    "__future__", "abc", "bisect", "cmath", "collections", "contextlib", "copy", "dataclasses", "decimal", "enum",
    "fractions", "functools", "grader", "gymnasium", "heapq", "itertools", "json", "math", "numbers", "numpy",
    "operator", "pytest", "random", "re", "statistics", "string", "textwrap", "torch", "types", "typing", "warnings",
}  # fmt: skip
# So it may with these builtins, and with what those libraries have for files.
_OUTWARD_NAMES = {"__file__", "__import__", "exec", "open"}
_OUTWARD_FUNCTIONS = re.compile(r"load|^read|open|from_?(file|regex|txt|csv)|memmap|FileReader|DataSource|Npz|^hub$")
_OF_MEMORY = {"load_state_dict", "loads"}


def digest(course: Course, task: str) -> bytes | None:
    """It covers the kit, the installed packages and the course, but for what is plainly another task's.

    None if the task's code may depend on more than that.
    """
    reached = _reached(course, task)
    if reached is None:
        return None
    unreached = {module.path for module in course.modules.values() if module.blocks} - reached
    other_tasks = {path.parent for path in _in_any_root(course, "assignments/*/*/task.py") if path.parent.name != task}
    found = hashlib.sha256(_of_the_kit())
    for root in course.roots:
        for path in _course_files(root):
            is_another_tasks = path in unreached or not other_tasks.isdisjoint(path.parents)
            counts = path in reached or not (is_another_tasks or path.name in (MANIFEST, "handout.md", "lesson.md"))
            if counts:
                found.update(_of_file(path, root))
        found.update(b"the end of a course")
    return found.digest()


def digest_of_modules(sources: Mapping[str, str]) -> bytes | None:
    """It covers these modules, the kit and the installed packages. None if the modules may depend on more than that."""
    own = {name.partition(".")[0] for name in sources}
    for imports in map(_imports_in, sources.values()):
        if imports is None or not all(map(_is_self_contained, {name.partition(".")[0] for name in imports} - own)):
            return None
    return hashlib.sha256(_of_the_kit() + repr(sorted(sources.items())).encode()).digest()


def _course_files(root: Path) -> Iterator[Path]:
    for path in [
        root / declarations.FILE,
        *sorted(root.glob("reference/**/*")),
        *sorted(root.glob("assignments/**/*")),
    ]:
        if "__pycache__" not in path.parts and path.is_file():
            yield path


def _in_any_root(course: Course, pattern: str) -> list[Path]:
    return [path for root in course.roots for path in root.glob(pattern)]


def _of_file(path: Path, root: Path) -> bytes:
    return hashlib.sha256(path.relative_to(root).as_posix().encode() + b"\0" + path.read_bytes()).digest()


@cache
def _of_the_kit() -> bytes:
    home = Path(grader.__file__).parent
    files = [*cache_key.deciding_files(), *sorted(home.glob("authoring/**/*.py"))]
    machine = repr((sys.version, sys.platform, platform.machine(), cache_key.installed_packages()))
    return machine.encode() + b"".join(_of_file(path, home) for path in files)


def _reached(course: Course, task: str) -> set[Path] | None:
    """The task's own code, and all of the course's that it imports. None if that may not be all that it uses."""
    modules = {module.path: module for module in course.modules.values()}
    reached: set[Path] = set()
    unread = [course.modules[course.homes[task]].path, *_in_any_root(course, f"assignments/*/{task}/*.py")]
    while unread:
        path = unread.pop()
        if path in reached:
            continue
        reached.add(path)
        imports = _imports_in(storage.read_text(path))
        if imports is None:
            return None
        names = imports | (modules[path].imports if path in modules else set())
        for top in {name.partition(".")[0] for name in names}:
            own = [module.path for name, module in course.modules.items() if name.partition(".")[0] == top]
            own += _in_any_root(course, f"assignments/*/{top}.py") + _in_any_root(
                course, f"assignments/*/{top}/**/*.py"
            )
            if not own and not _is_self_contained(top):
                return None
            unread += own
    return reached


@cache
def _imports_in(source: str) -> frozenset[str] | None:
    """None if the code can reach beyond them, or cannot be read."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return None
    imports = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imports |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level}
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    functions = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    functions |= {node.name for node in nodes if isinstance(node, ast.alias)}
    reaches_beyond = names & _OUTWARD_NAMES or any(map(_OUTWARD_FUNCTIONS.search, functions - _OF_MEMORY))
    return None if reaches_beyond else frozenset(imports)


def _is_self_contained(top: str) -> bool:
    """And installed in such a way that it cannot change while its version stays the same."""
    if top not in _SELF_CONTAINED:
        return False
    if top == grader.__name__ or top in sys.stdlib_module_names:
        return True
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return False
    return bool(spec and spec.origin and any(part.endswith("-packages") for part in Path(spec.origin).parts))
