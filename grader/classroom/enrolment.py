"""Who gets a grade, for which hand-in, and which rows of the policy files are about them."""

from collections.abc import Iterator
from typing import TypeVar

from grader.classroom.concerns import Concern
from grader.classroom.grades import Grade
from grader.classroom.identity import Person, Roster, loosely
from grader.classroom.policy import Extension, Line, Policy
from grader.classroom.records import Record
from grader.classroom.worksheets import Worksheet
from grader.text import listed

T = TypeVar("T")


class Enrolment:
    """Making one checks the policy files against the class, so a bad row is refused before anything is graded."""

    def __init__(self, record: Record, policy: Policy, worksheet: Worksheet | None) -> None:
        self.notes: list[str] = []
        self.has_moodle_groups = False
        self._worksheet = worksheet
        self._by_id: dict[str, Grade] = {}
        if worksheet:
            self.roster = self._from_worksheet(record, worksheet)
        else:
            self.roster = self._from_download(record)
        holders = self._add_group_members(policy.groups)
        for person, line in self._about(policy.overrides, admit=True):
            if person.id not in self._by_id:
                cause = "It is in overrides.csv but not in the download."
                self._add(Grade(person, None, attention=[Concern(cause, "Check the id.")]))
            self._by_id[person.id].override = line.value
        for grade, extension in self._for_grades(policy.extensions):
            grade.extension = extension
        for member, holder in holders:
            own, shared = member.extension, holder.extension
            member.extension = Extension(own.due or shared.due, own.submitted or shared.submitted)
        for grade, days in self._for_grades(policy.slip_days):
            grade.timing.slip_days = days

    @property
    def grades(self) -> list[Grade]:
        return sorted(self._by_id.values(), key=lambda grade: (grade.person.name or grade.person.id).casefold())

    def _add(self, grade: Grade) -> None:
        if self._worksheet:
            grade.participant = self._worksheet.participants.get(grade.person.id)
        self._by_id[grade.person.id] = grade

    def _from_download(self, record: Record) -> Roster:
        for handin in record.handins:
            for person in handin.people:
                self._add(Grade(person, handin, attention=list(handin.doubts)))
        if record.source == "moodle":
            self.notes.append(
                "Moodle's download has no times or drafts, and in a group assignment each row here is a group. "
                "The grading worksheet has the rest: give it with --worksheet, or to `grade export`."
            )
        return Roster(grade.person for grade in self._by_id.values())

    def _from_worksheet(self, record: Record, worksheet: Worksheet) -> Roster:
        owners = [handin.people[0] for handin in record.handins]
        self.has_moodle_groups = worksheet.group_column(owners) is not None
        roster = Roster((each.person for each in worksheet.participants.values()), is_whole=True)
        for handin, owner, members in zip(record.handins, owners, worksheet.members(owners), strict=True):
            for member in members:
                self._add(Grade(member.person, handin, attention=list(handin.doubts)))
            if members and self.has_moodle_groups:
                roster.aliases[loosely(owner.name)] = [member.person for member in members]
            if not members:
                orphan = self._orphan(owner)
                orphan.handin = handin
                self._add(orphan)
                roster.add(orphan.person)
        for participant in worksheet.participants.values():
            roster.aliases[loosely(participant.row[worksheet.book.identity])] = [participant.person]
        absent = [each for each in worksheet.participants.values() if each.person.id not in self._by_id]
        if lost := [each.person.label for each in absent if each.submitted]:
            self.notes.append(f"The worksheet has a hand-in for {listed(lost)}, but the download has none.")
        if not worksheet.is_english:
            self.notes.append("The worksheet is not in English, so its drafts and locked grades were not read.")
        return roster

    def _orphan(self, owner: Person) -> Grade:
        """The row of a hand-in that is nobody's in the worksheet."""
        if not self.has_moodle_groups:
            concern = Concern("It is not in the worksheet.", "Download the worksheet again, with no filter set.")
            return Grade(owner, None, attention=[concern])
        person = Person(f"group-{owner.id}", owner.name)  # the bare number may be a participant's
        cause = "No group in the worksheet has this name, or several have, so nobody gets this grade."
        step = f"List its members in groups.csv, with {person.id} under same_as."
        return Grade(person, None, attention=[Concern(cause, step)])

    def _add_group_members(self, lines: list[Line[str]]) -> list[tuple[Grade, Grade]]:
        """Return each new member, with the student under whose id the hand-in was downloaded."""
        pairs = []
        for person, line in self._about(lines, admit=True):
            holders = [self._by_id[each.id] for each in self._find(line, line.value) if each.id in self._by_id]
            if not holders:
                self.notes.append(f"groups.csv: {line.value!r} is not in the download.")
            elif person.id not in self._by_id:
                shared = holders[0]
                self._add(Grade(person, shared.handin, attention=list(shared.handin.doubts if shared.handin else [])))
                pairs.append((self._by_id[person.id], shared))
            elif self._by_id[person.id].handin is not holders[0].handin:
                cause = "It is in groups.csv but has its own hand-in, which is the one graded."
                self._by_id[person.id].attention.append(Concern(cause, "Remove that row, or that hand-in."))
        return pairs

    def _find(self, line: Line[T], typed: str, admit: bool = False) -> list[Person]:
        try:
            return self.roster.find(typed) or ([self.roster.admit(typed)] if admit else [])
        except ValueError as error:
            raise line.refusal(error) from None

    def _about(self, lines: list[Line[T]], admit: bool) -> Iterator[tuple[Person, Line[T]]]:
        """Each student whom these rows are about, once."""
        seen: dict[str, Line[T]] = {}
        for line in lines:
            people = self._find(line, line.student, admit)
            if not people:
                self.notes.append(f"{line.path.name}: {line.student!r} is not in the download.")
            for person in people:
                first = seen.setdefault(person.id, line)
                if first is line:
                    yield person, line
                elif first.value != line.value:
                    raise line.refusal(f"{person.id} is also on line {first.number}. Keep one of the two.")

    def _for_grades(self, lines: list[Line[T]]) -> list[tuple[Grade, T]]:
        found = self._about(lines, admit=False)
        return [(self._by_id[person.id], line.value) for person, line in found if person.id in self._by_id]
