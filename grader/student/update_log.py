"""Writes an update's files so that, wherever it is killed, the next one knows which release each file is at.

Every new file is first written beside the backups, and then the log names them all. Each is then moved into its place
in one step. So a file that the log names has been updated exactly if it no longer waits beside the backups.
"""

import os
import shutil
from pathlib import Path

from msgspec import Struct, field

from grader.formats import bundle as bundles
from grader.formats import release as releases
from grader.formats import storage
from grader.formats.release import Release, ReleasedCell

BACKUPS = ".before-update"  # hidden, so that nothing in it is ever checked or handed in
_LOG = Path(BACKUPS, "log.json")
_WAITING = ".waiting"
# The handout is at the new release once these are in place.
_LAST = [bundles.IN_HANDOUT.as_posix(), releases.IN_HANDOUT.as_posix()]


class Retired(Struct):
    """What releases have dropped, as it was last given out. If it comes back, merging starts from this."""

    texts: dict[str, str] = {}  # of the files that stayed because the student had changed them
    cells: list[ReleasedCell] = []

    def followed_by(self, later: "Retired") -> "Retired":
        return Retired(self.texts | later.texts, list(dict.fromkeys(later.cells + self.cells)))


class Attempt(Struct):
    """One run of `grade update`."""

    old: str  # the release that the handout was at
    new: Release
    backup: str  # the name of its folder in BACKUPS
    files: list[str]
    left_out: dict[str, list[str]]
    replaced: list[str]
    removed_tasks: list[str] = []
    retired: Retired = field(default_factory=Retired)


class _Stored(Struct):
    format: int = 1
    earlier: list[str] = []  # the releases that this handout has been updated from
    attempts: list[Attempt] = []
    retired: Retired = field(default_factory=Retired)


class UpdateLog:
    def __init__(self, handout: Path, release: str) -> None:
        """`release` is the one that the handout is at."""
        self._handout, path = handout, handout / _LOG
        stored = storage.parse_json(path.read_bytes(), _Stored, path) if path.is_file() else _Stored()
        self.earlier, self.retired = stored.earlier, stored.retired
        self.unfinished = [attempt for attempt in stored.attempts if attempt.old == release]

    def backup_folder(self, attempt: Attempt) -> Path:
        return self._handout / BACKUPS / attempt.backup

    def unused_backup(self) -> str:
        taken, number = {attempt.backup for attempt in self.unfinished}, 1
        while (self._handout / BACKUPS / str(number)).exists() or str(number) in taken:
            number += 1
        return str(number)

    def reached_by(self, name: str) -> Release | None:
        """The release to which an unfinished update brought this file, if any did."""
        for attempt in reversed(self.unfinished):
            if name in attempt.files and not self._waiting(attempt, name).exists():
                return attempt.new
        return None

    def carry_out(self, attempt: Attempt, contents: dict[str, bytes], removed: list[str]) -> None:
        for name, content in contents.items():
            storage.write(self._waiting(attempt, name), content)
        attempts, earlier = [*self.unfinished, attempt], sorted({*self.earlier, attempt.old})
        retired = self.retired.followed_by(attempt.retired)
        storage.write_json(self._handout / _LOG, _Stored(earlier=earlier, attempts=attempts, retired=retired))
        for name in removed:
            (self._handout / name).unlink()
        for name in sorted(contents, key=lambda name: (name in _LAST, name)):
            (self._handout / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(self._waiting(attempt, name), self._handout / name)
        storage.write_json(self._handout / _LOG, _Stored(earlier=earlier, retired=retired))
        for waiting in self._handout.glob(f"{BACKUPS}/*/{_WAITING}"):
            shutil.rmtree(waiting)

    def _waiting(self, attempt: Attempt, name: str) -> Path:
        return self.backup_folder(attempt) / _WAITING / name
