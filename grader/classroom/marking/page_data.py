"""What the marking page is sent. A key that ends in `html` holds safe HTML, and any other value is shown as text."""

import difflib
import hashlib
import html
from collections import Counter
from typing import Any

from grader.classroom.facts.history import StoredCode, StoredResult
from grader.classroom.grading.answers import ClassMarks
from grader.classroom.grading.marked_answers import MarkedAnswer, Reading
from grader.classroom.marking import mark_changes
from grader.classroom.marking.marker import Marker
from grader.classroom.marking.name_hiding import NameHider
from grader.classroom.staff.marks import Mark
from grader.errors import Refusal
from grader.formats.result import TaskResult
from grader.formats.written import Answer, Part
from grader.reports.answers import rendering

Reply = dict[str, Any]
_MOST_CODE = 30  # files and cells that are shown
_MOST_COMPARED = 4000  # words


def overview(marker: Marker, name: str | None, with_names: bool) -> Reply:
    """One task across the class, and the progress of the written questions."""
    terms, marks = marker.graded().record.terms, marker.marks()
    questions = {each.id: each for each in terms.questions}
    task = name or next(iter(questions | terms.points))
    marker.rubric(task)  # which refuses a task that has gone
    answers, question = marks.answers_to(task), questions.get(task)
    # Each marker has an order of their own, so that two who start together do not mark the same answers.
    order = sorted(answers, key=lambda owner: hashlib.sha256(repr((marker.sheet.stem, owner)).encode()).digest())
    return {
        "assignment": terms.assignment,
        "sheet": f"{marker.sheet.parent.name}/{marker.sheet.name}",
        "questions": [_progress(each, marks) for each in questions],
        "code_tasks": [each for each, points in terms.points.items() if points and each not in questions],
        "id": task,
        "is_code": question is None,
        "prompt_html": rendering.prompt_as_html(question.prompt) if question else "",
        "model_html": rendering.as_html(question.model) if question else "",
        "answers": [
            {"key": marker.key_of(owner), "label": _label(marker, owner, with_names)} | _standing(answers[owner])
            for owner in order
        ],
        "notes": marks.notes,
    }


def _standing(answer: MarkedAnswer) -> Reply:
    is_short = answer.state == "checked" and answer.points != answer.rubric.maximum
    return {"state": "short" if is_short else answer.state, "points": answer.points}


def _progress(question: str, marks: ClassMarks) -> Reply:
    states = Counter(answer.state for answer in marks.answers_to(question).values())
    return {"id": question, "marked": states["marked"], "total": states.total() - states["empty"]}


def _label(marker: Marker, owner: str, with_names: bool) -> str:
    if not with_names:
        return f"Hand-in {marker.key_of(owner)[:5]}"
    graded = marker.graded_last
    names = graded.record.canvas_names
    people = [grade.person for grade in graded.marks.members[owner]]
    return ", ".join(f"{each.id} {names.get(each.id) or each.name}".strip() for each in people)


def marks_of(marker: Marker, task: str, key: str) -> Reply:
    marks = marker.marks()
    return _marks(marker, marker.find(key, task, marks)[1], marks)


def _marks(marker: Marker, answer: MarkedAnswer, marks: ClassMarks) -> Reply:
    """With the rubric, so that the page never shows a mark beside items that are out of date."""
    own, rubric = next(iter(marker.own(answer)), None), answer.rubric
    uses = Counter(key for mark in marks.marks_for(answer.task.id) if mark.intent for key in mark.intent.items)
    items = [
        {"key": key, "text": item.text, "points": item.points, "uses": uses[key], "is_retired": False}
        for key, item in rubric.items.items()
    ]
    for key, points in own.intent.items.items() if own and own.intent and own in answer.current else []:
        if key not in rubric.items:
            items.append({"key": key, "text": rubric.text_of(key), "points": points, "is_retired": True})
    return _standing(answer) | {
        "version": answer.reading.version,
        "handin": answer.reading.handin,
        "view": mark_changes.view_of(answer),
        "maximum": rubric.maximum,
        "start": rubric.start,
        "checks": answer.task.score,
        "items": items,
        "keep": _keeping(own, answer),
        "own": own and _mark(own, answer),
        "others": [_mark(mark, answer) for mark in answer.current + answer.stale if mark is not own],
    }


def _keeping(own: Mark | None, answer: MarkedAnswer) -> str:
    """The words on the button that keeps an outdated mark, or none if there is no such mark."""
    try:
        kept = mark_changes.to_keep(own, answer)[0]
    except Refusal:
        return ""
    if kept is not own:
        return f"Keep the mark of {kept.marker}"
    is_outdated = kept in answer.stale or kept.answer != answer.reading.version or answer.is_for_other_points(kept)
    return "Keep my mark" if is_outdated else ""


def _mark(mark: Mark, answer: MarkedAnswer) -> Reply:
    intent, is_stale = mark.intent, mark in answer.stale
    items = intent.items if intent else {}
    return {
        "marker": mark.marker,
        "points": mark.points,
        "start": intent and intent.start,
        "base": intent and intent.base,
        "items": [{"key": key, "text": answer.rubric.text_of(key), "points": items[key]} for key in items],
        "adjust": intent.adjust if intent else 0,
        "typed_out_of": intent.out_of if intent and answer.is_for_other_points(mark) else None,
        "comment": mark.comment,
        "is_stale": is_stale and bool(intent),
        "is_read_otherwise": not is_stale and bool(intent) and mark.answer != answer.reading.version,
        "is_overruled": not is_stale and bool(intent) and mark not in answer.standing,
        "is_too_high": mark in answer.too_high,
    }


