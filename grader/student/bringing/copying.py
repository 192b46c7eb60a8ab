"""Finds the earlier answers, and copies each so that it and the work that is here leave each other alone."""

import ast
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats import storage
from grader.formats.bundle import Bundle
from grader.formats.programs import Document, Effort
from grader.judge import Judge
from grader.judge.answers import CodeAnswer
from grader.judge.sitting import Sitting
from grader.student.bringing import own_modules, stubs
from grader.student.bringing.clashes import Namespace, new_names
from grader.student.bringing.needed import needed_by
from grader.student.bringing.renaming import renamed
from grader.student.bringing.star_imports import StarImports, starred_module
from grader.worker.loader.parsing import Broken
from grader.worker.loader.statements import statements_of


@dataclass
class Brought:
    places: dict[str, tuple[Path, str]] = field(default_factory=dict)  # by task: where from, and the file it is now in
    missing: list[str] = field(default_factory=list)  # the earlier tasks that are still not written
    notes: list[str] = field(default_factory=list)  # on what was renamed or left behind


def earlier_tasks(bundle: Bundle) -> list[str]:
    """Those that another assignment grades, and that this one only needs."""
    return [task for task in bundle.homes if task in bundle.elsewhere]


def handouts_beside(handout: Path) -> list[Path]:
    """Other handouts in the same folder, as they lie when each is unpacked there."""
    places = sorted(handout.parent.iterdir())
    return [place for place in places if place != handout and os.path.isfile(place / bundles.IN_HANDOUT)]


def bring(judge: Judge, handout: Path, sources: Iterable[Path]) -> Brought:
    """Only a stub is ever replaced. The first source that has an answer gives it."""
    with judge.sit(handout) as here:
        wanted = [task for task in earlier_tasks(judge.bundle) if _is_untouched(here, task)]
        copier = _Copier(handout, judge.bundle, here.handin.work.documents)
    brought = Brought(notes=copier.notes)
    for source in sources if wanted else ():
        with judge.sit(source) as earlier:
            for answer in earlier.runnable([task for task in wanted if task not in brought.places]):
                if answer.binding.effort == Effort.ANSWER:
                    brought.places[answer.task] = source, copier.copy(earlier, answer)
    brought.missing = [task for task in wanted if task not in brought.places]
    return brought


def _is_untouched(sitting: Sitting, task: str) -> bool:
    return all(answer.binding.effort == Effort.STUB for answer in sitting.answers.to(task))


class _Copier:
    def __init__(self, handout: Path, bundle: Bundle, documents: list[Document]) -> None:
        self._handout, self._bundle = handout, bundle
        self._stars = StarImports(documents, bundle.packages)
        self._statements: dict[str, list[ast.stmt]] = defaultdict(list)  # by file, with what has been brought so far
        for document in documents:
            self._statements[document.path] += _statements_in(document)
        self._names: dict[tuple[Document, str], dict[str, str]] = {}  # by where from and where to: each name here
        self.notes: list[str] = []

    def copy(self, earlier: Sitting, answer: CodeAnswer) -> str:
        """An answer from a notebook goes into the notebook, and any other into its script. Returns the file's name."""
        module = self._bundle.homes[answer.task]
        notebook, script = f"{self._bundle.assignment}.ipynb", f"{module.replace('.', '/')}.py"
        file = notebook if answer.source.is_notebook and (self._handout / notebook).is_file() else script
        code, left_behind = needed_by(answer, StarImports(earlier.handin.work.documents, self._bundle.packages))
        files, modules = own_modules.placed(own_modules.imported_by(code, earlier, answer), self._handout)
        code = self._without_clashes([own_modules.importing(text, modules) for text in code], answer, file)
        content = stubs.replaced(self._handout / file, answer.task, code, self._bundle.modules[module])
        if content is None:
            raise Refusal(f"The stub of {answer.task} in {file} cannot be found or read, so copy that answer by hand.")
        for name, data in files.items():
            if not (self._handout / name).exists():
                storage.write(self._handout / name, data)
        storage.write(self._handout / file, content)
        self._statements[file] += _parsed(code)
        for old, new in modules.items():
            self._note(f"This folder has its own module {old}, so the one that was brought is called {new}.")
        for text in left_behind:
            self._note(f"This was not brought, because it would change what your other answers import too:\n{text}")
        return file

    def _without_clashes(self, code: list[str], answer: CodeAnswer, file: str) -> list[str]:
        brought, task = Namespace(_parsed(code)), answer.task
        settled = self._names.get((answer.source, file), {})
        names = new_names(brought, self._namespace_of(file), self._bundle.homes, settled | {task: task})
        self._names[answer.source, file] = settled | {old: new for old, new in names.items() if old != task}
        changed = {old: new for old, new in names.items() if old != new and old in brought.mentioned}
        for old, new in changed.items():
            self._note(f"{old} has another use in {file}, so the {old} that was brought is called {new}.")
        builtins = [
            f"from builtins import {old} as {new}" for old, new in changed.items() if old not in brought.setters
        ]
        return builtins + [renamed(text, changed) for text in code]

    def _namespace_of(self, file: str) -> Namespace:
        """Its own names, and those of each file that takes all of its names."""
        module, statements = PurePosixPath(file).stem, []
        for path, own in self._statements.items():
            starred = {name for each in own for node in ast.walk(each) if (name := starred_module(node))}
            if path == file or (file.endswith(".py") and module in starred):
                statements += own + [
                    each for name in sorted(starred - {module}) for each in self._stars.spelt_out(name)
                ]
        return Namespace(statements)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _parsed(code: list[str]) -> list[ast.stmt]:
    return [statement for text in code for statement in ast.parse(text).body]


def _statements_in(document: Document) -> list[ast.stmt]:
    """Lines that are not Python yet still keep the names that they define."""
    statements: list[ast.stmt] = []
    for node in (each.node for each in statements_of(document)):
        if isinstance(node, Broken):
            statements += [ast.Delete([ast.Name(name, ast.Del())]) for name in node.names]
        else:
            statements.append(node)
    return statements
