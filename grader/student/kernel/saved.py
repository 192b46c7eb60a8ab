"""The student's files as they are on disk."""

import contextlib
import hashlib
from functools import cached_property
from pathlib import Path

import msgspec

from grader.errors import Refusal
from grader.handin import documents
from grader.handin.files import Gathered, gather
from grader.student.kernel.history import Code


class SavedFiles:
    def __init__(self, handout: Path, gathered: Gathered | None = None) -> None:
        self.gathered = gathered or gather(handout)
        current = [upload for upload in self.gathered.uploads if not upload.superseded]
        self._notebooks = [upload for upload in current if upload.path.endswith(".ipynb")]
        others = [upload for upload in current if not upload.path.endswith(".ipynb")]
        self.without_notebooks = Gathered(others, self.gathered.problems)
        paths = [handout / upload.path for upload in self._notebooks]
        self.time = max((path.stat().st_mtime for path in paths if path.is_file()), default=0.0)  # of the last save

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(msgspec.msgpack.encode(self.gathered)).digest()

    @cached_property
    def _cells(self) -> dict[str, list[tuple[str, str]]]:
        """The kind and the text of each notebook's cells. Grading the files reports a notebook that is damaged."""
        cells = {}
        for upload in self._notebooks:
            with contextlib.suppress(Refusal), documents.refusing_damage(upload):
                cells[upload.path] = [(cell.cell_type, cell.text) for cell in documents.notebook_cells(upload)]
        return cells

    @property
    def notebooks(self) -> dict[str, list[str]]:
        """The text of each notebook's cells, of every kind."""
        return {path: [text for _, text in cells] for path, cells in self._cells.items()}

    def code_cells(self, path: str) -> dict[int, Code]:
        """By number."""
        numbered = enumerate(self._cells.get(path, []), start=1)
        return {number: Code(text) for number, (kind, text) in numbered if kind == "code"}
