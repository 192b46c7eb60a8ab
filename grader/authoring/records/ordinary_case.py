"""An ordinary case from which edge cases are made, and what a few runs on it show of the reference."""

import contextlib
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from types import FrameType
from typing import TYPE_CHECKING, Any

import numpy as np

from grader.authoring.tasks.numbers import Block, CaseNumbers
from grader.formats.records import Record
from grader.judge.rules.agreement import close
from grader.values import SIDE_CONDITIONS, Array, Case, aspect
from grader.worker.probe import AS_GIVEN, MODE

if TYPE_CHECKING:
    from grader.authoring.records.recorder import Recorder

MOST_LINES = 300_000  # that the reference may run in one edge case


class TooManyLines(BaseException):
    """No `except Exception` may swallow it, since Python stops counting once it has been raised."""


class OrdinaryCase:
    def __init__(self, recorder: "Recorder", numbers: CaseNumbers) -> None:
        self._recorder, self.numbers = recorder, numbers
        self.is_tolerance = cache(self._is_tolerance)

    @cached_property
    def networks_left_alone(self) -> list[str]:
        """The arguments that are networks, and whose mode the reference leaves as it is."""
        if not self.numbers.networks:
            return []
        seen = self._recorder.observe(self._recorder.reference, Record(self.numbers.case, {}), 0)
        return [name for name in self.numbers.networks if seen.get(MODE + name) == AS_GIVEN]

    def _is_tolerance(self, name: str) -> bool:
        """Whether the reference works for longer when this setting is smaller."""
        case = self.numbers.case
        setting = case[name]
        try:
            return isinstance(setting, float) and self._lines(case | {name: setting / 100}) > self._lines(case)
        except TooManyLines:
            return True

    def _lines(self, case: Case) -> int:
        with limited_lines(self._recorder) as count:
            self._recorder.observe(self._recorder.reference, Record(case, {}), 0)
        return count.lines

    def is_linear_in(self, path: str) -> bool:
        """Whether the values are linear in this array while it keeps its signs and its order, as a maximum is.

        If so, f(x) + f(0) = f(a) + f(b) for two uneven halves a and b of x. A square or a norm breaks that.
        """
        block = self.numbers.blocks[path]
        half = block * (0.5 + 0.02 * np.cos(2.4 * np.arange(block.size)).reshape(block.shape))
        try:
            whole, nothing, one, other = (self._values(path, each) for each in (block, 0 * block, half, block - half))
            return bool(whole.size and close(whole + nothing, one + other).all())
        except (Exception, TooManyLines):  # it has no answer there
            return False

    def _values(self, path: str, block: Block) -> Block:
        with limited_lines(self._recorder):
            seen = self._recorder.observe(self._recorder.reference, Record(self.numbers.holding({path: block}), {}), 0)
        values = [value for key, value in seen.items() if aspect(key) not in SIDE_CONDITIONS and value != "None"]
        if not all(isinstance(value, Array) and value.dtype.startswith("float") for value in values):
            return np.empty(0)  # a choice says nothing of the sums behind it
        return np.concatenate([value.numpy() for value in values if isinstance(value, Array)], axis=None)


@dataclass
class _Count:
    files: Collection[str]
    lines: int = 0

    def in_a_new_frame(self, frame: FrameType, event: str, argument: Any) -> Any:
        return self._one_more if frame.f_code.co_filename in self.files else None

    def _one_more(self, frame: FrameType, event: str, argument: Any) -> Any:
        self.lines += 1
        if self.lines > MOST_LINES:
            raise TooManyLines
        return self._one_more


@contextlib.contextmanager
def limited_lines(recorder: "Recorder") -> Iterator[_Count]:
    """Count the lines of `reference/` that run, and stop at too many. At an edge the reference may never end."""
    count = _Count({str(module.path) for module in recorder.course.modules.values()})
    before = sys.gettrace()
    sys.settrace(count.in_a_new_frame)
    try:
        yield count
    finally:
        sys.settrace(before)
