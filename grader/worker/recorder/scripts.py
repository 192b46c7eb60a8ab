"""Runs a whole script or notebook from top to bottom, in a scratch copy, with the packages that are installed."""

import ast
import builtins
import itertools
import os
import sys
from collections.abc import Callable
from importlib.machinery import FileFinder, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

import gymnasium

from grader.agents import seed_everything
from grader.formats.programs import Document
from grader.formats.runtime import CHANGE_NOTHING, ONLOOKERS, Runtime
from grader.formats.tape import TapeScript
from grader.worker.loader import magics, notebook_module
from grader.worker.loader.gate import Gate
from grader.worker.loader.imports import MARK
from grader.worker.loader.parsing import Broken
from grader.worker.loader.scratch import ScratchCopy
from grader.worker.loader.statements import Statement, statements_of


class Script:
    def __init__(self, request: TapeScript) -> None:
        self._folder = request.folder
        self.own_files = {cell.label for document in request.work.documents for cell in document.cells}
        self._copy, self._arguments = ScratchCopy(request.work), request.arguments
        self._document = request.work.documents[0]

    def run(self, passes_over: Callable[[Exception], bool]) -> None:
        """`passes_over` hears of a cell's error, and says whether the notebook may go on with its next cell."""
        path = self._copy.path_of(self._document.path)
        self._copy.place_files_written_by(self._document)
        os.chdir(path.parent if self._document.is_notebook else self._copy.path_of(self._folder))
        sys.path[:0] = [str(path.parent), os.getcwd()]
        sys.path_hooks.insert(0, self._finder_for)
        sys.argv = [self._document.path, *self._arguments]
        sys.modules["gym"] = gymnasium  # its last releases had Gymnasium's interface
        Gate(Runtime(["torch"]), _gets_a_stand_in, lambda file, line: False)
        main = sys.modules["__main__"] = ModuleType("__main__")
        main.__file__ = str(path)
        shell = magics.Shell(lambda file: self._run_file(Path(file), main))
        setattr(builtins, magics.SHELL, shell)
        if self._document.is_notebook:
            vars(builtins).update(get_ipython=lambda: shell, display=magics.display)
        seed_everything(0)
        notebook_module.install_inert()
        if self._document.is_notebook:
            _run_cells(self._document, main, passes_over)
        else:
            _run(self._document, main)

    def _run_file(self, path: Path, module: ModuleType) -> None:
        document = self._copy.document_at(str(path))
        if document is None:
            raise FileNotFoundError(f"{path.name} is not among the program's files")
        _run(document, module)

    def _finder_for(self, folder: str) -> FileFinder:
        """The program's own modules run as the script does, so that their lines are known too."""
        if not Path(os.path.abspath(folder)).is_relative_to(self._copy.root):
            raise ImportError("not a folder of the program")
        run_file = self._run_file

        class OwnLoader(SourceFileLoader):
            def exec_module(self, module: ModuleType) -> None:
                run_file(Path(self.path), module)

        return FileFinder(os.path.abspath(folder), (OwnLoader, [".py"]))


def _gets_a_stand_in(module: str) -> bool:
    """A plotter or a logger always does. A library such as pandas does if it is not installed."""
    package = module.partition(".")[0]
    is_missing = package in CHANGE_NOTHING and (package == "google" or not PathFinder.find_spec(package))
    return package in ONLOOKERS or is_missing


def _run(document: Document, module: ModuleType) -> None:
    vars(module)[MARK] = True
    statements = statements_of(document)
    for statement in sorted(statements, key=lambda each: not isinstance(each.node, Broken)):
        _run_statement(statement, module)


def _run_cells(notebook: Document, module: ModuleType, passes_over: Callable[[Exception], bool]) -> None:
    vars(module)[MARK] = True
    for _, statements in itertools.groupby(statements_of(notebook), key=lambda each: each.cell):
        try:
            for statement in statements:
                _run_statement(statement, module)
        except Exception as error:
            if not passes_over(error):
                raise


def _run_statement(statement: Statement, module: ModuleType) -> None:
    if isinstance(statement.node, Broken):
        raise SyntaxError(statement.node.message, (statement.cell.label, statement.line, 1, ""))
    exec(compile(ast.Module([statement.node], []), statement.cell.label, "exec"), vars(module))
