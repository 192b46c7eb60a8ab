"""`grade term`: all of a term's assignments by student, with slip days spent across them."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.classroom.commands.notes import WithNotes
from grader.classroom.folder import GradedFolder
from grader.classroom.gradebooks import layout, matching
from grader.classroom.gradebooks.layout import Gradebook
from grader.classroom.grading.calculation import ClassGrades, calculate
from grader.classroom.grading.grade import Grade
from grader.classroom.identity import Person, loosely
from grader.classroom.staff import editing, files
from grader.classroom.staff.files import StaffRow
from grader.classroom.tables import shown
from grader.classroom.views import grades_table, student_tables, term_table
from grader.classroom.views.last_shown import ScoreChange
from grader.errors import Refusal
from grader.formats import lateness
from grader.formats.points import added

_NOT_FINAL = {
    "partial": "From --rules-only, so not final, and no total",
    "in doubt": "It may be another student's, so no total",
}


@dataclass
class TermStudent:
    person: Person
    grades: dict[int, Grade] = field(default_factory=dict)  # by the assignment's place in the term

    @property
    def slip_days(self) -> int:
        return sum(grade.timing.slip_days for grade in self.grades.values())


@dataclass
class Term(WithNotes):
    students: list[TermStudent] = field(default_factory=list)


def tabulate(paths: list[Path], out: Path, allowance: int | None, roster: Path | None, may_lower: bool) -> Term:
    """`paths` are in the order in which slip days are spent. With no `allowance`, none is spent or taken back."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise Refusal("One folder is named twice.")
    old = term_table.read(out)
    book = layout.read(roster) if roster else None
    folders = list(map(GradedFolder.existing, paths))
    # All that may be refused comes first, so that a refusal changes no folder.
    classes = [folder.grades(folder.record()) for folder in folders]
    for folder, graded in zip(folders, classes, strict=True):
        grades_table.refuse_edited(folder.path, graded)
    students = _join(paths, classes, book)
    earlier_ids = term_table.earlier_ids(old, _known_as(students, classes, book)) if old else {}
    spending = None if allowance is None else _spending(students, len(classes), allowance)
    if spending is not None and not may_lower:
        _refuse_falls(folders, classes, spending)

    term = Term()
    for folder in folders:
        published = folder.refresh()
        for change in published.changes:
            term.note("Changed since grades.csv was last written", f"{folder.path}: {change}")
        for note in [*published.graded.staff.unread, *published.failures]:
            term.note("Take care", f"{folder.path}: {note}")
    if spending is not None:
        for place, (folder, days) in enumerate(zip(folders, spending, strict=True)):
            _write_slip_days(folder.path, days)
            published = folder.refresh()
            classes[place] = published.graded
            for change in published.changes:
                term.note(
                    "Slip days changed these scores, so export those assignments again", f"{folder.path}: {change}"
                )
    term.students = _join(paths, classes, book)
    term_table.write(out, _rows(term, paths, classes, allowance), old, earlier_ids)
    return term


def _known_as(students: list[TermStudent], classes: list[ClassGrades], book: Gradebook | None) -> list[list[Person]]:
    """Each student as this table has them, and then as a table of other assignments may have had them."""
    logins = book.logins_by_id() if book else {}
    found = []
    for student in students:
        person = student.person
        lasting = [grade.person for place, grade in student.grades.items() if classes[place].record.source != "moodle"]
        others = [Person(login, person.name, login if "@" in login else "") for login in logins.get(person.id, [])]
        emails = [Person("", email=grade.person.email) for grade in student.grades.values()]
        found.append([person, *lasting, *others, *emails])
    return found


def _join(folders: list[Path], classes: list[ClassGrades], book: Gradebook | None) -> list[TermStudent]:
    """One TermStudent for each person, however each assignment's download named them."""
    everyone = [grade.person for graded in classes for grade in graded.grades]
    sources = {graded.record.source for graded in classes}
    has_emails = all(person.email for person in everyone)
    by_email = sources <= {"moodle", "gradescope", "classroom50"} and ("moodle" in sources or has_emails)
    by_email &= sources != {"classroom50"}  # a username lasts, and an email is optional there
    if not book and not by_email and len(sources) > 1:
        raise Refusal(
            f"These assignments came from different places ({', '.join(sorted(sources))}), whose ids differ. "
            "Give your gradebook with --roster, so that each student can be found in all of them."
        )
    students: dict[str, TermStudent] = {}
    for place, (folder, graded) in enumerate(zip(folders, classes, strict=True)):
        for grade, person in zip(graded.grades, _people(folder, graded, book, by_email), strict=True):
            student = students.setdefault(person.id, TermStudent(person))
            student.person = Person(person.id, student.person.name, student.person.email or person.email)
            if student.grades.setdefault(place, grade) is not grade:
                raise Refusal(f"Two students in {folder} are both {person.id}, so they cannot be told apart.")
    return sorted(students.values(), key=lambda student: (student.person.name or student.person.id).casefold())


