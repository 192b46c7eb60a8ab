"""Gathers the files of a folder, an archive or a single upload. Nothing is ever unpacked to disk."""

import contextlib
import io
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from msgspec import Struct

from grader.errors import Refusal
from grader.formats.bundle import IN_HANDOUT
from grader.text import one_line

MAX_FILE_BYTES = 100 * 2**20
MAX_TOTAL_BYTES = 200 * 2**20
MAX_FILES = 2000
MAX_ENTRIES = 100_000  # counting those that are ignored, such as a virtual environment's
MAX_NESTING = 3
MAX_DATA_FILE_BYTES = 16 * 2**20  # of a file that is not code
MAX_DATA_BYTES = 32 * 2**20  # of all of those
PACK_COMMENT = b"Packed by grade submit."

# What reading a damaged or encrypted archive can raise.
ARCHIVE_ERRORS = (
    zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError,
    EOFError, RuntimeError, OSError, ValueError, OverflowError,
)  # fmt: skip
_IGNORED_FOLDERS = {"__MACOSX", "__pycache__", "node_modules", "site-packages", "dist-packages"}
_IGNORED_ENDINGS = ("~", ".bak", ".orig", ".old", ".swp", ".swo", ".save", ".tmp", ".pyc", "-checkpoint.ipynb")
_ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta/history")
_NEVER_CODE = {
    ".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".xlsx", ".pptx", ".html", ".md", ".png", ".jpg", ".jpeg",
    ".gif", ".svg", ".mp4", ".csv", ".log", ".toml", ".yml", ".yaml", ".npy", ".npz", ".pt", ".pth", ".ckpt", ".pkl",
    ".h5", ".safetensors", ".onnx", ".whl", ".so", ".dll", ".exe", ".rar", ".7z",
}  # fmt: skip


class Upload(Struct):
    """One file, with its path inside the hand-in."""

    path: str
    data: bytes
    superseded: bool = False  # it is from an earlier upload or an earlier pack, so any other file is newer
    is_alone: bool = False  # it is the only file, so it may be code whatever it is called
    is_too_large: bool = False  # it is data that there was no room for, so `data` is empty


class Gathered(Struct):
    uploads: list[Upload] = []
    problems: list[str] = []


class Entry(Struct):
    """A file that has not been read yet. `open` is None for a link or anything else irregular."""

    path: str
    size: int
    open: Callable[[], IO[bytes]] | None
    superseded: bool = False


def is_litter(path: str) -> bool:
    """Whether an editor, an operating system or a tool left this behind."""
    *folders, name = PurePosixPath(path).parts or [""]
    hidden = any(part.startswith(".") and part != ".." for part in [*folders, name])
    in_tools = not _IGNORED_FOLDERS.isdisjoint(folders)
    return hidden or in_tools or name.endswith(_IGNORED_ENDINGS) or name[:1] == name[-1:] == "#"


