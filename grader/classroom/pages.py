"""The feedback page of each student, and the page of the class."""

import re
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from grader.classroom import records
from grader.classroom.copying import flags
from grader.classroom.grades import Grade, shown
from grader.classroom.identity import Person, folder_of
from grader.classroom.records import Attempt, Code, Record
from grader.formats import storage
from grader.formats.result import Task
from grader.reports.templating import render
from grader.text import counted

BINS = 10
MAX_LINES = 30  # of a student's code under one task
AROUND = 4  # lines on each side of a failing line that is outside the task's definition
_COLUMNS = re.compile(r"\S  +\S")  # text that is aligned, and scrolls rather than wraps


class Excerpt(NamedTuple):
    place: str
    lines: list[tuple[int, str]]  # each with its number
    failing: int | None


class Marking(NamedTuple):
    """How many students' answers to one question are in each state."""

    marked: int
    waiting: int
    empty: int
    mean: float | None  # of the marked ones


def write_all(out: Path, record: Record, grades: list[Grade], notes: list[str]) -> None:
    """Results are read one at a time, so that a large class needs no more memory than a small one."""
    written = [question.id for question in record.questions]
    statuses: dict[str, Counter[str]] = {task: Counter() for task in record.points if task not in written}
    mistakes: dict[tuple[str, str, str], list[Grade]] = defaultdict(list)
    curves: dict[str, list[list[float]]] = defaultdict(list)
    _remove_others(out, grades)
    for grade in grades:
        attempt = _attempt(out, grade)
        folder = records.student_folder(out, grade.person.id)
        storage.write(folder / "feedback.html", _feedback(record, grade, attempt))
        if attempt is None:
            (folder / "result.json").unlink(missing_ok=True)
            continue
        storage.write_json(folder / "result.json", attempt.result)
        for task in attempt.result.tasks:
            if task.written is None:
                statuses.setdefault(task.id, Counter())[task.status] += 1
            for check in task.shortfalls():
                if check.mistake:
                    mistakes[task.id, check.mistake, check.hint].append(grade)
            if task.curve:
                curves[task.id].append(task.curve)

    scores = sorted(grade.score for grade in grades if grade.score is not None)
    bins = Counter(min(int(BINS * score / (record.maximum or 1)), BINS - 1) for score in scores)
    page = render(
        "classroom/class.html",
        record=record,
        grades=grades,
        scores=scores,
        bins=[(index * record.maximum / BINS, bins[index]) for index in range(BINS)],
        tallest=max(bins.values(), default=1),
        statuses=statuses,
        copying=flags.read(out),
        holders=_holders(grades),
        marking={question: _marking(question, grades) for question in written},
        mistakes=sorted(mistakes.items(), key=lambda pair: -len(pair[1])),
        curves=_figure(curves),
        notes=notes,
        shown=shown,
        counted=counted,
        folder_of=folder_of,
    )
    storage.write(out / "index.html", page)


def of_work_alone(out: Path, record: Record, member: Grade, readers: str) -> str:
    """A page that others may read, with nothing that is one member's own: no lateness, extension or override."""
    shared = Grade(Person("", readers), member.handin, attempt=member.attempt, tasks=member.tasks)
    shared.raw, shared.score, shared.rules_only = member.raw, member.raw, member.rules_only
    shared.marked = member.marked
    return _feedback(record, shared, _attempt(out, shared), is_shared=True)


def _holders(grades: list[Grade]) -> dict[str, list[Grade]]:
    """The students of each hand-in, by its owner."""
    holders = defaultdict(list)
    for grade in grades:
        if grade.handin:
            holders[grade.handin.people[0].id].append(grade)
    return holders


def _marking(question: str, grades: list[Grade]) -> Marking:
    answered = [grade for grade in grades if question in grade.answers and not grade.answers[question].is_empty]
    given = [points for grade in answered if (points := grade.marked[question].points) is not None]
    empty = sum(question in grade.answers for grade in grades) - len(answered)
    return Marking(len(given), len(answered) - len(given), empty, sum(given) / len(given) if given else None)


def _attempt(out: Path, grade: Grade) -> Attempt | None:
    if grade.handin is None or grade.handin.is_missing:
        return None
    return records.read_attempt(out, grade.handin, grade.attempt)


def _remove_others(out: Path, grades: list[Grade]) -> None:
    """Remove the page of anyone who is no longer in the class. Their results stay in history/."""
    current = {folder_of(grade.person.id) for grade in grades}
    for folder in (out / "students").glob("*"):
        is_ours = folder.is_dir() and {path.name for path in folder.iterdir()} <= {"feedback.html", "result.json"}
        if folder.name not in current and is_ours and (out / "history" / folder.name).is_dir():
            shutil.rmtree(folder)


def _feedback(record: Record, grade: Grade, attempt: Attempt | None, is_shared: bool = False) -> str:
    tasks = attempt.result.tasks if attempt else []
    return render(
        "classroom/feedback.html",
        record=record,
        grade=grade,
        result=attempt.result if attempt else None,
        excerpts={task.id: _excerpt(task, attempt.code) for task in tasks if attempt and task.went_wrong},
        is_shared=is_shared,
        has_columns=_COLUMNS.search,
        shown=shown,
        counted=counted,
    )


def _excerpt(task: Task, code: list[Code]) -> Excerpt | None:
    """The task's definition, or the lines around the failing one if that lies elsewhere."""
    failed = next((check for check in task.shortfalls() if check.file and check.line and not check.hidden), None)
    home = next((each for each in code if (each.path, each.cell) == (task.file, task.cell)), None)
    if failed and failed.line:
        # A check names a notebook's cell in its `file`, or only the notebook if that is the task's own cell.
        named = next((each for each in code if _label(each) == failed.file), None)
        source = named or (home if failed.file == task.file else None)
        if source and source is home and task.line and 0 < failed.line - task.line < MAX_LINES - AROUND:
            return _lines(source, task.line, max(_end(source, task.line), failed.line), failed.line)
        if source:
            return _lines(source, max(failed.line - AROUND, 1), failed.line + AROUND, failed.line)
    return _lines(home, task.line, _end(home, task.line), None) if home and task.line else None


def _label(code: Code) -> str:
    return code.path if code.cell is None else f"{code.path}, cell {code.cell}"


def _end(code: Code, first: int) -> int:
    """The last line of the definition that starts on line `first`, judged by indentation."""
    lines = code.text.split("\n")
    depth = len(lines[first - 1]) - len(lines[first - 1].lstrip()) if first <= len(lines) else 0
    last = first
    for number, line in enumerate(lines[first:], start=first + 1):
        is_inside = len(line) - len(line.lstrip()) > depth or line.lstrip().startswith(")")
        if line.strip() and not is_inside and not lines[last - 1].lstrip().startswith("@"):
            break
        if line.strip():
            last = number
    return last


def _lines(code: Code, first: int, last: int, failing: int | None) -> Excerpt | None:
    """Without docstrings, which are the handout's and would fill the page."""
    lines = []
    in_docstring = False
    for number, text in enumerate(code.text.split("\n")[first - 1 : last], start=first):
        is_docstring = in_docstring or (text.lstrip().startswith('"""') and number > first)
        if is_docstring and text.count('"""') % 2:
            in_docstring = not in_docstring
        if not is_docstring or number == failing:
            lines.append((number, text[:300]))
    return Excerpt(_label(code), lines[:MAX_LINES], failing) if lines else None


def _figure(curves: dict[str, list[list[float]]]) -> str:
    if not curves:
        return ""
    from grader.reports import plots  # here, because matplotlib takes a second to import

    return plots.as_svg(plots.reward_curves(curves))
