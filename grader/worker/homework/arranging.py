"""Puts a notebook's statements in an order in which its author could have run them.

People answer in a new cell further down, and move cells about. A master's tests stand at their own places, so an answer
and what it needs must be there by then. A notebook that is in the handout's order stays as it is.
"""

import ast
from collections.abc import Iterator

from grader.formats.homework import Homework
from grader.worker.homework.placing import Placing, code_of, handout_statements
from grader.worker.loader.names import Definition
from grader.worker.loader.parsing import Broken
from grader.worker.loader.statements import Statement

_MOVABLE = Definition | ast.Import | ast.ImportFrom | ast.Assign


def arranged(statements: list[Statement], homework: Homework, fills_gaps: bool) -> list[Statement]:
    """With `fills_gaps`, a class that is missing or broken gets the handout's, so that its methods can be lent."""
    handout = handout_statements(homework.cells)
    for name in dict.fromkeys(hole.root for hole in homework.holes if not hole.file):
        stubs = [each for each in handout if name in each.binds]
        if len(stubs) == 1:
            statements = _with_answer_for_stub(statements, name, stubs[0])
            if fills_gaps and isinstance(stubs[0].node, ast.ClassDef):
                statements = _with_class(statements, name, stubs[0], homework.cells)
    return _NeedsFirst(statements, Placing(statements, homework.cells)).order


def _with_answer_for_stub(statements: list[Statement], name: str, stub: Statement) -> list[Statement]:
    """Once there is an answer, no untouched stub counts. An answer that comes after one takes its place."""
    binders = [each for each in statements if name in each.binds and isinstance(each.node, _MOVABLE)]
    untouched = [each for each in binders if code_of(each.node) == code_of(stub.node)]
    answers = [each for each in binders if each not in untouched]
    if not answers:
        return statements
    if binders[0] not in untouched:
        return [each for each in statements if each not in untouched]
    # A later definition corrects an earlier one, but a later value of a variable is more likely an experiment's.
    moved = answers if isinstance(stub.node, Definition) else answers[:1]
    place = statements.index(binders[0])
    others = [each for each in statements[place:] if each not in moved and each not in untouched]
    return [*statements[:place], *moved, *others]


def _with_class(statements: list[Statement], name: str, stub: Statement, cells: list[str]) -> list[Statement]:
    binders = [top for top in statements if any(name in each.binds for each in top.walk())]
    if not all(isinstance(each.node, Broken) for each in binders):
        return statements
    origins = Placing(statements, cells).origins
    later = (index for index, cell in origins.items() if cell >= (stub.cell.number or 0))
    place = statements.index(binders[0]) if binders else min(later, default=len(statements))
    return [*statements[:place], stub, *statements[place:]]


class _NeedsFirst:
    """A statement that needs a name which only a later one sets is preceded by that one."""

    def __init__(self, statements: list[Statement], placing: Placing) -> None:
        self.order: list[Statement] = []
        self._in_place = {statements[index] for index in placing.origins}
        self._taken: set[Statement] = set()
        self._bound: dict[str, Statement] = {}
        self._first_binders = {name: each for each in reversed(statements) for name in _names_set_by(each)}
        for statement in statements:
            self._take(statement)

    def _take(self, statement: Statement) -> None:
        if statement in self._taken:
            return
        self._taken.add(statement)
        for name in sorted(_read_at_once(statement)):
            self._bring(name)
        if not isinstance(statement.node, Definition):
            self._bring_what_its_calls_need(statement)
        self.order.append(statement)
        self._bound.update(dict.fromkeys(_names_set_by(statement), statement))

    def _bring(self, name: str) -> None:
        binder = self._first_binders.get(name)
        if binder and name not in self._bound and isinstance(binder.node, _MOVABLE):
            self._take(binder)

    def _bring_what_its_calls_need(self, statement: Statement) -> None:
        """It may never make those calls. So nothing moves that stands where the handout has it, or that does work."""
        names = sorted(statement.uses.reads)
        for name in names:  # it grows
            binder = self._first_binders.get(name)
            if binder and binder not in self._in_place and not _does_work(binder):
                self._bring(name)
            if name in self._bound:
                names += sorted(self._bound[name].uses.reads.difference(names))


def _names_set_by(statement: Statement) -> Iterator[str]:
    return (name for each in statement.walk() for name in each.binds)


def _does_work(statement: Statement) -> bool:
    node = statement.node
    return isinstance(node, ast.Assign) and any(isinstance(part, ast.Call) for part in ast.walk(node))


def _read_at_once(statement: Statement) -> set[str]:
    """The global names that it reads when it is run, and not only when a function of it is called."""
    waiting: list[ast.AST] = [] if isinstance(statement.node, Broken) else [statement.node]
    for node in waiting:  # it grows
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            waiting += [*getattr(node, "decorator_list", []), *node.args.defaults]
        else:
            waiting += ast.iter_child_nodes(node)
    stored = {node.id for node in waiting if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    return {node.id for node in waiting if isinstance(node, ast.Name)} - stored
