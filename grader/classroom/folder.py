"""A graded folder on the disk. Every command reads it, adds to its facts and redraws its views through this."""

import contextlib
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock, Timeout

from grader.classroom import upgrading
from grader.classroom.facts import history, journal
from grader.classroom.facts.kinds import GradebookRead, MoodleTimeRead, TypedTimeRead, WorksheetRead
from grader.classroom.facts.record import ClassRecord
from grader.classroom.gradebooks.layout import Gradebook
from grader.classroom.gradebooks.worksheets import Worksheet
from grader.classroom.grading import canvas_ids, falls
from grader.classroom.grading.calculation import ClassGrades, calculate
from grader.classroom.identity import loosely
from grader.classroom.staff import files
from grader.classroom.views import grades_table, last_shown, publishing
from grader.classroom.views.publishing import Published
from grader.errors import Refusal
from grader.formats import storage

LABEL = "class.json"
_VERSION = 2
_PATIENCE = 5  # seconds; an open marking page holds the lock for a moment now and then
_WRITTEN_HERE = [journal.FOLDER, history.FOLDER, history.FIGURES, *publishing.NAMES]


class _Label(msgspec.Struct):
    """Says that the folder is ours, and in which format. Version 1 held the whole class."""

    format: int
    assignment: str


class WithTable(NamedTuple):
    """A record with what a gradebook or worksheet says."""

    record: ClassRecord
    notes: list[str]
    worksheet: int | None = None  # its place among the record's worksheets, if it is one of them


class GradedFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.history = history.StoredHistory(path)

    @classmethod
    def existing(cls, path: Path) -> "GradedFolder":
        folder = cls(path)
        folder.upgrade()
        if not journal.paths(path):
            raise Refusal(f"{path} holds no graded class. Run `grade batch` with --out {path} first.")
        return folder

    @classmethod
    def for_batch(cls, path: Path, assignment: str) -> "GradedFolder":
        """Make the folder if need be. Refuses one in which a batch would overwrite somebody's files."""
        folder = cls(path)
        folder.upgrade()
        label = folder._label()
        if label is None:
            was_begun = (path / ".lock").exists() and (path / files.LATE).exists()  # by a batch of an earlier release
            if not was_begun and (taken := [name for name in _WRITTEN_HERE if (path / name).exists()]):
                raise Refusal(f"{path / taken[0]} was not written by `grade batch`. Choose another --out, or move it.")
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.chmod(0o700)  # only the first time, so that staff can share the folder on purpose
        elif label.assignment != assignment and journal.paths(path):
            raise Refusal(f"{path} holds the grades of {label.assignment}. Choose another --out.")
        if label != _Label(_VERSION, assignment):
            storage.write_json(path / LABEL, _Label(_VERSION, assignment))
        return folder

    @staticmethod
    def is_at(path: Path) -> bool:
        return (path / LABEL).is_file() or upgrading.is_from_first_release(path)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this from reading the facts until they have been added to."""
        lock = FileLock(self.path / ".lock", timeout=_PATIENCE)
        try:
            lock.acquire()
        except Timeout:
            raise Refusal(f"Another `grade` command is writing to {self.path}. Wait for it to finish.") from None
        try:
            yield
        finally:
            lock.release()

    def record(self) -> ClassRecord:
        return ClassRecord(journal.read(self.path))

    def grades(self, record: ClassRecord) -> ClassGrades:
        return calculate(record, files.read(self.path, record.all_terms), self.history.result)

    def grades_if_any(self, record: ClassRecord) -> ClassGrades | None:
        """None before the first batch, or if a staff's file makes sense only with facts that are still to come."""
        try:
            return self.grades(record) if record.dossiers else None
        except Refusal:
            return None

    def commit(self, stored: ClassRecord, graded: ClassGrades) -> Published:
        """Add what `graded` knows beyond the `stored` facts, and then redraw the views. The caller holds the lock."""
        journal.append(self.path, [*graded.record.facts[len(stored.facts) :], *graded.noticed])
        return publishing.publish(self.path, graded, self.history)

    @contextlib.contextmanager
    def updating(self, book: Gradebook | None = None, refuses_edits: bool = True) -> Iterator[Published]:
        """Yield the grades, with any table from the platform. They are committed only if the block raises nothing."""
        with self.locked():
            stored = self.record()
            taken = self.with_table(stored, book, stored.source) if book else WithTable(stored, [])
            graded = self.grades(taken.record)
            if book:
                self.refuse_falls(stored, taken.record, set(), ["--worksheet", str(book.table.path)])
            if refuses_edits:
                grades_table.refuse_edited(self.path, graded)
            published = Published(graded, last_shown.changes(last_shown.read(self.path), graded), taken.notes)
            yield published
            published.add_notes_of(self.commit(stored, graded))

    def refresh(self, refuses_edits: bool = True) -> Published:
        """Take in the staff's files, and bring the views up to date."""
        with self.updating(refuses_edits=refuses_edits) as published:
            return published

    def with_table(self, record: ClassRecord, book: Gradebook, source: str, is_agreed: bool = False) -> WithTable:
        """With `is_agreed`, a worksheet is taken even if it is older than the folder's, or another assignment's."""
        if book.platform != source:
            wanted = "A worksheet goes with a Moodle" if book.platform == "moodle" else "A gradebook goes with a Canvas"
            raise Refusal(f"{wanted} download, and this is not one.")
        if source == "moodle":
            return self._with_worksheet(record, book, is_agreed)
        read = GradebookRead(names=book.names_by_id(), logins=book.logins_by_id())
        has_names = read.names.items() <= record.canvas_names.items()
        record = record.plus([] if has_names and read.logins.items() <= record.canvas_logins.items() else [read])
        return WithTable(record.plus(canvas_ids.corrections(record)), [])

    def refuse_falls(self, stored: ClassRecord, record: ClassRecord, renewed: set[str], options: list[str]) -> None:
        """Refuse if a worksheet that `record` has, and `stored` has not, lowers a settled grade.

        The students in `renewed` have new files. `options` are those of the regrade that would take the worksheet.
        """
        if not stored.worksheets or stored.worksheets == record.worksheets:
            return
        staff = files.read(self.path, stored.all_terms)
        try:
            before = calculate(stored, staff, self.history.result)
        except Refusal:  # these files may name a student whom only the new worksheet has
            staff = replace(staff, overrides=[], groups=[])
            before = calculate(stored, staff, self.history.result)
        if lines := falls.by_a_worksheet(before, calculate(record, staff, self.history.result), renewed):
            cause = f"{record.worksheets[-1].name} would lower grades, so none was changed. If it is an old one, "
            raise self.refusal_of_falls(f"{cause}download it again.", lines, options)

    def refusal_of_falls(self, cause: str, lines: list[str], options: list[str]) -> Refusal:
        command = shlex.join(["grade", "regrade", str(self.path), *options])
        advice = f"`{command}` lists who gains and loses, and with --apply it goes ahead."
        return Refusal("\n  ".join([f"{cause} {advice}", *lines]))

    def _with_worksheet(self, record: ClassRecord, book: Gradebook, is_agreed: bool) -> WithTable:
        path, sheet = book.table.path, Worksheet(book)
        read = WorksheetRead(name=path.name, content=book.table.encoded(), is_agreed=is_agreed)
        sheet.refuse_unreadable()
        latest = record.worksheets[-1] if record.worksheets else None
        if latest is None:
            self._refuse_group_numbers(record, sheet)
        elif latest.content == read.content and (latest.is_agreed or not is_agreed):
            return WithTable(record, [], len(record.worksheets) - 1)
        elif sheet.participants.keys().isdisjoint(record.participants):
            if not is_agreed:
                raise Refusal(  # two assignments may have the same groups, but never the same participant numbers
                    f"{path} has no participant in common with the folder's worksheet, so it is another "
                    "assignment's. If it is the folder's that is wrong, give this one to `grade regrade --worksheet`."
                )
            read.replaces = True
        elif not is_agreed and record.has_newer_worksheet(sheet, read.content):
            note = (
                f"{path} is older than the folder's worksheet, so its times and extensions were not used. If it is "
                "the right one, give it to `grade regrade --worksheet`."
            )
            return WithTable(record, [note])
        record = record.plus([read])
        return WithTable(record, [], len(record.worksheets) - 1)

    def _refuse_group_numbers(self, record: ClassRecord, sheet: Worksheet) -> None:
        """The worksheet is new, so a number in a staff's file was copied from a grades.csv whose rows were groups."""
        owners = [dossier.person for dossier in record.dossiers.values()]
        if not owners or sheet.group_column(owners) is None:
            return
        groups = {owner.id: owner.name for owner in owners}
        staff = files.read(self.path, record.all_terms)
        for rows in (staff.overrides, staff.extensions, staff.groups):
            for row in rows:
                for number in {loosely(row.student), loosely(str(row.value))} & groups.keys():
                    raise row.refusal(
                        f"this is a group assignment, so {number} may be the group {groups[number]!r} or a "
                        f"participant. Write the group's name, a student's email, or Participant {number}."
                    )

    def _label(self) -> _Label | None:
        path = self.path / LABEL
        if not path.is_file():
            return None
        try:
            label = msgspec.json.decode(path.read_bytes(), type=_Label)
        except msgspec.DecodeError:
            raise Refusal(f"{path} is damaged, or was not written by `grade batch`. Move it away.") from None
        if label.format > _VERSION:
            raise Refusal(
                f"{path} is in format {label.format}, and this rlgrade reads up to {_VERSION}. Upgrade rlgrade."
            )
        return label

    def upgrade(self) -> None:
        """Bring an earlier release's folder up to this one.

        The label is written last, so an upgrade that was killed is finished by the next command.
        """
        label = self._label()
        is_old = label.format < _VERSION if label else upgrading.is_from_first_release(self.path)
        if is_old or (label is None and journal.paths(self.path)):
            with self.locked():
                if not journal.paths(self.path):
                    (upgrading.from_second_release if label else upgrading.from_first_release)(self.path, self.history)
                self._note_times()
                upgrading.put_away_old_stores(self.path)
                storage.write_json(self.path / LABEL, _Label(_VERSION, self.record().terms.assignment))

    def _note_times(self) -> None:
        """An earlier release's times are about the files that it had, and not those of the next download."""
        if graded := self.grades_if_any(self.record()):
            times = [fact for fact in graded.noticed if isinstance(fact, MoodleTimeRead | TypedTimeRead)]
            journal.append(self.path, list(times))
