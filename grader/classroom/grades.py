"""From raw scores and the instructor's policy to final scores, and `grades.csv`."""

import csv
import io
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from grader.classroom import tables
from grader.classroom.downloads.items import Person
from grader.classroom.policy import Policy
from grader.formats import lateness, storage
from grader.text import one_line

FILE = "grades.csv"


@dataclass
class Grade:
    person: Person
    folder: str | None  # under students/; None for someone who handed nothing in
    raw: int | None
    tasks: dict[str, int | None] = field(default_factory=dict)
    submitted: datetime | None = None
    flagged_late: bool = False
    attention: list[str] = field(default_factory=list)  # why a person should look
    score: float | None = None
    late_percent: float = 0
    override: str = ""  # its reason

    @property
    def keys(self) -> list[str]:
        return [tables.same_id(each) for each in (self.person.id, self.person.email) if each]


def settle(grades: list[Grade], policy: Policy) -> list[str]:
    """Add group members, fill in each final score, and return what of the policy could not be applied."""
    known = {key: grade for grade in grades for key in grade.keys}
    notes = []
    for student, holder in policy.groups.items():
        if holder not in known:
            notes.append(f"groups.csv: {holder!r} is not in the download.")
        elif student in known:
            known[student].attention.append("It is in groups.csv but has its own hand-in, which is the one graded.")
        else:
            shared = known[holder]
            known[student] = replace(shared, person=Person(policy.typed[student]), attention=list(shared.attention))
            grades.append(known[student])
            if holder in policy.extensions:
                policy.extensions.setdefault(student, policy.extensions[holder])
    for student in [student for student in policy.overrides if student not in known]:
        note = "It is in overrides.csv but not in the download. Check the id."
        known[student] = Grade(Person(policy.typed[student]), None, None, attention=[note])
        grades.append(known[student])
    notes += [
        f"extensions.csv: {policy.typed[each]!r} is not in the download."
        for each in policy.extensions
        if each not in known
    ]
    for grade in grades:
        _finalise(grade, policy)
    if policy.due and (untimed := sum(1 for each in grades if each.folder and not each.submitted)):
        notes.append(
            f"The download has no trustworthy time for {untimed} of the students, so none of them is marked down."
        )
    if policy.late.percent_per_day and not policy.due:
        notes.append("There is a late penalty but no due time, so it was not applied. Set `due` in late.toml.")
    return notes


def _finalise(grade: Grade, policy: Policy) -> None:
    extension = next((policy.extensions[key] for key in grade.keys if key in policy.extensions), None)
    due = (extension and extension.due) or policy.due
    grade.submitted = (extension and extension.submitted) or grade.submitted
    if due and grade.submitted:
        grade.late_percent = lateness.penalty_percent(policy.late, due, grade.submitted)
    grade.score = None if grade.raw is None else lateness.after_penalty(grade.raw, grade.late_percent)
    if override := next((policy.overrides[key] for key in grade.keys if key in policy.overrides), None):
        grade.score, grade.override = override
        if grade.folder:
            grade.attention = []  # a person has looked
    elif grade.flagged_late and not grade.submitted:
        grade.attention.append(
            "Canvas marks it late but gives no time, so nothing is taken off. Add the time to extensions.csv."
        )


def shown(score: float | None) -> str:
    return "" if score is None else f"{score:.2f}".rstrip("0").rstrip(".")


def write(folder: Path, grades: list[Grade], points: dict[str, int], about: dict[str, str]) -> None:
    """`about` holds the columns that are the same in every row."""
    text = io.StringIO()
    writer = csv.writer(text)
    heads = [
        "student",
        "score",
        "max_score",
        "raw_score",
        "name",
        "email",
        "submitted",
        "late_percent",
        "override",
        "note",
    ]
    writer.writerow([*heads, *points, *about])
    for grade in grades:
        person = grade.person
        cells = [
            person.id, shown(grade.score), str(sum(points.values())), shown(grade.raw), person.name, person.email,
            grade.submitted.isoformat(timespec="seconds") if grade.submitted else "",
            shown(grade.late_percent), grade.override, " ".join(grade.attention),
            *(shown(grade.tasks.get(task)) for task in points), *about.values(),
        ]  # fmt: skip
        writer.writerow(tables.as_text(one_line(cell, 2000)) for cell in cells)
    # Excel reads UTF-8 only after a byte-order mark, which other readers trip on, so it is there only if needed.
    storage.write(folder / FILE, text.getvalue().encode("utf_8" if text.getvalue().isascii() else "utf_8_sig"))


def read(path: Path) -> list[dict[str, str]]:
    table = tables.read_named(path, "student", "score", "max_score")
    names = ("student", "score", "max_score", "name", "email", "source", "assignment", "checked", "note")
    return [{name: row[table.column(name)] for name in names} | {"line": str(row.line)} for row in table.body]
