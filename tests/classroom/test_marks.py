"""Marks from a spreadsheet, on their way to grades.csv, the feedback page and the gradebook."""

import shutil

import pytest

from essays import png

HEADER = "student,task,points,comment\n"
CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,essay (7)\nPoints Possible,,,,,20\nA,1,,a,S,\nB,2,,b,S,\nC,3,,c,S,\n"
)


def mark(office, marker, rows):
    office.write({f"graded/marks/{marker}.csv": HEADER + rows})


def test_a_student_has_no_score_until_every_answer_is_marked(course_of_essays):
    office = course_of_essays
    assert "No score yet for 2 students" in office.batch()
    assert office.scores() == {"a": "", "b": "", "c": "10"}
    assert office.rows()["b"]["note"] == "Waits for the marking of bias." and office.rows()["b"]["curves"] == "0"
    assert "Waits for the marking of bias and curves" in office.page("a") and "grader failed" not in office.page("a")

    mark(office, "one", 'a,bias,4.5,\nb,bias,3,"Right, <b>but</b> short"\na,curves,,A note so far\n')
    office.write({"book.csv": CANVAS})
    assert "a: The checks gave 10 of 10. Waits for the marking of curves" in office.grade(
        "export graded book.csv --out up.csv"
    )
    assert [row["essay (7)"] for row in office.rows("up.csv", "Student").values()] == ["20", "", "13", "10"]
    assert "bias: 3 / 6" in office.page("b") and "Right, &lt;b&gt;but&lt;/b&gt; short" in office.page("b")
    assert "A note so far" not in office.page("a") and "biased upwards" not in office.page("b")

    mark(office, "two", "A,Curves,4/4,\n")
    office.write({"graded/overrides.csv": "student,score,reason\na,-1,Asked for\n"})
    office.batch()
    assert (office.rows()["a"]["raw_score"], office.scores()["a"]) == ("18.5", "17.5")


def test_markers_who_disagree_leave_the_score_blank(course_of_essays):
    office = course_of_essays
    mark(office, "one", "b,bias,3,First\n")
    mark(office, "two", "b,bias,5,Second\n")
    assert "disagree: 3 in one.csv, line 2 and 5 in two.csv, line 2" in office.batch()
    assert office.scores()["b"] == "" and "First" not in office.page("b")
    mark(office, "two", "b,bias,3.0,Second\n")
    office.batch()
    assert office.scores()["b"] == "13" and "First" in office.page("b") and "Second" in office.page("b")


@pytest.mark.parametrize("is_read_before_the_change", [True, False])
def test_a_mark_on_an_answer_that_has_changed_does_not_count(course_of_essays, is_read_before_the_change):
    office = course_of_essays
    office.batch()
    mark(office, "one", "b,bias,3,Short\n")
    if is_read_before_the_change:
        office.batch()
    office.write({"class/b/answers/bias.md": "A second try."})
    for _ in range(2):
        assert "answer to bias has changed since it was marked" in office.batch()
        assert office.scores()["b"] == ""
    mark(office, "one", "b,bias,3,Still short\n")
    office.batch()
    assert office.scores()["b"] == "13"


def test_a_regrade_keeps_the_marks_and_shows_moves_that_wait_for_one(course_of_essays):
    office = course_of_essays
    mark(office, "one", "b,bias,3,\n")
    office.batch()
    office.correct()
    office.on_result = lambda result: setattr(result, "score", 5)
    preview = office.grade("regrade graded")
    assert "a: 10 -> 5, before marks" in preview and "b: 13 -> 8" in preview


def test_a_group_shares_its_mark(course_of_essays):
    office = course_of_essays
    office.write({"graded/groups.csv": "student,same_as\nd,b\n"})
    mark(office, "one", "d,bias,2,\nz,bias,6,\nc,bias,1,\n")
    said = office.batch()
    assert office.scores() == {"a": "", "b": "12", "c": "11", "d": "12"}
    assert "line 3: 'z' has no graded hand-in" in said and "No answer to bias was found, and yet it has a mark" in said


@pytest.mark.parametrize(
    "row, complaint",
    [
        ("b,bias,7,", "marked from 0 to 6"),
        ("b,bias,3/10,", "marked from 0 to 6"),
        ("b,bias,good,", "is not a number"),
        ("b,bais,3,", "Did you mean bias?"),
        ("b,sarsa_update,+3,", "without a sign"),
        ("b,sarsa_update,11,", "marked from 0 to 10"),
        (",bias,3,", "no student"),
    ],
)
def test_a_row_that_cannot_be_used_is_named(course_of_essays, row, complaint):
    mark(course_of_essays, "one", row)
    said = course_of_essays.batch(code=2)
    assert "one.csv, line 2" in said and complaint in said


def test_files_that_were_uploaded_one_by_one_to_canvas(course_of_essays):
    office = course_of_essays
    shutil.rmtree(office.path / "class")
    files = {"501_curves.md": "Old.", "502_curves-1.md": "New. ![](../runs/plot.png)", "503_plot.png": png()}
    office.write({f"class/studenta_11_{name}": content for name, content in files.items()})
    office.batch("--source canvas")
    assert "New." in office.page("11") and "Old." not in office.page("11")
    assert [path.read_bytes() for path in (office.path / "graded/figures").iterdir()].count(png()) == 1


def test_a_mark_stays_with_its_moodle_group_when_the_worksheet_renumbers_the_rows(course_of_essays):
    """Group 1 holds participant 2, and group 2 holds participant 1."""
    office = course_of_essays
    shutil.rmtree(office.path / "class")
    office.write({f"class/{team}_assignsubmission_file/bias.md": team for team in ("Red_1", "Blue_2")})
    office.batch()
    mark(office, "one", "1,bias,6,\n2,bias,1,\n")
    office.batch()
    header = "Identifier,Full name,Status,Group,Grade,Maximum Grade,Grade can be changed,Last modified (submission)"
    rows = [
        f"Participant {n},Student {n},Submitted for grading,{team},,20,Yes,-" for n, team in [(1, "Blue"), (2, "Red")]
    ]
    office.write({"sheet.csv": "\n".join([header, *rows])})
    office.batch("--worksheet sheet.csv")
    assert office.scores() == {"1": "1", "2": "6"}
    mark(office, "one", "1,bias,5,\n")
    assert "1 may be a group or a participant" in office.batch(code=2)
    mark(office, "one", "Red,bias,5,\nParticipant 1,bias,2,\n")
    office.batch()
    assert office.scores() == {"1": "2", "2": "5"}
