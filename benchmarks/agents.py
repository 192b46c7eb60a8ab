"""The checks of whole agents: what they cost, and whether they are fair to right agents."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Command, Workspace, beside_importing_torch, timed, weighed
from grader.authoring.bundling.assembly import assemble, solutions
from grader.authoring.verifying.agent_calibration import count_misses
from grader.authoring.verifying.agent_verification import right_styles
from grader.judge import Judge
from grader.judge.options import no_progress
from tests import synthetic

SEEDS = 10
FIRST_TRIES = {"continuous-control": 10, "reinforce": 15}  # seeds for each style


def cost(workspace: Workspace) -> Iterator[str]:
    """from-scratch with the reference's DQN, each in a new process (medians of 5)"""
    folder = workspace.folder / "from-scratch"
    timed(workspace.folder, "grade", "generate", "from-scratch", "--out", folder)
    shutil.copy(synthetic.course().modules["dqn_from_scratch"].path, folder / "handout")
    run = ["grade", "run", "handout", "--autograder", "autograder", "--out", "result"]
    commands: dict[str, Command] = {
        "the checks, in grade check": (folder / "handout", ["grade", "check", "--task", "train_dqn"]),
        "the checks, public and hidden, in grade run": (folder, [*run, "--rules-only", "--min-score", "70"]),
    }
    yield from beside_importing_torch(commands)
    peaks = weighed(folder, "taskset", "-c", "0", *run, "--min-score", "100", every=0.2)
    yield f"the whole assignment on one processor: {peaks.seconds:.0f} s and {peaks.proportional:.0f} MB"


def fairness(workspace: Workspace) -> Iterator[str]:
    """right DQNs in each style, and stable-baselines3's with its ban lifted, in every try of every check"""
    return _misses("from-scratch", "train_dqn", "stable_baselines_dqn.py")


def ppo(workspace: Workspace) -> Iterator[str]:
    """policy-gradient with the reference, and then the same test of fairness for PPOs"""
    folder = workspace.folder / "policy-gradient"
    timed(workspace.folder, "grade", "generate", "policy-gradient", "--out", folder)
    shutil.copy(synthetic.course().modules["ppo"].path, folder / "handout")
    run = ["grade", "run", "handout", "--autograder", "autograder", "--out", "result", "--min-score", "100"]
    peaks = weighed(folder, "taskset", "-c", "0", *run, every=0.2)
    yield f"the whole assignment on one processor: {peaks.seconds:.0f} s and {peaks.proportional:.0f} MB"
    yield from _misses("policy-gradient", "train_ppo", "stable_baselines_ppo.py")


def learning(workspace: Workspace) -> Iterator[str]:
    """right agents in the first try of the standard checks"""
    course = synthetic.course()
    for assignment, seeds in FIRST_TRIES.items():
        bundle = assemble(course, course.assignments[assignment], "benchmark")
        task = bundle.whole_agents[0]
        task.tries = 1
        solved = solutions(course, bundle.homes)
        with Judge(bundle) as judge:
            for style, sources in ({"the reference": solved} | right_styles(course, task, solved)).items():
                misses = count_misses(judge, task, {style: sources}, seeds, no_progress)[style]
                yield f"{task.id}, {style}: {misses.failed} of {seeds} first tries miss"


def _misses(assignment: str, task_id: str, outside_file: str) -> Iterator[str]:
    course = synthetic.course()
    bundle = assemble(course, course.assignments[assignment], "benchmark")
    task = bundle.agent(task_id)
    task.forbid = []
    bundle.preload.append("stable_baselines3")
    bundle.packages.append("stable_baselines3")
    solved = solutions(course, [task.id])
    outside = {"answer": Path(__file__).with_name(outside_file).read_text(encoding="utf-8")}
    styles = {"the reference": solved, "stable-baselines3": outside} | right_styles(course, task, solved)
    with Judge(bundle) as judge:
        for style, sources in styles.items():
            misses = count_misses(judge, task, {style: sources}, SEEDS, no_progress)[style]
            yield "; ".join([f"{style}: {misses.failed} of {SEEDS} runs fail", *misses.lines()])
