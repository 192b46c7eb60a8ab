"""Keeps grades.csv and the pages in step with the staff's changes while the page is open."""

import threading
import time
from collections.abc import Callable

from grader.classroom.folder import GradedFolder
from grader.errors import Refusal

_SHORTEST_PAUSE = 1.0  # seconds
_PAUSE_PER_SECOND_OF_WORK = 10  # so that a large class's pages take little of the marker's machine


class Refresher:
    def __init__(self, folder: GradedFolder, tell: Callable[[str], None]) -> None:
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
        self._refresh()

    def _refresh(self) -> None:
        published = self._folder.refresh(refuses_edits=False)
        for note in [*published.remarks, *published.failures]:
            self._tell(note)

    def _run(self) -> None:
        pause = _SHORTEST_PAUSE
        while self._is_wanted.wait() and not self._is_ending.wait(pause):
            self._is_wanted.clear()
            start = time.monotonic()
            try:
                self._refresh()
            except (Refusal, OSError) as error:
                self._tell(f"Your changes are saved, but grades.csv is not up to date yet. {error}")
            pause = max(_SHORTEST_PAUSE, _PAUSE_PER_SECOND_OF_WORK * (time.monotonic() - start))
            if self._is_ending.is_set():
                return
