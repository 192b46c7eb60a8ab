"""How to grade, as opposed to what."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from grader.formats.programs import Document, Omission
from grader.formats.result import Result

OnProgress = Callable[[str, float], None]


def no_progress(name: str, fraction: float) -> None:
    pass


@dataclass
class Options:
    tasks: tuple[str, ...] = ()  # all of them, if none is named
    rules_only: bool = False
    jobs: int | None = None  # agents trained at once
    on_progress: OnProgress = no_progress
    on_update: Callable[[Result], None] | None = None  # called after each task, with the rest unfinished
    seconds: float | None = None  # for one case, if it is to be less than the bundle allows
    verdict_only: bool = False  # a rule's check stops at the first case that fails, and explains nothing
    trains_to_the_end: bool = False  # otherwise a training stops once the agent has reached its threshold
    without_extra_packages: bool = False  # treat what only this machine has installed as missing
    live: list[Document] | None = None  # what has run in a notebook's kernel, which stands above every file
    # To remember which top-level statements are too slow from one save to the next, pass the same dictionary.
    slow_statements: dict[str, Omission] | None = None


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
