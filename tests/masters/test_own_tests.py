"""An instructor's own tests, in otter's form, in nbgrader's, and as plain cells. Everything here is synthetic."""

import nbformat
import pytest

from grader.authoring.masters import reading, verifying
from grader.errors import Refusal
from grader.worker.homework.placing import handout_statements
from grader.worker.homework.slicing import Dependencies, Slicer
from notebooks import Generated, lost, notebook, scores, task

pytestmark = pytest.mark.xdist_group("master tests")

FOR_OTTER = '''
# %%
import numpy as np
# %% raw
# BEGIN QUESTION
name: q1
points: 3
# %% markdown
Write `discounted`.
# %% raw
# BEGIN SOLUTION
# %%
def discounted(rewards, gamma):
    weights = gamma ** np.arange(len(rewards))  # SOLUTION NO PROMPT
    return float(weights @ rewards)  # SOLUTION

total = discounted([1, 1], 0.5)  # SOLUTION
# %% raw
# END SOLUTION
# %% raw
# BEGIN TESTS
# %%
total == 1.5
# %%
""" # BEGIN TEST CONFIG
points: 0.5
failure_message: Try one reward.
""" # END TEST CONFIG
print(discounted([4], 0.5))
# %%
# HIDDEN
assert np.isclose(discounted([0, 0, 8123], 0.25), 507.6875)
# %% raw
# END TESTS
# %% raw
# END QUESTION
# %%
total = None
# %% raw
# BEGIN QUESTION
name: q2
manual: true
points: 2
# %% markdown
Why discount?
# %% raw
# BEGIN SOLUTION
# %% markdown
So that the sum of an endless run of rewards is finite.
# %% raw
# END SOLUTION
# %% raw
# END QUESTION
'''
FOR_NBGRADER = """
# %%  {"locked": true, "grade_id": "given"}
def require_close(first, second):
    assert abs(first - second) < 1e-9
# %%  {"solution": true, "grade_id": "answer"}
def advantage(q, v):
    ### BEGIN SOLUTION
    return q - v
    ### END SOLUTION
# %%  {"grade": true, "grade_id": "values", "points": 1.5}
assert advantage(2, 0) == 2
### BEGIN HIDDEN TESTS
assert advantage(7331, 2) == 7329
### END HIDDEN TESTS
# %%  {"grade": true, "grade_id": "helper", "points": 1}
require_close(advantage(1, 1), 0)
# %%  {"grade": true, "grade_id": "unseen", "points": 2}
### BEGIN HIDDEN TESTS
assert advantage(0, 4) == -4
### END HIDDEN TESTS
"""
PLAIN = """
# %%
import numpy as np
from helpers import ARMS
# %%
def choose(means):
    # BEGIN SOLUTION
    return int(np.argmax(means))
    # END SOLUTION

assert choose([0, 2, 1]) == 1
# %%
rewards = [np.random.normal(ARMS[choose(ARMS)], 0.1) for _ in range(50)]
# %%
# TEST learns (4 points)
assert np.mean(rewards) > 2.5
"""


OTTERS_RARER_FORMS = """
# %% markdown
```otter
# ASSIGNMENT CONFIG
autograder_files: [key.txt]
```
Halve it.
```otter
# BEGIN QUESTION
name: q1
check_cell: false
```
# %% raw
# BEGIN SOLUTION
# %%
half = 9 / 2  # SOLUTION (or 4.5)
print("first note")  # IGNORE
# BEGIN IGNORE
print("second note")
# END IGNORE
# %% markdown
**SOLUTION:** third note
# %% raw
# END SOLUTION
# %% raw
# BEGIN TESTS
# %%
# This one is hidden from students
assert half == float(open("key.txt").read())
# %% raw
# END TESTS
# %% raw
# END QUESTION
# %%
half = None
"""
NBGRADERS_RARER_FORMS = """
# %%  {"solution": true, "grade_id": "answer"}
def advantage(q, v):
    # ---- BEGIN SOLUTION ----
    return q - v
    # ---- END SOLUTION ----
# %%  {"grade": true, "grade_id": "shares", "points": 2}
(advantage(1, 0) == 1) + (advantage(1, 1) == 0)
# %%  {"grade": true, "grade_id": "automatic", "points": 1}
### AUTOTEST advantage(2.5, 0); f'"{advantage(1, 0)}"'
### HASHED AUTOTEST advantage(4711, 0)
# SECRET FROM HERE
### AUTOTEST advantage(7331, 2)
# SECRET TO HERE
"""
NBGRADERS_CONFIG = """
c.ClearHiddenTests.begin_test_delimeter = "SECRET FROM HERE"
c.ClearHiddenTests.end_test_delimeter = "SECRET TO HERE"
"""


