"""Tells the judge what a program left under each task's name, and what each answer depends on."""

import ast
import hashlib
from collections import defaultdict
from functools import cached_property
from pathlib import PurePosixPath
from types import FunctionType, ModuleType

from grader.formats.programs import Binding, Effort, Loaded, digest_of_code
from grader.formats.runtime import LimitId
from grader.text import listed
from grader.worker.loader.names import Definition
from grader.worker.loader.parsing import Broken
from grader.worker.loader.programs import Bound, Program, Programs
from grader.worker.loader.statements import Statement
from grader.worker.runtime.syntax import TOO_NEW

_MOST_SHOWN = 3
_MOST_WARNINGS = 20


class Report:
    def __init__(self, programs: Programs, program: Program, entry: int) -> None:
        self._programs, self._program, self._entry = programs, program, entry
        self._not_run, self._why_not_run = programs.runner.not_run, programs.runner.why_not_run
        self._indices = {document: index for index, document in enumerate(programs.work.documents)}
        self._wanted: set[str] = set()

    def loaded(self) -> Loaded:
        bindings = {task: self._binding(task, bound) for task, bound in self._program.answers.items()}
        documents = {statement.document for statement in self._program.statements}
        data = [
            path
            for path in self._programs.work.data
            if any(document.mentions(PurePosixPath(path).stem) for document in documents)
            and any(document.mentions(PurePosixPath(path).suffix) for document in documents)
        ]
        used = sorted(self._indices[document] for document in documents if document in self._indices)
        return Loaded(bindings, sorted(self._wanted), used, data, self._warnings()[:_MOST_WARNINGS])

    def _warnings(self) -> list[str]:
        reported = {bound.statement for bound in self._program.answers.values()}
        return [
            f"{statement.place} is not valid Python, and was skipped: {statement.node.message}."
            for statement in self._program.statements
            if isinstance(statement.node, Broken) and statement not in reported
        ]

    def _binding(self, task: str, bound: Bound) -> Binding:
        statement = bound.statement
        if statement.document in self._indices:
            binding = Binding(bound.effort, self._indices[statement.document], statement.cell.number, statement.line)
        else:  # the program wrote that file itself
            binding = Binding(bound.effort, self._entry, None, 1)
        if bound.effort == Effort.STUB:
            return binding
        if bound.effort == Effort.BROKEN:
            binding.error = self._why_not_run(statement)
        names, needed = self._dependencies(task, statement)
        lacking = self._lacking(task, names, needed)
        for each, shared in list(lacking.items())[:_MOST_SHOWN]:
            depends = f"{task} depends on {listed(sorted(shared)[:_MOST_SHOWN])}"
            binding.lacks.append(f"{depends}, and this statement was not run:\n{self._why_not_run(each)}")
        omissions = {each.key: self._not_run[each] for each in [statement, *lacking] if each in self._not_run}
        binding.limit = next(filter(None, map(self._limit_that_stopped, [statement, *lacking])), None)
        self._wanted.update(key for key, omission in omissions.items() if omission.is_slow)
        binding.packages = self._packages(needed)
        shapes = sorted({_shape(each.node) for each in needed if not isinstance(each.node, Broken)} - {""})
        binding.digest = hashlib.sha256(repr(shapes).encode()).hexdigest()
        binding.text_digest = digest_of_code(each.text for each in needed)
        return binding

    def _limit_that_stopped(self, statement: Statement) -> LimitId | None:
        if isinstance(statement.node, Broken):
            return "python" if statement.node.message.startswith(TOO_NEW) else None
        return self._not_run[statement].limit if statement in self._not_run else None

    @cached_property
    def _sources(self) -> dict[str, list[Statement]]:
        """The statements that set each name, or write into what it holds."""
        sources = defaultdict(list)
        for statement in self._program.statements:
            is_a_definition = isinstance(statement.node, Definition)
            for name in statement.binds if is_a_definition else statement.binds | statement.uses.writes:
                sources[name].append(statement)
        return sources

    def _dependencies(self, task: str, definition: Statement) -> tuple[set[str], list[Statement]]:
        """The global names that an answer reads, at any remove, and the statements that give them their values."""
        names, needed = {task}, [definition]
        seen = {definition}
        for statement in needed:  # it grows
            if statement in self._not_run and statement is not definition and not self._not_run[statement].missing_name:
                continue
            attributes = {name for owner, name in statement.uses.attributes if self._is_own_module(owner)}
            for name in sorted((statement.uses.reads | attributes) - names):
                names.add(name)
                more = [each for each in self._sources.get(name, []) if each not in seen]
                seen.update(more)
                needed += more
        return names, needed

    def _lacking(self, task: str, names: set[str], needed: list[Statement]) -> dict[Statement, set[str]]:
        """The statements that were not run, each with those of these names that it would have set or changed."""
        lacking = {}
        definition = needed[0]
        for statement in self._program.statements:
            if statement is definition:
                continue
            if isinstance(statement.node, Broken):
                shared = {name for name in statement.binds & names if not self._values(name)}
            elif statement in self._not_run:
                shared = self._effects(statement, needed) & names
                if not self._not_run[statement].is_slow:
                    shared -= {task}  # a test that reuses the answer's name
            else:
                continue
            if shared:
                lacking[statement] = shared
        return lacking

    def _effects(self, statement: Statement, needed: list[Statement]) -> set[str]:
        """The names that it may set or change, itself or through the student's functions that it calls."""
        own = {name for each in statement.walk() for name in each.binds}
        if "*" in own:
            return set()
        called = self._called_by(statement)
        if needed[0] in called:
            # It tries the answer out. What it logs or counts on the way is no part of setting the answer up.
            written = {name for each in called if each not in needed for name in each.uses.writes}
            return own | {name for name in written if all(value is None for value in self._values(name))}
        changed = {name for each in called for name in each.uses.writes}
        changed |= {name for each in called for name in each.uses.handles if self._is_changeable(name)}
        return own | changed | self._other_names_for(changed)

    def _called_by(self, statement: Statement) -> list[Statement]:
        """The statement, and the definitions that it names at any remove."""
        called, seen = [statement], {statement}
        for each in called:  # it grows
            for name in each.uses.reads | {attribute for _, attribute in each.uses.attributes}:
                definitions = {other for other in self._sources.get(name, []) if isinstance(other.node, Definition)}
                called += definitions - seen
                seen |= definitions
        return called

    def _other_names_for(self, names: set[str]) -> set[str]:
        held = {id(value) for name in filter(self._is_changeable, names) for value in self._values(name)}
        return {name for each in self._program.namespaces for name, value in each.items() if id(value) in held}

    def _values(self, name: str) -> list[object]:
        return [namespace[name] for namespace in self._program.namespaces if name in namespace]

    @cached_property
    def _own_classes(self) -> set[str]:
        return {each.node.name for each in self._program.statements if isinstance(each.node, ast.ClassDef)}

    def _is_changeable(self, name: str) -> bool:
        return any(
            not isinstance(value, ModuleType | FunctionType)
            and (hasattr(type(value), "__setitem__") or hasattr(value, "__dict__") or isinstance(value, set))
            for value in self._values(name)
            if not isinstance(value, type) or name in self._own_classes
        )

    def _is_own_module(self, name: str) -> bool:
        modules = [value for value in self._values(name) if isinstance(value, ModuleType)]
        return any(not self._programs.imports.is_outside(module.__name__) for module in modules)

    def _packages(self, needed: list[Statement]) -> list[str]:
        """An import whose failure would be caught is only tried, and need not be there."""
        packages = set()
        for statement in needed:
            for module, line in statement.uses.import_lines:
                package = module.partition(".")[0]
                is_only_tried = self._programs.runner.has_fallback_at(statement.cell.label, line)
                if not is_only_tried and self._programs.imports.is_outside(module):
                    packages.add(package)
        return sorted(packages)


def _shape(node: ast.stmt) -> str:
    """What a statement says, whatever its layout, comments, annotations and docstring. An import says nothing."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return ""
    if not isinstance(node, Definition):
        return ast.dump(node)
    body = [part for part in node.body if not (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant))]
    arguments = [] if isinstance(node, ast.ClassDef) else [argument.arg for argument in node.args.args]
    return repr((node.name, arguments, [*map(ast.dump, node.decorator_list), *map(_shape, body)]))
