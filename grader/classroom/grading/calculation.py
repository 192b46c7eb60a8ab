"""The one function that gives each grade. Every page, note and upload prints what it returns."""

from collections.abc import Callable
from dataclasses import dataclass

from grader.classroom.concerns import Concern
from grader.classroom.facts.kinds import Fact
from grader.classroom.facts.record import ClassRecord
from grader.classroom.grading import canvas_ids, handin_times, overrides, results, timing
from grader.classroom.grading.answers import ClassMarks
from grader.classroom.grading.enrolment import Enrolment
from grader.classroom.grading.grade import Grade
from grader.classroom.identity import Roster
from grader.classroom.staff.files import StaffFiles
from grader.formats.result import Result
from grader.text import counted


@dataclass
class ClassGrades:
    record: ClassRecord
    staff: StaffFiles
    grades: list[Grade]
    roster: Roster
    marks: ClassMarks
    has_moodle_groups: bool
    notes: list[str]  # about the class as a whole
    noticed: list[Fact]  # the times and the staff's rows that were read for the first time, and what each was about


def calculate(record: ClassRecord, staff: StaffFiles, result_named: Callable[[str], Result | None]) -> ClassGrades:
    """Raises Refusal, naming the line, if a row of the staff's files cannot be used."""
    enrolment = Enrolment(record, staff)
    grades = enrolment.grades
    noticed: list[Fact] = []
    for grade in grades:
        results.apply(grade, record, result_named, staff.folder)
        noticed += handin_times.apply(grade, record)
    marks = ClassMarks(record, staff, enrolment, result_named)
    clock = timing.ClassLateness(record, staff, grades)
    noticed += marks.noticed
    for grade in grades:
        marks.apply(grade)
        clock.apply(grade)
        overrides.apply(grade, record.terms.maximum)
        noticed += overrides.review(grade, record)
        if grade.participant and grade.participant.is_locked:  # which no override settles
            cause = "Its grade is locked in Moodle, so an upload cannot change it."
            grade.concerns.append(Concern(cause, "Unlock it in the gradebook, and download the worksheet again."))
        canvas_ids.question(grade, record, enrolment.seen[grade.person.id])
        _settle(grade, enrolment.seen[grade.person.id])
    notes = [*_unfinished(grades), *record.batches[-1].notes, *enrolment.notes, *clock.notes(), *marks.notes]
    return ClassGrades(
        record, staff, grades, enrolment.roster, marks, enrolment.has_moodle_groups, notes + staff.unread, noticed
    )


def _settle(grade: Grade, seen: set[str]) -> None:
    for concern in list(grade.concerns):
        if not concern.blocks and grade.key_of(concern) in seen:
            grade.concerns.remove(concern)
            grade.settled.append(concern)


def _unfinished(grades: list[Grade]) -> list[str]:
    notes = []
    if waiting := sum(grade.state == "unmarked" for grade in grades):
        students = counted(waiting, "student")
        notes.append(f"No score yet for {students} whose answers wait for marks. Give them with `grade mark`.")
    if partial := sum(grade.state == "partial" for grade in grades):
        notes.append(
            f"Only the rules were graded for {counted(partial, 'student')}. Such a score is not final, so it is not "
            "exported or totalled. Run the batch without --rules-only."
        )
    return notes
