"""What the kit does for its own tasks, it does for a master's. The master and the hand-ins are synthetic."""

import csv
import json
import shutil
import zipfile

import nbformat
import pytest

from grader.student.kernel.history import Code
from grader.student.kernel.saved import SavedFiles
from grader.student.kernel.unsaved_cells import with_cells_run
from kernels import Kernel, scores
from notebooks import Generated, task
from support import grade

pytestmark = pytest.mark.xdist_group("master kit")

MASTER = '''
# %% markdown
Work out `horizon`.
# %%
# The discount that every cell below makes use of.
GAMMA = 0.75
# %%
horizon = 1 / (1 - GAMMA)  # SOLUTION (0.5 points)
# %% markdown
Why discount?
<!-- BEGIN SOLUTION (2 points) -->
So that an endless sum is finite.
<!-- END SOLUTION -->
# %%
def discounted(rewards):
    """Return the discounted sum."""
    # BEGIN SOLUTION (3 points)
    total_of_the_discounted_rewards_so_far, weight_of_the_reward_that_comes_next = 0.0, 1.0
    for reward_of_this_step_of_the_episode in rewards:
        weighted_reward_of_this_step = weight_of_the_reward_that_comes_next * reward_of_this_step_of_the_episode
        total_of_the_discounted_rewards_so_far = total_of_the_discounted_rewards_so_far + weighted_reward_of_this_step
        weight_of_the_reward_that_comes_next = weight_of_the_reward_that_comes_next * GAMMA
    return total_of_the_discounted_rewards_so_far
    # END SOLUTION
# %%
def example(rng):
    discounted(list(rng.normal(size=4)))
# %%
# TEST short (1.5 points)
assert discounted([4, 4]) == 7
'''
RIGHT = "def discounted(rewards):\n    return sum(weight(step) * reward for step, reward in enumerate(rewards))"
HELPER = "def weight(step):\n    return GAMMA**step"
WRONG = "def discounted(rewards):\n    return sum(rewards)"


@pytest.fixture(scope="module")
def homework(tmp_path_factory):
    with Generated(tmp_path_factory.mktemp("master"), MASTER) as generated:
        yield generated


@pytest.fixture
def folder(homework, tmp_path):
    return shutil.copytree(homework.out / "handout", tmp_path / "handout")


def cell_with(notebook, words):
    return next(cell for cell in notebook.cells if words in cell.source)


def answered(homework, answer, horizon="4"):
    notebook = nbformat.from_dict(json.loads(nbformat.writes(homework.handout, split_lines=False)))
    for cell in notebook.cells:
        cell.source = "".join(cell.source)
    cell_with(notebook, "def discounted").source = answer
    cell_with(notebook, "horizon = ...").source = f"horizon = {horizon}"
    return notebook


@pytest.mark.slow
def test_a_check_in_the_notebook_sees_what_has_run_and_what_is_saved(homework, folder):
    with Kernel(folder) as kernel:
        kernel.run(cell_with(homework.handout, "import grader.notebook").source)
        kernel.run(cell_with(homework.handout, "def discounted").source, "total = discounted([1])")
        assert "discounted is not written yet" in kernel.run("assert total == 1") and kernel.status == "ok"
        assert "NameError" in kernel.run("totl") and kernel.status == "error"
        assert scores(kernel.run("check()")) == ["0/7"]
        shown = kernel.run(HELPER, RIGHT, "horizon = 4", "check()")
        assert scores(shown) == ["5/7", "0/7"] and "Save the notebook." in shown

        nbformat.write(answered(homework, f"{HELPER}\n{RIGHT}"), folder / "hw.ipynb")
        assert scores(kernel.run("check()")) == ["5/7"]
        shown = kernel.run(WRONG, 'check("discounted")')
        assert scores(shown) == ["0/3", "3/3"] and "It earns less" in shown
        assert 'the cell starting "def discounted"' in shown

        shown = kernel.run("import sys; sys.modules['google.colab'] = sys", "check()")
        assert scores(shown) == ["0.5/5"] and "cannot be seen from here" in shown


def test_a_front_end_that_names_its_cells_has_each_put_in_its_own_place(homework, folder):
    stub = cell_with(homework.handout, "def discounted")
    ran = [Code(HELPER, cell_id="new"), Code("GAMMA = 0", cell_id="scratch"), Code("weight(", cell_id=stub.id)]
    (upload,) = [each for each in with_cells_run(SavedFiles(folder), ran, ["discounted"]).uploads if "hw" in each.path]
    sources = ["".join(cell["source"]) for cell in json.loads(upload.data)["cells"]]
    place = homework.handout.cells.index(stub)
    assert sources[place : place + 2] == [HELPER, "weight("] and sources[-1] == "GAMMA = 0"
    assert with_cells_run(SavedFiles(folder), [Code(stub.source, cell_id=stub.id)], ["discounted"]) is None


