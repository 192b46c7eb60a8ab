"""Ties each time to the files that it describes, so that a new hand-in never has the time of an earlier one.

Neither Moodle's worksheet nor extensions.csv says which files it means. So that is noted when a time is first read.
"""

from datetime import datetime, timezone

from grader.classroom.facts.kinds import Fact, MoodleTimeRead, TypedTimeRead
from grader.classroom.facts.record import ClassRecord, Dossier
from grader.classroom.gradebooks.worksheets import Participant
from grader.classroom.grading.grade import Grade


def apply(grade: Grade, record: ClassRecord) -> list[Fact]:
    """Give the grade the times that are about its files. Return what is new about them."""
    if grade.dossier is None:
        return []
    noticed = _from_extensions(grade, grade.dossier, record)
    return noticed + (_from_moodle(grade, grade.dossier, grade.participant, record) if grade.participant else [])


def before_a_download(noticed: list[Fact], grades: list[Grade], record: ClassRecord) -> list[Fact]:
    """What was `noticed`, without the times that may be those of files which the download brings.

    A new time is left for those files, unless it was typed for a hand-in that was waiting for one.
    """
    waiting = {grade.person.id for grade in grades if _was_waiting(grade, record)}

    def stays(fact: Fact) -> bool:
        if isinstance(fact, TypedTimeRead):
            return fact.student in waiting
        return not isinstance(fact, MoodleTimeRead)

    return list(filter(stays, noticed))


def _was_waiting(grade: Grade, record: ClassRecord) -> bool:
    read = record.typed_times.get(grade.person.id)
    if grade.dossier is None or (read and read.work in grade.dossier.digests):
        return False
    return grade.dossier.handin.flagged_late or (grade.participant is not None and grade.moodle_row is None)


def _from_extensions(grade: Grade, dossier: Dossier, record: ClassRecord) -> list[Fact]:
    student = grade.person.id
    typed = grade.extension.value.submitted if grade.extension else None
    read = record.typed_times.get(student)
    if typed is None:
        return [TypedTimeRead(student=student)] if read and read.submitted else []
    if read and read.submitted and is_same_time(read.submitted, typed):
        grade.typed_time = typed if read.work in dossier.digests else None
        return []
    grade.typed_time = typed
    return [TypedTimeRead(student=student, submitted=typed, work=dossier.handin.work)]


def is_same_time(one: datetime, other: datetime) -> bool:
    """Also if a spreadsheet has dropped its seconds, or the course's time zone has been corrected."""
    one, other = (each.replace(second=0, microsecond=0) for each in (one, other))
    is_same_moment = one.astimezone(timezone.utc) == other.astimezone(timezone.utc)
    return is_same_moment or one.replace(tzinfo=None) == other.replace(tzinfo=None)


def _from_moodle(grade: Grade, dossier: Dossier, latest: Participant, record: ClassRecord) -> list[Fact]:
    student, owner = latest.person.id, dossier.person.id
    rows = record.rows_of(student)
    timed = dict(record.moodle_times.get((student, owner), {}))  # the worksheet that timed each of their hand-ins
    noticed: list[Fact] = []
    if work := _files_described(dossier, record, rows, timed):
        timed[work] = max(rows)
        noticed.append(MoodleTimeRead(participant=student, owner=owner, work=work, worksheet=timed[work]))
    if first := next((rows[timed[work]] for work in dossier.digests if work in timed), None):
        # The last row with that time, since Moodle counts the lateness afresh after an extension.
        grade.moodle_row = next(row for row in reversed(rows.values()) if row.has_time_of(first))
        grade.has_newer_handin = all(latest.is_later_than(rows[at]) for at in timed.values())
    return noticed


def _files_described(dossier: Dossier, record: ClassRecord, rows: dict[int, Participant], timed: dict[str, int]) -> str:
    """The digest of the files to which the latest row gives a new time, if any. No two hand-ins have one time."""
    at, latest = max(rows), rows[max(rows)]
    is_agreed = record.worksheets[at].is_agreed
    taken = [rows[each] for each in timed.values()]
    if not latest.submitted or any(latest.has_time_of(row) for row in taken):
        return ""
    if not is_agreed and not all(latest.is_later_than(row) for row in taken):
        return ""
    other = dossier.passed_over
    if other and other.worksheet == at and other.work not in timed:
        return other.work
    has_time = any(work in timed for work in dossier.digests)
    return dossier.handin.work if is_agreed or not has_time else ""
