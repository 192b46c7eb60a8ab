"""Runs a document as a program, and keeps track of what it leaves under each task's name."""

import ast
import builtins
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NamedTuple

from grader.agents import seed_everything
from grader.formats.programs import Document, Effort, LeftOut, Plan, Reached, Work
from grader.formats.runtime import Runtime
from grader.worker import process_state
from grader.worker.course_modules import CourseModules
from grader.worker.loader import magics, notebook_module
from grader.worker.loader.effort import effort_in
from grader.worker.loader.gate import Gate
from grader.worker.loader.imports import MARK, Imports
from grader.worker.loader.names import Definition
from grader.worker.loader.parsing import Broken
from grader.worker.loader.runner import Namespace, Runner
from grader.worker.loader.scratch import ScratchCopy
from grader.worker.loader.statements import Statement, statements_of
from grader.worker.runtime.memory import MemoryLimit

_EXPORTED_MAGIC = re.compile(r"get_ipython\(\)\.(run_\w+_magic|system|getoutput)\(")


class Bound(NamedTuple):
    """One thing that a task's name was given."""

    effort: Effort
    statement: Statement
    value: Any = None  # None if it is broken


@dataclass
class Program:
    statements: list[Statement] = field(default_factory=list)  # of every document that it ran, nested ones too
    namespaces: list[Namespace] = field(default_factory=list)
    answers: dict[str, Bound] = field(default_factory=dict)


