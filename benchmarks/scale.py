"""Whether a class's cost grows in step with its size. The assignment is one small rule, to keep this short."""

import contextlib
import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.classes import scores_right
from benchmarks.timing import ENVIRONMENT, Workspace, timed, weighed
from grader.judge.options import processors
from tests import synthetic

SIZES = (300, 3000)
_RULE, _POINTS = "sarsa_update", 10
_QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def growing_class(workspace: Workspace) -> Iterator[str]:
    """time and memory as a class grows. Target: no more for each hand-in at 3,000 than at 300, within 500 MB"""
    folder = synthetic.write(workspace.folder / "scale", {"small.toml": f"tasks = {{ {_RULE} = {_POINTS} }}"})
    timed(folder, "grade", "generate", "small.toml", "--out", "small")
    classes = {size: _write_class(folder / f"class-{size}", size) for size in SIZES}
    yield from _graded(folder, classes, "local")
    with _dask_cluster(folder) as (address, processes):
        yield from _graded(folder, classes, "Dask", ["--scheduler", address], processes)


def _write_class(folder: Path, size: int) -> dict[str, int]:
    """Each hand-in is different, and one in four is wrong. Returns their right scores."""
    right, wrong = synthetic.answer(_RULE), synthetic.answer(_RULE, "q[transition.state][transition.action] += 1")
    scores = {f"s{number:04}": _POINTS if number % 4 else 0 for number in range(size)}
    synthetic.write(folder, {f"{name}.py": f"{right if score else wrong}\n# {name}" for name, score in scores.items()})
    return scores


def _graded(
    folder: Path,
    classes: dict[int, dict[str, int]],
    where: str,
    options: Sequence[str] = (),
    beside: Sequence[int] = (),
) -> Iterator[str]:
    for size, scores in classes.items():
        out = folder / f"{where}-{size}"
        command = ["grade", "batch", f"class-{size}", "--autograder", "small/autograder", "--out", str(out), *options]
        peaks = weighed(folder, *command, every=0.5, beside=beside)
        yield (
            f"{where}, {size:,}: {peaks.seconds:.1f} s ({1000 * peaks.seconds / size:.0f} ms each), "
            f"{peaks.proportional:.0f} MB in all, {scores_right(out, scores)}"
        )


@contextlib.contextmanager
def _dask_cluster(folder: Path) -> Iterator[tuple[str, list[int]]]:
    """A scheduler, and a worker with a thread for each processor. Gives its address, and the ids of both."""
    file = folder / "scheduler.json"
    with contextlib.ExitStack() as stack:

        def start(*words: str) -> subprocess.Popen[bytes]:
            command = ["dask", *words, "--scheduler-file", str(file), *_QUIET]
            process = stack.enter_context(subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            return process

        scheduler = start("scheduler", "--port", "0")
        while not (file.exists() and file.read_text().endswith("}")):
            if scheduler.poll() is not None:
                raise RuntimeError("The Dask scheduler did not start.")
            time.sleep(0.1)
        worker = start("worker", "--nthreads", str(processors()), "--no-nanny")
        yield json.loads(file.read_text())["address"], [scheduler.pid, worker.pid]
