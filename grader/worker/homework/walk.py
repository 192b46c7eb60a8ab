"""One run through a student's program, which stops wherever the master has a test or an example."""

import ast
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from grader.agents import seed_everything
from grader.formats.homework import Hole, MasterStep, NotRun, OpenHomework
from grader.formats.programs import Cell, Document, Plan, Reached
from grader.formats.protocol import Reply
from grader.worker.homework.arranging import arranged
from grader.worker.homework.holes import Holes
from grader.worker.homework.placing import Placing, is_main_guard
from grader.worker.homework.slicing import Dependencies, Slicer
from grader.worker.loader.imports import MARK
from grader.worker.loader.parsing import Broken
from grader.worker.loader.programs import Programs
from grader.worker.loader.statements import Statement, statements_of

_MOST_SHOWN = 2  # of the statements that a step lacks


class Stop(NamedTuple):
    """One top-level statement, or a step."""

    piece: Dependencies
    statements: list[Statement]
    step: MasterStep | None = None
    is_given: bool = False  # it is a statement of the handout's


def statements_in(step: MasterStep) -> list[Statement]:
    label = f"the instructor's {step.id}"
    return statements_of(Document(label, [Cell(label, None, step.source)], is_notebook=True))


def runs_pytest(request: OpenHomework) -> bool:
    """Then its tests import what they need, and the notebook is not run."""
    return any(step.node for step in request.steps)


class ProgramWalk:
    def __init__(
        self, programs: Programs, request: OpenHomework, send: Callable[[Reply], None], take: Callable[[Stop], None]
    ) -> None:
        """`take` runs a test. It is called for one that is no target, but sets something that a target needs."""
        self._programs, self._request, self._send, self._take = programs, request, send, take
        self._document = programs.work.documents[request.entry]
        programs.by_method = True
        self.namespace = vars(programs.begin(request.entry, Plan(request.omitted)))
        self.namespace[MARK] = True
        self.holes = Holes(request.homework.holes, request.loans, self._namespaces)
        _let_modules_be_imported(request.homework.holes)
        statements = [] if runs_pytest(request) else programs.statements_of(self._document)
        if any(step.file for step in request.steps):
            statements = [each for statement in statements for each in _without_main_guard(statement)]
        elif statements:
            statements = arranged(statements, request.homework, fills_gaps=request.watches_holes)
        self._stops = list(self._laid_out(statements))
        self._slicer = Slicer([stop.piece for stop in self._stops])
        self._needed = self._slicer.needed_by(self.stop_at(target).piece for target in request.targets)
        self._unmetered = {
            each for stop in self._stops if stop.piece in self._needed for top in stop.statements for each in top.walk()
        }
        self._next = 0
        self._cell: Cell | None = None
        programs.runner.is_metered = self._is_metered
        seed_everything(request.seed)

    def stop_at(self, step: str) -> Stop:
        return next(stop for stop in self._stops if stop.step and stop.step.id == step)

    def advance(self, step: str) -> None:
        """Run what comes before this step, and tell the judge of anything there that it needs and that failed."""
        goal = self._stops.index(self.stop_at(step))
        while self._next < goal:
            self._next += 1
            self._pass(self._stops[self._next - 1])
        runner, needed = self._programs.runner, self._slicer.needed_by([self._stops[goal].piece])
        lacking = [
            each
            for stop in self._stops[:goal]
            if stop.piece in needed
            for top in stop.statements
            for each in top.walk()
            if each in runner.not_run or isinstance(each.node, Broken)
        ]
        for statement in lacking[:_MOST_SHOWN]:
            self._send(NotRun(runner.why_not_run(statement)))

    def _pass(self, stop: Stop) -> None:
        if stop.step is None:
            if not self._is_an_experiment(stop):
                self._run(stop.statements[0])
        elif stop.piece in self._needed and stop.step.id not in [*self._request.targets, *self._request.omitted]:
            self._send(Reached(stop.step.id))
            with suppress(Exception):  # as a cell that fails is no end to a notebook
                self._take(stop)

    def _is_an_experiment(self, stop: Stop) -> bool:
        """Whether it is the handout's own use of a hole, which no example needs. Slow answers would pay for it."""
        if not self._request.watches_holes or not stop.is_given or stop.piece in self._needed:
            return False
        roots = {hole.root for hole in self._request.homework.holes if not hole.is_statement}
        return not stop.piece.is_definition and not roots.isdisjoint(self._slicer.read_by(stop.piece))

    def _run(self, statement: Statement) -> None:
        if statement.cell is not self._cell:
            self._cell = statement.cell
            exec(self._request.homework.before_each_cell, self.namespace)
        self._programs.runner.run(statement, self.namespace)
        if self._request.watches_holes:
            self.holes.take_over_in_notebook()

    def _is_metered(self, statement: Statement) -> bool:
        """In a file that is imported, only what sets nothing is taken for a leftover experiment."""
        if statement in self._unmetered:
            return False
        return statement.document is self._document or not statement.binds

    def _namespaces(self) -> list[dict[str, object]]:
        return [vars(sys.modules["__main__"]), *self._programs.namespaces()]

    def _laid_out(self, statements: list[Statement]) -> Iterator[Stop]:
        request, homework = self._request, self._request.homework
        placing = Placing(statements, homework.cells)
        lent = [
            MasterStep(id=hole.name, source=request.loans[hole.name], after_cell=hole.after_cell)
            for hole in homework.holes
            if hole.is_statement and not hole.file and hole.name in request.loans
        ]
        plain_code = [*homework.locked, *lent]
        steps = sorted([*plain_code, *request.steps], key=lambda step: (step.after_cell is None, step.after_cell))
        replaced = {index for step in steps if step.is_in_the_cell for index in placing.copy_of(step.after_cell)}
        positions = [placing.position(step) for step in steps]
        done = 0
        for step, position in [*zip(steps, positions, strict=True), (None, len(statements))]:
            for index in range(done, position):
                if index not in replaced:
                    yield Stop(
                        Dependencies.of([statements[index]]), [statements[index]], None, index in placing.origins
                    )
            done = max(done, position)
            if step in plain_code:
                yield from (Stop(Dependencies.of([each]), [each]) for each in statements_in(step))
            elif step:
                yield _stop_for(step)


def _let_modules_be_imported(holes: list[Hole]) -> None:
    """Put a folder such as `src` on Python's path, before any installed package of the same name."""
    for hole in holes:
        folder = os.path.abspath(hole.file.rpartition(hole.module.replace(".", "/"))[0]) if hole.file else os.getcwd()
        if folder not in sys.path and os.getcwd() in sys.path:
            sys.path.insert(sys.path.index(os.getcwd()) + 1, folder)


def _without_main_guard(statement: Statement) -> list[Statement]:
    """A script's tests have their places among the statements of its `if __name__ == "__main__":` too."""
    node = statement.node
    return (
        [statement.inner[each] for each in node.body]
        if isinstance(node, ast.If) and is_main_guard(node)
        else [statement]
    )


def _stop_for(step: MasterStep) -> Stop:
    statements = statements_in(step)
    piece = Dependencies.of(statements)
    if not step.shares_names:  # it may still change an object, but other checks must not rest on that
        piece = Dependencies(reads=piece.reads)
    return Stop(piece, statements, step)
