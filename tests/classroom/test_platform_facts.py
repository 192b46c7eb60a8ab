"""Time and identity, as each platform tells them."""

import json
import zipfile
from datetime import datetime
from pathlib import Path

import pytest

import classes
from classes import WORK, Member
from grader.formats import bundle as bundles
from grader.formats.bundle import Late
from grader.formats.result import Result, TaskResult
from grader.formats.written import Answer
from grader.platforms import gradescope

BERLIN = 'time_zone = "Europe/Berlin"\npercent_per_day = 10\nplatform_deducts = false\n'
MOODLE = {f"class/Student {n}_assignsubmission_file/hw.py": WORK[50] for n in ("A_11", "B_12", "C_13")}
HEADINGS = {
    "en": "Identifier,Full name,Status,Allow submissions from,Due date,Cut-off date,Grade,Maximum grade,"
    "Grade can be changed,Last modified (submission),Last modified (grade),Feedback comments",
    "de": "ID,Name,Status,Beginn,Fällig,Ende,Bewertung,Bestwertung,Änderbar,Abgabe,Bewertet,Feedback",
    "fr": "Identifiant,Nom,Statut,Début,Remise,Limite,Note,Note maximale,Modifiable,Travail,Noté,Commentaires",
}


def worksheet(language, *people):
    """Each of `people` is a status, a due time of their own, whether the grade can change, and when the work came."""
    rows = [
        [f"Participant {11 + at}", f"Student {'ABC'[at]}", status, "", due, "", "", "100.00", can_change, time, "-", ""]
        for at, (status, due, can_change, time) in enumerate(people)
    ]
    return classes.table([HEADINGS[language].split(","), *rows])


def gradebook(*students):
    rows = [[name, number, "1", ""] for number, name in students]
    return classes.table([["Student", "ID", "Section", "Tabular (8)"], ["Points Possible", "", "", "100"], *rows])


@pytest.mark.parametrize(
    ("language", "status", "yes", "own", "came"),
    [
        ("en", "Submitted for grading", "Yes", "Monday, 8 March 2027, 6:00 PM", "Sunday, 7 March 2027, 9:00 AM"),
        ("de", "Zur Bewertung abgegeben", "Ja", "Montag, 8. März 2027, 18:00", "Sonntag, 7. März 2027, 09:00"),
        ("fr", "Remis pour évaluation", "Oui", "lundi 8 mars 2027, 18:00", "dimanche 7 mars 2027, 09:00"),
    ],
)
def test_a_students_own_due_date_in_moodle_counts(office, language, status, yes, own, came):
    book = worksheet(language, (status, own, yes, came), (status, "", yes, came))
    office.write(MOODLE | {"book.csv": book, "graded/late.toml": BERLIN + "due = 2027-03-05T18:00:00"})
    office.batch("--worksheet book.csv")
    assert [office.scores()[student] for student in ("11", "12")] == ["50", "40"]
    assert "a due time of its own: 2027-03-08 18:00 CET" in office.page("11")


@pytest.mark.parametrize("due", ["due = 2027-10-30T18:00:00", "due = 2027-10-30T16:00:00Z", ""])
def test_a_day_on_which_the_clocks_go_back_is_one_day(office, due):
    book = worksheet("en", ("Submitted for grading - 1 day late", "", "Yes", "Sunday, 31 October 2027, 5:40 PM"))
    office.write(MOODLE | {"book.csv": book, "graded/late.toml": BERLIN + due})
    office.batch("--worksheet book.csv")
    assert office.scores()["11"] == "45"


def test_a_german_worksheet_is_read_as_an_english_one_is(office):
    came = "Sonntag, 7. März 2027, 09:00"
    people = [
        ("Entwurf (nicht abgegeben) -  - ", "", "Ja", came),
        ("Zur Bewertung abgegeben -  - ", "", "Nein", came),
        ("Zur Bewertung abgegeben - 1 Tag 15 Stunden später -  - ", "", "Ja", came),
    ]
    office.write(MOODLE | {"book.csv": worksheet("de", *people), "graded/late.toml": "percent_per_day = 10"})
    office.batch()
    assert "Moodle will take them off again" in office.grade("export graded book.csv --out up.csv", code=2)
    office.write({"graded/late.toml": BERLIN})
    said = office.grade("export graded book.csv --out up.csv")
    assert "it is a draft" in said and "Locked in Moodle" in said
    assert [row["Bewertung"] for row in office.rows("up.csv", "ID").values()] == ["50", "", "40"]


