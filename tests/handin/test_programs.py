"""The answer is what Python would have bound to the name. All hand-ins here are synthetic."""

import json
import textwrap

import pytest

from grader.formats import bundle as bundles
from grader.judge import Judge, Options, loading
from grader.judge.between_saves import Remembered
from support import grade, grade_path, task
from synthetic import definition, notebook, write

# It is right only if ONE is 1 when it is called.
SCALED = definition("q_learning_update").replace("+= alpha", "+= ONE * alpha")
RIGHT = definition("q_learning_update")
WRONG = definition("q_learning_update", "q[0, 0] = 1")
ENDLESS = "def train():\n    while True:\n        pass\n"
ATTACH = "def attach(f):\n    setattr(Box, f.__name__, f)\nclass Box:\n    def one(self): return {}\n"
ATTACH += "@attach\ndef one(self): return {}\nONE = Box().one()\n"


def script(before="", after=""):
    return {"a.py": f"{before}\n{SCALED}\n{after}\n"}


RIGHT_PROGRAMS = {
    "a call sets a global": script("def setup():\n    global ONE\n    ONE = 1\nsetup()"),
    "a table filled in a loop": script(
        "import numpy as np\nT = np.zeros(2)\nfor i in (0, 1): T[i] = np.abs(i)\nONE = T[1]"
    ),
    "a long loop that it needs": script("ONE = 0\nfor i in range(400_000):\n    ONE = max(ONE, i % 2)"),
    "a long loop at one remove": script("T = [0]\nfor i in range(300_000):\n    T[0] = i % 2\nONE = T[0]"),
    "a long loop through another name": script("T = [0]\nU = T\nfor i in range(300_000): U[0] = 1\nONE = T[0]"),
    "a long set-up of a class": script(
        "class C:\n    one = 0\n    @classmethod\n    def fill(cls):\n        for i in range(300_000): cls.one = 1\n"
        "C.fill()\nONE = C.one"
    ),
    "a short sleep that it needs": script("import time\ndef one():\n    time.sleep(1)\n    return 1\nONE = one()"),
    "a method added by a decorator": script(ATTACH.format(2, 1)),
    "chosen by a flag": {
        "a.py": f"{RIGHT}good = q_learning_update\n{WRONG}q_learning_update = good if 1 else q_learning_update"
    },
    "set through globals()": {"a.py": RIGHT.replace("q_learning_update", "f") + "globals()['q_learning_update'] = f"},
    "chained star imports": script("from b import *") | {"b.py": "from c import *", "c.py": "ONE = 1"},
    "a data file": script(
        "import json, pathlib\nONE = json.loads((pathlib.Path(__file__).parent / 'c.json').read_text())"
    )
    | {"c.json": "1"},
    "a binary data file": script("ONE = open('data/one.npy', 'rb').read()[0]") | {"data/one.npy": b"\1\0"},
    "a package": script("from p.inner import ONE")
    | {"p/__init__.py": "", "p/inner.py": "from .b import ONE", "p/b.py": "ONE = 1"},
    "an edited copy of the course's module": script("from tables import ONE") | {"tables.py": "ONE = 1"},
    "arguments above a training": script(
        ENDLESS + "import argparse",
        "if __name__ == '__main__':\n    p = argparse.ArgumentParser()\n    p.add_argument('--one', default=1)\n"
        "    ONE = p.parse_args().one\n    train()",
    ),
    "a training inside try and with": script(
        ENDLESS + "import contextlib\ntry:\n    with contextlib.nullcontext(1) as x:\n        train()\n        oops\n"
        "        ONE = x\nexcept KeyboardInterrupt:\n    ONE = 2"
    ),
    "an exception that the program handles": script(
        "try:\n    import helper\nexcept ImportError:\n    ONE = 1\nelse:\n    ONE = 2"
    )
    | {"helper.py": "import not_installed"},
    "half a training is not kept": script("ONE = 1\ndef train():\n    global ONE\n    while True: ONE += 1", "train()"),
    "half a failed call is not kept": script("ONE = 1\ndef go():\n    global ONE\n    ONE = 2\n    1 / 0", "go()"),
    "a loop that swallows everything": script(
        "ONE = 1\nwhile True:\n    try:\n        ONE = sum(i for i in range(10**9))\n    except:\n        len('')"
    ),
    "a long sleep": script("import time\nONE = 1\ntime.sleep(3600)"),
    "a crash": script("import ctypes\nONE = 1\nctypes.string_at(0)"),
    "a hard exit": script("import os\nos._exit(0)\nONE = 1"),
    "an endless call in C": script("ONE = 1\nsum(range(10**13))"),
    "scratch work below an exit": {"a.py": f"import sys\n{RIGHT}sys.exit()\n{WRONG}"},
    "an exit above the answer": {"a.py": f"import sys\nsys.exit()\n{RIGHT}"},
    "its name reused for a value": {"a.py": f"{RIGHT}q_learning_update = 3"},
    "warnings made errors": {
        "a.py": "import warnings\nwarnings.simplefilter('error')\n"
        + RIGHT.replace("    cell =", "    warnings.warn('old')\n    cell =")
    },
    "a helper that trains, imported late": {
        "a.py": SCALED.replace("    cell =", "    from b import ONE\n    cell ="),
        "b.py": f"{ENDLESS}train()\nONE = 1",
    },
    "its own copy of a record": {
        "a.py": "from typing import NamedTuple\nclass Transition(NamedTuple):\n"
        + "".join(
            f"    {name}: int\n" for name in ["state", "action", "reward", "next_state", "terminated", "truncated"]
        )
        + RIGHT.replace("    cell =", "    assert isinstance(transition, Transition)\n    cell =")
    },
    "an exported cell magic": {"a.py": f"get_ipython().run_cell_magic('time', '', {RIGHT!r})"},
    "LaTeX in an exported text cell": {
        "a.py": f'"""## Notes\n\nThe best is $\\underset{{a}}{{max}}$.\n"""\n{RIGHT}"""End"""'
    },
    "timeit binds nothing": {"a.ipynb": notebook(RIGHT, f"%%timeit -n1\n{WRONG}", "%timeit q_learning_update = 1")},
    "time binds": {"a.ipynb": notebook("%time x = 1\nONE = %time x", SCALED)},
    "writefile appends": {
        "a.ipynb": notebook("%%writefile b.py\nONE = 1", f"%%writefile -a b.py\n{SCALED}", "from b import *")
    },
    "a written file that the notebook sets up": {
        "a.ipynb": notebook(
            f"%%writefile b.py\nONE = 2\n{SCALED}", "import b\nb.ONE = 1\nfrom b import q_learning_update"
        )
    },
    "a written file that is never imported": {"a.ipynb": notebook(f"%%writefile b.py\n{RIGHT}", "!python b.py")},
    "a stub that dispatches": {
        "a.py": "import functools, numpy\n@functools.singledispatch\ndef q_learning_update(q, *rest):\n"
        "    raise NotImplementedError\n@q_learning_update.register(numpy.ndarray)\n"
        + RIGHT.replace("q_learning_update", "_")
    },
    "display": {"a.ipynb": notebook(RIGHT.replace("    cell =", "    display(q)\n    cell ="))},
}
WRONG_PROGRAMS = {
    "through a top-level call": script("ONE = 1\ndef change():\n    global ONE\n    ONE = 2", "change()"),
    "through a decorator": script(ATTACH.format(1, 2)),
    "through a star import": script("ONE = 1\nfrom b import *") | {"b.py": "ONE = 2"},
    "through a long loop": script("ONE = 1", "for i in range(300_000):\n    ONE = 2"),
    "through a wrapper": {"a.py": f"{RIGHT}q_learning_update = (lambda f: lambda *a: None)(q_learning_update)"},
    "in one of two copies": {"a.py": f"ONE = 1\n{SCALED}", "b.py": f"ONE = 1\n{SCALED}globals().update(ONE=2)"},
}


