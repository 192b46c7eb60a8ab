"""Redraws the views whose contents have changed. One that fails costs only itself."""

import contextlib
import hashlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from grader.classroom.facts.history import StoredHistory
from grader.classroom.grading.calculation import ClassGrades
from grader.classroom.grading.grade import Grade
from grader.classroom.identity import folder_of
from grader.classroom.views import class_page, grades_table, last_shown, student_page
from grader.classroom.views.copying import flags
from grader.classroom.views.last_shown import ScoreChange
from grader.errors import Refusal
from grader.formats import storage
from grader.text import counted

INDEX, STUDENTS = "index.html", "students"
NAMES = [grades_table.FILE, INDEX, STUDENTS, last_shown.FILE, flags.FILE]
_OF_A_STUDENT = ["feedback.html", "result.json"]
_MOST_FAILURES = 5


@dataclass
class Published:
    graded: ClassGrades
    changes: list[ScoreChange]  # since the views were last drawn
    remarks: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # a sentence for each view that could not be written

    @property
    def notes(self) -> list[str]:
        more = len(self.failures) - _MOST_FAILURES
        rest = [f"{counted(more, 'more file')} could not be written either."] if more > 0 else []
        return [*self.graded.notes, *self.remarks, *self.failures[:_MOST_FAILURES], *rest]

    def add_notes_of(self, drawn: "Published") -> None:
        self.remarks += drawn.remarks
        self.failures += drawn.failures


def student_folder(folder: Path, student: str) -> Path:
    return folder / STUDENTS / folder_of(student)


@contextlib.contextmanager
def on_its_own(view: Path, failures: list[str]) -> Iterator[None]:
    """No grade depends on a view, so whatever goes wrong with one is reported and the rest go on."""
    try:
        yield
    except OSError as error:
        failures.append(f"{error.filename or view}: {error.strerror or error}. {view.name} is not up to date.")
    except Exception as error:
        why = error if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
        failures.append(f"{view} could not be made ({why}). No grade depends on it.")


def publish(folder: Path, graded: ClassGrades, history: StoredHistory) -> Published:
    """The caller holds the folder's lock."""
    shown_last = last_shown.read(folder)
    published = Published(graded, last_shown.changes(shown_last, graded))
    with on_its_own(folder / grades_table.FILE, published.failures):
        published.remarks += grades_table.write(folder, graded, shown_last)

    wanted = _fingerprints(folder, graded)
    current = {name: made_from for name, made_from in shown_last.pages.items() if wanted.get(name) == made_from}
    shown_last.pages = current
    with on_its_own(folder / last_shown.FILE, published.failures):
        last_shown.write(folder, shown_last)  # so that no page that is about to change is still listed as current
    for grade in graded.grades:
        own = student_folder(folder, grade.person.id)
        names = _OF_A_STUDENT if grade.result else _OF_A_STUDENT[:1]
        if own.name not in current or not all((own / name).is_file() for name in names):
            with on_its_own(own / names[0], published.failures):
                _write_students(own, grade, graded, history)
                current[own.name] = wanted[own.name]
    with on_its_own(folder / STUDENTS, published.failures):
        _remove_others(folder, set(wanted))
    if "" not in current or not (folder / INDEX).is_file():
        with on_its_own(folder / INDEX, published.failures):
            (folder / INDEX).unlink(missing_ok=True)
            storage.write(folder / INDEX, class_page.render(folder, graded))
            current[""] = wanted[""]
    with on_its_own(folder / last_shown.FILE, published.failures):
        last_shown.write(folder, shown_last)
    return published


def _write_students(own: Path, grade: Grade, graded: ClassGrades, history: StoredHistory) -> None:
    for name in _OF_A_STUDENT:  # first, since no page is better than one that tells another story
        (own / name).unlink(missing_ok=True)
    if grade.result:
        storage.write_json(own / "result.json", grade.result)
    storage.write(own / "feedback.html", student_page.render(grade, graded.record.terms, history))


def _remove_others(folder: Path, wanted: set[str]) -> None:
    """Remove the page of anyone who is no longer in the class. Their results stay in history/."""
    for own in (folder / STUDENTS).glob("*"):
        if own.name not in wanted and own.is_dir():
            names = {path.name for path in own.iterdir()}
            if names and names <= set(_OF_A_STUDENT):
                shutil.rmtree(own)


def _fingerprints(folder: Path, graded: ClassGrades) -> dict[str, str]:
    """A digest of what each student's page is made from, by its folder, and under "" that of the class's page."""
    terms = graded.record.terms
    common = _drawing_code(), terms.assignment, terms.maximum
    found = {
        folder_of(each.person.id): _digest(common, each.person, each.result_name, each.state, each.steps, each.marked)
        for each in graded.grades
    }
    concerns = [(each.concerns, each.settled, each.owner) for each in graded.grades]
    return found | {"": _digest(found, concerns, graded.notes, terms.points, flags.read(folder))}


@cache
def _drawing_code() -> str:
    paths = sorted(path for path in Path(__file__).parent.rglob("*") if path.suffix in (".py", ".html"))
    return _digest([path.read_bytes() for path in paths])


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:16]
