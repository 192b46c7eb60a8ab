"""What the judge remembers of a hand-in from one save to the next, under `--watch` and in a notebook."""

import hashlib
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec

from grader.formats.programs import Binding, Effort, Loaded, Omission, Work


class _Survey(NamedTuple):
    loaded: Loaded
    inputs: bytes  # a digest of all that the program reads
    own_text: bytes  # and one of its own file


class Remembered:
    def __init__(self) -> None:
        self.slow_statements: dict[str, Omission] = {}  # by key
        self._surveys: dict[str, _Survey] = {}  # by path

    def keep_survey(self, work: Work, entry: int, loaded: Loaded) -> None:
        survey = _Survey(loaded, _inputs(work, entry, loaded), _digest(work, {entry}))
        self._surveys[work.documents[entry].path] = survey

    def survey_of(self, work: Work, entry: int) -> Loaded | None:
        """What this program defined when it was last run, if nothing that it reads has changed since."""
        survey = self._surveys.get(work.documents[entry].path)
        return survey.loaded if survey and survey.inputs == _inputs(work, entry, survey.loaded) else None

    def own_definition(self, work: Work, entry: int, task: str) -> Binding | None:
        """How this file itself defined the task, if it has not changed since. The files that it imports may have."""
        survey = self._surveys.get(work.documents[entry].path)
        binding = survey.loaded.bindings.get(task) if survey and survey.own_text == _digest(work, {entry}) else None
        return binding if binding and binding.document == entry and binding.effort != Effort.BROKEN else None


def _inputs(work: Work, entry: int, loaded: Loaded) -> bytes:
    """The digest of the documents that the program ran, and of any that those name."""
    ran = {entry, *loaded.documents}
    text = "".join(document.text for index, document in enumerate(work.documents) if index in ran)
    named = {index for index, document in enumerate(work.documents) if PurePosixPath(document.path).stem in text}
    return _digest(work, ran | named)


def _digest(work: Work, indices: set[int]) -> bytes:
    """Of the hand-in's layout and data, and of these documents."""
    contents = [document if index in indices else document.path for index, document in enumerate(work.documents)]
    return hashlib.sha256(msgspec.msgpack.encode([contents, work.data])).digest()
