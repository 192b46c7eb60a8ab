"""Spells out `from module import *` and `%run module.py`, which set names without saying which."""

import ast
import importlib
import sys
from collections.abc import Collection
from pathlib import PurePosixPath

from grader.formats.programs import Document
from grader.worker.loader import names
from grader.worker.loader.parsing import Broken
from grader.worker.loader.statements import statements_of


def starred_module(node: ast.AST | Broken) -> str | None:
    match node:
        case ast.ImportFrom(module, [ast.alias("*")]):
            return module
        case ast.Expr(ast.Call(ast.Attribute(attr="run_line_magic"), [ast.Constant("run"), ast.Constant(str(line))])):
            return next((PurePosixPath(word).stem for word in line.split() if not word.startswith("-")), None)
    return None


class StarImports:
    def __init__(self, documents: list[Document], packages: Collection[str]) -> None:
        """Only the standard library and `packages` are ever imported to see what they hold."""
        self._documents, self._packages = documents, {*packages, *sys.stdlib_module_names}

    def spelt_out(self, module: str, within: tuple[str, ...] = ()) -> list[ast.stmt]:
        """One import for each name."""
        file = f"/{module.replace('.', '/')}.py"
        document = next((each for each in self._documents if f"/{each.path}".endswith(file)), None)
        if document is None:
            return [_import_of(name, module) for name in self._public_names(module)]
        imports: list[ast.stmt] = []
        for statement in statements_of(document) if module not in within else []:
            if inner := starred_module(statement.node):
                imports += self.spelt_out(inner, (*within, module))
            elif isinstance(statement.node, ast.Import | ast.ImportFrom):
                imports.append(statement.node)
            else:
                bound = {name for part in statement.walk() for name in part.binds}
                imports += [_import_of(name, module) for name in sorted(bound)]
        return [each for each in imports if not any(name.startswith("_") for name in names.bound_by(each))]

    def _public_names(self, module: str) -> list[str]:
        if module.partition(".")[0] not in self._packages:
            return []
        try:
            loaded = importlib.import_module(module)
        except ImportError:
            return []
        return list(getattr(loaded, "__all__", [name for name in vars(loaded) if not name.startswith("_")]))


def _import_of(name: str, module: str) -> ast.stmt:
    return ast.parse(f"from {module} import {name}").body[0]
