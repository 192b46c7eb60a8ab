"""Mechanical changes to a solution, each of which the checks ought to notice."""

import ast
import copy
from collections.abc import Iterator
from typing import NamedTuple

from grader.authoring.sources import markers
from grader.authoring.sources.modules import Module

_OPERATORS: dict[type, list[type]] = {
    ast.Add: [ast.Sub, ast.Mult], ast.Sub: [ast.Add], ast.Mult: [ast.Div, ast.Add], ast.Div: [ast.Mult, ast.FloorDiv],
    ast.Pow: [ast.Mult], ast.Mod: [ast.FloorDiv], ast.FloorDiv: [ast.Div], ast.And: [ast.Or], ast.Or: [ast.And],
    ast.BitAnd: [ast.BitOr], ast.BitOr: [ast.BitAnd],
    ast.Lt: [ast.Gt], ast.Gt: [ast.Lt], ast.LtE: [ast.Gt], ast.GtE: [ast.Lt], ast.Eq: [ast.NotEq], ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot], ast.IsNot: [ast.Is],
}  # fmt: skip
_RIVALS = {
    "max": "min", "min": "max", "amax": "amin", "argmax": "argmin", "mean": "sum", "sum": "mean", "rand": "randn",
    "uniform_": "normal_", "log_softmax": "softmax", "modules": "children", "states": "next_states",
    "next_states": "states", "state": "next_state", "next_state": "state", "terminated": "truncated",
    "minimum": "maximum", "rsample": "sample",
}  # fmt: skip


class Mutant(NamedTuple):
    change: str  # the key of a task's `equivalents`
    source: str
    line: int  # in the reference
    changed: str  # that line as it now reads


class Mutated(NamedTuple):
    tree: ast.Module
    node: ast.AST  # of the original
    replacement: ast.AST
    line: int

    @property
    def change(self) -> str:
        return _describe(self.node, self.replacement)


def mutants(module: Module, task: str) -> Iterator[Mutant]:
    tree = ast.parse(module.source)
    owner = next(node for node in tree.body if getattr(node, "name", None) == task)
    parameters = [argument.arg for argument in owner.args.args] if isinstance(owner, ast.FunctionDef) else []
    original = ast.unparse(tree).split("\n")
    for each in mutated(tree, markers.solution_statements(tree, module.blocks, task), parameters):
        source = ast.unparse(each.tree)
        changed = next((new.strip() for new, old in zip(source.split("\n"), original, strict=False) if new != old), "")
        yield Mutant(each.change, source, each.line, changed)


def mutated(tree: ast.Module, statements: list[ast.stmt], parameters: list[str]) -> Iterator[Mutated]:
    """Each different tree that one change to these statements makes of it."""
    seen = {ast.unparse(tree)}
    for statement in statements:
        for node in _walk(statement):
            for replacement in _replacements(node, parameters):
                changed = ast.fix_missing_locations(copy.deepcopy(tree, {id(node): replacement}))
                if (source := ast.unparse(changed)) not in seen:
                    seen.add(source)
                    yield Mutated(changed, node, replacement, getattr(node, "lineno", statement.lineno))


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        if child is not getattr(node, "annotation", None):
            yield from _walk(child)


def _brief(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0]


def _describe(node: ast.AST, replacement: ast.AST) -> str:
    """Of a call that is still the same call, just its name and what happened to its arguments."""
    if (
        isinstance(node, ast.Call)
        and isinstance(replacement, ast.Call)
        and _brief(node.func) == _brief(replacement.func)
    ):
        dropped = {*map(_brief, node.keywords)} - {*map(_brief, replacement.keywords)}
        swapped = [_brief(a) for a, b in zip(node.args, replacement.args, strict=False) if _brief(a) != _brief(b)]
        if dropped or len(swapped) == 2:
            change = f"drop {dropped.pop()}" if dropped else f"swap {' and '.join(swapped)}"
            return f"{_brief(node.func).rpartition('.')[2]}: {change}"
    return f"{_brief(node)} -> {_brief(replacement)}"


def _changed(node: ast.AST, **fields: object) -> ast.AST:
    clone = copy.deepcopy(node)
    for name, value in fields.items():
        setattr(clone, name, value)
    return clone


def _replacements(node: ast.AST, parameters: list[str]) -> Iterator[ast.AST]:
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp):
        yield from (_changed(node, op=rival()) for rival in _OPERATORS.get(type(node.op), []))
    if isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
        if not isinstance(node.op, ast.Add | ast.Mult | ast.BitAnd | ast.BitOr):
            yield _changed(node, left=node.right, right=node.left)
    elif isinstance(node, ast.Compare):
        yield from (_changed(node, ops=[rival(), *node.ops[1:]]) for rival in _OPERATORS.get(type(node.ops[0]), []))
    elif isinstance(node, ast.UnaryOp):
        yield node.operand
    elif isinstance(node, ast.If | ast.IfExp):
        yield from (_changed(node, test=ast.Constant(value)) for value in (True, False))
    elif isinstance(node, ast.With):
        yield ast.If(ast.Constant(True), node.body, [])
    elif isinstance(node, ast.Expr):
        yield ast.Pass()
    elif isinstance(node, ast.Name) and node.id in parameters and isinstance(node.ctx, ast.Load):
        yield from (ast.Name(other, ast.Load()) for other in parameters if other != node.id)
    elif isinstance(node, ast.Name) and node.id in ("min", "max"):
        yield ast.Name(_RIVALS[node.id], ast.Load())
    elif isinstance(node, ast.Attribute) and node.attr in _RIVALS:
        yield _changed(node, attr=_RIVALS[node.attr])
    elif isinstance(node, ast.Call):
        yield from _call_replacements(node)
    elif isinstance(node, ast.keyword):
        yield from (_changed(node, value=value) for value in _constants(node.value))
    else:
        yield from _constants(node)


def _constants(node: ast.AST) -> Iterator[ast.Constant]:
    """Another number, and so also another axis."""
    if isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield ast.Constant(not node.value)
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield from (ast.Constant(node.value + step) for step in (-1, 1))


def _call_replacements(call: ast.Call) -> Iterator[ast.AST]:
    if isinstance(call.func, ast.Attribute):
        yield call.func.value
    yield from call.args[:1]
    for index in range(len(call.args) - 1):
        yield _changed(call, args=[*call.args[:index], call.args[index + 1], call.args[index], *call.args[index + 2 :]])
    for keyword in call.keywords:
        yield _changed(call, keywords=[other for other in call.keywords if other is not keyword])
