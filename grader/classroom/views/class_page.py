"""The staff's page of a class: `index.html`, and the same page as `grade mark` serves it."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from grader.classroom.grading.calculation import ClassGrades
from grader.classroom.grading.grade import Grade
from grader.classroom.identity import folder_of
from grader.classroom.tables import shown
from grader.classroom.views.copying import flags
from grader.classroom.views.markup import with_code
from grader.formats.result import TaskResult
from grader.reports import templating
from grader.text import counted

BINS = 10


class Marking(NamedTuple):
    """How many students' answers to one question are in each state."""

    marked: int
    waiting: int
    empty: int
    mean: float | None  # of the marked ones


@dataclass
class CommonMistake:
    name: str
    hints: Counter[str] = field(default_factory=Counter)
    tasks: Counter[str] = field(default_factory=Counter)
    makers: dict[str, Grade] = field(default_factory=dict)  # by id, so that one student counts once


def render(folder: Path, graded: ClassGrades, link: Callable[[Grade], str] | None = None) -> str:
    """`link` gives the address of a student's own page, where that is served."""
    terms, grades = graded.record.terms, graded.grades
    tasks = [task for grade in grades if grade.result for task in grade.result.tasks if task.written is None]
    statuses: dict[str, Counter[str]] = defaultdict(Counter)
    for task in tasks:
        statuses[task.id][task.status] += 1
    holders = defaultdict(list)
    for grade in grades:
        holders[grade.owner].append(grade)
    scores = [grade.score for grade in grades if grade.score is not None]
    bins = Counter(min(int(BINS * score / (terms.maximum or 1)), BINS - 1) for score in scores)
    names = Counter(grade.person.name.casefold() for grade in grades)
    charts, chart_notes = _charts(tasks)
    return templating.render(
        "classroom/views/class.html",
        terms=terms,
        grades=grades,
        scores=scores,
        mean=statistics.mean(scores) if scores else None,
        median=statistics.median(scores) if scores else None,
        bins=[(index * terms.maximum / BINS, bins[index]) for index in range(BINS)],
        tallest=max(bins.values(), default=1),
        statuses=statuses,
        copying=flags.read(folder),
        holders=holders,
        marking={question.id: _marking(question.id, graded) for question in terms.questions},
        mistakes=_mistakes(grades),
        charts=charts,
        notes=graded.notes + chart_notes,
        has_namesake=lambda grade: grade.person.name and names[grade.person.name.casefold()] > 1,
        is_served=link is not None,
        link=link or (lambda grade: f"students/{quote(folder_of(grade.person.id))}/feedback.html"),
        shown=shown,
        counted=counted,
        with_code=with_code,
    )


def _mistakes(grades: list[Grade]) -> list[CommonMistake]:
    found: dict[str, CommonMistake] = {}
    for grade in grades:
        for task in grade.result.tasks if grade.result else []:
            for check in task.shortfalls():
                if check.mistake:
                    mistake = found.setdefault(check.mistake, CommonMistake(check.mistake))
                    mistake.hints[check.hint] += 1
                    mistake.tasks[task.id] += 1
                    mistake.makers[grade.person.id] = grade
    return sorted(found.values(), key=lambda mistake: -len(mistake.makers))


def _marking(question: str, graded: ClassGrades) -> Marking:
    by_owner = graded.marks.answers_to(question)
    answers = [by_owner[grade.owner] for grade in graded.grades if question in grade.marked]
    written = [each.points for each in answers if each.state != "empty"]
    given = [points for points in written if points is not None]
    mean = statistics.mean(given) if given else None
    return Marking(len(given), len(written) - len(given), len(answers) - len(written), mean)


def _charts(tasks: list[TaskResult]) -> tuple[list[str], list[str]]:
    """A chart for each task that trains, and a note for each that could not be drawn."""
    charts, notes = [], []
    for name in dict.fromkeys(task.id for task in tasks if task.curve):
        try:
            from grader.reports import plots  # here, because matplotlib takes a second to import

            with plots.DRAWING:
                charts.append(plots.as_svg(plots.reward_curves([task for task in tasks if task.id == name]), name))
        except Exception as error:
            notes.append(f"The learning curves of {name} could not be drawn ({type(error).__name__}: {error}).")
    return charts, notes
