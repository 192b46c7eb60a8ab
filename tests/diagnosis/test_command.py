"""`grade diagnose` on files as people have them."""

import json

import nbformat
import pytest

from grader.student.diagnosing import diagnose_with
from scripts import edited, right
from support import grade

DQN = right("cartpole_flat")
WRONG = edited(DQN, (" * (1 - d)", ""))


def test_the_record_and_the_exit_code(tmp_path):
    (tmp_path / "train.py").write_text("import sys\nassert sys.argv[1:] == ['--json', 'x']\n" + WRONG)
    ran = grade("diagnose", "train.py", "--json", "--", "--json", "x", cwd=tmp_path, code=1)
    record = json.loads(ran.stdout)
    assert (ran.returncode, record["verdict"], record["algorithm"], record["settings"]["gamma"]) == (
        1,
        "faulty",
        "dqn",
        0.99,
    )
    (finding,) = record["findings"]
    assert (finding["mistake"], finding["file"]) == ("termination_ignored", "train.py")
    assert (tmp_path / "train.py").read_text().split("\n")[finding["line"] - 1].strip() == "y = r + GAMMA * q_next"


def test_a_sound_script_exits_0_and_leaves_its_folder_as_it_was(tmp_path):
    (tmp_path / "scores.txt").write_text("mine")
    (tmp_path / "train.py").write_text("open('scores.txt', 'w').write('new')\nopen('log.txt', 'w')\n" + DQN)
    ran = grade("diagnose", "train.py", cwd=tmp_path)
    assert (ran.returncode, ran.stdout.split("\n")[1]) == (0, "train.py: DQN")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["scores.txt", "train.py"]
    assert (tmp_path / "scores.txt").read_text() == "mine"


def test_a_notebook_is_told_its_cell(launcher, tmp_path):
    first, _, rest = WRONG.partition("epsilon = 1.0\n")
    cells = [
        "!pip install gymnasium\n%matplotlib inline\nimport matplotlib.pyplot as plt",
        first,
        "%%time\nepsilon = 1.0\n" + rest,
    ]
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_markdown_cell("# DQN"), *map(nbformat.v4.new_code_cell, cells)]
    )
    nbformat.write(notebook, tmp_path / "hw.ipynb")
    (fault,) = diagnose_with(launcher, tmp_path / "hw.ipynb", [], 60).findings
    assert (fault.file, fault.cell, fault.code) == ("hw.ipynb", 4, "y = r + GAMMA * q_next")


def test_a_notebooks_stale_cell_is_passed_over_and_only_its_first_agent_is_read(launcher, tmp_path):
    short = edited(DQN, ("EPISODES = 400", "EPISODES = 10"), ("len(memory) >= 500", "len(memory) >= BATCH"))
    cells = ["import google.colab, pandas\nprint(scores)", short, edited(WRONG, ("0.99\n", "0.5\n"))]
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))), tmp_path / "hw.ipynb")
    diagnosis = diagnose_with(launcher, tmp_path / "hw.ipynb", [], 60)
    assert (diagnosis.verdict, diagnosis.settings["gamma"]) == ("sound", 0.99)
    assert ["NameError" in diagnosis.warnings[0], "another agent" in diagnosis.warnings[1]] == [True, True]


def test_a_fault_in_a_module_is_placed_there(launcher, tmp_path):
    (tmp_path / "rl").mkdir()
    (tmp_path / "rl/__init__.py").touch()
    (tmp_path / "rl/rules.py").write_text(
        "import json\nG = json.load(open('config.json'))['g']\n\ndef aim(r, q, d):\n    return r + G * q\n"
    )
    (tmp_path / "config.json").write_text('{"g": 0.9}')
    source = edited(
        DQN, ("r + GAMMA * q_next * (1 - d)", "aim(r, q_next, d)"), ("GAMMA = 0.99", "from rl.rules import aim")
    )
    (tmp_path / "main.py").write_text(source)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        diagnosis = diagnose_with(launcher, tmp_path / "main.py", [], 60)
    assert [(fault.file, fault.line) for fault in diagnosis.findings] == [("rl/rules.py", 5)]
    assert diagnosis.settings["gamma"] == 0.9


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import nowhere_to_be_found", "It imports nowhere_to_be_found (train.py, line 1), which is not installed"),
        ("x = 1\n{}['key']", "It stopped with an error (train.py, line 2): KeyError: 'key'"),
        ("x = 1\ndef f(:\n  pass", "It stopped with an error (train.py, line 2): SyntaxError"),
        ("n = 0\nwhile True: n += 1", "It was still running (train.py, line 2) when the time ran out"),
        ("def train():\n    pass", "It ended without a step"),
        ("import gymnasium\ngymnasium.make('Blackjack-v1').reset()", "Its observations are Tuple("),
        ("import os\nos._exit(3)", "ended the program"),
        ("import argparse\np = argparse.ArgumentParser()\np.add_argument('env')\np.parse_args()", "required: env"),
    ],
)
def test_what_cannot_run_is_unread_with_the_reason(diagnose, source, reason):
    diagnosis = diagnose(source, seconds=1)
    assert (diagnosis.verdict, diagnosis.findings) == ("unread", [])
    assert reason in diagnosis.unread[0]
