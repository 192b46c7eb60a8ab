"""`grade new`: the first files of a course, an assignment or a task. Nothing is ever overwritten."""

import keyword
import re
import sys
from pathlib import Path

from grader.authoring.sources.course import MANIFEST, Course, course_around
from grader.errors import Refusal
from grader.formats import storage
from grader.reports.templating import render

Started = tuple[list[Path], str]  # what was written, and what to do next


def course(name: str) -> Started:
    files = {
        Path(name, "reference", "README.md"): "Solutions go here, one module each. Keep this folder private.\n",
        Path(name, "assignments", "README.md"): "One folder for each assignment, and inside it one for each task.\n",
    }
    return _write(files), f"cd {name}, then grade new assignment NAME"


def assignment(name: str) -> Started:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", name):
        raise Refusal("An assignment's name has only letters, digits, dots, dashes and underscores.")
    folder = _root() / "assignments" / name
    files = {
        folder / MANIFEST: render("authoring/templates/assignment.toml.jinja", name=name),
        folder / "handout.md": "<!-- Say here what the assignment is about. -->\n",
    }
    return _write(files), f"choose its tasks in {MANIFEST} (grade list shows them), then grade verify {name}"


def task(name: str) -> Started:
    if not name.isidentifier() or keyword.iskeyword(name) or not name.isascii() or name.startswith("reward_"):
        raise Refusal("A task's name is its function's name, such as expected_sarsa_target.")
    root = _root()
    existing = Course(root)
    if name in existing.task_folders and existing.is_own(existing.task_folders[name]):
        raise Refusal(f"There is already a task named {name}, in {existing.task_folders[name]}.")
    files = {root / "assignments" / "tasks" / name / "task.py": render("authoring/templates/task.py.jinja", name=name)}
    if name not in existing.homes or not existing.is_own(existing.modules[existing.homes[name]].path):
        module = f"{name}_task" if name in existing.modules or name in sys.stdlib_module_names else name
        files[root / "reference" / f"{module}.py"] = render("authoring/templates/reference.py.jinja", name=name)
    return _write(files), f"write the solution and its cases, add `{name} = 10` to a manifest, then grade verify"


def _root() -> Path:
    root = course_around(Path.cwd())
    if root is None:
        raise Refusal("This is not inside a course folder. Start one with `grade new course NAME`, and go there.")
    return root


def _write(files: dict[Path, str]) -> list[Path]:
    for path in files:
        if path.exists():
            raise Refusal(f"{path} already exists, so nothing was written.")
    for path, text in files.items():
        storage.write(path, text)
    return list(files)
