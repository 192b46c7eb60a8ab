"""Keeps the cells `check("ID")` and `learn()` working after a student has given those names to something else."""

import ast
import inspect
from collections.abc import Collection
from typing import Any


class CallsOfTheKit(ast.NodeTransformer):
    """IPython passes each cell through it. Only a cell that is just such a call is changed."""

    def __init__(self, namespace: dict[str, Any], tasks: Collection[str]) -> None:
        self._namespace, self._tasks = namespace, tasks

    def visit_Module(self, cell: ast.Module) -> ast.Module:
        match cell.body:
            case [ast.Expr(ast.Call(func=ast.Name("check" | "learn" | "experiment" as name), keywords=[]) as call)]:
                if name in self._namespace and self._is_meant_for_the_kit(name, call.args):
                    call.func = ast.parse(f"__import__('grader.notebook').notebook.{name}", mode="eval").body
                    for part in ast.walk(call.func):
                        ast.copy_location(part, call)
        return cell

    def _is_meant_for_the_kit(self, name: str, arguments: list[ast.expr]) -> bool:
        """It is if it names a task, or if the student's own could not be called so."""
        match name, arguments:
            case "check", [ast.Constant(str(task)) | ast.Name(task)] if task in self._tasks:
                return isinstance(arguments[0], ast.Constant) or not self._accepts(name, 1)
            case ("check" | "learn", []) | ("experiment", [ast.Constant(str())]):
                return not self._accepts(name, len(arguments))
        return False

    def _accepts(self, name: str, count: int) -> bool:
        try:
            inspect.signature(self._namespace[name]).bind(*range(count))
        except (TypeError, ValueError):
            return False
        return True
