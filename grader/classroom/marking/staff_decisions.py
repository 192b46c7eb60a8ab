"""What staff decide on a student's page. Each changes one row of the same files that they could edit by hand."""

import hashlib
from datetime import datetime, timedelta
from typing import Any

from grader.classroom import tables
from grader.classroom.facts import journal, kinds
from grader.classroom.grading import handin_times, timing
from grader.classroom.grading.calculation import ClassGrades, calculate
from grader.classroom.grading.grade import Grade
from grader.classroom.marking.marker import Marker
from grader.classroom.staff import editing, files
from grader.classroom.staff.files import StaffRow
from grader.classroom.tables import shown
from grader.errors import Refusal
from grader.formats import storage
from grader.text import one_line

Form = dict[str, str]
_LONGEST = 2000  # characters in a cell


def grade_of(graded: ClassGrades, student: str) -> Grade:
    for grade in graded.grades:
        if grade.person.id == student:
            return grade
    raise Refusal(f"{one_line(student)!r} is not in the class.")


def seen_rows(grade: Grade, graded: ClassGrades) -> list[StaffRow[str]]:
    return [row for row in graded.staff.seen if grade.person in graded.roster.find(row.student)]


def version(grade: Grade) -> str:
    """Changes with anything that a person's decision may have rested on."""
    rows = [row and row.value for row in (grade.override, grade.extension)]
    return hashlib.sha256(repr((rows, grade.result_name, grade.raw, grade.held_over)).encode()).hexdigest()[:16]


def form_for(grade: Grade, graded: ClassGrades) -> Form:
    """The student's override and extension, as the page's forms show them."""
    form = dict.fromkeys(["points", "override_reason", "due", "submitted", "extension_reason"], "") | {"kind": "score"}
    if grade.override:
        points, is_adjustment, reason = grade.override.value
        form |= {"points": shown(points), "kind": "adjust" if is_adjustment else "score", "override_reason": reason}
    if grade.extension:
        due, _, form["extension_reason"] = grade.extension.value
        clock = graded.staff.stated_clock
        for name, moment in (("due", due), ("submitted", grade.typed_time)):
            if moment:
                form[name] = moment.astimezone(clock).strftime("%Y-%m-%d %H:%M:%S") if clock else moment.isoformat(" ")
    return form


def if_accepted(marker: Marker, grade: Grade) -> Grade | None:
    """The grade that the student's lower result would give, if one waits for a person."""
    if grade.held_over is None or grade.dossier is None or grade.is_set_by_hand:
        return None
    graded = marker.graded()
    record = graded.record.plus([*graded.noticed, kinds.Agreed(students=[grade.dossier.person.id])])
    return grade_of(calculate(record, graded.staff, marker.folder.history.result), grade.person.id)


def carry_out(marker: Marker, student: str, form: Form) -> None:
    """Raises Refusal or ValueError, and then nothing has been written."""

    def typed(name: str) -> str:
        return one_line(form.get(name, "").strip(), _LONGEST)

    with editing.locked(marker.folder.path):
        graded = marker.graded()
        grade = grade_of(graded, student)
        if typed("version") != version(grade):
            raise Refusal("This student's grade changed while the page was open. Look at it again, and then save.")
        match typed("action").split():
            case ["override"]:
                _write(marker, grade, files.OVERRIDES, grade.override, _override(typed, graded))
            case ["extension"]:
                _save_extension(marker, grade, typed)
            case ["remove-override"] if grade.override:
                _write(marker, grade, files.OVERRIDES, grade.override, None)
            case ["remove-extension"] if grade.extension:
                rest = {"due": "", "reason": ""} if grade.extension.value.submitted else None
                _write(marker, grade, files.EXTENSIONS, grade.extension, rest)
            case ["remove-time"] if grade.extension:
                rest = {"submitted": ""} if grade.extension.value.due else None
                _write(marker, grade, files.EXTENSIONS, grade.extension, rest)
            case ["seen", key]:
                for concern in grade.concerns:
                    if grade.key_of(concern) == key and not concern.blocks:
                        cells = {"concern": key, "cause": one_line(concern.cause, _LONGEST), "by": marker.name}
                        _write(marker, grade, files.SEEN, None, cells)
            case ["reopen", key]:
                for row in reversed(seen_rows(grade, graded)):
                    if row.value == key:
                        _write(marker, grade, files.SEEN, row, None)
            case ["accept"] if grade.dossier:
                _add_fact(marker, grade, kinds.Agreed(students=[grade.dossier.person.id]))
            case _:
                raise Refusal("The page asked for something that cannot be done.")


