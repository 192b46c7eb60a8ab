"""Finds the `def`, `lambda` or `class` that a live object came from, and writes it out on its own lines.

A function's source counts only if it compiles to the code that the function really has.
"""

import __future__

import ast
import copy
import enum
import inspect
import linecache
import sys
import warnings
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType
from typing import Any

from grader.student.kernel.history import Code, History, Namespace, SourceNode
from grader.worker import bytecode
from grader.worker.loader import names

_Def = ast.FunctionDef | ast.AsyncFunctionDef
Function = _Def | ast.Lambda
Replacements = dict[ast.expr, str]

_LAZY_ANNOTATIONS = __future__.annotations.compiler_flag


def of_function(function: FunctionType, history: History) -> SourceNode | None:
    compiled = function.__code__
    codes = history.code_of(function.__globals__)
    # IPython's own translation of the cell is the last resort, for a function with a magic in its body.
    translated = Code("".join(linecache.getlines(compiled.co_filename)))
    word = "lambda" if compiled.co_name == "<lambda>" else compiled.co_name
    found = _passages(word, Function, [translated, *codes])
    return next((passage for passage in found if is_source_of(passage.node, function)), None)


def of_class(kind: type, namespace: Namespace, history: History) -> SourceNode | None:
    """Methods may have been added or replaced since, so it is the latest of the statements that fit best."""
    fields = list(inspect.get_annotations(kind))
    prefix = f"{kind.__qualname__}."
    born_with = {
        name
        for name, member in vars(kind).items()
        for each in functions_in(member)
        if each.__qualname__.startswith(prefix) and each.__globals__ is namespace and not _is_generated(each)
    }
    misfits: dict[SourceNode, int] = {}
    for passage in _passages(kind.__name__, ast.ClassDef, history.code_of(namespace)):
        body = passage.node.body
        if fields == [getattr(part.target, "id", "") for part in body if isinstance(part, ast.AnnAssign)]:
            methods = [part for part in body if isinstance(part, _Def)]
            made = [_attribute_name(part.name, kind) for part in methods if method_made_by(part, kind)]
            has_other_bases = bool(passage.node.bases) == (kind.__bases__ == (object,))
            misfits[passage] = len(methods) - len(made) + len(born_with.difference(made)) + has_other_bases
            if not misfits[passage]:
                break
    return min(misfits, key=misfits.__getitem__, default=None)


def home_of(kind: type, history: History) -> Namespace:
    """`%run` leaves classes that say that they are from `__main__`, and have globals of their own."""
    for member in vars(kind).values():
        for method in functions_in(member):
            if method.__globals__.get("__name__") == kind.__module__ and not _is_generated(method):
                return method.__globals__
    module = sys.modules.get(kind.__module__)
    return history.namespace if kind.__module__ == "__main__" else getattr(module, "__dict__", {})


def _is_generated(method: FunctionType) -> bool:
    """As a dataclass's `__init__` is."""
    return method.__code__.co_filename == "<string>"


def _attribute_name(name: str, kind: type) -> str:
    is_private = name.startswith("__") and not name.endswith("__")
    return f"_{kind.__name__.lstrip('_')}{name}" if is_private else name


def _passages(name: str, kind: Any, codes: list[Code]) -> Iterator[SourceNode]:
    """The latest first, and after all of them those in statements that did not run to their end."""
    unfinished = []
    for code in reversed(codes):
        for statement in reversed(code.statements) if name in code.source else []:
            for node in ast.walk(statement):
                if isinstance(node, kind) and getattr(node, "name", "lambda") == name:
                    if code.has_run(statement):
                        yield SourceNode(code, node)
                    else:
                        unfinished.append(SourceNode(code, node))
    yield from unfinished


def is_source_of(node: Function, function: FunctionType) -> bool:
    live = function.__code__
    if getattr(node, "name", "<lambda>") != live.co_name:
        return False
    around: Any = ast.parse(f"def around({', '.join(live.co_freevars)}): pass")
    body = around.body[0].body
    if isinstance(node, ast.Lambda):
        body.append(ast.Expr(node))
    else:
        body += [node] if node.name in live.co_freevars else [ast.Global([node.name]), node]
    try:
        outer = compile_quietly(ast.fix_missing_locations(around), live.co_flags & _LAZY_ANNOTATIONS)
    except SyntaxError:
        return False
    wanted = bytecode.shape(live)
    return any(each.co_name == live.co_name and bytecode.shape(each) == wanted for each in bytecode.nested(outer))


def compile_quietly(tree: ast.Module, flags: int = _LAZY_ANNOTATIONS) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        compiled: CodeType = compile(tree, "", "exec", flags, dont_inherit=True)
    return compiled


def functions_in(member: Any) -> list[FunctionType]:
    """The plain functions under a method's or a function's decorators."""
    if isinstance(member, property):
        return [each for part in (member.fget, member.fset, member.fdel) for each in functions_in(part)]
    if isinstance(member, cached_property):
        return functions_in(member.func)
    wrapped = member.__func__ if isinstance(member, staticmethod | classmethod) else None
    wrapped = wrapped or inspect.getattr_static(member, "__wrapped__", None)
    if wrapped is not None:
        return functions_in(wrapped)
    return [member] if isinstance(member, FunctionType) else []


def method_made_by(node: _Def, kind: type) -> FunctionType | None:
    """The method that the class still has from this `def`, if running its statement at the top level makes it again."""
    for function in functions_in(vars(kind).get(_attribute_name(node.name, kind))):
        if set(function.__code__.co_freevars) <= {"__class__"} and is_source_of(node, function):
            return function
    return None


