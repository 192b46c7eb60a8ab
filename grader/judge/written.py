"""The examination of a written question. The judge only finds the answer; a person marks it."""

import hashlib

from grader.formats import result, written
from grader.formats.bundle import Written
from grader.judge.examination import Examination


class WrittenExamination(Examination[Written]):
    @classmethod
    def checks(cls, task: Written) -> str:
        return ""

    def without_checks(self) -> result.TaskResult:
        found = self.sitting.written.answers[self.task.id]
        outcome = result.TaskResult(
            self.task.id, "unmarked", None, self.task.points, file=found.place, written=found.answer
        )
        if found.answer.is_empty:
            own_file = "" if self.sitting.bundle.homework else f"{written.path_of(self.task.id)} or in "
            nothing = f"No answer was found in {own_file}its cell of the notebook."
            outcome.message = " ".join([nothing, *found.doubts])
            if not found.doubts:
                outcome.status, outcome.score = "not_started", 0
        return outcome

    def conclude(self, outcome: result.TaskResult, whole: result.Result) -> None:
        writing = self.sitting.written
        found = writing.answers[self.task.id]
        whole.loose = writing.passages
        files = {file.path: file for file in whole.files}
        for upload in {upload.path: upload for each in [found, *writing.loose] for upload in each.files}.values():
            files[upload.path] = result.File(upload.path, hashlib.sha256(upload.data).hexdigest())
        whole.files = [files[path] for path in sorted(files)]
        whole.problems = [*whole.problems, *found.problems]
        whole.warnings = [*whole.warnings, *found.warnings]
