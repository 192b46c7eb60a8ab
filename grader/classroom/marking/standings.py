"""What the marks add up to: for each answer, its points or the reason why it has none yet."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct

from grader.classroom.concerns import Concern
from grader.classroom.grades import Grade, Marked, shown
from grader.classroom.identity import Roster, loosely
from grader.classroom.marking import rubrics, sheets
from grader.classroom.marking.rubrics import ADJUSTMENT, Rubric
from grader.classroom.marking.sheets import Mark
from grader.formats.bundle import Written
from grader.formats.written import Answer
from grader.text import listed

State = Literal["empty", "waiting", "marked", "disputed", "changed"]


class Seen(Struct):
    """A row that was typed in a spreadsheet does not say which answer it marked. This remembers it."""

    versions: dict[str, dict[str, str]] = {}  # of each hand-in's answers, when the grades were last written
    rows: dict[str, tuple[str, str]] = {}  # the hand-in and version that each such row meant when it was first read
    had_group_rows: bool = False  # whether grades.csv has ever listed Moodle's groups under their numbers


@dataclass
class Standing:
    """One hand-in's answer to one question, and its marks."""

    answer: Answer
    current: list[Mark] = field(default_factory=list)
    stale: list[Mark] = field(default_factory=list)  # given to another version of the answer

    @property
    def counting(self) -> list[Mark]:
        given = [mark for mark in self.current if mark.points is not None]
        overruled = {signature for mark in given for signature in mark.overrules}
        return [mark for mark in given if not overruled or mark.signature not in overruled]

    @property
    def state(self) -> State:
        if points := {mark.points for mark in self.counting}:
            return "marked" if len(points) == 1 else "disputed"
        if any(mark.points is not None for mark in self.stale):
            return "changed"
        return "empty" if self.answer.is_empty else "waiting"

    @property
    def points(self) -> float | None:
        if self.state == "marked":
            return self.counting[0].points
        return 0 if self.state == "empty" else None


@dataclass
class Class:
    """Who the marks can be about. A hand-in goes by the id of its owner, and a group's members share its marks."""

    questions: list[Written]
    grades: list[Grade]
    roster: Roster
    has_moodle_groups: bool
    seen: Seen

    def members(self) -> dict[str, list[Grade]]:
        found: dict[str, list[Grade]] = {}
        for grade in self.grades:
            if grade.handin and grade.answers:
                found.setdefault(grade.handin.people[0].id, []).append(grade)
        return found


class Standings:
    """Reads every sheet. Raises Refusal, naming the line, if one cannot be used."""

    def __init__(self, folder: Path, marked: Class) -> None:
        self.about = marked
        self.members = marked.members()
        self._owner_of = {grade.person.id: owner for owner, grades in self.members.items() for grade in grades}
        self.rubrics = rubrics.load(folder, marked.questions)
        self.of = {
            owner: {question: Standing(answer) for question, answer in grades[0].answers.items()}
            for owner, grades in self.members.items()
        }
        self.notes = sheets.unread(folder)
        versions = {owner: {task: each.answer.version for task, each in of.items()} for owner, of in self.of.items()}
        self.seen = Seen(marked.seen.versions | versions, {}, marked.seen.had_group_rows)
        self.sheets = {path: sheets.read(path, self.rubrics) for path in sheets.paths(folder)}
        for marks in self.sheets.values():
            for mark in marks:
                self._place(mark)

    def marks_for(self, question: str) -> list[Mark]:
        return [mark for marks in self.sheets.values() for mark in marks if mark.task == question]

    def _place(self, mark: Mark) -> None:
        key = _key(mark)
        first_owner, first_version = self.about.seen.rows.get(key, ("", ""))
        owner = self._owner(mark, first_owner)
        standing = self.of.get(owner, {}).get(mark.task)
        if standing is None:
            where = f"{sheets.FOLDER}/{mark.path.name}, line {mark.line}"
            self.notes.append(f"{where}: {mark.student!r} has no graded hand-in, so this mark is not used.")
            return
        last_shown = self.about.seen.versions.get(owner, {}).get(mark.task)
        version = mark.answer or (first_version if first_owner == owner else last_shown) or standing.answer.version
        if not mark.answer:
            self.seen.rows[key] = (owner, version)
        (standing.current if version == standing.answer.version else standing.stale).append(mark)

    def _owner(self, mark: Mark, first_owner: str) -> str:
        # Moodle numbers groups and participants apart, and until its worksheet comes a group goes by its number.
        group = loosely(mark.student) if self.about.has_moodle_groups and self.about.seen.had_group_rows else ""
        if group in self.of and (mark.answer or first_owner == group):
            return group
        try:
            people = self.about.roster.find(mark.student)
        except ValueError as error:
            raise mark.refusal(error) from None
        owner = self._owner_of.get(people[0].id, "") if people else ""
        if group in self.of and people and owner != group:
            raise mark.refusal(
                f"this is a group assignment, so {group} may be a group or a participant. "
                f"Write the group's name, a student's email, or Participant {group}."
            )
        return group if group in self.of else owner


def _key(mark: Mark) -> str:
    """The same when a spreadsheet saves the row again, or the file is renamed."""
    row = (loosely(mark.student), mark.task, mark.points, mark.comment.split())
    return hashlib.sha256(repr(row).encode()).hexdigest()[:20]


def apply(standings: Standings) -> None:
    """Add the marks to each grade. One with an answer that has no points yet gets no score."""
    for owner, grades in standings.members.items():
        for grade in grades:
            for question, standing in standings.of[owner].items():
                grade.tasks[question] = standing.points
                grade.marked[question] = _for_the_student(standing, standings.rubrics.get(question))
                grade.attention += _concerns(question, standing)
            points = [standing.points for standing in standings.of[owner].values()]
            if grade.raw is not None:
                grade.raw = None if None in points else round(grade.raw + sum(filter(None, points)), 2)


def _for_the_student(standing: Standing, rubric: Rubric | None) -> Marked:
    if standing.points is None:
        return Marked(None)
    marks = standing.counting + [mark for mark in standing.current if mark.points is None]
    ticks = next((mark.ticks for mark in marks if mark.ticks), {})
    items = [(item.text, ticks[key]) for key, item in (rubric.items if rubric else {}).items() if key in ticks]
    if ADJUSTMENT in ticks:
        items.append(("The marker's adjustment", ticks[ADJUSTMENT]))
    comments = list(dict.fromkeys(mark.comment for mark in marks if mark.comment))
    return Marked(standing.points, items, comments)


def _concerns(question: str, standing: Standing) -> list[Concern]:
    if standing.state == "disputed":
        cause = f"Its marks for {question} disagree: {_who_gave(standing.counting)}."
        return [Concern(cause, "Settle it in `grade mark`, or change or remove one of those rows.")]
    if standing.state == "changed":
        cause = f"Its answer to {question} has changed since it was marked ({_who_gave(standing.stale)})."
        step = "Mark it again in `grade mark`. In a spreadsheet, reword the row's comment and clear any `answer` cell."
        return [Concern(cause, step)]
    if standing.answer.is_empty and standing.points:
        cause = f"No answer to {question} was found, and yet it has a mark ({_who_gave(standing.counting)})."
        return [Concern(cause, "The mark counts. Check that it is on the right student.")]
    return []


def _who_gave(marks: list[Mark]) -> str:
    given = [mark for mark in marks if mark.points is not None]
    return listed(f"{shown(mark.points)} in {mark.path.name}, line {mark.line}" for mark in given)
