import shutil
from datetime import datetime

import pytest

from classes import WORK
from grader.formats.bundle import Late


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


def test_a_second_batch_raises_scores_and_lowers_none_until_a_person_agrees(corrected):
    for _ in range(2):
        shown = corrected.batch()
        assert "1 score would fall" in shown and "The same files now get 60 from the checks" in shown
        assert corrected.scores() == {"a": "85", "b": "70", "c": "25"} and "gave 60" not in corrected.page("a")
    assert "Would lose (1):\n  a: 85 -> 60" in corrected.grade("regrade graded")
    corrected.grade("regrade graded --apply")
    assert corrected.scores()["a"] == "60" and "Needs a person" not in corrected.batch()


def test_a_lower_score_that_was_applied_can_be_softened_later(corrected):
    corrected.grade("regrade graded --apply")
    corrected.grade("regrade graded --keep-higher --apply")
    corrected.batch()
    assert corrected.scores() == {"a": "85", "b": "70", "c": "25"}
    assert "A regrade gave the checks 60" in corrected.page("a")
    assert "a: 85 -> 60" in corrected.grade("regrade graded --no-keep-higher")


def test_a_late_rule_that_comes_with_a_new_bundle_lowers_nothing_unasked(office):
    office.write({"class/a.py": WORK[85], "graded/extensions.csv": "student,due,submitted\na,,2027-03-02 10:00Z"})
    office.batch()
    office.correct(due=datetime.fromisoformat("2027-03-01T23:59:00+00:00"), late=Late(percent_per_day=20))
    assert "a: 85 of 100 -> 68 of 100" in office.batch(code=2) and office.scores() == {"a": "85"}
    assert "Lost (1):\n  a: 85 -> 68" in office.grade("regrade graded --apply")


def test_a_grader_that_fails_on_a_regrade_takes_no_score_away(corrected):
    corrected.on_result = lambda result: setattr(result, "score", None)
    assert "the earlier result still counts" in corrected.batch(code=3)
    assert corrected.scores() == {"a": "85", "b": "50", "c": "25"}


def test_a_regrade_needs_no_download(corrected):
    shutil.rmtree(corrected.path / "class")
    corrected.grade("regrade graded --apply")
    assert corrected.scores() == {"a": "60", "b": "70", "c": "25"}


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
    assert "Its override" not in corrected.batch()


@pytest.fixture
def stricter(office):
    """`a` was a day late at 10% a day. Now the manifest's due time is a day earlier, at 20% a day."""
    office.write({"class/a.py": WORK[85], "graded/extensions.csv": "student,due,submitted\na,,2027-03-02 10:00Z"})
    office.correct(due=datetime.fromisoformat("2027-03-01T23:59:00+00:00"), late=Late(percent_per_day=10))
    office.batch()
    office.correct(due=datetime.fromisoformat("2027-02-28T23:59:00+00:00"), late=Late(percent_per_day=20))
    return office


def test_keep_higher_keeps_the_late_rule_under_which_the_files_were_graded(stricter):
    said = stricter.grade("regrade graded --keep-higher --apply")
    assert "No score moves" in said and "a: the new late rule takes off 40%" in said
    assert stricter.scores() == {"a": "76.5"} and "would take off 40%" in stricter.page("a")
    stricter.write({"class/b.py": WORK[50]})
    stricter.write({"graded/extensions.csv": "student,due,submitted\na,,2027-03-02 10:00Z\nb,,2027-03-02 10:00Z"})
    stricter.batch()
    assert stricter.scores() == {"a": "76.5", "b": "30"}
    assert "a: 76.5 -> 51" in stricter.grade("regrade graded --no-keep-higher --apply")


def test_a_refused_batch_leaves_no_fact_and_names_the_regrade_that_goes_on(stricter):
    shutil.move("autograder", "second")
    before = shown_files(stricter)
    said = stricter.grade("batch class --autograder second --out graded", code=2)
    assert shown_files(stricter) == before
    assert "Lost (1):\n  a: 76.5 -> 51" in stricter.grade(" ".join(said.split("`")[1].split()[1:]) + " --apply")


def test_an_older_release_needs_a_person_only_if_the_correction_may_have_cost_points(office):
    def release(name, scores):
        def change(result):
            result.release, result.handout_release = name, "first"
            result.tasks[0].status = "failed"
            result.score = scores.get(result.score, result.score)

        office.on_result = change
        office.correct()

    def notes():
        return {student: row["note"] for student, row in office.rows().items() if "release" in row["note"]}

    release("first", {})
    office.write({"class/a.py": WORK[85], "class/b.py": WORK[50], "class/c.py": WORK[25]})
    office.batch()
    release("second", {85: 60, 50: 70})
    office.write({"class/d.py": WORK[25]})
    office.grade("regrade graded --apply")
    assert list(notes()) == ["a", "d"] and "--keep-higher" in notes()["a"] and "--keep-higher" not in notes()["d"]
    office.grade("regrade graded --keep-higher --apply")
    assert list(notes()) == ["d"] and "--keep-higher" not in notes()["d"]
