"""Scripts and notebooks, recognised by their content and read as cells of Python."""

import contextlib
import hashlib
import io
import json
import posixpath
import re
import tokenize
from collections.abc import Iterator
from pathlib import PurePosixPath

import msgspec

from grader.errors import Refusal
from grader.formats import storage
from grader.formats.programs import Cell, Document, Standing
from grader.handin.files import Upload, seems_not_code

MAX_CODE = 2**20  # characters of Python in one file
MAX_CELLS = 10_000
_MAX_VALUES = 10**6  # objects in a notebook's JSON
_NOTEBOOK = re.compile(rb'\s*\{\s*"(cells|metadata|nbformat|nbformat_minor|worksheets)"\s*:')
_WRITEFILE = re.compile(r"\s*%%(?:writefile|file)[ \t]+(?P<append>-a[ \t]+|--append[ \t]+)?(?P<name>.+)\n")


class NotebookCell(msgspec.Struct):
    cell_type: str = "code"
    # Left undecoded until their size is known.
    source: msgspec.Raw = msgspec.Raw(b"null")
    input: msgspec.Raw = msgspec.Raw(b"null")  # nbformat 3's name for it
    # Decoded only in a written answer.
    id: msgspec.Raw = msgspec.Raw(b"null")
    metadata: msgspec.Raw = msgspec.Raw(b"null")
    attachments: msgspec.Raw = msgspec.Raw(b"null")
    outputs: msgspec.Raw = msgspec.Raw(b"null")

    @property
    def text(self) -> str:
        """Raises msgspec.DecodeError."""
        source, older = (msgspec.json.decode(raw, type=str | list[str] | None) for raw in (self.source, self.input))
        return _newlines("".join(source or older or ""))


class _Notebook(msgspec.Struct):
    """Only these fields are built, so outputs cost no memory and a strict schema rejects nobody."""

    cells: list[NotebookCell] = []
    worksheets: "list[_Notebook]" = []


def read(upload: Upload) -> list[Document]:
    """The Python in one file, if it holds any. Raises Refusal if it should and cannot be read."""
    suffix = PurePosixPath(upload.path).suffix.lower()
    digest = hashlib.sha256(upload.data).hexdigest()
    standing = Standing.EARLIER if upload.superseded else Standing.CURRENT
    if not upload.data.strip():
        return []
    if is_notebook(upload):
        return from_cells(upload.path, _code_cells(upload), digest, standing)
    is_code = suffix in (".py", ".ipynb")
    if is_code and upload.data.startswith(b"%PDF"):
        raise Refusal(
            f"{upload.path} is a PDF, and code cannot be run from one. Hand in the notebook or script itself."
        )
    if seems_not_code(upload.path) and not upload.is_alone:
        return []
    if len(upload.data) > MAX_CODE:
        if is_code:
            raise _too_long(upload.path)
        return []
    source = _script_text(upload.data)
    if source is None and is_code:
        raise Refusal(f"{upload.path} is not text. Save it as a plain Python file or a notebook.")
    if not source:
        return []
    cells = [Cell(upload.path, None, _newlines(source))]
    return [Document(upload.path, cells, digest, standing if is_code else Standing.NOTES)]


def is_notebook(upload: Upload) -> bool:
    start = upload.data[:200].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return bool(_NOTEBOOK.match(start)) or (upload.path.lower().endswith(".ipynb") and start.lstrip().startswith(b"{"))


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


def _parse_notebook(data: bytes) -> _Notebook:
    if data.count(b"{") > _MAX_VALUES:
        raise ValueError("it has over a million parts")
    try:
        return msgspec.json.decode(data, type=_Notebook)
    except msgspec.DecodeError:
        # Jupyter reads what Python writes, NaN included. This way builds the outputs too, so it has a limit.
        if data.count(b",") + data.count(b"[") > 2 * _MAX_VALUES:
            raise
        lenient = json.loads(data, strict=False, parse_constant=str)
        return msgspec.json.decode(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"), type=_Notebook)


@contextlib.contextmanager
def refusing_damage(notebook: Upload) -> Iterator[None]:
    try:
        yield
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise Refusal(
            f"{notebook.path} is a notebook, but it is truncated or damaged ({error}). "
            "Open it in Jupyter, save it, and upload it again."
        ) from None


def notebook_cells(upload: Upload) -> list[NotebookCell]:
    """Call it, and read the cells' text, inside `refusing_damage`."""
    data = upload.data
    if not data.isascii() or b"\0" in data[:4]:
        data = (_script_text(data) or "").encode()
    notebook = _parse_notebook(data)
    cells = notebook.cells + [cell for sheet in notebook.worksheets for cell in sheet.cells]
    if len(cells) > MAX_CELLS:
        raise Refusal(f"{upload.path} has over {MAX_CELLS:,} cells, and was not read.")
    # JSON may take six characters to write one.
    if sum(len(cell.source) + len(cell.input) for cell in cells if cell.cell_type == "code") > 6 * MAX_CODE:
        raise _too_long(upload.path)
    return cells


def _code_cells(upload: Upload) -> list[str]:
    """The source of each cell, which is empty unless it is a code cell."""
    with refusing_damage(upload):
        sources = [cell.text if cell.cell_type == "code" else "" for cell in notebook_cells(upload)]
    if sum(map(len, sources)) > MAX_CODE:
        raise _too_long(upload.path)
    return sources


def from_cells(
    path: str, sources: list[str], sha256: str = "", standing: Standing = Standing.CURRENT
) -> list[Document]:
    """The notebook with these cells, followed by the files that its `%%writefile` cells leave behind."""
    cells: list[Cell] = []
    written: dict[str, list[Cell]] = {}
    for number, source in enumerate(map(_newlines, sources), start=1):
        if magic := _WRITEFILE.match(source):
            name = posixpath.normpath(posixpath.join(posixpath.dirname(path), magic["name"].strip(" \"'")))
            earlier = written.setdefault(name, [])
            if not magic["append"]:
                earlier.clear()
            earlier.append(Cell(path, number, source[magic.end() :].removesuffix("\n") + "\n"))
        elif source.strip():
            cells.append(Cell(path, number, source))
    files = [
        Document(name, parts, sha256, standing if name.endswith(".py") else Standing.NOTES, writer=path)
        for name, parts in written.items()
    ]
    return [Document(path, cells, sha256, standing, is_notebook=True), *files]
