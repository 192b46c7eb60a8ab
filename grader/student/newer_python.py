"""Warns a student whose Python is newer than the autograder's. It parses only their own code, on their own machine."""

import ast
import contextlib
import io
import tokenize
import warnings
from collections.abc import Iterator
from pathlib import Path

from grader.errors import Refusal
from grader.formats.bundle import Bundle
from grader.formats.programs import Cell
from grader.formats.result import Result
from grader.formats.versions import as_numbers, running_python
from grader.handin import documents
from grader.handin.files import gather


def review(result: Result, bundle: Bundle, work: Path) -> None:
    """Add a warning, and a problem for each graded file that the autograder's Python could not read."""
    if not bundle.python or as_numbers(running_python()) <= as_numbers(bundle.python):
        return
    result.warnings.append(
        f"You have Python {running_python()}, and the autograder may have only {bundle.python}. "
        "Use nothing that was added to Python since then."
    )
    for cell in _cells(work, {file.path for file in result.files}):
        if found := too_new(cell.source, as_numbers(bundle.python)[1]):
            result.problems.append(
                f"{cell.label}, line {found[0]} is a syntax error in the autograder's Python {bundle.python}, "
                f"and will cost points there: {found[1]}."
            )


def _cells(work: Path, paths: set[str]) -> Iterator[Cell]:
    for upload in gather(work).uploads:
        with contextlib.suppress(Refusal):
            for document in documents.read(upload) if upload.path in paths else []:
                yield from (cell for cell in document.cells if not document.writer)


def too_new(source: str, minor: int) -> tuple[int, str] | None:
    """The first line that this Python reads and Python 3.`minor` does not, and why."""
    # Magics and shell lines are the notebook's, not Python's.
    source = "\n".join("" if line.lstrip().startswith(("%", "!")) else line for line in source.split("\n"))
    if _error_in(source, None):
        return None
    if error := _error_in(source, minor):
        return error.lineno or 1, error.msg
    return _new_f_string(source) if minor < 12 else None


def _error_in(source: str, minor: int | None) -> SyntaxError | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(source, feature_version=None if minor is None else (3, minor))
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return SyntaxError("it cannot be read")
    return None


def _new_f_string(source: str) -> tuple[int, str] | None:
    """Python 3.12 freed what may stand between an f-string's braces, and `ast.parse` does not report the difference."""
    quotes: list[str] = []  # of the f-strings that are open
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        kind = tokenize.tok_name[token.type]
        # An f-string's own text is held only to the rules of those around it.
        around = quotes[:-1] if kind in ("FSTRING_MIDDLE", "FSTRING_END") else quotes
        if any(quote in token.string for quote in around):
            return token.start[0], "an f-string uses its own kind of quotation mark between its braces"
        if around and ("\\" in token.string or kind == "COMMENT"):
            return token.start[0], "an f-string has a backslash or a comment between its braces"
        if "\n" in token.string and any(len(quote) == 1 for quote in around):
            return token.start[0], "an f-string has a line break between its braces"
        if kind == "FSTRING_START":
            quotes.append(token.string.lstrip("fFrR"))
        elif kind == "FSTRING_END":
            quotes.pop()
    return None
