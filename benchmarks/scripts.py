"""`grade diagnose`: what it costs, and how often it is right."""

import sys
from collections.abc import Iterator

from benchmarks.timing import Workspace, timed, weighed
from grader.student.diagnosing import new_launcher
from tests import scripts

# By blind set. The large ones have a long warm-up or long rollouts, whose time is counted here.
SMALL = {1: ["cartpole_flat", "deep_sarsa", "reinforce_minimal", "a2c_shared", "ppo_compact", "ddpg_ou", "sac_vector"]}
LARGE = {
    1: ["ppo_gaussian_paths", "ppo_vector", "td3_functional", "sac_discrete"],
    2: ["d3qn_per", "gaussian_kl_stop", "beta_ppo_project"],
}


def cost(workspace: Workspace) -> Iterator[str]:
    """small and large right scripts of each family, each in a new process, with its own warm-up"""
    for size, names in (("small", SMALL), ("large", LARGE)):
        for script in (each for number in names for each in scripts.blind(number) if each.name in names[number]):
            (workspace.folder / "train.py").write_text(script.source, encoding="utf-8")
            importing = timed(workspace.folder, sys.executable, "-c", "import torch")
            peaks = weighed(workspace.folder, "grade", "diagnose", "train.py", every=0.2, may_fail=True)
            ratio, megabytes = peaks.seconds / importing, peaks.proportional
            yield f"{size}, {script}: {peaks.seconds:.1f} s, {ratio:.1f} times import torch, {megabytes:.0f} MB"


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
