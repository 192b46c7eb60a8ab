"""From a graded folder's results and policy files to final grades, `grades.csv` and the pages.

Nothing here runs a student's code or needs the download, so `grade export` and `grade feedback` can bring a
folder up to date themselves.
"""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import Struct

from grader.classroom import concerns, grades, overrides, pages, policy, records, timing, worksheets
from grader.classroom.concerns import Concern
from grader.classroom.enrolment import Enrolment
from grader.classroom.grades import Cells, Grade, shown
from grader.classroom.identity import Person, Roster, loosely
from grader.classroom.marking import sheets, standings
from grader.classroom.marking.standings import Standings
from grader.classroom.policy import Line, Policy
from grader.classroom.records import Attempt, HandIn, Record
from grader.classroom.worksheets import Worksheet
from grader.errors import Refusal
from grader.formats import lateness, storage
from grader.text import counted

FILE = "settled.json"


class Memory(Struct, kw_only=True):
    """What `grades.csv` was last made from."""

    format: int = 1
    inputs: str = ""  # a digest of the files that it depends on
    scores: dict[str, str] = {}
    overrides_seen: dict[str, overrides.Seen] = {}
    automatic: dict[str, float | None] = {}  # each student's points before any marks
    marks_seen: standings.Seen | None = None


@dataclass
class Move:
    person: Person
    before: float | None
    after: float | None
    is_before_marks: bool = False  # the student has no score yet, so these are the points from the checks

    @property
    def is_gain(self) -> bool:
        return self.after is not None and (self.before is None or self.after > self.before)

    def __str__(self) -> str:
        change = f"{shown(self.before) or 'no grade'} -> {shown(self.after) or 'no grade'}"
        return f"{self.person.label}: {change}{', before marks' if self.is_before_marks else ''}"


@dataclass
class Settlement:
    record: Record
    policy: Policy
    worksheet: Worksheet | None
    has_moodle_groups: bool
    grades: list[Grade]
    notes: list[str]
    roster: Roster
    marks_digest: str  # taken before the marks were read, since a marker may save another at any moment
    marks: Standings | None = None
    moved: list[Move] = field(default_factory=list)  # since the last grades.csv
    overrides_seen: dict[str, overrides.Seen] = field(default_factory=dict)


def plan(folder: Path, record: Record, worksheet: Path | None = None) -> Settlement:
    """Everything that needs no result: who gets a grade, and how late each is. `worksheet` replaces the folder's."""
    rules = policy.load(folder, record)
    has_one = (folder / worksheets.FILE).is_file()
    if worksheet and record.source != "moodle":
        raise Refusal("A worksheet goes with a Moodle download, and this is not one.")
    path = worksheet or (folder / worksheets.FILE if has_one and record.source == "moodle" else None)
    sheet = worksheets.read(path) if path else None
    if sheet and not has_one and (folder / grades.FILE).exists():
        _refuse_group_numbers(record, rules, sheet)
    if sheet and worksheet and has_one:
        _refuse_another_assignments(sheet, folder / worksheets.FILE)
    enrolment = Enrolment(record, rules, sheet)
    students = enrolment.grades
    if sheet and not any(grade.participant for grade in students):
        raise Refusal(f"No folder of the download, such as {students[0].person.label!r}, is in {path}.")
    notes = [*record.notes, *enrolment.notes, *timing.fill_in(students, rules, sheet)]
    return Settlement(
        record, rules, sheet, enrolment.has_moodle_groups, students, notes, enrolment.roster, _marks(folder)
    )


