"""A lone script or notebook, with the files around it that it may need."""

import re
from collections.abc import Iterator
from pathlib import Path

from grader.errors import Refusal
from grader.formats.programs import Cell, Document, Work
from grader.handin import documents, files
from grader.handin.files import Upload


def root_of(file: Path) -> Path:
    """The folder that the copy begins at. A script that changes `sys.path` mostly reaches one folder up."""
    file, here = file.resolve(), Path.cwd().resolve()
    root = here if file.is_relative_to(here) else file.parent
    with file.open("rb") as start:
        return root.parent if root == file.parent and b"sys.path" in start.read(documents.MAX_CODE) else root


def with_what_it_names(file: Path, root: Path, arguments: list[str]) -> Work:
    """The script is the first document. What it names, beside it or in the current folder, comes too."""
    file = file.resolve()
    if file.stat().st_size > files.MAX_FILE_BYTES:
        raise Refusal(f"{file.name} is over {files.MAX_FILE_BYTES >> 20} MB. If it is a notebook, clear its outputs.")
    work = Work(_documents_in(file, root, is_alone=True))
    if not work.documents:
        raise Refusal(f"{file.name} holds no Python. Give a training script or a notebook.")
    unnamed = sorted({*file.parent.iterdir(), *root.iterdir()} - {file, file.parent})
    words, searched, room = _words(" ".join(arguments)), 0, files.MAX_DATA_BYTES
    while searched < len(work.documents) < files.MAX_FILES:
        words |= _words(work.documents[searched].text)
        searched += 1
        named = [path for path in unnamed if _words(path.stem) and _words(path.stem) <= words]
        unnamed = [path for path in unnamed if path not in named]
        for path in (path for each in named for path in _files_at(each) if path != file):
            size = path.stat().st_size
            if path.suffix == ".py" and size <= documents.MAX_CODE:
                work.documents += _documents_in(path, root) or [_empty(path, root)]
            elif size <= min(room, files.MAX_DATA_FILE_BYTES) and len(work.data) < files.MAX_FILES:
                work.data[path.relative_to(root).as_posix()], room = path.read_bytes(), room - size
    return work


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _files_at(path: Path) -> Iterator[Path]:
    if path.is_dir() and not (path / "pyvenv.cfg").exists():
        entries = (entry for entry in files.folder_entries(path) if entry.open and not files.is_litter(entry.path))
        yield from (path / entry.path for entry, _ in zip(entries, range(files.MAX_FILES), strict=False))
    elif path.is_file():
        yield path


def _documents_in(path: Path, root: Path, is_alone: bool = False) -> list[Document]:
    return documents.read(Upload(path.relative_to(root).as_posix(), path.read_bytes(), is_alone=is_alone))


def _empty(path: Path, root: Path) -> Document:
    name = path.relative_to(root).as_posix()
    return Document(name, [Cell(name, None, "")])
