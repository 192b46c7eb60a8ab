"""Cuts out of a hand-in just the statements that one answer needs, from any cell or file."""

import ast
import builtins
import copy
import marshal
import math
import re
import sys
from collections.abc import Callable
from pathlib import PurePosixPath
from types import CodeType

from grader.formats.protocol import Program
from grader.handin import names, statements
from grader.handin.definitions import Found
from grader.handin.documents import Document, Statement
from grader.handin.statements import Broken
from grader.handin.template import Template

MAX_STEPS = 20_000
_NEVER_LOCAL = sys.stdlib_module_names | {"grader", "numpy", "torch"}
_COPY_MARK = re.compile(r"(-\d+| ?\(\d+\))$")  # what browsers and Canvas add to a file's name


class Unusable(Exception):
    """A statement that the answer needs is not valid Python."""

    def __init__(self, statement: Statement, line: int, message: str) -> None:
        super().__init__(statement.quote(line, message))
        self.cell, self.line = statement.cell, line


class Slice:
    """Follows names from a starting point, as a run from top to bottom would have bound them."""

    def __init__(
        self, label: str, documents: list[Document], template: Template, answer_to: Callable[[str], Found | None]
    ) -> None:
        self.label = label
        self.documents = documents
        self.template = template
        self.answer_to = answer_to
        self.statements: dict[Statement, Document] = {}
        self.packages: set[str] = set()  # what it imports from outside the hand-in and the handout
        self._code: dict[Document, dict[object, tuple[float, CodeType]]] = {}
        self._whole: set[Document] = set()  # those imported as modules, of which attributes are used
        self._hoisted: set[Statement] = set()
        self._attributes: set[str] = set()
        self._queue: list[tuple[Document, str, float]] = []
        self._seen: set[tuple[Document, str, float]] = set()

    def add(self, document: Document, statement: Statement, name: str) -> None:
        """Take in one definition and all that it needs."""
        self._seen.add((document, name, math.inf))
        self._include(document, statement, name, statement.position, math.inf)
        while self._queue:
            while self._queue:
                if len(self._seen) > MAX_STEPS:
                    raise Unusable(statement, statement.line, "it depends on too many other statements")
                self._resolve(*self._queue.pop())
            for module in self._whole:
                for attribute in self._attributes & module.bindings.keys():
                    self._need(module, attribute, math.inf)

    def program(self, document: Document, name: str) -> Program:
        modules = {
            self._module(each): [marshal.dumps(code) for _, code in sorted(found.values(), key=lambda pair: pair[0])]
            for each, found in list(self._code.items())
        }
        sources = {statement.cell.label: statement.cell.source for statement in self.statements}
        return Program(name, self._module(document), modules, sources)

    def shape(self) -> frozenset[str]:
        """Equal for two copies of one answer, whatever their layout and however they import."""
        nodes = (statement.node for statement in self.statements)
        return frozenset(
            statements.shape_of(node) for node in nodes if not isinstance(node, Broken | ast.Import | ast.ImportFrom)
        )

    def _module(self, document: Document) -> str:
        self._code.setdefault(document, {})
        return f"_{self.label}_{self.documents.index(document)}"

    def _need(self, document: Document, name: str, at: float) -> None:
        if (document, name, at) not in self._seen:
            self._seen.add((document, name, at))
            self._queue.append((document, name, at))

    def _resolve(self, document: Document, name: str, at: float) -> None:
        """Include whatever gives `name` its value just before position `at`."""
        found = document.bindings.get(name, [])
        # A broken statement, or one under the main guard, counts only if nothing else will do.
        found = [each for each in found if not isinstance(each.node, Broken)] or found
        found = [each for each in found if not each.guarded] or found
        if name in self.template.tasks and (answer := self.answer_to(name)):
            if answer.document is document:
                found = [each for each in found if each.position <= answer.statement.position]
            elif all(not isinstance(each.node, Broken) and statements.is_stub(each.node) for each in found):
                self._need(answer.document, name, math.inf)
                return self._supply(document, name, f"from {self._module(answer.document)} import {name}")
        earlier = [each for each in found if each.position < at]
        if earlier:
            self._include_history(document, name, earlier, at)
        elif found and not hasattr(builtins, name):
            if found[-1] not in self._hoisted:  # the cells were run out of order
                self._hoisted.add(found[-1])
                self._include(document, found[-1], name, at - 1e-3, at - 1e-3)
        else:
            self._resolve_unbound(document, name)
        return None

    def _include_history(self, document: Document, name: str, earlier: list[Statement], at: float) -> None:
        first = len(earlier) - 1
        while first and isinstance(earlier[first].node, (ast.Import, *names.BRANCHING)):
            first -= 1  # a branch may not bind it, and `import a.b` adds to `import a.c`
        chosen = earlier[first:]
        if isinstance(earlier[-1].node, ast.Import):
            chosen = [each for each in chosen if _imports_same(each.node, earlier[-1].node)]
        else:
            chosen += [each for each in document.alterations.get(name, []) if chosen[0].position < each.position < at]
        for statement in chosen:
            self._include(document, statement, name, statement.position, at)

    def _resolve_unbound(self, document: Document, name: str) -> None:
        for star in document.bindings.get("*", []):
            if not isinstance(star.node, ast.ImportFrom):
                continue
            if local := self._local(document, star.node.module or ""):
                if name in local.bindings:
                    self._need(local, name, math.inf)
                    return self._supply(document, name, f"from {self._module(local)} import {name}")
            else:
                self._supply(document, star, f"try:\n {ast.unparse(star.node)}\nexcept ImportError:\n pass")
        if not hasattr(builtins, name) and name in self.template.imports:
            self._supply(document, name, ast.unparse(self.template.imports[name]))
        return None

    def _supply(self, document: Document, key: object, source: str) -> None:
        self._code.setdefault(document, {})[key] = -1.0, compile(source, "<import>", "exec")

    def _include(self, document: Document, statement: Statement, name: str, order: float, at: float) -> None:
        node = statement.node
        if isinstance(node, Broken):
            raise Unusable(statement, node.line, node.message)
        if isinstance(node, ast.ClassDef) and (home := self.template.home_of_class(node)):
            return self._supply(document, name, f"from {home} import {name}")  # so that isinstance agrees
        try:
            if isinstance(node, names.BRANCHING):
                node = names.pruned(node, name)
            parts = list(ast.walk(node))
            self._attributes.update(part.attr for part in parts if isinstance(part, ast.Attribute))
            if any(isinstance(part, ast.Import | ast.ImportFrom) for part in parts):
                node = _Imports(self, document).visit(copy.deepcopy(node))
            code = names.compiled(node, statement.cell.label)
        except SyntaxError as error:
            raise Unusable(statement, error.lineno or statement.line, error.msg) from None
        self.statements[statement] = document
        key = (statement, name) if isinstance(statement.node, names.BRANCHING) else statement
        placed = self._code.setdefault(document, {})
        placed[key] = min(order, placed[key][0]) if key in placed else order, code
        for read, is_later in names.reads(code):
            self._need(document, read, at if is_later else order)
        if isinstance(node, ast.AugAssign):
            self._need(document, name, order)
        return None

    def _local(self, importer: Document, dotted: str) -> Document | None:
        """The hand-in's file that `import dotted` means: the nearest of that name."""
        if not dotted or dotted.partition(".")[0] in _NEVER_LOCAL:
            return None
        wanted = dotted.split(".")
        here = PurePosixPath(importer.path).parent.parts

        def closeness(document: Document) -> tuple[int, bool, int, int]:
            parts = _module_parts(document.path)
            shared = sum(a == b for a, b in zip(here, parts, strict=False))
            return document.standing, parts[-len(wanted) :] == wanted, shared, -len(document.path)

        named = [
            each for each in self.documents if each is not importer and _module_parts(each.path)[-1:] == wanted[-1:]
        ]
        return max(named, key=closeness, default=None)

    def redirect(self, importer: Document, module: str, name: str | None) -> str | None:
        """The module that stands for an import of the student's own file, or None to leave it alone."""
        local = self._local(importer, module)
        if local is None and name in self.template.tasks and (answer := self.answer_to(name or "")):
            local = answer.document if answer.document is not importer else None
        if local is None:
            if module.partition(".")[0] not in self.template.documents:
                self.packages.add(module.partition(".")[0])
            return None
        if name is None:
            self._whole.add(local)
        else:
            self._need(local, name, math.inf)
        return self._module(local)

    def has_file(self, importer: Document, module: str) -> bool:
        return self._local(importer, module) is not None


