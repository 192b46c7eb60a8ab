"""`grade feedback`: every student's page, in the form in which their platform takes a class's feedback back."""

import html
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from grader.classroom.commands import canvas_attachments, export
from grader.classroom.commands.notes import WithNotes
from grader.classroom.downloads import canvas
from grader.classroom.folder import GradedFolder
from grader.classroom.gradebooks import layout
from grader.classroom.grading.calculation import ClassGrades
from grader.classroom.grading.grade import Grade
from grader.classroom.identity import folder_of, same_name
from grader.classroom.views import student_page
from grader.errors import Refusal
from grader.formats.archives import zipped

_START, _END = "Feedback from rlgrade", "End of the feedback from rlgrade."
# Moodle's export strips the tags. Release 0.2 wrote no last line, and ended with the digests of the files, if any.
_OURS = re.compile(rf"(?:<pre>)?{_START}(?:.*?(?:</pre>|{_END}(?:</pre>)?)|.*\(SHA-256 [0-9a-f]{{64}}\)|.*)", re.DOTALL)
_SHARED = "Their group reads their page, which leaves out their lateness, extension or override, so tell them of those"
_MAY_BE_SHARED = "The file does not bear their name, so a group may read it. Tell them of their override or extension"
_EXPORT_FIRST = "A group may read it, so it has no override or extension. Run `grade export` first to rule that out"
_UNFINISHED = {
    "partial": "From --rules-only, so not final, and no feedback",
    "in doubt": "It may be another student's, so no feedback",
}


@dataclass
class Packed(WithNotes):
    how: str  # where it is uploaded
    count: int = 0


def pack(path: Path, out: Path, table: Path | None = None) -> Packed:
    folder = GradedFolder.existing(path)
    with folder.updating(layout.read(table) if table else None) as published:
        packed, content = _for_the_platform(folder, published.graded, out)
        export.write_new(out, content)
    packed.note_all_of(published)
    return packed


def _for_the_platform(folder: GradedFolder, graded: ClassGrades, out: Path) -> tuple[Packed, bytes]:
    source = graded.record.source
    if source == "moodle" and not graded.record.worksheets:
        raise Refusal(
            "Only Moodle's grading worksheet says whether the download's numbers are participants or groups. "
            "Give it with --worksheet."
        )
    export.require_one_penalty(folder.path, graded)  # each page says what was taken off
    if out.suffix.lower() == ".csv":
        return _in_worksheet(folder, graded)
    if graded.has_moodle_groups:
        raise Refusal(
            "In a group assignment Moodle gives each file of a feedback zip to a whole group. So that each student "
            "gets their own, give --out a name that ends in .csv: the feedback then goes in the worksheet."
        )
    packed, files = {"canvas": _for_canvas, "moodle": _for_moodle}.get(source, _by_id)(folder, graded)
    packed.count = len(files)
    return packed, zipped(files)


def _finished(graded: ClassGrades, packed: Packed) -> list[Grade]:
    for grade in graded.grades:
        if grade.final is None:
            packed.note(_UNFINISHED.get(grade.state, "No score yet, so no feedback"), grade.person.label)
    return [grade for grade in graded.grades if grade.final is not None]


def _page(folder: GradedFolder, graded: ClassGrades, grade: Grade) -> str:
    return student_page.render(grade, graded.record.terms, folder.history)


def _by_id(folder: GradedFolder, graded: ClassGrades) -> tuple[Packed, dict[str, bytes]]:
    packed = Packed("It holds a page for each student, named by id. Send each student only their own.")
    finished = _finished(graded, packed)
    return packed, {f"{folder_of(each.person.id)}.html": _page(folder, graded, each).encode() for each in finished}


def _for_moodle(folder: GradedFolder, graded: ClassGrades) -> tuple[Packed, dict[str, bytes]]:
    packed = Packed('In Moodle, choose "Upload multiple feedback files in a zip".')
    files = {}
    for grade in _finished(graded, packed):
        if grade.participant is None:
            packed.note("Not in the worksheet, so no feedback", grade.person.label)
            continue
        # Moodle takes what follows the first underscore for the participant's number.
        name = " ".join(re.findall(r"[^\W_]+", grade.person.name))[:60] or "Participant"
        files[f"{name}_{grade.person.id}_assignsubmission_file/feedback.html"] = _page(folder, graded, grade).encode()
    return packed, files


def _in_worksheet(folder: GradedFolder, graded: ClassGrades) -> tuple[Packed, bytes]:
    if graded.record.worksheet is None:
        raise Refusal("Only a Moodle worksheet takes feedback in a .csv file. Give --out a name that ends in .zip.")
    column = graded.record.worksheet.comments_column
    if column is None:
        raise Refusal(
            "The worksheet has no Feedback comments column. Turn that feedback type on in the assignment's "
            "settings, download the worksheet again, and give it with --worksheet."
        )
    latest = graded.record.worksheets[-1]
    book = layout.read(Path(latest.name), latest.content)
    filled = export.fill_from_folder(folder.path, graded, book)
    packed = Packed('In Moodle, choose "Upload grading worksheet". It holds the grades too.', lists=filled.lists)
    finished = {grade.person.id: grade for grade in _finished(graded, packed)}
    for row in book.students:
        if grade := finished.get(book.id_of(row)):
            text = student_page.as_text(_page(folder, graded, grade)).replace(_END, "")
            ours = f"<pre>{_START}\n\n{html.escape(text, quote=False)}\n{_END}</pre>"
            book.table.fill(row, column, _OURS.sub("", row[column]).strip() + ours)
            packed.count += 1
    return packed, book.table.encoded()


def _for_canvas(folder: GradedFolder, graded: ClassGrades) -> tuple[Packed, dict[str, bytes]]:
    """Canvas attaches a file to the upload that its name points at, and shows it to that upload's whole group."""
    packed = Packed('In Canvas, open the assignment and choose "Re-Upload Submissions".')
    members = Counter(grade.owner for grade in graded.grades)
    terms, names, files = graded.record.terms, graded.record.canvas_names, {}
    for grade in _finished(graded, packed):
        upload = canvas.reading_for(grade.handin.upload, grade.owner) if grade.handin else None
        suffix = PurePosixPath(upload.file).suffix.lower() if upload else ""
        if not upload or not upload.attachment or suffix not in canvas.FEEDBACK_KINDS:
            packed.note("Canvas has no file of theirs that can hold it, so send them their page", grade.person.label)
            continue
        if grade.person.id != upload.user:
            packed.note("Reached through their group, with nobody's own adjustments", grade.person.label)
            continue
        if members[grade.owner] > 1:
            if any(step.is_personal for step in grade.steps):
                packed.note(_SHARED, grade.person.label)
            page = student_page.of_work_alone(grade, terms, folder.history, "your group")
        elif _has_private_terms(grade) and not same_name(upload.name, names.get(upload.user, "")):
            packed.note(_MAY_BE_SHARED if names else _EXPORT_FIRST, grade.person.label)
            page = student_page.of_work_alone(grade, terms, folder.history, upload.name or "you")
        else:
            page = _page(folder, graded, grade)
        owner = "_".join(part for part in upload.name.split("_") if not part.isdigit())
        files[f"{owner}_{upload.user}_{upload.attachment}_feedback{suffix}".lstrip("_")] = canvas_attachments.like(
            suffix, page
        )
    return packed, files


def _has_private_terms(grade: Grade) -> bool:
    return grade.override is not None or grade.timing.is_extended
