"""Parses a cell or a script, so that a part that is not valid Python costs only itself."""

import ast
import re
import sys
import textwrap
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from grader.worker.loader import broken_methods, magics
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


def parse(source: str, minor: int = sys.version_info.minor, by_method: bool = False) -> list[ast.stmt | Broken]:
    """As Python 3.`minor` would read it. `by_method` keeps a class in which only some methods are not Python."""
    if source.lstrip("\n").startswith((" ", "\t")):
        source = textwrap.dedent(source)
    parsed = _parse(source, minor, by_method)
    return list(_Mender(source, minor, by_method).statements() if isinstance(parsed, SyntaxError) else parsed)


def _parse(source: str, minor: int, by_method: bool) -> list[ast.stmt] | SyntaxError:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            statements = ast.parse(source).body
            syntax.check(source, minor)
            if by_method:  # only the compiler refuses some slips, such as a `return` that is indented too little
                classes: list[ast.stmt] = [each for each in statements if isinstance(each, ast.ClassDef)]
                compile(ast.Module(classes, []), "<classes>", "exec", dont_inherit=True)
            return statements
    except SyntaxError as error:
        return error
    except ValueError:
        return SyntaxError("it holds a null character")
    except (RecursionError, MemoryError):
        return SyntaxError("it is too large or too deeply nested to read")


class _Mender:
    """Parses source that is not all Python, one unindented block at a time."""

    def __init__(self, source: str, minor: int, by_method: bool) -> None:
        self.minor, self.by_method = minor, by_method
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
            first = parsed = self._without_magics(self.lines[start : self.starts[end]])
            # A string or a bracket can hold lines that look like the start of another block.
            while _is_unfinished(parsed) and end < min(count, block + _LONGEST_RUN) and self.allowance > 0:
                end += 1
                self.allowance -= sum(map(len, self.lines[start : self.starts[end]]))
                parsed = self._without_magics(self.lines[start : self.starts[end]])
            if self.by_method and isinstance(parsed, SyntaxError) and (kept := self._class_in(block)):
                parsed, end = kept, block + 1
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

    def _class_in(self, block: int) -> list[ast.stmt]:
        lines = self.lines[self.starts[block] : self.starts[block + 1]]
        parsed = self._without_magics(broken_methods.raising_when_called(lines, self._error_in))
        return parsed if isinstance(parsed, list) else []

    def _error_in(self, lines: list[str]) -> SyntaxError | None:
        parsed = self._without_magics(lines)
        if isinstance(parsed, list):
            return None
        parsed.msg = _message_of(parsed)
        return parsed

    def _broken(self, error: SyntaxError, block: int, end: int) -> Broken:
        start = self.starts[block]
        names = _DEFINES.findall("\n".join(self.lines[start : self.starts[end]]))
        return Broken(start + (error.lineno or 1), _message_of(error), frozenset(names))

    def _without_magics(self, lines: list[str]) -> list[ast.stmt] | SyntaxError:
        """Parse these lines, translating those that only IPython understands."""
        lines = list(lines)
        while isinstance(parsed := self._parsed(lines), SyntaxError) and self.allowance > 0:
            index = (parsed.lineno or 0) - 1
            if not 0 <= index < len(lines) or not magics.is_ipython(line := lines[index]):
                break
            self.allowance -= sum(map(len, lines))
            lines[index] = magics.as_python(line)
            while line.endswith("\\") and index + 1 < len(lines):  # a shell line that goes on
                index += 1
                line, lines[index] = lines[index], ""
        return parsed

    def _parsed(self, lines: list[str]) -> list[ast.stmt] | SyntaxError:
        return _parse("\n".join(lines), self.minor, self.by_method)


def _message_of(error: SyntaxError) -> str:
    """Without its line numbers, which count from the block."""
    return re.sub(r" \(detected.*| on line \d+", "", error.msg)


def _is_unfinished(parsed: list[ast.stmt] | SyntaxError) -> bool:
    return isinstance(parsed, SyntaxError) and any(words in parsed.msg for words in _UNFINISHED)


def _is_bad_escape(error: SyntaxError) -> bool:
    return error.msg.startswith("(unicode error)")
