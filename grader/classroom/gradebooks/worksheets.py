"""What Moodle's grading worksheet knows and its download does not: emails, groups, times, drafts and locks."""

import html
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cache, cached_property

from grader.classroom import tables
from grader.classroom.gradebooks.layout import PARTICIPANT, Gradebook
from grader.classroom.identity import Person, loosely, same_name
from grader.classroom.tables import Row, plain
from grader.errors import Refusal

_TIME = re.compile(r"(?=.*\d{4}).*\d[:h.]\d\d.*")
_TIME_OR_BLANK = re.compile(rf"({_TIME.pattern})?")
# Moodle's words, in English and in German. In any other language, rows that differ in them are refused.
_SUBMITTED = ("Submitted", "Zur Bewertung abgegeben")
_DRAFT = ("Draft", "Reopened", "Entwurf", "Erneut geöffnet")
_NO = ("no", "nein")
_LATE = re.compile(r"(?:\d+ \S+ )+(?:late|später|zu spät|verspätet)")
_SECONDS = {
    ("year", "jahr"): 365 * 86400,
    ("day", "tag"): 86400,
    ("hour", "stunde"): 3600,
    ("min",): 60,
    ("sec", "sek"): 1,
}


@dataclass
class Participant:
    person: Person
    identifier: str  # such as Participant 12
    row: Row
    place: str  # the file and line
    is_english: bool
    status: str
    submitted: str  # a time, as Moodle wrote it; empty if nothing was handed in
    due: str  # their own, from a user's or group's override
    can_be_changed: str

    @cached_property
    def _parts(self) -> list[str]:
        return [part.strip() for part in f"{' '.join(self.status.split())} ".split(" - ")]

    @property
    def state(self) -> str:
        """Submitted, a draft, and so on."""
        return self._parts[0]

    @property
    def is_draft(self) -> bool:
        return self.state.startswith(_DRAFT)

    @property
    def is_locked(self) -> bool:
        return self.can_be_changed.casefold() in _NO

    @property
    def is_late(self) -> bool:
        """In a language that we cannot read, lateness is the part of the status that counts something."""
        if self.state.startswith((*_SUBMITTED, *_DRAFT)):
            return self.late_by is not None
        counts = (part for part in self._parts[1:] if re.search(r"\d", part) and not re.search("[:\uff1a]", part))
        return bool(self.submitted) and any(counts)

    @cached_property
    def late_by(self) -> timedelta | None:
        """Moodle's own count, from its due date or extension."""
        match = _LATE.search(" ".join(self.status.split()))
        if not match:
            return None
        seconds = sum(
            int(count) * length
            for count, unit in re.findall(r"(\d+) (\w+)", match[0].lower())
            for names, length in _SECONDS.items()
            if unit.startswith(names)
        )
        # Moodle drops the minutes of anything over a day, so "2 days" is a little more than two.
        return timedelta(seconds=seconds + (seconds >= 86400))

    @cached_property
    def own_due(self) -> str:
        """The time in "Extension granted until: TIME", in any language, or else that of their override."""
        times = (re.split(r": |\uff1a", part, maxsplit=1)[-1] for part in self._parts)
        return next((time for time in times if _TIME.fullmatch(time)), self.due)

    def moment(self, text: str) -> datetime:
        """One of their times. It has no zone: it is on the clock, and in the language, of whoever downloaded it."""
        try:
            found = tables.moment(text, timezone.utc) if self.is_english else _translated_moment(text)
        except ValueError as error:
            raise Refusal(f"{self.place}: {error}") from None
        return found.replace(tzinfo=None)

    def is_later_than(self, other: "Participant | None") -> bool:
        """Whether this row has a later hand-in than the other. Any is later than none."""
        if other is None or not self.submitted or not other.submitted:
            return bool(self.submitted)
        return self.submitted != other.submitted and self.moment(self.submitted) > other.moment(other.submitted)

    def has_time_of(self, other: "Participant") -> bool:
        """In whichever language each is written."""
        return not self.is_later_than(other) and not other.is_later_than(self)


