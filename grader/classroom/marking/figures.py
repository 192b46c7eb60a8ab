"""`figures/` in a graded folder: the figures of the answers and model answers, each kept once under its digest."""

from pathlib import Path

import msgspec

from grader.formats import storage
from grader.formats.bundle import Written
from grader.formats.result import Result
from grader.formats.written import Answer
from grader.handin import written
from grader.handin.files import Gathered

FOLDER = "figures"


def keep_those_of(folder: Path, gathered: Gathered, result: Result) -> None:
    answers = {task.id: task.written for task in result.tasks if task.written is not None}
    if any(answer.figures for answer in answers.values()):
        for found in written.find(gathered.uploads, list(answers)).values():
            _keep(folder, found.answer, found.contents)


def keep_models(folder: Path, questions: list[Written]) -> list[Written]:
    """Return the questions without the figures that are now in the folder."""
    for question in questions:
        _keep(folder, question.model, question.model_figures)
    return [msgspec.structs.replace(question, model_figures={}) for question in questions]


def _keep(folder: Path, answer: Answer, contents: dict[str, bytes]) -> None:
    for figure in answer.figures:
        storage.write(folder / FOLDER / figure.file, contents[figure.sha256])
