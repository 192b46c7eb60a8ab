"""The same untidy notebooks get one score in a real kernel, in `submit`, in `run` and on Gradescope. All are synthetic.

The first three run beside everything that the tests have installed. Gradescope's script installs its own environment.
"""

import importlib.metadata
import os
import re
import shutil
import sys
import textwrap
import zipfile

import nbformat
import pytest
from nbclient import NotebookClient

from support import grade, read_json, run
from synthetic import definition

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("one score")]

HABITS = """
from torch.utils.tensorboard import SummaryWriter
writer = SummaryWriter()
online, target = torch.compile(online), torch.compile(target)
spare = np.zeros((1_000_000, 49)), np.zeros((1_000_000, 49))
evaluation_env = copy.deepcopy(env)
for step in tqdm(range(settings.steps)):
    with LOCK:
        spare[0][step] = step
    if step % 20 == 0:
        clear_output(wait=True)
        plt.plot(spare[0][:step, 0])
        plt.pause(0.01)
        writer.add_scalar("step", step, step)
"""
IMPORTS = """%matplotlib inline
import multiprocessing
import matplotlib.pyplot as plt
from IPython.display import clear_output
from tqdm.auto import tqdm
LOCK = multiprocessing.Lock()
with multiprocessing.Pool(2) as pool:
    SIZES = pool.map(abs, [-1, -2])
"""


def changed(task, old, new):
    assert old in definition(task)
    return definition(task).replace(old, new)


def untidy_dqn():
    return changed("train_dqn", "    for step in range(settings.steps):", textwrap.indent(HABITS, "    "))


def dqn_that_computes_with_an_unlisted_package():
    return "import yaml\n" + changed(
        "train_dqn", "settings.gamma * future", "yaml.safe_load(str(settings.gamma)) * future"
    )


def rule_with_a_lock():
    return changed("q_learning_update", "    future =", "    with LOCK:\n        alpha *= SIZES[0]\n    future =")


def rule_that_uses_too_much_memory():
    return changed("sarsa_update", "    future =", "    bytes(2**30).lower()\n    future =")


@pytest.fixture(scope="module")
def gradescope(generated, tmp_path_factory):
    """A copy of /autograder, in which the zip's own setup.sh has installed torch and the kit, and nothing else."""
    root, index = tmp_path_factory.mktemp("autograder"), tmp_path_factory.mktemp("index")
    zipfile.ZipFile(generated("from-scratch") / "autograder/gradescope.zip").extractall(root / "source")
    shutil.copy(root / "source/run_autograder", root)
    settings = {"RLGRADE_PYTHON": sys.executable}
    # As in the Makefile, torch's CPU build comes from your own index if that has it.
    wanted = f"torch=={importlib.metadata.version('torch')}"
    if (
        run(sys.executable, "-m", "pip", "download", "--no-deps", "-d", index / "torch", wanted, code=None).returncode
        == 0
    ):
        (wheel,) = os.listdir(index / "torch")
        (index / "torch/index.html").write_text(f'<a href="{wheel}">{wheel}</a>')
        settings["RLGRADE_TORCH_INDEX"] = index.as_uri()
    run("bash", root / "source/setup.sh", env=settings)
    for package in ("tqdm", "IPython", "yaml"):
        run(root / "source/venv/bin/python", "-I", "-c", f"import {package}", code=1)
    return root


def fill_in(path, answers):
    """Put each answer in place of its stub, and keep only the last cell that checks."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells = [cell for cell in notebook.cells if not re.search(r"\bcheck\(\"", cell.source)]
    for answer in answers:
        head = re.search(r"def \w+\(", answer)[0]
        next(cell for cell in notebook.cells if cell.source.startswith(head)).source = answer
    notebook.cells.insert(3, nbformat.v4.new_code_cell(IMPORTS))
    nbformat.write(notebook, path)
    return notebook


def score_in(text):
    return int(re.findall(r"(\d+)/100\b", text)[-1])


@pytest.mark.parametrize(
    ("assignment", "answers", "score"),
    [
        ("from-scratch", [untidy_dqn], 100),
        ("from-scratch", [dqn_that_computes_with_an_unlisted_package], 0),
        ("tabular", [rule_with_a_lock, rule_that_uses_too_much_memory], 30),
    ],
    ids=["habits", "an unlisted package", "a lock and a limit"],
)
def test_a_notebook_gets_one_score(generated, handout, gradescope, tmp_path, assignment, answers, score):
    folder, autograder = handout(assignment), generated(assignment) / "autograder"
    notebook = fill_in(folder / f"{assignment}.ipynb", [answer() for answer in answers])
    # The cell that trains in the kernel itself needs TensorBoard, which may not be installed.
    NotebookClient(notebook, timeout=300, allow_errors=True, resources={"metadata": {"path": str(folder)}}).execute()
    printed = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", []))
    scores = {"kernel": score_in(printed), "submit": score_in(grade("submit", folder).stdout)}

    grade("run", folder / "submission.zip", "--autograder", autograder, "--out", tmp_path / "out")
    scores["run"] = read_json(tmp_path / "out/result.json")["score"]

    shutil.copy(autograder / "bundle.json", gradescope / "source")
    shutil.rmtree(gradescope / "submission", ignore_errors=True)
    shutil.unpack_archive(folder / "submission.zip", gradescope / "submission")
    run("bash", gradescope / "run_autograder")
    scores["Gradescope"] = read_json(gradescope / "results/results.json")["score"]
    assert scores == dict.fromkeys(scores, score), printed
