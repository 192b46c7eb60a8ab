import csv
import shutil
from functools import cache

import msgspec
import pytest
from click.testing import CliRunner

import essays
from classes import grade_with
from grader.cli import main
from grader.formats import bundle as bundles
from grader.formats.result import Result
from grader.handin.files import Gathered
from grader.judge import Judge
from synthetic import definition, write


@pytest.fixture(scope="session")
def judged(judge):
    """The warm judge's result for some files, asked for only once."""

    @cache
    def of(encoded):
        uploads = msgspec.msgpack.decode(encoded, type=Gathered).uploads
        return msgspec.json.encode(judge({upload.path: upload.data for upload in uploads}))

    return lambda gathered: msgspec.json.decode(of(msgspec.msgpack.encode(gathered)), type=Result)


class Office:
    """A folder in which an instructor runs `grade`, in this process, on the assignment `tabular`."""

    def __init__(self, path):
        self.path = path
        self.on_result = lambda result: None  # a test may change a result here, as a corrected assignment would

    def write(self, files):
        write(self.path, files)

    def grade(self, command, code=0):
        done = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done.output

    def batch(self, options="", code=0):
        return self.grade(f"batch class --autograder autograder --out graded {options}", code)

    def rows(self, name="graded/grades.csv", key="student"):
        with open(self.path / name, encoding="utf_8_sig", newline="") as file:
            return {row[key]: row for row in csv.DictReader(file)}

    def scores(self):
        return {student: row["score"] for student, row in self.rows().items()}

    def page(self, student):
        return " ".join((self.path / "graded/students" / student / "feedback.html").read_text().split())

    def correct(self, **changes):
        """Change the autograder, so that everything is graded again."""
        bundle = msgspec.structs.replace(bundles.read(self.path / "autograder/bundle.json"), **changes)
        bundle.seconds += 1
        self.write({"autograder/bundle.json": msgspec.json.encode(bundle)})


@pytest.fixture
def empty_office(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Office(tmp_path)


@pytest.fixture
def office(generated, judged, tmp_path, monkeypatch):
    office = Office(tmp_path)

    def result_of(brief, gathered):
        """To be quick, no agent is trained: in a full batch the tasks that train earn 0."""
        result = judged(gathered)
        for task in result.tasks:
            if task.status == "skipped" and not brief.rules_only:
                task.status = "blocked"
        office.on_result(result)
        return result

    grade_with(monkeypatch, result_of)
    monkeypatch.chdir(tmp_path)
    office.write({"autograder/bundle.json": (generated("tabular") / "autograder/bundle.json").read_bytes()})
    return office


@pytest.fixture(scope="session")
def essay_judge(tmp_path_factory):
    with Judge(bundles.read(essays.shared_release(tmp_path_factory) / "autograder/bundle.json")) as judge:
        yield judge


@pytest.fixture
def course_of_essays(essay_judge, tmp_path_factory, tmp_path, monkeypatch):
    """An office with written questions. All three students have the rule; a has two answers, b one and c none."""
    office = Office(tmp_path)

    def result_of(brief, gathered):
        result = essay_judge.grade(gathered)
        office.on_result(result)
        return result

    grade_with(monkeypatch, result_of)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(essays.shared_release(tmp_path_factory) / "autograder", tmp_path / "autograder")
    code = f"from __future__ import annotations\n\n{definition('sarsa_update')}"
    office.write({f"class/{student}/sarsa.py": code for student in "abc"})
    office.write(
        {
            "class/a/answers/bias.md": r"Since $E[\max_a Q] \geq \max_a E[Q]$.",
            "class/a/answers/curves.md": "SARSA. ![returns](plot.png)",
            "class/a/answers/plot.png": essays.png(),
            "class/b/answers/bias.md": "Noise.",
        }
    )
    return office
