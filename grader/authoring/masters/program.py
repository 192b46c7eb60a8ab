"""A master's solved code as statements: where its holes are, and which of them a piece of code can reach."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from grader.authoring.masters.markers import MarkedText, Solution
from grader.authoring.masters.model import Case, HandoutCell, Master
from grader.formats.points import Points, added
from grader.worker.homework.placing import handout_statements
from grader.worker.homework.slicing import Dependencies, Slicer
from grader.worker.loader.names import Definition, bound_by, uses_of
from grader.worker.loader.parsing import Broken
from grader.worker.loader.statements import Statement

Function = ast.FunctionDef | ast.AsyncFunctionDef
_CALLED_WITHOUT_ITS_NAME = re.compile(r"__\w+__|forward")


@dataclass(eq=False)
class TopLevel:
    """One top-level statement of the notebook or of a module."""

    statement: Statement
    node: ast.stmt
    text: MarkedText
    cell: HandoutCell | None
    file: str  # empty in the notebook

    @cached_property
    def piece(self) -> Dependencies:
        return Dependencies.of([self.statement])

    def solutions_in(self, node: ast.stmt) -> list[Solution]:
        """A marker after a body's last statement still belongs to it."""
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        return [each for each in self.text.solutions if each.lines[0] <= lines[-1] and lines[0] <= each.lines[-1]]

    def is_withheld(self, node: ast.stmt) -> bool:
        """Whether its first line is."""
        return any(node.lineno in each.lines for each in self.text.solutions)


@dataclass(eq=False)
class MarkedHole:
    name: str
    tops: list[TopLevel]  # only a statement may have several
    nodes: list[ast.stmt]
    solutions: list[Solution]
    variables: list[str] = field(default_factory=list)  # that a statement sets, and that the handout names
    module: str = ""  # the name under which its file is imported

    @property
    def top(self) -> TopLevel:
        return self.tops[0]

    @property
    def function(self) -> Function | None:
        return self.nodes[0] if isinstance(self.nodes[0], Function) else None

    @property
    def points(self) -> Points | None:
        stated = [each.points for each in self.solutions if each.points is not None]
        return added(stated) if stated else None

    @property
    def where(self) -> str:
        return self.top.cell.where if self.top.cell else self.top.file

    def withheld(self) -> Iterator[ast.stmt]:
        """The outermost statements of its solution."""

        def within(node: ast.AST) -> Iterator[ast.stmt]:
            if isinstance(node, ast.stmt) and node is not self.function and self.top.is_withheld(node):
                yield node
            else:
                yield from (found for child in ast.iter_child_nodes(node) for found in within(child))

        return (found for node in self.nodes for found in within(node))


def words_in(nodes: Iterable[ast.AST]) -> set[str]:
    """Every name and attribute."""
    parts = [part for node in nodes for part in ast.walk(node)]
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    names |= {part.name.rpartition(".")[2] for part in parts if isinstance(part, ast.alias)}
    return names | {part.attr for part in parts if isinstance(part, ast.Attribute)}


def nodes_of(source: str) -> list[ast.stmt]:
    return [each.node for each in handout_statements([source]) if not isinstance(each.node, Broken)]


def with_what_they_use(nodes: list[ast.stmt], among: list[ast.stmt]) -> str:
    """The code of `nodes`, after each statement of `among` that they depend on. A parameter may name a fixture."""
    found: list[ast.stmt] = []
    while True:
        parts = [part for node in [*found, *nodes] for part in ast.walk(node)]
        words = {part.id for part in parts if isinstance(part, ast.Name)}
        words |= {part.arg for part in parts if isinstance(part, ast.arg)}
        needed = [node for node in among if not words.isdisjoint(_names_set_by(node))]
        if len(needed) == len(found):
            return "\n".join(map(ast.unparse, [*found, *nodes]))
        found = needed


def _names_set_by(node: ast.stmt) -> set[str]:
    """Or changed, as `agent` is by `agent.learn()`."""
    if isinstance(node, Definition | ast.Import | ast.ImportFrom):
        return bound_by(node)
    return bound_by(node) | uses_of(node).writes | uses_of(node).handles


