"""Scripts and notebooks, recognised by their content and read as cells of Python."""

import ast
import hashlib
import io
import json
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import msgspec

from grader.errors import Refusal
from grader.formats import storage
from grader.handin import names, statements
from grader.handin.files import Upload
from grader.handin.statements import Broken

MAX_CODE = 2**20  # characters of Python in one file
_MAX_VALUES = 2 * 10**6
_NOTEBOOK = re.compile(rb'\s*\{\s*"(cells|metadata|nbformat|nbformat_minor|worksheets)"\s*:')
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w+)(.*)")
_RUNS_ITS_BODY = {"time", "timeit", "capture", "prun"}


@dataclass(frozen=True)
class Cell:
    path: str
    number: int | None  # None for a whole script
    source: str

    @property
    def label(self) -> str:
        return self.path if self.number is None else f"{self.path}, cell {self.number}"


@dataclass(frozen=True, eq=False)
class Statement:
    cell: Cell
    position: int
    node: ast.stmt | Broken
    guarded: bool  # it stands under `if __name__ == "__main__"`

    @property
    def line(self) -> int:
        return self.node.line if isinstance(self.node, Broken) else self.node.lineno

    def quote(self, line: int, message: str) -> str:
        """A syntax error on this line of the statement's cell."""
        text = "".join(self.cell.source.split("\n")[line - 1 : line]).strip()[:200]
        return f"{self.cell.label}, line {line}\n    {text}\nSyntaxError: {message}"


@dataclass(eq=False)
class Document:
    path: str
    cells: list[Cell]
    sha256: str = ""
    # Answers in a file of a higher standing win without a word: 2 for scripts and notebooks,
    # 1 for an earlier upload or pack of them, 0 for notes and other text.
    standing: int = 2

    @classmethod
    def script(cls, path: str, source: str, sha256: str = "", standing: int = 2) -> "Document":
        return cls(path, [Cell(path, None, source)], sha256, standing)

    def mentions(self, name: str) -> bool:
        return any(name in cell.source for cell in self.cells)

    @cached_property
    def statements(self) -> list[Statement]:
        found = ((cell, *pair) for cell in self.cells for pair in _flatten(statements.split(cell.source)))
        return [Statement(cell, position, node, guarded) for position, (cell, node, guarded) in enumerate(found)]

    @cached_property
    def bindings(self) -> dict[str, list[Statement]]:
        index = defaultdict(list)
        for statement in self.statements:
            node = statement.node
            for name in node.names if isinstance(node, Broken) else names.binds(node):
                index[name].append(statement)
        return dict(index)

    @cached_property
    def alterations(self) -> dict[str, list[Statement]]:
        index = defaultdict(list)
        for statement in self.statements:
            if not isinstance(statement.node, Broken) and not statement.guarded:
                for name in names.alters(statement.node):
                    index[name].append(statement)
        return dict(index)


def _flatten(nodes: tuple[ast.stmt | Broken, ...], guarded: bool = False) -> Iterator[tuple[ast.stmt | Broken, bool]]:
    for node in nodes:
        if isinstance(node, ast.If) and names.is_main_guard(node):
            yield from _flatten(tuple(node.body), True)
        elif isinstance(node, ast.Import):  # one at a time, so that an unused, missing package costs nothing
            yield from ((ast.copy_location(ast.Import([alias]), node), guarded) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield ast.copy_location(ast.ImportFrom(node.module, [alias], node.level), node), guarded
        else:
            yield node, guarded


class _NotebookCell(msgspec.Struct):
    cell_type: str = "code"
    source: str | list[str] | None = None
    input: str | list[str] | None = None  # nbformat 3's name for it


class _Notebook(msgspec.Struct):
    """Only these fields are built, so outputs cost no memory and a strict schema rejects nobody."""

    cells: list[_NotebookCell] = []
    worksheets: "list[_Notebook]" = []


def read(upload: Upload) -> list[Document]:
    """The Python in one file, if it holds any. Raises Refusal if it should and cannot be read."""
    suffix = PurePosixPath(upload.path).suffix.lower()
    digest = hashlib.sha256(upload.data).hexdigest()
    standing = 1 if upload.superseded else 2
    if not upload.data.strip():
        return []
    start = upload.data[:200].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    if _NOTEBOOK.match(start) or (suffix == ".ipynb" and start.lstrip().startswith(b"{")):
        return from_cells(upload.path, _notebook_cells(upload), digest, standing)
    is_code = suffix in (".py", ".ipynb")
    if is_code and upload.data.startswith(b"%PDF"):
        raise Refusal(
            f"{upload.path} is a PDF, and code cannot be run from one. Hand in the notebook or script itself."
        )
    if len(upload.data) > MAX_CODE:
        if is_code:
            raise _too_long(upload.path)
        return []
    source = _script_text(upload.data)
    if source is None and is_code:
        raise Refusal(f"{upload.path} is not text. Save it as a plain Python file or a notebook.")
    return [Document.script(upload.path, _newlines(source), digest, standing if is_code else 0)] if source else []


def _too_long(path: str) -> Refusal:
    return Refusal(f"{path} holds over {MAX_CODE >> 20} MB of code, and was not read. Take out any pasted data.")


def _script_text(data: bytes) -> str | None:
    if data.startswith((b"%PDF", b"{\\rtf")):
        return None
    try:
        return data.decode(tokenize.detect_encoding(io.BytesIO(data).readline)[0])  # as Python would
    except (SyntaxError, ValueError, LookupError):
        decoded = storage.decode(data)
    return decoded[0] if decoded else None


def _newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def _parse_notebook(data: bytes | str) -> _Notebook:
    try:
        return msgspec.json.decode(data, type=_Notebook)
    except msgspec.DecodeError:
        # Jupyter reads what Python writes, NaN included. This way builds the outputs too, so it has a limit.
        text = data if isinstance(data, str) else data.decode()
        if sum(map(text.count, ",[{")) > _MAX_VALUES:
            raise
        return msgspec.convert(json.loads(text, strict=False), _Notebook)


def _notebook_cells(upload: Upload) -> list[str]:
    data: bytes | str = upload.data
    if not upload.data.isascii() or b"\0" in upload.data[:4]:
        data = _script_text(upload.data) or ""
    try:
        notebook = _parse_notebook(data)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise Refusal(
            f"{upload.path} is a notebook, but it is truncated or damaged ({error}). "
            "Open it in Jupyter, save it, and upload it again."
        ) from None
    cells = notebook.cells + [cell for sheet in notebook.worksheets for cell in sheet.cells]
    sources = ["".join(cell.source or cell.input or "") if cell.cell_type == "code" else "" for cell in cells]
    if sum(map(len, sources)) > MAX_CODE:
        raise _too_long(upload.path)
    return sources


def from_cells(path: str, sources: list[str], sha256: str = "", standing: int = 2) -> list[Document]:
    """The notebook with these cells, followed by any files that its cells write."""
    cells, written = [], {}
    for number, source in enumerate(map(_newlines, sources), start=1):
        magic = _CELL_MAGIC.match(source)
        if magic:
            source = "\n" * magic[0].count("\n") + source[magic.end() :]
        cell = Cell(path, number, source)
        if magic and magic[1] in ("writefile", "file") and magic[2].strip().endswith(".py"):
            written[magic[2].split()[-1]] = cell
        elif source.strip() and (not magic or magic[1] in _RUNS_ITS_BODY):
            cells.append(cell)
    beside = PurePosixPath(path).parent
    files = [Document(str(beside / name), [cell], sha256, standing) for name, cell in written.items()]
    return [Document(path, cells, sha256, standing), *files]
