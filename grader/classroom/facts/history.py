"""The bulky facts: each hand-in's files and results under `history/ID/`, and the figures of answers under `figures/`.

A file here is named for a digest of what it came from, and counts only once an entry of the journal names it.
"""

import contextlib
import hashlib
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from grader.classroom.facts import journal
from grader.classroom.identity import folder_of
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.bundle import Bundle, Written
from grader.formats.result import Result
from grader.formats.written import Answer
from grader.handin import documents
from grader.handin.files import Gathered
from grader.handin.written import composing
from grader.handin.written.signs import Questionnaire

FOLDER, FIGURES = "history", "figures"
_NAME_LENGTH = 20


class StoredCode(Struct):
    """A script, or one cell of a notebook."""

    path: str
    cell: int | None
    text: str

    @property
    def label(self) -> str:
        return self.path if self.cell is None else f"{self.path}, cell {self.cell}"


class StoredResult(Struct, kw_only=True):
    """One grading of one hand-in."""

    format: int = 1
    work: str
    graded: datetime
    result: Result
    code: list[StoredCode] = []  # of the files that the result names


class _WithoutCode(Struct):
    result: Result


class _StoredFiles(Struct, kw_only=True):
    format: int = 1
    gathered: Gathered


def file_digests(gathered: Gathered) -> list[tuple[str, str]]:
    return sorted((upload.path, hashlib.sha256(upload.data).hexdigest()) for upload in gathered.uploads)


def work_digest(gathered: Gathered) -> str:
    return hashlib.sha256(msgspec.json.encode(file_digests(gathered))).hexdigest()


def files_name(owner: str, gathered: Gathered) -> str:
    return f"{folder_of(owner)}/{hashlib.sha256(msgspec.msgpack.encode(gathered)).hexdigest()[:_NAME_LENGTH]}"


def result_name(files: str, conditions: bytes) -> str:
    """Of the result that these files get under these conditions."""
    owner, _, digest = files.partition("/")
    return f"{owner}/{hashlib.sha256(conditions + digest.encode()).hexdigest()[:_NAME_LENGTH]}"


class StoredHistory:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._results: dict[str, Result] = {}

    def result(self, name: str) -> Result | None:
        """None if its file is missing or damaged. The code is left on the disk, so a large class fits in memory."""
        if name not in self._results:
            path = self._path(name, ".json")
            try:
                self._results[name] = storage.parse_json(path.read_bytes(), _WithoutCode, path).result
            except (FileNotFoundError, Refusal):
                return None
        return self._results[name]

    def stored(self, name: str) -> StoredResult:
        path = self._path(name, ".json")
        return storage.parse_json(path.read_bytes(), StoredResult, path)

    def keep(self, name: str, stored: StoredResult) -> None:
        storage.write_json(self._path(name, ".json"), stored)
        self._results.pop(name, None)

    def keep_result(self, name: str, gathered: Gathered, result: Result, bundle: Bundle) -> str:
        """Return its name. A grader's failure gets one of its own, which leaves this name free for the next try."""
        result.graded_from = name.partition("/")[2]
        if result.score is None:
            name += f"-failed-{hashlib.sha256(msgspec.json.encode(result)).hexdigest()[:8]}"
        if self.result(name) != result:
            self._keep_figures_of(gathered, result, bundle)
            code = _code(gathered, result)
            self.keep(name, StoredResult(work=work_digest(gathered), graded=journal.now(), result=result, code=code))
        return name

    def has_files(self, name: str) -> bool:
        return bool(name) and self._path(name, ".handin").is_file()

    def files(self, name: str) -> Gathered:
        path = self._path(name, ".handin")
        try:
            return msgspec.msgpack.decode(path.read_bytes(), type=_StoredFiles).gathered
        except msgspec.DecodeError:
            raise Refusal(f"{path} is damaged. Delete it, and run the batch on a download that holds it.") from None

    def keep_files(self, name: str, gathered: Gathered) -> None:
        storage.write(self._path(name, ".handin"), msgspec.msgpack.encode(_StoredFiles(gathered=gathered)))

    def keep_model_figures(self, questions: list[Written]) -> None:
        for question in questions:
            self._keep_figures(question.model, question.model_figures)

    def _keep_figures_of(self, gathered: Gathered, result: Result, bundle: Bundle) -> None:
        answers = [task.written for task in result.tasks if task.written] + [each.content for each in result.loose]
        if any(answer.figures for answer in answers):
            writing = composing.find(gathered, Questionnaire.of(bundle))
            for found in [*writing.answers.values(), *writing.loose]:
                self._keep_figures(found.answer, found.contents)

    def _keep_figures(self, answer: Answer, contents: dict[str, bytes]) -> None:
        for figure in answer.figures:
            if not (path := self._folder / FIGURES / figure.file).exists():
                storage.write(path, contents[figure.sha256])

    def _path(self, name: str, suffix: str) -> Path:
        return self._folder / FOLDER / f"{name}{suffix}"


def _code(gathered: Gathered, result: Result) -> list[StoredCode]:
    named = {file.path for file in result.files} | {task.file for task in result.tasks}
    cells = {}
    for upload in gathered.uploads:
        with contextlib.suppress(Refusal):
            for document in documents.read(upload) if upload.path in named else []:
                cells.update({(cell.path, cell.number): cell.source for cell in document.cells})
    return [StoredCode(path, number, text) for (path, number), text in cells.items()]
