"""`facts/`: a numbered entry for each command that learned something.

An entry is written in one step and never changed, so a command that is killed has happened wholly or not at all.
"""

from datetime import datetime, timezone
from pathlib import Path

from msgspec import Struct

from grader.classroom.facts.kinds import Fact
from grader.errors import Refusal
from grader.formats import storage

FOLDER = "facts"


class JournalEntry(Struct, kw_only=True):
    format: int = 1
    written: datetime
    facts: list[Fact]


def now() -> datetime:
    return datetime.now(timezone.utc).replace(microsecond=0)


def paths(folder: Path) -> list[Path]:
    found = sorted((folder / FOLDER).glob(f"{'[0-9]' * 6}.json"))
    for number, path in enumerate(found, start=1):
        if path != _path(folder, number):
            raise Refusal(f"{_path(folder, number)} is missing, and the grades depend on it. Restore it from a backup.")
    return found


def read(folder: Path) -> list[Fact]:
    entries = (storage.parse_json(path.read_bytes(), JournalEntry, path) for path in paths(folder))
    return [fact for entry in entries for fact in entry.facts]


def append(folder: Path, facts: list[Fact]) -> None:
    """The caller holds the folder's lock."""
    if facts:
        storage.write_json(_path(folder, len(paths(folder)) + 1), JournalEntry(written=now(), facts=facts))


def _path(folder: Path, number: int) -> Path:
    return folder / FOLDER / f"{number:06}.json"