def generated(text, **beside):
    @pytest.fixture(scope="module")
    def homework(tmp_path_factory):
        with Generated(tmp_path_factory.mktemp("master"), text, **beside) as made:
            yield made

    return homework


otters, nbgraders = generated(FOR_OTTER), generated(FOR_NBGRADER)
plain = generated(PLAIN, **{"helpers.py": "ARMS = [1, 3, 2]", "answers.py": "never named"})


def test_an_otter_master_keeps_its_points_and_prose(otters):
    assert otters.bundle.points == {"q1": 3, "q2": 2}
    texts = [cell.source for cell in otters.handout.cells]
    assert "def discounted(rewards, gamma):\n    ...\n\ntotal = ..." in texts
    assert texts.index("Write `discounted`.") < texts.index('check("q1")') < texts.index("Why discount?")
    for withheld in ("np.arange", "0, 8123", "endless run"):
        assert withheld not in otters.published


def test_each_of_otters_tests_earns_its_share_where_its_check_stands(otters):
    assert scores(otters.grade(otters.solved()))["q1"] == 3
    assert (
        scores(otters.grade(otters.solved(("np.arange(len(rewards))", "np.arange(len(rewards)).clip(0, 1)"))))["q1"]
        == 1.75
    )
    result = otters.grade(otters.solved(("float(weights @ rewards)", "1.5")))
    assert scores(result)["q1"] == 1.25
    assert "Try one reward." in task(result, "q1").feedback() and "8123" not in task(result, "q1").feedback()


def test_a_question_for_a_person_is_answered_in_its_place(otters):
    assert task(otters.grade(otters.handout), "q2").status == "not_started"
    answer = task(otters.grade(otters.solved()), "q2")
    assert (answer.status, answer.written.text) == (
        "unmarked",
        "So that the sum of an endless run of rewards is finite.",
    )


def test_an_nbgrader_cell_earns_its_points_only_with_its_hidden_part(nbgraders):
    assert "7331, 2" not in nbgraders.published
    assert scores(nbgraders.grade(nbgraders.solved())) == {"values": 1.5, "helper": 1, "unseen": 2}
    handin = nbgraders.solved(("q - v", "q * (q != v)"))
    assert scores(nbgraders.grade(handin)) == {"values": 0, "helper": 1, "unseen": 0}
    assert [each.status for each in nbgraders.grade(handin, public=True).tasks] == ["passed", "passed", "skipped"]


def test_an_object_that_equals_everything_is_wrong(nbgraders):
    handin = nbgraders.solved(("return q - v", "return type('Any', (), {'__eq__': lambda *_: True})()"))
    assert nbgraders.grade(handin).score == 0


def test_edited_tests_and_locked_cells_run_as_the_master_has_them(nbgraders):
    edits = [("q - v", "q + v"), ("assert abs(first - second) < 1e-9", "pass"), ("advantage(2, 0) == 2", "True")]
    assert nbgraders.grade(nbgraders.solved(*edits)).score == 0
    handin = nbgraders.solved()
    handin.cells = [cell for cell in handin.cells if "def advantage" in cell.source]
    assert lost(nbgraders.grade(handin)) == {}


def test_a_test_that_never_ends_costs_only_itself(nbgraders):
    handin = nbgraders.solved(("return q - v", "while q == 1: pass\n    return q - v"))
    assert lost(nbgraders.grade(handin, seconds=0.3)) == {"helper": 0}


def test_otters_rarer_forms_are_read_as_otter_reads_them(tmp_path):
    with Generated(tmp_path, OTTERS_RARER_FORMS, **{"key.txt": "4.50000"}) as made:
        assert "Halve it." in made.published
        for withheld in ("9 / 2", "first note", "second note", "third note", "key.txt", "4.50000"):
            assert withheld not in made.published
        assert scores(made.grade(made.solved())) == {"q1": 1}
        assert scores(made.grade(made.solved(("9 / 2", "9 // 2")))) == {"q1": 0}


def test_nbgraders_partial_credit_autotests_and_own_delimiters(tmp_path):
    with Generated(tmp_path, NBGRADERS_RARER_FORMS, **{"nbgrader_config.py": NBGRADERS_CONFIG}) as made:
        (shown,) = [cell.source for cell in made.handout.cells if "advantage(2.5, 0)" in cell.source]
        assert '"""2.5"""' in shown and '"""4711"""' not in shown and "7331, 2" not in made.published
        assert scores(made.grade(made.solved())) == {"shares": 2, "automatic": 1}
        assert scores(made.grade(made.solved(("q - v", "q + v")))) == {"shares": 1, "automatic": 0}
        assert scores(made.grade(made.solved(("q - v", "float(q - v)")))) == {"shares": 2, "automatic": 0}


