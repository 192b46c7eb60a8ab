"""A document as statements: the units that are run, passed over or left out."""

import __future__

import ast
import hashlib
import linecache
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from types import CodeType

from grader.formats.programs import Cell, Document
from grader.worker.loader import magics, names
from grader.worker.loader.parsing import Broken, parse
from grader.worker.runtime import packages

# A statement inside one of these is a unit of its own. A loop is one unit, with all that it holds.
COMPOUND = (ast.If, ast.Try, ast.With)


@dataclass(eq=False)
class Statement:
    document: Document
    cell: Cell
    node: ast.stmt | Broken
    key: str
    text: str  # as it was typed. Nothing says where a broken one ends, so it has its whole cell
    inner: "dict[ast.stmt, Statement]" = field(default_factory=dict)  # those directly inside a compound statement

    @property
    def line(self) -> int:
        return self.node.line if isinstance(self.node, Broken) else self.node.lineno

    @property
    def place(self) -> str:
        return f"{self.cell.label}, line {self.line}"

    @property
    def first_line(self) -> str:
        return linecache.getline(self.cell.label, self.line).strip()[:200]

    @cached_property
    def binds(self) -> set[str]:
        """The global names that it sets outright."""
        if isinstance(self.node, Broken):
            return set(self.node.names)
        try:
            return names.bound_by(self.node)
        except RecursionError:  # it is nested too deeply to tell
            return set()

    @cached_property
    def uses(self) -> names.Uses:
        try:
            return names.Uses() if isinstance(self.node, Broken) else names.uses_of(self.node)
        except RecursionError:
            return names.Uses()

    @cached_property
    def lines_with_a_fallback(self) -> set[int]:
        return set() if isinstance(self.node, Broken) else packages.lines_with_a_fallback(self.node)

    def holds_line(self, line: int) -> bool:
        return not isinstance(self.node, Broken) and self.line <= line <= (self.node.end_lineno or self.line)

    def walk(self) -> Iterator["Statement"]:
        yield self
        for statement in self.inner.values():
            yield from statement.walk()

    def compiled(self, node: ast.stmt | ast.expr) -> CodeType:
        """Annotations are never evaluated, so a name that only they use need not exist. Raises SyntaxError."""
        tree = ast.Expression(node) if isinstance(node, ast.expr) else ast.Module([node], [])
        mode = "eval" if isinstance(node, ast.expr) else "exec"
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            code: CodeType = compile(tree, self.cell.label, mode, __future__.annotations.compiler_flag, True)
        return code


def blocks(node: ast.stmt) -> Iterator[tuple[ast.AST, str]]:
    """Each list of statements in a compound statement, as its owner and the name of the field."""
    for owner in [node, *getattr(node, "handlers", [])]:
        for name in ("body", "orelse", "finalbody"):
            if getattr(owner, name, None):
                yield owner, name


def remember_source(file: str, source: str) -> None:
    """Let tracebacks and debuggers show the source."""
    linecache.cache[file] = (len(source), None, [line + "\n" for line in source.split("\n")], file)


def statements_of(document: Document, minor: int = sys.version_info.minor, by_method: bool = False) -> list[Statement]:
    """As `parse` would read them."""
    seen: Counter[str] = Counter()

    def as_statement(cell: Cell, lines: list[str], node: ast.stmt | Broken) -> Statement:
        text = _text_of(node, lines)
        seen[text] += 1
        key = hashlib.sha256(repr((document.path, text, seen[text])).encode()).hexdigest()[:16]
        statement = Statement(document, cell, node, key, cell.source if isinstance(node, Broken) else text)
        if isinstance(node, COMPOUND):
            for owner, name in blocks(node):
                parts = [part for each in getattr(owner, name) for part in _apart(each)]
                setattr(owner, name, parts)
                statement.inner.update({part: as_statement(cell, lines, part) for part in parts})
        return statement

    statements = []
    for cell, source in _python_in(document):
        remember_source(cell.label, source)
        lines = source.split("\n")
        for node in parse(source, minor, by_method):
            parts = [node] if isinstance(node, Broken) else _apart(node)
            statements += [as_statement(cell, lines, part) for part in parts]
    return statements


def _python_in(document: Document) -> Iterator[tuple[Cell, str]]:
    if document.is_notebook:
        yield from ((cell, magics.python_of_cell(cell.source)) for cell in document.cells)
    elif not document.writer:
        yield document.cells[0], document.text
    else:
        yield from _written_cells(document)


def _written_cells(document: Document) -> Iterator[tuple[Cell, str]]:
    """Each cell of a written file under its own number, unless it continues the definition before it."""
    pieces: list[tuple[Cell, str]] = []
    for cell in document.cells:
        if pieces and cell.source.lstrip("\n").startswith((" ", "\t")):
            pieces[-1] = pieces[-1][0], pieces[-1][1] + cell.source
        else:
            pieces.append((cell, "\n" + cell.source))  # the magic itself is line 1
    yield from pieces


def _text_of(node: ast.stmt | Broken, lines: list[str]) -> str:
    if isinstance(node, Broken):
        return node.message
    return "\n".join(lines[node.lineno - 1 : node.end_lineno])


def _apart(node: ast.stmt) -> list[ast.stmt]:
    """One statement for each imported name, so that a missing package costs only its own."""
    if isinstance(node, ast.Import):
        return [ast.copy_location(ast.Import([alias]), node) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [ast.copy_location(ast.ImportFrom(node.module, [alias], node.level), node) for alias in node.names]
    code = magics.exported_code(node)
    inner = [each for each in parse(code) if not isinstance(each, Broken)] if code else []
    for each in inner:
        for part in ast.walk(each):
            ast.copy_location(part, node)
    return [part for each in inner for part in _apart(each)] or [node]
