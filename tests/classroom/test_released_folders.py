"""Graded folders that a released version wrote open whole. The stored files are synthetic, and never change.

`graded-term.zip` is from 0.2. `graded-1` has marks from the page and from a spreadsheet, a changed rubric, a changed
answer, kept higher scores, overrides, an extension, a group and slip days. `graded-3` is a Moodle group assignment.
"""

import zipfile

import pytest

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
