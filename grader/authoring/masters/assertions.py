"""Rewrites a test so that the judge makes its comparisons.

`assert np.allclose(f(x), [1, 2])` becomes a report of `f(x)`, and the judge works out the rest. So the worker never
sees the expected value, and an object that equals everything is just a wrong answer.
"""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from grader.authoring.masters import suites
from grader.authoring.masters.comparisons import Splitter, aliases_in, threshold_of
from grader.authoring.masters.program import nodes_of
from grader.formats.homework import EARNED, PRINTED, REPORT, SHOWN, Assertion
from grader.worker.loader import magics

UNKNOWN_TEXT = "True"  # the expression for what a doctest shows, until the reference has shown it
_ABOUT_EXCEPTIONS = re.compile(r"\braises\b|\bassert_?[rR]aises|\bsuppress\b|\btry\b")


@dataclass
class Rewritten:
    source: str
    text: str  # as it was, with the same line numbers
    assertions: list[Assertion] = field(default_factory=list)
    left: int = 0  # how many assertions stay with the worker


class Rewriter:
    """Call one of its `as_` methods, once."""

    def __init__(self, source: str, aliases: dict[str, str], unjudged: set[str]) -> None:
        """`unjudged` has the text of the assertions that are to stay as they are."""
        python = magics.python_of_cell(source)
        self._text = textwrap.dedent(python) if python.lstrip("\n").startswith((" ", "\t")) else python
        self._nodes = nodes_of(self._text)
        self._splitter = Splitter(aliases | aliases_in(self._nodes))
        self._unjudged = unjudged
        self._result = Rewritten(self._text, self._text)
        self._edits: dict[ast.stmt, str] = {}

    def as_cell(self, shares_names: bool, may_give_credit: bool) -> Rewritten:
        """With `may_give_credit`, the value that it shows at its end may be the points that it gives."""
        self._judge_cell(shares_names)
        if may_give_credit and (last := self._shown_at_the_end()):
            self._edits[last] = f"{EARNED}(({ast.unparse(last)}))"
        return self._edited()

    def as_doctest(self, says_true: bool) -> Rewritten:
        """Its last expression must show what the reference's does, and it must print the same."""
        self._judge_cell(shares_names=False)
        if last := self._shown_at_the_end():
            text, code = self._segment(last), ast.unparse(last)
            if not says_true:
                self._edits[last] = self._report(UNKNOWN_TEXT, [(text, f"{SHOWN}(({code}))")], text)
            elif not self._judge(last, last.value, True):
                self._edits[last] = self._report("_0 == True", [(text, f"bool(({code}) == True)")], text)
        result = self._edited()
        result.source += "\n" + self._report(UNKNOWN_TEXT, [("what it printed", f"{PRINTED}()")], self._text.strip())
        return result

    def as_function(self, line: int, may_give_credit: bool) -> Rewritten:
        """Just the test function that begins at this line of a file.

        It stays as it is if other code calls it, or if its points depend on how far it gets.
        """
        function = suites.function_at(self._nodes, line)
        if function is None:
            return Rewritten("", "", left=1)
        if may_give_credit or re.search(rf"(?<!def )\b{function.name}\(", self._text):
            self._result.left += 1
        else:
            may_return = any(isinstance(part, ast.Return) for part in ast.walk(function))
            self._judge_all(function.body, is_certain=not may_return, enters_functions=False)
        result, lines = self._edited(), slice(line - 1, function.end_lineno)
        result.source, result.text = ("\n".join(each.split("\n")[lines]) for each in (result.source, result.text))
        return result

    def _judge_cell(self, shares_names: bool) -> None:
        """A function of the cell's stays as it is if a `try` or a later test may call it."""
        self._judge_all(self._nodes, True, not shares_names and not _ABOUT_EXCEPTIONS.search(self._text))

    def _judge_all(self, nodes: list[ast.stmt], is_certain: bool, enters_functions: bool) -> None:
        for node, is_outermost in _statements(nodes, enters_functions):
            if asserted := self._splitter.asserted_by(node):
                self._judge(node, asserted, is_certain and is_outermost)

    def _shown_at_the_end(self) -> ast.Expr | None:
        last = self._nodes[-1] if self._nodes and not self._text.rstrip().endswith(";") else None
        return last if isinstance(last, ast.Expr) and last not in self._edits else None

    def _segment(self, node: ast.stmt) -> str:
        return ast.get_source_segment(self._text, node) or ast.unparse(node)

    def _judge(self, node: ast.stmt, asserted: ast.expr, is_certain: bool) -> bool:
        """Have the judge make this comparison, if it is one."""
        text = self._segment(node)
        is_a_conjunction = isinstance(asserted, ast.BoolOp) and isinstance(asserted.op, ast.And)
        parts = asserted.values if isinstance(asserted, ast.BoolOp) and is_a_conjunction else [asserted]
        splits = [split for part in parts if (split := self._splitter.split(part))]
        if len(splits) < len(parts) or text in self._unjudged:
            self._result.left += 1
            return False
        reports = []
        for judges, operands in splits:
            codes = [(code, code) for code in map(ast.unparse, operands)]
            reports.append(self._report(ast.unparse(judges), codes, text, is_certain))
            self._result.assertions[-1].threshold = None if is_a_conjunction else threshold_of(judges)
        self._edits[node] = ", ".join(reports)
        return True

    def _report(self, expression: str, operands: list[tuple[str, str]], text: str, is_certain: bool = True) -> str:
        """`operands` has the words that a student is shown for each, and its code."""
        assertions, shown = self._result.assertions, [words for words, _ in operands]
        assertions.append(Assertion(expression=expression, operands=shown, text=text, is_certain=is_certain))
        return f"{REPORT}({len(assertions) - 1}, {', '.join(f'({code})' for _, code in operands)})"

    def _edited(self) -> Rewritten:
        """Each report takes as many lines as its assertion did."""
        lines = [line.encode() for line in self._text.split("\n")]
        for node in sorted(self._edits, key=lambda node: (node.lineno, node.col_offset), reverse=True):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            call = "(" + self._edits[node] + "\n" * (last - first) + ")"
            start, end = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            lines[first : last + 1] = (start + call.encode() + end).split(b"\n")
        self._result.source = b"\n".join(lines).decode()
        return self._result


def _statements(nodes: list[ast.stmt], enters_functions: bool) -> Iterator[tuple[ast.stmt, bool]]:
    """Each whose failure would end the test, and whether it is one of `nodes` themselves."""
    for node in nodes:
        yield node, True
        is_open = isinstance(node, ast.For | ast.While | ast.If)
        is_open |= isinstance(node, ast.FunctionDef) and enters_functions
        is_open |= isinstance(node, ast.With) and not any(_ABOUT_EXCEPTIONS.search(ast.unparse(i)) for i in node.items)
        if is_open:
            inner = [*getattr(node, "body", []), *getattr(node, "orelse", [])]
            yield from ((each, False) for each, _ in _statements(inner, enters_functions))
