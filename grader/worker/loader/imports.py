"""How a student's `import` finds the student's own files.

Python's own search runs on the scratch copy. Two things are added to it. A file that it misses is looked
for in the whole hand-in, since uploads get moved and renamed. And the student's edited copy of one of the
course's modules is imported under another name, since the probes and the training use the course's own.
"""

import builtins
import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import FileFinder, ModuleSpec
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

from grader.formats.programs import Cell, Document
from grader.worker.loader.scratch import FOLDER, ScratchCopy

MARK = "__student__"  # a name that every namespace of the student's has
_EDITED = "your_"
_COPY_MARK = re.compile(r"(-\d+| ?\(\d+\))$")  # what browsers and Canvas add to a file's name
_BESIDE_THE_STANDARD_LIBRARY = re.compile(r"lib-dynload|DLLs|python\d+t?\.zip")
_NEVER_THE_STUDENTS = sys.stdlib_module_names | {"grader", "numpy", "torch"}


class Imports(MetaPathFinder, Loader):
    def __init__(self, copy: ScratchCopy, course: dict[str, str], run: Callable[[Document, ModuleType], None]) -> None:
        """`course` has the source of the course's modules, and `run` runs a document in a module."""
        self._copy, self._course, self._run = copy, course, run
        self._own_modules: set[str] = set()
        self._entry: Document | None = None  # None while the lab runs the reference
        self._library_path = list(sys.path)
        self._python_import = builtins.__import__
        builtins.__import__ = self._import  # type: ignore[assignment]
        sys.path_hooks.insert(0, self._finder_for_folder)
        sys.meta_path.append(self)

    def begin(self, entry: Document) -> None:
        """Forget any other program's modules, and stand where `python entry` would."""
        self._entry = entry
        for name in self._own_modules:
            sys.modules.pop(name, None)
        folder = self._copy.path_of(entry.path).parent
        os.chdir(folder if folder.is_dir() else self._copy.root)
        # After the standard library, which the worker itself still imports from, and before any package.
        standard = [path for path in self._library_path if _is_standard_library(path)]
        packages = [path for path in self._library_path if path not in standard]
        sys.path[:] = [*standard, os.getcwd(), *packages, str(self._copy.root.parent)]

    def package_of(self, document: Document) -> str:
        return ".".join(self._copy.path_of(document.path).parent.relative_to(self._copy.root.parent).parts)

    def document_named(self, module: str) -> Document | None:
        """The file of the hand-in that `import module` means: the nearest of that name."""
        wanted = tuple(module.split("."))
        if self._entry is None or wanted[0] in _NEVER_THE_STUDENTS:
            return None
        here = PurePosixPath(self._entry.path).parent.parts

        def closeness(document: Document) -> tuple[object, ...]:
            parts = _module_parts(document.path)
            shared_folders = sum(a == b for a, b in zip(here, parts, strict=False))
            is_in_the_copy = self._copy.document_at(str(self._copy.path_of(document.path))) is document
            is_exact = parts[-len(wanted) :] == wanted
            return not document.is_notebook, document.standing, is_exact, shared_folders, is_in_the_copy

        named = [each for each in self._copy.work.documents if _module_parts(each.path)[-1:] == wanted[-1:]]
        if module in self._course:
            named = [each for each in named if not each.is_notebook]  # a handout's notebook may share its name
        return named[0] if len(named) == 1 else max(named, key=closeness, default=None)

    def is_outside(self, module: str) -> bool:
        """Whether this is a library, and no module of the student's or of the course's."""
        top = module.partition(".")[0]
        if top == FOLDER:
            return False
        is_the_courses = any(name.partition(".")[0] == top for name in self._course)
        is_own = any(top in _module_parts(each.path) for each in self._copy.work.documents)
        return not is_the_courses and (top in _NEVER_THE_STUDENTS or not (is_own or self._has_written(top)))

    def _has_written(self, module: str) -> bool:
        """Whether the program has made a file of that name as it ran."""
        folders = [Path(os.path.abspath(each)) for each in sys.path]
        return any(each.is_relative_to(self._copy.root.parent) and (each / f"{module}.py").exists() for each in folders)

    def is_unedited(self, module: str, document: Document) -> bool:
        return document.text.strip() == self._course.get(module, "").strip() and module in self._course

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        if level == 0 and isinstance(globals, dict) and MARK in globals:
            document = self.document_named(name) if name in self._course and "." not in name else None
            if document and not self.is_unedited(name, document):
                name = _EDITED + name
        return self._python_import(name, globals, locals, fromlist, level)

    def _finder_for_folder(self, folder: str) -> FileFinder:
        if not Path(os.path.abspath(folder)).is_relative_to(self._copy.root.parent):
            raise ImportError("not a folder of the hand-in")
        return FileFinder(os.path.abspath(folder), (lambda name, path: self, [".py"]))  # type: ignore[arg-type]

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """The last resort, after Python's own search has failed."""
        if path is not None and not any(folder.startswith(str(self._copy.root.parent)) for folder in path):
            return None  # a part of some library
        plain = name.removeprefix(_EDITED) if name.removeprefix(_EDITED) in self._course else name
        document = self.document_named(plain)
        if document is None:
            return self._folder_spec(name)
        file = self._copy.path_of(document.path)
        spec = ModuleSpec(name, self, origin=str(file), loader_state=document)
        if file.name == "__init__.py":
            spec.submodule_search_locations = [str(file.parent)]
        return spec

    def _folder_spec(self, name: str) -> ModuleSpec | None:
        for document in self._copy.work.documents:
            for folder in self._copy.path_of(document.path).parents:
                if folder.name == name and folder.is_relative_to(self._copy.root):
                    spec = ModuleSpec(name, None, is_package=True)
                    spec.submodule_search_locations = [str(folder)]
                    return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ and module.__spec__.origin
        self._own_modules.add(module.__name__)
        module.__file__ = module.__spec__.origin
        self._run(module.__spec__.loader_state or self.document_at(module.__file__), module)

    def document_at(self, path: str) -> Document:
        """The hand-in's file at this place in the copy, or one that its code has written there."""
        if document := self._copy.document_at(path):
            return document
        name = os.path.relpath(path, self._copy.root)
        return Document(name, [Cell(name, None, Path(path).read_text(encoding="utf-8"))])


def _is_standard_library(path: str) -> bool:
    return path == os.path.dirname(os.__file__) or bool(_BESIDE_THE_STANDARD_LIBRARY.fullmatch(os.path.basename(path)))


@cache
def _module_parts(path: str) -> tuple[str, ...]:
    *folders, file = PurePosixPath(path).parts or [""]
    stem = _COPY_MARK.sub("", file.removesuffix(".txt").removesuffix(".py").removesuffix(".ipynb"))
    return tuple(folders) if stem == "__init__" else (*folders, stem)
