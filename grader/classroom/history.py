"""Saves each result under `history/`, where no later result replaces it."""

import contextlib
import hashlib
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

import msgspec

from grader.classroom import records
from grader.classroom.marking import figures
from grader.classroom.records import Attempt, Code, HandIn
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.result import Result
from grader.handin import documents
from grader.handin.files import Gathered

_NAME_LENGTH = 20


@dataclass
class Grading:
    """A hand-in that is waiting for its result."""

    folder: Path
    handin: HandIn
    gathered: Gathered
    work: str
    digest: str

    def save(self, result: Result, rules_only: bool, show: bool) -> None:
        """With `show`, a student who has no result.json yet gets this one at once."""
        result.graded_from = self.digest
        figures.keep_those_of(self.folder, self.gathered, result)
        code = _code(self.gathered, result)
        attempt = Attempt(work=self.work, graded=_now(), rules_only=rules_only, result=result, code=code)
        storage.write_json(records.attempt_path(self.folder, self.handin, self.digest[:_NAME_LENGTH]), attempt)
        first = records.student_folder(self.folder, self.handin.people[0].id) / "result.json"
        if show and not first.exists():
            storage.write_json(first, result)


def begin(folder: Path, handin: HandIn, gathered: Gathered, conditions: bytes) -> Grading | None:
    """Make the result for these files and conditions the hand-in's newest. None if history already holds it."""
    # `work` is of the files alone, so that it stays the same when rlgrade is upgraded.
    contents = sorted((upload.path, hashlib.sha256(upload.data).hexdigest()) for upload in gathered.uploads)
    work = hashlib.sha256(msgspec.json.encode(contents)).hexdigest()
    digest = hashlib.sha256(conditions + msgspec.msgpack.encode(gathered)).hexdigest()
    name = digest[:_NAME_LENGTH]
    if not records.exists(folder):
        _adopt_first_release(folder, handin, gathered, work)
    kept = [each for each in handin.attempts if each != name and records.attempt_path(folder, handin, each).exists()]
    handin.attempts = [*kept, name]
    with contextlib.suppress(Refusal):
        if records.read_attempt(folder, handin, name).result.score is not None:
            return None
    return Grading(folder, handin, gathered, work, digest)


def _adopt_first_release(folder: Path, handin: HandIn, gathered: Gathered, work: str) -> None:
    """Release 0.1 kept one result for each student, and no history."""
    path = records.student_folder(folder, handin.people[0].id) / "result.json"
    if not path.with_name("feedback.html").exists():
        return
    with contextlib.suppress(FileNotFoundError, Refusal):
        result = storage.parse_json(path.read_bytes(), Result, path)
        uploads = {hashlib.sha256(upload.data).hexdigest() for upload in gathered.uploads}
        is_same_work = all(file.sha256 in uploads for file in result.files)
        attempt = Attempt(
            work=work if is_same_work else "",
            graded=datetime.fromtimestamp(int(path.stat().st_mtime), timezone.utc),
            rules_only=any(task.status == "skipped" for task in result.tasks),
            result=result,
            code=_code(gathered, result) if is_same_work else [],
        )
        storage.write_json(records.attempt_path(folder, handin, "first"), attempt)
        handin.attempts.append("first")


def _now() -> datetime:
    return datetime.now(timezone.utc).replace(microsecond=0)


def _code(gathered: Gathered, result: Result) -> list[Code]:
    named = {file.path for file in result.files} | {task.file for task in result.tasks}
    cells = {}
    for upload in gathered.uploads:
        with contextlib.suppress(Refusal):
            for document in documents.read(upload) if upload.path in named else []:
                cells.update({(cell.path, cell.number): cell.source for cell in document.cells})
    return [Code(path, number, text) for (path, number), text in cells.items()]