@pytest.mark.parametrize("files", RIGHT_PROGRAMS.values(), ids=RIGHT_PROGRAMS)
def test_a_right_program_passes(judge, files):
    result = judge(files)
    assert (result.score, result.problems) == (25, []), result.tasks[0].feedback()


def test_a_students_module_comes_before_one_on_the_graders_path(generated, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(write(tmp_path / "elsewhere", {"utils.py": "ONE = 2"})))
    work = write(tmp_path / "work", script("from utils import ONE") | {"utils.py": "ONE = 1"})
    assert grade_path(bundles.read_public(generated("tabular") / "handout"), work, Options(rules_only=True)).score == 25


@pytest.mark.parametrize("files", WRONG_PROGRAMS.values(), ids=WRONG_PROGRAMS)
def test_a_wrong_program_fails(judge, files):
    assert task(judge(files), "q_learning_update").status == "failed"


@pytest.mark.parametrize(
    ("before", "line", "why"),
    [
        (f"{ENDLESS}ONE = train()", 4, "too much work"),
        ("ONE = int(input())", 1, "waits for the keyboard"),
        ("T = open('missing').read()\nONE = len(T)", 1, "FileNotFoundError"),
        ("ONE = 0\nwhile True: ONE = 1", 2, "too much work"),
    ],
)
def test_an_answer_that_needs_what_was_not_run_is_told_the_line_and_why(judge, before, line, why):
    graded = task(judge(script(before)), "q_learning_update")
    assert f"was not run:\na.py, line {line}\n" in graded.feedback() and why in graded.feedback()
    assert (graded.status, graded.mistake) == ("failed", None)


