"""How to grade, as opposed to what."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from grader.formats.programs import Document
from grader.formats.result import Result
from grader.judge.between_saves import Remembered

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
    reads_agents: bool = True  # a whole agent that fails has its updates read, for each fault and its line
    trains_to_the_end: bool = False  # otherwise a training stops once the agent has reached its threshold
    live: list[Document] | None = None  # what a notebook's kernel holds, which stands above every file
    memory: Remembered | None = None  # pass the same one for every save of a hand-in


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
