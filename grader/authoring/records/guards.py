"""Puts into a right answer the guards that a careful student might, one at a time.

A guard keeps a number away from 0 with a tiny constant, as in `x / (total + 1e-8)` or `x.clamp(min=1e-8).log()`.
"""

import ast
import copy
import inspect
import math
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from grader.authoring.tasks import ranges
from grader.worker.plain import is_tensor

Form = Callable[[Any, float], Any]  # a value, guarded by a constant of this size
_HOOK = "_with_guard"


def added_anywhere(value: Any, size: float) -> Any:
    return value + size


def _added(value: Any, size: float) -> Any:
    """Only to small numbers, so whatever this changes is the guard's proper work."""
    return value + size * (abs(value) < 1)


def _clamped(value: Any, size: float) -> Any:
    """A negative number is left alone: to clamp that away is a mistake."""
    return value + (size - value) * ((value >= 0) & (value < size))


def _added_under_the_root(value: Any, size: float) -> Any:
    return _added(value**2, size) ** 0.5


def _added_inside_the_logarithm(value: Any, size: float) -> Any:
    if is_tensor(value):
        return value.logaddexp(value.new_tensor(math.log(size)))
    return np.logaddexp(value, math.log(size))


_PLAIN = (_added, added_anywhere, _clamped)
# Functions, by what students guard of them: the first operand, the base, the second operand, or the result.
_OF_FIRST = {"log", "log2", "log10", "sqrt", "rsqrt", "reciprocal"}
_POWERS = {"pow", "power", "float_power"}
_OF_SECOND = {"div", "divide", "true_divide"}
_OF_RESULT: dict[str, tuple[Form, ...]] = {
    "exp": _PLAIN,
    "softmax": _PLAIN,
    "std": (_added_under_the_root,),
    "norm": (_added_under_the_root,),
    "log_softmax": (_added_inside_the_logarithm,),
    "logsigmoid": (_added_inside_the_logarithm,),
}
_LIBRARIES = {"math", "np", "numpy", "torch"}


class Place(NamedTuple):
    """An expression of an answer that might be guarded."""

    forms: tuple[Form, ...]
    is_operand: bool  # it is guarded where it is used, and not where it is made
    guarded: Callable[[Form, float], Callable[..., Any]]  # gives the answer with a guard of this form and size


def places_in(answer: Callable[..., Any]) -> Iterator[Place]:
    """There are none in a lambda, a bound method or a closure, which cannot be built again from their source."""
    plain = inspect.unwrap(answer)
    if not (inspect.isclass(plain) or (inspect.isfunction(plain) and not plain.__closure__)):
        return
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(plain))).body[0]
    except (OSError, TypeError, SyntaxError):
        return
    if not isinstance(definition, ast.FunctionDef | ast.ClassDef) or definition.name != plain.__name__:
        return
    definition.decorator_list = [each for each in definition.decorator_list if getattr(each, "attr", "") != "right"]
    names = plain.__globals__ if inspect.isfunction(plain) else vars(inspect.getmodule(plain))
    for name in _arrays_from_zero(plain.__doc__) if inspect.isfunction(plain) else []:
        argument = ast.Name(name, ast.Load())
        definition.body.insert(0, ast.Assign([ast.Name(name, ast.Store())], argument, lineno=0))
        yield Place(_PLAIN, False, partial(_rebuilt, definition, names, [argument]))
    for node in ast.walk(definition):
        if (operands := _operands(node)) and not isinstance(operands[0], ast.Constant):
            yield Place(_PLAIN, True, partial(_rebuilt, definition, names, operands))
        if isinstance(node, ast.Call) and _name(node) in _OF_RESULT:
            yield Place(_OF_RESULT[_name(node)], False, partial(_rebuilt, definition, names, [node]))


def _arrays_from_zero(docstring: str | None) -> list[str]:
    """The arguments that the input ranges give as arrays of real numbers that are not negative."""
    try:
        stated = ranges.stated_in(docstring)
    except ranges.UnreadableRange:  # `grade verify` reports it
        return []
    from_zero = {limit.subject for limit in stated.limits if limit.sign in (">", ">=") and limit.bound == 0}
    real = [shape.subject for shape in stated.shapes if (shape.dtype or "float").startswith("float")]
    return [name for name in real if name in from_zero and name.isidentifier()]


def _name(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _operands(node: ast.AST) -> list[ast.expr]:
    """A denominator, the number under a logarithm or a root, or a base with its exponent. Otherwise nothing."""
    if isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Div):
        return [node.right if isinstance(node, ast.BinOp) else node.value]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        return [node.left, node.right]
    if not isinstance(node, ast.Call):
        return []
    operands = list(node.args)
    if isinstance(node.func, ast.Attribute) and ast.unparse(node.func.value) not in _LIBRARIES:
        operands.insert(0, node.func.value)
    if _name(node) in _POWERS:
        return operands[:2]
    if _name(node) in _OF_SECOND:
        return operands[1:2]
    return operands[:1] if _name(node) in _OF_FIRST else []


def _is_a_product(exponent: Any) -> bool:
    """Whether the power only multiplies, as in `x ** 2` or `gamma ** arange(n)`. That needs no guard."""
    numbers = np.asarray(exponent.numpy(force=True) if is_tensor(exponent) else exponent)
    return not isinstance(exponent, float) and bool(((numbers >= 0) & (numbers % 1 == 0)).all())


def _rebuilt(
    definition: ast.FunctionDef | ast.ClassDef, names: dict[str, Any], operands: list[ast.expr], form: Form, size: float
) -> Callable[..., Any]:
    def hook(value: Any, exponent: Any = -1) -> Any:
        return value if _is_a_product(exponent) else form(value, size)

    hooked = ast.Call(ast.Name(_HOOK, ast.Load()), operands, [])
    source = ast.unparse(copy.deepcopy(definition, {id(operands[0]): hooked}))
    names = names | {_HOOK: hook}
    exec(f"from __future__ import annotations\n{source}", names)
    rebuilt: Callable[..., Any] = names[definition.name]
    return rebuilt
