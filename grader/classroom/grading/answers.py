"""What the marks add up to: for each answer, its points or the reason why it has none yet."""

import hashlib
from dataclasses import dataclass, field
from typing import Literal

from grader.classroom.concerns import Concern
from grader.classroom.facts.kinds import MarkRead
from grader.classroom.facts.record import ClassRecord
from grader.classroom.grading.enrolment import Enrolment
from grader.classroom.grading.grade import Grade, GradeStep, Marked
from grader.classroom.identity import loosely
from grader.classroom.staff import marks as sheets
from grader.classroom.staff.files import StaffFiles
from grader.classroom.staff.marks import Mark
from grader.classroom.staff.rubrics import ADJUSTMENT, Rubric
from grader.classroom.tables import shown
from grader.formats.written import Answer
from grader.text import listed

AnswerState = Literal["empty", "waiting", "marked", "disputed", "changed"]


@dataclass
class MarkedAnswer:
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
    def state(self) -> AnswerState:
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


class ClassMarks:
    """Every mark, placed on its answer. A hand-in goes by its owner's id, and a group shares its marks."""

    def __init__(self, record: ClassRecord, staff: StaffFiles, enrolment: Enrolment) -> None:
        self._record, self._enrolment = record, enrolment
        self.rubrics, self.sheets = staff.rubrics, staff.marks
        self.notes: list[str] = []
        self.members: dict[str, list[Grade]] = {}
        self.of: dict[str, dict[str, MarkedAnswer]] = {}  # by owner and question
        for grade in enrolment.grades:
            if answers := _answers(grade):
                self.members.setdefault(grade.owner, []).append(grade)
                self.of.setdefault(grade.owner, answers)
        self._owner_of = {grade.person.id: owner for owner, grades in self.members.items() for grade in grades}

        self.noticed: list[MarkRead] = []
        gone = {row for row, read in record.marks_read.items() if read.version}
        for marks in self.sheets.values():
            for mark in marks:
                row = _key(mark)
                gone.discard(row)
                self._place(mark, record.marks_read.get(row, MarkRead(row=row)))
        self.noticed += [MarkRead(row=row) for row in sorted(gone)]

    def marks_for(self, question: str) -> list[Mark]:
        return [mark for marks in self.sheets.values() for mark in marks if mark.task == question]

    def apply(self, grade: Grade) -> None:
        """Add the marks to a grade. With an answer that has no points yet, it has no score."""
        if grade.person.id not in self._owner_of or grade.raw is None:
            return
        answers = self.of[grade.owner]
        for question, answer in answers.items():
            grade.tasks[question] = answer.points
            grade.marked[question] = _for_the_student(answer, self.rubrics.get(question))
            grade.concerns += _concerns(question, answer)
        worth = sum(self._record.terms.scale.written.values())
        if worth == self._record.terms.maximum:  # there is nothing for checks to give
            del grade.steps[0]
        if waiting := [question for question, marked in grade.marked.items() if marked.points is None]:
            grade.raw, grade.score, grade.state = None, None, "unmarked"
            grade.steps.append(GradeStep(f"Waits for the marking of {listed(waiting)}."))
        else:
            earned = sum(marked.points or 0 for marked in grade.marked.values())
            grade.raw = grade.score = round(grade.raw + earned, 2)
            grade.steps.append(GradeStep(f"The written answers earned {shown(earned)} of {worth}.", grade.score))

    def _place(self, mark: Mark, first: MarkRead) -> None:
        """A row that was typed in a spreadsheet does not say which answer it marked, so `first` does."""
        first_owner = self._record.id_today(first.owner)
        owner = self._owner(mark, first_owner)
        marked = self.of.get(owner, {}).get(mark.task)
        if marked is None:
            where = f"{sheets.FOLDER}/{mark.path.name}, line {mark.line}"
            self.notes.append(f"{where}: {mark.student!r} has no graded hand-in, so this mark is not used.")
            return
        version = mark.answer or (first.version if first_owner == owner else "")
        if not version:
            version = marked.answer.version
            self.noticed.append(MarkRead(row=first.row, owner=owner, version=version))
        (marked.current if version == marked.answer.version else marked.stale).append(mark)

    def _owner(self, mark: Mark, first_owner: str) -> str:
        # Moodle numbers groups and participants apart, and until its worksheet comes a group goes by its number.
        group = loosely(mark.student) if self._enrolment.has_moodle_groups and self._record.had_group_rows else ""
        if group in self.of and (mark.answer or first_owner == group):
            return group
        try:
            people = self._enrolment.roster.find(mark.student)
        except ValueError as error:
            raise mark.refusal(error) from None
        owner = self._owner_of.get(people[0].id, "") if people else ""
        if group in self.of and people and owner != group:
            raise mark.refusal(
                f"this is a group assignment, so {group} may be a group or a participant. "
                f"Write the group's name, a student's email, or Participant {group}."
            )
        return group if group in self.of else owner


def _answers(grade: Grade) -> dict[str, MarkedAnswer]:
    tasks = grade.result.tasks if grade.result else []
    return {task.id: MarkedAnswer(task.written) for task in tasks if task.written is not None}


def _key(mark: Mark) -> str:
    """The same when a spreadsheet saves the row again, or the file is renamed."""
    row = (loosely(mark.student), mark.task, mark.points, mark.comment.split())
    return hashlib.sha256(repr(row).encode()).hexdigest()[:20]


def _for_the_student(marked: MarkedAnswer, rubric: Rubric | None) -> Marked:
    if marked.points is None:
        return Marked(None)
    marks = marked.counting + [mark for mark in marked.current if mark.points is None]
    ticks = next((mark.ticks for mark in marks if mark.ticks), {})
    items = [(item.text, ticks[key]) for key, item in (rubric.items if rubric else {}).items() if key in ticks]
    if ADJUSTMENT in ticks:
        items.append(("The marker's adjustment", ticks[ADJUSTMENT]))
    comments = list(dict.fromkeys(mark.comment for mark in marks if mark.comment))
    return Marked(marked.points, items, comments)


def _concerns(question: str, marked: MarkedAnswer) -> list[Concern]:
    if marked.state == "disputed":
        cause = f"Its marks for {question} disagree: {_who_gave(marked.counting)}."
        return [Concern(cause, "Settle it in `grade mark`, or change or remove one of those rows.", blocks=True)]
    if marked.state == "changed":
        cause = f"Its answer to {question} has changed since it was marked ({_who_gave(marked.stale)})."
        step = "Mark it again in `grade mark`. In a spreadsheet, reword the row's comment and clear any `answer` cell."
        return [Concern(cause, step, blocks=True)]
    if marked.answer.is_empty and marked.points:
        cause = f"No answer to {question} was found, and yet it has a mark ({_who_gave(marked.counting)})."
        return [Concern(cause, "The mark counts. Check that it is on the right student.")]
    return []


def _who_gave(marks: list[Mark]) -> str:
    given = [mark for mark in marks if mark.points is not None]
    return listed(f"{shown(mark.points)} in {mark.path.name}, line {mark.line}" for mark in given)