def _imports_same(node: ast.stmt | Broken, last: ast.Import) -> bool:
    plain = isinstance(node, ast.Import) and not node.names[0].asname and not last.names[0].asname
    return plain or node is last


def _module_parts(path: str) -> list[str]:
    *folders, file = PurePosixPath(path).parts
    stem = _COPY_MARK.sub("", file.removesuffix(".txt").removesuffix(".py").removesuffix(".ipynb"))
    return folders if stem == "__init__" else [*folders, stem]


class _Imports(ast.NodeTransformer):
    """Points imports of the student's own files at their slices."""

    def __init__(self, owner: Slice, document: Document) -> None:
        self.owner, self.document = owner, document

    def visit_Try(self, node: ast.Try) -> ast.AST:
        """An import that is only tried need not be there."""
        required = set(self.owner.packages)
        self.generic_visit(node)
        self.owner.packages = required
        return node

    def visit_Import(self, node: ast.Import) -> ast.stmt:
        return _together([self._import(alias.name, alias.asname) for alias in node.names], node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        lines = []
        for alias in node.names:
            inner = f"{node.module}.{alias.name}" if node.module else alias.name
            is_file = self.owner.has_file(self.document, inner) and alias.name not in self.owner.template.tasks
            if is_file and not self.owner.has_file(self.document, node.module or "") or not node.module:
                lines.append(self._import(inner, alias.asname or alias.name))
            else:
                module = self.owner.redirect(self.document, node.module, alias.name) or node.module
                lines.append(f"from {module} import {ast.unparse(alias)}")
        return _together(lines, node)

    def _import(self, module: str, alias: str | None) -> str:
        local = self.owner.redirect(self.document, module, None)
        if local is None:
            return f"import {module} as {alias}" if alias else f"import {module}"
        first, *inner = [alias] if alias else module.split(".")
        value = f"__import__({local!r})"
        for part in reversed(inner):
            value = f"__import__('types').SimpleNamespace({part}={value})"
        return f"{first} = {value}"


def _together(lines: list[str], original: ast.stmt) -> ast.stmt:
    """These lines as one statement, in the place of `original`."""
    node = ast.parse(f"if True: {'; '.join(lines)}").body[0]
    for part in ast.walk(node):
        ast.copy_location(part, original)
    return node
