"""`make demo`: shows a whole agent's bug and a rule's mistake being named, then passes with the reference."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REFERENCE = Path(__file__).resolve().parents[1] / "reference" / "agents"


def step(story: str, folder: Path, *arguments: str, code: int = 0) -> None:
    print(f"\n# {story}\n$ grade {' '.join(arguments)}", flush=True)
    if subprocess.call([sys.executable, "-m", "grader", *arguments], cwd=folder) != code:
        sys.exit("The demo did not go as it should.")


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    handout = folder / "from-scratch" / "handout"
    step("The instructor generates an assignment.", folder, "generate", "from-scratch", "--out", "from-scratch")

    right = (REFERENCE / "whole" / "dqn_from_scratch.py").read_text()
    wrong = right.replace("next_state, terminated))", "next_state, terminated or truncated))")
    (handout / "dqn_from_scratch.py").write_text(wrong)
    step("A student's DQN stores truncation as termination.", handout, "check", "--task", "train_dqn", code=1)

    handout = folder / "deep-q" / "handout"
    step("The instructor generates another.", folder, "generate", "deep-q", "--out", "deep-q")

    right = (REFERENCE / "deep" / "double_dqn.py").read_text()
    (handout / "double_dqn.py").write_text(right.replace("chosen = online(", "chosen = target("))
    step("A student's argmax reads the wrong network.", handout, "check", "--task", "double_q_target", code=1)

    for path in handout.glob("*.py"):
        shutil.copy(REFERENCE / "deep" / path.name, path)
    step("With the reference's answers, five agents train and all passes.", handout, "check")
