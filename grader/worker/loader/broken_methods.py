"""Makes a class of one that is not valid Python, where only some of its methods are at fault."""

import itertools
import re
from collections.abc import Callable

_METHOD = re.compile(r"([ \t]+)(?:async[ \t]+)?def[ \t]+(\w+)")

ErrorIn = Callable[[list[str]], SyntaxError | None]


def raising_when_called(lines: list[str], error_in: ErrorIn) -> list[str]:
    """A class's lines, in which each method that is not Python only raises its SyntaxError, at the line of that."""
    mended = list(lines)
    for start, end in _spans_of_methods(lines):
        if error := error_in(["class Alone:", *lines[start:end]]):
            mended[start:end] = _raising(lines[start:end], error)
    return mended


def _spans_of_methods(lines: list[str]) -> list[tuple[int, int]]:
    """Each from its `def` to the next method, or to that one's decorators."""
    first = next(filter(None, map(_METHOD.match, lines)), None)
    if first is None or not any(line.startswith("class ") for line in lines):
        return []
    indent = first[1]
    methods = {index for index, line in enumerate(lines) if (found := _METHOD.match(line)) and found[1] == indent}
    decorators = {index for index, line in enumerate(lines) if line.startswith(f"{indent}@")}
    edges = sorted({*methods, *decorators, len(lines)})
    return [(start, end) for start, end in itertools.pairwise(edges) if start in methods]


def _raising(method: list[str], error: SyntaxError) -> list[str]:
    heading = _METHOD.match(method[0])
    assert heading
    indent, name = heading.groups()
    lines = [f"{indent}def {name}(*arguments, **options):", *[""] * (len(method) - 1)]
    index = min(max((error.lineno or 0) - 2, 0), len(lines) - 1)  # it counts from 1, and from the line of the class
    lines[index] += f"{indent} raise SyntaxError({error.msg!r})"
    return lines
