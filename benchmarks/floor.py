"""How much of a hand-in's cost is its own code, which no grader that runs our cases can save."""

import io
import time
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from statistics import fmean
from typing import Any

from benchmarks.classes import IMPORTS
from benchmarks.timing import Workspace
from grader.formats import bundle as bundles
from grader.worker import probe as standard
from tests import synthetic


def answers_alone(workspace: Workspace) -> Iterator[str]:
    """CPU time inside deep-q's right answers, on their public and hidden cases, for each style that `batch` draws on"""
    bundle, total = bundles.read_private(workspace.autograder), 0.0
    for rule in bundle.rules:
        styles = [sample for sample in synthetic.samples() if sample.task == rule.id and sample.is_right]
        with synthetic.course().importable(), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            seconds = [_seconds_inside(bundle, rule, sample) for sample in styles]
        total += fmean(seconds)
        yield f"{rule.id}: {1000 * fmean(seconds):.0f} ms, from {1000 * min(seconds):.0f} to {1000 * max(seconds):.0f}"
    yield f"all six: {1000 * total:.0f} ms"


def _seconds_inside(bundle: bundles.Bundle, rule: bundles.Rule, sample: synthetic.Sample) -> float:
    answer = _defined(f"{IMPORTS}\n{synthetic.definition(rule.id, sample.body)}", rule.id)
    probe = _defined(bundle.modules[rule.probe], "probe") if rule.probe in bundle.modules else standard.probe
    seconds = []

    def timed_answer(*arguments: Any) -> Any:
        start = time.thread_time()
        result = answer(*arguments)
        seconds.append(time.thread_time() - start)
        return result

    assert rule.hidden
    for case in [*rule.public.cases, *rule.hidden.cases]:
        probe(timed_answer, case, rule.changes)
    return sum(seconds)


def _defined(source: str, name: str) -> Any:
    names: dict[str, Any] = {"__name__": name}
    exec(source, names)
    return names[name]
