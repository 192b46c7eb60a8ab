"""Synthetic classes, whose right scores are known."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import peers
from benchmarks.timing import Workspace, timed, weighed
from grader.classroom.views import grades_table
from tests import synthetic

_IMPORTS = "import math\nimport torch\nfrom torch import Tensor, nn\nfrom batch import Batch"
_TRAINING = """net = nn.Sequential(nn.Linear(98, 64), nn.ReLU(), nn.Linear(64, 4))
optimiser, losses = torch.optim.Adam(net.parameters(), {rate}), []
for step in range(50_000):
    loss = (net(torch.randn(64, 98)) - 1).square().mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    losses.append(loss.item())
print(len(losses), "steps")"""
_TRAINING_CELLS = [_TRAINING.format(rate=rate) for rate in (1e-2, 1e-3, 1e-4)]


def _command(workspace: Workspace, name: str) -> list[str | Path]:
    return ["grade", "batch", name, "--autograder", workspace.autograder, "--out", f"{name}-graded", "--rules-only"]


def _right(workspace: Workspace, name: str, students: dict[str, synthetic.Student]) -> str:
    table = grades_table.read(workspace.folder / f"{name}-graded" / grades_table.FILE)
    scores = {table.text(row, "student"): table.text(row, "score") for row in table.body}
    right = sum(scores[name] == str(student.score) for name, student in students.items())
    return f"{right} of {len(students)} scores right"


def batch(workspace: Workspace) -> Iterator[str]:
    """100 different hand-ins, rules only"""
    students = synthetic.make_class(workspace.folder / "class", "deep-q", 100)
    ours = timed(workspace.folder, *_command(workspace, "class"))
    yield f"grade batch: {ours:.1f} s, {_right(workspace, 'class', students)}"
    folder = workspace.folder / "autograde"
    peers.nbgrader_course(folder, {name: student.answers for name, student in students.items()})
    theirs = timed(folder, "nbgrader", "autograde", "deep-q")
    yield f"nbgrader autograde: {theirs:.1f} s, {theirs / ours:.1f} times ours"

    for name, student in students.items():
        cells = [_IMPORTS, *student.answers.values(), *_TRAINING_CELLS]
        synthetic.write(workspace.folder / "trainers", {f"{name}.ipynb": synthetic.notebook(*cells)})
    whole = {name: student for name, student in students.items() if int(name[1:]) % 25 != 24}  # the rest are cut short
    trainers = timed(workspace.folder, *_command(workspace, "trainers"))
    yield (
        f"grade batch, with three training cells in every notebook: {trainers:.1f} s, "
        f"{theirs / trainers:.1f} times nbgrader's rate on the clean ones, {_right(workspace, 'trainers', whole)}"
    )


def trained_class(workspace: Workspace) -> Iterator[str]:
    """100 different hand-ins, training included"""
    synthetic.make_class(workspace.folder / "whole-class", "deep-q", 100)
    floor = median(timed(workspace.folder, sys.executable, "-c", "import torch") for _ in range(5))
    each = timed(workspace.folder, *_command(workspace, "whole-class")[:-1]) / 100
    yield f"{each:.2f} s each, {each / floor:.2f} times import torch ({floor:.2f} s)"


def scale(workspace: Workspace) -> Iterator[str]:
    """time and memory as the class grows, rules only"""
    for size in (100, 300, 1000):
        name = f"class-{size}"
        students = synthetic.make_class(workspace.folder / name, "deep-q", size)
        peaks = weighed(workspace.folder, *_command(workspace, name), every=0.5)
        yield (
            f"{size}: {peaks.seconds:.1f} s ({1000 * peaks.seconds / size:.0f} ms each), "
            f"{peaks.proportional:.0f} MB in all, {_right(workspace, name, students)}"
        )
