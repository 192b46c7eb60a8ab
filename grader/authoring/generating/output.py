"""Writes a generation into its folder. It never overwrites somebody's work, and a kill at any moment loses nothing."""

import hashlib
import os
import shutil
from pathlib import Path

import msgspec

from grader.errors import Refusal
from grader.formats import storage, written

TOPS = ("handout", "autograder", "handout.zip")
LEDGER = "autograder/generated.json"
_CACHES = {"__pycache__", ".pytest_cache", ".DS_Store", written.PREVIEW_PAGE}


class Ledger(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What was written, so that a later run can tell its own files from somebody's work."""

    format: int
    sha256: dict[str, str]
    replaced: dict[str, str] = {}  # while a generation is being written, the files that it is replacing


def _files_in(out: Path) -> list[Path]:
    paths = [path for top in TOPS for path in [out / top, *(out / top).rglob("*")]]
    return [path for path in paths if path.is_file() or path.is_symlink()]


def _is_leftover(name: Path) -> bool:
    is_partial = name.name.startswith(".") and name.name.endswith(".partial")
    return is_partial or not _CACHES.isdisjoint(name.parts)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def ours_in(out: Path) -> dict[str, str]:
    """The digest of each file that an earlier generation left. Refuses if there is any other."""
    path = out / LEDGER
    ledger = storage.parse_json(path.read_bytes(), Ledger, path) if path.is_file() else Ledger(format=1, sha256={})
    found = {}
    for file in _files_in(out):
        name = file.relative_to(out).as_posix()
        if not file.is_symlink() and (name == LEDGER or _is_leftover(Path(name))):
            continue
        found[name] = "a link" if file.is_symlink() else _digest(file.read_bytes())
        if found[name] not in (ledger.sha256.get(name), ledger.replaced.get(name)):
            raise Refusal(f"{file} is somebody's work, and would be overwritten. Choose another --out, or move it.")
    return found


def write(out: Path, files: dict[str, bytes]) -> None:
    """Each file replaces its earlier self in one step, so the bundle and its secret are never absent."""
    ledger = Ledger(format=1, sha256={name: _digest(data) for name, data in files.items()}, replaced=ours_in(out))
    (out / "autograder").mkdir(mode=0o700, parents=True, exist_ok=True)
    (out / "autograder").chmod(0o700)  # not for others on a shared machine
    storage.write_json(out / LEDGER, ledger)
    for name, data in files.items():
        if ledger.replaced.get(name) != ledger.sha256[name]:
            storage.write(out / name, data)
        if data.startswith(b"#!"):
            os.chmod(out / name, 0o755)
    for file in _files_in(out):
        if file.relative_to(out).as_posix() not in (*files, LEDGER):
            file.unlink()
    for folder in [path for top in TOPS for path in (out / top).rglob("*/")]:
        if folder.is_dir() and not any(path.is_file() for path in folder.rglob("*")):
            shutil.rmtree(folder)
    ledger.replaced = {}
    storage.write_json(out / LEDGER, ledger)
