"""Grading in a container, against a stand-in for the engine. No image is really built or run."""

import csv
import json
import sys

import pytest
from click.testing import CliRunner

from classes import WORK
from grader.cli import main, shared
from support import read_json
from synthetic import definition, write

# It keeps the build's folder as the image, and runs the judge from that copy of the kit.
ENGINE = f"""#!{sys.executable}
import json, os, pathlib, shutil, sys
here, arguments = pathlib.Path(__file__).parent, sys.argv[1:]
with open(here / "calls", "a") as log:
    print(json.dumps(arguments), file=log)
if (here / f"{{arguments[0]}}-fails").exists():
    sys.exit("it went wrong")
if arguments[0] in ("version", "info"):
    print("arm64")
elif arguments[0] == "image":
    sys.exit(not (here / "image").exists())
elif arguments[0] == "build":
    shutil.copytree(arguments[-1], here / "image")
else:
    os.chdir(here / "image/grading")
    os.execv(sys.executable, [sys.executable, *arguments[-2:]])
"""


@pytest.fixture
def engines(tmp_path, monkeypatch):
    """The only folder on the PATH."""
    folder = write(tmp_path / "bin", {"calls": ""})
    monkeypatch.setenv("PATH", str(folder))
    return folder


def install(folder, name):
    (write(folder, {name: ENGINE}) / name).chmod(0o755)


def grade(generated, tmp_path, command, work, code=0):
    options = ["--autograder", generated("tabular") / "autograder", "--out", tmp_path / "out", "--rules-only"]
    done = CliRunner().invoke(main, list(map(str, [command, work, *options, "--container"])), catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.output


def test_a_class_and_one_hand_in_are_graded_confined_in_one_image(generated, engines, tmp_path):
    install(engines, "docker")
    spy = definition("sarsa_update", f"open('{engines}/calls')")
    work = write(tmp_path / "class", {"a.py": WORK[85], "spy.py": spy})
    assert "Building" in grade(generated, tmp_path, "batch", work)
    with open(tmp_path / "out/grades.csv") as file:
        assert {row["student"]: row["score"] for row in csv.DictReader(file)} == {"a": "85", "spy": "0"}
    assert "Building" not in grade(generated, tmp_path, "run", work / "spy.py")
    result = read_json(tmp_path / "out/result.json")
    assert "seccomp" in result["isolation"] and result["tasks"][1]["status"] == "failed"

    calls = [json.loads(line) for line in (engines / "calls").read_text().splitlines()]
    started = [call for call in calls if call[0] in ("build", "run")]
    assert all("--platform=linux/arm64" in call for call in started)
    assert all("--log-driver=none" in call for call in started[1:])
    assert all("--network=none" in call and str(tmp_path) not in str(call) for call in started[1:])
    assert not any("--init" in call for call in started) and "tini" in (engines / "image/Dockerfile").read_text()
    held = [path.name for path in (engines / "image").rglob("*")]
    assert "Dockerfile" in held and not {"bundle.json", "_course", "sarsa.py"} & set(held)


@pytest.mark.parametrize(
    ("name", "fails", "code", "said"),
    [
        (None, "", 2, "Install Docker Desktop or Podman"),
        ("podman", "info", 2, "Start podman"),
        ("docker", "build", 2, "could not be built"),
        ("podman", "run", 3, "No grade"),
    ],
)
def test_without_a_working_engine_nothing_is_graded(generated, engines, tmp_path, name, fails, code, said):
    if name:
        install(engines, name)
    write(engines, {f"{fails}-fails": ""})
    assert said in grade(generated, tmp_path, "run", write(tmp_path, {"a.py": WORK[85]}) / "a.py", code)
    assert read_json(tmp_path / "out/result.json")["score"] is None


@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_only_trusted_code_runs_outside_a_container_off_linux(monkeypatch, system):
    assert not shared.in_container(asked=False, trusted=False)
    monkeypatch.setattr(sys, "platform", system)
    assert shared.in_container(asked=False, trusted=False) and not shared.in_container(asked=False, trusted=True)
