"""Turns what releases 0.1 and 0.2 kept in a graded folder into the first entry of its facts."""

import contextlib
import shutil
from datetime import datetime
from pathlib import Path

from msgspec import Struct, field

from grader.classroom import tables
from grader.classroom.concerns import Concern
from grader.classroom.downloads import NO_OWNER, canvas
from grader.classroom.facts import journal, kinds
from grader.classroom.facts.history import StoredHistory, StoredResult
from grader.classroom.facts.kinds import UNKNOWN_WORK, BatchRun, Fact, Graded, Received, Terms
from grader.classroom.facts.record import ClassRecord
from grader.classroom.grading import canvas_ids
from grader.classroom.identity import Person, folder_of, loosely
from grader.classroom.staff import files
from grader.classroom.tables import number_or_none, shown
from grader.classroom.views import grades_table, last_shown
from grader.classroom.views.last_shown import LastShown, ShownRow
from grader.errors import Refusal
from grader.formats import lateness, storage
from grader.formats.bundle import Late, Written
from grader.formats.points import Points
from grader.formats.result import Result, TaskResult

_ONLY_POINTS = "unknown"  # the isolation of a result that was made up from a row of grades.csv
_OLD_STORES = ["settled.json", "canvas_names.json", "worksheet.csv"]


class _OldHandIn(Struct):
    people: list[Person]
    submitted: datetime | None = None
    flagged_late: bool = False
    doubts: list[Concern] = []
    upload: str = ""
    is_missing: bool = False
    attempts: list[str] = []


class _OldClass(Struct):
    assignment: str
    points: dict[str, Points]
    due: datetime | None
    late: Late | None
    source: str
    download: str
    autograder: str
    rules_only: bool
    handins: list[_OldHandIn]
    keep_higher: bool = False
    notes: list[str] = []
    questions: list[Written] = []


class _OldOverride(Struct):
    points: float
    is_adjustment: bool
    reason: str
    raw: float | None


class _OldMarks(Struct):
    rows: dict[str, tuple[str, str]] = {}
    had_group_rows: bool = False


class _OldSettled(Struct):
    scores: dict[str, str] = {}
    overrides_seen: dict[str, _OldOverride] = {}
    automatic: dict[str, float | None] = {}
    marks_seen: _OldMarks | None = None


class _OldNames(Struct):
    students: dict[str, str] = field(default_factory=dict)


def from_second_release(folder: Path, history: StoredHistory) -> None:
    def contents(name: str) -> bytes:
        return (folder / name).read_bytes() if (folder / name).is_file() else b"{}"

    old = storage.parse_json(contents("class.json"), _OldClass, folder / "class.json")
    settled = storage.parse_json(contents("settled.json"), _OldSettled, folder / "settled.json")
    names = storage.parse_json(contents("canvas_names.json"), _OldNames, folder / "canvas_names.json")
    marks = settled.marks_seen or _OldMarks()

    maximum = sum(old.points.values())
    facts: list[Fact] = [
        Terms(
            assignment=old.assignment,
            points=old.points,
            maximum=maximum,
            due=old.due,
            late=old.late,
            questions=old.questions,
        ),
        BatchRun(
            download=old.download,
            autograder=old.autograder,
            source=old.source,
            rules_only=old.rules_only,
            notes=old.notes,
        ),
    ]
    has_worksheet = old.source == "moodle" and (folder / "worksheet.csv").is_file()
    if has_worksheet:
        worksheet = kinds.WorksheetRead(name="worksheet.csv", content=contents("worksheet.csv"))
        facts.insert(2 if marks.had_group_rows else 1, worksheet)
    for handin in old.handins:
        facts += _of_old_handin(handin, old.download, history)
    facts += [kinds.Agreed(), kinds.KeepHigher(is_on=old.keep_higher), kinds.GradebookRead(names=names.students)]
    for student, seen in settled.overrides_seen.items():
        override = seen.points, seen.is_adjustment, seen.reason
        facts.append(kinds.OverrideRead(student=student, override=override, raw=seen.raw))
    facts += [kinds.MarkRead(row=row, owner=owner, version=version) for row, (owner, version) in marks.rows.items()]

    rows = {
        student: ShownRow({"score": score}, settled.automatic.get(student)) for student, score in settled.scores.items()
    }
    last_shown.write(folder, LastShown(rows=rows, lacks_worksheet=old.source == "moodle" and not has_worksheet))
    journal.append(folder, facts + canvas_ids.corrections(ClassRecord(facts)))


