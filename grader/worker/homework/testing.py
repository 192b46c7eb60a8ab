"""Runs one of the instructor's tests, and hands the judge the values that its assertions compare."""

import ast
import contextlib
import io
import itertools
import numbers
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Mapping, Set
from typing import Any

import numpy as np

from grader.formats.homework import EARNED, PRINTED, REPORT, SHOWN, Earned, Exact, Reported, TestStopped
from grader.formats.protocol import Reply
from grader.values import Array
from grader.worker.loader.parsing import Broken
from grader.worker.loader.statements import Statement
from grader.worker.plain import is_tensor

_MOST_PARTS = 5000  # numbers and containers in one value
_MOST_REPORTS = 2000  # from one assertion. A longer loop is left to the worker to check
_OLD_REPR: Any = {"legacy": "1.25"} if int(np.__version__.partition(".")[0]) >= 2 else {}


class _Unsendable(Exception):
    pass


def reporters(send: Callable[[Reply], None]) -> dict[str, Any]:
    """The functions that a rewritten test calls, by their names."""
    counts = Counter[int]()

    def report(assertion: int, *values: Any) -> None:
        counts[assertion] += 1
        if counts[assertion] <= _MOST_REPORTS:
            send(Reported(assertion, [exact(value) for value in values]))
        elif counts[assertion] == _MOST_REPORTS + 1:
            send(Reported(assertion, [Exact("other", "loop that is too long")] * len(values)))

    def earned(value: Any) -> None:
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            send(Earned(float(value)))

    return {REPORT: report, EARNED: earned}


def run(statements: list[Statement], namespace: dict[str, Any], send: Callable[[Reply], None]) -> None:
    """Raises whatever the test does."""
    printed = _Tee(sys.stdout)
    namespace.update(reporters(send) | {SHOWN: shown, PRINTED: lambda: printed.getvalue().strip()})
    with contextlib.redirect_stdout(printed):
        for statement in statements:
            try:
                _execute(statement, namespace)
            except BaseException as error:
                frames = traceback.walk_tb(error.__traceback__)
                lines = [line for frame, line in frames if frame.f_code.co_filename == statement.cell.label]
                send(TestStopped(lines[-1] if lines else statement.line))
                raise


def _execute(statement: Statement, namespace: dict[str, Any]) -> None:
    node = statement.node
    if isinstance(node, Broken):
        raise SyntaxError(node.message)
    exec(compile(ast.Module([node], []), statement.cell.label, "exec", dont_inherit=True), namespace)


class _Tee(io.StringIO):
    def __init__(self, other: Any) -> None:
        super().__init__()
        self._other = other

    def write(self, text: str) -> int:
        self._other.write(text)
        return super().write(text) if self.tell() < 100_000 else len(text)


def shown(value: Any) -> str:
    """As a doctest shows it, and alike for Python's numbers and NumPy's."""
    with np.printoptions(**_OLD_REPR):
        return "" if value is None else repr(value)


def exact(value: Any) -> Exact:
    try:
        return _exact(value, itertools.count())
    except (_Unsendable, RecursionError, OverflowError):
        return Exact("other", type(value).__name__[:100])


def _exact(value: Any, parts: "itertools.count[int]") -> Exact:
    if next(parts) > _MOST_PARTS:
        raise _Unsendable
    if value is None or isinstance(value, bool):
        return Exact("atom", value)
    if isinstance(value, str):
        return Exact("atom", value.encode(errors="replace").decode())
    if is_tensor(value) or hasattr(value, "__array__"):
        return _exact_array(value)
    if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
        return Exact("atom", int(value))
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return Exact("atom", float(value))
    if isinstance(value, Mapping):
        return Exact("dict", items=[_exact(pair, parts) for pair in value.items()])
    if isinstance(value, Set):
        return Exact("set", items=[_exact(item, parts) for item in value])
    if isinstance(value, list | tuple):
        return Exact("list" if isinstance(value, list) else "tuple", items=[_exact(item, parts) for item in value])
    raise _Unsendable


def _exact_array(value: Any) -> Exact:
    try:
        array = np.asarray(value.numpy(force=True) if is_tensor(value) else value)
    except (TypeError, ValueError, RuntimeError):
        raise _Unsendable from None
    if array.dtype.kind not in "biuf" or array.size > _MOST_PARTS or array.ndim > 8:
        raise _Unsendable
    return Exact("array", array=Array.of(array))
