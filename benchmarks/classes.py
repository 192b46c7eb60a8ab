"""Synthetic classes, whose right scores are known."""

import resource
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import median

from benchmarks import peers
from benchmarks.timing import ROUNDS, Workspace, importing_torch, timed, weighed
from grader.classroom.views import grades_table
from grader.formats.archives import zipped
from grader.judge.options import processors
from tests import synthetic

SIZE, PEERS_SAMPLE = 100, 20  # hand-ins
IMPORTS = "import math\nimport torch\nfrom torch import Tensor, nn\nfrom batch import Batch"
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
    return scores_right(workspace.folder / f"{name}-graded", {key: each.score for key, each in students.items()})


def scores_right(graded: Path, expected: dict[str, int]) -> str:
    table = grades_table.read(graded / grades_table.FILE)
    scores = {table.text(row, "student"): table.text(row, "score") for row in table.body}
    right = sum(scores[student] == str(score) for student, score in expected.items())
    return f"{right} of {len(expected)} scores right"


def batch(workspace: Workspace) -> Iterator[str]:
    """100 different hand-ins, rules only. Target: 30 times nbgrader, within 500 MB"""
    students = _class(workspace)
    ours, megabytes, _ = weighed(workspace.folder, *_command(workspace, "class"), every=1)
    right = _right(workspace, "class", students)
    yield f"grade batch on {processors()} cores: {ours:.1f} s, {megabytes:.0f} MB, {right}"
    theirs = _nbgraders_seconds(workspace)
    yield f"nbgrader on one core, projected from {PEERS_SAMPLE}: {theirs:.0f} s, {theirs / ours:.1f} times ours"


def training_cells(workspace: Workspace) -> Iterator[str]:
    """the same class, with three training cells in every notebook. Target: 10 times nbgrader on the clean ones"""
    students = _class(workspace)
    for name, student in students.items():
        cells = [IMPORTS, *student.answers.values(), *_TRAINING_CELLS]
        synthetic.write(workspace.folder / "trainers", {f"{name}.ipynb": synthetic.notebook(*cells)})
    whole = {name: student for name, student in students.items() if int(name[1:]) % 25 != 24}  # the rest are cut short
    ours = timed(workspace.folder, *_command(workspace, "trainers"))
    right = _right(workspace, "trainers", whole)
    yield f"{ours:.1f} s, {_nbgraders_seconds(workspace) / ours:.1f} times nbgrader's rate, {right}"


def trained_class(workspace: Workspace) -> Iterator[str]:
    """100 different hand-ins, training included. Target: 0.5 times import torch for each"""
    synthetic.make_class(workspace.folder / "whole-class", "deep-q", SIZE)
    floor = median(importing_torch() for _ in range(ROUNDS))
    seconds, megabytes, _ = weighed(workspace.folder, *_command(workspace, "whole-class")[:-1], every=1)
    each = seconds / SIZE
    yield f"{each:.2f} s each, {each / floor:.2f} times import torch ({floor:.2f} s), {megabytes:.0f} MB"


@cache
def _class(workspace: Workspace) -> dict[str, synthetic.Student]:
    return synthetic.make_class(workspace.folder / "class", "deep-q", SIZE)


@cache
def _nbgraders_seconds(workspace: Workspace) -> float:
    """For the class, from its times for one hand-in and for a sample. It grades them in turn, each in a new kernel."""

    def seconds_for(count: int) -> float:
        place, students = workspace.folder / f"autograde-{count}", list(_class(workspace).items())[:count]
        peers.nbgrader_course(place, {name: student.answers for name, student in students})
        return timed(place, "nbgrader", "autograde", "deep-q")

    sample, one = seconds_for(PEERS_SAMPLE), seconds_for(1)
    return one + (SIZE - 1) * (sample - one) / (PEERS_SAMPLE - 1)


def folder(workspace: Workspace) -> Iterator[str]:
    """CPU time of the commands that grade nothing, with 300 students and with 3,000"""
    manifest = "due = 2027-03-01T23:59:00Z\nlate.percent_per_day = 10\ntasks = { sarsa_update = 10 }\n"
    synthetic.write(workspace.folder, {"one.toml": manifest + 'written.why = { prompt = "Why?", points = 5 }'})
    timed(workspace.folder, "grade", "generate", "one.toml", "--out", "one")
    seconds: dict[str, list[float]] = {"re-run": [], "export": []}
    for size in (300, 3000):
        place = synthetic.write(workspace.folder / f"folder-{size}", _canvas_class(size))
        batch = ["grade", "batch", "class.zip", "--autograder", "../one/autograder", "--out", "graded"]
        export = ["grade", "export", "graded", "book.csv", "--out", "upload.csv"]
        timed(place, *batch)
        for name, command in (("export", export), ("re-run", batch)):
            seconds[name].append(median(_cpu(place, command) for _ in range(3)))
    for name, (small, large) in seconds.items():
        yield f"{name}: {small:.2f} s and {large:.2f} s, {large / small:.1f} times as long"


def _canvas_class(size: int) -> dict[str, bytes]:
    """Everyone has a mark, and one in ten each an override and an extension."""
    users = range(1000, 1000 + size)
    uploads = {}
    for user in users:
        code = synthetic.answer("sarsa_update", "pass" if user % 4 == 0 else None)
        uploads[f"student{user}_{user}_{user}1_sarsa.py"] = f"{code}\n# {user}".encode()
        uploads[f"student{user}_{user}_{user}2_why.md"] = f"Answer {user}.".encode()
    tables = {
        "book.csv": ["Student,ID,Section,one (8)", "Points Possible,,,15", *(f"Student,{user},1," for user in users)],
        "graded/marks/one.csv": ["student,task,points", *(f"{user},why,{user % 6}" for user in users)],
        "graded/overrides.csv": ["student,score,reason", *(f"{user},+1,Neat" for user in users[::10])],
        "graded/extensions.csv": ["student,due", *(f"{user},2027-03-04 12:00Z" for user in users[1::10])],
    }
    return {name: "\n".join(rows).encode() for name, rows in tables.items()} | {"class.zip": zipped(uploads)}


def _cpu(place: Path, command: list[str]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    timed(place, *command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
