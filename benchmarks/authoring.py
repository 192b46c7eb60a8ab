"""The author's loop: `grade generate` and `grade verify`, with an empty cache and after an edit."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.timing import ROUNDS, Workspace, importing_torch, timed
from tests import synthetic

_EDITED = "assignments/deep-q/dqn_target/task.py"


def _seconds(folder: Path, *arguments: str) -> float:
    """Of one run of `grade`, with the folder's own cache."""
    return timed(folder, "env", f"RLGRADE_CACHE={folder / 'cache'}", "grade", *arguments)


def _described(seconds: float, imports: list[float]) -> str:
    return f"{seconds:.1f} s, {seconds / median(imports[-ROUNDS:]):.1f} times import torch"


def generate(workspace: Workspace) -> Iterator[str]:
    """each assignment with an empty cache, and then again. Target: 3 times"""
    imports = [importing_torch() for _ in range(ROUNDS - 1)]
    for name in synthetic.course().teaches:
        folder = workspace.folder / f"generate-{name}"
        folder.mkdir()
        first, again = (_seconds(folder, "generate", name, "--out", "out") for _ in range(2))
        imports.append(importing_torch())
        yield f"{name}: {_described(first, imports)}; again {_described(again, imports)}"


def verify(workspace: Workspace) -> Iterator[str]:
    """deep-q, trainings included, in a course with its own copy of one task. Targets: 15 times, and 3 after an edit"""
    task = (synthetic.ROOT / _EDITED).read_text(encoding="utf-8")
    folder = synthetic.write(workspace.folder / "verify", {"reference/README.md": ""})
    imports = [importing_torch() for _ in range(ROUNDS - 1)]
    edited = f"{task}# An edit.\n"
    for when, text in [("with an empty cache", task), ("after an edit to dqn_target", edited), ("after none", edited)]:
        synthetic.write(folder, {_EDITED: text})
        seconds = _seconds(folder, "verify", "deep-q")
        imports.append(importing_torch())
        yield f"{when}: {_described(seconds, imports)}"
