"""Draws the edge cases of a rule, and keeps those that every right answer must get right."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from grader.authoring.records.tolerances import largest_in
from grader.authoring.tasks import ranges
from grader.authoring.tasks.edges import edges_of
from grader.authoring.tasks.numbers import Block, CaseNumbers
from grader.formats.records import Record
from grader.judge.rules.agreement import agree
from grader.values import Array, Case
from grader.worker.probe import Call

if TYPE_CHECKING:
    from grader.authoring.records.recorder import Recorder

TRIES = 4  # ordinary cases from which an edge case is made, before it is given up
TILT = 1e-5  # of the spread of an array: enough to break its ties
JUMP = 1e-3  # of a value: if a tilt moves it further, the case has a tie or a kink
MOST_LINES = 300_000  # that the reference may run in one edge case


class EdgeCases:
    def __init__(self, recorder: "Recorder") -> None:
        self._recorder, self._task = recorder, recorder.task
        self._public: dict[str, Record] | None = None
        try:
            is_function = not isinstance(recorder.reference, type)
            self._ranges = ranges.stated_in(recorder.reference.__doc__ if is_function else "")
        except ranges.UnreadableRange:  # `grade verify` says so
            self._ranges = ranges.Ranges()

    def drawn(self, rng: Generator, seed: int) -> dict[str, Record]:
        """One of each, by the words that describe it. The first call, for the public cases, decides which there are."""
        if not self._ranges or not self._task.strata:
            return {}
        ordinary = next(iter(self._task.strata.values()))
        found: dict[str, Record] = {}
        for _ in range(TRIES):
            edges = edges_of(self._numbers(self._recorder.case_of(ordinary(rng))))
            wanted = set(edges if self._public is None else self._public)
            wanted -= found.keys() | self._task.strata.keys() | self._task.edges.keys()
            for words, make in edges.items():
                if words in wanted and (record := self._fair_record(make, seed)):
                    found[words] = record
        if self._public is None:
            self._public = found
        return {words: replace(record) for words, record in (self._public | found).items()}

    def _numbers(self, case: Case) -> CaseNumbers:
        return CaseNumbers(case, self._ranges, self._recorder.parameters)

    def _fair_record(self, make: Callable[[], Case], seed: int) -> Record | None:
        """None if the case breaks the contract, or if the reference has no one finite answer to it."""
        try:
            case = make()
            arguments = Call(case).arguments
            if self._ranges.breach(arguments) or not self._task.allows(arguments):
                return None
            with _at_most(MOST_LINES, self._recorder.reference):
                record = self._recorder.record(case, seed)
            return record if all(self._survives(record, tilt, seed) for tilt in (TILT, -TILT)) else None
        except Exception:
            return None

    def _survives(self, record: Record, tilt: float, seed: int) -> bool:
        """Whether the reference's answer stays much the same when ties go to the last entry, or to the first."""
        numbers = self._numbers(record.case)
        tilted = numbers.changed(numbers.reals, lambda block: _tilted(block, tilt))
        seen = self._recorder.observe(self._recorder.reference, Record(tilted, {}), seed)
        for key, right in record.expected.items():
            leeway = record.leeways.get(key, 0.0)
            if not isinstance(leeway, Array):
                leeway += JUMP * largest_in(right)
            if not isinstance(right, str) and not agree(right, seen.get(key), leeway):
                return False
        return True


def _tilted(block: Block, tilt: float) -> Block:
    if not block.ndim:
        return block
    ramp = np.linspace(0, abs(tilt), block.shape[-1])[:: 1 if tilt > 0 else -1]
    return np.asarray(block + ramp * (np.ptp(block) or np.abs(block).max() or 0.1))


@contextlib.contextmanager
def _at_most(lines: int, function: Callable[..., Any]) -> Iterator[None]:
    """Raise TimeoutError once this many lines of the function's file have run. It may never end at an edge."""
    file, count = function.__code__.co_filename, itertools.count()

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        if next(count) > lines:
            raise TimeoutError
        return trace

    before = sys.gettrace()
    sys.settrace(lambda frame, *_: trace if frame.f_code.co_filename == file else None)
    try:
        yield
    finally:
        sys.settrace(before)
