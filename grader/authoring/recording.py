"""Runs a task's probe on the reference and on each known mistake, and keeps what it saw."""

import contextlib
import importlib
import inspect
import io
import warnings
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from grader import checks
from grader.agents import seed_everything
from grader.authoring.course import Course
from grader.authoring.task import Drawn, Mistake, Task
from grader.errors import Refusal
from grader.formats.bundle import Rule, Settings, seed_for
from grader.formats.records import Fingerprint, Suite
from grader.judge.rules.agreement import agree, agree_on_all
from grader.values import MISSING, Array, Case, Observation, Sample, aspect
from grader.worker import probe as standard


class Recorder:
    """Use it inside `course.importable()`."""

    def __init__(self, course: Course, name: str) -> None:
        self.course, self.name = course, name
        self.task: Task = course.task(name)
        self.file = course.task_folders[name] / "task.py"
        self.probe_source = course.task_text(name, "probe.py")
        self.probe = (course.load(name, "probe") if self.probe_source else standard).probe
        with course.blame(course.modules[course.homes[name]].path):
            self.reference = getattr(importlib.import_module(course.homes[name]), name)

    def rule(self, points: int, secret: str) -> Rule:
        public = self._suite("public", 1)
        hidden = None if self.task.tunes else self._suite(secret, 2)
        if self.task.tunes:
            public.expected = [{} for _ in public.cases]  # what the reference returns is the solution itself
        probe = f"probe_of_{self.name}" if self.probe_source else standard.__name__
        source = self.course.task_text(self.name, "checks.py") or _standard_checks(public)
        kind = Settings if self.task.tunes else Rule
        return kind(
            id=self.name,
            module=self.course.homes[self.name],
            points=points,
            checks=source,
            probe=probe,
            changes=list(self.task.changes),
            public=public,
            hidden=hidden,
        )

    def _suite(self, secret: str, draws: int) -> Suite:
        rng = np.random.default_rng(seed_for(secret, "cases", self.name))
        with self.course.blame(self.file):
            cases = [self._checked(case) for _, case in self.task.draw(rng, hidden=draws > 1)]
            seeds = [seed_for(secret, "record", self.name, index) for index in range(len(cases))]
            expected = [self._observe(self.reference, case, seed) for case, seed in zip(cases, seeds, strict=True)]
        if not cases:
            raise Refusal(f"{self.file}: there are no cases.")
        for seen in expected:
            self._check_record(seen)
        suite = Suite(cases, expected, [])
        suite.mistakes = [self._fingerprint(mistake, suite, seeds) for mistake in self.task.mistakes]
        return suite

    def _checked(self, case: Drawn) -> Case:
        """The case as a worker will receive it. For the standard probe, in the order of the signature."""
        names = list(case if self.probe_source else inspect.signature(self.reference).parameters)
        if set(case) != set(names):
            raise Refusal(f"{self.file}: a case has {', '.join(case)}, but {self.name} takes {', '.join(names)}.")

        def unwrap(value: object) -> object:
            if not isinstance(value, np.generic):
                raise Refusal(f"{self.file}: a case holds a {type(value).__name__}. Wrap it in tensor() or array().")
            return value.item()

        plain = msgspec.msgpack.encode({name: case[name] for name in names}, enc_hook=unwrap)
        return msgspec.msgpack.decode(plain, type=Case)

    def _observe(self, function: Callable[..., Any], case: Case, seed: int) -> Observation:
        seed_everything(seed)
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            seen: Observation = self.probe(function, case, self.task.changes)
        return seen

    def _check_record(self, seen: Observation) -> None:
        if isinstance(seen.get("result"), str):
            raise Refusal(
                f"{self.file}: {self.name} returns {seen['result']}, not numbers. If it works in place, name the "
                "argument in `Task(cases, changes=[...])`; otherwise give it a probe.py."
            )
        for key, value in seen.items():
            if value == "changed":
                raise Refusal(f"{self.file}: {self.name} changes {key.partition(': ')[2]}, which is not in `changes`.")
            if isinstance(value, Array) and not np.isfinite(value.numpy()).all():
                raise Refusal(f"{self.file}: on one of the cases, the reference's {key} is not finite.")

    def _fingerprint(self, mistake: Mistake, suite: Suite, seeds: list[int]) -> Fingerprint:
        def observe(offset: int) -> list[Observation | None]:
            seen: list[Observation | None] = []
            for case, seed in zip(suite.cases, seeds, strict=True):
                try:
                    seen.append(self._observe(mistake.function, case, seed + offset))
                except Exception:
                    seen.append(None)
            return seen

        seen = observe(1)
        if not suite.is_random and any(
            a and b and not agree_on_all(a, b) for a, b in zip(seen, observe(2), strict=True)
        ):
            return Fingerprint(mistake.id, mistake.message, [], unsteady=True)
        differences = [each and _differences(right, each) for right, each in zip(suite.expected, seen, strict=True)]
        # Where one spelling of a slip gives a wrong shape, another raises. Its wrong numbers are the evidence.
        misshapen = [_is_misshapen(right, each) for right, each in zip(suite.expected, differences, strict=True)]
        if any(each and "result" in each and not odd for each, odd in zip(differences, misshapen, strict=True)):
            differences = [None if odd else each for each, odd in zip(differences, misshapen, strict=True)]
        return Fingerprint(mistake.id, mistake.message, differences, mistake.raises)


def _differences(right: Observation, seen: Observation) -> Observation:
    values = {key: seen.get(key, MISSING) for key in right}
    return {key: value for key, value in values.items() if isinstance(value, Sample) or not agree(right[key], value)}


def _is_misshapen(right: Observation, differences: Observation | None) -> bool:
    ours, theirs = right.get("result"), (differences or {}).get("result")
    return isinstance(ours, Array) and isinstance(theirs, Array) and ours.shape != theirs.shape


def _standard_checks(suite: Suite) -> str:
    aspects = {aspect(key) for seen in suite.expected for key in seen}
    names = [f"test_{each}" for each in ("result", "afterwards", "gradient", "untouched") if each in aspects]
    return f"from {checks.__name__} import {', '.join(names)}  # noqa: F401\n" if names else ""
