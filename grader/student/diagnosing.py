"""`grade diagnose`: any script or notebook, with no course.

Its worker starts first, and the rest is imported while that imports torch.
"""

import contextlib
import os
from pathlib import Path

from grader.formats.diagnosis import Diagnosis
from grader.formats.protocol import Setup
from grader.formats.runtime import Runtime
from grader.formats.tape import TapeScript
from grader.sandbox.launcher import Launcher

MEMORY_MB = 2048


def new_launcher() -> "contextlib.closing[Launcher]":
    setup = Setup(
        modules={},
        homes={},
        preload=["torch", "grader.worker.recorder.taping"],
        guard="where possible",
        runtime=Runtime(memory_mb=MEMORY_MB),
        personal=[os.path.realpath(each) for each in (os.path.expanduser("~"), os.curdir)],
    )
    return contextlib.closing(Launcher(setup))


def diagnose(file: Path, arguments: list[str], seconds: float) -> Diagnosis:
    """`seconds` are of the program's own time."""
    with new_launcher() as launcher:
        return diagnose_with(launcher, file, arguments, seconds)


def diagnose_with(launcher: Launcher, file: Path, arguments: list[str], seconds: float) -> Diagnosis:
    from grader.handin.scripts import with_what_it_names
    from grader.judge import diagnosing
    from grader.judge.time_budget import Timesheet
    from grader.judge.worker import fresh_worker

    work = with_what_it_names(file, arguments)
    return diagnosing.diagnose(
        lambda: fresh_worker(launcher, Timesheet().account()),
        lambda conditions: TapeScript(work, arguments, conditions, seconds),
        {cell.label: cell for document in work.documents for cell in document.cells},
    )
