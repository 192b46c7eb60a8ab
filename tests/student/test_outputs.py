"""No option that names an output replaces a file of the student's."""

import pytest
from click.testing import CliRunner

from grader.cli import main
from support import grade
from synthetic import write

QUICK = ["--set", "steps=200"]


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        ("check --junit q_learning.py", "q_learning.py"),
        ("check --junit notes.xml", "notes.xml"),
        ("run . --autograder . --out result --junit tabular.ipynb", "tabular.ipynb"),
        ("submit --out q_learning.py", "q_learning.py"),
        ("play sarsa --gif q_learning.py", "q_learning.py"),
        ("train sarsa --out .", "sarsa-seed0.npz"),
        ("play sarsa --out mine", "mine/sarsa-seed0-learned.png"),
        ("compare sarsa --out .", "compare.html"),
        ("experiment cliff --out answers", "answers/cliff.png"),
    ],
)
def test_a_file_of_another_kind_is_refused_before_any_work(handout, monkeypatch, command, taken):
    folder = write(handout("tabular", "all"), {taken: "<notes>Mine.</notes>"})
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    monkeypatch.chdir(folder)
    done = CliRunner().invoke(main, command.split())
    assert done.exit_code == 2 and done.output.startswith(f"Error: {taken} ") and "overwritten" in done.output
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    "command",
    [
        ["check", "--task", "sarsa_update", "--junit", "empty.xml"],
        ["compare", "sarsa", "--runs", "1", *QUICK, "--out", "mine"],
    ],
    ids=lambda command: command[0],
)
def test_an_earlier_output_is_replaced(handout, command):
    folder = write(handout("tabular", "all"), {"empty.xml": ""})
    for _ in range(2):
        grade(*command, cwd=folder)
