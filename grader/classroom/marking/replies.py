"""What the marking page is sent. A key that ends in `html` holds safe HTML, and any other value is shown as text."""

import hashlib
import re
from collections import Counter
from typing import Any

from grader.classroom.facts.history import StoredCode, StoredResult
from grader.classroom.grading.answers import ClassMarks, MarkedAnswer
from grader.classroom.grading.grade import Grade
from grader.classroom.marking import rendering
from grader.classroom.marking.desk import Desk
from grader.classroom.staff.marks import Mark
from grader.classroom.staff.rubrics import ADJUSTMENT, Rubric
from grader.errors import Refusal
from grader.formats.written import Answer

Reply = dict[str, Any]
_MOST_CODE = 30  # files and cells that are shown


def overview(desk: Desk, name: str | None, with_names: bool) -> Reply:
    """One question across the class, and the progress of them all."""
    terms, marks = desk.graded().record.terms, desk.marks()
    if not terms.questions:
        raise Refusal(f"{terms.assignment} has no written questions.")
    question = desk.question(name or terms.questions[0].id)
    answers = {owner: of[question.id] for owner, of in marks.of.items() if question.id in of}
    uses = Counter(key for marked in answers.values() for key in {k for mark in marked.counting for k in mark.ticks})
    rubric = marks.rubrics[question.id]
    # Each marker has an order of their own, so that two who start together do not mark the same answers.
    order = sorted(answers, key=lambda owner: hashlib.sha256(repr((desk.sheet.stem, owner)).encode()).digest())
    return {
        "assignment": terms.assignment,
        "sheet": f"{desk.sheet.parent.name}/{desk.sheet.name}",
        "questions": [_progress(each.id, marks) for each in terms.questions],
        "id": question.id,
        "maximum": question.points,
        "start": rubric.start,
        "prompt_html": rendering.as_html(Answer(question.prompt)),
        "model_html": rendering.as_html(question.model),
        "items": [
            {"key": key, "text": item.text, "points": item.points, "uses": uses[key]}
            for key, item in rubric.items.items()
        ],
        "answers": [
            {
                "key": desk.key_of(owner),
                "label": _label(desk, owner, marks, with_names),
                "state": answers[owner].state,
                "points": answers[owner].points,
            }
            for owner in order
        ],
        "notes": marks.notes,
    }


def _progress(question: str, marks: ClassMarks) -> Reply:
    states = Counter(of[question].state for of in marks.of.values() if question in of)
    return {"id": question, "marked": states["marked"], "total": states.total() - states["empty"]}


def _label(desk: Desk, owner: str, marks: ClassMarks, with_names: bool) -> str:
    if with_names:
        return ", ".join(grade.person.label for grade in marks.members[owner])
    return f"Hand-in {desk.key_of(owner)[:5]}"


def marks_of(desk: Desk, question: str, key: str) -> Reply:
    marks = desk.marks()
    return _marks(desk, marks.of[desk.owner_of(key, question, marks)][question], marks.rubrics[question])


def _marks(desk: Desk, marked: MarkedAnswer, rubric: Rubric) -> Reply:
    own = next(iter(desk.own(marked)), None)
    others = [mark for mark in marked.current + marked.stale if mark is not own]
    return {
        "version": marked.answer.version,
        "state": marked.state,
        "points": marked.points,
        "own": own and _mark(own, marked, rubric),
        "others": [_mark(mark, marked, rubric) for mark in others],
    }


def _mark(mark: Mark, marked: MarkedAnswer, rubric: Rubric) -> Reply:
    is_stale = mark in marked.stale
    return {
        "marker": mark.marker,
        "points": mark.points,
        "items": [key for key in mark.ticks if key in rubric.items],
        # With it go the points of any item that has left the rubric.
        "adjust": sum(points for key, points in mark.ticks.items() if key == ADJUSTMENT or key not in rubric.items),
        "comment": mark.comment,
        "signature": mark.signature,
        "is_stale": is_stale,
        "is_overruled": not is_stale and mark.points is not None and mark not in marked.counting,
    }


def answer(desk: Desk, question: str, key: str, with_names: bool) -> Reply:
    marks = desk.marks()
    owner = desk.owner_of(key, question, marks)
    marked, members = marks.of[owner][question], marks.members[owner]
    stored = desk.folder.history.stored(members[0].result_name)

    def shown(text: str) -> str:
        return text if with_names else _without_names(text, members)

    about_it = [note for note in stored.result.problems + stored.result.warnings if question in note]
    return {
        "marks": _marks(desk, marked, marks.rubrics[question]),
        "label": _label(desk, owner, marks, with_names),
        "answer_html": rendering.as_html(Answer(shown(marked.answer.text), marked.answer.figures)),
        "source": shown(marked.answer.text),
        "notes": [shown(note) for note in about_it],
        "has_curves": any(task.curve for task in stored.result.tasks),
        "tasks": [
            {"id": task.id, "status": task.status, "score": task.score, "maximum": task.max_score}
            for task in stored.result.tasks
            if task.written is None
        ],
        "code": [
            {"title": _title(code, stored, with_names), "html": rendering.coloured(shown(code.text))}
            for code in _answers_first(stored)[:_MOST_CODE]
        ],
    }


def _tasks_in(code: StoredCode, stored: StoredResult) -> list[str]:
    coded = [task for task in stored.result.tasks if task.written is None]
    return [task.id for task in coded if (task.file, task.cell) == (code.path, code.cell)]


def _answers_first(stored: StoredResult) -> list[StoredCode]:
    """Each file or cell that answers a task, and then the rest of the code as one piece."""
    answering = [code for code in stored.code if _tasks_in(code, stored)]
    rest = "\n\n".join(code.text for code in stored.code if code not in answering)
    return answering + ([StoredCode("", None, rest)] if rest else [])


def _title(code: StoredCode, stored: StoredResult, with_names: bool) -> str:
    """A file's name often has the student's in it."""
    tasks = ", ".join(_tasks_in(code, stored))
    if not tasks:
        return "The rest of the code"
    return f"{tasks} in {code.path}" if with_names else tasks


def _without_names(text: str, members: list[Grade]) -> str:
    """Students sign their work. A short id is left, since it could as well be a number in the answer."""
    for person in (grade.person for grade in members):
        surname_last = " ".join(reversed(person.name.split(", ")))
        for name in (person.email, person.name, surname_last, person.id):
            if len(name) >= 6 and (name != person.id or not name.isalpha()):
                text = re.sub(rf"(?i)(?<![\w.]){re.escape(name)}\b", "[name]", text)
    return text