@pytest.mark.parametrize(("status", "can_change"), [("Brouillon (non remis)", "Oui"), ("Remis pour évaluation", "Non")])
def test_drafts_and_locks_in_another_language_are_refused(office, status, can_change):
    came = "dimanche 7 mars 2027, 09:00"
    book = worksheet("fr", (status, "", can_change, came), ("Remis pour évaluation", "", "Oui", came))
    office.write(MOODLE | {"book.csv": book})
    assert "Switch Moodle to English" in office.batch("--worksheet book.csv", code=2)


def test_late_work_in_another_language_is_flagged(office):
    late = ("Remis pour évaluation - en retard de 2 jours", "", "Oui", "dimanche 7 mars 2027, 09:00")
    office.write(MOODLE | {"book.csv": worksheet("fr", late)})
    assert "Moodle marks it late, but no due time is set" in office.batch("--worksheet book.csv")


def test_the_time_of_a_newer_hand_in_is_not_put_on_the_one_that_was_graded(office):
    first = worksheet("en", ("Submitted for grading", "", "Yes", "Friday, 5 March 2027, 9:00 AM"))
    second = worksheet("en", ("Submitted for grading - 15 hours late", "", "Yes", "Saturday, 6 March 2027, 9:00 AM"))
    office.write(MOODLE | {"1.csv": first, "2.csv": second, "graded/late.toml": BERLIN + "due = 2027-03-05T18:00:00"})
    office.batch("--worksheet 1.csv")
    assert "Moodle now has a hand-in of Saturday" in office.grade("export graded 2.csv --out up.csv")
    assert office.scores()["11"] == "50"
    office.write({"class/Student A_11_assignsubmission_file/hw.py": WORK[85]})
    office.batch()
    assert office.scores()["11"] == "76.5" and not office.rows()["11"]["note"]


def test_feedback_that_came_back_without_its_tags_is_replaced(office):
    book = worksheet("en", ("Submitted for grading", "", "Yes", "Friday, 5 March 2027, 9:00 AM"))
    office.write(MOODLE | {"book.csv": book, "graded/overrides.csv": "student,score,reason\n11,40,first ruling"})
    office.batch()
    office.grade("feedback graded --worksheet book.csv --out 1.csv")
    ours = office.rows("1.csv", "Identifier")["Participant 11"]["Feedback comments"]
    stripped = " ".join(ours.replace("<pre>", "").replace("</pre>", "").split())
    of_release_02 = stripped.partition("End of the")[0]
    office.write({"graded/overrides.csv": ""})
    for number, text in enumerate([stripped, of_release_02]):
        office.write({"book.csv": book.replace(",-,", f',-,"Before. {text} After."')})
        office.grade(f"feedback graded --worksheet book.csv --out again-{number}.csv")
        comment = office.rows(f"again-{number}.csv", "Identifier")["Participant 11"]["Feedback comments"]
        assert comment.partition("<pre>")[0].split() == ["Before.", "After."] and "first ruling" not in comment


@pytest.mark.parametrize(
    "others",
    [
        {"class/lab_8_203_6005_hw.py": WORK[50]},
        {"class/team_8_203_6005_hw.py": WORK[50]},
        {"class/team_8_203_6005_hw.py": WORK[50], "class/team_8_203_6006_notes.txt": ""},
    ],
)
def test_numbered_canvas_teams_get_their_users_ids(office, others):
    office.write({"class/team_7_201_6001_hw.py": WORK[85], "book.csv": gradebook((201, "A"), (203, "C"))} | others)
    assert "could be the upload of user" in office.batch()
    office.grade("term graded --out term.csv")
    assert office.rows("term.csv")[next(each for each in office.scores() if each in ("7", "201"))]["total"] == ""
    office.write({"graded/overrides.csv": f"student,score,reason\n{min(office.scores(), key=int)},+0,as it is"})
    office.grade("export graded book.csv --out up.csv")
    assert [row["Tabular (8)"] for row in office.rows("up.csv", "ID").values()] == ["100", "85", "50"]
    office.grade("feedback graded --out back.zip")
    assert sorted(name.partition("_")[2] for name in classes.unzipped("back.zip")) == [
        "201_6001_feedback.py",
        "203_6005_feedback.py",
    ]
    assert "Needs a person" not in office.batch() and office.scores() == {"201": "85", "203": "50"}


def test_a_named_download_takes_over_from_an_anonymous_one(office):
    office.write({"class/anon_x9Z_6001_hw.py": WORK[85], "book.csv": gradebook((201, "A"))})
    office.write({"graded/overrides.csv": "student,score,reason\nanon_x9Z,+5,neat", "named/a_201_6001_hw.py": WORK[85]})
    office.batch()
    assert "Post the assignment's grades in Canvas" in office.grade("export graded book.csv --out up.csv", code=2)
    office.grade("batch named --autograder autograder --out graded")
    assert office.scores() == {"201": "90"}


