"""Finds and renames a statement's global names. A local, an attribute or a keyword of the same spelling stays."""

import ast
import re
from collections.abc import Iterator
from itertools import takewhile

from grader.worker.loader.names import Definition

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Mention = tuple[str, ast.AST]  # a name, and the node that spells it


def is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)


def global_mentions(node: ast.AST, local: frozenset[str] = frozenset()) -> Iterator[Mention]:
    """Each place where a global name is read, set, declared or deleted."""
    for name, part in _mentions_in_scope(node):
        if name not in local:
            yield name, part
    for scope in _in_scope(node):
        yield from _mentions_inside(scope, local)


def _mentions_inside(scope: ast.AST, local: frozenset[str]) -> Iterator[Mention]:
    parts = _inside(scope)
    if isinstance(scope, ast.ClassDef):
        # A class's names are seen by its later statements, and never by its methods.
        so_far = set(local)
        for part in parts:
            mentions = list(_mentions_in_scope(part))
            yield from ((name, node) for name, node in mentions if is_read(node) and name not in so_far)
            so_far |= {name for name, node in mentions if not is_read(node)}
            for inner in _in_scope(part):
                yield from _mentions_inside(inner, local)
        return
    mentions = [mention for part in parts for mention in _mentions_in_scope(part)]
    own = {name for name, node in mentions if not is_read(node)}
    if isinstance(scope, _Function):
        own |= {each.arg for each in ast.iter_child_nodes(scope.args) if isinstance(each, ast.arg)}
    declared = {name for name, node in mentions if isinstance(node, ast.Global)}
    for part in parts:
        yield from global_mentions(part, (local | own) - declared)


def _inside(node: ast.AST) -> list[ast.AST]:
    """The parts that run in a scope of the node's own. Defaults, decorators and a first `in` run outside it."""
    if isinstance(node, Definition):
        return list(node.body)
    if isinstance(node, ast.Lambda):
        return [node.body]
    if isinstance(node, _Comprehension):
        first = node.generators[0]
        return [first.target, *first.ifs, *(each for each in ast.iter_child_nodes(node) if each is not first)]
    return []


def _in_scope(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    inside = _inside(node)
    children = [node.generators[0].iter] if isinstance(node, _Comprehension) else ast.iter_child_nodes(node)
    for child in children:
        if child not in inside:
            yield from _in_scope(child)


def _mentions_in_scope(node: ast.AST) -> Iterator[Mention]:
    for part in _in_scope(node):
        if isinstance(part, ast.Name):
            yield part.id, part
        elif isinstance(part, ast.alias):
            yield part.asname or part.name.partition(".")[0], part
        elif isinstance(part, ast.Global):
            yield from ((name, part) for name in part.names)
        elif isinstance(part, Definition | ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and part.name:
            yield part.name, part


def renamed(text: str, new_names: dict[str, str]) -> str:
    """The comments and the layout stay wherever the new names can be written in place."""
    tree = ast.parse(text)
    mentions = [(name, node) for name, node in global_mentions(tree) if name in new_names]
    if not mentions:
        return text
    in_place = _respelt(text, mentions, new_names)
    for name, node in mentions:
        _rename(tree, node, name, new_names[name])
    try:
        if ast.dump(ast.parse(in_place)) == ast.dump(tree):
            return in_place
    except SyntaxError:
        pass
    comment_above = takewhile(lambda line: line.startswith("#"), text.split("\n"))
    return "\n".join([*comment_above, ast.unparse(tree)])


def _respelt(text: str, mentions: list[Mention], new_names: dict[str, str]) -> str:
    lines = [line.encode() for line in text.split("\n")]  # a node's column counts bytes
    places = [(getattr(node, "lineno", 1) - 1, getattr(node, "col_offset", 0), name) for name, node in mentions]
    for row, column, name in sorted(places, reverse=True):
        rest = re.sub(rf"\b{name}\b", new_names[name], lines[row][column:].decode(errors="replace"), count=1)
        lines[row] = lines[row][:column] + rest.encode()
    return b"\n".join(lines).decode(errors="replace")


def _rename(tree: ast.Module, node: ast.AST, old: str, new: str) -> None:
    if isinstance(node, ast.Name):
        node.id = new
    elif isinstance(node, ast.Global):
        node.names = [new if name == old else name for name in node.names]
    elif isinstance(node, ast.alias):
        if node.asname is None and "." in node.name:  # `import a.b` loads a.b, and yet it names a
            statement = next(each for each in ast.walk(tree) if isinstance(each, ast.Import) and node in each.names)
            statement.names.insert(statement.names.index(node) + 1, ast.alias(old, new))
        node.asname = new
    elif isinstance(node, Definition | ast.ExceptHandler | ast.MatchAs | ast.MatchStar):
        node.name = new
