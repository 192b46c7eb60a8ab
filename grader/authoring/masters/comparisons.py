"""Splits an asserted expression into the judge's part, and the values that must come from the program.

The judge's part of `np.allclose(f(x), [1, 2])` is `numpy.allclose(_0, [1, 2])`, and its one operand is `f(x)`.
"""

import ast
import re

_COMPARING = re.compile(
    r"(numpy|torch)\.(allclose|isclose|abs)|numpy\.(array_equal|all|any|max|round)|torch\.equal|math\.(isclose|fabs)"
    r"|abs|round|numpy\.testing\.assert_(allclose|(array_)?(almost_)?equal|array_less)"
    r"|pytest\.approx|self\.assertAlmostEqual"
)
_OF_CONSTANTS = re.compile(r"(numpy|math)\.(array|asarray|zeros|ones|eye|arange|log|exp|sqrt)|torch\.tensor|float")
_CONSTANTS = re.compile(r"(numpy|math)\.(pi|e|inf|nan)")
_OPERATORS = (ast.Eq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_OF_UNITTEST: dict[str, ast.cmpop] = {
    **{f"self.assert{kind}Equal": ast.Eq() for kind in ("", "List", "Tuple", "Dict", "Set")},
    "self.assertLess": ast.Lt(),
    "self.assertLessEqual": ast.LtE(),
    "self.assertGreater": ast.Gt(),
    "self.assertGreaterEqual": ast.GtE(),
}


def aliases_in(nodes: list[ast.stmt]) -> dict[str, str]:
    """What each imported name stands for, as in `np` for `numpy`."""
    aliases = {}
    for node in (part for top in nodes for part in ast.walk(top)):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else []:
            owner = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            aliases[alias.asname or alias.name] = owner + alias.name
    return aliases


def threshold_of(judges: ast.expr) -> float | None:
    """The number that its one operand must reach, if that is what it says."""
    match judges:
        case ast.Compare(ast.Name(), [ast.Gt() | ast.GtE()], [bound]):
            pass
        case ast.Compare(bound, [ast.Lt() | ast.LtE(), *_], [ast.Name(), *_]):  # there may be an upper bound too
            pass
        case _:
            return None
    try:
        return float(ast.literal_eval(bound))
    except (ValueError, TypeError):
        return None


class Splitter:
    def __init__(self, aliases: dict[str, str]) -> None:
        self._aliases = aliases

    def asserted_by(self, node: ast.stmt) -> ast.expr | None:
        """What this statement says is true, if it is an assertion."""
        if isinstance(node, ast.Assert):
            return node.test
        if not isinstance(node, ast.Expr) or not isinstance(call := node.value, ast.Call):
            return None
        name, arguments = self.full_name(call.func), call.args
        if name in _OF_UNITTEST and len(arguments) >= 2 and not _has_stars(call):
            return ast.Compare(arguments[0], [_OF_UNITTEST[name]], [arguments[1]])
        if name == "self.assertTrue" and arguments and not _has_stars(call):
            return arguments[0]
        if name.startswith(("numpy.testing.", "self.assert")):  # such a function raises, or returns None
            keywords = [each for each in call.keywords if each.arg not in ("msg", "err_msg")]
            return ast.Compare(ast.Call(call.func, arguments, keywords), [ast.Eq()], [ast.Constant(None)])
        return None

    def split(self, node: ast.expr) -> tuple[ast.expr, list[ast.expr]] | None:
        """The judge's part and the operands, or None if the judge would have nothing to compare."""
        operands: list[ast.expr] = []
        judges = self._judges_part(node, operands)
        match judges:
            case ast.Name() | ast.Compare(ast.Name(), [ast.Eq()], [ast.Constant(None)]):
                return None
        return (judges, operands) if operands else None

    def _judges_part(self, node: ast.expr, operands: list[ast.expr]) -> ast.expr:
        """What comes from the program is added to `operands`."""

        def part_of(inner: ast.expr) -> ast.expr:
            return self._judges_part(inner, operands)

        if (constant := self._constant(node)) is not None:
            return constant
        match node:
            case ast.Compare(left, operators, others) if all(isinstance(each, _OPERATORS) for each in operators):
                return ast.Compare(part_of(left), operators, [*map(part_of, others)])
            case ast.BinOp(left, ast.Sub(), right) if self._constant(left) or self._constant(right):
                return ast.BinOp(part_of(left), node.op, part_of(right))
            case ast.Call(ast.Attribute(ast.Compare() | ast.Call() as inner, "all" | "any" as method), [], []):
                if self.split(inner):
                    return ast.Call(_parsed(f"numpy.{method}"), [part_of(inner)], [])
            case ast.Call(function, arguments, keywords) if not _has_stars(node):
                if _COMPARING.fullmatch(name := self.full_name(function)):
                    given = [*map(part_of, arguments)]
                    named = [ast.keyword(each.arg, part_of(each.value)) for each in keywords]
                    return ast.Call(_parsed(name), given, named)
        operands.append(node)
        return ast.Name(f"_{len(operands) - 1}", ast.Load())

    def _constant(self, node: ast.expr) -> ast.expr | None:
        """The same in the judge's names, if nothing in it comes from the program."""
        translator = _InTheJudgesNames(self)
        translated = translator.visit(_parsed(f"({ast.unparse(node)},)")).elts[0]
        return _parsed(f"({ast.unparse(translated)})") if translator.is_constant else None

    def full_name(self, node: ast.expr) -> str:
        first, dot, rest = ast.unparse(node).partition(".")
        return self._aliases.get(first, first) + dot + rest


class _InTheJudgesNames(ast.NodeTransformer):
    def __init__(self, splitter: Splitter) -> None:
        self._full_name = splitter.full_name
        self.is_constant = True

    def visit_Call(self, call: ast.Call) -> ast.AST:
        self.is_constant &= bool(_OF_CONSTANTS.fullmatch(name := self._full_name(call.func)))
        arguments, keywords = [*map(self.visit, call.args)], [*map(self.visit, call.keywords)]
        return ast.Call(ast.Name(name, ast.Load()), arguments, keywords)

    def visit_Attribute(self, attribute: ast.Attribute) -> ast.AST:
        self.is_constant &= bool(_CONSTANTS.fullmatch(name := self._full_name(attribute)))
        return ast.Name(name, ast.Load())

    def visit_Name(self, name: ast.Name) -> ast.AST:
        self.is_constant = False
        return name

    def visit_Starred(self, starred: ast.Starred) -> ast.AST:
        self.is_constant = False
        return starred


def _has_stars(call: ast.Call) -> bool:
    return any(isinstance(each, ast.Starred) for each in call.args) or not all(each.arg for each in call.keywords)


def _parsed(expression: str) -> ast.expr:
    return ast.parse(expression, mode="eval").body