def seems_not_code(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _NEVER_CODE


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def folder_entries(root: Path, skips_the_kit: bool = False) -> Iterator[Entry]:
    """The kit in a handout has hundreds of files, and listing them takes as long as checking a rule."""
    for folder, folders, files in os.walk(root):
        here = Path(folder)
        links = [name for name in folders if (here / name).is_symlink()]
        folders[:] = [name for name in sorted(folders) if not _is_foreign(here / name)]
        if skips_the_kit and here != root and here.name == IN_HANDOUT.parent.name and IN_HANDOUT.name in files:
            folders.clear()
        for name in sorted(files + links):
            status = (here / name).lstat()
            opener = partial(_open, here / name) if stat.S_ISREG(status.st_mode) else None
            yield Entry((here / name).relative_to(root).as_posix(), status.st_size, opener)


def _is_foreign(folder: Path) -> bool:
    signs = (folder / sign for sign in _ENVIRONMENT_SIGNS)
    return is_litter(f"{folder.name}/file") or any(map(os.path.exists, signs))


def zip_entries(archive: zipfile.ZipFile) -> Iterator[Entry]:
    for info in archive.infolist():
        if not name_of(info).endswith("/"):
            is_link = stat.S_ISLNK(info.external_attr >> 16)
            yield Entry(name_of(info), info.file_size, None if is_link else partial(archive.open, info))


def name_of(info: zipfile.ZipInfo) -> str:
    """macOS and Canvas write UTF-8 names without saying so, and Windows tools may write backslashes."""
    name = info.filename
    if not info.flag_bits & 0x800:
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _tar_entries(archive: tarfile.TarFile) -> Iterator[Entry]:
    for info in archive:
        if info.offset_data + info.size > MAX_TOTAL_BYTES:  # skipping a member means decompressing it
            raise _too_large()
        if not info.isdir():
            yield Entry(info.name, info.size, partial(archive.extractfile, info) if info.isreg() else None)  # type: ignore[arg-type]


def _too_large() -> Refusal:
    return Refusal(
        f"The hand-in unpacks to more than {MAX_TOTAL_BYTES >> 20} MB. Use `grade submit` to pack just the work."
    )


class _Gatherer:
    def __init__(self) -> None:
        self.found = Gathered()
        self.bytes = self.data_bytes = self.entries = self.files = 0

    def add(self, entries: Iterator[Entry], prefix: str = "", depth: int = 0, superseded: bool = False) -> None:
        listing = []
        for entry in entries:
            self.entries += 1
            if self.entries > MAX_ENTRIES:
                raise Refusal(f"The hand-in has more than {MAX_ENTRIES:,} entries. Use `grade submit`.")
            listing.append(entry)
        foreign = _foreign_folders([entry.path for entry in listing])
        wanted = [entry for entry in listing if not is_litter(entry.path) and not entry.path.startswith(foreign)]
        for entry in sorted(wanted, key=_reading_order):
            self.read(entry, one_line(prefix + entry.path), depth, superseded or entry.superseded, len(wanted) == 1)

    def read(self, entry: Entry, path: str, depth: int, superseded: bool, is_alone: bool) -> None:
        self.files += 1
        if self.files > MAX_FILES:
            raise Refusal(f"The hand-in has more than {MAX_FILES:,} files. Use `grade submit` to pack just the work.")
        if entry.open is None:
            self.found.problems.append(
                f"{path} is a link or a special file, and was not read. Hand in the file itself."
            )
        elif seems_not_code(path) and not is_alone and not self._has_room_for_data(entry.size):
            self.found.uploads.append(Upload(path, b"", superseded, is_too_large=True))
        elif entry.size > MAX_FILE_BYTES:
            self.found.problems.append(
                f"{path} is over {MAX_FILE_BYTES >> 20} MB, and was not read. If it is a notebook, clear its outputs."
            )
        else:
            self.bytes += entry.size
            if self.bytes > MAX_TOTAL_BYTES:
                raise _too_large()
            try:
                with entry.open() as file:
                    self._take(Upload(path, file.read(entry.size), superseded, is_alone), depth)
            except ARCHIVE_ERRORS:
                self.found.problems.append(
                    f"{path} cannot be read: it is damaged, cut short or locked. Upload it again, with no password."
                )

    def _has_room_for_data(self, size: int) -> bool:
        if size > MAX_DATA_FILE_BYTES or self.data_bytes + size > MAX_DATA_BYTES:
            return False
        self.data_bytes += size
        return True

    def _take(self, upload: Upload, depth: int) -> None:
        is_zip = upload.data.startswith((b"PK\x03\x04", b"PK\x05\x06"))
        is_tar = upload.path.lower().endswith((".tar", ".tgz", ".tar.gz"))
        if not (is_zip or is_tar) or seems_not_code(upload.path):  # a .docx is a zip too
            self.found.uploads.append(upload)
        elif depth >= MAX_NESTING:
            raise Refusal(f"{upload.path} is nested more than {MAX_NESTING} archives deep. Hand in one zip.")
        elif is_zip:
            if upload.data.count(b"PK\x01\x02") > MAX_ENTRIES:  # before zipfile builds an object for each
                raise Refusal(f"{upload.path} has more than {MAX_ENTRIES:,} entries. Use `grade submit`.")
            with zipfile.ZipFile(io.BytesIO(upload.data)) as archive:
                superseded = upload.superseded or archive.comment == PACK_COMMENT
                self.add(zip_entries(archive), f"{upload.path}/", depth + 1, superseded)
        else:
            with tarfile.open(fileobj=io.BytesIO(upload.data)) as tar:
                self.add(_tar_entries(tar), f"{upload.path}/", depth + 1, upload.superseded)


def _reading_order(entry: Entry) -> int:
    """Code first, then data from the smallest file up, so that checkpoints never crowd out a file of settings."""
    return entry.size if seems_not_code(entry.path) else -1


def _foreign_folders(paths: list[str]) -> tuple[str, ...]:
    """Virtual environments, and the kit's own folder in a handout."""
    signs = dict.fromkeys(_ENVIRONMENT_SIGNS, "") | {IN_HANDOUT.as_posix(): f"{IN_HANDOUT.parent}/"}
    folders = {
        path.removesuffix(sign) + inner
        for path in paths
        for sign, inner in signs.items()
        if f"/{path}".endswith(f"/{sign}")
    }
    return tuple(sorted(folders - {""})[:100])


def gather_entries(entries: Iterator[Entry]) -> Gathered:
    """Read these files. A hand-in that is past a limit comes back empty, with the reason."""
    gatherer = _Gatherer()
    try:
        gatherer.add(entries)
    except Refusal as refusal:
        return Gathered([], [str(refusal)])
    return gatherer.found


def file_entry(path: Path) -> Entry:
    return Entry(path.name, path.stat().st_size, partial(_open, path)) if path.is_file() else Entry(path.name, 0, None)


def gather(path: Path) -> Gathered:
    if path.is_dir():
        return gather_entries(folder_entries(path, skips_the_kit=True))
    entry = file_entry(path)
    if is_litter(entry.path):  # a file that is handed in alone is no litter, whatever it is called
        entry.path = f"{entry.path.strip('.#')} (upload)"
    return gather_entries(iter([entry]))