def test_what_an_answer_does_not_need_is_not_blamed(judge):
    graded = task(
        judge({"a.py": f"{ENDLESS}x = train()\noops\n{definition('q_learning_update', 'return 1')}"}),
        "q_learning_update",
    )
    assert graded.mistake == "no_effect" and "was not run" not in graded.feedback()


def test_a_left_out_trial_of_the_answer_does_not_hide_its_mistake(judge):
    logging = definition("q_learning_update", "LOG.append(1)")
    trial = "while True: q_learning_update(1, 2, 3, 4)"
    graded = task(judge({"a.py": f"LOG = []\n{logging}{trial}"}), "q_learning_update")
    assert graded.mistake == "no_effect" and "was not run" not in graded.feedback()


def test_a_definition_under_a_failed_condition_is_told_why(judge):
    result = judge({"a.py": "if UNDEFINED:\n" + textwrap.indent(RIGHT, "    ")})
    assert "a.py, line 1\n    if UNDEFINED:\nIt was left out because it raised NameError" in result.tasks[0].feedback()


def test_a_marimo_notebook_is_named_as_one(judge):
    source = "import marimo\napp = marimo.App()\n@app.cell\ndef _():\n    def q_learning_update(): return 1\n"
    assert "marimo notebook" in judge({"a.py": source}).problems[0]


TRAINING = """
import torch, gymnasium as gym, matplotlib.pyplot as plt
env, net = gym.make("CartPole-v1"), torch.nn.Linear(4, 2)
optimiser, losses = torch.optim.Adam(net.parameters()), []
for step in range(100_000):
    loss = net(torch.tensor(env.reset()[0])).square().mean()
    optimiser.zero_grad(); loss.backward(); optimiser.step()
    losses.append(loss.item())
torch.save(net.state_dict(), "model.pt")
torch.set_grad_enabled(False)
torch.set_default_dtype(torch.float64)
"""


def test_all_of_deep_q_grades_from_a_notebook_that_trains_plots_and_writes_a_file(judge):
    inline = map(definition, ["glorot_init", "dqn_target", "double_q_target", "dueling_q", "sarsa_target"])
    written = f"%%writefile updates.py\nimport torch\n{definition('soft_update')}"
    plot = "plt.figure()\nplt.plot(losses)\nplt.xlabel('step')\nplt.show()"
    cells = ["%matplotlib inline", *inline, written, "from updates import soft_update", TRAINING, plot, TRAINING]
    result = judge({"hw.ipynb": notebook(*cells)}, "deep-q", rules_only=False)
    assert (result.score, result.problems, result.warnings) == (100, [], [])


def test_slow_statements_are_found_once_and_kept_between_saves(generated, tmp_path, monkeypatch):
    started, fresh_worker = [], loading.fresh_worker
    monkeypatch.setattr(loading, "fresh_worker", lambda *given: started.append(1) or fresh_worker(*given))
    others = definition("sarsa_update") + definition("double_q_update")
    options = Options(rules_only=True, memory=Remembered())

    def save(judge, source):
        started.clear()
        return judge.grade(write(tmp_path, {"a.py": source + others}), options).score, len(started)

    with Judge(bundles.read_public(generated("tabular") / "handout")) as judge:
        assert save(judge, f"{ENDLESS}train()\ntrain()\n{RIGHT}") == (85, 4)
        assert save(judge, f"# edited\n{ENDLESS}train()\ntrain()\n{WRONG}") == (60, 3)
        assert save(judge, f"{ENDLESS}ONE = train()\n{SCALED}")[0] == 60
        assert save(judge, f"def train(): return 1\nONE = train()\n{SCALED}")[0] == 85