def _override(typed: files.Cells, graded: ClassGrades) -> Form:
    """An adjustment goes under `adjust`, where no spreadsheet can take its meaning away with its sign."""
    column = "adjust" if typed("kind") == "adjust" else "score"
    cells = {"score": "", "adjust": "", "reason": typed("override_reason")} | {column: typed("points")}
    override = files.override(graded.record.terms.maximum, cells.__getitem__)
    if override.is_adjustment and column == "score":
        raise ValueError('a final score has no sign. To add points or take them off, choose "Adds points".')
    return cells | {column: shown(override.points)}


def _save_extension(marker: Marker, grade: Grade, typed: files.Cells) -> None:
    """Times are written with their offset, so they mean the same whatever late.toml comes to say."""
    cells = {"due": typed("due"), "submitted": typed("submitted"), "reason": typed("extension_reason")}
    staff = marker.graded().staff
    due, submitted, reason = files.extension(staff.stated_clock, cells.__getitem__)
    if due and not reason:
        raise ValueError("an extension needs a reason.")
    if due:
        _refuse_earlier_due(due, grade, staff)
    cells |= {name: moment.isoformat(" ") for name, moment in (("due", due), ("submitted", submitted)) if moment}
    outdated = grade.outdated_time
    if outdated and not submitted:  # the form does not show it, so nobody has asked to remove it
        del cells["submitted"]
    _write(marker, grade, files.EXTENSIONS, grade.extension, cells)
    if grade.handin and submitted and outdated and handin_times.is_same_time(submitted, outdated):
        # The row has not changed, so only a fact can say that it is now about these files.
        fact = kinds.TypedTimeRead(student=grade.person.id, submitted=submitted, work=grade.handin.work)
        _add_fact(marker, grade_of(marker.graded(), grade.person.id), fact)


def _refuse_earlier_due(due: datetime, grade: Grade, staff: files.StaffFiles) -> None:
    """Such a time is a slip, as of the year or the month, and it would cost the student points."""
    if staff.due and due < staff.due:
        usual = timing.on_the_clock(staff.due, staff.clock)
        raise ValueError(f"that is before the usual due time, {usual}, so it is no extension.")
    row = grade.moodle_row
    if staff.due is None and row and (row.late_by or not row.is_late):
        # Only Moodle has the due time. It is no earlier than the hand-in, less its lateness.
        earliest = row.moment(row.submitted).replace(tzinfo=staff.clock) - (row.late_by or timedelta())
        if due < earliest:
            raise ValueError("that is before the due time in Moodle, so it is no extension.")


def _add_fact(marker: Marker, grade: Grade, fact: kinds.Fact) -> None:
    with marker.folder.locked():
        if version(grade_of(marker.graded(), grade.person.id)) != version(grade):
            raise Refusal("A batch has just changed this result. Look at it again.")
        journal.append(marker.folder.path, [fact])


def _write(marker: Marker, grade: Grade, name: str, row: StaffRow[Any] | None, cells: Form | None) -> None:
    """Put `cells` in the student's row, or with none remove it. If the class cannot take that, it is undone."""
    path = marker.folder.path / name
    if row and len(marker.graded().roster.find(row.student)) > 1:
        raise row.refusal(f"that row is for the whole group {row.student!r}, so change it in the file.")
    table = editing.opened(path, files.COLUMNS[name])
    if cells is not None:
        editing.put(table, row.line if row else 0, cells if row else {"student": marker.name_in_files(grade)} | cells)
    before = tables.contents(path) if path.is_file() else b""
    editing.save(table, [row.line] if row and cells is None else [])
    try:
        marker.graded()
    except Refusal:
        storage.write(path, before)
        raise
