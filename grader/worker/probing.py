"""Runs a rule's probe on the cases of one request."""

import importlib
from collections.abc import Callable, Container, Iterator
from functools import partial
from typing import Any

from grader.agents import seed_everything
from grader.formats.protocol import Probe
from grader.values import Case, Observation
from grader.worker.forbidding import Ban


def steps(answer: Any, request: Probe, student_files: Container[str]) -> Iterator[Callable[[], Observation]]:
    """One for each case. The caller runs each before it asks for the next."""
    probe = importlib.import_module(request.probe).probe
    seed_everything(request.seed)
    with Ban(request.forbid, student_files) as ban:

        def observe(case: Case) -> Observation:
            with ban.watching():
                seen: Observation = probe(answer, case, request.changes)
            return seen

        for case in request.cases:
            yield partial(observe, case) if request.forbid else partial(probe, answer, case, request.changes)
