"""Finds the answers in a hand-in, by running each file that may hold one."""

import importlib.util
import re
from collections.abc import Container
from dataclasses import dataclass, field

from grader.errors import GraderFault
from grader.formats.bundle import Bundle
from grader.formats.programs import Binding, Document, Effort, Loaded, Standing, digest_of_code
from grader.formats.result import File
from grader.formats.runtime import LimitId
from grader.handin.nothing_found import why_nothing
from grader.handin.reading import HandIn
from grader.judge.loading import Loading
from grader.judge.worker import Stopped
from grader.text import listed, one_line, printable

MAX_ANSWERS = 4  # different answers to one task
MAX_PROGRAMS = 50  # files that are run in one hand-in
_MAX_NOTES = 20


@dataclass
class CodeAnswer:
    task: str
    entry: int  # the program that has it
    source: Document  # where it is defined
    binding: Binding
    needed: set[str] = field(default_factory=set)  # the packages whose stand-ins it has asked too much of

    @property
    def limit(self) -> LimitId | None:
        """The grader's limit that has kept some of its code from running, if one has."""
        return self.binding.limit or ("package" if self.needed else None)

    @property
    def path(self) -> str:
        """The file, as it was handed in."""
        return self.source.writer or self.source.path

    @property
    def error(self) -> str:
        return printable(self.binding.error)

    @property
    def can_run(self) -> bool:
        return self.binding.effort in (Effort.TOKEN, Effort.ANSWER)