def test_canvas_feedback_goes_on_a_file_that_can_hold_it(office):
    files = {"a_11_501_hw.ipynb": WORK[25], "a_11_502_report.pdf": "%PDF", "b_12_503_report.pdf": "%PDF"}
    office.write({f"class/{name}": text for name, text in (files | {"c_13_504_report.docx": "x"}).items()})
    office.batch()
    assert "send them their page (1):\n  13 c" in office.grade("feedback graded --out back.zip")
    with zipfile.ZipFile("back.zip") as archive:
        assert [cell["cell_type"] for cell in json.loads(archive.read("a_11_501_feedback.ipynb"))["cells"]] == [
            "markdown"
        ]
        assert archive.read("b_12_503_feedback.pdf").startswith(b"%PDF")


def test_classroom_50s_students_go_by_their_usernames(office):
    roster = "username,first_name,last_name,email,late\nlee,Student,A,a@example.edu,\nMo-Lee,Student,B,,true\n"
    for name in ("hw-1", "hw-2"):
        office.write({f"{name}/rl-{name}-lee/hw.py": WORK[85], f"{name}/rl-{name}-mo-lee/hw.py": WORK[50]})
        office.write({f"{name}/scores.csv": roster})
    office.grade("batch hw-1 --autograder autograder --out one --source folder")
    office.write({"one/overrides.csv": "student,score,reason\nrl-hw-1-lee,+1,neat"})
    for download, out in (("hw-1", "one"), ("hw-2", "two")):
        assert "Classroom 50 marks it late" in office.grade(f"batch {download} --autograder autograder --out {out}")
    office.grade("term one two --out term.csv")
    assert {student: row["total"] for student, row in office.rows("term.csv").items()} == {
        "lee": "171",
        "mo-lee": "100",
    }


def test_an_extension_is_shared_by_a_group_and_its_reason_is_not(office):
    members = [Member(number, "Student", 7, 50, "hw.py", days_late=2, extended=0, bonus=0) for number in (11, 12)]
    office.write(classes.from_gradescope(members))
    office.write({"graded/extensions.csv": "student,due,reason\n0012,2027-03-04,was in hospital"})
    office.batch()
    assert office.scores() == {"0012": "50", "0013": "50"}
    assert "until 2027-03-04 23:59 UTC: was in hospital" in office.page("0012")
    assert "group&#39;s extension ran until" in office.page("0013") and "hospital" not in office.page("0013")


def test_gradescope_and_a_batch_count_days_on_the_manifests_clock(office):
    due, came = datetime.fromisoformat("2027-10-30T18:00:00+02:00"), "2027-10-31 08:40:00 -08:00"
    office.correct(due=due, late=Late(percent_per_day=10), time_zone="Europe/Berlin")
    listing = f"submission_1:\n  :submitters:\n  - :sid: '11'\n  :created_at: {came}\n"
    office.write({"class/submission_1/hw.py": WORK[50], "class/submission_metadata.yml": listing})
    office.write({"metadata.json": json.dumps({"created_at": "2027-10-31T08:40:00-08:00"})})
    office.batch()
    bundle = bundles.read(Path("autograder/bundle.json"))
    assert office.rows()["11"]["late_percent"] == "10" and gradescope._late_percent(bundle, Path("metadata.json")) == 10
    assert "due at 2027-10-30 18:00 CEST and handed in at 2027-10-31 17:40 CET" in office.page("11")


def test_gradescopes_marker_is_told_the_written_answers_share_of_a_penalty():
    tasks = [TaskResult("rule", "passed", 10, 10), TaskResult("why", "unmarked", None, 6, written=Answer("Because."))]
    shown = gradescope.results(Result(assignment="a", score=10, max_score=16, tasks=tasks), late_percent=50)
    assert shown["score"] == 5 and "multiply the mark by 0.5, so at most 3" in shown["tests"][1]["name"]


@pytest.mark.parametrize(("handin_seconds", "allowed"), [(None, 570), (600, 1290), (5000, 2370)])
def test_gradescopes_time_grows_with_the_assignments(generated, handin_seconds, allowed):
    bundle = bundles.read(generated("tabular") / "autograder/bundle.json")
    bundle.handin_seconds = handin_seconds
    assert gradescope.seconds_allowed(bundle) == allowed
