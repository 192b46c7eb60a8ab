"""`grade feedback`: every student's page, in the form in which their platform takes a class's feedback back."""

import html
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import bs4

from grader.classroom import canvas_names, export, pages, records, settling, worksheets
from grader.classroom.downloads import canvas
from grader.classroom.grades import Grade
from grader.classroom.identity import folder_of
from grader.classroom.notes import WithNotes
from grader.classroom.settling import Settlement
from grader.errors import Refusal
from grader.formats.archives import zipped

_OURS = re.compile(r"<pre>Feedback from rlgrade.*?</pre>", re.DOTALL)
_MAY_BE_SHARED = "The file does not bear their name, so a group may read it. Tell them of their override or extension"
_EXPORT_FIRST = "A group may read it, so it has no override or extension. Run `grade export` first to rule that out"


@dataclass
class Packed(WithNotes):
    how: str  # where it is uploaded
    count: int = 0


def pack(folder: Path, out: Path, worksheet: Path | None = None) -> Packed:
    settlement = settling.refresh(folder, worksheet)
    settling.refuse_edited(folder)
    source = settlement.record.source
    if source == "moodle" and settlement.worksheet is None:
        raise Refusal(
            "Only Moodle's grading worksheet says whether the download's numbers are participants or groups. "
            "Give it with --worksheet."
        )
    if out.suffix.lower() == ".csv":
        packed, content = _in_worksheet(folder, settlement)
    elif settlement.has_moodle_groups:
        raise Refusal(
            "In a group assignment Moodle gives each file of a feedback zip to a whole group. So that each student "
            "gets their own, give --out a name that ends in .csv: the feedback then goes in the worksheet."
        )
    else:
        packed, files = {"canvas": _for_canvas, "moodle": _for_moodle}.get(source, _by_id)(folder, settlement)
        content = zipped(files)
    export.write_new(out, content)
    return packed


def _finished(settlement: Settlement, packed: Packed) -> list[Grade]:
    for grade in settlement.grades:
        if grade.score is None:
            packed.note("No score yet, so no feedback", grade.person.label)
    return [grade for grade in settlement.grades if grade.score is not None]


def _page(folder: Path, grade: Grade) -> bytes:
    return (records.student_folder(folder, grade.person.id) / "feedback.html").read_bytes()


def _by_id(folder: Path, settlement: Settlement) -> tuple[Packed, dict[str, bytes]]:
    packed = Packed("It holds a page for each student, named by id. Send each student only their own.")
    files = {f"{folder_of(grade.person.id)}.html": _page(folder, grade) for grade in _finished(settlement, packed)}
    packed.count = len(files)
    return packed, files


def _for_moodle(folder: Path, settlement: Settlement) -> tuple[Packed, dict[str, bytes]]:
    packed = Packed('In Moodle, choose "Upload multiple feedback files in a zip".')
    files = {}
    for grade in _finished(settlement, packed):
        if grade.participant is None:
            packed.note("Not in the worksheet, so no feedback", grade.person.label)
            continue
        # Moodle takes what follows the first underscore for the participant's number.
        name = " ".join(re.findall(r"[^\W_]+", grade.person.name))[:60] or "Participant"
        files[f"{name}_{grade.person.id}_assignsubmission_file/feedback.html"] = _page(folder, grade)
    packed.count = len(files)
    return packed, files


def _in_worksheet(folder: Path, settlement: Settlement) -> tuple[Packed, bytes]:
    if settlement.worksheet is None:
        raise Refusal("Only a Moodle worksheet takes feedback in a .csv file. Give --out a name that ends in .zip.")
    column = settlement.worksheet.comments_column
    if column is None:
        raise Refusal(
            "The worksheet has no Feedback comments column. Turn that feedback type on in the assignment's "
            "settings, download the worksheet again, and give it with --worksheet."
        )
    filled = export.fill(folder, folder / worksheets.FILE)
    packed = Packed('In Moodle, choose "Upload grading worksheet". It holds the grades too.', lists=filled.lists)
    book = filled.book
    finished = {grade.person.id: grade for grade in _finished(settlement, packed)}
    for row in book.students:
        if grade := finished.get(book.id_of(row)):
            text = html.escape(as_text(_page(folder, grade)), quote=False)
            book.table.fill(row, column, f"{_OURS.sub('', row[column])}<pre>Feedback from rlgrade\n\n{text}</pre>")
            packed.count += 1
    return packed, book.table.encoded()


def _for_canvas(folder: Path, settlement: Settlement) -> tuple[Packed, dict[str, bytes]]:
    """Canvas attaches a file to the upload that its name points at, and shows it to that upload's whole group."""
    packed = Packed('In Canvas, open the assignment and choose "Re-Upload Submissions".')
    by_upload = defaultdict(list)
    for grade in settlement.grades:
        by_upload[grade.handin.upload if grade.handin else ""].append(grade)
    names, files = canvas_names.read(folder), {}
    for grade in _finished(settlement, packed):
        name = canvas.parse(grade.handin.upload) if grade.handin else None
        if not grade.handin or not name or not name.attachment or name.user != grade.handin.people[0].id:
            packed.note("Canvas has no file of theirs to attach it to, so send them their page", grade.person.label)
            continue
        is_shared = len(by_upload[grade.handin.upload]) > 1
        if is_shared and grade.person.id != name.user:
            packed.note("Reached through their group, with nobody's own adjustments", grade.person.label)
            continue
        if is_shared:
            page = pages.of_work_alone(folder, settlement.record, grade, "your group").encode()
        elif _has_private_terms(grade) and not names.is_one_students(name):
            packed.note(_MAY_BE_SHARED if names.students else _EXPORT_FIRST, grade.person.label)
            page = pages.of_work_alone(folder, settlement.record, grade, name.name or "you").encode()
        else:
            page = _page(folder, grade)
        suffix, content = _like(name.file, page)
        owner = "_".join(part for part in name.name.split("_") if not part.isdigit())
        files[f"{owner}_{name.user}_{name.attachment}_feedback{suffix}".lstrip("_")] = content
    packed.count = len(files)
    return packed, files


def _has_private_terms(grade: Grade) -> bool:
    return grade.override is not None or grade.extension.due is not None


def _like(original: str, page: bytes) -> tuple[str, bytes]:
    """Canvas shows feedback under the name of the student's own file, so it has to open as that kind of file."""
    suffix = PurePosixPath(original).suffix.lower()
    if suffix == ".zip":
        return suffix, zipped({"feedback.html": page})
    if suffix == ".ipynb":
        cell = {"cell_type": "raw", "metadata": {}, "source": as_text(page)}
        notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]}
        return suffix, json.dumps(notebook, ensure_ascii=False).encode()
    if suffix in (".py", ".txt", ".md"):
        return suffix, "".join(f"# {line}".rstrip() + "\n" for line in as_text(page).splitlines()).encode()
    return ".html", page


def as_text(page: bytes) -> str:
    """A feedback page as plain text."""
    soup = bs4.BeautifulSoup(page.decode(), "html.parser")
    blocks = []
    for tag in soup.select("h1, h2, h3, p, li, pre, table"):
        if tag.find_parent(["li", "table"]):
            continue
        if tag.name == "pre":
            blocks.append(tag.get_text().rstrip())
        elif tag.name == "table":
            rows = [[" ".join(cell.get_text().split()) for cell in row.select("td")] for row in tag.select("tr")]
            blocks.append("\n".join("  ".join(row).rstrip() for row in rows if row))
        else:
            blocks.append(" ".join(tag.get_text().split()))
    return "\n\n".join(blocks) + "\n"
