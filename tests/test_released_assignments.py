"""The bundles and the handout that release 0.2 wrote still work. The files in data/release-0.2 never change.

Each bundle's zip holds its manifest, a right and a wrong synthetic hand-in, and the result that the release gave each.
The handout is that of the bundle "rules".
"""

import json
import sys
import zipfile

import msgspec
import pytest

from grader.authoring.generating.generation import generate
from grader.authoring.sources.course import Assignment, Course
from grader.formats import bundle as bundles
from grader.formats import release as releases
from support import grade, holds, read_json, run
from synthetic import ROOT, answer, write

pytestmark = pytest.mark.slow

STORED = ROOT / "tests/data/release-0.2"
KINDS = {
    "rules": {"rule", "reward", "written"},
    "settings": {"rule", "settings", "reward"},
    "dqn": {"agent", "agent_reward"},
    "ppo": {"agent"},
}
STUB = '    raise NotImplementedError("sarsa_update is not written yet.")'
SOLUTION = "    # My note.\n" + answer("sarsa_update").split('"""\n')[2].partition("\n\n")[0]
WORDS = "It knows that it stumbles."


def unpacked(name, folder):
    zipfile.ZipFile(STORED / f"{name}.zip").extractall(folder)
    return folder


def verdicts(result):
    fields = ("id", "status", "score", "max_score", "mistake")
    return result["score"], result["max_score"], [[task[field] for field in fields] for task in result["tasks"]]


@pytest.mark.parametrize("name", KINDS)
def test_a_bundle_opens_whole(tmp_path, name):
    autograder = unpacked(f"bundle-{name}", tmp_path) / "autograder"
    stored = read_json(autograder / "bundle.json")
    del stored["sha256"]
    assert stored.pop("format") == 2 and {task["kind"] for task in stored["tasks"]} == KINDS[name]
    assert holds(json.loads(msgspec.json.encode(bundles.read_private(autograder))), stored)


@pytest.mark.parametrize("work", ["right", "wrong"])
@pytest.mark.parametrize("name", ["rules", "settings", "dqn", pytest.param("ppo", marks=pytest.mark.slow)])
def test_a_bundle_grades_as_the_release_did(tmp_path, name, work):
    folder = unpacked(f"bundle-{name}", tmp_path)
    grade("run", work, "--autograder", "autograder", "--out", "again", cwd=folder)
    assert verdicts(read_json(folder / "again/result.json")) == verdicts(read_json(folder / f"{work}.json"))


@pytest.fixture(scope="module")
def todays_handout(tmp_path_factory):
    """The same assignment, with its question reworded."""
    folder = unpacked("bundle-rules", tmp_path_factory.mktemp("today"))
    manifest = (folder / "assignment.toml").read_text().replace("keep away from", "steer clear of")
    generate(Course(folder), Assignment.read(write(folder, {"week.toml": manifest}) / "week.toml"), folder / "out")
    return folder / "out/handout.zip"


def begun(folder, place):
    """The released handout, with both answers written in its files or in its notebook."""
    handout = unpacked("handout", folder) / "week"
    if place == "files":
        script = (handout / "sarsa.py").read_text().replace(STUB, SOLUTION)
        return write(handout, {"sarsa.py": script, "answers/why.md": (handout / "answers/why.md").read_text() + WORDS})
    notebook = read_json(handout / "week.ipynb")
    for cell in notebook["cells"]:
        cell["source"] = "".join(cell["source"]).replace(STUB, SOLUTION)
        cell["source"] = cell["source"].replace("*Write your answer to `why` here.*", WORDS)
    return write(handout, {"week.ipynb": json.dumps(notebook)})


def assert_full_marks(handout):
    result = json.loads(grade("check", "--json", cwd=handout).stdout)
    assert [task["status"] for task in result["tasks"]] == ["passed", "passed", "unmarked"]
    assert result["score"] == 15 and result["tasks"][2]["written"]["text"] == WORDS
    return result


@pytest.mark.parametrize("place", ["files", "notebook"])
def test_the_handout_is_checked_by_todays_kit(tmp_path, place):
    assert_full_marks(begun(tmp_path, place))


@pytest.mark.parametrize("kit", ["today's", "its own"])
@pytest.mark.parametrize("place", ["files", "notebook"])
def test_the_handout_is_updated_to_todays_and_keeps_the_work(todays_handout, tmp_path, place, kit):
    handout = begun(tmp_path, place)
    env = {"PYTHONPATH": str(unpacked("handout", tmp_path / "install") / "week/grading")} if kit == "its own" else {}
    used = run(sys.executable, "-c", "import grader; print(grader.__file__)", cwd=handout, env=env).stdout
    assert used.startswith(str(tmp_path)) == (kit == "its own")

    assert "Updated" in grade("update", todays_handout, cwd=handout, env=env).stdout
    new = zipfile.ZipFile(todays_handout)
    for name in new.namelist():
        if name.startswith("week/grading/"):
            assert (tmp_path / name).read_bytes() == new.read(name)
    for name in ("answers/why.md", "week.ipynb"):
        assert (handout / name).read_text().count("steer clear of") == 1
    assert "# My note." in (handout / ("sarsa.py" if place == "files" else "week.ipynb")).read_text()
    result = assert_full_marks(handout)
    assert result["handout_release"] == result["release"] == read_json(handout / releases.IN_HANDOUT)["id"]
