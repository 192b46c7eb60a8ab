"""`grade diagnose`: any script or notebook, with no course.

Its worker starts first, and the rest is imported while that imports torch.
"""

import contextlib
import importlib.util
import os
from pathlib import Path

from grader.errors import Refusal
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
    for package in ("torch", "gymnasium"):
        if not importlib.util.find_spec(package):
            raise Refusal(
                f"grade diagnose needs {package}, as your script does. Install it here: pip install {package}"
            )
    with new_launcher() as launcher:
        return diagnose_with(launcher, file, arguments, seconds)


def diagnose_with(launcher: Launcher, file: Path, arguments: list[str], seconds: float) -> Diagnosis:
    from grader.handin.scripts import root_of, with_what_it_names
    from grader.judge import diagnosing
    from grader.judge.time_budget import Timesheet
    from grader.judge.worker import fresh_worker

    here, root = Path.cwd().resolve(), root_of(file)
    work = with_what_it_names(file, root, arguments)
    folder = (here if file.resolve().is_relative_to(here) else file.resolve().parent).relative_to(root).as_posix()
    launcher.ready()  # or it says why no worker can start
    return diagnosing.diagnose(
        lambda: fresh_worker(launcher, Timesheet().account()),
        lambda conditions: TapeScript(work, arguments, conditions, seconds, folder),
        diagnosing.cells_of(work),
    )
