"""The kit outside its checkout: from a wheel, from a git URL, and from a handout."""

import csv
import os
import re
import shutil
import sys
import venv
import zipfile

import pytest

from grader.formats.archives import zipped
from notebooks import notebook
from support import NO_LANDLOCK, TABULAR, borrowing_environment, read_json, run
from synthetic import ROOT, answer, course, definition, write

pytestmark = [pytest.mark.thorough, pytest.mark.xdist_group("install")]

ESSAY = "[written.why]\nprompt = 'Why?'\npoints = 1"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in ("grader", "reference", "assignments"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "course.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def install(folder, requirement):
    python = borrowing_environment(folder)
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--ignore-installed", requirement)
    return python.with_name("grade")


@pytest.fixture(scope="module")
def wheel(repository):
    run(sys.executable, "-m", "build", "--wheel", repository)
    return next(repository.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("environment"), wheel)


def uploaded_by_the_readme(grade, folder, assignment, full_marks, handins):
    """Run its three commands, and return the grade of each of two students."""
    name = assignment.removesuffix(".ipynb")
    gradebook = f"Student,ID,SIS User ID,SIS Login ID,Section,{name} (7)\n    Points Possible,,,,,{full_marks}\n"
    gradebook += '"A, Student",11,,,1,\n"B, Student",12,,,1,\n'
    write(folder, {"submissions.zip": zipped(handins), "gradebook.csv": gradebook})
    commands = re.search(r"three commands:\s+```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    for command in commands.replace("homework.ipynb", assignment).splitlines():
        run(grade, *command.split()[1:], cwd=folder)
    rows = list(csv.reader((folder / "upload.csv").read_text("utf_8_sig").splitlines()))
    return {row[1]: row[-1] for row in rows[-2:]}


def test_the_readmes_three_commands(installed, tmp_path):
    master = "# %%\ndef double(x):\n    return 2 * x  # SOLUTION\n# %%\nassert double(4) == 8"
    write(tmp_path, {"homework.ipynb": notebook(master)})
    handins = {
        "astudent_11_501_homework.ipynb": notebook(master.replace("2 * x  # SOLUTION", "x + x")).encode(),
        "bstudent_12_502_homework.ipynb": notebook(master.replace("2 * x  # SOLUTION", "x * x")).encode(),
    }
    assert uploaded_by_the_readme(installed, tmp_path, "homework.ipynb", "1", handins) == {"11": "1", "12": "0"}


@pytest.mark.parametrize("place", ["the checkout", "an edited copy", "elsewhere"])
def test_those_commands_on_a_shipped_assignment(installed, repository, tmp_path, place):
    folder, full_marks = tmp_path, "100"
    if place != "elsewhere":
        folder = shutil.copytree(repository, tmp_path / "kit")
    if place == "an edited copy":
        manifest = folder / "assignments/deep-q/assignment.toml"
        manifest.write_text(manifest.read_text().replace("glorot_init = 10", "glorot_init = 11"))
        full_marks = "101"
    work = {
        f"{course().homes[task]}.py": answer(task).encode() for task in course().assignments["deep-q"].manifest.tasks
    }
    handins = {"astudent_11_501_work.zip": zipped(work), "bstudent_12_502_dqn.py": work["dqn.py"]}
    assert uploaded_by_the_readme(installed, folder, "deep-q", full_marks, handins) == {"11": full_marks, "12": "15"}


def test_a_copy_of_the_course_is_used_as_it_is(installed, repository, tmp_path):
    assert run(installed, "list", cwd=repository).stdout == run(installed, "list", cwd=tmp_path).stdout
    copy = shutil.copytree(repository, tmp_path / "kit")
    shutil.rmtree(copy / "assignments/planning")
    assert "policy_iteration" not in run(installed, "list", cwd=copy).stdout
    (copy / "course.toml").unlink()  # it is now laid over the installed course
    assert "policy_iteration" in run(installed, "list", cwd=copy).stdout


def test_a_course_that_holds_the_install_does_not_own_the_shipped_assignments(wheel, tmp_path):
    own = write(tmp_path, {"reference/README.md": "", "assignments/a/assignment.toml": ESSAY})
    shown = run(install(own / ".venv", wheel), "verify", cwd=own).stdout
    assert [line for line in shown.splitlines() if not line.startswith(" ")] == ["a"]


def test_the_wheel_carries_the_masters(wheel):
    wanted = {f"grader/_course/assignments/{name}/{name}.ipynb" for name in course().masters}
    assert wanted and wanted <= set(zipfile.ZipFile(wheel).namelist())


def test_the_wheel_adds_one_top_level_name(wheel):
    assert {name.partition("/")[0] for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name} == {
        "grader"
    }


@pytest.mark.parametrize("prefix", [[], NO_LANDLOCK][: 1 + (os.geteuid() == 0)], ids=lambda prefix: str(bool(prefix)))
def test_an_installed_kit_grades_and_keeps_its_own_solutions_from_the_student(installed, tmp_path, prefix):
    run(installed, "generate", "tabular", "--out", ".", cwd=tmp_path)
    thief = "import grader\nopen(grader.__path__[0] + '/_course/reference/agents/tabular/sarsa.py')"
    write(tmp_path, {"a.py": definition("q_learning_update") + definition("sarsa_update", thief)})

    def attempt(*options):
        run(*prefix, installed, "run", "a.py", "--autograder", "autograder", "--out", ".", *options, cwd=tmp_path)
        assert read_json(tmp_path / "result.json")["score"] == 30
        return read_json(tmp_path / "result.json")["tasks"][1]

    assert attempt("--trusted")["mistake"] == "no_effect"
    assert re.search("PermissionError|FileNotFoundError", attempt()["checks"][0]["message"])


def test_the_tutorial_works_in_an_install(installed, tmp_path):
    page = (ROOT / "docs/authoring/courses.md").read_text().partition("## Tutorial")[2].partition("\n## ")[0]
    folder, shown = tmp_path, ""
    for language, text in re.findall(r"```(sh|python|toml)\n(.*?)```", page, re.DOTALL):
        if language != "sh":
            name, _, content = text.partition("\n")
            write(folder, {name.removeprefix("# "): content})
            continue
        for program, *arguments in map(str.split, text.splitlines()):
            if program == "cd":
                folder /= arguments[0]
            else:
                shown += run(installed, *arguments, cwd=folder).stdout
    assert "expected_sarsa_target: 20 known mistakes" in shown
    assert "NotImplementedError" in next(folder.glob("**/handout/expected_sarsa_target.py")).read_text()


def test_from_a_git_url(repository, tmp_path):
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "test"]):
        run(*git, *arguments)
    grade = install(tmp_path / "environment", f"git+{repository.as_uri()}")
    run(grade, "generate", "tabular", "--out", ".", cwd=tmp_path)
    assert (
        "100/100"
        in run(
            grade, "run", "autograder/tabular-solved.ipynb", "--autograder", "autograder", "--out", ".", cwd=tmp_path
        ).stdout
    )


def test_a_handout_installs_with_one_command_in_a_fresh_environment(handout):
    folder = handout("tabular", *TABULAR)
    venv.create(folder / ".venv", with_pip=True)
    run(folder / ".venv/bin/pip", "install", "--no-compile", "-r", "requirements.txt", cwd=folder)
    grade = folder / ".venv/bin/grade"
    assert "100/100" in run(grade, "check", cwd=folder).stdout
    assert "for instructors" in run(grade, "generate", "tabular", "--out", "x", cwd=folder, code=2).stderr
    assert not list(folder.glob(".venv/lib/*/site-packages/torch")) and not list(folder.rglob("_course"))