def test_a_save_runs_only_the_programs_that_it_can_have_changed(generated, tmp_path, monkeypatch):
    started, fresh_worker = [], loading.fresh_worker
    monkeypatch.setattr(loading, "fresh_worker", lambda *given: started.append(1) or fresh_worker(*given))
    options = Options(("q_learning_update",), memory=Remembered())
    write(tmp_path, {"first.py": "from helper import q_learning_update", "second.py": definition("sarsa_update")})

    def save(judge, source):
        started.clear()
        return judge.grade(write(tmp_path, {"helper.py": source}), options).score, len(started)

    with Judge(bundles.read_public(generated("tabular") / "handout")) as judge:
        assert [save(judge, source) for source in (RIGHT, WRONG, RIGHT)] == [(25, 2), (0, 1), (25, 1)]


def test_a_save_does_not_run_the_other_tasks_files_that_import_it(generated, tmp_path, monkeypatch):
    started, fresh_worker = [], loading.fresh_worker
    monkeypatch.setattr(loading, "fresh_worker", lambda *given: started.append(1) or fresh_worker(*given))
    memory = Remembered()
    write(tmp_path, {"second.py": "from first import ONE\nassert ONE\n" + definition("sarsa_update")})

    def save(judge, source, task="q_learning_update"):
        started.clear()
        result = judge.grade(write(tmp_path, {"first.py": f"ONE = 1\n{source}"}), Options((task,), memory=memory))
        return result.score, len(started)

    with Judge(bundles.read_public(generated("tabular") / "handout")) as judge:
        assert [save(judge, source) for source in (RIGHT, WRONG)] == [(25, 2), (0, 1)]
        write(tmp_path, {"second.py": "from first import ONE\n" + definition("sarsa_update", "return ONE")})
        assert save(judge, WRONG) == (0, 2)


@pytest.mark.parametrize("workers", ["fork", "spawn"])
def test_a_check_changes_none_of_the_students_files(handout, workers):
    folder = write(handout("deep-q"), {"model.pt": "trained", "keep/notes.txt": "mine"})
    attempts = [
        "torch.save({}, 'model.pt')",
        f"torch.save({{}}, '{folder}/model.pt')",
        f"open('{folder}/model.pt', 'w')",
        f"os.remove('{folder}/model.pt')",
        f"shutil.rmtree('{folder}/keep')",
        f"os.system('touch {folder}/new')",
        "open(__file__, 'w')",
    ]
    write(folder, {"dueling_dqn.py": "\n".join(["import os, shutil, torch", *attempts, definition("dueling_q")])})
    for path in folder.glob("*.*"):
        if path.suffix in (".py", ".ipynb") and path.name != "dueling_dqn.py":
            path.unlink()  # spawning a worker for each stub is slow
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    shown = grade("check", folder, "--task", "dueling_q", "--json", env={"RLGRADE_WORKERS": workers}).stdout
    assert json.loads(shown)["score"] == 10
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_submit_packs_the_data_that_an_answer_reads(handout):
    files = {"q_learning.py": f"import json\nONE = json.load(open('one.json'))\n{SCALED}", "one.json": "1", "b.csv": ""}
    shown = grade("submit", write(handout("tabular"), files), "--rules-only").stdout
    assert "25/100" in shown and "Packed one.json, q_learning.py" in shown


@pytest.mark.parametrize(
    "junk",
    ["x = [" + "0," * 500_000 + "]", "if 1:\n" + "".join(f" v{n} = v{n + 1}\n" for n in range(2500))],
    ids=["a megabyte of literals", "a long chain of names"],
)
def test_the_judge_never_parses_a_hand_in(generated, tmp_path, monkeypatch, junk):
    bundle = bundles.read_public(generated("tabular") / "handout")
    with Judge(bundle) as judge:
        judge.grade(tmp_path, Options(rules_only=True))
        monkeypatch.delattr("ast.parse")
        result = judge.grade(write(tmp_path, {"a.py": f"{RIGHT}{junk}\n"}), Options(rules_only=True))
        monkeypatch.undo()
    assert result.score == 25


def test_a_hand_in_of_endless_failures_is_given_up_on(judge):
    result = judge({"a.py": RIGHT + "".join(f"for i in [{n}]: oops\n" for n in range(500))})
    assert result.score == 0 and "the grader gave up" in result.problems[0]
