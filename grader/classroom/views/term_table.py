"""The table that `grade term` writes. An earlier one is read only to keep a person's own columns."""

from collections import defaultdict
from pathlib import Path

from grader.classroom import tables
from grader.classroom.identity import Person, letters_of, loosely
from grader.classroom.tables import Table
from grader.classroom.views import student_tables
from grader.errors import Refusal

ENDINGS = _DAYS_LATE, _SLIP_DAYS = " days late", " slip days"  # after an assignment's name, in a heading
_ALWAYS = ["student", "name", "email", "total", "max_score", "slip_days_used", "slip_days_left"]
_NO_ROW = "\0"  # no table has this id, whereas a newcomer's own may have been another student's


def read(path: Path) -> Table | None:
    try:
        return tables.read_loosely(path, "student", "total", "slip_days_used") if path.exists() else None
    except Refusal:
        raise Refusal(f"{path} was not written by `grade term`, and would be overwritten. Name a new file.") from None


def write(path: Path, rows: list[list[str]], old: Table | None, earlier: dict[str, str]) -> None:
    student_tables.write(path, rows, old, _our_headings(old) if old else [], earlier)
    path.chmod(0o600)


def earlier_ids(old: Table, students: list[list[Person]]) -> dict[str, str]:
    """The id that each student has in the old table, whose assignments may have had ids of another kind.

    Each of `students` is one person: as the new table has them, and then as they are also known.
    Refuses if the cells that a person added would be parted from their student.
    """
    theirs = student_tables.their_columns(old, _our_headings(old))
    rows = {Person(*(old.text(row, name) for name in _ALWAYS[:3])): row for row in old.body}
    found = _matches(list(rows), students) if theirs else {}
    newcomers = [aliases[0] for aliases in students if aliases[0].id not in found]
    matched, names = set(found.values()), {letters_of(new.name) for new in newcomers} - {""}
    ids = {loosely(new.id) for new in newcomers}
    for person, row in rows.items():
        may_be_a_newcomer = letters_of(person.name) in names or loosely(person.id) in ids
        is_of_another_class = not found and bool(old.text(row, "max_score"))
        if person.id not in matched and any(row[at] for at in theirs) and (may_be_a_newcomer or is_of_another_class):
            raise old.refusal(
                row,
                f"these assignments do not say which student {person.label} is, so the cells that you added would "
                "be parted from them. Give your gradebook with --roster, or name a new file.",
            )
    return found | {new.id: _NO_ROW for new in newcomers}


def _matches(old: list[Person], students: list[list[Person]]) -> dict[str, str]:
    """The surest signs come first, and each must fit just one student and one row."""
    found: dict[str, str] = {}
    for signs_of in (_by_id_and_name, _by_email, _by_own_id, _by_id_without_its_zeros):
        rows, owners = defaultdict(set), defaultdict(set)
        matched = set(found.values())
        for person in old:
            for sign in signs_of([person]) if person.id not in matched else []:
                rows[sign].add(person.id)
        for aliases in students:
            for sign in signs_of(aliases) if aliases[0].id not in found else []:
                owners[sign].add(aliases[0].id)
        for sign, ids in owners.items():
            if len(ids) == len(rows[sign]) == 1 and matched.isdisjoint(rows[sign]):
                matched.add(found.setdefault(min(ids), min(rows[sign])))
    return found


def _by_id_and_name(aliases: list[Person]) -> list[str]:
    return [f"{each.id} {letters_of(each.name)}" for each in aliases if each.id]


def _by_email(aliases: list[Person]) -> list[str]:
    return [loosely(each.email) for each in aliases if each.email]


def _by_own_id(aliases: list[Person]) -> list[str]:
    """Whatever the name, since on Canvas that is a team's in one assignment and the student's in the next."""
    return [aliases[0].id]


def _by_id_without_its_zeros(aliases: list[Person]) -> list[str]:
    return [f"{loosely(each.id)} {letters_of(each.name)}" for each in aliases if each.id]


def _our_headings(old: Table) -> list[str]:
    headings = [cell.strip() for cell in old.header.cells]
    names = [heading.removesuffix(_DAYS_LATE) for heading in headings if heading.endswith(_DAYS_LATE)]
    return _ALWAYS + [name + ending for name in names if name + _SLIP_DAYS in headings for ending in ("", *ENDINGS)]
