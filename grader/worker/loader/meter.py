"""Counts the work that a top-level statement does, and stops it when that outruns its budget.

Work is counted in steps, not seconds, so the same statements are left out on every machine.
"""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

BUDGET = 100_000  # steps; about 30 updates of a small network
GENEROUS_BUDGET = 3_000_000  # for a statement that an answer depends on

LINE = 1  # a line of the student's own code
CALL = 10  # a call of a library's Python function
SECOND = 1_000_000  # of sleep
_CALLS_TO_UNWIND = 5000


class Overran(BaseException):
    """Raised inside the statement. It is no Exception, so that `except Exception` lets it through."""


class Meter:
    def __init__(self, student_files: set[str], on_overrun: Callable[[], None]) -> None:
        self.spent = 0.0
        self._student_files, self._on_overrun = student_files, on_overrun
        self._budget: int | None = None  # None while no statement is running
        self._is_importing = False
        self._calls_since_overrun = 0
        self._real_sleep, time.sleep = time.sleep, self._sleep  # type: ignore[assignment]

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Set aside the count of the statement that is running, while one that it imports has its own."""
        tracer = sys.gettrace()
        sys.settrace(None)
        state = self.spent, self._budget, self._is_importing
        self._budget = None
        try:
            yield
        finally:
            self.spent, self._budget, self._is_importing = state
            sys.settrace(tracer)

    def start(self, budget: int) -> None:
        self.spent, self._budget, self._is_importing = 0, budget, False
        sys.setprofile(None)
        sys.settrace(self._on_call)

    def stop(self) -> None:
        self._budget = None
        sys.settrace(None)
        sys.setprofile(None)

    def _spend(self, steps: float) -> None:
        self.spent += steps
        if self._budget is not None and self.spent > self._budget:
            self._budget = None
            self._on_overrun()
            self._calls_since_overrun = 0
            sys.setprofile(self._on_call_after_overrun)
            raise Overran

    def _sleep(self, seconds: float) -> None:
        if self._budget is None:
            self._real_sleep(seconds)
        else:
            self._spend(seconds * SECOND)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self._is_importing:
            return None
        code = frame.f_code
        if code.co_filename in self._student_files:
            return self._on_line
        if code.co_name == "_find_and_load":  # importing a library is free
            self._is_importing = True
            frame.f_trace_lines = False
            return self._on_import_event
        if code is not Meter.stop.__code__:
            self._spend(CALL)
        return None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            self._spend(LINE)
        return self._on_line

    def _on_import_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "return":
            self._is_importing = False
        return self._on_import_event

    def _on_call_after_overrun(self, frame: FrameType, event: str, argument: Any) -> None:
        """A bare `except:` in a loop swallows Overran. The judge has been told, and will start again."""
        self._calls_since_overrun += 1
        if self._calls_since_overrun > _CALLS_TO_UNWIND:
            os._exit(0)
