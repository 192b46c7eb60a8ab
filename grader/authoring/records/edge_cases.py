"""Draws the edge cases of a rule, and keeps those that every right answer must get right."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from grader.authoring.records.ordinary_case import OrdinaryCase, TooManyLines, limited_lines
from grader.authoring.records.tolerances import NUDGE, largest_in, largest_input
from grader.authoring.tasks import ranges
from grader.authoring.tasks.edges import edges_of
from grader.authoring.tasks.numbers import Block, CaseNumbers
from grader.formats.records import Record
from grader.judge.rules.agreement import agree
from grader.values import Array, Case, Observation
from grader.worker.probe import Call, is_stored_gradient

if TYPE_CHECKING:
    from grader.authoring.records.recorder import Recorder

TRIES = 4  # ordinary cases from which an edge case is made, before it is given up
TILT = 1e-5  # of the spread of an array: enough to break its ties
JUMP = 1e-3  # of a value: if a tilt moves it further, the case has a tie or a kink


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
        draw = next(iter(self._task.strata.values()))
        found: dict[str, Record] = {}
        for _ in range(TRIES):
            ordinary = OrdinaryCase(self._recorder, self._numbers(self._recorder.case_of(draw(rng))))
            edges = edges_of(ordinary.numbers, ordinary.is_linear_in, ordinary.networks_left_alone)
            wanted = set(edges if self._public is None else self._public)
            wanted -= found.keys() | self._task.strata.keys() | self._task.edges.keys()
            for words, make in edges.items():
                if words in wanted and (record := self._fair_record(make, ordinary, seed)):
                    found[words] = record
        if self._public is None:
            self._public = found
        return {words: replace(record) for words, record in (self._public | found).items()}

    def graded(self, case: Case, seen: Observation) -> Observation:
        """Without the gradient's numbers, in any case at a limit of the ranges: there a clamp has no one gradient."""
        numbers = {key for key in seen if key.startswith("gradient: ") or is_stored_gradient(key)}
        if numbers and self._ranges and self._ranges.is_reached_with_a_gradient(Call(case).arguments):
            return {key: value for key, value in seen.items() if key not in numbers}
        return seen

    def _numbers(self, case: Case) -> CaseNumbers:
        return CaseNumbers(case, self._ranges, self._recorder.parameters)

    def _fair_record(self, make: Callable[[], Case], ordinary: OrdinaryCase, seed: int) -> Record | None:
        """None if the case breaks the contract, or if it has no one finite answer that float32 can reach."""
        try:
            case = make()
            arguments = Call(case).arguments
            if self._ranges.breach(arguments) or not self._task.allows(arguments):
                return None
            if _may_never_settle(case, largest_input(case), ordinary):
                return None
            with limited_lines(self._recorder):
                record = self._recorder.record(case, seed)
            if _may_never_settle(case, max(map(largest_in, record.expected.values()), default=0), ordinary):
                return None
            return record if all(self._survives(record, tilt, seed) for tilt in (TILT, -TILT)) else None
        except (Exception, TooManyLines):
            return None

    def _survives(self, record: Record, tilt: float, seed: int) -> bool:
        """Whether the reference's answer stays much the same when ties go to the last entry, or to the first."""
        numbers = self._numbers(record.case)
        tilted = numbers.changed(numbers.reals, lambda block: _tilted(block, tilt))
        with limited_lines(self._recorder):
            seen = self._recorder.observe(self._recorder.reference, Record(tilted, {}), seed)
        for key, right in record.expected.items():
            leeway = record.leeways.get(key, 0.0)
            if not isinstance(leeway, Array):
                leeway += JUMP * largest_in(right)
            if not isinstance(right, str) and not agree(right, seen.get(key), leeway):
                return False
        return True


def _may_never_settle(case: Case, largest: float, ordinary: OrdinaryCase) -> bool:
    """Whether a tolerance is within float32's rounding of so large a number, whose last digit may flip for ever."""
    small = [name for name, each in case.items() if isinstance(each, float) and 0 <= each < NUDGE * largest]
    return any(map(ordinary.is_tolerance, small))


def _tilted(block: Block, tilt: float) -> Block:
    if not block.ndim:
        return block
    ramp = np.linspace(0, abs(tilt), block.shape[-1])[:: 1 if tilt > 0 else -1]
    return np.asarray(block + ramp * (np.ptp(block) or np.abs(block).max() or 0.1))
