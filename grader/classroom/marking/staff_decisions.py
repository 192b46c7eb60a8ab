"""What staff decide on a student's page. Each changes one row of the same files that they could edit by hand."""

import hashlib
from typing import Any

from grader.classroom import tables
from grader.classroom.facts import journal, kinds
from grader.classroom.grading.calculation import ClassGrades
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
        due, submitted, form["extension_reason"] = grade.extension.value
        for name, moment in (("due", due), ("submitted", submitted)):
            form[name] = moment.astimezone(graded.staff.clock).strftime("%Y-%m-%d %H:%M:%S") if moment else ""
    return form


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
                _write(marker, grade, files.EXTENSIONS, grade.extension, _extension(typed, graded))
            case ["remove-override"] if grade.override:
                _write(marker, grade, files.OVERRIDES, grade.override, None)
            case ["remove-extension"] if grade.extension:
                _write(marker, grade, files.EXTENSIONS, grade.extension, None)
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
                with marker.folder.locked():
                    if version(grade_of(marker.graded(), student)) != version(grade):
                        raise Refusal("A batch has just changed this result. Look at it again.")
                    journal.append(marker.folder.path, [kinds.Agreed(students=[grade.dossier.person.id])])
            case _:
                raise Refusal("The page asked for something that cannot be done.")


def _override(typed: files.Cells, graded: ClassGrades) -> Form:
    """An adjustment goes under `adjust`, where no spreadsheet can take its meaning away with its sign."""
    column = "adjust" if typed("kind") == "adjust" else "score"
    cells = {"score": "", "adjust": "", "reason": typed("override_reason")} | {column: typed("points")}
    override = files.override(graded.record.terms.maximum, cells.__getitem__)
    return cells | {"score": "", "adjust" if override.is_adjustment else "score": shown(override.points)}


def _extension(typed: files.Cells, graded: ClassGrades) -> Form:
    """Times are written with their offset, so they mean the same whatever late.toml comes to say."""
    cells = {"due": typed("due"), "submitted": typed("submitted"), "reason": typed("extension_reason")}
    extension = files.extension(graded.staff.clock, cells.__getitem__)
    if extension.due and not extension.reason:
        raise ValueError("an extension needs a reason.")
    times = {"due": extension.due, "submitted": extension.submitted}
    return cells | {name: moment.isoformat(" ") for name, moment in times.items() if moment}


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
