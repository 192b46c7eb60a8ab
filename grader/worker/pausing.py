"""Runs a training so that it can be paused between two steps, looked at, and resumed."""

import queue
import threading
from collections.abc import Callable

OnProgress = Callable[[float], None]


class Pausable:
    """The work runs in a thread, but never at the same time as its caller."""

    def __init__(self, work: Callable[[OnProgress], None]) -> None:
        """`work` is given the function to which it reports its progress. It pauses inside that function."""
        self._work = work
        self._orders: queue.SimpleQueue[float] = queue.SimpleQueue()
        self._reports: queue.SimpleQueue[float | BaseException] = queue.SimpleQueue()
        threading.Thread(target=self._run, daemon=True).start()

    def run_until(self, fraction: float) -> float:
        """Return the share of the work that is done, which is 1 only once it has ended. Raises what the work raises."""
        self._orders.put(fraction)
        report = self._reports.get()
        if isinstance(report, BaseException):
            raise report
        return report

    def _run(self) -> None:
        self._until = self._orders.get()
        try:
            self._work(self._on_progress)
        except BaseException as error:
            self._reports.put(error)
        else:
            self._reports.put(1.0)

    def _on_progress(self, fraction: float) -> None:
        if self._until <= fraction < 1:
            self._reports.put(fraction)
            self._until = self._orders.get()
