"""An assignment's written questions: their model answers, and the places for their answers."""

import base64
import json

from grader.authoring.generating.notebook_file import NewCell
from grader.authoring.sources.course import MANIFEST, Assignment
from grader.errors import Refusal
from grader.formats import written
from grader.formats.bundle import Bundle, Written
from grader.formats.manifest import Question
from grader.handin.files import Gathered, Upload, gather
from grader.handin.written import words_in_code
from grader.handin.written.composing import find
from grader.handin.written.signs import Questionnaire


def questions(assignment: Assignment) -> list[Written]:
    """With their model answers and rubrics, for the private bundle."""
    return [_question(assignment, name, question) for name, question in assignment.manifest.written.items()]


def _question(assignment: Assignment, name: str, question: Question) -> Written:
    """The model answer is read as a student's is, so it may have figures."""
    folder = assignment.path.with_name(written.FOLDER)
    beside = gather(folder).uploads if assignment.path.name == MANIFEST and folder.is_dir() else []
    uploads = [Upload(f"{written.FOLDER}/{each.path}", each.data, is_too_large=each.is_too_large) for each in beside]
    if question.answer:
        if any(upload.path == written.path_of(name) for upload in uploads):
            raise Refusal(f"{assignment.path}: {name} has a model answer here and in {folder / name}.md. Keep one.")
        uploads.append(Upload(written.path_of(name), question.answer.encode()))
    prompts = {each: asked.prompt for each, asked in assignment.manifest.written.items()}
    model = find(Gathered(uploads), Questionnaire(prompts)).answers[name]
    if model.warnings:
        warning = model.warnings[0].replace("the hand-in", str(folder))
        raise Refusal(f"{assignment.path}: the model answer to {warning}")
    return Written(
        id=name,
        points=question.points,
        prompt=question.prompt.strip(),
        rubric=question.items(),
        model=model.answer,
        model_figures=model.contents,
    )


def files(bundle: Bundle) -> dict[str, str]:
    return {written.path_of(question.id): f"{_heading(question)}\n\n\n" for question in bundle.questions}


def cells(bundle: Bundle) -> list[NewCell]:
    """The end of the notebook. With the private bundle, each answer's cell holds the model answer."""
    made = []
    for question in bundle.questions:
        text = question.model.text or written.placeholder(question.id)
        made += [
            NewCell("markdown", _heading(question)),
            NewCell("markdown", _with_inline_figures(text, question), metadata={written.CELL_KEY: question.id}),
        ]
    end = f"{written.END}\n\n---\n\n{written.CLOSING}\n\n{written.PREVIEW}"
    return [NewCell("markdown", written.OPENING), *made, NewCell("markdown", end)] if made else []


def prose(handout: dict[str, bytes], bundle: Bundle, earlier: Bundle | None) -> list[str]:
    """For `Bundle.prose`. A student may still have an earlier release."""
    notebook = json.loads(handout[f"{bundle.assignment}.ipynb"])
    texts = ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] != "code"]
    digests = written.prose_digests([*texts, handout["README.md"].decode(errors="replace")])
    for release in filter(None, [bundle, earlier]):
        digests.update(release.prose, *map(words_in_code.digests, release.starter_code))
        digests.update(map(written.cell_digest, release.homework.cells if release.homework else []))
    return sorted(digests)


def _heading(question: Written) -> str:
    return written.heading(question.id, question.points, question.prompt)


def _with_inline_figures(text: str, question: Written) -> str:
    urls = {}
    for figure in question.model.figures:
        content = base64.b64encode(question.model_figures[figure.sha256]).decode()
        urls[figure.name] = f"data:{figure.media_type};base64,{content}"
    return written.with_figures(text, lambda target, _: urls.get(target))
