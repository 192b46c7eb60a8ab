"""`grade export`: fills one column of the instructor's own gradebook, into a new file."""

import re
from dataclasses import dataclass
from pathlib import Path

from grader.classroom import canvas_names, gradebooks, grades, matching, policy, records, settling, tables, timing
from grader.classroom.downloads import canvas
from grader.classroom.gradebooks import Gradebook
from grader.classroom.grades import Cells
from grader.classroom.identity import Person, Roster, same_name
from grader.classroom.notes import WithNotes
from grader.classroom.settling import Settlement
from grader.classroom.tables import Row
from grader.errors import Refusal
from grader.formats import storage
from grader.text import counted

_CLOCK_SLACK = 2  # seconds by which the files of one copy or checkout may differ


@dataclass
class Filled(WithNotes):
    book: Gradebook
    column: int
    title: str
    maximum: float
    count: int = 0


def export(
    graded: Path,
    path: Path,
    out: Path,
    column: str | None = None,
    maximum: float | None = None,
    id_column: str | None = None,
) -> Filled:
    filled = fill(graded, path, column, maximum, id_column)
    table = filled.book.table
    if filled.book.platform == "canvas":
        table.keep_only(gradebooks.upload_columns(filled.book, filled.column))
    write_new(out, table.encoded())
    return filled


def write_new(out: Path, content: bytes) -> None:
    """Write a file that holds grades: for its owner alone, and never over another."""
    if out.exists() and out.read_bytes() != content:
        raise Refusal(f"{out} already exists. Name a new file.")
    storage.write(out, content)
    out.chmod(0o600)


def fill(
    graded: Path, path: Path, column: str | None = None, maximum: float | None = None, id_column: str | None = None
) -> Filled:
    """Fill in the gradebook at `path`, in memory."""
    source = graded / grades.FILE if graded.is_dir() else graded
    book = gradebooks.read(path)
    settlement = _bring_up_to_date(source, book)
    rows = grades.read(source)
    if not rows:
        raise Refusal(f"{source} has no students.")
    at, written_maximum = gradebooks.grade_column(book, rows[0]["assignment"] or "?", column)
    filled = Filled(book, at, book.table.header[at], maximum or _maximum(book, at, written_maximum))
    _note_cautions(filled, rows, settlement)

    people = list(map(grades.person_of, rows))
    # Once the worksheet is taken in, every row is a participant, and no name may be mistaken for a group's.
    wanted = [Person(person.id) for person in people] if settlement and settlement.worksheet else people
    matches = matching.match(wanted, rows[0]["source"], book, id_column)
    mark = _decimal_mark(book, written_maximum)
    unsure = _unsure_ids(settlement)
    for cells, person, places in zip(rows, people, matches, strict=True):
        if not places:
            filled.note("Graded, but not in the gradebook", person.label)
        elif not cells["score"]:
            filled.note("No score, so left as it was", f"{person.label}: {cells['note']}".rstrip(": "))
        elif person.id in unsure and not same_name(person.name, book.name_of(places[0])):
            why = f"{unsure[person.id]} is not {book.name_of(places[0])}'s name. Rename it to NAME_USER_ATTACHMENT_hw."
            filled.note("The id in the file's name is in doubt, so left as it was", why)
        else:
            score = grades.shown(_share(cells, source) * filled.maximum).replace(".", mark)
            for row in places:
                _fill_one(filled, row, person, score, cells["note"])
    matched = {row.line for places in matches for row in places}
    for row in book.students:
        if row.line not in matched:
            filled.note("In the gradebook, but not graded, so left as it was", book.name_of(row) or book.id_of(row))
    return filled


def _fill_one(filled: Filled, row: Row, person: Person, score: str, note: str) -> None:
    table = filled.book.table
    old = row[filled.column].strip("-") and row[filled.column]
    if row[table.column("Grade can be changed")].casefold() == "no":
        filled.note("Locked in Moodle, so left as it was", f"{person.label}: {note}".rstrip(": "))
    elif old.upper() == "EX":
        filled.note("Excused, so left as it was", person.label)
    elif old and _number(old) is None:
        filled.note("Has a grade that is not a number, so left as it was", f"{person.label}: {old}")
    else:
        if old and _number(old) != _number(score):
            filled.note("Had another grade", f"{person.label}: {old} -> {score}")
        if note:
            filled.note("Filled in, but needs a look", f"{person.label}: {note}")
        table.fill(row, filled.column, score)
        filled.count += 1


