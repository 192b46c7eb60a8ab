"""A hand-in as the judge sees it: the answers to each task, and whatever a person should be told."""

import marshal
import sys
from dataclasses import dataclass

from grader.errors import Refusal
from grader.formats.bundle import Bundle
from grader.formats.protocol import Program
from grader.formats.result import File
from grader.handin import definitions, documents
from grader.handin.definitions import Effort, Found
from grader.handin.diagnosis import why_nothing
from grader.handin.documents import Cell, Document
from grader.handin.files import Gathered
from grader.handin.slicing import Slice, Unusable
from grader.handin.statements import Broken
from grader.handin.template import Template
from grader.text import listed, one_line

MAX_ANSWERS = 4  # different answers to one task
MAX_CODE = 2 * 2**20  # characters in all the files that mention a task


@dataclass
class Answer:
    cell: Cell
    line: int
    effort: Effort
    program: Program | None = None
    error: str = ""  # why there is no program
    shape: frozenset[str] = frozenset()  # equal for copies of one answer


def template_of(bundle: Bundle) -> Template:
    return Template(bundle.modules, {rule.id: rule.module for rule in bundle.rules})


class HandIn:
    without_extra_packages = False  # treat what only this machine has installed as missing

    def __init__(
        self, gathered: Gathered, bundle: Bundle, template: Template | None = None, live: list[Document] | None = None
    ) -> None:
        """`live` is the history of a running notebook, which stands above every file."""
        self.bundle = bundle
        self.template = template or template_of(bundle)
        self.problems = list(gathered.problems)
        self.warnings: list[str] = []
        self.documents = list(live or [])
        self._live = live[0] if live else None
        self._uploads = [upload.path for upload in gathered.uploads]
        self._used: dict[str, str] = {}
        self._found: dict[str, list[Found]] = {}
        self._begun: dict[Document, bool] = {}
        self._answers: dict[str, list[Answer]] = {}
        for upload in gathered.uploads:
            try:
                self.documents += documents.read(upload)
            except Refusal as refusal:
                self.problems.append(str(refusal))
        relevant = (each for each in self.documents if any(map(each.mentions, self.template.tasks)))
        if sum(len(cell.source) for each in relevant for cell in each.cells) > MAX_CODE:
            self.documents = []
            self.problems.append(f"The hand-in has over {MAX_CODE >> 20} MB of code. Hand in just the assignment.")

    @property
    def files(self) -> list[File]:
        """The files that the answers asked for so far came from."""
        return [File(path, digest) for path, digest in sorted(self._used.items())]

    def answers(self, task: str) -> list[Answer]:
        """Each different answer to `task`: none if it is missing, and one in a tidy hand-in."""
        if task not in self._answers:
            distinct: dict[object, Answer] = {}
            for found in self._definitions(task):
                if len(distinct) <= MAX_ANSWERS:
                    distinct.setdefault(*self._cut(task, found, len(distinct)))
            self._answers[task] = list(distinct.values())
        return self._answers[task]

    def can_run(self, task: str) -> bool:
        """Whether there is an answer to `task` that is more than a stub, and is valid Python."""
        return any(answer.program for answer in self.answers(task))

    def _definitions(self, task: str) -> list[Found]:
        """The definitions that no other outranks."""
        if task not in self._found:
            found = [each for document in self.documents if (each := self._find(document, task))]

            def rank(each: Found) -> tuple[bool, bool, int, Effort]:
                return (each.document is self._live, each.effort > Effort.TOKEN, each.document.standing, each.effort)

            best = max(map(rank, found), default=None)
            self._found[task] = sorted((each for each in found if rank(each) == best), key=self._is_off_the_path)
        return self._found[task]

    def _is_off_the_path(self, found: Found) -> bool:
        """Of two stubs, point to the notebook's if the student has begun there, and otherwise to the script's."""
        if found.statement.cell.number is None:
            return any(each.cells[0].number and self._is_begun(each) for each in self.documents if each.cells)
        return not self._is_begun(found.document)

    def _is_begun(self, document: Document) -> bool:
        if document not in self._begun:
            found = (self._find(document, task) for task in self.template.tasks)
            self._begun[document] = any(each and each.effort > Effort.TOKEN for each in found)
        return self._begun[document]

    def _find(self, document: Document, task: str) -> Found | None:
        try:
            found = definitions.find(document, task, self.template, live=document is self._live)
        except RecursionError:
            self._note(self.problems, f"{document.path} is nested too deeply to read. Simplify it.")
            return None
        is_notes = not document.standing and any(each.standing for each in self.documents)
        return (
            None if found and is_notes and found.effort == Effort.BROKEN else found
        )  # they may quote half a definition

    def _cut(self, task: str, found: Found, index: int) -> tuple[object, Answer]:
        """One answer, and a key that is equal for copies of it."""
        document, statement, effort = found
        answer = Answer(statement.cell, statement.line, effort)
        if effort == Effort.STUB:
            return effort, answer
        self._used[statement.cell.path] = document.sha256
        cut = Slice(
            f"{task}_{index}", self.documents, self.template, lambda name: next(iter(self._definitions(name)), None)
        )
        try:
            cut.add(document, statement, task)
            answer.program, answer.shape = cut.program(document, task), cut.shape()
        except Unusable as error:
            self._used.update({each.path: each.sha256 for each in self.documents if error.cell in each.cells})
            return Effort.BROKEN, Answer(error.cell, error.line, effort, error=str(error))
        except RecursionError:
            return Effort.BROKEN, Answer(statement.cell, statement.line, effort, error="It is nested too deeply.")
        self._used.update({each.cell.path: owner.sha256 for each, owner in cut.statements.items()})
        for package in sorted(cut.packages - sys.stdlib_module_names - {*self.bundle.packages, "grader"}):
            self._note(
                self.warnings,
                f"{task} imports {package}, which the autograder does not provide. If it is your own file, hand it "
                f"in too. Otherwise use only the standard library, {listed(self.bundle.packages)}.",
            )
            if self.without_extra_packages:
                absent = compile(f"raise ModuleNotFoundError({f'No module named {package!r}'!r})", "<import>", "exec")
                answer.program.modules[package] = [marshal.dumps(absent)]
        return answer.shape, answer

    def review(self) -> None:
        """Once the answers have been asked for, add what explains any that is missing."""
        for document in self.documents:
            if document.standing and document is not self._live and document.path in self._used:
                for each in document.statements:
                    if isinstance(each.node, Broken) and each.node.names.isdisjoint(self.template.tasks):
                        place = f"{each.cell.label}, line {each.line}"
                        self._note(self.warnings, f"{place} is not valid Python, and was skipped: {each.node.message}.")
        graded = [rule.id for rule in self.bundle.rules if rule.points] or list(self.template.tasks)
        if not any(map(self._definitions, graded)) and not self.problems:
            self.problems.append(why_nothing(self.bundle, graded, self.documents, self._uploads))

    @staticmethod
    def _note(notes: list[str], note: str) -> None:
        if len(notes) < 20 and one_line(note, 500) not in notes:
            notes.append(one_line(note, 500))