def compute(folder: Path, record: Record, worksheet: Path | None = None) -> Settlement:
    """The final grades. It writes nothing."""
    settlement = plan(folder, record, worksheet)
    memory = _memory(folder)
    seen = memory.overrides_seen
    before = _earlier_rows(folder, settlement)
    for grade in settlement.grades:
        if grade.handin:
            _take_result(grade, grade.handin, folder, record)
    if record.questions:
        _take_marks(folder, settlement)
    for grade in settlement.grades:
        earlier = before.pop(grade.person.id, None)
        if grade.raw is not None:
            grade.score = lateness.after_penalty(grade.raw, grade.timing.percent)
        earlier_raw = grades.number_in(earlier, "raw_score") if earlier else None
        if remembered := overrides.apply(grade, record.maximum, seen.get(grade.person.id), earlier_raw):
            settlement.overrides_seen[grade.person.id] = remembered
        if grade.participant and grade.participant.is_locked:
            cause = "Its grade is locked in Moodle, so an upload cannot change it."
            grade.attention.append(Concern(cause, "Unlock it in the gradebook, and download the worksheet again."))
        if earlier and shown(grades.number_in(earlier, "score")) != shown(grade.score):
            settlement.moved.append(Move(grade.person, grades.number_in(earlier, "score"), grade.score))
        elif grade.waits_for and memory.automatic.get(grade.person.id, grade.automatic) != grade.automatic:
            settlement.moved.append(Move(grade.person, memory.automatic[grade.person.id], grade.automatic, True))
    if waiting := sum(bool(grade.waits_for) for grade in settlement.grades):
        note = f"No score yet for {counted(waiting, 'student')} whose written answers wait for marks."
        settlement.notes.insert(0, f"{note} Give them with `grade mark`.")
    if before:
        gone = ", ".join(f"{student} ({row['score'] or 'no grade'})" for student, row in before.items())
        settlement.notes.append(f"In the last run but not in this one, so no longer in {grades.FILE}: {gone}.")
    return settlement


def write(folder: Path, settlement: Settlement) -> None:
    """The caller holds the folder's lock."""
    storage.write_json(folder / records.FILE, settlement.record)
    if settlement.worksheet:
        storage.write(folder / worksheets.FILE, settlement.worksheet.table.encoded())
    pages.write_all(folder, settlement.record, settlement.grades, settlement.notes)
    grades.write(folder, settlement.grades, settlement.record)
    scores = {grade.person.id: shown(grade.score) for grade in settlement.grades}
    memory = Memory(inputs=_inputs(folder, settlement), scores=scores, overrides_seen=settlement.overrides_seen)
    if settlement.marks:
        memory.automatic = {grade.person.id: grade.automatic for grade in settlement.grades}
        memory.marks_seen = settlement.marks.seen
    storage.write_json(folder / FILE, memory)


def refresh(folder: Path, worksheet: Path | None = None) -> Settlement:
    """Compute the grades, and write them and the pages again if anything that they depend on has changed."""
    with records.locked(folder):
        settlement = compute(folder, records.read(folder), worksheet)
        kept = folder / worksheets.FILE
        is_new = worksheet is not None and (not kept.is_file() or kept.read_bytes() != worksheet.read_bytes())
        if is_new or _memory(folder).inputs != _inputs(folder, settlement) or not (folder / grades.FILE).exists():
            refuse_edited(folder)
            write(folder, settlement)
        else:
            settlement.moved = []
    return settlement


def refuse_edited(folder: Path) -> None:
    """Refuse if someone has typed a score into grades.csv, where it would be lost."""
    path = folder / grades.FILE
    written = _memory(folder).scores
    for row in grades.read(path) if path.exists() else []:
        score = shown(grades.number_in(row, "score"))
        if written.get(row["student"], score) != score:
            raise Refusal(
                f"{path}, line {row['line']}: the score of {row['student']} was edited by hand, and would be lost. "
                "Put it in overrides.csv, and run `grade batch` again."
            )


def marks_seen(folder: Path) -> standings.Seen:
    return _memory(folder).marks_seen or standings.Seen()


def _memory(folder: Path) -> Memory:
    path = folder / FILE
    return storage.parse_json(path.read_bytes(), Memory, path) if path.is_file() else Memory()


def _inputs(folder: Path, settlement: Settlement) -> str:
    return _digest([folder / name for name in (records.FILE, worksheets.FILE, *policy.FILES)]) + settlement.marks_digest


