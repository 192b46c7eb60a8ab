"""The wrong versions of a hole by which a student's slip is named: the library's mistakes, and mechanical mutants.

A mutant's sentence says what kind of change gives the student's numbers. It never quotes the solution.
"""

import ast
import copy
from collections.abc import Iterator
from typing import NamedTuple

from grader.authoring.masters.program import Function, MarkedHole
from grader.authoring.verifying import mutation
from grader.parts import by_name

_LEAD = "Your numbers are those of a right answer with one slip:"


class WrongVersion(NamedTuple):
    id: str
    sentence: str
    nodes: list[ast.stmt]
    change: str = ""  # for the author
    line: int = 0


def mutants(hole: MarkedHole) -> Iterator[WrongVersion]:
    function = hole.function
    parameters = [each.arg for each in function.args.args if each.arg not in ("self", "cls")] if function else []
    for mutated in mutation.mutated(ast.Module(hole.nodes, []), list(hole.withheld()), parameters):
        name, what = _slip(mutated.node, mutated.replacement, parameters)
        yield WrongVersion(name, f"{_LEAD} {what}.", mutated.tree.body, mutated.change, mutated.line)


def _slip(old: ast.AST, new: ast.AST, parameters: list[str]) -> tuple[str, str]:
    operators = {type(getattr(old, "op", None)), type(getattr(new, "op", None))}
    if isinstance(old, ast.BinOp) and new in (old.left, old.right):
        dropped = ast.unparse(old.right if new is old.left else old.left)
        if dropped in parameters or dropped.removeprefix("self.").isidentifier() and dropped.startswith("self."):
            return "value_left_out", f"`{dropped}` is left out in one place"
        return "term_left_out", "one term or factor is left out"
    if operators == {ast.Add, ast.Sub} or (isinstance(old, ast.UnaryOp) and isinstance(old.op, ast.USub)):
        return "one_sign_flipped", "a sign is flipped"
    match old, new:
        case ast.BinOp(op=first), ast.BinOp(op=second) if type(first) is type(second):
            return "operands_swapped", "the two sides of an operator have changed places"
        case (ast.BinOp() | ast.AugAssign() | ast.BoolOp(), _):
            return "wrong_operator", "one operator is another than it should be"
        case (ast.Compare() | ast.UnaryOp(), _):
            return "condition_reversed", "a condition or a mask is the wrong way round"
        case (ast.If() | ast.IfExp(), _):
            return "case_not_told_apart", "one special case is not told from the others"
        case ast.Name(id=right), ast.Name(id=wrong) if right in parameters:
            return "wrong_argument", f"`{wrong}` is used where `{right}` belongs"
        case (_, ast.Name(id=wrong) | ast.Attribute(attr=wrong)) if not isinstance(old, ast.Call):
            return "wrong_name", f"`{wrong}` is used where something else belongs"
        case (ast.Constant() | ast.keyword(), _):
            return "wrong_constant", "one constant, such as an index, an axis or a count, is off"
        case ast.Call(), ast.Call() if len(old.keywords) > len(new.keywords):
            return "option_left_out", "one call lacks an option, such as its axis"
        case ast.Call(func=first), ast.Call(func=second) if ast.dump(first) == ast.dump(second):
            return "arguments_swapped", "two arguments of a call have changed places"
    return "step_left_out", "one step is left out"


def from_the_library(hole: MarkedHole) -> Iterator[WrongVersion]:
    """Each known mistake that needs only values which the hole has under a usual name."""
    if not (function := hole.function):
        return
    attributes = [ast.unparse(part) for part in ast.walk(function) if isinstance(part, ast.Attribute)]
    available = [each.arg for each in function.args.args] + [each for each in attributes if each.startswith("self.")]
    names = by_name.meanings(available)
    for number, mistake, changed in by_name.possible(names.keys()):
        yield WrongVersion(mistake.id, mistake.sentence, [_respelled(function, number, names, changed)])


def _respelled(function: Function, number: int, names: dict[str, str], changed: list[str]) -> Function:
    """The function, with its values made wrong before its first line."""
    stand_ins = {names[meaning]: f"_wrong_{meaning}" for meaning in changed}

    class Renamer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            written = ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else ""
            if written in stand_ins:
                return ast.Name(stand_ins[written], getattr(node, "ctx", ast.Load()))
            return self.generic_visit(node)

    wrong = copy.deepcopy(function)
    values = ", ".join(f"{meaning}={written}" for meaning, written in names.items())
    targets = "".join(f"{name}, " for name in stand_ins.values())
    opening = f"from grader.parts.by_name import made_wrong\n{targets}= made_wrong({number}, {values})"
    wrong.body = [*ast.parse(opening).body, *(Renamer().visit(each) for each in wrong.body)]  # type: ignore[list-item]
    return wrong
