"""The checks of whole agents: what they cost, and whether they are fair to right agents."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Command, Workspace, beside_importing_torch, weighed
from grader.authoring.bundling.assembly import assemble, solutions
from grader.authoring.verifying.agent_calibration import count_misses
from grader.authoring.verifying.agent_verification import Sources, right_styles
from grader.authoring.verifying.calibration import of_checks
from grader.formats.bundle import Bundle
from grader.judge import Judge
from grader.judge.options import no_progress
from tests import synthetic

SEEDS = 40  # with no miss, the fewest that put the false fails of three tries well below 1 in 1,000
OUTSIDE_SEEDS = 10
_TIMED = {"from-scratch": "train_dqn", "policy-gradient": "train_ppo"}
OUTSIDE_AGENTS = {"from-scratch": "stable_baselines_dqn.py", "policy-gradient": "stable_baselines_ppo.py"}


def cost(workspace: Workspace) -> Iterator[str]:
    """`grade check --task` of the reference's whole DQN and whole PPO. Targets: 2 times and 5 times"""
    commands: dict[str, Command] = {
        f"grade check --task {task}": (workspace.generated(assignment) / "handout", ["grade", "check", "--task", task])
        for assignment, task in _TIMED.items()
    }
    yield from beside_importing_torch(commands)


def whole_assignments(workspace: Workspace) -> Iterator[str]:
    """`grade run` of the assignments with those two agents, on one processor"""
    run = ["grade", "run", "handout", "--autograder", "autograder", "--out", "result", "--min-score", "100"]
    for assignment in _TIMED:
        peaks = weighed(workspace.generated(assignment), "taskset", "-c", "0", *run, every=0.2)
        yield f"all of {assignment}: {peaks.seconds:.0f} s and {peaks.proportional:.0f} MB"


def fairness(workspace: Workspace) -> Iterator[str]:
    """how often the right styles of each whole agent miss the first try of a check"""
    for assignment in ("from-scratch", "policy-gradient", "reinforce", "continuous-control"):
        bundle = _bundle(assignment)
        solved = solutions(synthetic.course(), bundle.homes)
        styles = {"the reference": solved} | right_styles(synthetic.course(), bundle.whole_agents[0], solved)
        yield _misses(bundle, styles, SEEDS)


def outside(workspace: Workspace) -> Iterator[str]:
    """the same for stable-baselines3's DQN and PPO, with the ban on them lifted"""
    for assignment, file in OUTSIDE_AGENTS.items():
        bundle = _bundle(assignment)
        bundle.whole_agents[0].forbid = []
        bundle.preload.append("stable_baselines3")
        bundle.packages.append("stable_baselines3")
        sources = {"answer": Path(__file__).with_name(file).read_text(encoding="utf-8")}
        yield _misses(bundle, {"stable-baselines3": sources}, OUTSIDE_SEEDS)


def _bundle(assignment: str) -> Bundle:
    return assemble(synthetic.course(), synthetic.course().assignments[assignment], "benchmark")


def _misses(bundle: Bundle, styles: dict[str, Sources], seeds: int) -> str:
    [task] = bundle.whole_agents
    with Judge(bundle) as judge:
        return of_checks(task, count_misses(judge, task, styles, seeds, no_progress)).text
