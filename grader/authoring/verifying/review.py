"""What `grade verify` can hold against a task without running any answer."""

import ast
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.random import Generator

from grader.authoring.records.recorder import Recorder
from grader.authoring.tasks.rule import Drawn
from grader.text import listed
from grader.values import SIDE_CONDITIONS, Case, aspect

SEEDS = 12


def faults_of_cases(recorder: Recorder) -> Iterator[str]:
    """Cases must depend on `rng`, or they could be memorised, and on nothing else, or scores could not be repeated."""
    task = recorder.task
    sources: dict[str, Callable[[Generator], Iterable[Drawn]]] = {"the cases": task.cases} if task.cases else {}
    for name, draw in task.strata.items():
        sources[f"the cases where {name}"] = lambda rng, draw=draw: [draw(rng)]  # type: ignore[misc]

    def drawn(source: str, seed: int) -> list[Case]:
        return [recorder.case_of(case) for case in sources[source](np.random.default_rng(seed))]

    for source in sources:
        first = drawn(source, 0)
        if drawn(source, 0) != first:
            yield f"{source} draw from something other than `rng`, so they would change at every generation"
        elif all(drawn(source, seed) == first for seed in range(1, SEEDS)):
            yield f"{source} ignore `rng`, so the hidden ones are the public ones and can be memorised"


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
