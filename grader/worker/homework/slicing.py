"""Works out from names alone which parts of a program a test or an example depends on.

Those get all the time that they need. Every other statement still runs, but only on the loader's small budget.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from grader.worker.loader.names import Definition, bound_by, uses_of
from grader.worker.loader.parsing import Broken
from grader.worker.loader.statements import Statement

_SET_FOR_SURE = Definition | ast.Assign | ast.Import | ast.ImportFrom


@dataclass(eq=False)
class Dependencies:
    """One top-level statement, or all of a step, and what it does with global names."""

    reads: set[str] = field(default_factory=set)  # before it has set them itself
    binds: set[str] = field(default_factory=set)
    replaces: set[str] = field(default_factory=set)  # those of `binds` whose earlier value is surely gone
    objects: set[str] = field(default_factory=set)  # those of `binds` that a call could change
    writes: set[str] = field(default_factory=set)
    handles: set[str] = field(default_factory=set)
    is_definition: bool = False  # then what it reads and changes, it does when it is called
    is_import: bool = False

    @classmethod
    def of(cls, statements: Sequence[Statement]) -> "Dependencies":
        piece = cls()
        for statement in statements:
            for each in statement.walk():
                piece.reads |= _reads_of(each) - piece.replaces
                piece.binds |= each.binds
                piece.objects |= each.binds if _makes_objects(each.node) else set()
                piece.writes |= each.uses.writes
                piece.handles |= each.uses.handles
            if isinstance(statement.node, ast.AugAssign):
                piece.reads |= statement.binds - piece.replaces
            elif isinstance(statement.node, _SET_FOR_SURE):
                piece.replaces |= statement.binds
        piece.is_definition = all(isinstance(each.node, Definition | Broken) for each in statements)
        piece.is_import = all(isinstance(each.node, ast.Import | ast.ImportFrom) for each in statements)
        return piece


def _makes_objects(node: ast.stmt | Broken) -> bool:
    """Rather than modules, functions, or numbers and the like."""
    if isinstance(node, ast.Assign):
        return not isinstance(node.value, ast.Constant)
    return not isinstance(node, Definition | Broken | ast.Import | ast.ImportFrom)


def _reads_of(statement: Statement) -> set[str]:
    """A loop does not need an earlier value of what each of its rounds sets before it reads it."""
    try:
        return _reads_in_order([statement.node]) if isinstance(statement.node, ast.For) else statement.uses.reads
    except RecursionError:
        return statement.uses.reads


def _reads_in_order(nodes: list[ast.stmt]) -> set[str]:
    reads, already_set = set[str](), set[str]()
    for node in nodes:
        if isinstance(node, ast.For) and not node.orelse:
            counters = bound_by(ast.Expr(node.target))
            own = uses_of(ast.Expr(node.iter)).reads | (_reads_in_order(node.body) - counters)
        else:
            parts = [part for part in ast.walk(node) if isinstance(part, ast.Name | ast.AugAssign)]
            own = {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)}
            own = own.union(*(bound_by(part) for part in parts if isinstance(part, ast.AugAssign)))
        reads |= own - already_set
        already_set |= bound_by(node) if isinstance(node, ast.Assign) else set()
    return reads


class Slicer:
    def __init__(self, pieces: list[Dependencies]) -> None:
        """`pieces` are in the order in which they run."""
        self._pieces = pieces
        self._binders: dict[str, list[Dependencies]] = defaultdict(list)
        for piece in pieces:
            for name in piece.binds:
                self._binders[name].append(piece)
        self._variables = {name for piece in pieces for name in piece.objects | piece.writes}
        self._called: dict[Dependencies, list[Dependencies]] = {}

    def needed_by(self, targets: Iterable[Dependencies]) -> set[Dependencies]:
        """The targets, and each earlier piece that sets or may change what one of them reads."""
        needed, wanted = set(targets), set[str]()
        for piece in reversed(self._pieces):
            if piece in needed or not wanted.isdisjoint(self._effects(piece)):
                needed.add(piece)
                wanted -= piece.replaces
                wanted |= self.read_by(piece)
        return needed

    def read_by(self, piece: Dependencies) -> set[str]:
        """With the names that the functions which it may call read."""
        return piece.reads.union(*(each.reads for each in self._may_call(piece)))

    def _effects(self, piece: Dependencies) -> set[str]:
        if piece.is_definition:
            return piece.binds
        doers = [piece, *self._may_call(piece)]
        handled = {name for each in doers for name in each.handles} & self._variables
        return piece.binds.union(handled, *(each.writes for each in doers))

    def _may_call(self, piece: Dependencies) -> list[Dependencies]:
        """The definitions behind the names that it reads, such as the class of an agent that it trains."""
        if piece not in self._called:
            reached, seen = [piece], {piece}
            for each in reached:  # it grows
                binders = {binder for name in each.reads for binder in self._binders.get(name, [])} - seen
                reached += binders
                seen |= binders
            self._called[piece] = [each for each in reached[1:] if each.is_definition]
        return self._called[piece]
