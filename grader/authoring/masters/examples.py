"""Prepares a master's examples for the bundle: the author's own, and one for each variable that has a score."""

import ast

from grader.authoring.masters.model import EXAMPLE, ExampleSource
from grader.authoring.masters.program import MarkedHole, MasterProgram, TopLevel, nodes_of, words_in
from grader.errors import Refusal
from grader.formats.homework import Example
from grader.worker.homework.placing import handout_statements
from grader.worker.loader.parsing import Broken

_OPTIONS = {"runs": (25, 2, 500), "tolerance": (0.0, 0, 1e9)}  # the default of each, and its range


def of_source(written: ExampleSource, program: MasterProgram) -> list[Example]:
    for statement in handout_statements([written.source]):
        if isinstance(statement.node, Broken):
            raise Refusal(f"{written.where}, line {statement.line}: {statement.node.message}.")
    nodes, names = nodes_of(written.source), EXAMPLE.findall(written.source)
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef) and node.name in names]
    declared = [part.names for node in nodes for part in ast.walk(node) if isinstance(part, ast.Global)]
    # A line that tries an example out in the master is no part of it.
    kept = [node for node in nodes if node in functions or words_in([node]).isdisjoint(names)]
    return [
        Example(
            id=function.name,
            function=function.name,
            source="\n".join(ast.unparse(node) for node in kept if node is function or node not in functions),
            given=_given_code(words_in(kept), program),
            sets=sorted({name for each in declared for name in each}),
            runs=int(_option(function, "runs", written.where)),
            tolerance=_option(function, "tolerance", written.where),
        )
        for function in functions
    ]


def _option(function: ast.FunctionDef, name: str, where: str) -> float:
    """An example sets one as a default argument."""
    default, least, most = _OPTIONS[name]
    parameters = function.args.args[::-1]
    stated = {each.arg: value for each, value in zip(parameters, function.args.defaults[::-1], strict=False)}
    value = getattr(stated[name], "value", None) if name in stated else default
    if not isinstance(value, int | float) or not least <= value <= most:
        raise Refusal(f"{where}: the `{name}` of {function.name} must be a number from {least} to {most:g}.")
    return value


def of_variable(hole: MarkedHole, after_cell: int | None) -> Example:
    opening = f"from {hole.module} import {', '.join(hole.variables)}\n"
    values = ", ".join(f"{name!r}: {name}" for name in hole.variables)
    source = f"{opening if hole.top.file else ''}def the_check(rng):\n    return {{{values}}}"
    return Example(id=hole.name, function="the_check", source=source, after_cell=after_cell, holes=[hole.name])


def _given_code(words: set[str], program: MasterProgram) -> str:
    """The master's own imports and definitions that an example uses. A student's changes to those are no matter.

    A class that a hole's definition names is left out, since there must be only one of it.
    """
    tops = [top for top in program.tops if not top.file]
    with_holes = [top for top in tops if top.solutions_in(top.node)]
    shared = words_in(top.node for top in with_holes)
    of_holes = {name for top in with_holes if not top.piece.is_import for name in top.piece.binds}

    def is_given(top: TopLevel) -> bool:
        is_shared_class = isinstance(top.node, ast.ClassDef) and top.node.name in shared
        is_code = top.piece.is_import or top.piece.is_definition
        return is_code and top not in with_holes and of_holes.isdisjoint(top.piece.binds) and not is_shared_class

    found: set[TopLevel] = set()
    while new := [top for top in tops if top not in found and is_given(top) and top.piece.binds & words]:
        found.update(new)
        words = words | words_in(top.node for top in new)
    return "\n".join(ast.unparse(top.node) for top in tops if top in found)


def constants(program: MasterProgram) -> str:
    """The notebook's given assignments of literals, to names that nothing else in it sets or changes."""
    tops = [top for top in program.tops if not top.file]
    literal = [top for top in tops if _sets_a_literal(top.node) and not top.solutions_in(top.node)]
    others = {name for top in tops if top not in literal for name in top.piece.binds | top.piece.writes}
    read = words_in(node for hole in program.holes.values() for node in hole.nodes)
    return "\n".join(
        ast.unparse(top.node) for top in literal if others.isdisjoint(top.piece.binds) and top.piece.binds & read
    )


def _sets_a_literal(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Assign) or not all(isinstance(each, ast.Name | ast.Tuple) for each in node.targets):
        return False
    try:
        hash(ast.literal_eval(node.value))
    except (ValueError, TypeError):
        return False
    return True
