"""The program's own text. It is used to choose the line to point at, and to tell what a line that never ran would do."""

import ast
import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from grader.formats.programs import Cell
from grader.formats.tape import NOWHERE, Tape

_WRITES_WEIGHTS = r"load_state_dict|\.(copy|lerp|mul|add)_\(|_foreach_|\.data(\[.*\])? *[-+*]?= |polyak"
_ONLY_REPORTS = re.compile(r"^(print|logg|writer|wandb)")


class Written(NamedTuple):
    """A statement, where it stands."""

    file: str
    node: ast.stmt
    around: tuple[ast.stmt, ...]  # from the outermost inwards

    @property
    def head(self) -> ast.AST:
        """All of a simple statement, and the test of a compound one."""
        return getattr(self.node, "test", None) or getattr(self.node, "iter", None) or self.node

    @property
    def is_simple(self) -> bool:
        return not hasattr(self.node, "body")

    @property
    def function(self) -> ast.stmt | None:
        return next((each for each in reversed(self.around) if isinstance(each, ast.FunctionDef)), None)


class Source:
    def __init__(self, tape: Tape, cells: Mapping[str, Cell]) -> None:
        """`cells` are the program's scripts and cells, by their labels."""
        self._tape, self.cells = tape, cells
        self._places = {place: number for number, place in enumerate(tape.places)}
        self.statements = [each for file in dict.fromkeys(file for file, _ in tape.places) for each in self._parse(file)]

    def _parse(self, file: str) -> Iterator[Written]:
        def inside(node: ast.AST, around: tuple[ast.stmt, ...]) -> Iterator[Written]:
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.stmt):
                    yield Written(file, child, around)
                    yield from inside(child, (*around, child))
                elif isinstance(child, ast.ExceptHandler):
                    yield from inside(child, around)

        if file in self.cells:
            with contextlib.suppress(SyntaxError, ValueError, RecursionError):
                yield from inside(ast.parse(re.sub(r"(?m)^([ \t]*)[%!].*", r"\1pass", self.cells[file].source)), ())

    def place_of(self, statement: Written | None) -> int:
        return self._places.get((statement.file, statement.node.lineno), NOWHERE) if statement else NOWHERE

    def at(self, place: int) -> Written | None:
        file, line = self._tape.places[place] if place != NOWHERE else ("", 0)
        holders = (each for each in reversed(self.statements) if each.file == file)
        return next((each for each in holders if each.node.lineno <= line <= (each.node.end_lineno or 0)), None)

    def last_run(self, statement: Written) -> int:
        return self._tape.last_run.get(self.place_of(statement), NOWHERE)

    def beside(self, place: int) -> list[Written]:
        """The statements of the function that holds this place, in order."""
        held = self.at(place)
        return [each for each in self.statements if held and (each.file, each.function) == (held.file, held.function)]

    def mentions_in_arithmetic(self, pattern: str) -> bool:
        sums = (node for each in self.statements if each.is_simple for node in ast.walk(each.node))
        return any(re.search(pattern, ast.unparse(node)) for node in sums if isinstance(node, ast.BinOp))

    # What `env.step` returns, and what becomes of it.

    def returned_by(self, step_place: int, position: int) -> set[str]:
        """The names for one of the five things that the step at this place returns, and for what is made of it."""
        match self.at(step_place):
            case Written(node=ast.Assign(targets=[ast.Tuple(elts=parts)])) if len(parts) == 5:
                names = _names_in(parts[position]) - {"_"}
            case _:
                return set()
        for each in self.beside(step_place):
            if isinstance(each.node, ast.Assign) and position >= 2 and _is_a_flag(each.node.value, names):
                names |= {target.id for target in each.node.targets if isinstance(target, ast.Name)}
        return names

    def storing(self, step_place: int, position: int, mixed_with: int | None = None) -> int:
        """The first statement after the step that keeps what it returned at this position."""
        for each, values in self._stores_after(step_place):
            names = self.returned_by(step_place, position)
            others = names if mixed_with is None else self.returned_by(step_place, mixed_with)
            if any(_names_in(value) & names and _names_in(value) & others for value in values):
                return self.place_of(each)
        return NOWHERE

    def stores_alone(self, step_place: int, position: int, without: int) -> bool:
        names, others = self.returned_by(step_place, position), self.returned_by(step_place, without)
        values = (value for _, values in self._stores_after(step_place) for value in values)
        return any(_names_in(value) & names and not _names_in(value) & others for value in values)

    def _stores_after(self, step_place: int) -> Iterator[tuple[Written, list[ast.expr]]]:
        line = self._tape.places[step_place][1] if step_place != NOWHERE else 0
        for each in self.beside(step_place):
            if each.node.lineno > line and each.is_simple and not _ONLY_REPORTS.match(ast.unparse(each.node)):
                match each.node:
                    case ast.Expr(ast.Call() as call):
                        yield each, _leaves([*call.args, *(keyword.value for keyword in call.keywords)])
                    case ast.Assign(targets=[target], value=value) if _is_a_slot(target):
                        yield each, _leaves([value])

    def deciding_on_a_reset(self, step_place: int) -> int:
        """The test that looks at the step's flags, and then resets or leaves the episode's loop."""
        flags = self.returned_by(step_place, 2) | self.returned_by(step_place, 3)
        for each in self.beside(step_place):
            ends = isinstance(each.node, ast.If) and re.search(r"\breset\b|\bbreak\b", ast.unparse(each.node))
            if (ends or isinstance(each.node, ast.While)) and _names_in(each.head) & flags:
                return self.place_of(each)
        return NOWHERE

    def drawing(self, since: int) -> int:
        """The statement that draws a batch's indices."""
        running = (each for each in self.statements if each.is_simple and self.last_run(each) > since)
        drawing = [each for each in running if re.search(r"(randint|integers|choices?)\(.*(batch|size|, n\b)", ast.unparse(each.node), re.I)]
        return self.place_of(drawing[0] if drawing else None)

    # The statements that change weights.

    def copying(self, is_update: bool = False) -> list[Written]:
        """With `is_update`, only those that write into a network that exists."""
        pattern = _WRITES_WEIGHTS if is_update else f"{_WRITES_WEIGHTS}|deepcopy"
        return self._matching(pattern)

    def _matching(self, pattern: str) -> list[Written]:
        return [each for each in self.statements if each.is_simple and re.search(pattern, ast.unparse(each.node))]

    def building_a_target(self) -> int:
        return self.place_of(next(iter(self._matching(r"(?i)^[\w., ]*targ[\w., ]* = .*\(")), None))

    def building_an_optimiser(self, otherwise: int) -> int:
        built = [each for each in self._matching(r"\b(Adam\w*|SGD|RMSprop|Adagrad)\(") if self.last_run(each) != NOWHERE]
        return self.place_of(max(built, key=self.last_run)) if built else otherwise

    def may_yet_copy(self, since: int) -> bool:
        """Whether a branch that has not been taken since that time, though its test has been made, would copy weights."""
        copying = self.copying()
        for _ in range(4):  # through so many calls of the program's own functions
            functions = {each.function.name for each in copying if isinstance(each.function, ast.FunctionDef)}
            callers = [each for each in self.statements if each.is_simple and _names_in(each.node) & functions]
            copying += [each for each in callers if each not in copying]
        return any(self.last_run(each) <= since and self._is_within_reach(each, since) for each in copying)

    def _is_within_reach(self, statement: Written, since: int) -> bool:
        """Whether it is in a block that has been running since then, or in a function that has been leaving early."""
        blocks = [block for block in statement.around if isinstance(block, ast.If | ast.For | ast.While)]
        if any(self.last_run(Written(statement.file, block, ())) > since for block in blocks):
            return True
        others = self.beside(self.place_of(statement))
        return any(isinstance(other.node, ast.Return) and self.last_run(other) > since for other in others)


def _names_in(node: ast.AST) -> set[str]:
    parts = list(ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    return names | {part.attr for part in parts if isinstance(part, ast.Attribute)}


def _is_a_flag(value: ast.expr, flags: set[str]) -> bool:
    return bool(_names_in(value) & flags) and len(_names_in(value) - flags) <= 4


def _is_a_slot(target: ast.expr) -> bool:
    return any(isinstance(part, ast.Subscript) for part in ast.walk(target))


def _leaves(values: list[ast.expr]) -> list[ast.expr]:
    """The fields, where several are packed in a tuple or in a call of a record's class."""
    leaves = []
    for value in values:
        parts = getattr(value, "elts", None) or getattr(value, "args", None) or []
        leaves += _leaves(parts) if len(parts) > 2 or isinstance(value, ast.Tuple) else [value]
    return leaves