class _Shown:
    """One hand-in's work, with or without the names in it."""

    def __init__(self, marker: Marker, owner: str, with_names: bool) -> None:
        graded = marker.graded_last
        asked = [text for each in graded.record.terms.questions for text in (each.prompt, each.model.text)]
        ordinary = " ".join([*asked, "max min"])
        self._hider = None if with_names else NameHider(graded.marks.members[owner], graded.record, ordinary)
        self._history = marker.folder.history

    def note(self, text: str) -> str:
        return self._hider.note(text) if self._hider else text

    def answer(self, answer: Answer) -> Answer:
        return self._hider.answer(answer) if self._hider else answer

    def code(self, text: str) -> str:
        return self._hider.text(text) if self._hider else text

    def contents(self, reading: Reading) -> list[Answer]:
        if reading.task.written is not None:
            answers = [reading.task.written, *(each.content for each in reading.passages)]
        else:
            stored = self._history.stored(reading.result_name)
            answers = [Answer.of([Part("code", each.text) for each in stored.code if _holds(each, reading.task)])]
        return [self.answer(each) for each in answers if not each.is_empty]


def _drawn(answers: list[Answer]) -> str:
    return "".join(map(rendering.as_html, answers))


def _typed(answers: list[Answer]) -> str:
    return "\n\n".join(each.text for each in answers)


def answer(marker: Marker, task: str, key: str, with_names: bool) -> Reply:
    marks = marker.marks()
    owner, marked = marker.find(key, task, marks)
    result, shown = marked.reading.result, _Shown(marker, owner, with_names)
    stored, contents = marker.folder.history.stored(marked.reading.result_name), shown.contents(marked.reading)
    notes = [note for note in result.problems + result.warnings if task in note]
    notes += [marked.task.message] if marked.task.is_unplaced and marked.is_blank else []
    if marked.added and marked.state == "changed":
        notes.append(f"New since this was marked: the writing in {'; '.join(dict.fromkeys(marked.added.values()))}.")
    # The answer may have run into another, so the marker can read those too.
    beside = [each for each in result.tasks if each.id != task and marked.task.is_unplaced]
    return {
        "marks": _marks(marker, marked, marks),
        "label": _label(marker, owner, with_names),
        "answer_html": _drawn(contents),
        "source": _typed(contents),
        "earlier": _earlier(marks, owner, marked, shown, _typed(contents)),
        "passages": _passages(marker, owner, marked, shown),
        "other_answers": [
            {"id": each.id, "html": _drawn([shown.answer(each.written)])}
            for each in beside
            if each.written and not each.written.is_empty
        ],
        "feedback": "" if marked.task.written else shown.note(marked.task.feedback()),
        "notes": list(map(shown.note, notes)),
        "has_curves": any(each.curve for each in result.tasks),
        "tasks": [
            {"id": each.id, "status": each.status, "score": each.score, "maximum": each.max_score}
            for each in result.tasks
            if each.written is None
        ],
        "code": [
            {"title": _title(code, stored, with_names), "html": rendering.coloured(shown.code(code.text))}
            for code in _answers_first(stored)[:_MOST_CODE]
            if marked.task.written or not _holds(code, marked.task)
        ],
    }


def _earlier(marks: ClassMarks, owner: str, marked: MarkedAnswer, shown: _Shown, source: str) -> Reply | None:
    """The version that was marked, unless a mark has since been given to this one."""
    given = [mark for mark in marked.current + marked.stale if mark.intent]
    if any(mark.answer == marked.reading.version for mark in given):
        return None
    reading = next(filter(None, (marks.as_marked(owner, mark) for mark in given)), None)
    if reading is None:
        return None
    contents = shown.contents(reading)
    score = None if reading.task.written else reading.task.score
    return {"html": _drawn(contents), "checks": score, "changes_html": _differences(_typed(contents), source)}


def _differences(old: str, new: str) -> str:
    before, after = (text.replace("\n", " \n ").split(" ") for text in (old, new))
    if before == after or max(len(before), len(after)) > _MOST_COMPARED:
        return ""
    pieces = []
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        gone, added = (html.escape(" ".join(words)) for words in (before[start:end], after[new_start:new_end]))
        pieces.append(gone if kind == "equal" else f"<del>{gone}</del><ins>{added}</ins>")
    return " ".join(pieces).replace(" \n ", "\n")


def _passages(marker: Marker, owner: str, marked: MarkedAnswer, shown: _Shown) -> list[Reply]:
    marks, result = marker.graded_last.marks, marked.reading.result
    answers = [each for task in result.tasks if task.written and (each := marks.answer(owner, task.id))]
    own = {version for mark in marker.own(marked)[:1] for version in mark.includes}
    return [
        {
            "key": passage.content.version,
            "place": shown.note(passage.place),
            "html": _drawn([shown.answer(passage.content)]),
            "answers": [each.task.id for each in answers if passage in each.reading.passages],
            "is_new": marked.state == "changed" and passage.content.version in marked.added,
            "is_own": passage.content.version in own,
        }
        for passage in (result.loose if marked.task.written else [])
    ]


def _holds(code: StoredCode, task: TaskResult) -> bool:
    return task.written is None and (task.file, task.cell) == (code.path, code.cell)


def _tasks_in(code: StoredCode, stored: StoredResult) -> list[str]:
    return [task.id for task in stored.result.tasks if _holds(code, task)]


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
