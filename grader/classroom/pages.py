"""The feedback page of each student, and the page of the class."""

from collections import Counter, defaultdict
from pathlib import Path

from grader.classroom.grades import Grade, shown
from grader.formats import storage
from grader.formats.bundle import Bundle
from grader.formats.result import Result
from grader.reports.templating import render

BINS = 10


def result_path(out: Path, folder: str) -> Path:
    return out / "students" / folder / "result.json"


def read_result(out: Path, folder: str) -> Result:
    path = result_path(out, folder)
    return storage.parse_json(path.read_bytes(), Result, path)


def write_all(out: Path, bundle: Bundle, grades: list[Grade], notes: list[str]) -> None:
    """Results are read one at a time, so that a large class needs no more memory than a small one."""
    statuses: dict[str, Counter[str]] = {task: Counter() for task in bundle.points}
    mistakes: dict[tuple[str, str, str], list[Grade]] = defaultdict(list)
    curves: dict[str, list[list[float]]] = defaultdict(list)
    for grade in grades:
        if grade.folder is None:
            continue
        result = read_result(out, grade.folder)
        page = render("classroom/feedback.html", grade=grade, result=result, shown=shown)
        storage.write(result_path(out, grade.folder).with_name("feedback.html"), page)
        for task in result.tasks:
            statuses[task.id][task.status] += 1
            for check in task.shortfalls():
                if check.mistake:
                    mistakes[task.id, check.mistake, check.hint].append(grade)
            if task.curve:
                curves[task.id].append(task.curve)

    maximum = sum(bundle.points.values())
    scores = sorted(grade.score for grade in grades if grade.score is not None)
    bins = Counter(min(int(BINS * score / (maximum or 1)), BINS - 1) for score in scores)
    page = render(
        "classroom/class.html",
        assignment=bundle.assignment,
        maximum=maximum,
        grades=grades,
        scores=scores,
        bins=[(index * maximum / BINS, bins[index]) for index in range(BINS)],
        tallest=max(bins.values(), default=1),
        statuses=statuses,
        mistakes=sorted(mistakes.items(), key=lambda pair: -len(pair[1])),
        curves=_figure(curves),
        notes=notes,
        shown=shown,
    )
    storage.write(out / "index.html", page)


def _figure(curves: dict[str, list[list[float]]]) -> str:
    if not curves:
        return ""
    from grader.reports import plots

    return plots.as_svg(plots.reward_curves(curves))
