"""Works out who handed in what, from a platform's download or a plain folder."""

import contextlib
import os
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grader.classroom.concerns import Concern
from grader.classroom.downloads import canvas, classroom50, gradescope, moodle
from grader.classroom.downloads.items import Item, Submission, archive_items, folder_items, one_each, without_tables
from grader.errors import Refusal
from grader.handin import files
from grader.handin.files import Entry, Gathered
from grader.text import listed

PLATFORMS = {"canvas": "Canvas", "moodle": "Moodle", "gradescope": "Gradescope", "classroom50": "Classroom 50"}
NO_OWNER = "does not say whose this is."
_Stamps = dict[str, tuple[int, int]]  # the size of each file, and when it last changed


@dataclass
class Download:
    path: Path
    source: str
    submissions: list[Submission]
    notes: list[str]
    skip: list[Path]
    stamps: _Stamps

    def gather(self, submission: Submission) -> Gathered:
        """Read one hand-in. A fault of the download itself stops the batch, since it is not the student's."""
        try:
            gathered = files.gather_entries(submission.entries())
            if gathered.problems or not gathered.uploads:
                self.check_unchanged()
                _read_through(submission)
        except files.ARCHIVE_ERRORS as error:
            self.check_unchanged()
            who = submission.people[0].label
            raise Refusal(f"The files of {who} in {self.path} cannot be read ({error}). Download it again.") from None
        return gathered

    def check_unchanged(self) -> None:
        now = _stamps(self.path, self.skip)
        if changed := {name for name, _ in now.items() ^ self.stamps.items()}:
            raise Refusal(
                f"{min(changed)} changed while the batch was reading it, so no grade was changed. "
                "When the download is complete, run the batch again: it will resume."
            )


@contextlib.contextmanager
def opened(
    path: Path,
    own_files: set[str],
    skip: list[Path],
    source: str | None = None,
    canvas_names: dict[str, str] | None = None,
) -> Iterator[Download]:
    """`own_files` are the handout's file names, by which one hand-in is told from a class."""
    skip = [each.resolve() for each in skip]
    stamps = _stamps(path, skip)
    with contextlib.ExitStack() as stack:
        if path.is_dir():
            items = folder_items(path, skip)
        else:
            try:
                items = archive_items(_listing(stack.enter_context(zipfile.ZipFile(path))))
            except files.ARCHIVE_ERRORS:
                raise Refusal(f"{path} is not a folder or a whole zip. Download it again.") from None
        items = _unwrapped(items, own_files, is_zip=not path.is_dir(), source=source)
        source = source or _platform(items, own_files) or "folder"
        if source == "folder" and (own := own_files.intersection(item.name for item in items)):
            raise Refusal(f"{path} holds {min(own)}, so it looks like one hand-in, not a class. Use `grade run`.")
        submissions, notes = _read(items, source, canvas_names or {})
        if not submissions:
            raise Refusal(f"{path} holds no submissions.")
        yield Download(path, source, submissions, notes, skip, stamps)


def _listing(archive: zipfile.ZipFile) -> list[Entry]:
    folders = [Entry(files.name_of(info), 0, None) for info in archive.infolist() if info.is_dir()]
    return [*files.zip_entries(archive), *folders]


def _platform(items: list[Item], own_files: set[str]) -> str | None:
    if gradescope.fits(items):
        return "gradescope"
    if classroom50.fits(items):
        return "classroom50"
    items, _ = without_tables(items)
    if canvas.fits(items, own_files):
        return "canvas"
    return "moodle" if moodle.fits(items) else None


def _unwrapped(items: list[Item], own_files: set[str], is_zip: bool, source: str | None) -> list[Item]:
    """Zipping or unzipping a download may put it in a folder of its own."""
    work, _ = without_tables(items)
    if len(work) != 1 or moodle.fits(work) or classroom50.fits(items) or not (inner := work[0].children()):
        return items
    if source in PLATFORMS or (source is None and _platform(inner, own_files)):
        return inner
    return inner if is_zip and own_files.isdisjoint(item.name for item in inner) else items


def _read(items: list[Item], source: str, canvas_names: dict[str, str]) -> tuple[list[Submission], list[str]]:
    readers: dict[str, Callable[[list[Item]], tuple[list[Submission], list[Item]]]] = {
        "canvas": partial(canvas.read, gradebook=canvas_names),
        "moodle": moodle.read,
        "gradescope": gradescope.read,
        "classroom50": classroom50.read,
    }
    submissions, others = readers[source](items) if source in readers else ([], items)
    others, tables = without_tables(others)
    doubt = Concern(f"{PLATFORMS.get(source)} {NO_OWNER}", "Rename it as the others are, or remove it.")
    submissions += one_each(others, doubt if source in readers else None)
    ids = Counter(person.id for submission in submissions for person in submission.people)
    if twice := [student for student, count in ids.items() if count > 1]:
        raise Refusal(
            f"The download has two hand-ins with the id {twice[0]}, under different names. "
            "Remove one. If this is a plain folder, say so with --source folder."
        )
    return submissions, [f"Left out, as no student's work: {listed(tables)}."] if tables else []


def _stamps(path: Path, skip: list[Path]) -> _Stamps:
    paths = [path]
    if path.is_dir():
        paths = []
        for item in folder_items(path, skip):
            with contextlib.suppress(OSError):
                inner = [path / item.name / entry.path for entry in item.entries()] if item.is_folder else []
                paths += inner or [path / item.name]
    stamps = {}
    for each in paths:
        with contextlib.suppress(OSError):
            status = os.lstat(each) if each != path else os.stat(each)
            stamps[str(each)] = status.st_size, status.st_ctime_ns
    return stamps


def _read_through(submission: Submission) -> None:
    """Raise if the download itself withholds a file, as a damaged zip or a closed folder does."""
    allowance = files.MAX_TOTAL_BYTES
    for entry in submission.entries():
        allowance -= entry.size
        if entry.open and allowance > 0 and not files.is_litter(entry.path):
            with entry.open() as file:
                file.read()
