"""Prepares the instructor's tests for the bundle, and runs each on the reference."""

import ast
import dataclasses
import re

import msgspec

from grader.authoring.masters import assertions
from grader.authoring.masters.model import Case, Master, TestedQuestion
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
        self._aliases = assertions.aliases_in([top.node for top in program.tops])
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
                holes=[hole.name for hole in self._program.reached_by(case.source, case.after)],
                is_slow=True,
            )
            self._cases[test.id] = case
            self._rewrite(test)
        return list(made.values())

    def _rewrite(self, test: InstructorTest) -> None:
        case = self._cases[test.id]
        rewriter = assertions.Rewriter(case.source, self._aliases, test.shares_names, self._unjudged)
        rewritten = rewriter.as_doctest(_says_true(case)) if case.is_doctest else rewriter.as_test()
        test.source, test.text, test.assertions = rewritten.source, rewritten.text, rewritten.assertions
        self.left_to_the_worker[test.id] = rewritten.left

    def record(self, sitting: Sitting, copy: Copy) -> None:
        """Refuses if the reference fails one."""
        taken = self._take_all(sitting, copy)
        unjudged = {each.test.assertions[number].text for each in taken for number in each.false}
        if unjudged:  # the judge cannot compare those values, or the reference is at fault
            self._unjudged |= unjudged
            wrong = {each.test.id: _as_it_is_now(each) for each in taken if each.false.keys() - each.incomparable}
            for each in taken:
                self._rewrite(each.test)
            taken = self._take_all(sitting, copy)
            self._require_passes([wrong.get(each.test.id, each) for each in taken if not each.passed])
        self._require_passes([each for each in taken if not each.passed or each.visit.needed])
        for each in taken:
            self._fill_in_what_it_shows(each)
            self._settle_time_and_threshold(sitting, copy, each)

    def _take_all(self, sitting: Sitting, copy: Copy) -> list[Taken]:
        taken = []
        for is_hidden in (False, True):
            quick = [test for test in self.all if test.hidden == is_hidden and not tests.has_threshold(test)]
            walk = tests.walk_for(sitting, copy, quick)
            taken += [tests.take(sitting, walk, test) for test in quick]
            walk.close()
        return taken + [tests.train(sitting, copy, test)[-1] for test in self.all if tests.has_threshold(test)]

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
