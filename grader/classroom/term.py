"""`grade term`: all of a term's assignments by student, with slip days spent across them."""

from dataclasses import dataclass, field
from pathlib import Path

from grader.classroom import gradebooks, matching, policy, records, settling, tables
from grader.classroom.gradebooks import Gradebook
from grader.classroom.grades import Grade, shown
from grader.classroom.identity import Person, loosely
from grader.classroom.notes import WithNotes
from grader.classroom.settling import Settlement
from grader.errors import Refusal
from grader.formats import lateness


@dataclass
class Student:
    person: Person
    grades: dict[int, Grade] = field(default_factory=dict)  # by the assignment's place in the term

    @property
    def slip_days(self) -> int:
        return sum(grade.timing.slip_days for grade in self.grades.values())


@dataclass
class Term(WithNotes):
    students: list[Student]


def tabulate(folders: list[Path], out: Path, allowance: int | None, roster: Path | None = None) -> Term:
    """`folders` are in the order in which slip days are spent. With no `allowance`, none is spent or taken back."""
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise Refusal("One folder is named twice.")
    if out.exists() and not _is_a_term(out):
        raise Refusal(f"{out} was not written by `grade term`, and would be overwritten. Name a new file.")
    book = gradebooks.read(roster) if roster else None
    settlements = [settling.refresh(folder) for folder in folders]
    for folder in folders:
        settling.refuse_edited(folder)
    term = Term(_join(folders, settlements, book))
    if allowance is not None:
        _spend(term.students, folders, settlements, allowance)
        settlements = [settling.refresh(folder) for folder in folders]
        term = Term(_join(folders, settlements, book))
        for folder, settlement in zip(folders, settlements, strict=True):
            for move in settlement.moved:
                term.note("Slip days changed these scores, so export those assignments again", f"{folder}: {move}")
    tables.write(out, _rows(term, folders, settlements, allowance))
    out.chmod(0o600)
    return term


def _is_a_term(path: Path) -> bool:
    try:
        return bool(tables.read_named(path, "student", "total", "slip_days_used"))
    except Refusal:
        return False


def _join(folders: list[Path], settlements: list[Settlement], book: Gradebook | None) -> list[Student]:
    """One Student for each person, however each assignment's download named them."""
    everyone = [grade.person for settlement in settlements for grade in settlement.grades]
    sources = {settlement.record.source for settlement in settlements}
    by_email = sources <= {"moodle", "gradescope"} and ("moodle" in sources or all(each.email for each in everyone))
    if not book and not by_email and len(sources) > 1:
        raise Refusal(
            f"These assignments came from different places ({', '.join(sorted(sources))}), whose ids differ. "
            "Give your gradebook with --roster, so that each student can be found in all of them."
        )
    students: dict[str, Student] = {}
    for place, (folder, settlement) in enumerate(zip(folders, settlements, strict=True)):
        for grade, person in zip(settlement.grades, _people(folder, settlement, book, by_email), strict=True):
            student = students.setdefault(person.id, Student(person))
            if student.grades.setdefault(place, grade) is not grade:
                raise Refusal(f"Two students in {folder} are both {person.id}, so they cannot be told apart.")
    return sorted(students.values(), key=lambda student: (student.person.name or student.person.id).casefold())


def _people(folder: Path, settlement: Settlement, book: Gradebook | None, by_email: bool) -> list[Person]:
    """Who each of one assignment's students is, for the whole term."""
    people = [grade.person for grade in settlement.grades]
    source = settlement.record.source
    if source == "moodle" and not any(person.email for person in people):
        raise Refusal(
            f"Moodle numbers its participants afresh for each assignment, so {folder} needs their emails. "
            "Give `grade export` a worksheet of it that has the Email address column."
        )
    if book:
        # Without Moodle's numbers, which belong to one assignment, only the emails are left to match.
        wanted = [Person(each.email or f"?{each.id}") for each in people] if source == "moodle" else people
        matches = matching.match(wanted, "gradescope" if source == "moodle" else source, book)
        return [
            Person(book.id_of(rows[0]), book.name_of(rows[0]), person.email) if rows else _stranger(folder, person)
            for person, rows in zip(people, matches, strict=True)
        ]
    if by_email:
        return [
            Person(loosely(each.email), each.name, each.email) if each.email else _stranger(folder, each)
            for each in people
        ]
    return people


def _stranger(folder: Path, person: Person) -> Person:
    """Someone who cannot be found in the other assignments keeps a row of their own."""
    return Person(f"{folder.name}/{person.id}", person.name, person.email)


def _spend(students: list[Student], folders: list[Path], settlements: list[Settlement], allowance: int) -> None:
    left = {student.person.id: allowance for student in students}
    for place, (folder, settlement) in enumerate(zip(folders, settlements, strict=True)):
        rows = [["student", "days"]]
        for student in students:
            grade = student.grades.get(place)
            if grade and (days := _worth_spending(grade, settlement, left[student.person.id])):
                left[student.person.id] -= days
                rows.append([grade.person.id, str(days)])
        with records.locked(folder):
            tables.write(folder / policy.SLIP_DAYS, rows)


def _worth_spending(grade: Grade, settlement: Settlement, left: int) -> int:
    """As many days as it was late, or as are left, but none where they would not raise the score."""
    is_replaced = grade.override is not None and not grade.override.is_adjustment
    if is_replaced or grade.raw == 0 or grade.timing.is_left_to_platform:
        return 0
    late, rule = grade.timing.days_late, settlement.policy.late
    days = min(late, left)
    return days if lateness.percent_for(rule, late - days) < lateness.percent_for(rule, late) else 0


def _rows(term: Term, folders: list[Path], settlements: list[Settlement], allowance: int | None) -> list[list[str]]:
    names = [settlement.record.assignment for settlement in settlements]
    if len(set(names)) < len(names):
        names = [str(folder) for folder in folders]
    maximum = sum(settlement.record.maximum for settlement in settlements)
    heads = ["student", "name", "email", *names, "total", "max_score", "slip_days_used", "slip_days_left"]
    rows = [[*heads, *(f"{name} {what}" for name in names for what in ("days late", "slip days"))]]
    for student in term.students:
        person = student.person
        found = [student.grades.get(place) for place in range(len(names))]
        for name, grade in zip(names, found, strict=True):
            if grade is None:
                term.note("Handed nothing in, which adds 0 to the total", f"{person.label}: {name}")
            elif grade.score is None:
                term.note("No score yet, so no total", f"{person.label}: {name}")
        scores = [grade.score for grade in student.grades.values()]
        total = None if None in scores else sum(score or 0 for score in scores)
        left = "" if allowance is None else str(allowance - student.slip_days)
        row = [person.id, person.name, person.email, *(shown(grade.score) if grade else "" for grade in found)]
        row += [shown(total), str(maximum), str(student.slip_days), left]
        for grade in found:
            is_timed = grade is not None and grade.timing.is_known
            row += [str(grade.timing.days_late), str(grade.timing.slip_days)] if grade and is_timed else ["", ""]
        rows.append(row)
    return rows
