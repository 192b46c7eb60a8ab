"""`views.json`: what the views showed last. It tells what has moved, been edited or needs redrawing, and no grade."""

from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from grader.classroom.grading.calculation import ClassGrades
from grader.classroom.grading.grade import Grade
from grader.classroom.identity import Person
from grader.classroom.tables import number_or_none, shown
from grader.errors import Refusal
from grader.formats import storage

FILE = "views.json"

Numbers = dict[str, str]  # the cells of a row of grades.csv that hold points, by column


class ShownRow(Struct):
    numbers: Numbers
    automatic: float | None = None  # the points from the checks


class LastShown(Struct, kw_only=True):
    format: int = 1
    rows: dict[str, ShownRow] = {}
    unconfirmed: list[dict[str, ShownRow]] = []  # the rows of each write of grades.csv that was begun since
    lacks_worksheet: bool = False  # then a row may be a Moodle group's, under a number that a participant has too
    pages: dict[str, str] = {}  # a digest of what each page was made from


class ScoreChange(NamedTuple):
    person: Person
    before: float | None
    after: float | None
    remark: str = ""

    @property
    def is_gain(self) -> bool:
        return self.after is not None and (self.before is None or self.after > self.before)

    def __str__(self) -> str:
        change = f"{shown(self.before) or 'no grade'} -> {shown(self.after) or 'no grade'}"
        return f"{self.person.label}: {change}{self.remark}"


def read(folder: Path) -> LastShown:
    try:
        return storage.parse_json((folder / FILE).read_bytes(), LastShown, folder / FILE)
    except (FileNotFoundError, Refusal):
        return LastShown()


def write(folder: Path, shown_last: LastShown) -> None:
    content = msgspec.json.encode(shown_last)
    if not (folder / FILE).is_file() or (folder / FILE).read_bytes() != content:
        storage.write(folder / FILE, content)


def earlier_ids(shown_last: LastShown, graded: ClassGrades) -> dict[str, str]:
    """The id under which each student was last shown."""
    if shown_last.lacks_worksheet and graded.has_moodle_groups:
        return {grade.person.id: grade.owner for grade in graded.grades}
    former = {graded.record.id_today(student): student for student in shown_last.rows}
    return {grade.person.id: former.get(grade.person.id, grade.person.id) for grade in graded.grades}


def changes(shown_last: LastShown, graded: ClassGrades) -> list[ScoreChange]:
    """How the scores differ from those last shown."""
    earlier = earlier_ids(shown_last, graded)
    rows = [(grade, shown_last.rows.get(earlier[grade.person.id])) for grade in graded.grades]
    found = [change for grade, row in rows if row and (change := _change(grade, row))]
    for student in sorted(shown_last.rows.keys() - earlier.values()):
        before = number_or_none(shown_last.rows[student].numbers["score"])
        found.append(ScoreChange(Person(student), before, None, ", since it is no longer in the class"))
    return found


def _change(grade: Grade, row: ShownRow) -> ScoreChange | None:
    if row.numbers["score"] != shown(grade.score):
        return ScoreChange(grade.person, number_or_none(row.numbers["score"]), grade.score)
    if grade.state == "unmarked" and row.automatic not in (None, grade.automatic):
        return ScoreChange(grade.person, row.automatic, grade.automatic, ", before marks")
    return None
