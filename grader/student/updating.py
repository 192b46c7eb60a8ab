"""`grade update`: brings a handout to a new release, and keeps the student's work."""

import hashlib
import json
import re
import uuid
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import msgspec

from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats import release as releases
from grader.formats import storage, written
from grader.formats.bundle import Bundle
from grader.formats.migrations.handout import unlisted_release
from grader.formats.release import Release
from grader.handin import files
from grader.student import merging
from grader.student.saving import saved_like
from grader.student.update_log import Attempt, Retired, UpdateLog

_KIT = ("grading/grader/", "pyproject.toml", "requirements.txt")


@dataclass
class Update:
    new: str
    changed_tasks: list[str]
    is_later: bool
    is_older: bool  # it is neither, if the two releases have not heard of each other
    backup: Path | None = None  # None if there was nothing to do
    changes: dict[str, bytes | None] = field(default_factory=dict)  # None removes the file
    earlier_changes: list[str] = field(default_factory=list)  # those of a run that was killed
    left_out: dict[str, list[str]] = field(default_factory=dict)  # by file: new lines that clashed with the student's
    replaced: list[str] = field(default_factory=list)  # files that the student changed, and that cannot be merged
    unmerged: list[str] = field(default_factory=list)  # files of an earlier release, of which no original is known
    removed_tasks: list[str] = field(default_factory=list)
    retired: Retired = field(default_factory=Retired)  # by this update

    @property
    def changes_the_kit(self) -> bool:
        return any(name.startswith(_KIT) for name in [*self.changes, *self.earlier_changes])

    @property
    def changed_files(self) -> list[str]:
        return sorted(name for name in {*self.changes, *self.earlier_changes} if not name.startswith("grading/"))


def update(handout: Path, source: Path, allow_older: bool = False) -> Update:
    """`source` is the new handout, zipped or not. If the handout is at that release already, nothing is changed."""
    new_files = _read_handout(source)
    bundle = bundles.read_public(handout)
    new_bundle = bundles.parse(new_files[bundles.IN_HANDOUT.as_posix()], source)
    if new_bundle.assignment != bundle.assignment:
        raise Refusal(f"{source} is the handout of {new_bundle.assignment}, and this is {bundle.assignment}.")
    new = storage.parse_json(new_files[releases.IN_HANDOUT.as_posix()], Release, source)
    old = _release_of(handout, bundle, new)
    log = UpdateLog(handout, old.id)
    is_later = _is_later(new_bundle, old.id, bundle)
    is_older = not is_later and new.id in [*bundle.changed_since, *log.earlier]
    plan = Update(new.id, new_bundle.changed_since.get(old.id, []), is_later, is_older)
    if old.id == new.id and not log.unfinished:
        return plan
    if is_older and not allow_older:
        raise Refusal(
            f"{source} is release {new.id}, which is older than this handout, so nothing was changed. Name the newest "
            "zip that you were given. If you were told to go back to this one, add --allow-older."
        )

    plan.removed_tasks = [task for task in bundle.points if task not in new_bundle.points]
    plan.retired.cells = [cell for cell in old.cells if cell.kind == "code" and not merging.versions(cell, new.cells)]
    notebook, earlier = f"{bundle.assignment}.ipynb", {*log.earlier, *bundle.changed_since, *new_bundle.changed_since}
    for name in sorted(new_files.keys() - {notebook}):
        base = log.reached_by(name) or old
        base = msgspec.structs.replace(base, texts=log.retired.texts | base.texts)
        was_kept = name not in base.texts and _release_named_in(handout / name) in earlier
        if was_kept and (handout / name).read_bytes() != new_files[name]:
            plan.unmerged.append(name)
        else:
            _plan_file(plan, handout / name, name, new_files[name], base, new)
    for name in sorted(old.sha256.keys() - new_files.keys()):
        if (handout / name).is_file() and _digest((handout / name).read_bytes()) == old.sha256[name]:
            plan.changes[name] = None
        elif (handout / name).is_file() and name in old.texts:
            plan.retired.texts[name] = old.texts[name]
    for entry in files.folder_entries(handout):
        if entry.open and entry.path.endswith(".ipynb") and not files.is_litter(entry.path):
            text = storage.read_text(handout / entry.path)
            if entry.path == notebook or _has_a_task(text, bundle) or _has_a_task(text, new_bundle):
                base, released = log.reached_by(entry.path) or old, new_files.get(notebook, b"{}")
                _plan_notebook(plan, entry.path, text, base, new, released, log.retired)
    _apply(plan, handout, log, old, new)
    return plan


