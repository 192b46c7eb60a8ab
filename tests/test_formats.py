"""What users stored with a released version still opens, whole. The files in data/format-1 never change."""

import csv
import re
import shutil
import zipfile

import msgspec
import pytest

from grader.errors import Refusal
from grader.formats import storage
from grader.formats.result import Result
from support import GRADE, grade, holds, read_json, run
from synthetic import ROOT, write

pytestmark = pytest.mark.slow

STORED = ROOT / "tests/data/format-1"


@pytest.fixture
def stored(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "stored")
    zipfile.ZipFile(folder / "autograder.zip").extractall(folder / "autograder")
    return folder


def unpacked(name, folder):
    zipfile.ZipFile(STORED / f"{name}.zip").extractall(folder)
    return folder


def verdicts(result):
    return [(task["id"], task["status"], task["score"], task["max_score"]) for task in result["tasks"]]


def test_a_result_loses_no_field():
    result = storage.parse_json((STORED / "result.json").read_bytes(), Result, "result.json")
    assert holds(msgspec.to_builtins(result), read_json(STORED / "result.json"))


def test_a_bundle_and_policy_files_give_the_same_grades(stored):
    grade("batch", "class", "--autograder", "autograder", "--out", "graded", cwd=stored)
    assert (stored / "graded/grades.csv").read_bytes() == (STORED / "graded/grades.csv").read_bytes()


@pytest.mark.parametrize("name", ["deep-q", "tuning", "scaffolding", "tutorial"])
def test_a_stored_bundle_grades_as_it_did_training_included(tmp_path, name):
    folder = unpacked(name, tmp_path)
    grade("run", "work.ipynb", "--autograder", "autograder", "--out", "again", cwd=folder)
    assert verdicts(read_json(folder / "again/result.json")) == verdicts(read_json(folder / "result.json"))


def test_a_stored_handout_is_checked_by_the_command_and_by_pytest(tmp_path):
    handout = unpacked("tutorial", tmp_path) / "handout"
    shutil.copy(tmp_path / "work.ipynb", handout)
    assert "20/20" in grade("check", cwd=handout).stdout
    assert "6 passed" in run(GRADE[0], "-m", "pytest", "-q", "grading/checks", cwd=handout).stdout


UPGRADED = """from grader.parts.cases import transitions


def case(drawn):
    return {"batch": drawn.batch, "online": drawn.online(), "epsilon": 0.2, "gamma": drawn.gamma}


task = Task(strata=transitions.strata(case))
"""


def test_a_stored_course_generates_after_the_changelogs_step(tmp_path):
    course = unpacked("tutorial", tmp_path) / "my-course"
    [file] = course.glob("assignments/*/*/task.py")
    file.write_text(re.sub(r"(?s)from transitions.*Task\(cases\)\n", UPGRADED, file.read_text()))
    assert "2 tasks, 20 points" in grade("generate", "on-policy", "--out", tmp_path / "again", cwd=course).stdout


def test_a_stored_class_resumes_with_the_same_grades(tmp_path):
    folder = unpacked("graded-class", tmp_path)
    before = rows_by_student(folder / "graded/grades.csv")
    shutil.rmtree(folder / "graded/students/103")
    shown = grade("batch", "download", "--autograder", "autograder", "--out", "graded", cwd=folder).stdout
    assert holds(rows_by_student(folder / "graded/grades.csv"), before) and "Scores that moved" not in shown


def rows_by_student(path):
    with open(path, encoding="utf_8_sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def test_a_manifest_generates(stored):
    assert "4 tasks, 40 points" in grade("generate", "week.toml", "--out", "out", cwd=stored).stdout


def test_a_trained_agent_plays_as_it_did(stored):
    shown = grade("play", "dueling_dqn.npz", "--episodes", "1", cwd=stored).stdout
    assert shown.split("\n\n")[-2].split("\n")[-1] == (STORED / "dueling_dqn.txt").read_text().strip()


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(Refusal, match="format 2"):
        storage.parse_json(b'{"format": 2}', Result, "result.json")
    write(tmp_path, {"bundle.json": '{"format": 3}'})
    assert "Upgrade rlgrade" in grade("run", ".", "--autograder", ".", "--out", ".", cwd=tmp_path, code=2).stderr
