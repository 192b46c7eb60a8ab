"""Makes a test's comparisons in the judge, on the values that a worker has sent."""

import builtins
import math
import unittest
import warnings
from functools import cache
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np
import pytest

from grader.formats.homework import Assertion, Exact
from grader.text import one_line


class Incomparable(Exception):
    """A value that is not plain data, or that the comparison cannot take."""


def _tensor(numbers: Any) -> Any:
    array = np.asarray(numbers)
    return array.astype(np.float32) if array.dtype.kind == "f" else array


# The judge has no torch. Tensors arrive as arrays, and these do for those what torch's functions would.
_TORCH = SimpleNamespace(allclose=np.allclose, isclose=np.isclose, equal=np.array_equal, abs=np.abs, tensor=_tensor)
_NAMES = {
    "__builtins__": builtins,
    "numpy": np,
    "math": math,
    "torch": _TORCH,
    "pytest": pytest,
    "self": unittest.TestCase(),
}
_CONTAINERS = {"list": list, "tuple": tuple, "set": set, "dict": dict}


def value_of(exact: Exact) -> Any:
    """Raises Incomparable."""
    if exact.kind == "other":
        raise Incomparable
    if exact.array is not None:
        return exact.array.numpy()[()]
    try:
        return exact.atom if exact.kind not in _CONTAINERS else _CONTAINERS[exact.kind](map(value_of, exact.items))
    except (TypeError, ValueError, RecursionError):
        raise Incomparable from None


def shown(exact: Exact) -> str:
    if exact.kind == "other":
        return f"a {one_line(str(exact.atom), 100)}, which the test cannot compare"
    try:
        value = value_of(exact)
    except Incomparable:
        return "a value that the test cannot compare"
    return one_line(" ".join((str(value) if exact.array else repr(value)).split()), 400)


@cache
def _compiled(expression: str) -> CodeType:
    return compile(expression, "the instructor's assertion", "eval")


def holds(assertion: Assertion, values: list[Exact]) -> bool:
    """Raises Incomparable."""
    operands = {f"_{number}": value_of(value) for number, value in enumerate(values)}
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            return bool(eval(_compiled(assertion.expression), _NAMES | operands))
    except AssertionError:  # which is how `numpy.testing` and unittest say no
        return False
    except Exception:
        raise Incomparable from None
