"""Lets this process import a course's code, and then forget it."""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from grader.formats import storage


class _SavedText(SourceFileLoader):
    """Reads a file in whichever encoding it was saved, as the handout's copy is read, and writes no bytecode."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(storage.read_text(Path(self.path)), self.path, "exec", dont_inherit=True)


class CourseImports(MetaPathFinder):
    """While it is entered, the course's names mean the course's files, whatever else was imported under them."""

    def __init__(self, reference: dict[str, Path], assignments: list[Path]) -> None:
        """`reference` has the file of each module. Helper modules lie in the `assignments`, and later ones win."""
        self._reference, self._assignments = reference, assignments
        self._helpers: dict[str, Path] = {}
        self._near: Path | None = None
        self._found: set[str] = set()
        self._depth = 0  # it may be entered again

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth > 1:
            return
        tops = {name.partition(".")[0] for name in self._reference}
        self._displaced = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in tops}
        self._wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        self._near = None
        self._choose_helpers(self._assignments)
        sys.meta_path.insert(0, self)

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if self._depth:
            return
        sys.meta_path.remove(self)
        sys.dont_write_bytecode = self._wrote_bytecode
        while self._found:
            sys.modules.pop(self._found.pop(), None)
        sys.modules.update(self._displaced)

    def prefer(self, assignment: Path) -> None:
        """Where helper modules share a name, take this folder's, or else its course's."""
        if assignment != self._near:
            self._near = assignment
            self._choose_helpers(
                sorted(self._assignments, key=lambda each: (each == assignment, each.parent == assignment.parent))
            )

    def _choose_helpers(self, folders: list[Path]) -> None:
        helpers = {path.stem: path for folder in folders for path in folder.glob("*.py")}
        helpers |= {path.parent.name: path for folder in folders for path in folder.glob("*/__init__.py")}
        if helpers != self._helpers:
            for name in self._found - self._reference.keys():
                sys.modules.pop(name, None)
        self._helpers = helpers

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        file = self._reference.get(name) or self._helpers.get(name)
        is_package = any(other.startswith(f"{name}.") for other in self._reference)
        if file or is_package or name.partition(".")[0] in self._found:
            self._found.add(name)
        if file:
            return importlib.util.spec_from_file_location(name, file, loader=_SavedText(name, str(file)))
        return ModuleSpec(name, None, is_package=True) if is_package else None
