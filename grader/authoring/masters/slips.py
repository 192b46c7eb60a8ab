"""The wrong versions of a hole by which a student's slip is named: the library's mistakes, and mechanical mutants.

A mutant's sentence says what kind of change gives the student's numbers. It never quotes the solution.
"""

import ast
import copy
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from grader.authoring.masters.program import Function, MarkedHole
from grader.authoring.verifying import mutation
from grader.parts import by_name
from grader.parts.mistakes import Gradient, Loss, Mistake, Optimiser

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
        if _is_the_same_in_any_order(mutated.node, mutated.replacement):
            continue
        if known := _known_mistake(mutated.node, mutated.replacement, hole):
            name, sentence = known.id, known.sentence
        elif unused := _last_use(mutated.node, mutated.tree, parameters):
            name, sentence = "argument_ignored", f"{_LEAD} `{unused}` has no effect."
        else:
            name, what = _slip(mutated.node, mutated.replacement, parameters)
            sentence = f"{_LEAD} {what}."
        yield WrongVersion(name, sentence, mutated.tree.body, mutated.change, mutated.line)


def of_statements(hole: MarkedHole) -> Iterator[WrongVersion]:
    """Slips in whole statements. Many such changes are harmless, so `grade verify` does not ask about them."""
    whole = ast.Module(hole.nodes, [])
    withheld = {part for node in hole.withheld() for part in ast.walk(node)}

    def version(name: str, what: str, replacements: dict[ast.stmt, ast.stmt]) -> WrongVersion:
        tree = copy.deepcopy(whole, {id(old): new for old, new in replacements.items()})
        return WrongVersion(name, f"{_LEAD} {what}.", ast.fix_missing_locations(tree).body)

    for block in (
        node for node in ast.walk(whole) if isinstance(node, Function | ast.For | ast.While | ast.If | ast.With)
    ):
        own = [node for node in block.body if node in withheld and not isinstance(node, ast.Return)]
        for node in own:
            if isinstance(node, ast.AugAssign):
                yield version("step_left_out", "one step is left out", {node: ast.Pass()})
                plain = ast.Assign([node.target], node.value, lineno=node.lineno)
                yield version("old_value_lost", "a value is replaced, where it should be updated", {node: plain})
        for first, second in itertools.pairwise(own):
            yield version("steps_swapped", "two steps are in the wrong order", {first: second, second: first})


def _last_use(old: ast.AST, mutant: ast.AST, parameters: list[str]) -> str:
    """The parameter that the mutant no longer reads. To say what took its place would be only a guess."""
    still_read = {part.id for part in ast.walk(mutant) if isinstance(part, ast.Name)}
    return old.id if isinstance(old, ast.Name) and old.id in parameters and old.id not in still_read else ""


def _called(node: ast.AST) -> str:
    """The name of the function or method, if this is a call, a statement that is one, or a `with` of one."""
    call = node.items[0].context_expr if isinstance(node, ast.With) else node
    call = call.value if isinstance(call, ast.Expr) else call
    return ast.unparse(call.func).rpartition(".")[2] if isinstance(call, ast.Call) else ""


def _is_the_same_in_any_order(old: ast.AST, new: ast.AST) -> bool:
    if not (isinstance(old, ast.Call) and isinstance(new, ast.Call) and _called(old) == _called(new)):
        return False
    is_symmetric = ast.unparse(old.func) in ("min", "max") or _called(old) in ("minimum", "maximum")
    return is_symmetric and len(old.keywords) == len(new.keywords) and len(old.args) == len(new.args)


def _known_mistake(old: ast.AST, new: ast.AST, hole: MarkedHole) -> Mistake | None:
    """The library's, for a change that means the same in any solution."""
    if _called(old) in ("detach", "no_grad") and _called(new) != _called(old):
        return Gradient.DETACH_MISSING
    if isinstance(new, ast.Pass):
        return Optimiser.GRADIENTS_NOT_CLEARED if _called(old) == "zero_grad" else None
    returned = [node.value for node in hole.withheld() if isinstance(node, ast.Return)]
    last_calls = [each.operand if isinstance(each, ast.UnaryOp) else each for each in returned]
    for call in last_calls if "loss" in hole.name.lower() else []:
        if isinstance(call, ast.Call) and _called(call) == "mean":
            if old is call.func:
                return Loss.SUM_FOR_MEAN
            if old is call and _called(new) != "mean":
                return Loss.NOT_AVERAGED
    return None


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
            lacking = {each.arg for each in old.keywords} - {each.arg for each in new.keywords}
            is_the_axis = not lacking.isdisjoint(("axis", "dim"))
            return "option_left_out", f"one call lacks {'its axis' if is_the_axis else 'an option that it needs'}"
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
    for number, mistake, changed in by_name.possible(available):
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