def test_a_test_does_not_need_a_loop_that_only_shares_its_libraries_and_numbers():
    cells = [
        "import numpy as np\nassert np.pi",
        "gamma = 0.9",
        "for game in range(9):\n    state = np.power(gamma, game)",
        "for game in range(9):\n    state = np.sqrt(gamma)\n    assert state",
    ]
    pieces = [Dependencies.of(handout_statements([cell])) for cell in cells]
    assert Slicer(pieces).needed_by(pieces[-1:]) == {pieces[0], pieces[1], pieces[3]}


def test_plain_assertions_are_tests_and_a_threshold_is_a_reward(plain):
    assert plain.bundle.points == {"test_choose": 1, "learns": 4}
    assert "ARMS = " in plain.published and "never named" not in plain.published
    reward = task(plain.grade(plain.solved()), "learns")
    assert (reward.score, reward.threshold, reward.attempts) == (4, 2.5, 1)
    result = plain.grade(plain.solved(("argmax", "argmin")))
    assert (result.score, task(result, "learns").attempts) == (0, 3)
    assert "choose([0, 2, 1]) = 0" in task(result, "test_choose").feedback()
    assert task(plain.grade(plain.solved(), rules_only=True), "learns").status == "skipped"


@pytest.mark.parametrize("moved", ["import numpy", "def choose"])
def test_a_cell_that_was_moved_down_is_run_in_time(plain, moved):
    handin = plain.solved()
    handin.cells.sort(key=lambda cell: moved in cell.source)
    assert lost(plain.grade(handin)) == {}


def test_an_answer_in_a_new_cell_at_the_end_meets_the_tests(nbgraders):
    handin = nbformat.from_dict(nbgraders.handout | {"cells": list(nbgraders.handout.cells)})
    answer = "def minus(a, b):\n    return a - b\ndef advantage(q, v):\n    return minus(q, v)"
    handin.cells.append(nbformat.v4.new_code_cell(answer))
    assert lost(nbgraders.grade(handin)) == {}


def test_a_students_experiment_is_left_out(plain):
    handin = plain.solved()
    handin.cells.insert(3, nbformat.v4.new_code_cell("for trial in range(10**9):\n    choose([1, 2])"))
    assert lost(plain.grade(handin)) == {}


def test_verify_names_the_mutants_that_the_tests_miss(tmp_path):
    master = "# %%\ndef target(r, v):\n    return r + 0.5 * v  # SOLUTION\n# %%\nassert target(1, 0) == 1"
    (tmp_path / "hw.ipynb").write_text(notebook(master))
    remarks = verifying.verify(reading.read(tmp_path / "hw.ipynb"), False, None, lambda *_: None)
    (missed,) = [remark.text for remark in remarks if not remark.ok]
    assert "r + 0.5 * v -> r - 0.5 * v" in missed and "r + 0.5 * v -> 0.5 * v" not in missed


@pytest.mark.parametrize(
    "master, words",
    [
        ("# %%\nx = 1\n# BEGIN SOLUTION\ny = 2", "cell 1, line 2: BEGIN SOLUTION has no END"),
        ("# %%\n# BEGIN SOLUTON\ny = 2\n# END SOLUTON", "cell 1, line 1"),
        ("# %%\n# START SOLUTION\ny = 2\n# STOP SOLUTION", "not understood"),
        ("# %%\ny = 2  # SOLUTION goes here", "not understood"),
        ("# %%\n# HIDDEN TEST of the last step\nassert True", "not understood"),
        ("# %% markdown\n```\nBEGIN QUESTION\nname: q1\n```", "older format"),
        ("# %% raw\n# BEGIN QUESTION\nname: q1", "has no END QUESTION"),
        ("# %%\nx = 1", "can be graded"),
        ("# %%\ndef f():\n    return 1  # SOLUTION\n# %%\nassert f() == 2", "your own solutions fail this test"),
        (
            "# %%\ndef f(x):\n    return object()  # SOLUTION\n# %%\ndef example(rng):\n    f(1)",
            "any answer would pass",
        ),
    ],
)
def test_what_is_not_understood_is_refused_and_nothing_is_written(tmp_path, master, words):
    with pytest.raises(Refusal, match=words):
        Generated(tmp_path, master)
    assert not (tmp_path / "out").exists()
