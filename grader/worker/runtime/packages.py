"""Answers a student's import of a library that the runtime does not provide, whether or not it is installed here."""

import ast
from functools import reduce
from typing import Any

from grader.worker.runtime.loggers import working_parts
from grader.worker.runtime.stand_ins import StandIn

_CATCHES_IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}

_packages: dict[str, StandIn] = {}


def stand_in_for(module: str) -> Any:
    package, *inside = module.split(".")
    if package not in _packages:
        _packages[package] = StandIn(package)
        for name, part in working_parts().items():
            owner, _, attribute = name.rpartition(".")
            if owner.partition(".")[0] == package:
                setattr(stand_in_for(owner), attribute, part)
    return reduce(getattr, inside, _packages[package])


def lines_with_a_fallback(statement: ast.stmt) -> set[int]:
    """The lines at which an ImportError would be caught. A program that is ready for one should get one."""
    lines: set[int] = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Try):
            is_ready = any(handler.type is None or _names_import_error(handler.type) for handler in node.handlers)
        elif isinstance(node, ast.With):  # contextlib.suppress
            is_ready = any(_names_import_error(item) for item in node.items)
        else:
            continue
        if is_ready:
            lines.update(range(node.lineno, (node.body[-1].end_lineno or 0) + 1))
    return lines


def _names_import_error(node: ast.AST) -> bool:
    return any(isinstance(part, ast.Name) and part.id in _CATCHES_IMPORT_ERRORS for part in ast.walk(node))
