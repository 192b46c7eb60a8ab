"""One student's check, and one run of the autograder."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import peers
from benchmarks.timing import ENVIRONMENT, ROUNDS, Command, Workspace, beside_importing_torch, timed, weighed
from tests import synthetic

SLOWEST_RULES = {"value_iteration": "planning", "ReplayBuffer": "dqn-parts", "gaussian_log_prob": "policy-gradient"}
_ROW_BY_ROW = """
targets = []
for row in range(len(batch.rewards)):
    value = batch.rewards[row].item()
    if not batch.terminated[row]:
        value += gamma * target(batch.next_states[row : row + 1]).max().item()
    targets.append(value)
return torch.tensor(targets)"""


def cold(workspace: Workspace) -> Iterator[str]:
    """a new process checks deep-q's six rules (medians of 9, and of 3 for the peers)"""
    solved = workspace.solved
    pairs = [
        (timed(solved, sys.executable, "-c", "import torch"), timed(solved, "grade", "check", "--rules-only"))
        for _ in range(9)
    ]
    floor, ours = (median(times) for times in zip(*pairs, strict=True))
    yield f"import torch: {floor:.2f} s"
    yield f"grade check --rules-only: {ours:.2f} s, {ours / floor:.2f} times import torch"

    folder = workspace.folder / "otter"
    command = peers.otter_run(folder)
    theirs = median(timed(folder, *command) for _ in range(3))
    yield f"otter run (scoring {peers.otter_score(folder):g} of 6): {theirs:.2f} s, {theirs / ours:.1f} times ours"

    folder = workspace.folder / "validate"
    peers.nbgrader_course(folder, {})
    theirs = median(timed(folder, "nbgrader", "validate", "source/deep-q/work.ipynb") for _ in range(3))
    yield f"nbgrader validate: {theirs:.2f} s, {theirs / ours:.1f} times ours"


def watch(workspace: Workspace) -> Iterator[str]:
    """from a save to its verdict under --watch, for deep-q's rules and the course's slowest. Target: 0.2 s"""
    for task, assignment in (dict.fromkeys(peers.ASSERTIONS, "deep-q") | SLOWEST_RULES).items():
        folder = shutil.copytree(workspace.generated(assignment) / "handout", workspace.folder / f"watch-{task}")
        right, wrong = _seconds_to_verdicts(folder, task)
        yield f"{task}: {right:.3f} s for a right answer and {wrong:.3f} s for a wrong one (medians of {ROUNDS})"


def _seconds_to_verdicts(handout: Path, task: str) -> tuple[float, float]:
    command = ["grade", "check", "--watch", "--task", task]
    times = []
    with subprocess.Popen(command, cwd=handout, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as watcher:
        assert watcher.stdout
        verdicts = (line for line in watcher.stdout if "Watching" in line)
        next(verdicts)
        for count in range(2 * ROUNDS):
            source = synthetic.answer(task, None if count % 2 else f"return {count}")
            time.sleep(0.2)
            start = time.perf_counter()
            (handout / f"{synthetic.course().homes[task]}.py").write_text(source)
            next(verdicts)
            times.append(time.perf_counter() - start)
        watcher.terminate()
    return median(times[1::2]), median(times[::2])


def whole(workspace: Workspace) -> Iterator[str]:
    """all of deep-q, with five agents trained. Targets: 1.5 times, and 2.5 with the loop"""
    looped = shutil.copytree(workspace.solved, workspace.folder / "looped")
    (looped / "dqn.py").write_text(synthetic.answer("dqn_target", _ROW_BY_ROW))
    run = ["grade", "run", "handout", "--autograder", "autograder", "--out", "result", "--min-score", "100"]
    commands: dict[str, Command] = {
        "grade check": (workspace.solved, ["grade", "check"]),
        "grade run, with hidden checks": (workspace.folder, run),
        "grade check, with dqn_target as a loop over rows": (looped, ["grade", "check"]),
    }
    yield from beside_importing_torch(commands)


def memory(workspace: Workspace) -> Iterator[str]:
    """the peak of grade run on one processor, over all its processes. Target: 500 MB"""
    run = ["grade", "run", "handout", "--autograder", "autograder", "--out", "result", "--min-score", "100"]
    peaks = weighed(workspace.folder, "taskset", "-c", "0", *run)
    yield f"{peaks.proportional:.0f} MB, or {peaks.resident:.0f} MB if shared pages count once for each process"
