"""Makes the first tries of an agent's checks on spare processors, before their turn.

A try has the same seed whenever it is made, and it counts only once its turn has come. So the result is the one
that a single processor gives.
"""

import contextlib
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field

from grader.judge.agents.finding import Finding
from grader.judge.worker import Stopped
from grader.sandbox.watchdog import Budget


class NotBeforeItsTurn(BaseException):
    """Raised in an early try that needs something which the checks share. No `except Exception` hides it."""


@dataclass
class EarlyTry:
    """It is the budget of its own workers, so that it costs the hand-in nothing unless its turn comes."""

    make: Callable[[Budget], Finding | Stopped | None]  # gives the failure, if any
    account: Budget  # that is charged in its turn
    seconds: float = 0
    is_called_off: bool = False
    failure: Finding | Stopped | None = None
    has_a_verdict: Future[bool] = field(default_factory=Future)

    @property
    def is_spent(self) -> bool:
        return self.is_called_off or self.account.is_spent

    def spend(self, seconds: float) -> None:
        self.seconds += seconds


class HeadStart:
    def __init__(self, tries: Mapping[Hashable, EarlyTry]) -> None:
        """`tries` are in the order of their turns."""
        self._tries = dict(tries)
        self._waiting = deque(tries.values())

    def work(self) -> None:
        """For each spare thread."""
        while self._make_the_next():
            pass

    def claim(self, turn: Hashable) -> EarlyTry | None:
        """The try whose turn has come, or None if the caller must make it."""
        early = self._tries.pop(turn, None)
        if early is None or early.has_a_verdict.cancel():
            return None
        while not early.has_a_verdict.done() and self._make_the_next():
            pass
        if not early.has_a_verdict.result():
            return None
        early.account.spend(early.seconds)
        return None if early.account.is_spent else early

    def call_off(self) -> None:
        self._waiting.clear()
        for early in self._tries.values():
            early.is_called_off = True

    def _make_the_next(self) -> bool:
        try:
            early = self._waiting.popleft()
        except IndexError:
            return False
        if not early.has_a_verdict.set_running_or_notify_cancel():
            return True
        has_a_verdict = False
        try:
            with contextlib.suppress(NotBeforeItsTurn, Exception):  # in its turn, a check's own error is reported
                early.failure = early.make(early)
                has_a_verdict = True
        finally:
            early.has_a_verdict.set_result(has_a_verdict)
        if early.failure:  # the later checks will most likely never have a turn
            self._waiting.clear()
        return True
