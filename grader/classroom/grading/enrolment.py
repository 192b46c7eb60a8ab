"""Who gets a grade, for which hand-in, and which rows of the staff's files are about them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar

from grader.classroom.concerns import Concern
from grader.classroom.facts.record import ClassRecord, Dossier
from grader.classroom.gradebooks.worksheets import Participant, Worksheet
from grader.classroom.grading.grade import Grade
from grader.classroom.identity import Person, Roster, loosely
from grader.classroom.staff.files import StaffFiles, StaffRow
from grader.text import listed

T = TypeVar("T")
_WITHOUT_FILTER = "Download the worksheet again, with no filter set."


class Enrolment:
    """Making one checks the staff's files against the class."""

    def __init__(self, record: ClassRecord, staff: StaffFiles) -> None:
        self.notes: list[str] = []
        self.has_moodle_groups = False
        self.seen: dict[str, set[str]] = defaultdict(set)  # the keys of the concerns that a person has seen
        self._participants = record.participants
        self._by_id: dict[str, Grade] = {}
        if record.worksheet:
            self.roster = self._from_worksheets(record, record.worksheet)
        else:
            self.roster = self._from_download(record)
        self._add_former_ids(record)
        self._add_group_members(staff.groups)
        for person, override in self._about(staff.overrides, admit=True):
            if person.id not in self._by_id:
                concern = Concern("It is in overrides.csv but not in the download.", "Check the id.")
                self._add(person, None).concerns.append(concern)
            self._by_id[person.id].override = override
        for grade, extension in self._for_grades(staff.extensions):
            grade.extension = extension
        for grade, days in self._for_grades(staff.slip_days):
            grade.timing.slip_days = days.value
        for row in staff.seen:
            for person in self._find(row, row.student):
                self.seen[person.id].add(row.value)
        self.grades = sorted(self._by_id.values(), key=lambda each: (each.person.name or each.person.id).casefold())

    def _add(self, person: Person, dossier: Dossier | None, owner: str = "") -> Grade:
        grade = self._by_id[person.id] = Grade(person, dossier, owner)
        grade.concerns += dossier.handin.doubts if dossier else []
        if participant := self._participants.get(person.id):
            grade.participant = participant
            if participant.is_draft:
                cause = f'It was graded, but Moodle says that it is a draft: "{participant.status}".'
                step = "If drafts do not count, give an override."
                grade.concerns.append(Concern(cause, step, asks_for_a_score=True))
        return grade

    def _from_download(self, record: ClassRecord) -> Roster:
        for dossiers in record.by_handin():
            for dossier in dossiers:
                self._add(dossier.person, dossier, dossiers[0].person.id)
        if record.source == "moodle":
            self.notes.append(
                "Moodle's download has no times or drafts, and in a group assignment each row here is a group. "
                "The grading worksheet has the rest: give it with --worksheet, or to `grade export`."
            )
        return Roster(grade.person for grade in self._by_id.values())

    def _from_worksheets(self, record: ClassRecord, latest: Worksheet) -> Roster:
        dossiers = list(record.dossiers.values())
        owners = [dossier.person for dossier in dossiers]
        self.has_moodle_groups = any(sheet.group_column(owners) is not None for sheet in record.sheets)
        roster = Roster((each.person for each in self._participants.values()), is_whole=True)
        for dossier, owner, members in zip(dossiers, owners, _members(record.sheets, owners), strict=True):
            for member in members:
                grade = self._add(member.person, dossier, owner.id)
                if member.person.id not in latest.participants:
                    cause = "It is not in the latest worksheet, so its row in an earlier one counts."
                    grade.concerns.append(Concern(cause, _WITHOUT_FILTER))
            if members and self.has_moodle_groups:
                roster.aliases[loosely(owner.name)] = [member.person for member in members]
            if not members:
                roster.add(self._add_orphan(dossier))
        for participant in self._participants.values():
            roster.aliases[loosely(participant.identifier)] = [participant.person]
        absent = [each for each in self._participants.values() if each.person.id not in self._by_id]
        if lost := [each.person.label for each in absent if each.submitted]:
            self.notes.append(f"The worksheet has a hand-in for {listed(lost)}, but the download has none.")
        return roster

    def _add_orphan(self, dossier: Dossier) -> Person:
        """The row of a hand-in that is nobody's in the worksheet."""
        person = dossier.person
        concern = Concern("It is not in the worksheet.", _WITHOUT_FILTER)
        if self.has_moodle_groups:
            person = Person(f"group-{person.id}", person.name)  # the bare number may be a participant's
            cause = "No group in the worksheet has this name, or several have, so nobody gets this grade."
            concern = Concern(cause, f"List its members in groups.csv, with {person.id} under same_as.")
        self._add(person, dossier, dossier.person.id).concerns.append(concern)
        return person

    def _add_former_ids(self, record: ClassRecord) -> None:
        """A row that was written before a student's id was corrected is still about them."""
        for former in record.renamed.keys() - record.canvas_names.keys():
            if grade := self._by_id.get(record.id_today(former)):
                self.roster.aliases[loosely(former)] = [grade.person]

    def _add_group_members(self, rows: list[StaffRow[str]]) -> None:
        for person, row in self._about(rows, admit=True):
            holders = [self._by_id[each.id] for each in self._find(row, row.value) if each.id in self._by_id]
            if not holders:
                self.notes.append(f"groups.csv: {row.value!r} is not in the download.")
            elif person.id not in self._by_id:
                self._add(person, holders[0].dossier, holders[0].owner)
            elif self._by_id[person.id].owner != holders[0].owner:
                cause = "It is in groups.csv but has its own hand-in, which is the one graded."
                self._by_id[person.id].concerns.append(Concern(cause, "Remove that row, if the hand-in is right."))

    def _find(self, row: StaffRow[T], typed: str, admit: bool = False) -> list[Person]:
        try:
            return self.roster.find(typed) or ([self.roster.admit(typed)] if admit else [])
        except ValueError as error:
            raise row.refusal(error) from None

    def _about(self, rows: list[StaffRow[T]], admit: bool) -> Iterator[tuple[Person, StaffRow[T]]]:
        """Each student whom these rows are about, once."""
        seen: dict[str, StaffRow[T]] = {}
        for row in rows:
            people = self._find(row, row.student, admit)
            if not people:
                self.notes.append(f"{row.path.name}: {row.student!r} is not in the download.")
            for person in people:
                first = seen.setdefault(person.id, row)
                if first is row:
                    yield person, row
                elif first.value != row.value:
                    raise row.refusal(f"{person.id} is also on line {first.line}. Keep one of the two.")

    def _for_grades(self, rows: list[StaffRow[T]]) -> list[tuple[Grade, StaffRow[T]]]:
        found = self._about(rows, admit=False)
        return [(self._by_id[person.id], row) for person, row in found if person.id in self._by_id]


def _members(sheets: list[Worksheet], owners: list[Person]) -> list[list[Participant]]:
    """Of each hand-in. A participant is where the last worksheet that has them puts them."""
    found: list[list[Participant]] = [[] for _ in owners]
    placed: set[str] = set()
    for sheet in reversed(sheets):
        if not sheet.participants.keys() <= placed:
            for members, more in zip(found, sheet.members(owners, without=placed), strict=True):
                members += more
            placed.update(sheet.participants)
    return found
