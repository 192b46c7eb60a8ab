"""Prepares the instructor's tests for the bundle, and runs each on the reference."""

import ast
import dataclasses
import math
import re

import msgspec

from grader.authoring.masters import assertions, comparisons, suites
from grader.authoring.masters.model import Case, InScript, InTestFile, Master, TestedQuestion
from grader.authoring.masters.program import MasterProgram, nodes_of
from grader.errors import Refusal
from grader.formats.homework import InstructorTest
from grader.formats.points import in_words
from grader.judge.homework import tests
from grader.judge.homework.copies import Copy
from grader.judge.homework.test_examination import HIDDEN_TEST, shortfall_of
from grader.judge.homework.tests import Taken
from grader.judge.sitting import Sitting
from grader.text import listed, one_line

SLOW = 1.0  # seconds of the reference's, past which a test or a statement gets the time of a training
_TRUE = ("True", "np.True_", "tensor(True)")
_ABOUT_A_RETURN = re.compile(r"reward|return|regret|score", re.IGNORECASE)


class Tests:
    def __init__(self, master: Master, program: MasterProgram) -> None:
        self._master, self._program = master, program
        self._aliases = comparisons.aliases_in([top.node for top in program.tops])
        self._cases: dict[str, Case] = {}
        self._unjudged: set[str] = set()
        self.left_to_the_worker: dict[str, int] = {}  # by test, how many of its assertions are
        self.trains = False
        self.by_question = {question.id: self._of(question) for question in master.questions if question.cases}

    @property
    def all(self) -> list[InstructorTest]:
        found = [test for each in self.by_question.values() for test in each]
        return sorted(found, key=lambda test: (test.after_cell is None, test.after_cell))

    def _of(self, question: TestedQuestion) -> list[InstructorTest]:
        made: dict[Case, InstructorTest] = {}
        for case in question.cases:
            kind = HIDDEN_TEST if case.hidden else "test"
            alike = [each for each in question.cases if each.hidden == case.hidden]
            number = alike.index(case) + 1
            title = f"{'hidden test' if case.hidden else 'test'}{f' {number}' * (len(alike) > 1)} of {question.id}"
            title = question.id if len(question.cases) == 1 and question.id.startswith("test") else title
            made[case] = test = InstructorTest(
                id=f"{question.id}:{kind} {number}",
                source="",
                text="",
                title=f"{title} ({in_words(case.points)})" if case.points else title,
                after_cell=self._master.code_cells.index(case.after) if case.after else None,
                is_in_the_cell=case.is_in_the_cell,
                shares_names=case.is_in_the_cell,
                points=case.points,
                hidden=case.hidden,
                extends=made[case.extends].id if case.extends else "",
                advice=case.advice,
                holes=[hole.name for hole in self._program.tested_by(case)],
                is_slow=True,
            )
            if isinstance(place := case.in_file, InScript):
                test.file, test.after_cell = place.file, place.cell
            elif place:
                test.file, test.node, test.first_line = place.file, place.node, place.line
            self._cases[test.id] = case
            self._rewrite(test)
        return list(made.values())

    def _rewrite(self, test: InstructorTest) -> None:
        case = self._cases[test.id]
        if isinstance(case.in_file, InTestFile):
            rewriter = assertions.Rewriter(suites.text_around(self._master, case), {}, self._unjudged)
            rewritten = rewriter.as_function(case.in_file.line, case.may_give_credit)
        elif case.is_doctest:
            rewritten = assertions.Rewriter(case.source, self._aliases, self._unjudged).as_doctest(_says_true(case))
        else:
            rewriter = assertions.Rewriter(case.source, self._aliases, self._unjudged)
            rewritten = rewriter.as_cell(test.shares_names, case.may_give_credit)
        test.source, test.text, test.assertions = rewritten.source, rewritten.text, rewritten.assertions
        self.left_to_the_worker[test.id] = rewritten.left

    def record(self, sitting: Sitting, copy: Copy) -> None:
        """Refuses if the reference fails one."""
        taken = _take_all(sitting, copy, self.all)
        doubtful = [each for each in taken if each.false]
        taken = [each for each in taken if not each.false] + self._take_unjudged(sitting, copy, doubtful)
        self._require_passes([each for each in taken if not each.passed or each.visit.needed])
        for each in taken:
            self._fill_in_what_it_shows(each)
            self._settle_credit(each)
            self._settle_time_and_threshold(sitting, copy, each)

    def _take_unjudged(self, sitting: Sitting, copy: Copy, doubtful: list[Taken]) -> list[Taken]:
        """Leave to the worker what the judge found false. It may be unable to compare those values."""
        self._unjudged |= {each.test.assertions[number].text for each in doubtful for number in each.false}
        wrong = {each.test.id: _as_it_is_now(each) for each in doubtful if each.false.keys() - each.incomparable}
        for each in doubtful:
            self._rewrite(each.test)
        again = _take_all(sitting, copy, [test for test in self.all if any(test is each.test for each in doubtful)])
        self._require_passes([wrong.get(each.test.id, each) for each in again if not each.passed])
        return again

    def _require_passes(self, failed: list[Taken]) -> None:
        for taken in failed:
            where = self._cases[taken.test.id].where
            if taken.visit.needed:
                raise Refusal(
                    f"{where}: this test computes with {listed(sorted(taken.visit.needed))}. Install that here, or if "
                    "it is installed, name it under `packages` in the master's settings."
                )
            raise Refusal(f"{where}: your own solutions fail this test.\n\n{shortfall_of(taken, may_quote=True)}")

    def _fill_in_what_it_shows(self, taken: Taken) -> None:
        """A student's own prints cost nothing in a test that prints nothing."""
        shown = []
        for number, assertion in enumerate(taken.test.assertions):
            if assertion.expression == assertions.UNKNOWN_TEXT:
                shown.append(text := str(taken.latest[number][0].atom))
                assertion.expression = f"_0 == {text!r}" if text else "True"
                assertion.text += f"\n\nIt should show: {one_line(text, 600)}" if text else ""
        case = self._cases[taken.test.id]
        if "False" in shown and case.output is None:
            raise Refusal(f"{case.where}: with your own solutions this test gives False.")
        if shown and case.output and case.output not in _TRUE and _words(case.output) != _words("\n".join(shown[::-1])):
            self._master.notes.append(
                f"{case.where} was saved with another output than your solutions give now. Students must match today's."
            )

    def _settle_credit(self, taken: Taken) -> None:
        """A cell may end in a number by chance, so only one that gives the reference its points states them."""
        test, where = taken.test, self._cases[taken.test.id].where
        if taken.stated is None or not test.points:
            return
        test.gives_credit = math.isclose(taken.stated, test.points)
        if not test.gives_credit:
            self._master.notes.append(
                f"{where} gives your own solutions {taken.stated:g}, and is worth {in_words(test.points)}. "
                "So that number is not taken for partial credit."
            )

    def _settle_time_and_threshold(self, sitting: Sitting, copy: Copy, taken: Taken) -> None:
        """A threshold makes a reward task if it takes a training to reach, or is on a return that the seed moves."""
        test, visit = taken.test, taken.visit
        self.trains |= max(visit.seconds, visit.seconds_before) > SLOW
        is_training = visit.seconds + visit.seconds_before > SLOW
        bounds = [each for each in test.assertions if each.threshold is not None]
        if not is_training and any(_ABOUT_A_RETURN.search(each.text) for each in bounds):
            is_training = tests.take_alone(sitting, copy, test, tests.TRIES).reached != taken.reached
        for each in bounds if not is_training else bounds[:-1]:
            each.threshold = None
        test.is_slow = visit.seconds > SLOW or tests.has_threshold(test)
        self.trains |= tests.has_threshold(test)


def _take_all(sitting: Sitting, copy: Copy, some: list[InstructorTest]) -> list[Taken]:
    quick = tests.take_each(sitting, copy, [test for test in some if not tests.has_threshold(test)])
    return [*quick, *(tests.train(sitting, copy, test)[-1] for test in some if tests.has_threshold(test))]


def _as_it_is_now(taken: Taken) -> Taken:
    """Its numbers refer to assertions that a rewriting of its test would replace."""
    return dataclasses.replace(taken, test=msgspec.structs.replace(taken.test))


def _words(text: str) -> list[str]:
    return re.sub(r"np\.\w+\((.*?)\)", r"\1", text).split()


def _says_true(case: Case) -> bool:
    """Whether a doctest ends in an expression that must be true. A master may have been saved without its outputs."""
    if case.output is not None:
        return case.output in _TRUE
    last = nodes_of(case.source)[-1:]
    return any(isinstance(node, ast.Expr) and isinstance(node.value, ast.Compare) for node in last)
