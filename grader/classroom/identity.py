"""Who a student is.

A student's id is exactly what the platform wrote. Ids that differ in any way, even in case or in leading zeros,
are different students. Only an id that a person typed, or that a spreadsheet saved, is matched more loosely.
"""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote

from msgspec import Struct

from grader.text import listed


class Person(Struct, frozen=True):
    id: str
    name: str = ""
    email: str = ""

    @property
    def label(self) -> str:
        return f"{self.id} {self.name}".strip()


def as_id(text: str) -> str:
    """`text`, in a form that a row of a CSV file gives back unchanged."""
    text = unicodedata.normalize("NFC", text)
    if text.isprintable() and text == text.strip():
        return text
    return quote(text, safe="@", errors="backslashreplace")


def folder_of(student: str) -> str:
    """A folder name that is safe, and the student's own even where the file system ignores case."""
    safe = re.sub(r"[^a-z0-9_@.-]", "_", student.lower())[:60].strip(".")
    if safe == student:
        return safe
    # No safe id has a tilde, so nobody can choose an id that is another's folder.
    return f"{safe}~{hashlib.sha256(student.encode()).hexdigest()[:16]}"


def loosely(text: str) -> str:
    """An id as a spreadsheet may have left it: without its case, leading zeros, number format or our apostrophe."""
    text = unicodedata.normalize("NFKC", text).strip().removeprefix("'").casefold()
    if re.fullmatch(r"\d{1,3}([., ]\d{3})+", text):
        text = re.sub(r"\D", "", text)
    # 1.001E+03 is 1001, but 1.23457E+11 has lost digits, and must match nobody.
    if (power := re.fullmatch(r"(\d)[.,](\d+)e\+(\d\d?)", text)) and len(power[2]) == int(power[3]):
        text = power[1] + power[2]
    whole = re.fullmatch(r"0*(\d+)(?:[.,]0{1,2})?", text)
    return whole[1] if whole else text


def letters_of(name: str) -> str:
    """The same for "Aster, Ann", "Ann Aster" and Canvas's "asterann"."""
    return "".join(sorted(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())))


def same_name(one: str, other: str) -> bool:
    return bool(letters_of(one)) and letters_of(one) == letters_of(other)


class Roster:
    """The class, for finding whom an instructor means in overrides.csv and the files beside it."""

    def __init__(self, people: Iterable[Person], is_whole: bool = False) -> None:
        """`is_whole` says that nobody is missing, not even those who handed nothing in."""
        self.is_whole = is_whole
        self.people: dict[str, Person] = {}
        self.aliases: dict[str, list[Person]] = {}  # such as the name of a Moodle group, by its loose form
        self._loose: dict[str, list[Person]] = defaultdict(list)
        for person in people:
            self.add(person)

    def add(self, person: Person) -> None:
        self.people[person.id] = person
        for key in {loosely(person.id), loosely(person.email)} - {""}:
            self._loose[key].append(person)

    def find(self, typed: str) -> list[Person]:
        """One student, the members of a group, or nobody. Raises ValueError if it is unclear who is meant."""
        for spelling in (as_id(typed), as_id(typed.removeprefix("'"))):
            if spelling in self.people:
                return [self.people[spelling]]
        close = self._loose.get(loosely(typed), [])
        if len(close) > 1:
            choices = listed(repr(person.id) for person in close)
            raise ValueError(f"{typed!r} fits more than one student: {choices}. Write the id exactly.")
        if found := close or self.aliases.get(loosely(typed)):
            return list(found)
        if named := [person for person in self.people.values() if same_name(typed, person.name)]:
            ids = " or ".join(person.id for person in named)
            raise ValueError(f"{typed!r} is a name, and names can be shared. Write the student's id: {ids}.")
        return []

    def admit(self, typed: str) -> Person:
        """Add a student who has no hand-in in the download. Raises ValueError if `typed` cannot be an id."""
        if self.is_whole or _shape(typed) not in map(_shape, self._spellings()):
            example = next(iter(self.people))
            raise ValueError(f"{typed!r} is no student's id. Write it as grades.csv does, like {example!r}.")
        text = typed.removeprefix("'")
        is_reformatted = loosely(text).isdigit() and not re.fullmatch("[0-9]+", text)  # as 1,002 is
        person = Person(loosely(text) if is_reformatted else as_id(text))
        self.add(person)
        return person

    def _spellings(self) -> list[str]:
        return [each for person in self.people.values() for each in (person.id, person.email) if each]


def _shape(text: str) -> str:
    key = loosely(text)
    if key.isdigit():
        return "number"
    if "@" in key:
        return "email"
    return "words" if re.search(r"[\s,]", key) else "word"
