"""`grade generate`: builds everything in memory, searches it for leaks, and only then writes."""

import hashlib
import os
import secrets
import shutil
from pathlib import Path

import msgspec

from grader.authoring import leaks
from grader.authoring.assembly import assemble, public_part
from grader.authoring.course import Assignment, Course
from grader.authoring.handout import handout_files, texts_of
from grader.authoring.notebooks import notebook
from grader.authoring.runtime import runtime_files
from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats import storage
from grader.formats.archives import under, zipped
from grader.formats.bundle import Bundle
from grader.platforms import classroom50, gradescope

FOLDERS = ("handout", "autograder")
LEDGER = "autograder/generated.json"
_CACHES = {"__pycache__", ".pytest_cache", ".DS_Store"}


class Ledger(msgspec.Struct, kw_only=True):
    """What was written, so that a later run can tell its own files from somebody's work."""

    format: int = 1
    sha256: dict[str, str]


def generate(course: Course, assignment: Assignment, out: Path) -> Bundle:
    _refuse_to_overwrite(out)
    private = assemble(course, assignment, _secret(out, assignment.name))
    public = public_part(private)
    texts = texts_of(course, assignment, public)
    runtime = runtime_files(assignment, public)
    handout = handout_files(course, public, texts, runtime)
    for_classroom50 = classroom50.files(runtime, msgspec.json.encode(public))

    published = under("handout", handout) | under("classroom50", for_classroom50)
    leaks.search(course, course.withheld_by(assignment), published, private.secret)

    bundle_file = msgspec.json.encode(private)
    autograder = under("classroom50", for_classroom50) | {
        bundles.IN_AUTOGRADER.as_posix(): bundle_file,
        "gradescope.zip": zipped(gradescope.files(runtime, bundle_file)),
        f"{assignment.name}-solved.ipynb": notebook(public, texts, course.sources(solved=course.homes)),
    }
    files = under("handout", handout) | under("autograder", autograder)
    _write(out, files | {"handout.zip": zipped(under(assignment.name, handout))})
    return private


def _secret(out: Path, name: str) -> str:
    """Generating again keeps the secret, and so the hidden cases and every score."""
    path = out / "autograder" / bundles.IN_AUTOGRADER
    earlier = bundles.read(path) if path.is_file() else None
    return earlier.secret if earlier and earlier.assignment == name else secrets.token_hex(16)


def _refuse_to_overwrite(out: Path) -> None:
    ledger = out / LEDGER
    written = storage.parse_json(ledger.read_bytes(), Ledger, ledger).sha256 if ledger.is_file() else {}
    for top in (*FOLDERS, "handout.zip"):
        for path in [out / top, *(out / top).rglob("*")]:
            name = path.relative_to(out)
            is_ours = not path.is_symlink() and (
                not path.is_file() or path == ledger or not _CACHES.isdisjoint(name.parts)
                or written.get(name.as_posix()) == _digest(path.read_bytes())
            )  # fmt: skip
            if not is_ours:
                raise Refusal(f"{path} is somebody's work, and would be overwritten. Choose another --out, or move it.")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _write(out: Path, files: dict[str, bytes]) -> None:
    for folder in FOLDERS:
        shutil.rmtree(out / folder, ignore_errors=True)
    (out / "autograder").mkdir(mode=0o700, parents=True)  # not for others on a shared machine
    storage.write_json(out / LEDGER, Ledger(sha256={name: _digest(data) for name, data in files.items()}))
    for name, data in files.items():
        storage.write(out / name, data)
        if data.startswith(b"#!"):
            os.chmod(out / name, 0o755)