def _is_later(new: Bundle, release: str, current: Bundle) -> bool:
    """Each bundle lists the releases before it. After a correction is undone, both list the other."""
    if not release or release == new.release:
        return True
    return release in new.changed_since and not new.changed_since.keys() < current.changed_since.keys()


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
    return unlisted_release(handout, bundle, new)


def _release_named_in(path: Path) -> str | None:
    stamp = releases.STAMP.search(storage.read_text(path)) if path.suffix == ".py" and path.is_file() else None
    return stamp[1] if stamp else None


def _plan_file(plan: Update, path: Path, name: str, content: bytes, old: Release, new: Release) -> None:
    own = path.read_bytes() if path.is_file() else None
    if own == content:
        return
    if own is None or _digest(own) == old.sha256.get(name) or name == releases.IN_HANDOUT.as_posix():
        plan.changes[name] = content
    elif name.startswith("grading/"):
        plan.changes[name] = content
        plan.replaced += [name] if name in old.sha256 else []
    elif _digest(content) == old.sha256.get(name):
        return
    elif name.endswith(".py") and name not in old.texts:
        raise Refusal(f"The new release has a file {name}, and so have you. Rename yours, and update again.")
    elif name.startswith(f"{written.FOLDER}/") and name not in old.texts:
        return  # the answer to a new question is there already, and needs no heading
    elif name in old.texts and name in new.texts:
        text, left_out = merging.merge_text(old.texts[name], new.texts[name], storage.read_text(path))
        if left_out:
            plan.left_out[name] = left_out
        if (merged := saved_like(own, text)) != own:
            plan.changes[name] = merged
    else:
        plan.changes[name] = content
        plan.replaced += [name] if old.id else []  # without a listing, nothing says that the student changed it


def _has_a_task(notebook: str, bundle: Bundle) -> bool:
    """A copy under any name is updated too, and a notebook that is about something else is left alone."""
    has_definition = any(re.search(rf'(def|class) {name}\b|"{name} =', notebook) for name in bundle.answer_names)
    return has_definition or any(written.question_in(notebook) == question.id for question in bundle.questions)


def _plan_notebook(
    plan: Update, name: str, text: str, old: Release, new: Release, released: bytes, retired: Retired
) -> None:
    """`released` is the new release's notebook."""
    try:
        notebook = json.loads(text)
        figures = [cell.get("attachments") for cell in notebook["cells"]]
        before = list(map(merging.cell_of, notebook["cells"]))
        originals = list(old.cells)
        for cell in retired.cells:  # one that the student kept, and that has come back
            is_back = merging.versions(cell, new.cells) and not merging.versions(cell, originals)
            if is_back and merging.versions(cell, before):
                originals.append(cell)
        left_out = merging.merge_cells(originals, new.cells, notebook["cells"])
        merging.attach_figures(json.loads(released).get("cells", []), notebook["cells"])
        for cell in notebook["cells"] if notebook.get("nbformat_minor", 0) >= 5 else []:
            cell.setdefault("id", uuid.uuid4().hex[:8])
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Refusal(
            f"{name} is damaged, so nothing was changed. Open it in Jupyter and save it, or move it."
        ) from None
    if left_out:
        plan.left_out[name] = left_out
    has_new_figures = [cell.get("attachments") for cell in notebook["cells"]] != figures
    if has_new_figures or list(map(merging.cell_of, notebook["cells"])) != before:
        plan.changes[name] = storage.saved_notebook(notebook)


def _apply(plan: Update, handout: Path, log: UpdateLog, old: Release, new: Release) -> None:
    for killed in log.unfinished:  # what it had to tell was never shown
        plan.left_out = killed.left_out | plan.left_out
        plan.replaced = sorted({*killed.replaced, *plan.replaced})
        plan.removed_tasks = list(dict.fromkeys(killed.removed_tasks + plan.removed_tasks))
        plan.retired = killed.retired.followed_by(plan.retired)
        plan.earlier_changes += killed.files
    contents = {name: content for name, content in plan.changes.items() if content is not None}
    attempt = Attempt(old.id, new, log.unused_backup(), list(contents), plan.left_out, plan.replaced)
    attempt.removed_tasks, attempt.retired = plan.removed_tasks, plan.retired
    plan.backup = log.backup_folder([*log.unfinished, attempt][0])
    for name in plan.changes:
        if (handout / name).is_file() and (name in plan.replaced or not name.startswith("grading/")):
            storage.write(log.backup_folder(attempt) / name, (handout / name).read_bytes())
    log.carry_out(attempt, contents, removed=sorted(plan.changes.keys() - contents.keys()))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
