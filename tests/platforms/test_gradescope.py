import json
import shutil
import subprocess
import zipfile
from datetime import datetime

import msgspec
import pytest

from grader.formats import bundle as bundles
from grader.formats.result import Result
from grader.platforms import gradescope
from support import local_torch_index, read_json, run
from synthetic import answer, course, write

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("gradescope")]

METADATA = {
    "created_at": "2027-03-03T10:00:00.365935-07:00",
    "assignment": {"due_date": "2027-03-01T09:00:00.000000-07:00", "total_points": "100.0"},
    "users": [{"id": 1, "assignment": {"due_date": "2027-03-03T09:00:00.000000-07:00"}}],
    "previous_submissions": [],
}


@pytest.fixture(scope="module")
def image(generated, tmp_path_factory):
    """A copy of /autograder, after the zip's own setup.sh has run in it."""
    root = tmp_path_factory.mktemp("autograder")
    zipfile.ZipFile(generated("deep-q") / "autograder/gradescope.zip").extractall(root / "source")
    shutil.copy(root / "source/run_autograder", root)
    run("bash", root / "source/setup.sh", env=local_torch_index(tmp_path_factory.mktemp("index")))
    bundle = bundles.read(root / "source/bundle.json")
    bundle.late = bundles.Late(percent_per_day=10)
    write(root, {"source/bundle.json": msgspec.json.encode(bundle), "submission_metadata.json": json.dumps(METADATA)})
    peek = answer("dueling_q", f"raise ValueError('<b>' + open('{root}/submission_metadata.json').read())")
    work = {f"{course().homes[task]}.py": answer(task) for task in ("glorot_init", "sarsa_target")}
    write(root / "submission", work | {"dueling.py": peek})
    return root


def test_it_grades_and_results_json_is_valid_at_every_moment(image):
    path, seen = image / "results/results.json", []
    with subprocess.Popen(["bash", image / "run_autograder"]) as running:
        while running.poll() is None:
            if path.exists() and (results := read_json(path)) not in seen:
                seen.append(results)
    final = read_json(path)
    assert len(seen) > 2 and all("score" in each or "GRADER ERROR" in each["output"] for each in seen)
    assert all("score" in test for each in seen for test in each["tests"])
    assert (running.returncode, sum(test["score"] for test in final["tests"])) == (0, 30)
    assert final["score"] == 27  # an hour after the student's own due date, not two days after the class's
    assert (final["output_format"], final["test_output_format"]) == ("text", "text")
    assert "seccomp" in final["extra_data"]["isolation"]
    peek = next(test["output"] for test in final["tests"] if test["name"] == "dueling_q")
    assert "PermissionError" in peek and "created_at" not in peek


def is_no_grade(image):
    results = read_json(image / "results/results.json")
    return "score" not in results and results["tests"] == [] and "GRADER ERROR" in results["output"]


def test_running_out_of_time_is_no_grade(image):
    run("bash", image / "run_autograder", env={"RLGRADE_GRADESCOPE_SECONDS": "0.5"}, code=3)
    assert is_no_grade(image)


def test_a_broken_install_is_no_grade(image, tmp_path):
    write(tmp_path, {"source/bundle.json": "", "results/results.json": '{"score": 100}'})
    run("bash", shutil.copy(image / "run_autograder", tmp_path), code=127)
    assert is_no_grade(tmp_path)


def test_the_zip_holds_no_solutions_and_its_scripts_can_run(generated):
    archive = zipfile.ZipFile(generated("deep-q") / "autograder/gradescope.zip")
    assert not [name for name in archive.namelist() if "_course" in name or name.endswith("task.py")]
    assert b"SOLUTION" not in archive.read("bundle.json") and b"lerp_" not in archive.read("bundle.json")
    assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
    assert b"download.pytorch.org/whl/cpu" in archive.read("grading/install.py")


def test_the_leaderboard_and_a_groups_latest_due_date():
    result = Result(assignment="a", score=0, max_score=0, tasks=[], leaderboard={"Mean return": 1.5})
    assert gradescope.results(result)["leaderboard"] == [{"name": "Mean return", "value": 1.5, "order": "desc"}]
    group = METADATA | {"users": [{"assignment": {"due_date": "2027-03-09T00:00:00Z"}}, {}, *METADATA["users"]]}
    assert msgspec.convert(group, gradescope.Metadata).due() == datetime.fromisoformat("2027-03-09T00:00:00+00:00")