def _people(folder: Path, graded: ClassGrades, book: Gradebook | None, by_email: bool) -> list[Person]:
    """Who each of one assignment's students is, for the whole term."""
    people = [grade.person for grade in graded.grades]
    source = graded.record.source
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


def _spending(students: list[TermStudent], assignments: int, allowance: int) -> list[dict[str, int]]:
    """For each assignment, the days that each of its students spends on it."""
    spending: list[dict[str, int]] = [{} for _ in range(assignments)]
    for student in students:
        left = allowance
        for place, grade in student.grades.items():
            if days := _worth_spending(grade, left):
                left -= days
                spending[place][grade.person.id] = days
    return spending


def _refuse_falls(folders: list[GradedFolder], classes: list[ClassGrades], spending: list[dict[str, int]]) -> None:
    falls = []
    for folder, before, days in zip(folders, classes, spending, strict=True):
        rows = [StaffRow(student, count, folder.path / files.SLIP_DAYS, 0) for student, count in days.items()]
        after = calculate(before.record, replace(before.staff, slip_days=rows), folder.history.result)
        for old, new in zip(before.grades, after.grades, strict=True):
            if old.final is not None and new.final is not None and new.final < old.final:
                falls.append(f"\n  {folder.path}: {ScoreChange(new.person, old.final, new.final)}")
    if falls:
        raise Refusal(
            "This would take back slip days and lower these scores, so nothing was changed. Check that all of the "
            f"term's folders are named, and add --apply to go ahead.{''.join(falls)}"
        )


def _write_slip_days(folder: Path, days: dict[str, int]) -> None:
    """A row stays, with 0 days, if a person has written something else in it."""
    with editing.locked(folder):
        table = editing.opened(folder / files.SLIP_DAYS, files.COLUMNS[files.SLIP_DAYS])
        unwritten, drop = dict(days), []
        for student, row in student_tables.by_student(table, days):
            if student.startswith("#"):
                continue
            if student in unwritten or sum(map(bool, row.cells)) > 2:
                table.fill(row, table.column("days") or 0, str(unwritten.pop(student, days.get(student, 0))))
            else:
                drop.append(row.line)
        for student, count in unwritten.items():
            editing.put(table, 0, {"student": student, "days": str(count)})
        editing.save(table, drop)


def _worth_spending(grade: Grade, left: int) -> int:
    """As many days as it was late, or as are left, but none where they would not raise the score."""
    if grade.is_set_by_hand or grade.raw == 0 or grade.timing.is_left_to_platform:
        return 0
    late, rule = grade.timing.days_late, grade.timing.rule
    days = min(late, left)
    return days if lateness.percent_for(rule, late - days) < lateness.percent_for(rule, late) else 0


def _rows(term: Term, folders: list[Path], classes: list[ClassGrades], allowance: int | None) -> list[list[str]]:
    names = [graded.record.terms.assignment for graded in classes]
    if len(set(names)) < len(names):
        names = [str(folder) for folder in folders]
    maximum = added(graded.record.terms.maximum for graded in classes)
    heads = ["student", "name", "email", *names, "total", "max_score", "slip_days_used", "slip_days_left"]
    rows = [[*heads, *(name + ending for name in names for ending in term_table.ENDINGS)]]
    for student in term.students:
        person = student.person
        found = [student.grades.get(place) for place in range(len(names))]
        for name, grade in zip(names, found, strict=True):
            if grade is None:
                term.note("Handed nothing in, which adds 0 to the total", f"{person.label}: {name}")
            elif grade.final is None:
                term.note(_NOT_FINAL.get(grade.state, "No score yet, so no total"), f"{person.label}: {name}")
        scores = [grade.final for grade in student.grades.values()]
        total = None if None in scores else sum(score or 0 for score in scores)
        left = "" if allowance is None else str(allowance - student.slip_days)
        row = [person.id, person.name, person.email, *(shown(grade.final) if grade else "" for grade in found)]
        row += [shown(total), shown(maximum), str(student.slip_days), left]
        for grade in found:
            is_timed = grade is not None and grade.timing.is_known
            row += [str(grade.timing.days_late), str(grade.timing.slip_days)] if grade and is_timed else ["", ""]
        rows.append(row)
    return rows
