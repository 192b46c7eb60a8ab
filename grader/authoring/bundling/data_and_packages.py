"""What a handout needs beside its modules: data files of `reference/`, and packages."""

import ast
import importlib.metadata
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from grader.authoring.sources import markers
from grader.authoring.sources.course import Course
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.bundle import Bundle
from grader.formats.manifest import Manifest

MAX_DATA_BYTES = 8 * 2**20


def named_by(included: str, files: dict[str, Path]) -> list[str]:
    """The data files that an entry of `include` stands for: one file, or all in a folder."""
    return [name for name in files if f"{name}/".startswith(included.rstrip("/") + "/")]


def data_for(course: Course, include: list[str], modules: list[str]) -> dict[str, bytes]:
    """The files that these modules mention, and those that the manifest includes. Others may be private."""
    files = course.data_files
    text = "\n".join(course.modules[name].source for name in modules)
    names = {name for name, path in files.items() if path.suffix and _mentions(text, path.name)}
    names.update(name for included in include for name in named_by(included, files))
    if sum(files[name].stat().st_size for name in names) > MAX_DATA_BYTES:
        largest = max((files[name] for name in names), key=lambda path: path.stat().st_size)
        raise Refusal(f"A handout may hold {MAX_DATA_BYTES >> 20} MB of data files. The largest of these is {largest}.")
    return {name: files[name].read_bytes() for name in sorted(names)}


def handed_out(course: Course, include: list[str], modules: list[str]) -> dict[str, bytes]:
    """The data files of a handout. Nothing is taken out of them, so none may hold a marked solution or test."""
    data = data_for(course, include, modules)
    for name, content in data.items():
        if decoded := storage.decode(content):
            markers.refuse_marked(decoded[0], course.data_files[name])
    return data


def _mentions(text: str, file: str) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(file)}(?![\w-])", text) is not None


def import_names(manifest: Manifest) -> list[str]:
    """The names under which the manifest's packages are imported."""
    if isinstance(manifest.packages, dict):
        return list(manifest.packages.values())
    installed = importlib.metadata.packages_distributions() if manifest.packages else {}
    names = []
    for requirement in manifest.packages:
        project = _project(requirement)
        found = [name for name, projects in installed.items() if project in map(_project, projects)]
        names += sorted(name for name in found if name.isidentifier() and name[0] != "_") or [project]
    return names


def _project(requirement: str) -> str:
    """Its name alone, spelt in one way."""
    return re.sub(r"[-.]", "_", re.split(r"[^\w.-]", requirement)[0]).lower()


def missing_packages(course: Course, bundle: Bundle) -> Iterator[str]:
    """A sentence for each library that a module of the handout imports as it loads, and that students would lack."""
    available = {*bundle.packages, *sys.stdlib_module_names, "grader", *(name.split(".")[0] for name in course.modules)}
    for name in sorted(bundle.modules.keys() & course.modules.keys()):
        for node in ast.parse(course.modules[name].source).body:
            imported = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom):
                imported = [course.modules[name].absolute(node)]
            for package in sorted({each.split(".")[0] for each in imported} - available):
                yield f"{course.modules[name].file} imports {package}, which is not among the manifest's `packages`"