def _marks(folder: Path) -> str:
    return _digest(sheets.files(folder))


def _digest(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        if path.is_file():
            digest.update(repr((path.name, path.read_bytes())).encode())
    return digest.hexdigest()


def _earlier_rows(folder: Path, settlement: Settlement) -> dict[str, Cells]:
    """The last grades.csv, by today's ids. Until the worksheet came, a Moodle group had one row under its number."""
    rows = grades.read(folder / grades.FILE) if (folder / grades.FILE).exists() else []
    today = {grade.person.id for grade in settlement.grades}
    respelled = {loosely(student): student for student in today - {row["student"] for row in rows}}
    found = {}
    for row in rows:
        student = row["student"]
        found[student if student in today else respelled.get(loosely(student), student)] = row
    if not settlement.has_moodle_groups or (folder / worksheets.FILE).is_file():
        return found
    owners = {grade.person.id: grade.handin.people[0].id for grade in settlement.grades if grade.handin}
    return {student: found[owner] for student, owner in owners.items() if owner in found}


def _refuse_another_assignments(sheet: Worksheet, kept: Path) -> None:
    """Two assignments may have the same groups, but never the same participant numbers."""
    if sheet.participants.keys().isdisjoint(worksheets.read(kept).participants):
        raise Refusal(
            f"{sheet.table.path} has no participant in common with {kept}, so it is another assignment's. "
            "Give this assignment's worksheet. If it is the kept one that is wrong, delete that."
        )


def _refuse_group_numbers(record: Record, rules: Policy, sheet: Worksheet) -> None:
    """The worksheet is new, so a number in a policy file was copied from a grades.csv whose rows were groups."""
    owners = [handin.people[0] for handin in record.handins]
    if sheet.group_column(owners) is None:
        return
    groups = {owner.id: owner.name for owner in owners}
    lines: list[Line[Any]] = [*rules.overrides, *rules.extensions, *rules.groups]
    for line in lines:
        for number in {loosely(line.student), loosely(str(line.value))} & groups.keys():
            raise line.refusal(
                f"this is a group assignment, so {number} may be the group {groups[number]!r} or a participant. "
                f"Write the group's name, a student's email, or Participant {number}."
            )


def _take_result(grade: Grade, handin: HandIn, folder: Path, record: Record) -> None:
    grade.attempt = handin.attempts[-1]
    counted = newest = records.read_attempt(folder, handin, grade.attempt)
    for name in handin.attempts[:-1] if record.keep_higher else []:
        earlier = records.read_attempt(folder, handin, name)
        if _beats(earlier, counted):
            grade.attempt, counted, grade.newer_raw = name, earlier, newest.result.score
    result = counted.result
    grade.rules_only = counted.rules_only
    if not handin.is_missing:
        grade.tasks = {task.id: None if task.status == "skipped" else task.score for task in result.tasks}
        grade.raw = grade.automatic = result.score
        grade.answers = {task.id: task.written for task in result.tasks if task.written is not None}
        grade.attention += concerns.about_result(result)
    if grade.participant and grade.participant.is_draft:
        cause = f'It was graded, but Moodle says that it is a draft: "{grade.participant.status}".'
        grade.attention.append(Concern(cause, "If drafts do not count, set a score in overrides.csv."))


def _take_marks(folder: Path, settlement: Settlement) -> None:
    record = settlement.record
    about = standings.Class(
        record.questions, settlement.grades, settlement.roster, settlement.has_moodle_groups, marks_seen(folder)
    )
    settlement.marks = Standings(folder, about)
    settlement.marks.seen.had_group_rows |= record.source == "moodle" and settlement.worksheet is None
    standings.apply(settlement.marks)
    settlement.notes += settlement.marks.notes


def _beats(earlier: Attempt, later: Attempt) -> bool:
    """Only a result for the same files, out of the same maximum, can stand in for another."""
    if earlier.work != later.work or earlier.result.max_score != later.result.max_score:
        return False
    old, new = earlier.result.score, later.result.score
    return old is not None and new is not None and old > new
