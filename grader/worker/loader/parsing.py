"""Parses a cell or a script, so that a part that is not valid Python costs only itself."""

import ast
import re
import sys
import textwrap
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from grader.worker.loader import magics
from grader.worker.runtime import syntax

_STARTS_BLOCK = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
_DEFINES = re.compile(r"^[ \t]*(?:def|class)[ \t]+(\w+)", re.MULTILINE)
_UNFINISHED = ("never closed", "unterminated triple", "unexpected EOF")
_PASTED = str.maketrans({"\xa0": " ", "\u200b": None, "\ufeff": None})  # what a copy from a web page brings along
_LONGEST_RUN = 200  # blocks that one unfinished statement may span
_SECOND_TRIES = 2**20  # characters that may be parsed again, so that mending ends soon


class Broken(NamedTuple):
    """Lines that are not Python, and the names that they seem to define."""

    line: int
    message: str
    names: frozenset[str]


def parse(source: str, minor: int = sys.version_info.minor) -> list[ast.stmt | Broken]:
    """As Python 3.`minor` would read it."""
    if source.lstrip("\n").startswith((" ", "\t")):
        source = textwrap.dedent(source)
    parsed = _parse(source, minor)
    return list(_Mender(source, minor).statements() if isinstance(parsed, SyntaxError) else parsed)


def _parse(source: str, minor: int) -> list[ast.stmt] | SyntaxError:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            statements = ast.parse(source).body
            syntax.check(source, minor)
            return statements
    except SyntaxError as error:
        return error
    except ValueError:
        return SyntaxError("it holds a null character")
    except (RecursionError, MemoryError):
        return SyntaxError("it is too large or too deeply nested to read")


class _Mender:
    """Parses source that is not all Python, one unindented block at a time."""

    def __init__(self, source: str, minor: int) -> None:
        self.minor = minor
        self.lines = source.translate(_PASTED).split("\n")
        self.allowance = min(_SECOND_TRIES, 100 * len(source))
        self.starts = [0]
        is_decorated = False
        for index, line in enumerate(self.lines):
            if _STARTS_BLOCK.match(line):
                if index and not is_decorated:
                    self.starts.append(index)
                is_decorated = line.startswith("@")
        self.starts.append(len(self.lines))

    def statements(self) -> Iterator[ast.stmt | Broken]:
        block, count = 0, len(self.starts) - 1
        while block < count:
            start, end = self.starts[block], block + 1
            first = parsed = self._without_magics(start, self.starts[end])
            # A string or a bracket can hold lines that look like the start of another block.
            while _is_unfinished(parsed) and end < min(count, block + _LONGEST_RUN) and self.allowance > 0:
                end += 1
                self.allowance -= sum(map(len, self.lines[start : self.starts[end]]))
                parsed = self._without_magics(start, self.starts[end])
            if isinstance(parsed, list):
                yield from (ast.increment_lineno(node, start) for node in parsed)
                block = end
            elif _is_bad_escape(parsed):  # such as LaTeX in an exported text cell: the whole string is skipped
                yield self._broken(parsed, block, end)
                block = end
            else:
                assert isinstance(first, SyntaxError)
                yield self._broken(first, block, block + 1)
                block += 1

    def _broken(self, error: SyntaxError, block: int, end: int) -> Broken:
        start = self.starts[block]
        names = _DEFINES.findall("\n".join(self.lines[start : self.starts[end]]))
        message = re.sub(r" \(detected.*| on line \d+", "", error.msg)  # its line numbers count from the block
        return Broken(start + (error.lineno or 1), message, frozenset(names))

    def _without_magics(self, start: int, stop: int) -> list[ast.stmt] | SyntaxError:
        """Parse these lines, translating those that only IPython understands."""
        lines = self.lines[start:stop]
        while isinstance(parsed := _parse("\n".join(lines), self.minor), SyntaxError) and self.allowance > 0:
            index = (parsed.lineno or 0) - 1
            if not 0 <= index < len(lines) or not magics.is_ipython(line := lines[index]):
                break
            self.allowance -= sum(map(len, lines))
            lines[index] = magics.as_python(line)
            while line.endswith("\\") and index + 1 < len(lines):  # a shell line that goes on
                index += 1
                line, lines[index] = lines[index], ""
        return parsed


def _is_unfinished(parsed: list[ast.stmt] | SyntaxError) -> bool:
    return isinstance(parsed, SyntaxError) and any(words in parsed.msg for words in _UNFINISHED)


def _is_bad_escape(error: SyntaxError) -> bool:
    return error.msg.startswith("(unicode error)")
