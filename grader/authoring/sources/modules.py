"""The modules and data files of a course's `reference/` folder."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grader.authoring.sources import markers
from grader.errors import Refusal
from grader.formats import storage

_RESERVED = sys.stdlib_module_names | {"grader", "numpy", "torch", "gymnasium"}


@dataclass
class Module:
    folder: Path  # the reference/ that holds it
    file: str  # its path in there, and in a handout
    source: str

    @property
    def path(self) -> Path:
        return self.folder / self.file

    @property
    def name(self) -> str:
        return self.file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    @cached_property
    def blocks(self) -> list[markers.SolutionBlock]:
        return markers.find_blocks(self.source, self.path)

    @cached_property
    def imports(self) -> set[str]:
        """The dotted name of all that it may import, with the packages around each and around itself."""
        _ = self.blocks  # which names the line of a syntax error
        names = {self.name}
        for node in ast.walk(ast.parse(self.source)):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names.update(f"{self.absolute(node)}.{alias.name}" for alias in node.names)
        return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}

    def absolute(self, node: ast.ImportFrom) -> str:
        """The module that a `from ... import` in this one means."""
        package = ".".join(self.file.split("/")[:-1])
        try:
            return importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        except ImportError:
            raise Refusal(f"{self.path}, line {node.lineno}: this relative import leaves its package.") from None


def _files(folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.is_file() and not any(part.startswith(".") or part == "__pycache__" for part in parts):
            yield "/".join(parts)


def modules_in(folder: Path) -> Iterator[Module]:
    for file in _files(folder):
        parts = file.removesuffix(".py").split("/")
        if file.endswith(".py") and all(part.isidentifier() for part in parts) and file != "__init__.py":
            if parts[0] in _RESERVED:
                raise Refusal(f"{folder / file} would hide the library {parts[0]}. Give it another name.")
            yield Module(folder, file, storage.read_text(folder / file))


def data_in(folder: Path) -> dict[str, Path]:
    return {file: folder / file for file in _files(folder) if not file.endswith((".py", ".pyc", "README.md"))}