class Worksheet:
    def __init__(self, book: Gradebook) -> None:
        if book.platform != "moodle":
            raise Refusal(f"{book.table.path} is a Canvas gradebook, not a Moodle grading worksheet.")
        self.book, self.table = book, book.table
        self.is_english = self.table.column("Identifier") is not None and self.table.column("Status") is not None
        self.participants = {book.id_of(row): self._participant(row) for row in book.students}

    def _participant(self, row: Row) -> Participant:
        email = next((row[at] for at in self._email_columns if "@" in row[at]), "")
        return Participant(
            Person(self.book.id_of(row), self.book.name_of(row), email),
            row[self.book.identity],
            row,
            f"{self.table.path}, line {row.line}",
            self.is_english,
            status=row[self._status_column],
            submitted=row[self._submitted_column].strip("-"),
            due=row[self._due_column].strip("-"),
            can_be_changed=row[self._lock_column],
        )

    def refuse_unreadable(self) -> None:
        """Refuse if some hand-ins may be drafts, or some grades locked, in words that we do not know."""
        handed_in = [each for each in self.participants.values() if each.submitted]
        states = {each.state for each in handed_in}
        locks = {each.can_be_changed.casefold() for each in handed_in}
        is_known = self.is_english or any(state.startswith((*_SUBMITTED, *_DRAFT)) for state in states)
        for words in (states, locks):
            if len(words) > 1 and not is_known:
                one, other = sorted(words)[:2]
                raise Refusal(
                    f"{self.table.path} says {one!r} of some hand-ins and {other!r} of others, so it has drafts or "
                    "locked grades, which can be read only in English or German. Switch Moodle to English, and "
                    "download it again."
                )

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

    @cached_property
    def _lock_column(self) -> int | None:
        named = self.table.column("Grade can be changed")
        return (
            named if named is not None or self.is_english or not self._submitted_column else self._submitted_column - 1
        )

    @cached_property
    def _due_column(self) -> int | None:
        """If anyone has an override, three columns follow the status: the opening, due and cut-off times."""
        if self.is_english:
            return self.table.column("Due date")
        times = [at for at in self._columns_of(_TIME_OR_BLANK) if at < (self._submitted_column or 0)]
        for at in times:
            three = {at, at + 1, at + 2}
            if three <= set(times) and any(row[each] for row in self.book.students for each in three):
                return at + 1
        return None

    @cached_property
    def _status_column(self) -> int | None:
        if (named := self.table.column("Status")) is not None:
            return named
        if self._due_column:
            return self._due_column - 2
        early = range(2, (self._submitted_column or 0) - 3)  # the grade, its maximum and the lock come between
        in_parts = (at for at in early if any(" - " in f"{row[at]} " for row in self.book.students))
        filled = (at for at in early if all(row[at] for row in self.book.students))
        return next(in_parts, max(filled, default=None))

    @property
    def comments_column(self) -> int | None:
        if self.is_english:
            return self.table.column("Feedback comments")
        last = len(self.table.header.cells) - 1
        return last if self._time_columns[-1:] == [last - 1] else None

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

    def members(self, owners: list[Person], without: Container[str] = ()) -> list[list[Participant]]:
        """The participants behind each of the download's folders, other than those whose ids are in `without`."""
        column = self.group_column(owners)
        if column is None:
            return [[] if loosely(owner.id) in without else self._individual(owner) for owner in owners]
        groups: dict[str, list[Participant]] = defaultdict(list)
        for participant in self.participants.values():
            groups[group_key(participant.row[column])].append(participant)
        folders = Counter(group_key(owner.name) for owner in owners)

        def members_of(owner: Person) -> list[Participant]:
            key = group_key(owner.name)
            names = {participant.row[column] for participant in groups[key]}
            found = groups[key] if key and folders[key] == len(names) == 1 else []
            return [participant for participant in found if participant.person.id not in without]

        return list(map(members_of, owners))

    def _is_a_participant(self, owner: Person) -> bool:
        participant = self.participants.get(loosely(owner.id))
        if participant is None:
            return False
        name, identifier = participant.person.name, PARTICIPANT.fullmatch(participant.identifier)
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
