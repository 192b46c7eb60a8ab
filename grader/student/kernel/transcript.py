"""Writes what a kernel holds as a program, which a worker loads as it does any hand-in.

It starts from the objects under the tasks' names, and follows what they really hold and read. Code is written as
its source, with the defaults, closures and attributes that it has now, and data as its present value. A global
that cannot be written so, such as a lock, or whose value depends on this machine, is made anew by the statement
that last set it.
"""

import ast
import contextlib
import dataclasses
import itertools
import sys
from collections import namedtuple
from types import CellType, FunctionType, ModuleType
from typing import Any

from grader.formats.bundle import Bundle
from grader.formats.programs import Cell, Document, Effort, Standing
from grader.student.kernel import definitions
from grader.student.kernel.data import DataWriter
from grader.student.kernel.definitions import Replacements
from grader.student.kernel.history import Code, History, Namespace, SourceNode
from grader.student.kernel.machine import Machine
from grader.student.kernel.writing import CannotCopy, Global, PartialProgram
from grader.worker import bytecode
from grader.worker.loader import names
from grader.worker.loader.effort import effort_in
from grader.worker.loader.parsing import Broken, parse

KERNEL = "this kernel"  # the transcript's path

_MAKERS = (ast.Assign, ast.AnnAssign, ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


@dataclasses.dataclass
class Transcript:
    document: Document
    origins: list[Code | None]  # of each of its cells
    missed: list[str]  # the globals that are not in it, though an answer may read them


def transcribe(history: History, bundle: Bundle) -> Transcript:
    history.catch_up()
    writer = _Writer(history, bundle)
    writer.write_answers()
    cells: list[Cell] = []
    origins: list[Code | None] = []
    for is_ours, group in itertools.groupby(writer.draft.pieces, lambda piece: not piece.origin and not piece.module):
        pieces = list(group)
        for source, origin, module in [("\n".join(each.source for each in pieces), None, "")] if is_ours else pieces:
            cells.append(Cell(KERNEL, len(cells) + 1, source, module))
            origins.append(origin)
    return Transcript(Document(KERNEL, cells, standing=Standing.LIVE, is_notebook=True), origins, writer.missed())


class _Writer:
    def __init__(self, history: History, bundle: Bundle) -> None:
        self._history, self._homes, self._main = history, bundle.homes, history.namespace
        self.draft = PartialProgram()
        course = {name.partition(".")[0] for name in bundle.modules}
        self._machine = Machine(history, bundle.runtime, course)
        self._data = DataWriter(self.draft, history, self._machine, self._expression)
        self._classes_begun: set[int] = set()

    def write_answers(self) -> None:
        self._want(self._main, {task for task in self._homes if callable(self._main.get(task))})
        self._settle_what_is_wanted()
        self.draft.limits = (sys.maxsize, sys.maxsize)
        for name, namespace in (self.draft.borrowed | self.draft.wanted).items():
            if expression := self.draft.settled.get(name):
                self._set_finally(namespace, name.name, expression)
            elif name in self.draft.borrowed:
                self.draft.write(f"{self._expression(vars)}({self._owner(namespace)}).pop({name.name!r}, None)")

    def missed(self) -> list[str]:
        unsettled = [name for name, expression in self.draft.settled.items() if expression is None]
        return sorted(name.name for name in unsettled if name.name in self.draft.wanted[name])

    def _is_stub(self, value: Any) -> bool:
        is_code = type(value) is FunctionType or issubclass(type(value), type)
        return is_code and value.__name__ in self._homes and effort_in(value, value.__name__, None) == Effort.STUB

    # Globals

    def _want(self, namespace: Namespace, wanted: set[str]) -> None:
        for name in sorted(wanted):
            if namespace is self._main and name in self._homes and self._is_stub(namespace.get(name)):
                continue  # the loader puts the answer from another file there, as it does in a saved notebook
            is_ipythons = name in namespace and self._history.hidden.get(name, self) is namespace[name]
            if not is_ipythons and (name == "__file__" or not name.startswith("__")):
                self.draft.wanted.setdefault(Global(id(namespace), name), namespace)

    def _settle_what_is_wanted(self) -> None:
        """Each thing that is written may read further globals, and further attributes of a module."""
        written = -1
        while written < len(self.draft.pieces) + len(self.draft.settled):
            written = len(self.draft.pieces) + len(self.draft.settled)
            for module in list(self.draft.modules.values()):
                self._reach_into(module)
            for name in [name for name in self.draft.wanted if name not in self.draft.settled]:
                self._settle(self.draft.wanted[name], name.name)

    def _reach_into(self, module: ModuleType) -> None:
        attributes = self.draft.words & vars(module).keys()
        if self._history.is_own(vars(module)):
            self._want(vars(module), attributes)
            return
        for name in sorted(attributes):  # as after `import scipy.stats`
            part = sys.modules.get(f"{module.__name__}.{name}")
            if isinstance(part, ModuleType) and id(part) not in self.draft.variables:
                with self.draft.attempt():
                    self._expression(part)

    def _settle(self, namespace: Namespace, name: str) -> str | None:
        """An expression for what the global holds. It is None if it holds nothing, or nothing that can be written."""
        key = Global(id(namespace), name)
        self._want(namespace, {name})
        if key in self.draft.wanted and key not in self.draft.settled:
            self.draft.settled[key] = None
            with self.draft.attempt():
                if name in namespace and not self._machine.has_decided(name, namespace):
                    expression = self._expression(namespace[name])
                    self.draft.settled[key] = self.draft.assign(expression) if len(expression) > 80 else expression
            if name in namespace and self.draft.settled[key] is None:
                with self.draft.attempt():
                    expression = self._made_anew(namespace, name)
                    self.draft.settled[key] = expression
        return self.draft.settled.get(key)

    def _made_anew(self, namespace: Namespace, name: str) -> str:
        if attempt := self._machine.import_attempt_behind(name, namespace):
            self._run(attempt, {}, namespace, keeping=name)
            return self.draft.assign(f"{self._expression(vars)}({self._owner(namespace)}).get({name!r})")
        value = namespace[name]
        makers = []
        for maker in self._history.makers_of(name, namespace):
            makers.append(maker)
            if not isinstance(maker.node, ast.Assign) or name not in names.uses_of(maker.node).reads:
                break  # otherwise it builds on the one before, as in `env = Wrapper(env)`
        if not makers or not isinstance(makers[-1].node, _MAKERS):
            raise CannotCopy
        for maker in reversed(makers):
            replacements: Replacements = {}
            for function in definitions.functions_in(value) if isinstance(maker.node, ast.FunctionDef) else []:
                if not definitions.is_source_of(maker.node, function):
                    raise CannotCopy
                replacements = self._replacing(definitions.defaults_of(maker.node, function), namespace)
            self._run(definitions.under_its_conditions(maker, name), replacements, namespace, keeping=name)
        if isinstance(value, int | float | str):  # another global may hold the very same object by chance
            return self.draft.assign(self._variable(namespace, name))
        variable = self.draft.keep(value, self._variable(namespace, name))
        for kind, function in vars(value).get("registry", {}).items() if isinstance(value, FunctionType) else []:
            if kind is not object:  # it is a singledispatch function
                self.draft.write(f"{variable}.register({self._expression(kind)}, {self._expression(function)})")
        return variable

    def _owner(self, namespace: Namespace) -> str:
        """The variable of the module that stands for this namespace. It is empty for the notebook's own."""
        if namespace is self._main:
            return ""
        if id(namespace) not in self.draft.variables:
            make, modules = self._expression(ModuleType), f"{self._expression(sys)}.modules"
            variable = self.draft.keep(namespace, f"{make}({self.draft.new_name()!r})")
            self.draft.write(f"{modules}[{variable!r}] = {variable}")
            self.draft.write("pass", module=variable)  # which tells the loader that it is the student's
        return self.draft.variables[id(namespace)][1]

    def _variable(self, namespace: Namespace, name: str) -> str:
        return f"{self._owner(namespace)}.{name}".lstrip(".")

    def _set_finally(self, namespace: Namespace, name: str, expression: str) -> None:
        """Feedback may point at the statement that sets a task's name, so that gets the student's line."""
        maker = next(self._history.makers_of(name, namespace), None) if name in self._homes else None
        lines_above = "\n" * (maker.node.lineno - 1) if maker else ""
        self.draft.write(f"{lines_above}{self._variable(namespace, name)} = {expression}", maker and maker.code)

    def _run(self, passage: SourceNode, replacements: Replacements, namespace: Namespace, keeping: str) -> None:
        """Write a statement of the student's that sets the global `keeping`, after those that it needs to run."""
        source = definitions.as_statement(passage, replacements)
        valid = [node for node in parse(source) if not isinstance(node, Broken)]
        compiled = definitions.compile_quietly(ast.Module(valid, []))
        self.draft.words |= bytecode.words_in(compiled)
        read = bytecode.names_loaded(compiled)
        is_a_definition = isinstance(passage.node, names.Definition)
        is_a_try = isinstance(passage.node, ast.Try)
        at_once = bytecode.names_loaded(compiled, ("LOAD_NAME",)) if is_a_definition else read
        needed = self._with_what_they_read(namespace, at_once | _names_in_fields(passage.node))
        for name in {keeping} | (bytecode.names_loaded(compiled, ("STORE_NAME",)) if is_a_try else set()):
            needed.pop(Global(id(namespace), name), None)
        expressions = {key: self._settle(home, key.name) for key, home in needed.items()}
        for key, expression in expressions.items():
            if expression:
                self.draft.borrowed[key] = needed[key]
                self.draft.write(f"{self._variable(needed[key], key.name)} = {expression}")
        self._want(namespace, read)
        self.draft.write(source, passage.code, self._owner(namespace))
        self.draft.borrowed |= {Global(id(namespace), name): namespace for name in names.bound_by(passage.node)}

    def _with_what_they_read(self, namespace: Namespace, wanted: set[str]) -> dict[Global, Namespace]:
        """These globals, and those that the student's functions and classes among them read when they are called."""
        found: dict[Global, Namespace] = {}
        waiting = [(namespace, name) for name in sorted(wanted)]
        for home, name in waiting:  # it grows
            if name not in home or Global(id(home), name) in found:
                continue
            found[Global(id(home), name)] = home
            value = home[name]
            if isinstance(value, ModuleType) and self._history.is_own(vars(value)):
                waiting += [(vars(value), each) for each in sorted(self.draft.words & vars(value).keys())]
            classes = (value if isinstance(value, type) else type(value)).__mro__
            for member in [value, *(member for each in classes for member in vars(each).values())]:
                for function in definitions.functions_in(member):
                    if self._history.is_own(function.__globals__):
                        read = bytecode.names_loaded(function.__code__)
                        waiting += [(function.__globals__, each) for each in sorted(read)]
        return found

    def _replacing(self, values: list[tuple[ast.expr, Any]], namespace: Namespace) -> Replacements:
        """Have each expression give the value that it gave then. One whose value cannot be written stays."""
        replacements = {}
        for node, value in values:
            if not (isinstance(node, ast.Constant) and type(node.value) is type(value) and node.value == value):
                with self.draft.attempt():
                    name = self.draft.assign(self._expression(value))
                    if namespace is not self._main:
                        self.draft.write(f"{self._variable(namespace, name)} = {name}")
                    replacements[node] = name
        return replacements

    # Values

    def _expression(self, value: Any) -> str:
        """Raises CannotCopy."""
        if literal := self._data.literal(value):
            return literal
        if id(value) in self.draft.variables:
            return self.draft.variables[id(value)][1]
        kind = type(value)
        if issubclass(kind, ModuleType):
            self.draft.modules[id(value)] = value
            return self._owner(vars(value)) if self._history.is_own(vars(value)) else self._data.import_module(value)
        if self._is_stub(value):  # in a hand-in, it gives way to the answer in another file
            return self._data.import_from(self._homes[value.__name__], value.__name__, value)
        if imported := self._data.imported(value):
            return imported
        if kind is FunctionType:
            return self._function(value)
        if issubclass(kind, type):
            return self._class(value)
        if kind in (staticmethod, classmethod):
            return f"{self._expression(kind)}({self._expression(value.__func__)})"
        if kind is property:
            return f"{self._expression(kind)}{self._expression((value.fget, value.fset, value.fdel))}"
        return self._data.instance(value)

    def _function(self, function: FunctionType) -> str:
        namespace, code = function.__globals__, function.__code__
        passage = definitions.of_function(function, self._history) if self._history.is_own(namespace) else None
        if passage is None:
            raise CannotCopy
        node = passage.node
        if code.co_freevars or isinstance(node, ast.Lambda):
            variable = self._closure(function, passage)
        else:
            blanks = dict.fromkeys(filter(None, [*node.args.defaults, *node.args.kw_defaults]), "None")
            source = definitions.as_statement(passage, blanks, is_decorated=False)
            self.draft.write(source, passage.code, self._owner(namespace))
            self.draft.borrowed[Global(id(namespace), node.name)] = namespace
            variable = self.draft.keep(function, self._variable(namespace, node.name))
        attributes: dict[str, Any] = {"__defaults__": function.__defaults__, "__kwdefaults__": function.__kwdefaults__}
        attributes |= {"__name__": function.__name__} if function.__name__ != code.co_name else {}
        for name, value in (attributes | vars(function)).items():
            if value is not None or name in vars(function):
                self.draft.write(f"{variable}.{name} = {self._expression(value)}")
        self._want(namespace, bytecode.names_loaded(code))
        self.draft.words |= bytecode.words_in(code)
        return variable

    def _closure(self, function: FunctionType, passage: SourceNode) -> str:
        """Its code is taken from inside a function that is never called, and given the cells that it has now."""
        namespace, cells = function.__globals__, function.__closure__ or ()
        new_cells = [cell for cell in cells if id(cell) not in self.draft.variables]
        for cell in new_cells:
            self.draft.keep(cell, f"{self._expression(CellType)}()")
        make, module = self._expression(FunctionType), self._owner(namespace)
        name = self.draft.new_name()
        self.draft.write(definitions.as_maker(passage, name, function.__code__.co_freevars), passage.code, module)
        maker = self._variable(namespace, name)
        code = f"[each for each in {maker}.__code__.co_consts if each.__class__ is {maker}.__code__.__class__][-1]"
        renamed = f"{code}.replace(co_name={function.__code__.co_name!r})"
        variable = self.draft.keep(
            function, f"{make}({renamed}, {maker}.__globals__, None, None, {self._expression(cells)})"
        )
        for cell in new_cells:
            with contextlib.suppress(ValueError):  # it is empty
                self.draft.write(f"{self._expression(cell)}.cell_contents = {self._expression(cell.cell_contents)}")
        return variable

    def _class(self, kind: type) -> str:
        namespace = definitions.home_of(kind, self._history)
        if id(kind) in self._classes_begun or not self._history.is_own(namespace):
            raise CannotCopy
        passage = definitions.of_class(kind, namespace, self._history)
        if passage is None and kind.__bases__ == (tuple,) and hasattr(kind, "_fields"):
            layout = self._expression((kind.__name__, kind._fields))
            defaults = self._expression(tuple(vars(kind)["_field_defaults"].values()))
            return self.draft.keep(kind, f"{self._expression(namedtuple)}(*{layout}, defaults={defaults})")
        if passage is None:
            raise CannotCopy
        node = passage.node
        self._classes_begun.add(id(kind))
        try:
            replacements = self._replacing(definitions.values_in(node, kind), namespace)
            self._run(passage, replacements, namespace, keeping=node.name)
        finally:
            self._classes_begun.remove(id(kind))
        variable = self.draft.keep(kind, self._variable(namespace, node.name))
        for name, value in definitions.members_to_set(node, kind):
            with self.draft.attempt():
                self.draft.write(f"{variable}.{name} = {self._expression(value)}")
        for name in definitions.members_deleted(node, kind):
            self.draft.write(f"if {name!r} in {variable}.__dict__: del {variable}.{name}")
        return variable


def _names_in_fields(node: ast.stmt) -> set[str]:
    """A dataclass looks up `ClassVar` and `InitVar`, though annotations are never evaluated."""
    fields = [part for part in node.body if isinstance(part, ast.AnnAssign)] if isinstance(node, ast.ClassDef) else []
    found = {each.id for part in fields for each in ast.walk(part.annotation) if isinstance(each, ast.Name)}
    return found & {"ClassVar", "InitVar", "KW_ONLY", "typing", "dataclasses"}
