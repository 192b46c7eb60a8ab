"""Finds the handout's cells in a student's program, however its cells were edited, merged, split or exported."""

import ast
import copy
import difflib
import re
from collections import Counter

from grader.formats.homework import MasterStep
from grader.formats.programs import Cell, Document
from grader.worker.loader.names import Definition
from grader.worker.loader.parsing import Broken
from grader.worker.loader.statements import Statement, statements_of

_OWNER_OF_CHECK = re.compile(r"^[\w.]*\.(?=check\()")  # `grader.check("q1")` marks the same place as `check("q1")`


def handout_statements(cells: list[str], path: str = "the handout") -> list[Statement]:
    """The number of each one's cell is an index in `cells`."""
    numbered = [Cell(path, index, source) for index, source in enumerate(cells)]
    return statements_of(Document(path, numbered, is_notebook=True))


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__")


def likeness(statement: Statement) -> str:
    """What stays the same when a hole is filled, or the code is formatted."""
    if isinstance(statement.node, Definition):
        return f"def {statement.node.name}"
    return _OWNER_OF_CHECK.sub("", re.sub(r"\s+", "", statement.text).replace("'", '"'))


def code_of(node: ast.stmt | Broken) -> str:
    """Without its docstrings, which a correction of the handout may change."""
    if isinstance(node, Broken):
        return node.message
    try:
        bare = copy.deepcopy(node)
        for part in ast.walk(bare):
            if isinstance(part, Definition) and ast.get_docstring(part) is not None:
                del part.body[0]
        return ast.dump(bare)
    except RecursionError:
        return f"the statement on line {node.lineno}"


class Placing:
    def __init__(self, statements: list[Statement], cells: list[str]) -> None:
        """`statements` are the student's, and `cells` the handout's."""
        self._statements = statements
        handout = handout_statements(cells)
        self._sizes = Counter(statement.cell.number for statement in handout)
        matcher = difflib.SequenceMatcher(None, [*map(likeness, handout)], [*map(likeness, statements)], False)
        # By the index of each statement that the student has kept, the handout's cell that it is from.
        self.origins = {
            ours + offset: handout[theirs + offset].cell.number or 0
            for theirs, ours, size in matcher.get_matching_blocks()
            for offset in range(size)
        }

    def copy_of(self, cell: int | None) -> list[int]:
        """The indices of the student's statements from this cell. A few that happen to be alike are no copy of it."""
        indices = [index for index, origin in self.origins.items() if origin == cell]
        return indices if 2 * len(indices) >= self._sizes[cell] else []

    def position(self, step: MasterStep) -> int:
        """How many of the student's statements come before it. Without a copy of its cell, as many as can."""
        statements = self._statements
        if step.after_cell is None or not statements:
            return len(statements)
        latest = min((index for index, cell in self.origins.items() if cell > step.after_cell), default=len(statements))
        if not (copy := self.copy_of(step.after_cell)):
            return latest
        position, last = copy[-1] + 1, statements[copy[-1]]
        while position < latest and last.document.is_notebook and statements[position].cell is last.cell:
            position += 1
        return position
