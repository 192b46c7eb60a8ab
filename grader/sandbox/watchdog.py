"""Kills a worker that goes past its limits.

Time is the worker's own: what it spends computing or sleeping, and not what it spends waiting for a
busy machine. So a slow machine cannot turn a right answer into a time-out.
"""

import contextlib
import itertools
import os
import threading
import time
from typing import Literal, Protocol

import psutil

from grader.sandbox.limits import SCRATCH_BYTES, SCRATCH_FILES, THREADS
from grader.sandbox.processes import Process, kill_tree

TICK = 0.1
PATIENCE = 30  # a machine that gives a worker less than one part in this many of its time is at fault
_MOMENTS = 20

Excess = Literal["time", "memory", "threads", "disk", "machine", "total_time"]


class Budget(Protocol):
    """Time that several workers draw on."""

    @property
    def is_spent(self) -> bool: ...

    def spend(self, seconds: float) -> None: ...


class Watchdog(threading.Thread):
    def __init__(self, process: Process, budget: Budget, memory_mb: int) -> None:
        super().__init__(daemon=True)
        self.budget, self.memory_mb = budget, memory_mb
        self.last_growth = 0  # in bytes, when it was last looked at
        self.excess: Excess | None = None
        self._scratch = process.scratch.name
        self._process = psutil.Process(process.pid)
        self._memory_at_start = self._process.memory_info().rss
        self._done = threading.Event()
        self._cpu = sum(self._process.cpu_times()[:2])
        self._excused = self._slept = 0.0
        self.allow(None)
        self.start()

    def allow(self, seconds: float | None) -> None:
        """Start the clock for a request, or with None stop it."""
        self._clock = None if seconds is None else [seconds, seconds * PATIENCE]
        if self._clock and self.budget.is_spent and not self.excess:
            self.excess = "total_time"
            kill_tree(self._process.pid)

    def excuse(self, seconds: float) -> None:
        """The worker has had to wait for the judge. So much of its sleep is not its own time."""
        self._excused += seconds

    def seconds_left(self) -> float:
        return self._clock[0] if self._clock else 0

    def growth(self) -> int:
        """How many more bytes the worker holds than when it started."""
        try:
            return int(self._process.memory_info().rss - self._memory_at_start)
        except psutil.Error:
            return self.memory_mb * 2**20

    def has_ended_by_itself(self) -> bool:
        """A process closes its pipes a moment before it is seen to have ended."""
        with contextlib.suppress(psutil.NoSuchProcess):
            for _ in range(_MOMENTS):
                if self._process.status() == psutil.STATUS_ZOMBIE:
                    return True
                time.sleep(TICK / _MOMENTS)
            return False
        return True

    def stop(self) -> None:
        self._done.set()
        self.join()

    def run(self) -> None:
        with contextlib.suppress(psutil.Error):
            while not self._done.wait(TICK):
                self.excess = self._look() or self.excess
                if self.excess:
                    kill_tree(self._process.pid)
                    return

    def _look(self) -> Excess | None:
        with self._process.oneshot():
            before, self._cpu = self._cpu, sum(self._process.cpu_times()[:2])
            used = self._cpu - before
            # Only Linux tells a sleeping process from one that is waiting its turn.
            asleep = self._process.status() == psutil.STATUS_SLEEPING if psutil.LINUX else used == 0
            if held := self._process.memory_info().rss:  # one that has ended holds none
                self.last_growth = held - self._memory_at_start
            if self.last_growth > self.memory_mb * 2**20:
                return "memory"
            if self._process.num_threads() > THREADS:
                return "threads"
        if _is_full(self._scratch):
            return "disk"
        if clock := self._clock:
            if asleep and self._slept < self._excused:
                asleep, self._slept = False, self._slept + TICK
            clock[0] -= max(used, TICK * asleep)
            clock[1] -= TICK
            self.budget.spend(max(used, TICK * asleep))
            if self.budget.is_spent:
                return "total_time"
            return "time" if clock[0] <= 0 else "machine" if clock[1] <= 0 else None
        return None


def _is_full(scratch: str) -> bool:
    size, count, folders = 0, 0, [scratch]
    while folders and count <= SCRATCH_FILES:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in itertools.islice(entries, SCRATCH_FILES + 1):
                    size, count = size + entry.stat(follow_symlinks=False).st_size, count + 1
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except FileNotFoundError:
            continue
        except OSError:  # a folder that cannot be measured could hold anything
            return True
    return size > SCRATCH_BYTES or count > SCRATCH_FILES
