"""How to grade, as opposed to what."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from grader.formats.result import Result

OnProgress = Callable[[str, float], None]


@dataclass
class Options:
    tasks: tuple[str, ...] = ()  # all of them, if none is named
    rules_only: bool = False
    jobs: int | None = None  # agents trained at once
    on_progress: OnProgress | None = None
    on_update: Callable[[Result], None] | None = None  # called after each task, with the rest unfinished


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
