"""Writes brought code where a stub was, in a script or a notebook."""

import ast
import json
import textwrap
from pathlib import Path

from grader.formats import storage
from grader.student.saving import saved_like
from grader.worker.loader import magics
from grader.worker.loader.parsing import Broken, parse


def replaced(path: Path, task: str, code: list[str], handed_out: str) -> bytes | None:
    """The file with this code in place of the task's stub. None if that cannot be found or read."""
    if not path.is_file():
        return None
    if path.suffix == ".py":
        source = _source_with(task, code, handed_out, storage.read_text(path), cells_above=[])
        return saved_like(path.read_bytes(), source) if source else None
    try:
        notebook = json.loads(storage.read_text(path))
        cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
        sources = ["".join(cell["source"]) for cell in cells]
        for cell in reversed(cells):
            if source := _source_with(task, code, handed_out, sources.pop(), cells_above=sources):
                cell["source"] = source.splitlines(keepends=True)
                return storage.saved_notebook(notebook)
    except (ValueError, KeyError, TypeError):
        return None
    return None


def _source_with(task: str, code: list[str], handed_out: str, source: str, cells_above: list[str]) -> str | None:
    """`source` with this code where the stub was, leaving out the statements that stand above the stub already."""
    try:
        nodes = ast.parse(source).body
    except SyntaxError:
        return None
    stub = _definition_of(task, nodes)
    if stub is None:
        return None
    above = [node for node in nodes if node.lineno < stub.lineno]
    for cell in cells_above:
        above += [node for node in parse(magics.python_of_cell(cell)) if not isinstance(node, Broken)]
    present = {ast.unparse(node) for node in above} | {line for node in above for line in _single_imports(node)}
    parts = [text for text in code if ast.unparse(ast.parse(text)) not in present]
    brought = "\n\n\n".join(parts)
    lines, span = source.split("\n"), lines_of(stub)
    lines[span] = [*_as_comments(lines[span], leaving_out=f"{handed_out}\n{brought}"), brought]
    return "\n".join(lines)


def _definition_of(task: str, nodes: list[ast.stmt]) -> ast.FunctionDef | ast.ClassDef | None:
    """The last, which is the one that counts."""
    definitions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == task]
    return definitions[-1] if definitions else None


def lines_of(statement: ast.stmt) -> slice:
    parts = [statement, *getattr(statement, "decorator_list", [])]
    return slice(min(part.lineno for part in parts) - 1, statement.end_lineno)


def _as_comments(stub: list[str], leaving_out: str) -> list[str]:
    """Whatever the student wrote in a stub: comments, notes in its docstring, or a changed signature."""
    known = {"", *(line.strip() for line in leaving_out.split("\n"))}
    own = "\n".join(line for line in stub if line.strip() not in known)
    return [line if line.startswith("#") else f"# {line}" for line in textwrap.dedent(own).splitlines()]


def _single_imports(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [ast.unparse(ast.ImportFrom(node.module, [alias], node.level)) for alias in node.names]
    return []
