"""The scratch copy of a hand-in, in which its code runs."""

import contextlib
import os
from pathlib import Path, PurePosixPath

from grader.formats.programs import Document, Work

FOLDER = "handin"  # a level of its own, so that a relative import at the top of the hand-in has a package


class ScratchCopy:
    def __init__(self, work: Work) -> None:
        self.work = work
        self.root = Path.cwd() / FOLDER
        self._documents: dict[Path, Document] = {}
        self.root.mkdir()
        for path, data in work.data.items():
            self._write(path, data)
        # A file that a notebook writes gives way to one that was handed in, until that notebook runs.
        for document in sorted(work.documents, key=lambda each: each.writer is None):
            self._place(document)

    def place_files_written_by(self, notebook: Document) -> None:
        for document in self.work.documents:
            if document.writer == notebook.path:
                self._place(document)

    def path_of(self, name: str) -> Path:
        """An archive's names may climb out of it, or start from the root."""
        return self.root.joinpath(*(part for part in PurePosixPath(name).parts if part.strip("/.") and ":" not in part))

    def document_at(self, path: str) -> Document | None:
        return self._documents.get(Path(os.path.abspath(path)))

    def _place(self, document: Document) -> None:
        self._documents[self.path_of(document.path)] = document
        if document.writer or document.path not in self.work.data:
            self._write(document.path, document.text.encode(errors="replace"))

    def _write(self, name: str, data: bytes) -> None:
        path = self.path_of(name)
        with contextlib.suppress(OSError, ValueError):  # such as a name that this system does not allow
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
