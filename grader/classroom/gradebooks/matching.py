"""Finds each graded student's rows in a gradebook."""

from collections import Counter, defaultdict

from grader.classroom.gradebooks.layout import Gradebook
from grader.classroom.gradebooks.worksheets import Worksheet
from grader.classroom.identity import Person, loosely
from grader.classroom.tables import Row
from grader.errors import Refusal
from grader.text import listed

Matches = list[list[Row]]  # for each person; one student has several rows if they are in several sections


def match(people: list[Person], source: str, book: Gradebook, id_column: str | None = None) -> Matches:
    """`source` is the platform that wrote these people's ids."""
    path = book.table.path
    if source == book.platform:
        matches = _by_platform_id(people, book)
    elif source in ("canvas", "moodle"):
        raise Refusal(f"These grades have {source.title()}'s ids, but {path} is from {book.platform.title()}.")
    else:
        matches = _by_other_ids(people, source, book, id_column)
    owners: dict[int, Person] = {}
    for person, rows in zip(people, matches, strict=True):
        for row in rows:
            if owners.setdefault(row.line, person) is not person:
                both = f"{owners[row.line].id} and {person.id}"
                raise book.table.refusal(row, f"two of the graded students match this row: {both}. Rename one.")
    if not owners:
        advice = " If a column holds GitHub usernames, name it with --id-column." if source == "classroom50" else ""
        raise Refusal(f"No id in the grades (such as {people[0].id}) is in {path}. Is it this class's?{advice}")
    return matches


def _by_platform_id(people: list[Person], book: Gradebook) -> Matches:
    rows = defaultdict(list)
    for row in book.students:
        rows[book.id_of(row)].append(row)
    if book.platform == "canvas":
        return [rows[loosely(person.id)] for person in people]
    members = Worksheet(book).members(people)
    return [[row for member in group for row in rows[member.person.id]] for group in members]


def _by_other_ids(people: list[Person], source: str, book: Gradebook, id_column: str | None) -> Matches:
    """An email is the platform's word, and a student id may be the student's own, so the email comes first."""
    by_email: Matches = [[] for _ in people]
    emails = [person.email or (person.id if "@" in person.id else "") for person in people]
    for column in book.other_ids:
        by_email = [known or rows for known, rows in zip(by_email, _in_column(emails, book, column), strict=True)]
    taken = {row.line for rows in by_email for row in rows}
    ids = ["" if rows else person.id for person, rows in zip(people, by_email, strict=True)]
    if not any(ids) or (source == "classroom50" and not id_column):  # a GitHub username may be another's login here
        return by_email
    by_id = _in_column(ids, book, _id_column(people, source, book, id_column))
    return [
        known or [row for row in rows if row.line not in taken] for known, rows in zip(by_email, by_id, strict=True)
    ]


def _id_column(people: list[Person], source: str, book: Gradebook, named: str | None) -> int | None:
    """One column serves the whole class, since a number can be two people's ids in two columns."""
    table = book.table
    if named:
        if table.column(named) is None:
            raise Refusal(f"{table.path} has no column named {named!r}.")
        return table.column(named)
    # A platform's own numbers mean nothing to Gradescope.
    columns = book.other_ids if source == "gradescope" else [book.identity, *book.other_ids]
    ids = [person.id for person in people]
    found = {at: _in_column(ids, book, at) for at in columns}
    fits = {at: sum(map(bool, found[at])) for at in columns}
    best = max(columns, key=fits.__getitem__, default=None)
    if best is None:
        return None
    for rival in columns:
        disagrees = any(rows and rows != other for rows, other in zip(found[rival], found[best], strict=True))
        if disagrees and 2 * fits[rival] > fits[best]:
            names = listed(repr(table.header[at]) for at in (best, rival))
            raise Refusal(f"The ids fit both {names} in {table.path}, as different students. Name one: --id-column.")
    return best


def _in_column(ids: list[str], book: Gradebook, column: int | None) -> Matches:
    """An id matches its exact text, or else its loose form if no other student shares that."""
    exact, loose = defaultdict(list), defaultdict(list)
    for row in book.students:
        if cell := book.id_of(row) if column == book.identity else row[column]:
            exact[cell].append(row)
            loose[loosely(cell)].append(row)
    spellings = Counter(map(loosely, ids))
    is_groups = book.platform == "moodle" and column == book.table.column("Group")

    def rows_of(student: str) -> list[Row]:
        rows = exact[student] or (loose[loosely(student)] if spellings[loosely(student)] == 1 else [])
        return rows if is_groups or len(set(map(book.id_of, rows))) == 1 else []

    return [rows_of(student) if student else [] for student in ids]
