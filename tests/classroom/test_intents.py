"""A mark keeps what the marker meant when the rubric, the points or rlgrade itself change."""

import json
import shutil
import zipfile

import msgspec
import pytest

from essays import answered
from grader.classroom.commands import canvas_attachments
from grader.classroom.folder import GradedFolder
from grader.classroom.marking import mark_changes, page_data
from grader.classroom.marking.marker import ItemChange, Marker
from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats.bundle import RubricItem
from grader.formats.written import Answer
from synthetic import ROOT, definition


@pytest.fixture
def office(course_of_essays):
    course_of_essays.batch()
    return course_of_essays


def marker_of(office):
    return Marker(GradedFolder(office.path / "graded"), "one")


def press(office, task, action, student="a", item=None, key="", **more):
    marker = marker_of(office)
    answer = marker.marks().answer(student, task)
    key = key if item is None else list(answer.rubric.items)[item]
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


@pytest.mark.parametrize("task, items", [("bias", [4, 2]), ("curves", [-3, -1])])
@pytest.mark.parametrize("presses", [["zero"], ["full"], ["points"], ["points", "adjust"], ["full", "adjust"]])
def test_an_item_moves_a_mark_its_own_way_and_taking_it_back_restores_the_mark(office, task, items, presses):
    for action in presses:
        press(office, task, action, points=1.5 if action == "points" else -1)
    answer = marker_of(office).marks().answer("a", task)
    for item, worth in (1, items[1]), (0, sum(items)), (1, items[0]), (0, 0):
        press(office, task, "item", item=item)
        assert points(office, task) == min(max(answer.points + worth, 0), answer.rubric.maximum)
    assert marker_of(office).marks().answer("a", task).current[0].intent == answer.current[0].intent


def test_an_item_on_a_typed_number_follows_the_rubric(office):
    press(office, "bias", "points", points=1)
    press(office, "bias", "item", item=1)
    change(office, "bias", rubric=[RubricItem("Names the noise", 4), RubricItem("Mentions bootstrapping", 3)])
    assert points(office, "bias") == 4


@pytest.mark.parametrize("is_on_the_page", [True, False])
def test_a_new_mark_does_not_disagree_with_one_that_no_longer_fits(office, is_on_the_page):
    office.write({"graded/marks/ta.csv": "student,task,points\nb,bias,5\n"})
    change(office, "bias", points=4)
    with pytest.raises(Refusal, match="now out of 4, so 5 cannot be kept"):
        press(office, "bias", "keep", "b")
    if is_on_the_page:
        press(office, "bias", "points", "b", points=3)
    else:
        office.write({"graded/marks/one.csv": "student,task,points\nb,bias,3\n"})
    office.batch()
    assert office.scores()["b"] == "13"
    assert office.rows()["b"]["note"] == "" if is_on_the_page else "5 in ta.csv" in office.rows()["b"]["note"]


@pytest.mark.parametrize("what", ["points", "answer"])
def test_another_markers_outdated_mark_can_be_kept(office, what):
    office.write({"graded/marks/ta.csv": "student,task,points,comment\nb,bias,3,\n"})
    office.write({"graded/marks/tutor.csv": "student,task,points,comment\nb,bias,3,Say why.\n"})
    with pytest.raises(Refusal, match="no outdated mark"):
        press(office, "bias", "keep", "b")
    if what == "points":
        change(office, "bias", points=4)
    else:
        office.write({"class/b/answers/bias.md": "Noise, mostly."})
        office.batch()
    marker = marker_of(office)
    assert page_data.marks_of(marker, "bias", marker.key_of("b"))["keep"] == "Keep the mark of ta"
    press(office, "bias", "keep", "b")
    office.batch()
    assert (office.scores()["b"], office.rows()["b"]["note"], office.page("b").count("Say why.")) == ("13", "", 1)


def hand_in_a_notebook(office, bias, *loose, code=None):
    """As student c, with the right rule. The loose cells stand at the end."""
    content = json.loads(answered((office.path / "autograder/essay-solved.ipynb").read_text(), "bias", bias))
    content["cells"] += [{"cell_type": "markdown", "metadata": {}, "source": each} for each in loose]
    for cell in content["cells"]:
        if code and "def sarsa_update" in "".join(cell["source"]):
            cell["source"] = code
    shutil.rmtree(office.path / "class/c")
    office.write({"class/c/hw.ipynb": json.dumps(content)})
    office.batch()


def include(office, task, text):
    (key,) = [
        each.content.version
        for each in marker_of(office).marks().answer("c", task).reading.result.loose
        if each.content.text == text
    ]
    press(office, task, "passage", "c", key=key)