def defaults_of(node: Function, function: FunctionType) -> list[tuple[ast.expr, Any]]:
    """Each default in the source, with the value that the function has for it."""
    pairs = list(zip(reversed(node.args.defaults), reversed(function.__defaults__ or ()), strict=False))
    keywords = function.__kwdefaults__ or {}
    for argument, default in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True):
        if default is not None and argument.arg in keywords:
            pairs.append((default, keywords[argument.arg]))
    return pairs


def values_in(node: ast.ClassDef, kind: type) -> list[tuple[ast.expr, Any]]:
    """The expressions that a class statement evaluated, with their values, as far as the class still shows those."""
    bases = vars(kind).get("__orig_bases__", kind.__bases__)
    pairs = list(zip(node.bases, bases, strict=True)) if len(bases) == len(node.bases) else []
    fields = vars(kind).get("__dataclass_fields__", {})
    held = {} if issubclass(kind, enum.Enum) else dict(vars(kind)) | vars(kind).get("_field_defaults", {})
    for part in node.body:
        if isinstance(part, _Def) and (method := method_made_by(part, kind)):
            pairs += defaults_of(part, method)
        elif isinstance(part, ast.Assign | ast.AnnAssign) and part.value:
            target = part.target if isinstance(part, ast.AnnAssign) else part.targets[0]
            name = getattr(target, "id", "")
            if name in fields and "field(" not in ast.unparse(part.value):
                pairs.append((part.value, fields[name].default))
            elif name in held and name not in fields:
                pairs.append((part.value, held[name]))
    return pairs


def members_to_set(node: ast.ClassDef, kind: type) -> list[tuple[str, Any]]:
    """What the class has now that its statement may not give it, such as a method that a later cell added."""
    methods = [part for part in node.body if isinstance(part, _Def)]
    made = {_attribute_name(part.name, kind) for part in methods if method_made_by(part, kind)}
    has_fixed_data = issubclass(kind, enum.Enum | tuple)
    members = []
    for name, value in vars(kind).items():
        is_a_method = any(not _is_generated(each) for each in functions_in(value))
        is_public = not name.startswith("_")
        if name not in made and ((is_a_method and is_public) if has_fixed_data else (is_a_method or is_public)):
            members.append((name, value))
    return members


def members_deleted(node: ast.ClassDef, kind: type) -> list[str]:
    given = {name for part in node.body if isinstance(part, _Def | ast.Assign) for name in names.bound_by(part)}
    return sorted({_attribute_name(name, kind) for name in given} - vars(kind).keys())


def under_its_conditions(maker: SourceNode, name: str) -> SourceNode:
    """Which branch of an `if` ran is not known. So an assignment in one brings the `if`, less what sets other names."""

    def pruned(nodes: list[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for node in nodes:
            if isinstance(node, ast.If) and any(branches := [pruned(node.body), pruned(node.orelse)]):
                kept.append(ast.copy_location(ast.If(node.test, branches[0] or [ast.Pass()], branches[1]), node))
            elif name in names.bound_by(node):
                kept.append(node)
        return kept

    for whole in [] if isinstance(maker.node, names.Definition) else maker.code.whole_statements:
        for branching in pruned([whole]) if isinstance(whole, ast.If) else []:
            if maker.node in ast.walk(branching):
                return SourceNode(maker.code, branching)
    return maker


def as_statement(passage: SourceNode, replacements: Replacements, is_decorated: bool = True) -> str:
    """Source for the top level, with every line where it was, so that feedback gives the student's line numbers."""
    node = passage.node
    if not isinstance(node, _Def | ast.ClassDef | ast.Try):
        return _below("", [""] * (node.lineno - 1) + [ast.unparse(node)], node.lineno)
    first = min(part.lineno for part in [node, *(getattr(node, "decorator_list", []) if is_decorated else [])])
    return _below("if True:" if node.col_offset else "", _lines(passage, replacements), first)


def as_maker(passage: SourceNode, maker: str, free_names: tuple[str, ...]) -> str:
    """Source that defines `maker`, a function with those names as arguments and with this function's code inside."""
    node, arguments = passage.node, ", ".join(free_names)
    defaults = dict.fromkeys(filter(None, [*node.args.defaults, *node.args.kw_defaults]), "None")
    if isinstance(node, ast.Lambda):
        bare = copy.deepcopy(node)
        bare.args.defaults, bare.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
        return "\n" * (node.lineno - 1) + f"{maker} = lambda {arguments}: ({ast.unparse(bare)})"
    lines = _lines(passage, defaults)
    # Under its own name, it would hide a global of that name from its body.
    start = lines[node.lineno - 1].index("def") + len("def")
    header = lines[node.lineno - 1]
    lines[node.lineno - 1] = header[:start] + header[start:].replace(node.name, "_inside", 1)
    return _below(f"def {maker}({arguments}):", lines, node.lineno)


def _below(header: str, lines: list[str], first: int) -> str:
    above = [""] * (first - 2) + [header] if first > 1 else []
    return "\n".join(above + lines[first - 1 :])


def _lines(passage: SourceNode, replacements: Replacements) -> list[str]:
    """The code's lines up to the passage's end, with these expressions replaced."""
    lines = [line.encode() for line in passage.code.python.split("\n")[: passage.node.end_lineno]]
    for node in sorted(replacements, key=lambda node: (node.lineno, node.col_offset), reverse=True):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        breaks = "\n" * (last - first)
        text = f"({replacements[node]}{breaks})" if breaks else replacements[node]
        joined = lines[first][: node.col_offset] + text.encode() + lines[last][node.end_col_offset :]
        lines[first : last + 1] = joined.split(b"\n")
    return [line.decode() for line in lines]