class Programs:
    """The programs of one hand-in, in one worker."""

    def __init__(
        self,
        work: Work,
        course: CourseModules,
        runtime: Runtime,
        memory: MemoryLimit,
        tell_judge: Callable[[Reached | LeftOut], None],
    ) -> None:
        self.work, self.course, self.runtime = work, course, runtime
        self.runner = Runner(tell_judge, memory)
        self.by_method = False  # whether a class is kept although some of its methods are not Python
        self._copy = ScratchCopy(work)
        self.imports = Imports(self._copy, course.sources, self._run_document)
        Gate(runtime, self.imports.is_outside, self.runner.has_fallback_at)
        self._finished: dict[int, Program] = {}
        self._running = Program()
        self._origins: dict[tuple[str, int], Statement] = {}  # by task and object: the first statement to bind it
        self._shell = magics.Shell(self._run_file)
        setattr(builtins, magics.SHELL, self._shell)
        notebook_module.install_inert()

    def run(self, entry: int, plan: Plan) -> Program:
        """Run this document as `python FILE` or a notebook's Run All would, unless it has run here already."""
        if entry not in self._finished:
            module = self.begin(entry, plan)
            seed_everything(0)
            with process_state.kept():
                self._finished[entry].answers = self._run_document(self.work.documents[entry], module)
        return self._finished[entry]

    def begin(self, entry: int, plan: Plan) -> ModuleType:
        """Do what comes before this document's first statement, and return the module in which it is to run."""
        document = self.work.documents[entry]
        self._running = self._finished[entry] = Program()
        self.runner.plan = plan
        self._copy.place_files_written_by(document)
        self.imports.begin(document)
        if document.is_notebook or _EXPORTED_MAGIC.search(document.text):
            vars(builtins).update(get_ipython=lambda: self._shell, display=magics.display)
        sys.argv = [os.path.basename(document.path)]
        module = sys.modules["__main__"] = self._main_module(document)
        return module

    def namespaces(self) -> list[Namespace]:
        """Those of every file of the student's that has run here."""
        return [namespace for program in self._finished.values() for namespace in program.namespaces]

    def statements_of(self, document: Document) -> list[Statement]:
        return statements_of(document, self.runtime.python_minor, self.by_method)

    def _main_module(self, document: Document) -> ModuleType:
        module = ModuleType("__main__")
        module.__file__ = str(self._copy.path_of(document.path))
        module.__package__ = self.imports.package_of(document)
        return module

    def _run_file(self, path: str) -> None:
        """`%run`: the file runs as a program of its own, and its names are then copied to the caller's."""
        named = self.imports.document_named(os.path.basename(path).partition(".")[0])
        document = self.imports.document_at(path) if os.path.isfile(path) or not named else named
        module = self._main_module(document)
        caller = vars(sys.modules["__main__"])
        if document.is_notebook:
            vars(module).update(caller)
        self._run_document(document, module)
        caller.update({name: value for name, value in vars(module).items() if not name.startswith("__")})

    def _run_document(self, document: Document, module: ModuleType) -> Any:
        namespace = vars(module)
        statements = self.statements_of(document)
        every_statement = [each for statement in statements for each in statement.walk()]
        self._running.statements += every_statement
        self._running.namespaces.append(namespace)
        own_names = {name for statement in every_statement for name in statement.binds}
        namespace[MARK] = True
        for name, value in self.course.imports.items():
            if name not in own_names:
                namespace.setdefault(name, value)

        tasks = list(self.course.homes)
        history: dict[str, list[Bound]] = {task: [] for task in tasks}
        for statement in statements:
            self.runner.run(statement, self._namespace_of(statement, namespace))
            self._note_bindings(statement, namespace, history)
            has_exited, self.runner.has_exited = self.runner.has_exited, False
            is_all_defined = all(history[task] for task in tasks if task in own_names)
            if has_exited and is_all_defined and not document.is_notebook:
                break
        while statement_to_retry := self._ran_too_early(every_statement, namespace):
            self.runner.attempt(statement_to_retry, namespace)
            self._note_bindings(statement_to_retry, namespace, history)
            every_statement.remove(statement_to_retry)
        return self._settle(document, namespace, history)

    def _namespace_of(self, statement: Statement, usual: Namespace) -> Namespace:
        """A kernel's transcript also holds definitions from the student's files, for modules that it has made."""
        namespace = vars(sys.modules[statement.cell.module]) if statement.cell.module else usual
        if statement.cell.module and MARK not in namespace:
            namespace[MARK] = True
            self._running.namespaces.append(namespace)
        return namespace

    def _ran_too_early(self, statements: list[Statement], namespace: Namespace) -> Statement | None:
        """A statement that lacked a name which a later one defined: a notebook's cells were run out of order."""
        for statement in statements:
            omission = self.runner.not_run.get(statement)
            is_ready = omission is not None and omission.missing_name in namespace
            if is_ready and statement.binds and statement.binds.isdisjoint(namespace):
                return statement
        return None

    def _note_bindings(self, statement: Statement, namespace: Namespace, history: dict[str, list[Bound]]) -> None:
        self._share_record(statement, self._namespace_of(statement, namespace))
        for task, earlier in history.items():
            value = namespace.get(task)
            binders = [each for each in statement.walk() if task in each.binds]
            is_new = not any(value is bound.value for bound in earlier[-1:]) and (binders or not _holds(earlier, value))
            failed = [each for each in binders if self._is_failed_definition(each, bool(earlier))]
            if binders and not earlier and statement.inner and statement in self.runner.not_run:
                earlier.append(Bound(Effort.BROKEN, statement))  # the `if` or `with` around it failed
            elif failed and (not statement.inner or not callable(value) or _holds(earlier, value)):
                earlier.append(Bound(Effort.BROKEN, failed[-1]))
            elif is_new and callable(value) and value is not self.course.relays[task]:
                origin = self._origins.setdefault((task, id(value)), _binder_of(value, binders) or statement)
                earlier.append(Bound(Effort.ANSWER, origin, value))

    def _is_failed_definition(self, statement: Statement, is_bound_already: bool) -> bool:
        """Once a task's name is bound, an assignment to it that fails is a leftover test, and no definition."""
        if isinstance(statement.node, Broken):
            return True
        return statement in self.runner.not_run and (isinstance(statement.node, Definition) or not is_bound_already)

    def _share_record(self, statement: Statement, namespace: Namespace) -> None:
        """A plain copy of one of the course's named tuples becomes the course's own, so that `isinstance` agrees."""
        node = statement.node
        if isinstance(node, ast.ClassDef) and not any(isinstance(part, Definition) for part in node.body):
            record, copied = self.course.record_named(node.name), namespace.get(node.name)
            if record and getattr(copied, "_fields", None) == record._fields and not copied._field_defaults:  # type: ignore[union-attr]
                namespace[node.name] = record

    def _settle(self, document: Document, namespace: Namespace, history: dict[str, list[Bound]]) -> dict[str, Bound]:
        """Choose each task's answer: the last one with the most effort in it, so that no stub replaces real work."""
        answers = {}
        for task, bounds in history.items():
            latest_first = [self._weighed(task, bound) for bound in reversed(bounds)]
            if latest_first:
                answers[task] = max(latest_first, key=lambda bound: bound.effort)
            if task in answers and answers[task].effort in (Effort.TOKEN, Effort.ANSWER):
                namespace[task] = answers[task].value
            elif document.mentions(task):
                namespace[task] = self.course.relays[task]  # the answer may be in another file
        return answers

    def _weighed(self, task: str, bound: Bound) -> Bound:
        """Effort is judged at the end, since a later cell may add methods to a class."""
        if bound.effort == Effort.BROKEN:
            return bound
        return bound._replace(effort=effort_in(bound.value, task, self.course.stubs.get(task)))

    def import_ahead(self, program: Program) -> None:
        """Import the student's files that only a function's body imports, to find what they need left out."""
        for statement in program.statements:  # it grows as files are run
            if isinstance(statement.node, Definition):
                for name in sorted(statement.uses.imports):
                    document = self.imports.document_named(name)
                    has_run = any(each.document is document for each in program.statements)
                    if document and not has_run and not self.imports.is_unedited(name, document):
                        with process_state.kept():
                            self._run_document(document, self._scratch_module(name, document))

    def _scratch_module(self, name: str, document: Document) -> ModuleType:
        module = self._main_module(document)
        module.__name__ = f"ahead_{name.replace('.', '_')}"
        sys.modules[module.__name__] = module
        return module


def _holds(bounds: list[Bound], value: Any) -> bool:
    return any(bound.value is value for bound in bounds)


def _binder_of(value: Any, binders: list[Statement]) -> Statement | None:
    """Of the statements in one `if` or `try` that bind a name, the one that defined this function."""
    line = getattr(getattr(value, "__code__", None), "co_firstlineno", 0)
    return next((each for each in binders if each.holds_line(line)), binders[-1] if binders else None)
