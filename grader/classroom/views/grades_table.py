"""`grades.csv`. It is read only to keep a person's own columns, and to notice points that were typed into it."""

import itertools
from pathlib import Path

from grader.classroom import tables
from grader.classroom.grading.calculation import ClassGrades
from grader.classroom.grading.grade import Grade
from grader.classroom.tables import Table, number_or_none, shown
from grader.classroom.views import last_shown, student_tables
from grader.classroom.views.last_shown import LastShown, Numbers, ShownRow
from grader.errors import Refusal
from grader.formats import storage

FILE = "grades.csv"
FIRST = ["student", "score", "max_score", "raw_score", "name", "email", "submitted", "late_percent", "override", "note"]
LAST = ["assignment", "source", "checked"]  # the tasks' columns come between


def read(path: Path) -> Table:
    return tables.read_loosely(path, "student", "score")


def refuse_edited(folder: Path, graded: ClassGrades) -> None:
    """Whoever typed into grades.csv expects that to be uploaded, and it would not be."""
    if edit := _old_table(folder, graded, last_shown.read(folder))[1]:
        raise Refusal(
            f"{edit} Grades are never read from that file, so put the change in overrides.csv. To drop it, run "
            "`grade batch` again, which keeps a copy of the edited file."
        )


def write(folder: Path, graded: ClassGrades, shown_last: LastShown) -> list[str]:
    """Write the table, note it in `shown_last`, and return what the user should be told."""
    old, edit = _old_table(folder, graded, shown_last)
    notes = [f"{edit} That is not a grade, so the edited file is kept as {_keep_a_copy(folder).name}."] if edit else []
    record = graded.record
    rows = shown_rows(graded)
    if rows != shown_last.rows:  # so that after a kill, the new table is not taken for an edited one
        shown_last.unconfirmed.append(rows)
        last_shown.write(folder, shown_last)

    headings = [*FIRST, *map(_column_of, record.terms.points), *LAST]
    cells = [_words(grade, graded) | rows[grade.person.id].numbers for grade in graded.grades]
    table = [headings, *([row[name] for name in headings] for row in cells)]
    tasks_so_far = [_column_of(task) for terms in record.all_terms for task in terms.points]
    student_tables.write(folder / FILE, table, old, tasks_so_far, last_shown.earlier_ids(shown_last, graded))
    shown_last.rows, shown_last.unconfirmed = rows, []
    shown_last.lacks_worksheet = record.source == "moodle" and not record.worksheets
    return notes


def shown_rows(graded: ClassGrades) -> dict[str, ShownRow]:
    return {grade.person.id: ShownRow(_numbers(grade, graded), grade.automatic) for grade in graded.grades}


def _column_of(task: str) -> str:
    return f"{task} (task)" if task in FIRST + LAST else task


def _note(grade: Grade) -> str:
    waiting = [step.text for step in grade.steps if grade.state == "unmarked" and step.text.startswith("Waits")]
    return " ".join([*waiting, *map(str, grade.concerns)])


def _numbers(grade: Grade, graded: ClassGrades) -> Numbers:
    tasks = {_column_of(task): shown(grade.tasks.get(task)) for task in graded.record.terms.points}
    return tasks | {"score": shown(grade.score), "raw_score": shown(grade.raw)}


def _words(grade: Grade, graded: ClassGrades) -> dict[str, str]:
    submitted, terms = grade.timing.submitted, graded.record.terms
    return {
        "student": grade.person.id,
        "max_score": shown(terms.maximum),
        "name": grade.person.name,
        "email": grade.person.email,
        "submitted": submitted.isoformat(timespec="seconds") if submitted else "",
        "late_percent": shown(grade.timing.percent),
        "override": grade.override.value.reason if grade.override else "",
        "note": _note(grade),
        "assignment": terms.assignment,
        "source": graded.record.source,
        "checked": "rules only" if grade.is_partial and not grade.is_set_by_hand else "all",
    }


def _old_table(folder: Path, graded: ClassGrades, shown_last: LastShown) -> tuple[Table | None, str]:
    """The table that is there, and a sentence about the first points in it that are not ours."""
    if not (folder / FILE).is_file():
        return None, ""
    try:
        table = read(folder / FILE)
    except Refusal as refusal:
        return None, str(refusal)
    versions = [shown_last.rows, *shown_last.unconfirmed, shown_rows(graded)]
    for student, row in student_tables.by_student(table, itertools.chain(*versions)):
        ours = [rows[student].numbers for rows in versions if student in rows] or [{"score": ""}]
        for column in ours[0]:
            text = table.text(row, column)
            value = text if (number := number_or_none(text)) is None else shown(number)
            if table.column(column) is not None and all(each.get(column) != value for each in ours):
                return table, f"{table.path}, line {row.line}: the {column} of {student} was edited by hand."
    return table, ""


def _keep_a_copy(folder: Path) -> Path:
    copies = (folder / f"grades-edited-{number}.csv" for number in itertools.count(1))
    content = (folder / FILE).read_bytes()
    path = next(path for path in copies if not path.exists() or path.read_bytes() == content)
    storage.write(path, content)
    return path