def _bring_up_to_date(source: Path, book: Gradebook) -> Settlement | None:
    """None for a table that stands alone, or a folder from release 0.1, which cannot be computed again."""
    folder = source.parent
    if source.name != grades.FILE or not records.exists(folder):
        _refuse_outdated(source)
        return None
    is_worksheet = book.platform == records.read(folder).source == "moodle"
    settlement = settling.refresh(folder, book.table.path if is_worksheet else None)
    if book.platform == settlement.record.source == "canvas":
        canvas_names.keep(folder, book)
    twice = [grade for grade in settlement.grades if grade.timing.percent and timing.platform_calls_it_late(grade)]
    if twice and book.platform == "canvas" and settlement.policy.platform_deducts is None:
        raise Refusal(
            f"Points are taken off {counted(len(twice), 'late hand-in')}, and Canvas will take them off again if the "
            f"course has a late policy (Gradebook, Settings, Late Policies). If it has one, put "
            f"`platform_deducts = true` in {folder / 'late.toml'}. If not, put `platform_deducts = false`."
        )
    return settlement


def _refuse_outdated(source: Path) -> None:
    changed = [
        path.name
        for path in (source.with_name(name) for name in policy.FILES)
        if path.exists() and path.stat().st_mtime > source.stat().st_mtime + _CLOCK_SLACK
    ]
    rows = {row["student"]: row for row in grades.read(source)}
    roster = Roster(map(grades.person_of, rows.values()))
    for line in policy.read_overrides(source.parent, float("inf")):
        try:
            found = [rows[person.id] for person in roster.find(line.student)]
        except ValueError as error:
            raise line.refusal(error) from None
        if not found or line.value.is_adjustment or grades.number_in(found[0], "score") != round(line.value.points, 2):
            changed.append(line.path.name)
    if changed:
        raise Refusal(f"{source} is older than {changed[-1]}. Run `grade batch` again, then export.")


def _note_cautions(filled: Filled, rows: list[Cells], settlement: Settlement | None) -> None:
    if any(row["checked"] == "rules only" for row in rows):
        filled.note("Take care", "These grades are from --rules-only, so the tasks that train count as 0.")
    is_settled = settlement is not None and settlement.policy.platform_deducts is not None
    if any(grades.number_in(row, "late_percent") for row in rows) and not is_settled:
        platform = filled.book.platform.title()
        filled.note("Take care", f"Late penalties are already taken off. {platform} must not take them off again.")
    if settlement:
        for note in settlement.notes:
            filled.note("Take care", note)
        for move in settlement.moved:
            filled.note("Changed since grades.csv was last written", str(move))
        for grade in settlement.grades:
            if grade.timing.percent:
                cost = f"{grades.shown(grade.timing.percent)}% off"
                filled.note("Marked down as late", f"{grade.person.label}: {cost}")


def _unsure_ids(settlement: Settlement | None) -> dict[str, str]:
    """The Canvas ids that may be part of a group's name, and the file that each was read from."""
    handins = settlement.record.handins if settlement else []
    names = [(handin, canvas.parse(handin.upload)) for handin in handins]
    return {handin.people[0].id: handin.upload for handin, name in names if name and name.has_a_third_number}


def _number(text: str) -> float | None:
    try:
        return tables.number(text)
    except ValueError:
        return None


def _maximum(book: Gradebook, column: int, written: str) -> float:
    maximum = _number(written) or 0
    if maximum <= 0:
        title = book.table.header[column]
        raise Refusal(f"{book.table.path} does not say what {title!r} is out of ({written!r}). Give it with --max.")
    return maximum


def _decimal_mark(book: Gradebook, written_maximum: str) -> str:
    cells = [written_maximum, *(cell.strip() for row in book.students for cell in row.cells)]
    marks = (found[1] for cell in cells if (found := re.fullmatch(r"\d+([.,])\d{1,2}", cell)))
    return next(marks, "," if book.table.delimiter == ";" else ".")


def _share(cells: Cells, source: Path) -> float:
    try:
        score, maximum = tables.number(cells["score"]), tables.number(cells["max_score"])
    except ValueError as error:
        raise Refusal(f"{source}, line {cells['line']}: {error}") from None
    if not 0 <= score <= maximum or not maximum:
        raise Refusal(f"{source}, line {cells['line']}: a score of {score:g} out of {maximum:g} cannot be exported.")
    return score / maximum