def _of_old_handin(handin: _OldHandIn, download: str, history: StoredHistory) -> list[Fact]:
    owner, students = handin.people[0], [person.id for person in handin.people]
    results = []
    for name in (f"{folder_of(owner.id)}/{attempt}" for attempt in handin.attempts):
        with contextlib.suppress(FileNotFoundError, Refusal):
            stored = history.stored(name)
            results.append(Graded.of(students, stored.work, name, stored.result))
    is_whole = bool(results) and results[-1].result.endswith(handin.attempts[-1])
    upload = canvas.parse(handin.upload)
    team = upload.as_a_teams if upload and upload.user == owner.id else None
    received = Received(
        people=handin.people,
        work=results[-1].work if is_whole else UNKNOWN_WORK,
        download=download,
        submitted=handin.submitted,
        flagged_late=handin.flagged_late,
        doubts=handin.doubts,
        upload=handin.upload,
        rival=team.person if team else None,
        is_stray=any(doubt.cause.endswith(NO_OWNER) for doubt in handin.doubts),
        is_missing=handin.is_missing,
    )
    return [received, *results]


def put_away_old_stores(folder: Path) -> None:
    kept = folder / journal.FOLDER / "before-upgrade"
    for name in ["class.json", *_OLD_STORES]:
        if (folder / name).is_file():
            kept.mkdir(exist_ok=True)
            (shutil.move if name in _OLD_STORES else shutil.copy)(folder / name, kept / name)


def is_from_first_release(folder: Path) -> bool:
    """It had only grades.csv, the staff's files, and each student's one result and page."""
    if not (folder / files.LATE).is_file() or journal.paths(folder):
        return False
    try:
        return bool(tables.read_named(folder / grades_table.FILE, *grades_table.FIRST, *grades_table.LAST).body)
    except (FileNotFoundError, Refusal):
        return False


def from_first_release(folder: Path, history: StoredHistory) -> None:
    table = grades_table.read(folder / grades_table.FILE)
    between = table.header.cells[(table.column("note") or 0) + 1 : table.column("assignment")]
    tasks = [heading.strip() for heading in between]
    rows = [
        {name: table.text(row, name) for name in grades_table.FIRST + tasks + grades_table.LAST} for row in table.body
    ]
    members = {loosely(row.student) for row in files.rows(folder / files.GROUPS, lambda cell: None)}
    results = {row["student"]: _first_result(folder, row, tasks, members) for row in rows}
    found = [result for result in results.values() if result]
    points: dict[str, Points] = {}
    for source in [each for each in found if each.isolation != _ONLY_POINTS] or found:
        points |= {task.id: max(task.max_score, points.get(task.id, 0)) for task in source.tasks}

    first = rows[0]
    percents = {row["student"]: number_or_none(row["late_percent"]) or 0 for row in rows}
    maximum = int(number_or_none(first["max_score"]) or 0)
    facts: list[Fact] = [
        Terms(assignment=first["assignment"], points=points, maximum=maximum, late_percents=percents),
        BatchRun(download="", autograder="", source=first["source"], rules_only=first["checked"] == "rules only"),
    ]
    shown_rows = {}
    for row in rows:
        student, raw = row["student"], number_or_none(row["raw_score"])
        # What the batch wrote, as opposed to what somebody has typed there since.
        score = (
            number_or_none(row["score"])
            if row["override"] or raw is None
            else lateness.after_penalty(raw, percents[student])
        )
        shown_rows[student] = ShownRow({"score": shown(score)})
        if result := results[student]:
            name = f"{folder_of(student)}/first"
            history.keep(name, StoredResult(work=UNKNOWN_WORK, graded=journal.now(), result=result))
            is_platforms = first["source"] == "gradescope" and row["submitted"]
            submitted = tables.moment(row["submitted"], None) if is_platforms else None
            person = Person(student, row["name"], row["email"])
            facts.append(Received(people=[person], work=UNKNOWN_WORK, submitted=submitted))
            facts.append(Graded.of([student], UNKNOWN_WORK, name, result))
    last_shown.write(folder, LastShown(rows=shown_rows, lacks_worksheet=first["source"] == "moodle"))
    journal.append(folder, [*facts, kinds.Agreed()])


def _first_result(folder: Path, row: dict[str, str], tasks: list[str], members: set[str]) -> Result | None:
    """None for a student who had no hand-in of their own. If the result has gone, its points are still in the row."""
    path = folder / "students" / _first_folder_of(row["student"]) / "result.json"
    if path.is_file():
        return storage.parse_json(path.read_bytes(), Result, path)
    raw = number_or_none(row["raw_score"])
    if raw is None or loosely(row["student"]) in members:
        return None
    points = {name: number_or_none(row[name]) for name in tasks}
    return Result(
        assignment=row["assignment"],
        score=int(raw),
        max_score=int(number_or_none(row["max_score"]) or 0),
        isolation=_ONLY_POINTS,
        tasks=[
            TaskResult(name, "skipped", 0, 1)
            if each is None
            else TaskResult(name, "passed" if each else "not_started", int(each), int(each))
            for name, each in points.items()
        ],
    )


def _first_folder_of(student: str) -> str:
    """The suffix of an id that is not a safe name was shorter, and followed a hyphen."""
    safe, tilde, digest = folder_of(student).partition("~")
    return f"{safe}-{digest[:8]}" if tilde else safe
