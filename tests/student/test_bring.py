import json

import pytest

from grader.formats import bundle as bundles
from grader.judge import Judge, Options
from grader.student.bringing import bring, handouts_beside
from grader.student.bringing.renaming import renamed
from synthetic import answer, definition, notebook, write

NEEDED = ("dqn_target", "glorot_init", "soft_update")
CELLS = [
    "%matplotlib inline\nimport torch as T\nfrom tools import best\nKEEP = {}",
    "KEEP['terminal'] = 0.0\nunrelated = 1 / 0",
    "def mask(batch):\n    return T.where(batch.terminated, KEEP['terminal'], 1.0)",
    "@T.no_grad()\ndef dqn_target(batch, online, target, gamma):\n    # my note\n"
    "    return batch.rewards + gamma * mask(batch) * best(target(batch.next_states))\n\nprint('testing')",
]


@pytest.fixture(scope="module")
def warm(generated):
    with Judge(bundles.read_public(generated("tuning") / "handout")) as judge:
        yield judge


def test_answers_come_with_what_they_use_and_never_replace_work(warm, handout, tmp_path):
    folder = handout("tuning")
    cells = [{"cell_type": "code", "source": each, "metadata": {}, "outputs": []} for each in CELLS]
    earlier = write(
        tmp_path / "earlier",
        {
            "work.ipynb": json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}),
            "tools.py": "def best(values): return values.amax(1)",
            "soft_dqn.py": answer("soft_update"),
            "glorot.py": answer("glorot_init"),
        },
    )
    write(folder, {"glorot.py": definition("glorot_init", "network.begun = True")})
    brought = bring(warm, folder, [earlier])
    assert {task: file for task, (_, file) in brought.places.items()} == {
        "dqn_target": "tuning.ipynb",
        "soft_update": "soft_dqn.py",
    }
    statuses = {task.id: task.status for task in warm.grade(folder, Options(NEEDED)).tasks}
    assert statuses == {"dqn_target": "passed", "glorot_init": "failed", "soft_update": "passed"}
    text = (folder / "tuning.ipynb").read_text()
    assert "# my note" in text and "unrelated" not in text and "testing" not in text
    assert (folder / "soft_dqn.py").read_text().count("import torch") == 1
    assert bring(warm, folder, [earlier]).places == {}


@pytest.mark.parametrize("file", ["soft_dqn.py", "tuning.ipynb"])
def test_comments_come_with_the_code_that_they_stand_on(warm, handout, tmp_path, file):
    folder = handout("tuning")
    helpers = (
        "# kept 1\nONE = 1  # kept 2\n# left\nunused = '''\n# left'''\nTWO = 2\n\n# left\n\n"
        "# rlgrade release 0123abcd\n# kept 3\n# kept 4\n@(lambda f: f)\ndef same(x):\n    return x\n"
    )
    code = f"{helpers}# kept 5\n{update_with('same(TWO - ONE)')}"
    earlier = write(tmp_path / "earlier", {file: notebook(code) if file.endswith(".ipynb") else code})
    bring(warm, folder, [earlier])
    text = (folder / file).read_text()
    assert [text.count(f"# kept {number}") for number in range(1, 6)] == [1] * 5
    assert "# left" not in text and "0123abcd" not in text
    assert warm.grade(folder, Options(("soft_update",))).tasks[0].status == "passed"


def test_a_stub_is_not_an_answer_and_handouts_are_found_side_by_side(warm, handout, tmp_path):
    folder = handout("tuning")
    other = write(tmp_path / "deep-q", {"grading/bundle.json": "{}", "dqn.py": warm.bundle.modules["dqn"]})
    assert handouts_beside(folder) == [other]
    assert sorted(bring(warm, folder, [other]).missing) == list(NEEDED)


@pytest.mark.parametrize("file", ["soft_dqn.py", "tuning.ipynb"])
def test_whatever_was_written_in_a_stub_stays(warm, handout, tmp_path, file):
    folder = handout("tuning")
    notes = {
        "def soft_update(online: nn.Module, target: nn.Module, tau: float) -> None:": (
            "@torch.no_grad()\ndef soft_update(online, target, tau):  # note 1"
        ),
        "(Lillicrap et al., 2016).": "(Lillicrap et al., 2016). note 2",
        'raise NotImplementedError("soft_update is not written yet.")': (
            '# note 3: τ\n    raise NotImplementedError("note 4")  # note 5\n    # note 6'
        ),
    }
    text = (folder / file).read_text()
    for old, new in notes.items():
        old, new = (json.dumps(each)[1:-1] if file.endswith(".ipynb") else each for each in (old, new))
        assert old in text
        text = text.replace(old, new)
    write(folder, {file: text.replace("\n", "\r\n")})
    solved = answer("soft_update")
    earlier = write(tmp_path / "earlier", {file: notebook(solved) if file.endswith(".ipynb") else solved})

    assert bring(warm, folder, [earlier]).places["soft_update"][1] == file
    text = (folder / file).read_text()
    assert [text.count(f"note {number}") for number in range(1, 7)] == [1] * 6 and "τ" in text
    assert file.endswith(".ipynb") or (folder / file).read_bytes().count(b"\r\n") == text.count("\n")
    assert warm.grade(folder, Options(("soft_update",))).tasks[0].status == "passed"