@pytest.mark.parametrize("in_its_place", ["", "Noise."])
@pytest.mark.parametrize("is_on_the_page", [True, False])
def test_writing_that_is_added_after_the_marking_waits_for_a_person(office, in_its_place, is_on_the_page):
    hand_in_a_notebook(office, in_its_place, "First.", "A remark.")
    include(office, "bias", "First.")
    if is_on_the_page:
        press(office, "bias", "points", "c", points=2)
        press(office, "curves", "full", "c")
    else:
        office.write({"graded/marks/ta.csv": "student,task,points\nc,bias,2\nc,curves,4\n"})
    hand_in_a_notebook(office, in_its_place, "A remark.", "First.")
    assert (office.scores()["c"], office.rows()["c"]["note"]) == ("16", "")

    hand_in_a_notebook(office, in_its_place, "First.", "A remark.", "Second.")
    press(office, "bias", "comment", "c", comment="A comment revives nothing.")
    office.batch()
    assert office.scores()["c"] == "" and "may belong to bias, and is new" in office.rows()["c"]["note"]
    press(office, "bias", "keep", "c")
    assert (points(office, "bias", "c"), points(office, "curves", "c")) == (2, None)
    include(office, "bias", "Second.")
    assert (points(office, "bias", "c"), points(office, "curves", "c")) == (None, 4)


def test_so_does_a_new_file_that_the_page_cannot_show(office):
    office.write({"class/c/notes.txt": "First."})
    office.batch()
    include(office, "bias", "First.")
    press(office, "bias", "full", "c")
    office.write({"class/c/report.docx": b"PK"})
    office.batch()
    assert "writing in report.docx that may belong to bias" in office.rows()["c"]["note"]


def test_a_mark_on_code_rests_on_that_code_alone(office):
    code = f"ONE = 1\nOTHER = 1\n{definition('sarsa_update')}\n    assert ONE"
    hand_in_a_notebook(office, "Noise.", code=code)
    press(office, "sarsa_update", "adjust", "c", points=-2)
    hand_in_a_notebook(office, "Other words.", "And more.", code="\n" + code.replace("OTHER = 1", "OTHER = 2"))
    assert points(office, "sarsa_update", "c") == 8
    hand_in_a_notebook(office, "Other words.", code=code.replace("ONE = 1", "ONE = 2"))
    assert "code for sarsa_update, or what the checks give it, has changed" in office.rows()["c"]["note"]


@pytest.mark.parametrize("code", ["def sarsa_update(q:\n    return 1", "def sarsa(q):\n    return 1"])
def test_so_does_one_on_code_that_is_broken_or_has_another_name(office, code):
    hand_in_a_notebook(office, "Noise.", code=code)
    press(office, "sarsa_update", "points", "c", points=5)
    hand_in_a_notebook(office, "Other words.", code=code)
    assert points(office, "sarsa_update", "c") == 5
    hand_in_a_notebook(office, "Other words.", code=code.replace("1", "2"))
    assert points(office, "sarsa_update", "c") is None


def test_a_mark_on_code_outlives_the_regrade_of_a_result_that_had_no_digest(course_of_essays):
    office = course_of_essays
    office.on_result = lambda result: setattr(result.tasks[0], "code_digest", "")
    office.batch()
    press(office, "sarsa_update", "points", "c", points=7)
    office.on_result = lambda result: None
    office.correct()
    office.batch()
    assert (office.scores()["c"], office.rows()["c"]["note"]) == ("7", "")


@pytest.mark.parametrize("suffix, start", [(".ipynb", "    "), (".md", "    "), (".py", "# "), (".txt", "")])
def test_a_comment_keeps_its_lines_in_every_kind_of_feedback(office, suffix, start):
    press(office, "bias", "full", "b")
    press(office, "bias", "comment", "b", comment="Total 5\n-1 for the sign")
    office.batch()
    text = canvas_attachments.like(suffix, (office.path / "graded/students/b/feedback.html").read_text()).decode()
    text = json.loads(text)["cells"][0]["source"] if suffix == ".ipynb" else text
    assert f"{start}Total 5\n{start}-1 for the sign\n" in text


@pytest.mark.parametrize(
    "ids, typed",
    [
        ("48211,s2000,ze1", "Canvas id {0} here, ({0}), {0}. SIS {1}, {2}_hw. Not 0.48211, 48211.5 or 148211."),
        ("101,50000,eve", "Bo Aster ({0}), ID: {1}, **Login:** {2}. After 101 or 50000 steps of a valid 101, on eve."),
        ("12,s1,td3x", "Student no. {0}, netid {1}, {2}. From s1 it earns 12, and $s_{{12}}$ earns -12."),
    ],
)
def test_an_id_is_hidden_and_the_answers_own_numbers_are_not(course_of_essays, ids, typed):
    office, student = course_of_essays, ids.partition(",")[0]
    columns = "Student,ID,SIS User ID,SIS Login ID,Section,essay (7)\nPoints Possible,,,,,20\n"
    office.write({f"canvas/asterbo_{student}_9001_bias.md": typed.format(*ids.split(","))})
    office.write({"book.csv": f'{columns}"Aster, Bo",{ids},S,\n'})
    office.grade("batch canvas --autograder autograder --out graded --gradebook book.csv")
    marker = marker_of(office)
    shown = page_data.answer(marker, "bias", marker.key_of(student), False)["source"]
    assert shown == typed.format(*["‹name›"] * 3).replace("Bo Aster", "‹name›")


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