class Answers:
    def __init__(self, handin: HandIn, bundle: Bundle, loading: Loading, examined: Container[str]) -> None:
        """Of a task that is not `examined`, it need only be known where its answer is, in case another calls it."""
        self._handin, self._bundle, self._loading, self._examined = handin, bundle, loading, examined
        self._documents, self._runtime = handin.work.documents, bundle.runtime
        self._surveys: dict[int, Loaded | str] = {}  # what each program defines, or why it could not be run
        self._limits_met: dict[int, LimitId | None] = {}  # by those that could not
        self.problems, self.warnings = list(handin.problems), list[str]()
        found = {task: self._find(task) for task in bundle.homes}
        self._best = {task: self._choose(candidates, found) for task, candidates in found.items()}

    def to(self, task: str) -> list[CodeAnswer]:
        """Each answer that counts: none if it is missing, and one in a tidy hand-in."""
        return self._best[task]

    def files(self, tasks: list[str]) -> list[File]:
        """The files that the answers to these tasks come from."""
        digests = {}
        for answer in self._begun(tasks):
            loaded = self._surveys[answer.entry]
            indices, data = ([answer.entry], []) if isinstance(loaded, str) else (loaded.documents, loaded.data)
            for document in [self._documents[index] for index in indices if index < len(self._documents)]:
                digests[document.writer or document.path] = document.sha256
            uploaded = self._handin.work.data.keys() & {upload.path for upload in self._handin.uploads}
            digests |= {path: self._handin.digest_of(path) for path in data if path in uploaded}
        return [File(path, digest) for path, digest in sorted(digests.items())]

    def code_digest(self, tasks: list[str]) -> str:
        """Of the answers to these tasks, with all that they use. One that was not found may be anywhere in the code."""
        digests = [
            [answer.binding.text_digest for answer in self._begun([task])] for task in tasks if task in self._best
        ]
        if all(each and all(each) for each in digests):
            return digest_of_code(digest for each in digests for digest in each)
        return digest_of_code(cell.source for document in self._documents for cell in document.cells)

    def review(self, tasks: list[str]) -> None:
        """Add what a person should be told about the answers to these tasks, or about there being none."""
        for answer in self._begun(tasks):
            self._require_installed(answer)
            for package in filter(self._runtime.lacks, answer.binding.packages):
                self._note(
                    self.warnings,
                    f"{answer.task} imports {package}, which the autograder does not provide, so calls of it do "
                    "nothing, here or there. If it is your own file, hand it in too.",
                )
            loaded = self._surveys[answer.entry]
            if isinstance(loaded, Loaded) and Standing.NOTES < self._documents[answer.entry].standing < Standing.LIVE:
                for warning in loaded.warnings:
                    self._note(self.warnings, warning)
        for task in tasks:
            if (home := self._home_without(task)) and not self._begun([task]):
                self._note(
                    self.warnings,
                    f"{home.path} does not define {task}, which is what the grader calls. "
                    f"Define it there, with the name and the arguments that the handout gave it.",
                )
        graded = [task for task in self._best if self._bundle.points[task]] or list(self._best)
        if graded and not any(map(self.to, graded)) and not self.problems:
            paths = [upload.path for upload in self._handin.uploads]
            self.problems.append(why_nothing(self._bundle, graded, self._documents, paths))

    def _home_without(self, task: str) -> Document | None:
        """The student's copy of the task's own file, if the task's definition has gone from it."""
        if task not in self._bundle.homes:
            return None
        file = self._bundle.homes[task].replace(".", "/") + ".py"
        for document in self._documents:
            is_home = document.standing == Standing.CURRENT and f"/{document.path}".endswith(f"/{file}")
            if is_home and document.text.strip() and not _definition_of(task).search(document.text):
                return document
        return None

    def _require_installed(self, answer: CodeAnswer) -> None:
        """A package that was promised, and that this machine lacks, is no fault of the student's."""
        for package in sorted(set(answer.binding.packages) & set(self._runtime.packages)):
            if not importlib.util.find_spec(package):
                wanted = listed(self._bundle.requirements or [package])
                raise GraderFault(f"The assignment provides {package}, but it is not installed here. Install {wanted}.")

    def _begun(self, tasks: list[str]) -> list[CodeAnswer]:
        answers = [answer for task in tasks for answer in self._best.get(task, [])]
        return [answer for answer in answers if answer.binding.effort != Effort.STUB]

    def _find(self, task: str) -> list[CodeAnswer]:
        """Run the likeliest files first, and the others only while no answer has been found."""
        defines = _definition_of(task)
        groups: dict[tuple[Standing, bool], list[int]] = {}
        for entry, document in enumerate(self._documents):
            if document.mentions(task) or (document.is_notebook and self._writes_mention_of(document, task)):
                is_likely = document.is_notebook or bool(defines.search(document.text))
                if is_likely or not self._is_course_module(document):
                    groups.setdefault((document.standing, is_likely), []).append(entry)
        found: list[CodeAnswer] = []
        for group in sorted(groups, reverse=True):
            found += [answer for entry in groups[group] if (answer := self._answer_in(entry, task, defines))]
            if any(each.binding.effort == Effort.ANSWER for each in found):
                break
        return found

    def _writes_mention_of(self, notebook: Document, task: str) -> bool:
        return any(each.writer == notebook.path and each.mentions(task) for each in self._documents)

    def _is_course_module(self, document: Document) -> bool:
        return document.text in self._bundle.modules.values()

    def _answer_in(self, entry: int, task: str, defines: re.Pattern[str]) -> CodeAnswer | None:
        document = self._documents[entry]
        if task not in self._examined and (earlier := self._loading.own_definition(entry, task)):
            return CodeAnswer(task, entry, document, earlier)
        loaded = self._survey(entry)
        if isinstance(loaded, str):
            cell = next((cell for cell in document.cells if defines.search(cell.source)), None)
            limit = self._limits_met.get(entry)
            binding = Binding(Effort.BROKEN, entry, cell.number, 1, loaded, limit=limit) if cell else None
        else:
            binding = loaded.bindings.get(task)
        if binding is None or binding.document >= len(self._documents):
            return None
        has_code_files = any(each.standing for each in self._documents)
        if binding.effort == Effort.BROKEN and document.standing == Standing.NOTES and has_code_files:
            return None  # notes may quote half a definition
        return CodeAnswer(task, entry, self._documents[binding.document], binding)

    def _survey(self, entry: int) -> Loaded | str:
        if entry not in self._surveys:
            try:
                self._surveys[entry] = self._run(entry)
            except Stopped as stopped:
                raised, self._limits_met[entry] = stopped.outcome.raised, stopped.outcome.limit
                cause = f"{raised.kind}: {raised.text}" if raised else stopped.outcome.ended
                self._surveys[entry] = f"{self._documents[entry].path} could not be loaded. {cause}"
                self._note(self.problems, str(self._surveys[entry]))
        return self._surveys[entry]

    def _run(self, entry: int) -> Loaded | str:
        if len(self._surveys) < MAX_PROGRAMS:
            return self._loading.survey(entry)
        too_many = f"More than {MAX_PROGRAMS} files mention a task, and the rest were not run. Hand in fewer."
        self._note(self.problems, too_many)
        return too_many

    def _choose(self, candidates: list[CodeAnswer], found: dict[str, list[CodeAnswer]]) -> list[CodeAnswer]:
        """The candidates that no other outranks, each definition once."""
        best = max(map(_rank, candidates), default=None)
        definitions: dict[object, CodeAnswer] = {}
        for answer in sorted(candidates, key=self._is_second_hand):
            if _rank(answer) == best:
                source = answer.source
                definitions.setdefault((source.text, answer.binding.cell, answer.binding.line, _folder(source)), answer)
        chosen = list(definitions.values())
        if chosen and chosen[0].binding.effort == Effort.STUB:
            if home := self._home_without(chosen[0].task):  # the student has begun there, and not in the notebook
                stub = Binding(Effort.STUB, self._documents.index(home), None, 1)
                return [CodeAnswer(chosen[0].task, stub.document, home, stub)]
            return [_stub_to_point_at(chosen, found)]
        if len(chosen) > MAX_ANSWERS:
            chosen = list({answer.binding.digest: answer for answer in reversed(chosen)}.values())[::-1]
        return chosen[: MAX_ANSWERS + 1]

    def _is_second_hand(self, answer: CodeAnswer) -> bool:
        """A definition counts as its own file runs it or, if a notebook writes that file, as the notebook does."""
        return self._documents[answer.entry].path != answer.path

    @staticmethod
    def _note(notes: list[str], note: str) -> None:
        if len(notes) < _MAX_NOTES and one_line(note, 500) not in notes:
            notes.append(one_line(note, 500))


def _definition_of(task: str) -> re.Pattern[str]:
    return re.compile(rf"(def|class|as)[ \t]+{task}\b|\b{task}[ \t]*(=[^=]|:)")


def _rank(answer: CodeAnswer) -> tuple[bool, Standing, Effort]:
    standing, effort = answer.source.standing, answer.binding.effort
    return effort > Effort.TOKEN, standing, effort


def _folder(document: Document) -> str:
    return document.path.rpartition("/")[0]


def _stub_to_point_at(stubs: list[CodeAnswer], found: dict[str, list[CodeAnswer]]) -> CodeAnswer:
    """The notebook's if the student has begun there, and otherwise the script's."""
    begun = {each.source for answers in found.values() for each in answers if each.binding.effort > Effort.TOKEN}
    in_begun_notebooks = [stub for stub in stubs if stub.source.is_notebook and stub.source in begun]
    in_scripts = [stub for stub in stubs if not stub.source.is_notebook]
    return (in_begun_notebooks or in_scripts or stubs)[0]
