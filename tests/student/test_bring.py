import json

import pytest

from grader.formats import bundle as bundles
from grader.judge import Judge, Options
from grader.student.bringing import bring, handouts_beside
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
