"""A rule's range of inputs, as its docstring states it to the student.

    Input ranges:
        actions, mean: [B, K]
        log_std: [B, K] or [K]
        B >= 1, K >= 1
        -10 <= log_std <= 10    # a remark

They are stated nowhere else. This module reads the lines as data, and tells whether a call keeps to them.
"""

import ast
import inspect
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import takewhile
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.worker.plain import is_tensor

HEADING = "Input ranges:"
ANY_AXES = "..."
_AXES = r"\[[\w\s,.]*\]"
_SHAPE_LINE = re.compile(rf"(?P<subjects>.+):\s*(?P<axes>{_AXES}(\s+or\s+{_AXES})*)(,\s*(?P<dtype>\w+))?")
_SIGNS: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": partial(np.isclose, rtol=1e-5, atol=1e-6),  # such as a sum of float32 probabilities
    "!=": operator.ne,
}


class UnreadableRange(ValueError):
    """A line under the heading is no shape and no comparison, or cannot be worked out."""


@dataclass(frozen=True)
class Shape:
    subject: str  # an argument, or an expression such as "online(batch.states)"
    choices: tuple[tuple[str, ...], ...]  # each axis is a name or a number; the last may be ANY_AXES
    dtype: str | None
    line: str

    def breach(self, names: dict[str, Any]) -> str | None:
        """What is wrong, if anything. The first shape to name an axis adds its length to `names`."""
        numbers = _value(self.subject, names)
        if self.dtype and numbers.dtype.name != self.dtype:
            return f"{self.subject} is {numbers.dtype.name}"
        for axes in self.choices:
            if (lengths := _lengths(axes, numbers.shape, names)) is not None:
                names |= lengths
                return None
        return f"{self.subject} has shape {list(numbers.shape)}"


@dataclass(frozen=True)
class Limit:
    """One comparison, which holds for every number of its subject. `0 <= gamma <= 1` is two of these."""

    subject: str  # an argument, an axis or an expression
    sign: str
    bound: float | str  # a number, or an expression where the limit depends on other inputs
    line: str

    def breach(self, names: dict[str, Any]) -> str | None:
        numbers = _value(self.subject, names)
        bound = _value(self.bound, names) if isinstance(self.bound, str) else self.bound
        holds = np.asarray(_TESTS[self.sign](numbers, bound))
        if holds.all():
            return None

        def first_outside(values: Any) -> str:
            return f"{np.broadcast_to(values, holds.shape)[~holds][0].item():.7g}"

        other = f" and {self.bound} is {first_outside(bound)}" if isinstance(self.bound, str) else ""
        return f"{self.subject} is {first_outside(numbers)}{other}"

    def is_reached_with_a_gradient(self, names: dict[str, Any]) -> bool:
        sides = [_evaluated(side, names) if isinstance(side, str) else side for side in (self.subject, self.bound)]
        if self.sign not in ("<=", ">=") or not any(getattr(side, "requires_grad", False) for side in sides):
            return False
        return bool(np.any(_TESTS["=="](*map(_as_array, sides))))


@dataclass
class Ranges:
    """Of one function or method. What they do not limit may be anything."""

    shapes: list[Shape] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.shapes or self.limits)

    def breach(self, arguments: Mapping[str, Any]) -> tuple[str, str] | None:
        """The first line that a call with these arguments breaks, and how."""
        return self._breach(dict(arguments))

    def is_reached_with_a_gradient(self, arguments: Mapping[str, Any]) -> bool:
        """Whether a number that carries a gradient lies on one of its limits."""
        names = dict(arguments)
        try:
            return not self._breach(names) and any(limit.is_reached_with_a_gradient(names) for limit in self.limits)
        except UnreadableRange:  # `grade verify` says so
            return False

    def _breach(self, names: dict[str, Any]) -> tuple[str, str] | None:
        """It adds the length of each axis to `names`."""
        statements: list[Shape | Limit] = [*self.shapes, *self.limits]
        for statement in statements:
            try:
                if how := statement.breach(names):
                    return statement.line, how
            except Exception as error:
                raise UnreadableRange(f"`{statement.line}` cannot be worked out: {error}") from None
        return None


def stated_in(docstring: str | None) -> Ranges:
    ranges = Ranges()
    for line in _lines_under_heading(inspect.cleandoc(docstring or "")):
        try:
            if found := _SHAPE_LINE.fullmatch(line):
                ranges.shapes += _shapes(found)
            else:
                ranges.limits += [limit for part in _parts(line) for limit in _limits(part, line)]
        except SyntaxError:
            raise UnreadableRange(
                f"`{line}` is neither a shape, such as `values: [B, A]`, nor a comparison, such as `0 <= gamma <= 1`"
            ) from None
    return ranges


def _lines_under_heading(docstring: str) -> list[str]:
    """Up to the next blank line, and without their remarks."""
    _, found, rest = docstring.partition(HEADING)
    lines = list(takewhile(str.strip, rest.lstrip().splitlines()))
    if found and not lines:
        raise UnreadableRange(f"nothing stands under `{HEADING}`")
    return [code for line in lines if (code := line.partition("#")[0].strip())]


def _parts(text: str) -> list[ast.expr]:
    """The expressions that commas separate."""
    whole = ast.parse(text, mode="eval").body
    return whole.elts if isinstance(whole, ast.Tuple) else [whole]


def _shapes(found: re.Match[str]) -> list[Shape]:
    choices = tuple(tuple(re.findall(r"\w+|\.\.\.", axes)) for axes in re.findall(_AXES, found["axes"]))
    return [Shape(ast.unparse(subject), choices, found["dtype"], found[0]) for subject in _parts(found["subjects"])]


def _limits(chain: ast.expr, line: str) -> Iterator[Limit]:
    if not isinstance(chain, ast.Compare) or any(type(each) not in _SIGNS for each in chain.ops):
        raise SyntaxError
    sides = [_number_or_text(side) for side in [chain.left, *chain.comparators]]
    for left, comparison, right in zip(sides, chain.ops, sides[1:], strict=False):
        sign = _SIGNS[type(comparison)]
        if isinstance(left, str):
            yield Limit(left, sign, right, line)
        else:
            yield Limit(str(right), _MIRRORED.get(sign, sign), left, line)


def _number_or_text(side: ast.expr) -> float | str:
    try:
        return float(ast.literal_eval(side))
    except (ValueError, TypeError):
        return ast.unparse(side)


def _lengths(axes: tuple[str, ...], shape: tuple[int, ...], known: Mapping[str, Any]) -> dict[str, int] | None:
    """The length of each named axis, or None if the shape does not fit."""
    if axes[-1:] == (ANY_AXES,):
        axes, shape = axes[:-1], shape[: len(axes) - 1]
    if len(axes) != len(shape):
        return None
    lengths: dict[str, int] = {}
    for axis, length in zip(axes, shape, strict=True):
        if length != (int(axis) if axis.isdigit() else known.get(axis, lengths.setdefault(axis, length))):
            return None
    return lengths


@cache
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<docstring>", "eval")


def _value(expression: str, names: Mapping[str, Any]) -> NDArray[Any]:
    return _as_array(_evaluated(expression, names))


def _evaluated(expression: str, names: Mapping[str, Any]) -> Any:
    return eval(_compiled(expression), dict(names))


def _as_array(value: Any) -> NDArray[Any]:
    return np.asarray(value.numpy(force=True) if is_tensor(value) else value)
