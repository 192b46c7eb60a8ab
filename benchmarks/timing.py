"""What the benchmarks share: a generated deep-q, and ways to time and weigh a command."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from tests import synthetic

BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
ROUNDS = 3  # of each command whose median time is wanted

Command = tuple[Path, list[str]]  # where it runs, and its words


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.autograder, self.solved = self.generated("deep-q") / "autograder", self.generated("deep-q") / "handout"

    def generated(self, assignment: str) -> Path:
        """The folder of `grade generate`, with the reference's answers in its handout."""
        out = self.folder if assignment == "deep-q" else self.folder / assignment
        if not (out / "handout").exists():
            timed(self.folder, "grade", "generate", assignment, "--out", out)
            for path in out.glob("handout/*.py"):
                shutil.copy(synthetic.course().modules[path.stem].path, path)
        return out


def timed(folder: Path, *command: str | Path) -> float:
    """Seconds from start to exit. The command must succeed."""
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - start


def importing_torch() -> float:
    return timed(Path.cwd(), sys.executable, "-c", "import torch")


class Peaks(NamedTuple):
    seconds: float
    proportional: float  # MB in all processes, a shared page counted once
    resident: float  # MB in all processes, a shared page counted in each


def weighed(
    folder: Path, *command: str | Path, every: float = 0.02, may_fail: bool = False, beside: Sequence[int] = ()
) -> Peaks:
    """The processes whose ids are `beside` count too, with their children."""
    start = time.perf_counter()
    top = psutil.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peaks = [0.0, 0.0]
    while top.poll() is None:
        with contextlib.suppress(psutil.Error):
            parents = [top, *map(psutil.Process, beside)]
            sizes = [each.memory_full_info() for parent in parents for each in [parent, *parent.children(True)]]
            now = [sum(size.pss for size in sizes), sum(size.rss for size in sizes)]
            peaks = [max(peak, value / 1e6) for peak, value in zip(peaks, now, strict=True)]
        with contextlib.suppress(psutil.TimeoutExpired):
            top.wait(every)
    if top.returncode and not may_fail:
        raise RuntimeError(f"{command} failed")
    return Peaks(time.perf_counter() - start, *peaks)


def beside_importing_torch(commands: dict[str, Command]) -> Iterator[str]:
    """Each command's median time. They take turns, so that a slow spell of the machine falls on all alike."""
    commands = {"import torch": (Path.cwd(), [sys.executable, "-c", "import torch"]), **commands}
    rounds = [{name: timed(folder, *words) for name, (folder, words) in commands.items()} for _ in range(ROUNDS)]
    times = {name: median(each[name] for each in rounds) for name in commands}
    for name, seconds in times.items():
        yield f"{name}: {seconds:.2f} s, {seconds / times['import torch']:.1f} times import torch"
