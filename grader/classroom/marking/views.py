"""What the page is sent. A key that ends in `html` holds safe HTML, and the page shows every other value as text."""

import hashlib
import re
from collections import Counter
from typing import Any

from grader.classroom import records
from grader.classroom.grades import Grade
from grader.classroom.marking import rendering
from grader.classroom.marking.desk import Desk
from grader.classroom.marking.rubrics import ADJUSTMENT, Rubric
from grader.classroom.marking.sheets import Mark
from grader.classroom.marking.standings import Standing, Standings
from grader.classroom.records import Attempt, Code
from grader.formats.written import Answer

View = dict[str, Any]
_MOST_CODE = 30  # files and cells that are shown


def overview(desk: Desk, name: str | None, with_names: bool) -> View:
    """One question across the class, and the progress of them all."""
    record, standings = desk.settlement().record, desk.standings()
    question = desk.question(name or record.questions[0].id)
    answers = {owner: of[question.id] for owner, of in standings.of.items() if question.id in of}
    uses = Counter(
        key for standing in answers.values() for key in {k for mark in standing.counting for k in mark.ticks}
    )
    rubric = standings.rubrics[question.id]
    # Each marker has an order of their own, so that two who start together do not mark the same answers.
    order = sorted(answers, key=lambda owner: hashlib.sha256(repr((desk.sheet.stem, owner)).encode()).digest())
    return {
        "assignment": record.assignment,
        "sheet": f"{desk.sheet.parent.name}/{desk.sheet.name}",
        "questions": [_progress(each.id, standings) for each in record.questions],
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
                "label": _label(desk, owner, standings, with_names),
                "state": answers[owner].state,
                "points": answers[owner].points,
            }
            for owner in order
        ],
        "notes": standings.notes,
    }


def _progress(question: str, standings: Standings) -> View:
    states = Counter(of[question].state for of in standings.of.values() if question in of)
    return {"id": question, "marked": states["marked"], "total": states.total() - states["empty"]}


def _label(desk: Desk, owner: str, standings: Standings, with_names: bool) -> str:
    if with_names:
        return ", ".join(grade.person.label for grade in standings.members[owner])
    return f"Hand-in {desk.key_of(owner)[:5]}"


def marks(desk: Desk, question: str, key: str) -> View:
    standings = desk.standings()
    return _marks(desk, standings.of[desk.owner_of(key, question, standings)][question], standings.rubrics[question])


def _marks(desk: Desk, standing: Standing, rubric: Rubric) -> View:
    own = next(iter(desk.own(standing)), None)
    others = [mark for mark in standing.current + standing.stale if mark is not own]
    return {
        "version": standing.answer.version,
        "state": standing.state,
        "points": standing.points,
        "own": own and _mark(own, standing, rubric),
        "others": [_mark(mark, standing, rubric) for mark in others],
    }


def _mark(mark: Mark, standing: Standing, rubric: Rubric) -> View:
    is_stale = mark in standing.stale
    return {
        "marker": mark.marker,
        "points": mark.points,
        "items": [key for key in mark.ticks if key in rubric.items],
        # With it go the points of any item that has left the rubric.
        "adjust": sum(points for key, points in mark.ticks.items() if key == ADJUSTMENT or key not in rubric.items),
        "comment": mark.comment,
        "signature": mark.signature,
        "is_stale": is_stale,
        "is_overruled": not is_stale and mark.points is not None and mark not in standing.counting,
    }


def answer(desk: Desk, question: str, key: str, with_names: bool) -> View:
    standings = desk.standings()
    owner = desk.owner_of(key, question, standings)
    standing, members = standings.of[owner][question], standings.members[owner]
    attempt = attempt_of(desk, members[0])

    def shown(text: str) -> str:
        return text if with_names else _without_names(text, members)

    about_it = [note for note in attempt.result.problems + attempt.result.warnings if question in note]
    return {
        "marks": _marks(desk, standing, standings.rubrics[question]),
        "label": _label(desk, owner, standings, with_names),
        "answer_html": rendering.as_html(Answer(shown(standing.answer.text), standing.answer.figures)),
        "source": shown(standing.answer.text),
        "notes": [shown(note) for note in about_it],
        "has_curves": any(task.curve for task in attempt.result.tasks),
        "tasks": [
            {"id": task.id, "status": task.status, "score": task.score, "maximum": task.max_score}
            for task in attempt.result.tasks
            if task.written is None
        ],
        "code": [
            {"title": _title(code, attempt, with_names), "html": rendering.coloured(shown(code.text))}
            for code in _answers_first(attempt)[:_MOST_CODE]
        ],
    }


def attempt_of(desk: Desk, grade: Grade) -> Attempt:
    assert grade.handin
    return records.read_attempt(desk.folder, grade.handin, grade.attempt)


def _tasks_in(code: Code, attempt: Attempt) -> list[str]:
    coded = [task for task in attempt.result.tasks if task.written is None]
    return [task.id for task in coded if (task.file, task.cell) == (code.path, code.cell)]


def _answers_first(attempt: Attempt) -> list[Code]:
    """Each file or cell that answers a task, and then the rest of the code as one piece."""
    answering = [code for code in attempt.code if _tasks_in(code, attempt)]
    rest = "\n\n".join(code.text for code in attempt.code if code not in answering)
    return answering + ([Code("", None, rest)] if rest else [])


def _title(code: Code, attempt: Attempt, with_names: bool) -> str:
    """A file's name often has the student's in it."""
    tasks = ", ".join(_tasks_in(code, attempt))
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
