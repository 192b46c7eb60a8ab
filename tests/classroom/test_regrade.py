import shutil
import zipfile

import pytest

from classes import WORK
from synthetic import ROOT


@pytest.fixture
def corrected(office):
    """A graded class, and a correction after which `a` has 60 and not 85, and `b` 70 and not 50."""
    office.write({"class/a.py": WORK[85], "class/b.py": WORK[50], "class/c.py": WORK[25]})
    office.batch()
    office.correct()
    office.on_result = lambda result: setattr(result, "score", {85: 60, 50: 70}.get(result.score, result.score))
    return office


def shown_files(office):
    graded = office.path / "graded"
    return {path: path.read_bytes() for path in graded.rglob("*.*") if "history" not in path.parts and path.is_file()}


def test_a_regrade_is_shown_before_it_is_applied(corrected):
    before = shown_files(corrected)
    shown = corrected.grade("regrade graded")
    assert "Would gain (1):\n  b: 50 -> 70" in shown and "Would lose (1):\n  a: 85 -> 60" in shown
    assert shown_files(corrected) == before
    assert "0 hand-ins were graded" in corrected.grade("regrade graded --apply")
    assert corrected.scores() == {"a": "60", "b": "70", "c": "25"}
    assert len(list(corrected.path.glob("graded/history/a/*.json"))) == 2


def test_a_plain_second_batch_applies_at_once_and_can_be_softened_later(corrected):
    assert "a: 85 -> 60" in corrected.batch()
    corrected.grade("regrade graded --keep-higher --apply")
    assert corrected.scores() == {"a": "85", "b": "70", "c": "25"} and "A regrade gave the checks 60" in corrected.page(
        "a"
    )
    corrected.batch()
    assert corrected.scores()["a"] == "85"
    assert "a: 85 -> 60" in corrected.grade("regrade graded --no-keep-higher")


def test_a_higher_score_is_kept_only_for_the_same_files(corrected):
    corrected.write({"class/a.py": WORK[0]})
    corrected.grade("regrade graded --keep-higher --apply")
    assert corrected.scores()["a"] == "0"


def test_a_result_that_was_only_previewed_is_never_kept(corrected):
    corrected.grade("regrade graded")
    corrected.correct()
    corrected.on_result = lambda result: None
    corrected.grade("regrade graded --keep-higher --apply")
    assert corrected.scores()["b"] == "50"


def test_an_override_that_was_set_on_another_result_is_flagged_until_it_is_reworded(corrected):
    corrected.write({"graded/overrides.csv": "student,score,reason\nb,+20,our mistake\nc,30,appeal"})
    flag = "Its override was set when the raw score was 50, and that is now 70."
    assert flag in corrected.grade("regrade graded") and flag in corrected.batch() and flag in corrected.batch()
    assert corrected.scores()["b"] == "90" and not corrected.rows()["c"]["note"]
    corrected.write({"graded/overrides.csv": "student,score,reason\nb,+20,our mistake; it stands"})
    assert "Needs a person" not in corrected.batch()


def test_the_first_releases_results_are_kept_too(office):
    shutil.rmtree(office.path / "autograder")
    zipfile.ZipFile(ROOT / "tests/data/format-1/graded-class.zip").extractall(office.path)
    (office.path / "download").rename(office.path / "class")
    office.write({"book.csv": "Student,ID,Section,Tabular (8)\nPoints Possible,,,100\nB,102,1,\n"})
    office.grade("export graded book.csv --out new.csv")
    assert office.rows("new.csv", "ID")["102"]["Tabular (8)"] == "54"
    before = office.scores()
    assert "101 studenta: 100 -> 85" in office.batch()
    office.grade("regrade graded --keep-higher --apply")
    assert office.scores() == before
