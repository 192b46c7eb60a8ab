"""The global names in a top-level statement.

These never decide what runs. They tell which statements an answer depends on, so that those get a
larger budget, and so that feedback can point at one that was not run.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass
class Uses:
    """What a statement does with global names, counting the bodies of any functions that it defines."""

    reads: set[str] = field(default_factory=set)
    attributes: set[tuple[str, str]] = field(default_factory=set)  # ("np", "max") for np.max
    writes: set[str] = field(default_factory=set)  # x[k] = v, x.a = v, or x = v after `global x`
    handles: set[str] = field(default_factory=set)  # x.method() or function(x), either of which may change x
    import_lines: set[tuple[str, int]] = field(default_factory=set)  # each module that it imports, and where

    @property
    def imports(self) -> set[str]:
        return {module for module, _ in self.import_lines}


def _own_parts(node: ast.stmt) -> list[ast.AST]:
    """Of an `if`, `try` or `with`, just the header: what is inside is statements of its own."""
    if isinstance(node, ast.If):
        return [node.test]
    if isinstance(node, ast.With):
        return list(node.items)
    return [] if isinstance(node, ast.Try) else [node]


def _stored(node: ast.AST) -> Iterator[str]:
    """The names that a node sets in the scope where it stands."""
    if isinstance(node, Definition):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, ast.Lambda | _Comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _stored(child)


def bound_by(node: ast.stmt) -> set[str]:
    return {name for part in _own_parts(node) for name in _stored(part)}


def uses_of(node: ast.stmt) -> Uses:
    visitor = _Visitor()
    for part in _own_parts(node):
        visitor.visit(part)
    if isinstance(node, ast.For):  # its own counter does not come from any other statement
        visitor.uses.reads -= set(_stored(node.target))
    return visitor.uses


def _root(expression: ast.expr) -> str:
    while isinstance(expression, ast.Attribute | ast.Subscript):
        expression = expression.value
    return expression.id if isinstance(expression, ast.Name) else ""


class _Visitor(ast.NodeVisitor):
    def __init__(self) -> None:
        self.uses = Uses()
        self._local: set[str] = set()

    def _add(self, names: set[str], name: str) -> None:
        if name and name not in self._local:
            names.add(name)

    def _visit_scope(self, node: ast.AST, own_names: set[str]) -> None:
        outer = self._local
        self._local = outer | own_names
        self.generic_visit(node)
        self._local = outer

    def _visit_function(self, node: _Function) -> None:
        own = {name for child in ast.iter_child_nodes(node) for name in _stored(child)}
        own |= {part.arg for part in ast.iter_child_nodes(node.args) if isinstance(part, ast.arg)}
        for default in filter(None, [*node.args.defaults, *node.args.kw_defaults]):
            self.visit(default)  # `gamma=gamma` reads the global
        self._visit_scope(node, own)

    def _visit_comprehension(self, node: _Comprehension) -> None:
        self._visit_scope(node, {name for each in node.generators for name in _stored(each.target)})

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = _visit_function
    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_comprehension

    def visit_arg(self, node: ast.arg) -> None:
        """Its annotation is never evaluated."""

    def visit_Global(self, node: ast.Global) -> None:
        self._local = self._local - set(node.names)
        self.uses.writes.update(node.names)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._add(self.uses.reads, node.id)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if _root(node) not in self._local:
            self.uses.attributes.add((_root(node), node.attr))
        self._visit_part(node)

    def _visit_part(self, node: ast.Attribute | ast.Subscript) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._add(self.uses.writes, _root(node))
        self.generic_visit(node)

    visit_Subscript = _visit_part

    def visit_Call(self, node: ast.Call) -> None:
        if isinstance(node.func, ast.Attribute):
            self._add(self.uses.handles, _root(node.func))
        for argument in [*node.args, *(keyword.value for keyword in node.keywords)]:
            self._add(self.uses.handles, _root(argument))
        self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> None:
        self._add_imports(node, [alias.name for alias in node.names])

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self.uses.reads.update(alias.name for alias in node.names if alias.name != "*")
        self._add_imports(node, [node.module] if node.module else [alias.name for alias in node.names])

    def _add_imports(self, node: ast.stmt, modules: list[str]) -> None:
        self.uses.import_lines.update((module, getattr(node, "lineno", 0)) for module in modules)
