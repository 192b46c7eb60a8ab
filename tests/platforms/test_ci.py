"""GitHub Actions, Classroom 50 and JUnit."""

import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from grader.formats.result import unfinished
from grader.platforms import github, junit
from support import grade, local_torch_index, read_json, run
from synthetic import ROOT, answer, write

pytestmark = pytest.mark.slow

NOISY = answer("sarsa_update", "print('\\n::error::forged\\n</pre><h1>\\x1b')\nraise ValueError('50%\\nsure')")
CLASSROOM50 = {
    "CLASSROOM": "rl", "ASSIGNMENT": "tabular", "SUBMISSION_TAG": "submit/1", "OWNER": "student-1",
    "ASSIGNMENT_TYPE": "individual", "COMMIT_URL": "c", "RELEASE_URL": "l", "REVIEW_URL": "v",
}  # fmt: skip


@pytest.fixture
def work(handout):
    return write(handout("tabular", "q_learning_update"), {"sarsa.py": NOISY})


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflows_pass_actionlint(generated):
    workflows = [generated("tabular") / "handout/.github/workflows/checks.yml", ROOT / ".github/workflows/ci.yml"]
    assert run("actionlint", *workflows).stdout == ""


def test_github_gets_a_summary_and_annotations_and_no_command_from_the_student(work, tmp_path):
    variables = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary"), "GITHUB_WORKSPACE": str(tmp_path)}
    log = grade("check", "--github", cwd=work, env=variables, code=1).stdout
    stop, resume, annotation = [line for line in log.splitlines() if line.lstrip().startswith("::")]
    assert resume == f"::{stop.removeprefix('::stop-commands::')}::"
    line = next(number for number, text in enumerate(NOISY.split("\n"), 1) if "raise ValueError" in text)
    assert annotation.startswith(f"::error file=handout/sarsa.py,line={line},title=sarsa_update::")
    assert "50%25%0Asure" in annotation
    summary = (tmp_path / "summary").read_text()
    assert "| pass | `q_learning_update` | 25/25 |" in summary and "<h1>" not in summary and "&lt;h1&gt;" in summary


def test_classroom50_grades_with_the_public_bundle_alone(generated, work, tmp_path):
    bundle = generated("tabular") / "autograder/classroom50"
    for path in filter(Path.is_file, bundle.rglob("*")):
        if path.name != "autograder.py":
            assert path.read_bytes() == (generated("tabular") / "handout" / path.relative_to(bundle)).read_bytes()
    write(work, {"result.json": '{"score": 100}'})
    run(sys.executable, bundle / "autograder.py", cwd=work, env=CLASSROOM50 | local_torch_index(tmp_path / "index"))
    record = read_json(work / "result.json")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", record.pop("datetime"))
    assert record.pop("tests")[0] == {"test-name": "q_learning_update", "passed": True, "score": 25, "max-score": 25}
    assert record == {
        "schema": "classroom50/result/v1", "classroom": "rl", "assignment": "tabular", "submission": "submit/1",
        "commit": "c", "release": "l", "review": "v", "owner": "student-1", "assignment_type": "individual",
        "score": 30, "max-score": 100,
    }  # fmt: skip
    assert "30/100" in (work / "release-body.md").read_text()


def test_on_classroom50_a_fault_is_an_exit_code_and_no_result(generated, work):
    command = [sys.executable, "-m", "grader.platforms.classroom50", generated("tabular") / "autograder/classroom50"]
    assert "not the student's fault" in run(*command, cwd=work, env={"RLGRADE_WORKERS": "spawn"}, code=3).stderr
    assert not (work / "result.json").exists()


def test_junit_and_a_minimum_score(generated, work, tmp_path):
    command = ["run", work, "--autograder", generated("tabular") / "autograder", "--out", tmp_path, "--rules-only"]
    grade(*command, "--junit", tmp_path / "a.xml")
    suite = ElementTree.parse(tmp_path / "a.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["6", "2", "0", "3"]
    assert "</pre><h1>" in suite.find("testcase/failure").text
    grade(*command, "--min-score", "26", code=1)


def test_a_grader_fault_is_reported_as_one(tmp_path):
    result = unfinished("a", {"task": 10})
    junit.write(result, tmp_path / "a.xml")
    assert ElementTree.parse(tmp_path / "a.xml").find("testsuite").get("errors") == "1"
    assert "Grader error" in github.annotations(result, Path())[0] and "No grade" in github.summary(result)
