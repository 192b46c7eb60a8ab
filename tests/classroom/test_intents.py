"""A mark keeps what the marker meant when the rubric, the points or rlgrade itself change."""

import zipfile

import msgspec
import pytest

from grader.classroom.folder import GradedFolder
from grader.classroom.marking import mark_changes, page_data
from grader.classroom.marking.marker import ItemChange, Marker
from grader.formats import bundle as bundles
from grader.formats.bundle import RubricItem
from grader.formats.written import Answer
from synthetic import ROOT


@pytest.fixture
def office(course_of_essays):
    course_of_essays.batch()
    return course_of_essays


def marker_of(office):
    return Marker(GradedFolder(office.path / "graded"), "one")


def press(office, task, action, student="a", item=None, **more):
    marker = marker_of(office)
    answer = marker.marks().answer(student, task)
    key = "" if item is None else list(answer.rubric.items)[item]
    change = mark_changes.MarkChange(action, answer.reading.version, mark_changes.view_of(answer), key, **more)
    marker.save(task, marker.key_of(student), change)


def points(office, task, student="a"):
    return marker_of(office).marks().answer(student, task).points


def change(office, task, **fields):
    """Regrade with other points or another rubric for this question."""
    tasks = bundles.read(office.path / "autograder/bundle.json").tasks
    tasks = [msgspec.structs.replace(each, **fields) if each.id == task else each for each in tasks]
    office.correct(tasks=tasks)

    def rescale(result):
        for outcome, each in zip(result.tasks, tasks, strict=True):
            outcome.max_score = each.points
        result.max_score = sum(each.points for each in tasks)

    office.on_result = rescale
    return office.grade("regrade graded --apply")


def test_full_and_deductions_follow_the_questions_points(office):
    press(office, "bias", "full")
    press(office, "curves", "item", item=1)
    for worth in 9, 3:
        change(office, "bias", points=worth)
        change(office, "curves", points=worth)
        assert (points(office, "bias"), points(office, "curves")) == (worth, worth - 1)
        assert "No reason (-1)" in office.page("a") and not office.rows()["a"]["note"]


@pytest.mark.parametrize("is_on_the_page", [True, False])
def test_a_typed_number_stays_and_a_person_is_told_of_the_new_points(office, is_on_the_page):
    if is_on_the_page:
        press(office, "bias", "points", "b", points=5)
    else:
        office.write({"graded/marks/one.csv": "student,task,points\nb,bias,5\n"})
    change(office, "bias", points=4)
    assert office.scores()["b"] == "" and "now out of 4, and its mark is more" in office.rows()["b"]["note"]
    change(office, "bias", points=8)
    press(office, "bias", "comment", "b", comment="Fine.")
    office.batch()
    assert office.scores()["b"] == "15" and "now out of 8" in office.rows()["b"]["note"]
    press(office, "bias", "keep", "b")
    office.batch()
    assert (office.scores()["b"], office.rows()["b"]["note"]) == ("15", "")


@pytest.mark.parametrize(
    "rubrics, worth",
    [
        ([[("Mentions bootstrapping", 2), ("Says that it selects errors", 4)]], 4),
        ([[("Names the noise.", 3), ("Mentions bootstrapping", 2)]], 3),
        ([[("Names the noise", 4, "n")], [("Another thing", 4, "m"), ("Says that it selects errors", 1, "n")]], 1),
    ],
)
def test_a_reworded_item_stays_on_its_marks_and_counts_once(office, rubrics, worth):
    press(office, "bias", "item", item=0)
    for rubric in rubrics:
        change(office, "bias", rubric=[RubricItem(*item) for item in rubric])
    (at,) = [at for at, item in enumerate(rubric) if item[1] == worth]
    assert points(office, "bias") == worth and rubric[at][0] in office.page("a")
    press(office, "bias", "item", item=at)
    assert points(office, "bias") is None


def test_an_item_that_leaves_the_rubric_stays_in_sight_on_its_marks(office):
    press(office, "bias", "item", item=0)
    change(office, "bias", rubric=[RubricItem("Gives an example", 1)])
    marker = marker_of(office)
    items = page_data.marks_of(marker, "bias", marker.key_of("a"))["items"]
    assert [(item["text"], item["is_retired"]) for item in items] == [
        ("Gives an example", False),
        ("Names the noise", True),
    ]
    assert points(office, "bias") == 4


