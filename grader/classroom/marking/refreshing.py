"""Keeps grades.csv and the pages in step with the marks while the page is open."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from grader.classroom import settling
from grader.errors import Refusal

_SHORTEST_PAUSE = 1.0  # seconds
_PAUSE_PER_SECOND_OF_WORK = 10  # so that a large class's pages take little of the marker's machine


class Refresher:
    def __init__(self, folder: Path, tell: Callable[[str], None]) -> None:
        self._folder, self._tell = folder, tell
        self._is_wanted, self._is_ending = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def soon(self) -> None:
        self._is_wanted.set()

    def finish(self) -> None:
        """Raises Refusal if the grades cannot be brought up to date."""
        self._is_ending.set()
        self._is_wanted.set()
        self._thread.join()
        settling.refresh(self._folder)

    def _run(self) -> None:
        pause = _SHORTEST_PAUSE
        while self._is_wanted.wait() and not self._is_ending.wait(pause):
            self._is_wanted.clear()
            start = time.monotonic()
            try:
                settling.refresh(self._folder)
            except (Refusal, OSError) as error:
                self._tell(f"The marks are saved, but grades.csv is not up to date yet. {error}")
            pause = max(_SHORTEST_PAUSE, _PAUSE_PER_SECOND_OF_WORK * (time.monotonic() - start))
            if self._is_ending.is_set():
                return
