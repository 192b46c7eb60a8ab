"""`grade verify` for a master: which mutants of its solutions would its tests and examples miss?"""

import ast
import contextlib
import dataclasses
import math
import statistics
from collections.abc import Iterator

import msgspec

from grader.authoring.masters import holes, slips
from grader.authoring.masters.bundling import Assembly
from grader.authoring.masters.model import Master
from grader.authoring.masters.program import MarkedHole
from grader.authoring.verifying.verification import SECRET, Remark
from grader.formats.bundle import HoleTask
from grader.formats.homework import InstructorTest, RunExample
from grader.formats.points import out_of
from grader.formats.programs import Document, Work
from grader.judge import Options
from grader.judge.homework import tests
from grader.judge.homework.comparing import misses
from grader.judge.homework.copies import Copy
from grader.judge.homework.examples import Examples, run, seeds_of, walk_for
from grader.judge.homework.walking import Walk
from grader.judge.options import OnProgress, processors
from grader.judge.sitting import Sitting
from grader.text import counted, listed

_SECONDS_FOR_A_MUTANT = 1.0
_FIRST_RUNS = (1, 6)


def verify(master: Master, rules_only: bool, calibrate: int | None, on_progress: OnProgress) -> list[Remark]:
    with Assembly(master, SECRET) as assembly:
        bundle = assembly.record(names_slips=False)
        if calibrate:
            return list(_calibration(assembly, calibrate, on_progress))
        remarks = [Remark(True, f"note: {note}") for note in master.notes]
        if len(bundle.questions) == len(bundle.tasks):
            return [*remarks, Remark(True, "all its questions are written ones, so there is no code to verify")]
        remarks += [*_ends(assembly, Options(rules_only=rules_only)), *_on_the_workers_word(assembly)]
        bundle.training_seconds = 3 * _SECONDS_FOR_A_MUTANT
        with assembly.reference(Options(seconds=_SECONDS_FOR_A_MUTANT)) as (sitting, copy):
            trial = _MutantTrial(assembly, sitting, copy)
            for number, hole in enumerate(assembly.program.holes.values()):
                on_progress("the mutants", number / len(assembly.program.holes))
                remarks += trial.remarks(hole)
        unused = [each for each in master.equivalent if each not in trial.excused]
        return remarks + [Remark(False, f"`equivalent` lists {each!r}, which is not missed") for each in unused]


def _ends(assembly: Assembly, options: Options) -> Iterator[Remark]:
    written = {question.id for question in assembly.bundle.questions}
    options.tasks = tuple(task for task in assembly.bundle.points if task not in written)
    result = assembly.judge.grade(assembly.handin(is_solved=True), options)
    shortfalls = "".join(f"\n{task.id}: {task.feedback()}" for task in result.tasks if task.went_wrong)
    yield Remark(result.passed, f"the reference gets {out_of(result.score, result.max_score)}{shortfalls}")
    result = assembly.judge.grade(assembly.handin(is_solved=False), options)
    earning = listed(task.id for task in result.tasks if task.score)
    yield Remark(not earning, f"the untouched handout earns points on {earning}" if earning else "the handout gets 0")


def _calibration(assembly: Assembly, seeds: int, on_progress: OnProgress) -> Iterator[Remark]:
    """A student fails only if every try misses, so one miss in ten is about one false fail in a thousand."""
    trainings = list(filter(tests.has_threshold, assembly.homework.tests))
    if not trainings:
        yield Remark(True, "it has no training with a threshold, so there is nothing to calibrate")
    with assembly.reference() as (sitting, copy):
        for test in trainings:
            tries = []
            for seed in range(seeds):
                tries.append(tests.take_alone(sitting, copy, test, seed))
                on_progress(test.title, (seed + 1) / seeds)
            values = sorted(each.reached[0] for each in tries if each.reached) or [math.nan]
            missed = sum(not each.passed for each in tries)
            spread = f"median {statistics.median(values):+.3g}, worst {values[0]:+.3g}"
            yield Remark(10 * missed <= seeds, f"{test.title}: {missed} of {seeds} seeds miss; {spread}")


def _on_the_workers_word(assembly: Assembly) -> Iterator[Remark]:
    """A test is safe from forgery if the judge alone knows a value that it needs."""

    def is_anchored(test: InstructorTest) -> bool:
        judged = [each for each in test.assertions if each.expression not in ("True", "_0 == True")]
        known = [each for each in judged if len(each.operands) == 1 and each.threshold is None]
        return bool(known) and not assembly.tests.left_to_the_worker[test.id]

    if loose := [test.title for test in assembly.homework.tests if not is_anchored(test)]:
        yield Remark(True, f"note: these rest wholly or partly on the worker's word: {listed(loose)}")


