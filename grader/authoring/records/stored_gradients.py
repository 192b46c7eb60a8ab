"""Decides what an answer is held to when the reference fills the `.grad` of an argument."""

from functools import cached_property
from typing import TYPE_CHECKING
from unittest import mock

import numpy as np

from grader.formats.records import Record
from grader.judge.rules.agreement import agree
from grader.values import Case, Observation, aspect
from grader.worker.probe import CONNECTED, is_stored_gradient

if TYPE_CHECKING:
    from grader.authoring.records.recorder import Recorder

TRIES = 3  # cases of each stratum


class StoredGradients:
    def __init__(self, recorder: "Recorder") -> None:
        self._recorder = recorder

    def graded(self, seen: Observation) -> Observation:
        """What the probe saw of the reference, without what right answers may differ in."""
        if not any(map(is_stored_gradient, seen)):
            return seen
        if seen.get("gradient") != CONNECTED:  # once a loss has been used up, it is no matter whether it is detached
            seen = {key: value for key, value in seen.items() if key != "gradient"}
        return seen if self._are_the_task else {key: seen[key] for key in seen if not is_stored_gradient(key)}

    @cached_property
    def _are_the_task(self) -> bool:
        """Otherwise `backward()` is only a means, as for an optimiser's step, and an answer may use another."""
        if ".grad" in (self._recorder.reference.__doc__ or ""):
            return True
        rng = np.random.default_rng(0)
        drawn = [draw(rng) for draw in self._recorder.task.strata.values() for _ in range(TRIES)]
        return not any(self._needs_backward(self._recorder.case_of(case)) for case in drawn)

    def _needs_backward(self, case: Case) -> bool:
        """Whether the reference's other values rest on it."""
        reference, record = self._recorder.reference, Record(case, {})
        seen = self._recorder.observe(reference, record, 0)
        try:
            with mock.patch("torch.autograd.backward"):
                without = self._recorder.observe(reference, record, 0)
        except Exception:  # it reads a `.grad`, which is now None
            return True
        values = [key for key in seen if aspect(key) not in ("gradient", "untouched") and not is_stored_gradient(key)]
        return not all(agree(seen[key], without.get(key)) for key in values)
