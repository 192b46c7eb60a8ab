"""What the facts of a class come to, when they are taken in order."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from grader.classroom.facts import kinds
from grader.classroom.facts.kinds import BatchRun, Fact, Graded, MarkRead, OverrideRead, Received, Terms, WorksheetRead
from grader.classroom.gradebooks import layout
from grader.classroom.gradebooks.worksheets import Participant, Worksheet
from grader.classroom.identity import Person


@dataclass
class Dossier:
    """One student's hand-in, with all their earlier ones and every result."""

    person: Person
    handin: Received
    earlier: list[Received] = field(default_factory=list)
    results: list[Graded] = field(default_factory=list)
    results_before: int = 0  # how many of them came before the present hand-in
    results_agreed: int = 0  # how many a person has accepted
    first_terms: dict[str, int] = field(default_factory=dict)  # the terms under which each work came, counted from 0
    passed_over: kinds.PassedOver | None = None
    is_restored: bool = False

    @property
    def digests(self) -> list[str]:
        """That of the present files, and the one that stood for them while an earlier release had kept none."""
        own = {each.result for each in self.results if each.work == self.handin.work}
        was_unknown = any(each.work == kinds.UNKNOWN_WORK and each.result in own for each in self.results)
        return [self.handin.work, *([kinds.UNKNOWN_WORK] if was_unknown else [])]


class ClassRecord:
    def __init__(self, facts: list[Fact]) -> None:
        self.facts = facts
        self.all_terms: list[Terms] = []
        self.batches: list[BatchRun] = []
        self.dossiers: dict[str, Dossier] = {}
        self.renamed: dict[str, str] = {}  # each id that is no longer in use, and the one that took its place
        self.keep_higher = False
        self.worksheets: list[WorksheetRead] = []
        # By participant and owner: the worksheet that gave each work its time.
        self.moodle_times: dict[tuple[str, str], dict[str, int]] = {}
        self.typed_times: dict[str, kinds.TypedTimeRead] = {}
        self.had_group_rows = False  # whether Moodle's groups may ever have been listed under their numbers
        self.canvas_names: dict[str, str] = {}
        self.canvas_logins: dict[str, list[str]] = {}
        self.overrides_read: dict[str, OverrideRead] = {}
        self.marks_read: dict[str, MarkRead] = {}
        self._withdrawn: dict[str, Dossier] = {}
        for fact in facts:
            self._take(fact)

    def plus(self, facts: list[Fact]) -> "ClassRecord":
        return ClassRecord([*self.facts, *facts]) if facts else self

    @property
    def terms(self) -> Terms:
        return self.all_terms[-1]

    @property
    def source(self) -> str:
        """Whose ids the class has. A late hand-in from a plain folder does not change that."""
        return next((batch.source for batch in reversed(self.batches) if batch.source != "folder"), "folder")

    @cached_property
    def sheets(self) -> list[Worksheet]:
        """Each of `worksheets`, parsed."""
        return [_parsed(each.name, each.content) for each in self.worksheets]

    @property
    def worksheet(self) -> Worksheet | None:
        return self.sheets[-1] if self.worksheets else None

    @cached_property
    def participants(self) -> dict[str, Participant]:
        """Each one's latest row. A worksheet that was downloaded with a filter has only some."""
        return {student: row for sheet in self.sheets for student, row in sheet.participants.items()}

    def rows_of(self, participant: str) -> dict[int, Participant]:
        """By the place of each worksheet that has one."""
        return {at: row for at, sheet in enumerate(self.sheets) if (row := sheet.participants.get(participant))}

    def has_newer_worksheet(self, sheet: Worksheet, content: bytes) -> bool:
        """A worksheet bears no date. It is older if it has no later hand-in, and was seen before or lacks one."""
        pairs = [(row, self.participants.get(student)) for student, row in sheet.participants.items()]
        if any(row.is_later_than(known) for row, known in pairs):
            return False
        if any(each.content == content for each in self.worksheets):
            return sheet.participants.keys() <= self.sheets[-1].participants.keys()  # or else the latest was filtered
        # A hand-in can be removed in Moodle, so a new extension outweighs one that is lacking.
        has_new_extension = any(row.own_due and not (known and known.own_due) for row, known in pairs)
        return not has_new_extension and any(known and known.is_later_than(row) for row, known in pairs)

    def id_today(self, student: str) -> str:
        while student in self.renamed and student not in self.dossiers:
            student = self.renamed[student]
        return student

    def by_handin(self) -> list[list[Dossier]]:
        """The students of each hand-in that counts for anyone. The first of them is its owner."""
        groups: dict[int, list[Dossier]] = {}
        for dossier in self.dossiers.values():
            groups.setdefault(id(dossier.handin), []).append(dossier)
        return [sorted(group, key=lambda each: each.handin.people.index(each.person)) for group in groups.values()]

    def _take(self, fact: Fact) -> None:
        match fact:
            case Terms():
                self.all_terms.append(fact)
            case BatchRun():
                self.batches.append(fact)
                self.had_group_rows |= fact.source == "moodle" and not self.worksheets
            case Received():
                for person in fact.people:
                    self._receive(person, fact)
            case kinds.PassedOver():
                self.dossiers[fact.student].passed_over = fact
            case kinds.Restored():
                for student in fact.students:
                    self.dossiers[student].is_restored = True
            case kinds.Withdrawn():
                self._withdrawn |= {student: self.dossiers.pop(student) for student in fact.students}
            case Graded():
                for student in fact.students:
                    self.dossiers[student].results.append(fact)
            case kinds.Agreed():
                for student in self.dossiers if fact.students is None else fact.students:
                    self.dossiers[student].results_agreed = len(self.dossiers[student].results)
            case kinds.KeepHigher():
                self.keep_higher = fact.is_on
            case WorksheetRead():
                if fact.replaces:
                    self.worksheets, self.moodle_times = [], {}
                self.worksheets.append(fact)
            case kinds.MoodleTimeRead():
                self.moodle_times.setdefault((fact.participant, fact.owner), {})[fact.work] = fact.worksheet
            case kinds.TypedTimeRead():
                self.typed_times[fact.student] = fact
            case kinds.GradebookRead():
                self.canvas_names |= fact.names
                self.canvas_logins |= fact.logins
            case OverrideRead():
                self.overrides_read[fact.student] = fact
            case MarkRead():
                self.marks_read[fact.row] = fact

    def _receive(self, person: Person, handin: Received) -> None:
        if former := handin.formerly.get(person.id):
            self._rename(former, person.id)
        dossier = self.dossiers.get(person.id) or self._withdrawn.pop(person.id, None)
        if dossier is None:
            dossier = Dossier(person, handin)
        elif not handin.is_same_upload(dossier.handin):
            dossier.earlier.append(dossier.handin)
            dossier.results_before, dossier.is_restored = len(dossier.results), False
        dossier.first_terms.setdefault(handin.work, len(self.all_terms) - 1)
        dossier.person, dossier.handin, dossier.passed_over = person, handin, None
        self.dossiers[person.id] = dossier

    def _rename(self, former: str, student: str) -> None:
        self.renamed.pop(student, None)
        self.renamed[former] = student
        if former in self.dossiers:
            self.dossiers[student] = self.dossiers.pop(former)
        if former in self.overrides_read:
            self.overrides_read[student] = self.overrides_read.pop(former)
        if former in self.typed_times:
            self.typed_times[student] = self.typed_times.pop(former)


@lru_cache(maxsize=64)
def _parsed(name: str, content: bytes) -> Worksheet:
    return Worksheet(layout.read(Path(name), content))
