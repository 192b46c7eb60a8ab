"""`make demo`: shows a script's bugs and a rule's mistake being named, then passes with the reference."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent
REFERENCE = DOCS.parent / "reference" / "agents"


def step(story: str, folder: Path, *arguments: str, code: int = 0) -> None:
    print(f"\n# {story}\n$ grade {' '.join(arguments)}", flush=True)
    if subprocess.call([sys.executable, "-m", "grader", *arguments], cwd=folder) != code:
        sys.exit("The demo did not go as it should.")


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    step("A training script, as its author wrote it, is told its bugs.", DOCS, "diagnose", "train.py", code=1)

    handout = folder / "deep-q" / "handout"
    step("The instructor generates an assignment.", folder, "generate", "deep-q", "--out", "deep-q")

    right = (REFERENCE / "deep" / "double_dqn.py").read_text()
    (handout / "double_dqn.py").write_text(right.replace("chosen = online(", "chosen = target("))
    step("A student's argmax reads the wrong network.", handout, "check", "--task", "double_q_target", code=1)

    for path in handout.glob("*.py"):
        shutil.copy(REFERENCE / "deep" / path.name, path)
    step("With the reference's answers, five agents train and all passes.", handout, "check")
