"""Graded folders that a released version wrote open whole. The stored files are synthetic, and never change.

`graded-term.zip` is from 0.2. `graded-1` has marks from the page and from a spreadsheet, a changed rubric, a changed
answer, kept higher scores, overrides, an extension, a group and slip days. `graded-3` is a Moodle group assignment.
"""

import shutil
import zipfile

import msgspec
import pytest

from grader.formats.result import Result
from synthetic import ROOT

NUMBERS = ["score", "max_score", "raw_score", "late_percent", "q_learning_update", "sarsa_update", "cliff"]


@pytest.fixture
def stored(office):
    zipfile.ZipFile(ROOT / "tests/data/release-0.2/graded-term.zip").extractall(office.path)
    return office


def numbers(office, folder):
    rows = office.rows(f"{folder}/grades.csv")
    return {student: [row.get(name) for name in NUMBERS] for student, row in rows.items()}


def contents(office, *patterns):
    return {path: path.read_bytes() for pattern in patterns for path in office.path.glob(pattern) if path.is_file()}


@pytest.mark.parametrize("folder", ["graded-1", "graded-2", "graded-3"])
def test_the_grades_are_worked_out_again_as_they_were(stored, folder):
    before = numbers(stored, folder)
    kept = contents(stored, "*/history/*/*", "*/marks/*", "*/figures/*", "*/overrides.csv", "*/extensions.csv")
    (stored.path / folder / "grades.csv").unlink()
    stored.grade(f"term {folder} --out again.csv")
    assert numbers(stored, folder) == before
    assert kept == {path: path.read_bytes() for path in kept}


def test_the_upload_and_the_term_are_the_same(stored):
    stored.grade("export graded-1 gradebook.csv --out again.csv")
    assert (stored.path / "again.csv").read_bytes() == (stored.path / "upload.csv").read_bytes()
    before = stored.rows("term.csv")
    for options in ("", "--slip-days 2"):
        stored.grade(f"term graded-1 graded-2 {options} --out term.csv")
        assert [row["total"] for row in stored.rows("term.csv").values()] == [row["total"] for row in before.values()]
    assert stored.rows("term.csv") == before


def test_marks_the_rubric_and_what_needs_a_person_are_still_there(stored):
    (stored.path / "graded-1/grades.csv").unlink()
    stored.grade("export graded-1 gradebook.csv --out again.csv")
    page = (stored.path / "graded-1/students/101/feedback.html").read_text()
    assert "Has a plot (+0.5)" in page and "Which one is on-policy?" in page and "earlier, higher result" in page
    notes = {student: row["note"] for student, row in stored.rows("graded-1/grades.csv").items()}
    assert "raw score was 11.5" in notes["103"] and "changed since it was marked" in notes["104"]


def test_a_batch_after_the_upgrade_lowers_nothing_and_keeps_the_history(stored):
    before = numbers(stored, "graded-2")
    stored.grade("generate week-2.toml --out build")
    results = {path.parent.name: path.read_bytes() for path in stored.path.glob("graded-2/students/*/result.json")}

    def lower(result):
        earlier = msgspec.json.decode(results["103"], type=Result)
        result.score, result.max_score, result.tasks = 0, 20, earlier.tasks

    stored.on_result = lower
    assert "2 scores would fall" in stored.grade("batch download-2 --autograder build/autograder --out graded-2")
    assert numbers(stored, "graded-2") == before
    assert len(list(stored.path.glob("graded-2/history/101/*.json"))) == 2


def test_an_upgrade_that_was_killed_is_finished(stored):
    before, old = numbers(stored, "graded-3"), (stored.path / "graded-3/class.json").read_bytes()
    stored.grade("term graded-3 --out one.csv")
    stored.write({"graded-3/class.json": old})
    stored.grade("term graded-3 --out two.csv")
    assert numbers(stored, "graded-3") == before and stored.rows("one.csv") == stored.rows("two.csv")


def test_a_folder_of_the_first_release_opens_with_its_results(office):
    shutil.rmtree(office.path / "autograder")
    zipfile.ZipFile(ROOT / "tests/data/format-1/graded-class.zip").extractall(office.path)
    (office.path / "download").rename(office.path / "class")
    before = office.rows()
    office.write({"book.csv": "Student,ID,Section,Tabular (8)\nPoints Possible,,,100\nB,102,1,\n"})
    office.grade("export graded book.csv --out new.csv")
    assert office.rows("new.csv", "ID")["102"]["Tabular (8)"] == "54" and office.rows() == before
    assert "The same files now get 85" in office.batch()
    office.grade("regrade graded --keep-higher --apply")
    assert office.scores() == {student: row["score"] for student, row in before.items()}


def test_a_folder_of_the_first_release_opens_without_its_results_or_the_manifests_late_rule(office):
    shutil.copytree(ROOT / "tests/data/format-1/graded", office.path / "graded")
    before = numbers(office, "graded")
    office.grade("term graded --out term.csv")
    assert {student: row["total"] for student, row in office.rows("term.csv").items()} == office.scores()
    assert numbers(office, "graded") == before and "20% is taken off" in office.page("a")
