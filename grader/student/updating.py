"""`grade update`: brings a handout to a new release, and keeps the student's work."""

import hashlib
import json
import re
import uuid
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats import release as releases
from grader.formats import storage
from grader.formats.bundle import Bundle
from grader.formats.release import Cell, Release
from grader.handin import files
from grader.student import merging

BACKUPS = ".before-update"  # hidden, so that nothing in it is ever checked or handed in
_KIT = ("grading/grader/", "pyproject.toml", "requirements.txt")
# Written last, so that an update that was killed can be run again.
_LAST = [bundles.IN_HANDOUT.as_posix(), releases.IN_HANDOUT.as_posix()]


@dataclass
class Update:
    old: str
    new: str
    backup: Path
    changed_tasks: list[str]
    changes: dict[str, bytes | None] = field(default_factory=dict)  # None removes the file
    left_out: dict[str, list[str]] = field(default_factory=dict)  # by file: new lines that clashed with the student's

    @property
    def changes_the_kit(self) -> bool:
        return any(name.startswith(_KIT) for name in self.changes)

    @property
    def changed_files(self) -> list[str]:
        return sorted(name for name in self.changes if not name.startswith("grading/"))


def update(handout: Path, source: Path) -> Update:
    """`source` is the new handout, zipped or not."""
    new_files = _read_handout(source)
    bundle = bundles.read_public(handout)
    new_bundle = bundles.parse(new_files[bundles.IN_HANDOUT.as_posix()], source)
    if new_bundle.assignment != bundle.assignment:
        raise Refusal(f"{source} is the handout of {new_bundle.assignment}, and this is {bundle.assignment}.")
    new = storage.parse_json(new_files[releases.IN_HANDOUT.as_posix()], Release, source)
    old = _release_of(handout, bundle, new)
    plan = Update(old.id, new.id, _unused(handout / BACKUPS), new_bundle.changed_since.get(old.id, []))
    if old.id == new.id:
        return plan

    notebook = f"{bundle.assignment}.ipynb"
    for name in sorted(new_files.keys() - {notebook}):
        _plan_file(plan, handout / name, name, new_files[name], old, new)
    for name in old.sha256.keys() - new_files.keys():
        if (handout / name).is_file() and _digest((handout / name).read_bytes()) == old.sha256[name]:
            plan.changes[name] = None
    for entry in files.folder_entries(handout):
        if entry.open and entry.path.endswith(".ipynb") and not files.is_litter(entry.path):
            _plan_notebook(plan, handout / entry.path, entry.path, old, new, list(new_bundle.points))
    _apply(plan, handout)
    return plan


def _read_handout(source: Path) -> dict[str, bytes]:
    """The files that the release lists, each checked against its digest."""
    try:
        if source.is_dir():
            return _listed_files(source, {entry.path: entry for entry in files.folder_entries(source)})
        with zipfile.ZipFile(source) as archive:
            return _listed_files(source, {entry.path: entry for entry in files.zip_entries(archive)})
    except files.ARCHIVE_ERRORS:
        raise Refusal(f"{source} is not a folder or a whole zip. Download the new handout again.") from None


def _listed_files(source: Path, entries: dict[str, files.Entry]) -> dict[str, bytes]:
    listing = releases.IN_HANDOUT.as_posix()
    tops = [path.removesuffix(listing) for path in entries if f"/{path}".endswith(f"/{listing}")]
    if len(tops) != 1:
        raise Refusal(f"{source} is not one handout with a {listing}. Name the new zip that you were given.")

    def read(name: str) -> bytes:
        entry = entries.get(tops[0] + name)
        if entry is None or entry.open is None or entry.size > files.MAX_FILE_BYTES:
            return b""
        with entry.open() as file:
            return file.read()

    found = {listing: read(listing)}
    for name, digest in storage.parse_json(found[listing], Release, source).sha256.items():
        found[name] = read(name)
        is_inside = not PurePosixPath(name).is_absolute() and ".." not in PurePosixPath(name).parts
        # Unzipping or copying by hand often loses hidden files, and no work depends on them.
        if name.startswith(".") and is_inside and not found[name]:
            del found[name]
        elif _digest(found[name]) != digest or not is_inside:
            raise Refusal(f"{name} in {source} is not as it was given out. Download the new handout again.")
    return found


def _release_of(handout: Path, bundle: Bundle, new: Release) -> Release:
    path = handout / releases.IN_HANDOUT
    if path.is_file():
        return storage.parse_json(path.read_bytes(), Release, path)
    # A handout from rlgrade 0.1 has only its bundle to say what it first held.
    texts = {f"{name}.py": source for name, source in bundle.modules.items()}
    stubs = [
        re.search(rf"(?ms)^(def|class) {rule.id}\b.*?(?=\n+[^\s)]|\n*\Z)", bundle.modules[rule.module])
        for rule in bundle.rules
    ]
    cells = [Cell("code", stub[0]) for stub in stubs if stub]
    stamp = f"\n\n{releases.stamp(new.id)}"
    cells += [Cell("code", cell.text.removesuffix(stamp)) for cell in new.cells if cell.text.endswith(stamp)]
    kit = {path.relative_to(handout).as_posix(): path for path in handout.glob("grading/*/**/*") if path.is_file()}
    sha256 = {name: _digest(path.read_bytes()) for name, path in kit.items()}
    return Release(id="", sha256=sha256, texts=texts, cells=cells)


def _plan_file(plan: Update, path: Path, name: str, content: bytes, old: Release, new: Release) -> None:
    own = path.read_bytes() if path.is_file() else None
    if own is None or name.startswith("grading/") or _digest(own) == old.sha256.get(name):
        merged = content
    elif _digest(content) == old.sha256.get(name):
        return
    elif name in old.texts and name in new.texts:
        own_text = storage.read_text(path)
        text, left_out = merging.merge_text(old.texts[name], new.texts[name], own_text)
        if left_out:
            plan.left_out[name] = left_out
        merged = (text.replace("\n", "\r\n") if b"\r\n" in own else text).encode()
    elif name.endswith(".py") and own != content:
        raise Refusal(f"The new release has a file {name}, and so have you. Rename yours, and update again.")
    else:
        merged = content
    if merged != own:
        plan.changes[name] = merged


def _plan_notebook(plan: Update, path: Path, name: str, old: Release, new: Release, tasks: list[str]) -> None:
    """A copy under any name is updated too, and a notebook that is about something else is left alone."""
    text = storage.read_text(path)
    if not any(re.search(rf"(def|class) {task}\b", text) for task in tasks):
        return
    try:
        notebook = json.loads(text)
        left_out = merging.merge_cells(old.cells, new.cells, notebook["cells"])
        for cell in notebook["cells"] if notebook.get("nbformat_minor", 0) >= 5 else []:
            cell.setdefault("id", uuid.uuid4().hex[:8])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Refusal(
            f"{name} is damaged, so nothing was changed. Open it in Jupyter and save it, or move it."
        ) from None
    if left_out:
        plan.left_out[name] = left_out
    plan.changes[name] = json.dumps(notebook, indent=1, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def _apply(plan: Update, handout: Path) -> None:
    for name in plan.changed_files:
        if (handout / name).is_file():
            storage.write(plan.backup / name, (handout / name).read_bytes())
    for name in sorted(plan.changes, key=lambda name: (name in _LAST, name)):
        if (content := plan.changes[name]) is None:
            (handout / name).unlink()
        else:
            storage.write(handout / name, content)


def _unused(backups: Path) -> Path:
    number = 1
    while (backups / str(number)).exists():
        number += 1
    return backups / str(number)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
