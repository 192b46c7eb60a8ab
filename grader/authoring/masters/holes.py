"""Describes each hole for the bundle, and says which holes can have a score only together."""

import ast
import copy
import re

from grader.authoring.masters.program import MarkedHole, MasterProgram, words_in
from grader.formats.homework import Hole
from grader.worker.loader.names import Definition, uses_of

DRAWS = 3000
_DRAWING = re.compile(
    r"rand\w*|choices?|r?sample|sample_\w+|uniform_?|normal_?|gauss|standard_\w+|beta|gamma|\w+variate|binomial"
    r"|multinomial|bernoulli_?|integers|shuffle|permutation|dirichlet|exponential|poisson|gumbel\w*|rvs"
    r"|xavier\w+|kaiming\w+|orthogonal_"
)


def describe(hole: MarkedHole, program: MasterProgram, after_cell: int) -> Hole:
    described = Hole(name=hole.name, file=hole.top.file, module=hole.module)
    described.builds_on = [each.name for each in program.inside(hole)]
    described.solution = loan(hole, program, hole.nodes)
    if not (function := hole.function):
        described.is_statement, described.after_cell = True, after_cell
        return described
    neighbours = [top for top in program.tops if top.file == hole.top.file]
    variables = {name for top in neighbours if not top.piece.is_definition for name in top.piece.binds}
    variables -= {name for top in neighbours if top.piece.is_import for name in top.piece.binds}
    uses = uses_of(function)
    described.globals = sorted((uses.reads | uses.writes) & variables)
    described.parameters = [argument.arg for argument in [*function.args.posonlyargs, *function.args.args]]
    return described


def loan(hole: MarkedHole, program: MasterProgram, nodes: list[ast.stmt]) -> str:
    """The code that a worker is lent, in which `nodes` are the hole's own, or a wrong version of them."""
    words, helpers = words_in(nodes), list[ast.stmt]()
    for helper in reversed([*program.helpers, *program.helpers]):  # twice, since one may use a later one
        if helper.node not in helpers and not words.isdisjoint(helper.piece.binds):
            helpers.append(helper.node)
            words |= words_in([helper.node])
    body = [*sorted(helpers, key=lambda node: isinstance(node, Definition)), *nodes]
    if not hole.function:
        return "\n".join(map(ast.unparse, body))
    lend = ast.parse(f"from __future__ import annotations\ndef lend(__class__): return {hole.function.name}")
    assert isinstance(lend.body[1], ast.FunctionDef)
    lend.body[1].body[:0] = copy.deepcopy(body)
    return ast.unparse(ast.fix_missing_locations(lend))


def may_draw(hole: MarkedHole, program: MasterProgram) -> bool:
    """Whether its solution draws random numbers itself, or through another hole.

    What given code draws for it, as an environment does, is the same for every right answer.
    """
    holes = {each.name.rpartition(".")[2] for each in program.holes.values()}
    defined = {part.name for top in program.tops for part in ast.walk(top.node) if isinstance(part, Definition)}
    helpers = [each.node for each in program.helpers if not words_in(hole.nodes).isdisjoint(each.piece.binds)]
    given = defined - holes - {name for each in program.helpers for name in each.piece.binds}
    nodes = [node for each in [hole, *program.inside(hole)] if each.function for node in each.withheld()] + helpers
    calls = [part.func for node in nodes for part in ast.walk(node) if isinstance(part, ast.Call)]
    names = {ast.unparse(call).rpartition(".")[2] for call in calls} - given
    if hole.name.endswith(".__init__"):  # new weights are refilled, however they were drawn
        names = {name for name in names if not name.endswith("_")}
    return bool(hole.function) and any(map(_DRAWING.fullmatch, names))


def private_attributes(program: MasterProgram, handed_out: str) -> set[str]:
    """Those that solutions set, and that the handout never names. How an answer keeps such things is its own affair."""
    libraries = {name for top in program.tops if top.piece.is_import for name in top.piece.binds}
    named = {name for owner, name in re.findall(r"(?=\b(\w+)\.(\w+))", handed_out) if owner not in libraries}
    named |= set(re.findall(r"[`)\]]\.?(\w+)", handed_out))
    return {name for hole in program.holes.values() for name in _attributes(hole, ast.Store)} - named


def _attributes(hole: MarkedHole, context: type) -> set[str]:
    parts = [part for node in hole.withheld() for part in ast.walk(node) if isinstance(part, ast.Attribute)]
    return {part.attr for part in parts if isinstance(part.ctx, context) and ast.unparse(part.value) == "self"}


def groups(holes: list[MarkedHole], private: set[str]) -> list[tuple[list[MarkedHole], set[str]]]:
    """The holes that share a private attribute, with those attributes. Most groups are one hole."""
    found: list[tuple[list[MarkedHole], set[str]]] = []
    for hole in holes:
        own = _attributes(hole, ast.expr_context) & private
        fellows = [group for group in found if group[1] & own and any(_are_kin(hole, each) for each in group[0])]
        members = [each for group in fellows for each in group[0]] + [hole]
        place = found.index(fellows[0]) if fellows else len(found)
        found = [group for group in found if group not in fellows]
        found.insert(place, (members, own.union(*(group[1] for group in fellows))))
    return found


def _are_kin(one: MarkedHole, other: MarkedHole) -> bool:
    """Whether they are methods of one class, or of classes that inherit."""
    classes = [each.top.node for each in (one, other)]
    return classes[0] is classes[1] or any(
        getattr(each, "bases", None) and _names_a_kin(each, classes) for each in classes
    )


def _names_a_kin(node: ast.stmt, classes: list[ast.stmt]) -> bool:
    return not words_in(getattr(node, "bases", [])).isdisjoint(getattr(each, "name", "") for each in classes)
