"""The modules and data files of a course's `reference/` folder.

A *chapter* is a folder in there that only sorts the files. What it holds is named as if it lay in `reference/` itself.
"""

import ast
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grader.authoring.sources import markers
from grader.errors import Refusal
from grader.formats import storage

_RESERVED = sys.stdlib_module_names | {"grader", "numpy", "torch", "gymnasium"}


@dataclass
class Module:
    reference: Path  # the reference/ that holds it
    path: Path
    file: str  # its path in its chapter, or else in `reference`
    source: str

    @property
    def is_in_a_chapter(self) -> bool:
        return self.path != self.reference / self.file

    @property
    def name(self) -> str:
        return self.file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    @cached_property
    def blocks(self) -> list[markers.SolutionBlock]:
        markers.refuse_foreign(self.source, self.path)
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


def _files(reference: Path, chapters: Sequence[str]) -> dict[str, Path]:
    """Each file but the READMEs, by its path in its chapter."""
    folders = [reference, *(reference / chapter for chapter in chapters)]
    found: dict[str, Path] = {}
    for path in sorted(reference.rglob("*")):
        is_litter = any(part.startswith(".") or part == "__pycache__" for part in path.relative_to(reference).parts)
        if is_litter or not path.is_file() or path.name.endswith((".pyc", "README.md")):
            continue
        nearest = next(folder for folder in path.parents if folder in folders)
        file = path.relative_to(nearest).as_posix()
        if file in found and file != "__init__.py":
            raise Refusal(f"{found[file]} and {path} would both be {file} in a handout. Rename one.")
        found[file] = path
    return dict(sorted(found.items()))


def modules_in(reference: Path, chapters: Sequence[str]) -> Iterator[Module]:
    for file, path in _files(reference, chapters).items():
        parts = file.removesuffix(".py").split("/")
        if file.endswith(".py") and all(part.isidentifier() for part in parts) and file != "__init__.py":
            if parts[0] in _RESERVED:
                raise Refusal(f"{path} would hide the library {parts[0]}. Give it another name.")
            yield Module(reference, path, file, storage.read_text(path))


def data_in(reference: Path, chapters: Sequence[str]) -> dict[str, Path]:
    return {file: path for file, path in _files(reference, chapters).items() if not file.endswith(".py")}
