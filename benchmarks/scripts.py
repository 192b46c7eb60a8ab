"""`grade diagnose`: what it costs, and how often it is right."""

import sys
from collections.abc import Iterator
from statistics import median

from benchmarks.timing import Workspace, timed, weighed
from grader.student.diagnosing import new_launcher
from tests import scripts


def cost(workspace: Workspace) -> Iterator[str]:
    """each right script of the second blind set, in a new process, with its own warm-up"""
    ratios, megabytes = {}, []
    for script in (each for each in scripts.blind(2) if each.is_right):
        (workspace.folder / "train.py").write_text(script.source, encoding="utf-8")
        importing = timed(workspace.folder, sys.executable, "-c", "import torch")
        peaks = weighed(workspace.folder, "grade", "diagnose", "train.py", every=0.2, may_fail=True)
        ratios[str(script)] = peaks.seconds / importing
        megabytes.append(peaks.proportional)
    slowest = max(ratios, key=ratios.__getitem__)
    yield f"median {median(ratios.values()):.1f} times import torch, and at most {ratios[slowest]:.1f} ({slowest})"
    yield f"{sum(ratio <= 2.5 for ratio in ratios.values())} of {len(ratios)} within 2.5 times"
    yield f"at most {max(megabytes):.0f} MB"


def accuracy(workspace: Workspace) -> Iterator[str]:
    """the blind sets of training scripts"""
    with new_launcher() as launcher:
        for number in scripts.SETS:
            found = {script: scripts.diagnose(launcher, script.source) for script in scripts.blind(number)}
            right = [diagnosis.verdict for script, diagnosis in found.items() if script.is_right]
            wrong = {script: diagnosis.findings for script, diagnosis in found.items() if not script.is_right}
            named = sum(script.mistake in [fault.mistake for fault in faults] for script, faults in wrong.items())
            placed = sum(any(fault.line in script.lines for fault in faults) for script, faults in wrong.items())
            yield f"set {number}, of {len(right)} right: {right.count('sound')} sound, {right.count('faulty')} blamed"
            caught = sum(map(bool, wrong.values()))
            yield f"  of {len(wrong)} wrong: {caught} caught, {named} named, {placed} given their line"
