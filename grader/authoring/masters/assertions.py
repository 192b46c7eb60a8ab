"""Rewrites a test so that the judge makes its comparisons.

`assert np.allclose(f(x), [1, 2])` becomes a report of `f(x)`, and the judge works out `numpy.allclose(_0, [1, 2])`. So
the worker never sees the expected value, and an object that equals everything is just a wrong answer.
"""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from grader.authoring.masters.program import nodes_of
from grader.formats.homework import PRINTED, REPORT, SHOWN, Assertion
from grader.worker.loader import magics

UNKNOWN_TEXT = "True"  # the expression for what a doctest shows, until the reference has shown it
_COMPARING = re.compile(
    r"(numpy|torch)\.(allclose|isclose|abs)|numpy\.(array_equal|all|any|max|round)|torch\.equal|math\.(isclose|fabs)"
    r"|abs|round|numpy\.testing\.assert_(allclose|(array_)?(almost_)?equal|array_less)"
)
_OF_CONSTANTS = re.compile(r"(numpy|math)\.(array|asarray|zeros|ones|eye|arange|log|exp|sqrt)|torch\.tensor|float")
_CONSTANTS = re.compile(r"(numpy|math)\.(pi|e|inf|nan)")
_OPERATORS = (ast.Eq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_ABOUT_EXCEPTIONS = re.compile(r"\braises\b|\bassertRaises|\bsuppress\b|\btry\b")


@dataclass
class Rewritten:
    source: str
    text: str  # as it was, with the same line numbers
    assertions: list[Assertion] = field(default_factory=list)
    left: int = 0  # how many assertions stay with the worker


def aliases_in(nodes: list[ast.stmt]) -> dict[str, str]:
    """What each imported name stands for, as in `np` for `numpy`."""
    aliases = {}
    for node in (part for top in nodes for part in ast.walk(top)):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else []:
            owner = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            aliases[alias.asname or alias.name] = owner + alias.name
    return aliases


class Rewriter:
    def __init__(self, source: str, aliases: dict[str, str], shares_names: bool, unjudged: set[str]) -> None:
        """`unjudged` has the text of the assertions that are to stay as they are."""
        python = magics.python_of_cell(source)
        self._text = textwrap.dedent(python) if python.lstrip("\n").startswith((" ", "\t")) else python
        self._nodes = nodes_of(self._text)
        self._aliases = aliases | aliases_in(self._nodes)
        self._unjudged = unjudged
        # A function may be called inside a `try`, or by a later test.
        self._enters_functions = not shares_names and not _ABOUT_EXCEPTIONS.search(self._text)
        self._result = Rewritten(self._text, self._text)
        self._edits: list[tuple[ast.stmt, str]] = []

    def as_test(self) -> Rewritten:
        for node, is_certain in self._statements(self._nodes, True):
            if isinstance(node, ast.Assert):
                self._judge(node, node.test, is_certain)
            elif isinstance(node, ast.Expr) and self._name(node.value).startswith("numpy.testing."):
                self._judge(node, ast.Compare(node.value, [ast.Eq()], [ast.Constant(None)]), is_certain)
        return self._edited()

    def as_doctest(self, says_true: bool) -> Rewritten:
        """Its last expression must show what the reference's does, and it must print the same."""
        last = self._nodes[-1] if self._nodes else None
        self.as_test()
        is_silenced = self._text.rstrip().endswith(";")
        if isinstance(last, ast.Expr) and not is_silenced and all(last is not node for node, _ in self._edits):
            text = self._segment(last)
            if not says_true:
                self._edits.append((last, self._report(UNKNOWN_TEXT, {text: f"{SHOWN}(({text}))"}, text, True)))
            elif not self._judge(last, last.value, True):
                self._edits.append((last, self._report("_0 == True", {text: f"bool(({text}) == True)"}, text, True)))
        result = self._edited()
        result.source += "\n" + self._report(
            UNKNOWN_TEXT, {"what it printed": f"{PRINTED}()"}, self._text.strip(), True
        )
        return result

    def _statements(self, nodes: list[ast.stmt], is_certain: bool) -> Iterator[tuple[ast.stmt, bool]]:
        for node in nodes:
            yield node, is_certain
            is_open = isinstance(node, ast.For | ast.While | ast.If)
            is_open |= isinstance(node, ast.FunctionDef) and self._enters_functions
            is_open |= isinstance(node, ast.With) and not _ABOUT_EXCEPTIONS.search(ast.unparse(node.items[0]))
            if is_open:
                yield from self._statements([*getattr(node, "body", []), *getattr(node, "orelse", [])], False)

    def _segment(self, node: ast.stmt | ast.expr) -> str:
        return ast.get_source_segment(self._text, node) or ast.unparse(node)

    def _judge(self, node: ast.stmt, test: ast.expr, is_certain: bool) -> bool:
        """Have the judge make this comparison, if it is one."""
        text = self._segment(node)
        parts = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
        splits = []
        for part in parts:
            operands: list[ast.expr] = []
            splits.append((self._split(part, operands), operands, part))
        is_a_comparison = all(not isinstance(judges, ast.Name) and operands for judges, operands, _ in splits)
        if not is_a_comparison or text in self._unjudged:
            self._result.left += 1
            return False
        reports = []
        for judges, operands, part in splits:
            sources = {f"{ast.unparse(each)}{' ' * place}": ast.unparse(each) for place, each in enumerate(operands)}
            reports.append(self._report(ast.unparse(judges), sources, text, is_certain))
            self._result.assertions[-1].threshold = _threshold(judges) if part is test else None
        self._edits.append((node, ", ".join(reports)))
        return True

    def _report(self, expression: str, operands: dict[str, str], text: str, is_certain: bool) -> str:
        """`operands` has the code of each, by the words that a student is shown for it."""
        assertions = self._result.assertions
        shown = [words.strip() for words in operands]
        assertions.append(Assertion(expression=expression, operands=shown, text=text, is_certain=is_certain))
        return f"{REPORT}({len(assertions) - 1}, {', '.join(f'({code})' for code in operands.values())})"

    def _split(self, node: ast.expr, operands: list[ast.expr]) -> ast.expr:
        """The judge's part of an expression. What comes from the program is added to `operands`."""

        def split(inner: ast.expr) -> ast.expr:
            return self._split(inner, operands)

        if (constant := self._constant(node)) is not None:
            return constant
        match node:
            case ast.Compare(left, operators, others) if all(isinstance(each, _OPERATORS) for each in operators):
                return ast.Compare(split(left), operators, [*map(split, others)])
            case ast.BinOp(left, ast.Sub(), right) if self._constant(left) or self._constant(right):
                return ast.BinOp(split(left), node.op, split(right))
            case ast.Call(ast.Attribute(ast.Compare() | ast.Call() as inner, "all" | "any" as method), [], []):
                if not isinstance(self._split(inner, []), ast.Name):
                    return ast.Call(ast.parse(f"numpy.{method}", mode="eval").body, [split(inner)], [])
            case ast.Call(_, arguments, keywords) if _COMPARING.fullmatch(self._name(node)):
                if not any(isinstance(each, ast.Starred) for each in arguments) and all(each.arg for each in keywords):
                    function = ast.parse(self._name(node), mode="eval").body
                    given = [*map(split, arguments)]
                    return ast.Call(function, given, [ast.keyword(each.arg, split(each.value)) for each in keywords])
        operands.append(node)
        return ast.Name(f"_{len(operands) - 1}", ast.Load())

    def _constant(self, node: ast.expr) -> ast.expr | None:
        """The same in the judge's names, if nothing in it comes from the program."""
        rewriter = self

        class InTheJudgesNames(ast.NodeTransformer):
            is_constant = True

            def visit_Call(self, call: ast.Call) -> ast.AST:
                self.is_constant &= bool(_OF_CONSTANTS.fullmatch(name := rewriter._name(call)))
                arguments, keywords = [*map(self.visit, call.args)], [*map(self.visit, call.keywords)]
                return ast.Call(ast.Name(name, ast.Load()), arguments, keywords)

            def visit_Attribute(self, attribute: ast.Attribute) -> ast.AST:
                self.is_constant &= bool(_CONSTANTS.fullmatch(name := rewriter._dotted(attribute)))
                return ast.Name(name, ast.Load())

            def visit_Name(self, name: ast.Name) -> ast.AST:
                self.is_constant = False
                return name

        translator = InTheJudgesNames()
        translated: ast.expr = translator.visit(ast.parse(f"({ast.unparse(node)},)", mode="eval").body).elts[0]
        if not translator.is_constant:
            return None
        return (
            ast.Subscript(ast.List([translated], ast.Load()), ast.Constant(0), ast.Load())
            if isinstance(translated, ast.Name)
            else translated
        )

    def _name(self, node: ast.expr) -> str:
        """Of the function that it calls."""
        return self._dotted(node.func) if isinstance(node, ast.Call) else ""

    def _dotted(self, node: ast.expr) -> str:
        first, dot, rest = ast.unparse(node).partition(".")
        return self._aliases.get(first, first) + dot + rest

    def _edited(self) -> Rewritten:
        """Each report takes as many lines as its assertion did."""
        lines = [line.encode() for line in self._text.split("\n")]
        for node, call in sorted(self._edits, key=lambda edit: (edit[0].lineno, edit[0].col_offset), reverse=True):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            padding = "\n" * max(last - first - call.count("\n"), 0)
            start, end = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            lines[first : last + 1] = (start + f"({call}{padding})".encode() + end).split(b"\n")
        self._result.source = b"\n".join(lines).decode()
        return self._result


def _threshold(judges: ast.expr) -> float | None:
    match judges:
        case ast.Compare(ast.Name(), [ast.Gt() | ast.GtE()], [bound]) | ast.Compare(
            bound, [ast.Lt() | ast.LtE()], [ast.Name()]
        ):
            try:
                return float(ast.literal_eval(bound))
            except (ValueError, TypeError):
                return None
    return None
