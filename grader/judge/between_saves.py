"""What the judge remembers of a hand-in from one save to the next, under `--watch` and in a notebook."""

import hashlib
from pathlib import PurePosixPath

import msgspec

from grader.formats.programs import Loaded, Omission, Work


class Remembered:
    def __init__(self) -> None:
        self.slow_statements: dict[str, Omission] = {}  # by key
        self._surveys: dict[str, tuple[bytes, Loaded]] = {}  # by path, each with the digest of its inputs

    def keep_survey(self, work: Work, entry: int, loaded: Loaded) -> None:
        self._surveys[work.documents[entry].path] = _inputs(work, entry, loaded), loaded

    def survey_of(self, work: Work, entry: int) -> Loaded | None:
        """What this program defined when it was last run, if nothing that it reads has changed since."""
        inputs, loaded = self._surveys.get(work.documents[entry].path, (b"", None))
        return loaded if loaded and inputs == _inputs(work, entry, loaded) else None


def _inputs(work: Work, entry: int, loaded: Loaded) -> bytes:
    """A digest of the hand-in's layout and data, the documents that the program ran, and any that those name."""
    ran = {entry, *loaded.documents}
    text = "".join(document.text for index, document in enumerate(work.documents) if index in ran)
    contents = [
        document if index in ran or PurePosixPath(document.path).stem in text else document.path
        for index, document in enumerate(work.documents)
    ]
    return hashlib.sha256(msgspec.msgpack.encode([contents, work.data])).digest()