def test_a_deduction_on_a_question_with_no_rubric_takes_off_from_full(office):
    change(office, "bias", rubric=[])
    marker_of(office).change_item("bias", ItemChange(text="No reason", points=-1))
    press(office, "bias", "item", item=0)
    marker_of(office).change_item("bias", ItemChange(text="A fine plot", points=0.5))
    press(office, "bias", "item", "b", item=0)
    assert (points(office, "bias"), points(office, "bias", "b")) == (5, 5)


def test_points_that_are_typed_over_in_a_spreadsheet_stand(office):
    press(office, "bias", "full")
    sheet = office.path / "graded/marks/one.csv"
    sheet.write_text(sheet.read_text().replace("bias,6,", "bias,2,") + "b,bias,Full\nb,sarsa_update,7\n")
    change(office, "bias", points=8)
    assert points(office, "bias") == 2 and office.scores()["b"] == "15"


@pytest.mark.parametrize("comment", ["A\n\nB", "- a\n- b", '=1, "x"\nb,bias,3', "γ\u00a0≤ ½\t1 ↵ \x07", "'a"])
def test_a_comment_can_be_changed_whatever_it_holds(office, comment):
    press(office, "bias", "comment", comment=comment)
    press(office, "bias", "comment", comment="A\n\nB", was=comment)
    assert marker_of(office).marks().answer("a", "bias").current[0].comment == "A\n\nB"


def test_a_mark_outlives_a_better_reading_of_the_same_files(office):
    press(office, "bias", "full", "b")
    office.correct()
    office.on_result = lambda result: setattr(result.tasks[1], "written", Answer("Noise, and an output."))
    office.grade("regrade graded --apply")
    assert office.scores()["b"] == "16" and "is read otherwise" in office.rows()["b"]["note"]


def test_the_marks_of_release_0_2_follow_their_items_and_can_be_changed(tmp_path):
    zipfile.ZipFile(ROOT / "tests/data/release-0.2/graded-term.zip").extractall(tmp_path)
    marker = Marker(GradedFolder.existing(tmp_path / "graded-1"), "first")
    key, item = list(marker.rubric("cliff").items.items())[0]
    marker.change_item("cliff", ItemChange(key, "Reworded", 2, was=item))
    assert [marker.marks().answer(student, "cliff").points for student in ("101", "102", "103")] == [2.5, 4, 1.5]
    assert page_data.answer(marker, "cliff", marker.key_of("104"), False)["earlier"]["html"]


def test_names_are_hidden_wherever_they_are_known(course_of_essays):
    office = course_of_essays
    signed = "By Anna Größe-Lind (anna.gl@uni.example, agl204, 7700123). GRÖSSE-LIND, ANNA. $\\max$ of Anna's x@self.w"
    office.write({"canvas/grosselindanna_11_501_bias.md": signed, "canvas/grosselindanna_11_502_AnnaL.txt": "Hello."})
    office.write({"canvas/asterbo_12_503_bias.md": "Noise. Bo Aster, b@uni.edu"})
    office.grade("batch canvas --autograder autograder --out graded")

    def shown(student, task, with_names=False):
        marker = marker_of(office)
        return page_data.answer(marker, task, marker.key_of(student), with_names)

    assert shown("12", "bias")["source"] == "Noise. ‹name›, ‹name›"
    columns = "Student,ID,SIS User ID,SIS Login ID,Section,essay (7)\nPoints Possible,,,,,20\n"
    office.write({"book.csv": columns + '"Größe-Lind, Anna",11,7700123,agl204,S,\n"Aster, Bo",12,,,S,\n'})
    office.grade("batch canvas --autograder autograder --out graded --gradebook book.csv")
    assert shown("11", "bias")["source"] == "By ‹name› (‹name›, ‹name›, ‹name›). ‹name›. $\\max$ of ‹name›'s x@self.w"
    assert "Anna" not in str(shown("11", "curves")) and "AnnaL.txt" in str(shown("11", "curves", True))