def test_an_update_keeps_the_work_and_brings_the_new_text(homework, folder, tmp_path):
    nbformat.write(answered(homework, f"{HELPER}\n{RIGHT}"), folder / "mine.ipynb")
    shutil.copytree(homework.out, tmp_path / "out")
    corrected = MASTER.replace("# SOLUTION (0.5 points)", "# SOLUTION (0.5 points)\nhorizon").replace(
        "[4, 4]) == 7", "[8, 4]) == 11"
    )
    with Generated(tmp_path, corrected) as second:
        assert grade("update", second.out / "handout.zip", cwd=folder).returncode == 0
        updated = nbformat.read(folder / "mine.ipynb", 4)
        code = "\n".join(cell.source for cell in updated.cells)
        assert "== 11" in code and "== 7" not in code and "horizon = ..." not in code
        result = second.grade(updated)
        assert (result.score, result.warnings) == (5, [])


@pytest.mark.slow
def test_a_class_is_packed_graded_flagged_and_marked(homework, folder, tmp_path):
    nbformat.write(answered(homework, WRONG), folder / "hw.ipynb")
    assert "0.5/7" in grade("submit", cwd=folder).stdout
    with zipfile.ZipFile(folder / "submission.zip") as pack:
        assert pack.namelist() == ["hw.ipynb"]
        pack.extractall(tmp_path / "class/student1")
    (tmp_path / "class/student2").mkdir()
    nbformat.write(homework.solved(), tmp_path / "class/student2/hw.ipynb")

    batch = ("batch", "class", "--autograder", homework.out / "autograder", "--out", "graded")
    assert grade(*batch, cwd=tmp_path).returncode == 0
    (tmp_path / "graded/marks").mkdir(exist_ok=True)
    (tmp_path / "graded/marks/staff.csv").write_text("student,task,points\nstudent2,question_1,1.5\n")
    assert grade(*batch, cwd=tmp_path).returncode == 0

    rows = csv.DictReader((tmp_path / "graded/grades.csv").read_text(encoding="utf-8-sig").splitlines())
    assert {row["student"]: float(row["score"]) for row in rows} == {"student1": 0.5, "student2": 6.5}
    (flag,) = [each for each in json.loads((tmp_path / "graded/copying.json").read_text())["flags"] if each["is_code"]]
    assert flag["sides"][0]["owners"] == ["student2"]
    assert "return sum(rewards)" in (tmp_path / "graded/students/student1/feedback.html").read_text()


def test_a_corrected_docstring_is_a_change_to_its_task_and_leaves_an_old_stub_untouched(homework, tmp_path):
    shutil.copytree(homework.out, tmp_path / "out")
    with Generated(tmp_path, MASTER.replace("the discounted sum", "the sum, discounted")) as second:
        assert second.bundle.changed_since == {homework.bundle.release: ["discounted"]}
        assert task(second.grade(homework.handout), "discounted").status == "not_started"


def test_an_untouched_cell_of_code_is_no_answer_for_a_person(tmp_path):
    master = '# %%  {"solution": true, "grade": true, "grade_id": "plot", "points": 1}\nprint("a curve")'
    with Generated(tmp_path, master) as homework:
        assert task(homework.grade(homework.handout), "plot").status == "not_started"
        assert task(homework.grade(homework.solved()), "plot").status == "unmarked"


def test_an_unseeded_training_gets_one_score(tmp_path):
    master = """
# %%
import numpy as np
def pay(rng):
    return rng.normal()  # SOLUTION
# %%
reward = pay(np.random.default_rng())
assert reward > -100
"""
    with Generated(tmp_path, master) as homework:
        first, second = (task(homework.grade(homework.solved()), "test_pay").mean_return for _ in range(2))
        assert first == second is not None


def test_the_masters_own_raw_cell_is_not_taken_for_a_students_writing(tmp_path):
    with Generated(tmp_path, f"# %% raw\n\\newpage Words for the printed sheet.{MASTER}") as homework:
        (question,) = homework.bundle.questions
        result = homework.grade(homework.handout)
    assert homework.handout.cells[0].cell_type == "raw"
    assert (task(result, question.id).status, result.loose) == ("not_started", [])


def test_the_words_in_an_earlier_releases_code_are_not_taken_for_a_students_writing(tmp_path):
    first = Generated(tmp_path, MASTER)
    handin = first.solved(("So that an endless sum is finite.", ""))
    for word in ("later", "following"):
        reworded = MASTER.replace("the discounted sum", f"the sum of {word} rewards").replace("below", word)
        corrected = Generated(tmp_path, reworded)
    with corrected:
        (question,) = corrected.bundle.questions
        result = corrected.grade(handin)
        assert (task(result, question.id).status, result.loose) == ("not_started", [])
        cell_with(handin, "def discounted").source += "\n# We discount so that sums are finite."
        assert task(corrected.grade(handin), question.id).status == "unmarked"