class _MutantTrial:
    def __init__(self, assembly: Assembly, sitting: Sitting, reference: Copy) -> None:
        self._assembly, self._sitting, self._reference = assembly, sitting, reference
        self.excused: set[str] = set()
        self._shared: Walk | None = None
        quick = [test for test in assembly.homework.tests if not test.is_slow]
        self._tests = [test for test in quick if not self._fails(dataclasses.replace(reference, omitted={}), [test])]

    def remarks(self, hole: MarkedHole) -> Iterator[Remark]:
        its_tests = [test for test in self._tests if hole.name in test.holes]
        tasks = self._assembly.bundle.hole_tasks
        callers = {each.name for each in self._assembly.homework.holes if hole.name in each.builds_on}
        its_tasks = [task for task in tasks if hole.name in task.holes]
        its_tasks = its_tasks or [task for task in tasks if callers.intersection(task.holes)]
        if not its_tests and not its_tasks:
            if any(hole.name in test.holes for test in self._assembly.homework.tests):
                yield Remark(True, f"note: only a training tests {hole.name}, so its mutants were not tried")
            return
        mutants = list(slips.mutants(hole))
        doubtful = [each for each in mutants if not self._is_caught_at_once(hole, each)]
        with self._assembly.judge.threads(processors()) as pool:
            later = pool.map(lambda mutant: self._is_caught(hole, mutant, its_tests, its_tasks), doubtful)
            passing = [each for each, is_caught in zip(doubtful, later, strict=True) if not is_caught]
        caught = [each not in passing for each in mutants]
        missed = {
            f"{hole.name}: {each.change}": each
            for each, is_caught in zip(mutants, caught, strict=True)
            if not is_caught
        }
        self.excused |= missed.keys() & set(self._assembly.master.equivalent)
        lines = [f"\n        line {each.line}, {name}" for name, each in missed.items() if name not in self.excused]
        text = f"{hole.name}: {sum(caught)} of {counted(len(mutants), 'mutant')} are caught"
        if lines:
            text += f". These, in {hole.where}, would get full marks:{''.join(lines)}"
            text += "\n      Add a test or an example. If one is a right answer, list it under `equivalent`."
        yield Remark(not lines, text if lines or not missed else f"{text}, and the rest are listed as equivalent")

    def _is_caught_at_once(self, hole: MarkedHole, mutant: slips.WrongVersion) -> bool:
        """Most fail an example's first runs, and need no worker of their own to show it."""
        homework = self._assembly.homework
        if not hole.function or homework.hole(hole.name).globals:  # it could spoil those for the next one
            return False
        loans = {hole.name: holes.loan(hole, self._assembly.program, mutant.nodes)}
        for example in (each for each in homework.examples if hole.name in each.holes and each.after_cell is None):
            self._shared = self._shared or walk_for(self._sitting, self._reference, example, {}, False)
            for count in _FIRST_RUNS:
                request = RunExample(example, seeds_of(example, "public")[:count], loans)
                runs, visit = run(self._sitting, self._shared, request, _SECONDS_FOR_A_MUTANT)
                if any(misses(example, example.public[:count], runs, visit)):
                    return True
        return False

    def _is_caught(
        self, hole: MarkedHole, mutant: slips.WrongVersion, its_tests: list[InstructorTest], tasks: list[HoleTask]
    ) -> bool:
        copy, examples = self._with(hole, mutant.nodes), Examples(self._sitting)
        try:
            if any(examples.has_misses(copy, task.holes) for task in tasks):
                return True
        finally:
            examples.close()
        return self._fails(copy, its_tests)

    def _fails(self, copy: Copy, some: list[InstructorTest]) -> bool:
        with contextlib.closing(tests.take_each(self._sitting, copy, some)) as taken:
            return not all(each.passed for each in taken)

    def _with(self, hole: MarkedHole, nodes: list[ast.stmt]) -> Copy:
        """The reference, with these in place of the hole's own statements."""
        lines = hole.top.text.solved.split("\n")
        for old, new in reversed(list(zip(hole.nodes, nodes, strict=True))):
            first = min(part.lineno for part in [old, *getattr(old, "decorator_list", [])])
            indent = lines[first - 1][: old.col_offset] if lines[first - 1][: old.col_offset].isspace() else ""
            lines[first - 1 : old.end_lineno] = [indent + line for line in ast.unparse(new).split("\n")]
        work = self._reference.work
        documents = [_replaced(each, hole.top.text.solved, "\n".join(lines)) for each in work.documents]
        return dataclasses.replace(self._reference, work=Work(documents, work.data), omitted={})


def _replaced(document: Document, old: str, new: str) -> Document:
    cells = [msgspec.structs.replace(cell, source=new) if cell.source == old else cell for cell in document.cells]
    return msgspec.structs.replace(document, cells=cells)
