"""The author's loop: `grade generate` and `grade verify`, with an empty cache and after an edit."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.timing import Workspace, timed
from tests import synthetic

_EDITED = "assignments/deep-q/dqn_target/task.py"


def _ratio(folder: Path, *arguments: str) -> str:
    """Of one run of `grade`, with the folder's own cache, to the imports of torch before it and after it."""
    importing = [sys.executable, "-c", "import torch"]
    before = timed(folder, *importing)
    seconds = timed(folder, "env", f"RLGRADE_CACHE={folder / 'cache'}", "grade", *arguments)
    floor = median([before, timed(folder, *importing), timed(folder, *importing)])
    return f"{seconds:.1f} s, {seconds / floor:.1f} times import torch"


def generate(workspace: Workspace) -> Iterator[str]:
    """each assignment with an empty cache, and then again"""
    for name in synthetic.course().assignments:
        folder = workspace.folder / f"generate-{name}"
        folder.mkdir()
        first, again = (_ratio(folder, "generate", name, "--out", "out") for _ in range(2))
        yield f"{name}: {first}; again {again}"


def verify(workspace: Workspace) -> Iterator[str]:
    """deep-q, trainings included, in a course of one's own that has a copy of one task"""
    task = (synthetic.ROOT / _EDITED).read_text(encoding="utf-8")
    folder = synthetic.write(workspace.folder / "verify", {"reference/README.md": "", _EDITED: task})
    yield f"with an empty cache: {_ratio(folder, 'verify', 'deep-q')}"
    synthetic.write(folder, {_EDITED: f"{task}# An edit.\n"})
    yield f"after an edit to dqn_target: {_ratio(folder, 'verify', 'deep-q')}"
    yield f"after no edit: {_ratio(folder, 'verify', 'deep-q')}"
