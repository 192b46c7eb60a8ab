"""The top of a download, zipped or not, and the submissions that are made of it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from grader.classroom.concerns import Concern
from grader.classroom.identity import Person, as_id
from grader.handin import files
from grader.handin.files import Entry

_ENDINGS = re.compile(r"(\.(py|ipynb|zip|json|txt|tar|gz|tgz|pdf|docx?|html|rar|7z|csv))+\Z", re.IGNORECASE)
_LITTER = re.compile(
    r"__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|\.DS_Store|\._.*|~\$.*\.(docx?|xlsx?)|\.~lock\..*#"
    r"|\.git(hub|ignore|attributes|modules|keep)?|\.(venv|idea|vscode|ipynb_checkpoints|\w+_cache|Trash.*)"
)


class Item(NamedTuple):
    """A file or folder at the top of a download."""

    name: str
    is_folder: bool
    entries: Callable[[], Iterator[Entry]]
    children: Callable[[], "list[Item]"]


@dataclass
class Submission:
    people: list[Person]
    parts: list[Callable[[], Iterator[Entry]]] = field(default_factory=list)
    submitted: datetime | None = None  # only where the platform vouches for it
    flagged_late: bool = False
    doubts: list[Concern] = field(default_factory=list)
    upload: str = ""  # Canvas's name for the file to which feedback is attached
    rival: Person | None = None  # whose it is if Canvas's name is read the other way
    also_known_as: str = ""  # the name of a Classroom 50 repository
    is_stray: bool = False  # the platform does not say whose it is

    def entries(self) -> Iterator[Entry]:
        return (entry for part in self.parts for entry in part())


def folder_items(folder: Path, skip: list[Path]) -> list[Item]:
    def item(path: Path) -> Item:
        if path.is_dir():
            return Item(path.name, True, partial(files.folder_entries, path), partial(folder_items, path, skip))
        return Item(path.name, False, lambda: iter([files.file_entry(path)]), list)

    paths = [path for path in sorted(folder.iterdir()) if path.resolve() not in skip]
    return [item(path) for path in paths if not _LITTER.fullmatch(path.name)]


def archive_items(entries: list[Entry]) -> list[Item]:
    """An entry whose path ends in a slash is a folder, which counts even if it is empty."""
    folders = defaultdict(list)
    items = []
    for entry in entries:
        top, slash, rest = entry.path.removeprefix("./").lstrip("/").partition("/")
        if slash:
            folders[top].append(replace(entry, path=rest))
        elif top:
            items.append(Item(top, False, [entry].__iter__, list))
    for name, inner in folders.items():
        inner_files = [entry for entry in inner if entry.path and not entry.path.endswith("/")]
        items.append(Item(name, True, inner_files.__iter__, partial(archive_items, inner)))
    return sorted((item for item in items if not _LITTER.fullmatch(item.name)), key=lambda item: item.name)


def renamed(item: Item, name: str, superseded: bool = False) -> Iterator[Entry]:
    """The files of `item`. A lone file gets `name`, without a leading dot, which would make it litter."""
    if item.is_folder:
        return item.entries()
    return (replace(entry, path=name.lstrip(".") or "upload", superseded=superseded) for entry in item.entries())


def one_each(items: list[Item], doubt: Concern | None = None) -> list[Submission]:
    """Each item's name is a student's id. `a.py` and `a/` are one student's."""
    found: dict[str, Submission] = {}
    for item in items:
        student = as_id(item.name if item.is_folder else _ENDINGS.sub("", item.name) or item.name)
        new = Submission([Person(student)], doubts=[doubt] if doubt else [], is_stray=doubt is not None)
        submission = found.setdefault(student, new)
        submission.parts.append(partial(renamed, item, item.name))
    return list(found.values())


def without_tables(items: list[Item]) -> tuple[list[Item], list[str]]:
    """Set aside the spreadsheets that are nobody's work, such as Classroom 50's scores.csv, and name them."""
    tables = [item for item in items if not item.is_folder and item.name.lower().endswith((".csv", ".xlsx", ".ods"))]
    students = {_ENDINGS.sub("", item.name) for item in items if item not in tables}
    aside = [item for item in tables if _ENDINGS.sub("", item.name) not in students]
    return [item for item in items if item not in aside], [item.name for item in aside]
