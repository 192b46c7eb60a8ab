"""What `grade verify` can hold against a task before it tries any answer."""

import ast
from collections.abc import Iterator

import numpy as np

from grader.authoring.records.recorder import Recorder, quietly
from grader.authoring.tasks.rule import Draw
from grader.judge.rules.agreement import agree
from grader.text import listed
from grader.values import SIDE_CONDITIONS, Case, aspect

SEEDS = 12


def faults_of_cases(recorder: Recorder) -> Iterator[str]:
    """Cases must depend on `rng`, or they could be memorised, and on nothing else, or scores could not be repeated."""

    def drawn(draw: Draw, seed: int) -> Case:
        return recorder.case_of(draw(np.random.default_rng(seed)))

    for words, draw in [*recorder.task.strata.items(), *recorder.task.edges.items()]:
        first = drawn(draw, 0)
        if drawn(draw, 0) != first:
            yield f"the cases where {words} draw from something other than `rng`, so each generation would differ"
        elif all(drawn(draw, seed) == first for seed in range(1, SEEDS)):
            yield f"the cases where {words} ignore `rng`, so the hidden ones are the public ones and can be memorised"


def faults_of_parts(recorder: Recorder) -> Iterator[str]:
    """A mistake is the task's parts with one replaced, so together they must be the reference."""
    if "result" not in recorder.task.parts:
        return
    answer = recorder.task.answer_with({})
    for number, record in enumerate(recorder.suite(None).records):
        with quietly():
            seen = recorder.observe(answer, record, number)
        if not all(agree(right, seen.get(key), record.with_guards(key)) for key, right in record.expected.items()):
            yield f"its parts do not come to what the reference does, where {recorder.strata[number]}"
            return


def faults_of_checks(source: str) -> Iterator[str]:
    """Partial credit must follow the one rule: half the points, if only side conditions fail."""
    for test in ast.parse(source).body:
        if isinstance(test, ast.FunctionDef) and (aspects := set(_aspects_matched(test))):
            is_marked = any("side_condition" in ast.unparse(each) for each in test.decorator_list)
            if is_marked and (values := aspects - set(SIDE_CONDITIONS)):
                yield (
                    f"{test.name} is marked as a side condition, but compares {listed(sorted(values))}. "
                    f"The side conditions are the aspects {listed(SIDE_CONDITIONS)}"
                )
            elif not is_marked and aspects <= set(SIDE_CONDITIONS):
                yield f"{test.name} compares only side conditions, so it needs @side_condition"


def _aspects_matched(test: ast.FunctionDef) -> Iterator[str]:
    for node in ast.walk(test):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "matches":
            yield from (aspect(str(each.value)) for each in node.args if isinstance(each, ast.Constant))
