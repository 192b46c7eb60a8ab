"""Classroom 50: a repository named `CLASSROOM-ASSIGNMENT-USERNAME` for each student, and `scores.csv` beside them.

The scores and times in that table come from the students' own repositories, so only its roster is believed.
"""

from collections import Counter
from pathlib import Path

from grader.classroom import tables
from grader.classroom.downloads.items import Item, Submission
from grader.classroom.identity import Person, as_id
from grader.errors import Refusal

ROSTER = "scores.csv"


def fits(items: list[Item]) -> bool:
    try:
        return bool(read(items)[0])
    except Refusal:
        return False


def read(items: list[Item]) -> tuple[list[Submission], list[Item]]:
    """The submissions, and the items that are no listed student's."""
    roster = _roster(items)
    prefix = _prefix([item.name.lower() for item in items if item.is_folder], set(roster))
    found, strays = [], []
    for item in items:
        username = item.name.lower().removeprefix(prefix)
        if prefix and item.is_folder and item.name.lower().startswith(prefix) and username in roster:
            person, is_late = roster[username]
            found.append(Submission([person], [item.entries], flagged_late=is_late, also_known_as=as_id(item.name)))
        elif item.name != ROSTER:
            strays.append(item)
    return found, strays


def _roster(items: list[Item]) -> dict[str, tuple[Person, bool]]:
    """Each student, and whether their work is called late. GitHub ignores the case of a username."""
    entries = (entry for item in items if item.name == ROSTER and not item.is_folder for entry in item.entries())
    entry = next(entries, None)
    if entry is None or entry.open is None:
        raise Refusal(f"The download has no {ROSTER}. Make it with `gh teacher download`, without --by-pattern.")
    with entry.open() as file:
        table = tables.read_named(Path(ROSTER), "username", data=file.read(tables.MAX_BYTES))
    roster: dict[str, tuple[Person, bool]] = {}
    for row in table.body:
        username = table.text(row, "username").lower()
        name = f"{table.text(row, 'first_name')} {table.text(row, 'last_name')}".strip()
        person = Person(as_id(username), name, table.text(row, "email"))
        roster.setdefault(username, (person, table.text(row, "late").lower() == "true"))
    return roster


def _prefix(repositories: list[str], usernames: set[str]) -> str:
    """The one that explains the most repositories, since a username may hold hyphens too."""
    found = Counter(
        name[: at + 1]
        for name in repositories
        for at, letter in enumerate(name)
        if letter == "-" and name[at + 1 :] in usernames
    )
    return max(found, key=lambda prefix: (found[prefix], -len(prefix)), default="")
