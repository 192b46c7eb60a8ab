"""Moodle: `NAME_NUMBER_assignsubmission_file`, as a folder or at the start of each file's name.

The number is a participant's, or in a group assignment the group's. Only the worksheet tells which.
The student chose all that follows the first `_assignsubmission_`, so it decides nothing.
"""

import re
from functools import partial

from grader.classroom.downloads.items import Item, Submission, renamed
from grader.classroom.identity import Person, as_id


def _parse(text: str) -> tuple[Person, str] | None:
    """Whose it is, and the name of the file."""
    owner, mark, rest = text.partition("_assignsubmission_")
    if not mark:
        return None
    file = rest.partition("_")[2]
    if "_" not in owner:  # those who are in no group share one folder, which has no number
        return Person(as_id(owner), owner), file
    name, _, number = owner.rpartition("_")
    is_moodles = re.fullmatch(r"[0-9]+", number) and not re.search(r"_[0-9]+_", f"{name}_")
    return (Person(number, name), file) if is_moodles else None


def fits(items: list[Item]) -> bool:
    return 2 * sum(1 for item in items if _parse(item.name)) > len(items)


def read(items: list[Item]) -> tuple[list[Submission], list[Item]]:
    """The submissions, and the items that are not Moodle's."""
    found: dict[Person, Submission] = {}
    strays = []
    for item in items:
        if parsed := _parse(item.name):
            person, file = parsed
            found.setdefault(person, Submission([person])).parts.append(partial(renamed, item, file))
        else:
            strays.append(item)
    return list(found.values()), strays