class MasterProgram:
    def __init__(self, master: Master) -> None:
        self._master = master
        sources: list[tuple[MarkedText, HandoutCell | None, str]] = [
            (text, None, file) for file, text in master.modules.items()
        ]
        sources += [(cell.text, cell, "") for cell in master.code_cells]
        self.tops = [
            TopLevel(statement, statement.node, text, cell, file)
            for text, cell, file in sources
            for statement in handout_statements([text.solved])
            if not isinstance(statement.node, Broken)
        ]
        self._public_words = set(re.findall(r"\w+", "\n".join([master.handed_out, *(c.source for c in master.cases)])))
        self.holes: dict[str, MarkedHole] = {}
        self.helpers: list[TopLevel] = []  # definitions and imports that only solutions know of
        modules = {file: master.module_name(file) for file, text in master.modules.items() if text.solutions}
        for hole in self._marked_holes():
            if earlier := self.holes.get(hole.name):
                master.notes.append(
                    f"{hole.name} has a solution in {earlier.where} and in {hole.where}. Only the later one can "
                    "have a score of its own."
                )
            hole.module = modules.get(hole.top.file, "")
            self.holes[hole.name] = hole

    def _marked_holes(self) -> Iterator[MarkedHole]:
        statements: list[MarkedHole] = []
        for top in self.tops:
            node, solutions = top.node, top.solutions_in(top.node)
            is_unknown = top.is_withheld(node) and self._public_words.isdisjoint(top.piece.binds)
            if not solutions:
                continue
            if top.piece.is_import or (top.piece.is_definition and is_unknown):
                self.helpers.append(top)
            elif isinstance(node, Function):
                yield MarkedHole(node.name, [top], [node], solutions)
            elif isinstance(node, ast.ClassDef):
                methods = [each for each in node.body if isinstance(each, Function) and top.solutions_in(each)]
                yield from (MarkedHole(f"{node.name}.{m.name}", [top], [m], top.solutions_in(m)) for m in methods)
            elif statements and statements[-1].top.text is top.text and solutions[0] in statements[-1].solutions:
                statements[-1].tops.append(top)
                statements[-1].nodes.append(node)
                statements[-1].solutions += solutions[1:]
            else:
                statements.append(MarkedHole("", [top], [node], solutions))
        for hole in statements:
            hole.variables = self._variables_of(hole)
            hole.name = next(iter(hole.variables), "")
        yield from (hole for hole in statements if hole.name)

    def _variables_of(self, hole: MarkedHole) -> list[str]:
        """Those that its stub sets or the handout puts in backticks, or failing those, any that the handout uses."""
        nodes = [part for node in hole.withheld() for part in ast.walk(node) if isinstance(part, ast.stmt)]
        nodes = [node for node in nodes if not isinstance(node, ast.For)]
        names = list(dict.fromkeys(name for node in nodes for name in sorted(bound_by(node) | uses_of(node).writes)))
        stub = {name for node in nodes_of(hole.top.text.shown) for name in bound_by(node)}
        asked = [name for name in names if name in stub or f"`{name}`" in self._master.handed_out]
        used = set().union(*(top.piece.reads for top in self.tops if not top.solutions_in(top.node)))
        used = used.union(*(words_in(nodes_of(case.uses or case.source)) for case in self._master.cases))
        return asked or [name for name in names if name in used]

    def tested_by(self, case: Case) -> list[MarkedHole]:
        """The holes that a test can reach, the likeliest to be its subject first."""
        if not case.in_file:
            return self.reached_by(case.source, case.after)
        named = set(re.findall(r"\w+", case.source))
        return sorted(self.reached_by(case.uses), key=lambda hole: hole.name.rpartition(".")[2] not in named)

    def reached_by(self, source: str, after: HandoutCell | None = None) -> list[MarkedHole]:
        """The holes that this code can reach if it runs after that cell, the latest first."""
        cells, target = self._master.cells, Dependencies.of(handout_statements([source]))
        earlier = set(cells[: cells.index(after) + 1] if after else cells)
        tops = [top for top in self.tops if top.cell in earlier and not (after and _is_test_of(top, after, source))]
        needed = Slicer([*(top.piece for top in tops), target]).needed_by([target])
        usable = [top for top in self.tops if top.file or top.piece in needed]
        run = [top.node for top in usable if not top.file and not isinstance(top.node, Definition)]
        words = self._closure(words_in([*nodes_of(source), *run]), usable)
        holes = [hole for hole in self.holes.values() if _is_reached(hole, words, usable)]
        return sorted(holes, key=lambda hole: (-self.tops.index(hole.top), -hole.nodes[0].lineno))

    def inside(self, hole: MarkedHole) -> list[MarkedHole]:
        """The other holes that a hole's solution can reach."""
        if not hole.function:
            source = "\n".join(map(ast.unparse, hole.nodes))
            before = [each for each in self.reached_by(source, hole.top.cell) if each is not hole]
            return [each for each in before if self.tops.index(each.top) < self.tops.index(hole.top)]
        classes = {top.node.name for top in self.tops if isinstance(top.node, ast.ClassDef)}
        words = self._closure(words_in(hole.nodes) | self._implicit_calls(hole.function), self.tops, classes)
        reached = [each for each in self.holes.values() if each.name.rpartition(".")[2] in words]
        return [each for each in reached if each is not hole]

    def _implicit_calls(self, function: Function) -> set[str]:
        """`self(x)` and `self.network(x)` call a `forward` without naming it."""
        methods = {part.name for top in self.tops for part in ast.walk(top.node) if isinstance(part, Function)}
        called = [ast.unparse(part.func).split(".") for part in ast.walk(function) if isinstance(part, ast.Call)]
        calls_an_object = any(path[0] == "self" and len(path) <= 2 and path[-1] not in methods for path in called)
        return {"forward", "__call__"} if calls_an_object else set()

    def _closure(self, words: set[str], tops: list[TopLevel], classes: Iterable[str] = ()) -> set[str]:
        """With the words of each function and method that they name. The methods of `classes` need no class named."""
        words, known = set(words), set(classes)
        while True:
            count = len(words)
            for node in (top.node for top in tops):
                if isinstance(node, Function) and node.name in words:
                    words |= words_in([node])
                elif isinstance(node, ast.ClassDef) and (node.name in words or node.name in known):
                    words |= words_in(node.bases) if node.name in words else set()
                    methods = [each for each in node.body if isinstance(each, Function)]
                    words |= words_in(each for each in methods if _is_called(each.name, words, node.name in words))
            if len(words) == count:
                return words


def _is_test_of(top: TopLevel, cell: HandoutCell, source: str) -> bool:
    return top.cell is cell and not top.text.solutions and top.statement.text in source


def _is_called(method: str, words: set[str], is_class_named: bool) -> bool:
    return method in words or (is_class_named and bool(_CALLED_WITHOUT_ITS_NAME.fullmatch(method)))


def _is_reached(hole: MarkedHole, words: set[str], usable: list[TopLevel]) -> bool:
    root, _, method = hole.name.partition(".")
    if not hole.function:
        return any(top in usable for top in hole.tops) and (not hole.top.file or not words.isdisjoint(hole.variables))
    return hole.top in usable and root in words and (not method or _is_called(method, words, True))
