"""The part of a student's code that is shown under a task. Whatever is left out of it leaves a sign."""

import ast
import itertools
from typing import NamedTuple

from grader.classroom.facts.history import StoredCode
from grader.formats.result import TaskResult
from grader.text import counted

MOST_LINES = 200
AROUND = 4  # lines on each side of a failing line that is outside the task's definition
_LONGEST_LINE = 300


class ExcerptLine(NamedTuple):
    number: int | None  # None for the sign that stands for lines that are left out
    text: str


class Excerpt(NamedTuple):
    place: str
    lines: list[ExcerptLine]
    failing: int | None


def of(task: TaskResult, code: list[StoredCode]) -> Excerpt | None:
    """The task's definition, or the lines around the failing one if that lies elsewhere."""
    failed = next((check for check in task.shortfalls() if check.file and check.line and not check.hidden), None)
    home = next((each for each in code if (each.path, each.cell) == (task.file, task.cell)), None)
    last = _end(home, task.line) if home and task.line else 0
    if failed and failed.line:
        # A check names a notebook's cell in its `file`, or only the notebook if that is the task's own cell.
        named = next((each for each in code if each.label == failed.file), None)
        source = named or (home if failed.file == task.file else None)
        if source and source is home and task.line and task.line <= failed.line <= last:
            return _excerpt(source, task.line, last, failed.line if failed.line > task.line else None)
        if source:
            return _excerpt(source, max(failed.line - AROUND, 1), failed.line + AROUND, failed.line)
    return _excerpt(home, task.line, last, None) if home and task.line else None


def _definitions(code: StoredCode) -> list[ast.FunctionDef | ast.ClassDef]:
    try:
        nodes = ast.walk(ast.parse(code.text))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return [node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]


def _end(code: StoredCode, first: int) -> int:
    """The last line of the definition that starts on line `first`. In code that does not parse, indentation tells."""
    for node in _definitions(code):
        if first in [each.lineno for each in (node, *node.decorator_list)]:
            return node.end_lineno or first
    lines = code.text.split("\n")
    depth = len(lines[first - 1]) - len(lines[first - 1].lstrip()) if first <= len(lines) else 0
    last = first
    for number, line in enumerate(lines[first:], start=first + 1):
        is_inside = len(line) - len(line.lstrip()) > depth or line.lstrip().startswith((")", "#"))
        if line.strip() and not is_inside and not lines[last - 1].lstrip().startswith("@"):
            break
        if line.strip():
            last = number
    return last


def _docstring_lines(code: StoredCode) -> set[int]:
    """They are the handout's, and would fill the page."""
    documented = [node for node in _definitions(code) if ast.get_docstring(node) is not None]
    strings = [node.body[0] for node in documented if node.body[0].lineno > node.lineno]
    return {number for string in strings for number in range(string.lineno, (string.end_lineno or 0) + 1)}


def _excerpt(code: StoredCode, first: int, last: int, failing: int | None) -> Excerpt | None:
    texts = dict(enumerate(code.text.split("\n")[first - 1 : last], start=first))
    docstrings = _docstring_lines(code) - {failing}
    nearest = sorted(texts.keys() - docstrings, key=lambda number: abs(number - (failing or first)))
    kept = set(nearest[:MOST_LINES])
    lines = []
    for is_kept, group in itertools.groupby(texts, kept.__contains__):
        numbers = list(group)
        if is_kept:
            lines += [ExcerptLine(number, _shortened(texts[number])) for number in numbers]
        else:
            what = "the docstring" if docstrings.issuperset(numbers) else counted(len(numbers), "line")
            lines.append(ExcerptLine(None, f"({what} left out)"))
    return Excerpt(code.label, lines, failing) if kept else None


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]} [...]"
