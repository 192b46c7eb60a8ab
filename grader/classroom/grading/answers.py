"""Places every mark on its answer, and adds the marks to each grade."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from grader.classroom.facts.kinds import MarkRead
from grader.classroom.facts.record import ClassRecord
from grader.classroom.grading.enrolment import Enrolment
from grader.classroom.grading.grade import Grade, GradeStep
from grader.classroom.grading.marked_answers import MarkedAnswer, Reading
from grader.classroom.identity import loosely
from grader.classroom.staff import marks as sheets
from grader.classroom.staff.files import StaffFiles
from grader.classroom.staff.marks import Mark
from grader.classroom.tables import shown
from grader.formats.points import added, tidy
from grader.formats.result import Result
from grader.text import listed


class ClassMarks:
    """A hand-in goes by its owner's id, and a group shares its marks."""

    def __init__(
        self,
        record: ClassRecord,
        staff: StaffFiles,
        enrolment: Enrolment,
        result_named: Callable[[str], Result | None],
    ) -> None:
        self._record, self._enrolment, self._result_named = record, enrolment, result_named
        self.rubrics = staff.rubrics
        self.notes: list[str] = []
        self.noticed: list[MarkRead] = []
        self.members: dict[str, list[Grade]] = {}
        for grade in enrolment.grades:
            if grade.result:
                self.members.setdefault(grade.owner, []).append(grade)
        self._owner_of = {grade.person.id: owner for owner, grades in self.members.items() for grade in grades}
        self._marked: dict[tuple[str, str], MarkedAnswer] = {}  # by owner and task: the answers that have a row

        rows: dict[tuple[str, str], list[tuple[Mark, MarkRead]]] = defaultdict(list)
        gone = {row for row, read in record.marks_read.items() if read.version}
        for mark in (mark for marks in staff.marks.values() for mark in marks):
            gone.discard(row := _key(mark))
            first = record.marks_read.get(row, MarkRead(row=row))
            rows[self._owner(mark, record.id_today(first.owner)), mark.task].append((mark, first))
        self._included: dict[str, set[str]] = defaultdict(set)  # by owner: the passages that some answer has taken
        for (owner, _), found in rows.items():
            self._included[owner].update(version for mark, _ in found for version in mark.includes)
        for (owner, task), found in rows.items():
            self._place(owner, task, found)
        self.noticed += [MarkRead(row=row) for row in sorted(gone)]
        self._note_rewordings()

    def answer(self, owner: str, task: str) -> MarkedAnswer | None:
        """None if that hand-in has no result for the task."""
        if (owner, task) in self._marked:
            return self._marked[owner, task]
        reading = self._reading_now(owner, task, set())
        return MarkedAnswer(reading, self.rubrics[task]) if reading else None

    def answers_to(self, task: str) -> dict[str, MarkedAnswer]:
        """By owner."""
        return {owner: answer for owner in self.members if (answer := self.answer(owner, task))}

    def marks_for(self, task: str) -> list[Mark]:
        answers = (answer for (_, name), answer in self._marked.items() if name == task)
        return [mark for answer in answers for mark in answer.current + answer.stale]

    def as_marked(self, owner: str, mark: Mark) -> Reading | None:
        """The answer as it was when this mark was given."""
        return next((each for each in self._readings(owner, mark.task) if each.version == mark.answer), None)

    def apply(self, grade: Grade) -> None:
        """Add the marks to a grade. With an answer that has no points yet, it has no score."""
        if grade.result is None or grade.raw is None:
            return
        tasks = [task.id for task in grade.result.tasks if task.written or (grade.owner, task.id) in self._marked]
        answers = [answer for task in tasks if (answer := self.answer(grade.owner, task))]
        earned, worth = 0.0, added(self._record.terms.scale.written.values())
        if worth and worth == self._record.terms.maximum:  # there is nothing for checks to give
            del grade.steps[0]
        for answer in answers:
            task, points = answer.task, answer.points
            grade.tasks[task.id], grade.marked[task.id] = points, answer.for_the_student()
            grade.concerns += answer.concerns()
            if task.written:
                earned += points or 0
            elif points is not None and points != task.score:
                grade.raw = grade.score = tidy(grade.raw + points - (task.score or 0))
                given = f"{shown(points)} of {shown(task.max_score)}"
                text = f"A marker gave {task.id} {given}, in place of {shown(task.score)}."
                grade.steps.append(GradeStep(text, grade.score))
        if waiting := [answer.task.id for answer in answers if answer.points is None]:
            grade.raw, grade.score, grade.state = None, None, "unmarked"
            grade.steps.append(GradeStep(f"Waits for the marking of {listed(waiting)}."))
        elif any(answer.task.written for answer in answers):
            grade.raw = grade.score = tidy(grade.raw + earned)
            text = f"The written answers earned {shown(earned)} of {shown(worth)}."
            grade.steps.append(GradeStep(text, grade.score))

    def _reading_now(self, owner: str, task: str, included: set[str]) -> Reading | None:
        if owner not in self.members or task not in self.rubrics:
            return None
        grade = self.members[owner][0]
        return _reading(grade.result_name, grade.result, grade.handin.work if grade.handin else "", task, included)

    def _readings(self, owner: str, task: str) -> Iterator[Reading]:
        """In every result that the hand-in's owner has had, with and without the passages that markers included."""
        answer, dossier = self._marked[owner, task], self.members[owner][0].dossier
        included = {version for mark in answer.current + answer.stale for version in mark.includes}
        for graded in reversed(dossier.results if dossier else []):
            for passages in (included, set()):
                if reading := _reading(graded.result, self._result_named(graded.result), graded.work, task, passages):
                    yield reading

    def _place(self, owner: str, task: str, rows: list[tuple[Mark, MarkRead]]) -> None:
        reading = self._reading_now(owner, task, {version for mark, _ in rows for version in mark.includes})
        if reading is None:
            for mark, _ in rows:
                why = (
                    f"{mark.student!r} has no graded hand-in" if task in self.rubrics else f"{task} is no longer a task"
                )
                self.notes.append(
                    f"{sheets.FOLDER}/{mark.path.name}, line {mark.line}: {why}, so this mark is not used."
                )
            return
        answer = self._marked[owner, task] = MarkedAnswer(reading, self.rubrics[task])
        for mark in [self._completed(mark, first, owner, answer) for mark, first in rows]:
            is_current = mark.answer == reading.version or self._is_only_read_otherwise(owner, mark, reading)
            if is_current and not reading.task.written:  # only our digest of the code is new, so nobody need look
                mark = replace(mark, answer=reading.version)
            added = self._added_since(owner, mark, reading) if is_current else {}
            answer.added |= added
            (answer.current if is_current and not added else answer.stale).append(mark)

    def _added_since(self, owner: str, mark: Mark, now: Reading) -> dict[str, str]:
        """The writing of a later hand-in that this marker never saw, and that nobody has given to a question."""
        if not mark.intent or mark.handin == now.handin or not now.elsewhere:
            return {}
        then = (each for each in self._readings(owner, mark.task) if each.handin == mark.handin)
        known = self._included[owner].union(*(each.elsewhere for each in then))
        return {version: place for version, place in now.elsewhere.items() if version not in known}

    def _is_only_read_otherwise(self, owner: str, mark: Mark, now: Reading) -> bool:
        """A later rlgrade may make more of the very files that were marked. The mark was still given to those."""
        return not now.passages and any(
            (each.work, each.version, each.passages) == (now.work, mark.answer, [])
            and (now.task.written or each.task.score == now.task.score)
            for each in self._readings(owner, mark.task)
        )

    def _completed(self, mark: Mark, first: MarkRead, owner: str, answer: MarkedAnswer) -> Mark:
        """A row that was typed does not say which answer it marked, or out of what. So that is noted when it is new."""
        intent = mark.intent
        if mark.answer and not (intent and (intent.out_of is None or not mark.handin)):
            return mark
        if self._record.id_today(first.owner) != owner:
            first = MarkRead(row=first.row)
        version = mark.answer or first.version or answer.reading.version
        handin = mark.handin or first.handin or answer.reading.handin
        out_of = answer.rubric.maximum if first.out_of is None else first.out_of
        if not first.version or not first.handin or first.out_of is None:
            self.noticed.append(MarkRead(row=first.row, owner=owner, version=version, out_of=out_of, handin=handin))
        if intent and intent.out_of is None:
            intent = replace(intent, out_of=out_of)
        return replace(mark, answer=version, handin=handin, intent=intent)

    def _note_rewordings(self) -> None:
        for task, rubric in self.rubrics.items():
            for key, old in rubric.rewordings.items():
                if any(mark.intent and key in mark.intent.items for mark in self.marks_for(task)):
                    self.notes.append(
                        f"In the rubric of {task}, {rubric.text_of(key)!r} is taken for a new wording of {old!r}, and "
                        "has its marks. If it is another item, take it off those in `grade mark`."
                    )

    def _owner(self, mark: Mark, first_owner: str) -> str:
        # Moodle numbers groups and participants apart, and until its worksheet comes a group goes by its number.
        group = loosely(mark.student) if self._enrolment.has_moodle_groups and self._record.had_group_rows else ""
        if group in self.members and (mark.answer or first_owner == group):
            return group
        try:
            people = self._enrolment.roster.find(mark.student)
        except ValueError as error:
            raise mark.refusal(error) from None
        owner = self._owner_of.get(people[0].id, "") if people else ""
        if group in self.members and people and owner != group:
            raise mark.refusal(
                f"this is a group assignment, so {group} may be a group or a participant. "
                f"Write the group's name, a student's email, or Participant {group}."
            )
        return group if group in self.members else owner


def _reading(name: str, result: Result | None, work: str, task: str, included: set[str]) -> Reading | None:
    found = next((each for each in result.tasks if each.id == task), None) if result else None
    if result is None or found is None:
        return None
    passages = [each for each in result.loose if included and found.written and each.content.version in included]
    return Reading(name, result, work, found, passages)


def _key(mark: Mark) -> str:
    """The same when a spreadsheet saves the row again, or the file is renamed."""
    row = (loosely(mark.student), mark.task, mark.in_cell, mark.comment.split())
    return hashlib.sha256(repr(row).encode()).hexdigest()[:20]
