"""What Moodle's grading worksheet knows and its download does not: emails, groups, times, drafts and locks."""

import html
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cache, cached_property
from pathlib import Path

from grader.classroom import gradebooks, tables
from grader.classroom.gradebooks import PARTICIPANT, Gradebook
from grader.classroom.identity import Person, loosely, same_name
from grader.classroom.tables import Row, plain
from grader.errors import Refusal

FILE = "worksheet.csv"  # the graded folder's copy
_SECONDS = {"year": 365 * 86400, "day": 86400, "hour": 3600, "min": 60, "sec": 1}
_LATE = re.compile(r"((?:\d+ (?:year|day|hour|min|sec)s? )+)late")
_TIME = re.compile(r"(?=.*\d{4}).*\d[:h.]\d\d.*")


@dataclass
class Participant:
    person: Person
    row: Row
    status: str
    submitted: str  # a time, as Moodle wrote it; empty if nothing was handed in
    is_locked: bool

    @property
    def is_draft(self) -> bool:
        return self.status.startswith(("Draft", "Reopened"))

    @property
    def late_by(self) -> timedelta | None:
        """Moodle's own count, from its due date or extension. None unless it says in English that it is late."""
        match = _LATE.search(" ".join(self.status.split()))
        if not match:
            return None
        parts = re.findall(r"(\d+) (year|day|hour|min|sec)", match[1])
        late_by = timedelta(seconds=sum(int(count) * _SECONDS[unit] for count, unit in parts))
        # Moodle drops the minutes of anything over a day, so "2 days" is a little more than two.
        return late_by + timedelta(seconds=1) if late_by.days else late_by

    @property
    def extension(self) -> str:
        """The time in "Extension granted until: TIME", in any language."""
        times = (re.split(r": |\uff1a", part, maxsplit=1)[-1] for part in self.status.split(" - "))
        return next((time for time in times if _TIME.fullmatch(time)), "")


class Worksheet:
    def __init__(self, book: Gradebook) -> None:
        if book.platform != "moodle":
            raise Refusal(f"{book.table.path} is a Canvas gradebook, not a Moodle grading worksheet.")
        self.book, self.table = book, book.table
        self.is_english = self.table.column("Identifier") is not None and self.table.column("Status") is not None
        self.participants = {book.id_of(row): self._participant(row) for row in book.students}

    def _participant(self, row: Row) -> Participant:
        email = next((row[at] for at in self._email_columns if "@" in row[at]), "")
        person = Person(self.book.id_of(row), self.book.name_of(row), email)
        submitted = row[self._submitted_column].strip("-")
        is_locked = row[self.table.column("Grade can be changed")].casefold() == "no"
        if self.is_english:
            return Participant(person, row, row[self.table.column("Status")], submitted, is_locked)
        early = (cell for cell in row.cells[2 : self._submitted_column or 0] if " - " in cell)
        return Participant(person, row, next(early, ""), submitted, is_locked)

    def _columns_of(self, pattern: re.Pattern[str]) -> list[int]:
        """The columns in which every cell fits `pattern` or is a dash."""
        rows = self.book.students
        return [at for at in self.book.other_ids if all(row[at] == "-" or pattern.fullmatch(row[at]) for row in rows)]

    @cached_property
    def _email_columns(self) -> list[int]:
        named = self.table.column("Email address")
        return [named] if named is not None else self._columns_of(re.compile(r"(\S+@\S+)?"))

    @cached_property
    def _time_columns(self) -> list[int]:
        """When it was handed in, and when it was graded."""
        return self._columns_of(_TIME)[-2:]

    @cached_property
    def _submitted_column(self) -> int | None:
        if self.is_english:
            return self.table.column("Last modified (submission)")
        return self._time_columns[0] if len(self._time_columns) == 2 else None

    @property
    def comments_column(self) -> int | None:
        if self.is_english:
            return self.table.column("Feedback comments")
        last = len(self.table.header.cells) - 1
        return last if self._time_columns[-1:] == [last - 1] else None

    def moment(self, participant: Participant, text: str, zone: tzinfo) -> datetime:
        """One of the worksheet's times, which are in the zone and language of whoever downloaded it."""
        try:
            return tables.moment(text, zone) if self.is_english else _translated_moment(text).replace(tzinfo=zone)
        except ValueError as error:
            raise self.table.refusal(participant.row, error) from None

    def group_column(self, owners: list[Person]) -> int | None:
        """The column of group names, if the download's `owners` are groups and not participants."""
        keys = [group_key(owner.name) for owner in owners if owner.name]
        named = self.table.column("Group")
        candidates = [at for at in self.book.other_ids if at not in self.book.names]
        if self.is_english:
            candidates = [] if named is None else [named]
        found = Counter[int]()
        for at in candidates:
            groups = {group_key(row[at]) for row in self.book.students}
            found[at] = sum(key in groups for key in keys)
        column, count = found.most_common(1)[0] if found else (None, 0)
        return column if count and count >= sum(map(self._is_a_participant, owners)) else None

    def members(self, owners: list[Person]) -> list[list[Participant]]:
        """The participants behind each of the download's folders."""
        column = self.group_column(owners)
        if column is None:
            return [self._individual(owner) for owner in owners]
        groups: dict[str, list[Participant]] = defaultdict(list)
        for participant in self.participants.values():
            groups[group_key(participant.row[column])].append(participant)
        folders = Counter(group_key(owner.name) for owner in owners)

        def members_of(owner: Person) -> list[Participant]:
            key = group_key(owner.name)
            names = {participant.row[column] for participant in groups[key]}
            return groups[key] if key and folders[key] == len(names) == 1 else []

        return list(map(members_of, owners))

    def _is_a_participant(self, owner: Person) -> bool:
        participant = self.participants.get(loosely(owner.id))
        if participant is None:
            return False
        name, identifier = participant.person.name, PARTICIPANT.fullmatch(participant.row[self.book.identity])
        is_blind = identifier is not None and same_name(identifier[1], owner.name)
        # Before Moodle 4.1, a group member's folder had the group's name in front of their own.
        return is_blind or same_name(name, owner.name) or bool(plain(name) and plain(name) in plain(owner.name))

    def _individual(self, owner: Person) -> list[Participant]:
        participant = self.participants.get(loosely(owner.id))
        if participant is None:
            return []
        name = participant.person.name
        if owner.name and name and not self._is_a_participant(owner) and _ascii(name) != _ascii(owner.name):
            raise self.table.refusal(
                participant.row,
                f"participant {owner.id} is {name}, but the download's folder {owner.id} is named {owner.name!r}. "
                "Download the submissions and the worksheet again, from one assignment. "
                "The worksheet of a group assignment must keep its Group column.",
            )
        return [participant]


def read(path: Path) -> Worksheet:
    return Worksheet(gradebooks.read(path))


def group_key(name: str) -> str:
    """What is left of a group's name once Moodle has made a folder's name of it."""
    name = unicodedata.normalize("NFC", html.unescape(name)).replace("_", " ")
    return " ".join(re.sub(r"amp;|[lg]t;|[&<>\"`|':\\/]", "", name).split())


def _ascii(name: str) -> list[str]:
    """The letters of a name that survive a wrong encoding, or Moodle's cleaning of it."""
    return sorted(re.findall("[a-z]", group_key(name).lower()))


@cache
def _translated_moment(text: str) -> datetime:
    import dateparser  # here, because it takes a third of a second and most worksheets are in English

    found = dateparser.parse(text, settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]})
    if found is None:
        raise ValueError(f"{text!r} cannot be read as a time. Switch Moodle to English, and download it again.")
    return found