def target_with(factor):
    """A dqn_target that is right if `factor` is 1."""
    return (
        "def dqn_target(batch, online, target, gamma):\n    # my note\n"
        f"    future = ({factor}) * target(batch.next_states).amax(1).detach()\n"
        "    return batch.rewards + gamma * future * ~batch.terminated"
    )


def update_with(factor):
    """A soft_update that is right if `factor` is 1."""
    return (
        "def soft_update(online, target, tau):\n    for old, new in zip(target.parameters(), online.parameters()):\n"
        f"        old.data.lerp_(new.data, tau * ({factor}))"
    )


# Each side's code, and an expression that it makes 1.
CLASHES = [
    ("EPS = 1", "EPS", "EPS = 6", "EPS - 5"),
    ("def prep(x): return x", "prep(1)", "def prep(a, b): return a - b", "prep(3, 2)"),
    ("K = 1\ndef same(): return K", "same()", "K = 2\ndef same(): return K", "same() - 1"),
    ("import math as m", "m.cos(0)", "import operator as m", "m.neg(-1)"),
    ("", "abs(-1)", "def abs(x): return -x", "abs(1) + 2"),
    ("min = 1", "min", "", "min(1, 2)"),
    ("from string import *", "len(octdigits) - 7", "octdigits = 1", "octdigits"),
    ("floor = 1", "floor", "from math import *", "floor(1.5)"),
    ("SEEN = {}", "SEEN.setdefault(0, 1)", "SEEN = {}", "SEEN.setdefault(0, 2) - 1"),
    ("os = 1", "os", "import os.path", "len(os.path.sep)"),
    ("from tools import ONE", "ONE", "import tools", "tools.ONE - 1"),
    ("import string", "len(string.digits) - 9", "import string\nstring.digits = ''", "len(string.hexdigits) - 21"),
]


@pytest.mark.parametrize("place", ["above", "below"])
def test_brought_code_and_earlier_work_leave_each_other_alone(warm, handout, tmp_path, place):
    own, own_ones, brought, brought_ones = zip(*CLASHES, strict=True)
    folder = handout("tuning")
    cells = [*own, update_with(" * ".join(f"({each})" for each in own_ones))]
    stub = definition("dqn_target", 'raise NotImplementedError("dqn_target is not written yet.")')
    cells.insert(len(cells) if place == "above" else 0, stub)
    write(folder, {"tuning.ipynb": notebook(*cells), "tools.py": "ONE = 1"})
    theirs = notebook(*brought, target_with(" * ".join(f"({each})" for each in brought_ones)))
    earlier = write(tmp_path / "earlier", {"work.ipynb": theirs, "tools.py": "ONE = 2"})

    notes = "\n".join(bring(warm, folder, [earlier]).notes)
    result = warm.grade(folder, Options(("dqn_target", "soft_update")))
    assert [task.status for task in result.tasks] == ["passed", "passed"]
    assert all(f"called {name}_2." in notes for name in ("EPS", "prep", "same", "m", "abs", "min", "SEEN", "tools"))
    assert "string.digits = ''" in notes and "string_2" not in notes
    assert "# my note" in (folder / "tuning.ipynb").read_text() and (folder / "tools.py").read_text() == "ONE = 1"


def test_a_script_keeps_its_own_names_and_those_of_a_notebook_that_takes_them_all(warm, handout, tmp_path):
    folder = handout("tuning")
    shared = "def helper(x):\n    return x\n"
    write(folder, {"dqn.py": shared + (folder / "dqn.py").read_text()})
    write(folder, {"tuning.ipynb": notebook("ONE = 1\nfrom dqn import *", update_with("ONE"))})
    code = f"{shared}ONE = 2\nSETTINGS = 1\ndef soft_update(): return 1\n"
    earlier = write(tmp_path / "earlier", {"dqn.py": code + target_with("helper(ONE) - SETTINGS * soft_update()")})
    bring(warm, folder, [earlier])
    result = warm.grade(folder, Options(("dqn_target", "soft_update")))
    assert [task.status for task in result.tasks] == ["passed", "passed"]
    text = (folder / "dqn.py").read_text()
    assert text.count("def helper") == 1 and "helper(ONE_2) - SETTINGS_2 * soft_update_2()" in text


@pytest.mark.parametrize(
    "expected",
    [
        "def f(x=x_2):  # x\n    return g(x=x).x",
        "def f():\n    global x_2  # é\n    x_2 = 'é', x_2, f'{x_2}', 'x'",
        "y = ([x for x in x_2], lambda x: x, lambda: x_2)",
        "class C:\n    x = x_2\n    y = x\n    def f(self): return x_2",
        "def f():\n    x = 1\n    def g(): return x",
        "@x_2.wraps\ndef x_2(): return x_2()",
    ],
)
def test_only_the_global_is_renamed(expected):
    assert renamed(expected.replace("x_2", "x"), {"x": "x_2"}) == expected
