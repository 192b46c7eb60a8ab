"""Shares out the time that one hand-in may take, so that it runs out at the same task wherever it is graded.

Only work that a student's own check does too is on the sheet. Public work counts twice, in place of its hidden
repeat. And a task runs out when it and the tasks before it have used the time, even if later ones run beside it.
"""

import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass

HIDDEN_SLACK = 2  # hidden work has this many times the limits that public work has just kept to
_LOADING = ""  # the row for finding the answers, which comes before every task


class Timesheet:
    def __init__(self, seconds: float = math.inf, tasks: Iterable[str] = ()) -> None:
        """`tasks` are in the order of grading."""
        self.seconds = seconds
        self._used = dict.fromkeys([_LOADING, *tasks], 0.0)
        self._lock = threading.Lock()

    def account(self, task: str = _LOADING, is_repeated: bool = False) -> "Account":
        return Account(self, task, 2 if is_repeated else 1)

    def add(self, task: str, seconds: float) -> None:
        with self._lock:
            self._used[task] += seconds

    def has_run_out_by(self, task: str) -> bool:
        if self.used < self.seconds:  # it is asked before every case
            return False
        rows = list(self._used)
        return sum(self._used[row] for row in rows[: rows.index(task) + 1]) >= self.seconds

    @property
    def used(self) -> float:
        return sum(self._used.values())

    @property
    def longest(self) -> str:
        """What took longest, in words."""
        return max(self._used, key=self._used.__getitem__) or "the top-level code"


@dataclass
class Account:
    """Where a worker's time goes. It is the watchdog's `Budget`."""

    sheet: Timesheet
    task: str
    weight: float

    @property
    def is_spent(self) -> bool:
        return self.sheet.has_run_out_by(self.task)

    def spend(self, seconds: float) -> None:
        self.sheet.add(self.task, self.weight * seconds)
