"""Overrides, late rules, Moodle's worksheet, and the guards on a graded folder."""

import json
import stat
from concurrent.futures import Future

import nbformat
import pytest

import classes
from classes import LATE, WORK
from grader.classroom.commands import pools
from grader.errors import Refusal
from support import grade

CANVAS = {"class/studenta_11_501_hw.py": WORK[85], "class/studentb_LATE_12_502_hw.py": WORK[50]}
GRADEBOOK = "Student,ID,Section,Tabular (8)\nPoints Possible,,,100\nStudent A,11,1,\nStudent B,12,1,\n"
MOODLE = {f"class/Student {n}_assignsubmission_file/hw.py": WORK[50] for n in ("A_11", "B_12")}
TEAMS = {"class/Red_12_assignsubmission_file/hw.py": WORK[85], "class/Blue_11_assignsubmission_file/hw.py": WORK[50]}
HEADS = ["Identifier", "Full name", "Status", "Group", "Grade", "Maximum grade", "Grade can be changed"]
HEADS += ["Last modified (submission)", "Last modified (grade)", "Feedback comments"]


def worksheet(status="Submitted for grading", time="Thursday, 4 March 2027, 12:30 AM", heads=HEADS):
    first = ["Participant 11", "Student A", status, "Red", "", "100.00", "Yes", time, "-", "<p>Well done</p>"]
    second = ["Participant 12", "Student B", "Draft (not submitted)", "Blue", "", "100.00", "No", "-", "-", ""]
    return classes.table([heads, first, second])


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("late.toml", "due = 2027-03-01T00:00:00", "no time zone"),
        ("late.toml", "time_zone = 'Mars'", "not a time zone"),
        ("late.toml", "percent_per_day = 200", "percent_per_day"),
        ("extensions.csv", "student,due\n11,03/04/2027 10:00Z", "line 2: '03/04/2027 10:00Z' could be more than one"),
        ("extensions.csv", "student,due\n11,2027-03-04 10:00 EST", "not a date and time"),
        ("extensions.csv", "student,due\nStudent A,2027-03-04 10:00Z", "Write the student's id: 11"),
        ("overrides.csv", "student,score,reason\n11,50,", "needs a reason"),
        ("overrides.csv", "student,score,reason\n11,500,typo", "from 0 to 100"),
        ("overrides.csv", "student,score,reason\n11,87,5,comma", "more cells than headings"),
        ("overrides.csv", 'student,score,reason\n11,5,"open\n12,6,x', "never closed"),
        ("overrides.csv", 'student,score,reason\n11,5,"open\n12,6,"late, ill"\n', "takes in line 3"),
        ("overrides.csv", "student,score,reason\n11,5,x\n011,6,y", "also on line 2"),
        ("overrides.csv", "student,score,reason\nStudent A,5,x", "is a name"),
        ("overrides.csv", "student,score,reason\nsomeone,5,x", "no student's id"),
        ("overrides.csv", "student,score,reason\n#N/A,5,x", "names no student"),
        ("groups.csv", "student,same_as\nStudent C,11", "no student's id"),
    ],
)
def test_a_bad_policy_file_stops_the_batch_before_it_starts(office, name, text, said):
    office.write(CANVAS | {f"graded/{name}": text})
    refusal = office.batch(code=2)
    assert name in refusal and said in refusal and not (office.path / "graded/history").exists()


def test_a_signed_score_is_an_adjustment_and_may_not_lose_its_sign(office):
    office.write(CANVAS | {"graded/overrides.csv": 'student,score,reason\n11,+30,"bonus\nfor this, and that"\n12,-5,b'})
    office.batch()
    assert office.scores() == {"11": "100", "12": "45"} and "took off 5: b" in office.page("12")
    office.write({"graded/overrides.csv": 'student,score,reason\n11,30,"bonus\nfor this, and that"'})
    assert "lost its sign" in office.batch(code=2)
    office.write({"graded/overrides.csv": "student,score,adjust,reason\n11,,3,bonus"})
    assert "11 studenta: 100 -> 88" in office.batch()


def test_ids_that_differ_in_case_or_zeros_share_no_override(office):
    office.write({f"class/{name}.py": WORK[50] for name in ("7", "007", "a", "A")})
    office.write({"graded/overrides.csv": "student,score,reason\n007,1,x\nA,2,y"})
    office.batch()
    assert office.scores() == {"7": "50", "007": "1", "a": "50", "A": "2"}


def test_export_applies_a_newer_override_and_never_drops_a_hand_edit(office):
    office.write(CANVAS | {"book.csv": GRADEBOOK})
    office.batch()
    office.write({"graded/overrides.csv": "student,score,reason\n11,90,appeal"})
    assert "11 studenta: 85 -> 90" in office.grade("export graded book.csv --out 1.csv")
    assert office.rows("1.csv", "ID")["11"]["Tabular (8)"] == "90" and "appeal" in office.page("11")

    table = (office.path / "graded/grades.csv").read_text()
    office.write({"graded/grades.csv": table.replace("12,50,", "12,60,")})
    assert "the score of 12 was edited by hand" in office.grade("export graded book.csv --out 2.csv", code=2)
    office.write({"graded/overrides.csv": "student,score,reason\n12,60,appeal"})
    office.grade("export graded book.csv --out 2.csv")
    assert [row["Tabular (8)"] for row in office.rows("2.csv", "ID").values()] == ["100", "85", "60"]


@pytest.mark.parametrize(("canvas_deducts", "uploaded"), [("true", "50"), ("false", "45")])
def test_a_late_penalty_is_taken_once(office, canvas_deducts, uploaded):
    office.write(CANVAS | {"book.csv": GRADEBOOK, "graded/late.toml": LATE})
    office.write({"graded/extensions.csv": "student,due,submitted\n12,,2027-03-02 10:00"})
    office.batch()
    assert "platform_deducts" in office.grade("export graded book.csv --out new.csv", code=2)
    assert "platform_deducts" in office.grade("feedback graded --out back.zip", code=2)
    office.write({"graded/late.toml": f"{LATE}platform_deducts = {canvas_deducts}"})
    office.grade("export graded book.csv --out new.csv")
    assert office.rows("new.csv", "ID")["12"]["Tabular (8)"] == uploaded


def test_a_number_in_a_canvas_groups_name_fills_nobodys_row(office):
    office.write({"class/studenta_11_501_7_hw.py": WORK[85], "class/team_12_13_502_hw.py": WORK[50]})
    office.write({"book.csv": GRADEBOOK})
    office.batch()
    assert "could be the upload of user 12 or of user 13" in office.grade("export graded book.csv --out new.csv")
    assert [row["Tabular (8)"] for row in office.rows("new.csv", "ID").values()] == ["100", "85", ""]


def test_canvas_feedback_opens_as_the_file_whose_name_it_takes(office):
    office.write({"class/a_11_501_hw.ipynb": WORK[25], "class/b_12_502_hw.py": WORK[25], "class/c_13_text.html": "x"})
    office.batch()
    assert "send them their page (1):\n  13 c" in office.grade("feedback graded --out back.zip")
    files = classes.unzipped(office.path / "back.zip")
    nbformat.validate(json.loads(files["a_11_501_feedback.ipynb"]))
    assert "return 1 / 0" in files["b_12_502_feedback.py"] and compile(files["b_12_502_feedback.py"], "hw.py", "exec")


def test_moodles_lateness_drafts_and_locks_are_said(office):
    office.write(MOODLE | {"book.csv": worksheet("Submitted for grading - 2 days late")})
    office.batch()
    shown = office.grade("export graded book.csv --out 1.csv")
    assert "2 days late" in shown and "it is a draft" in shown and "Locked in Moodle" in shown
    assert [row["Grade"] for row in office.rows("1.csv", "Identifier").values()] == ["50", ""]
    office.write({"graded/late.toml": "percent_per_day = 10"})
    assert "11 Student A: 50 -> 35" in office.batch()
    office.write({"graded/late.toml": "percent_per_day = 10\ndue = 2027-03-02T23:59:00Z"})
    assert "set time_zone" in office.batch(code=2)


def test_a_translated_worksheet_gives_its_groups_times_and_extensions(office):
    heads = ["ID", "Name", "Status", "Gruppe", "Bewertung", "Bestwertung", "Änderbar", "Abgabe", "Bewertet", "Feedback"]
    status = "Zur Bewertung abgegeben - 31 Minuten später - Verlängert bis: Mittwoch, 3. März 2027, 23:59"
    book = worksheet(status, "Donnerstag, 4. März 2027, 00:30", heads)
    office.write(TEAMS | {"book.csv": book, "graded/late.toml": LATE})
    office.batch("--worksheet book.csv")
    assert office.scores() == {"11": "76.5", "12": "50"}


def test_a_groups_number_is_never_taken_for_a_participants(office):
    office.write(TEAMS | {"book.csv": worksheet(), "graded/overrides.csv": "student,score,reason\n12,90,for Red"})
    office.batch()
    assert "--worksheet" in office.grade("feedback graded --out back.zip", code=2)
    assert "may be the group 'Red' or a participant" in office.grade("export graded book.csv --out new.csv", code=2)
    office.write({"graded/overrides.csv": "student,score,reason\nRed,90,for Red"})
    office.grade("feedback graded --worksheet book.csv --out back.csv")
    assert office.scores() == {"11": "90", "12": "50"} and "for Red" not in office.page("12")
    office.grade("feedback graded --worksheet back.csv --out again.csv")
    comment = office.rows("again.csv", "Identifier")["Participant 11"]["Feedback comments"]
    assert comment.startswith("<p>Well done</p>") and comment.count("for Red") == 1
    office.write({"other.csv": worksheet().replace("Participant 1", "Participant 7")})
    assert "another assignment's" in office.grade("export graded other.csv --out new.csv", code=2)


def test_groups_whose_names_moodle_writes_alike_get_no_grade_by_guess(office):
    office.write(TEAMS | {"class/Red_13_assignsubmission_file/hw.py": WORK[0], "book.csv": worksheet()})
    assert "List its members in groups.csv" in office.batch("--worksheet book.csv")
    assert office.scores() == {"12": "50", "group-12": "85", "group-13": "0"}
    office.write({"graded/groups.csv": "student,same_as\n11,group-12"})
    office.grade("export graded book.csv --out new.csv")
    assert office.rows("new.csv", "Identifier")["Participant 11"]["Grade"] == "85"


def test_grades_are_for_their_owner_alone(office):
    office.write(CANVAS | {"book.csv": GRADEBOOK, "graded/late.toml": ""})
    office.batch()
    office.grade("export graded book.csv --out new.csv")
    office.grade("feedback graded --out back.zip")
    modes = [stat.S_IMODE((office.path / name).stat().st_mode) for name in ("graded", "new.csv", "back.zip")]
    assert modes == [0o700, 0o600, 0o600]


@pytest.mark.parametrize("change", [lambda path: path.unlink(), lambda path: path.write_text("")])
def test_a_download_that_changes_during_a_batch_gives_no_grades(office, change):
    office.write({f"class/{name}/hw.py": WORK[85] for name in "ab"})
    office.on_result = lambda result: (office.path / "class/b/hw.py").exists() and change(office.path / "class/b/hw.py")
    assert "changed while the batch was reading it" in office.batch(code=2)
    assert not (office.path / "graded/grades.csv").exists()


def test_only_tls_or_loopback_keeps_a_scheduler_private():
    assert all(map(pools.is_private, ["tls://head:8786", "tcp://127.0.0.1:1", "localhost:1", "tcp://[::1]:1"]))
    assert not any(map(pools.is_private, ["tcp://head:8786", "head:1", "ws://head", "127.0.0.1.head:1", "[", ":1"]))


def test_a_scheduler_with_no_workers_is_announced_and_then_given_up(monkeypatch):
    monkeypatch.setattr(pools, "LOOK_EVERY", 0)
    monkeypatch.setattr(pools, "GIVE_UP_AFTER", 0)
    told = []
    with pytest.raises(Refusal, match="No worker joined"):
        pools._wait_for_workers(lambda: 0, told.append, [Future()])
    assert len(told) == 1 and "no workers" in told[0]


def test_a_scheduler_that_is_not_private_is_refused_before_anything_is_sent(office, monkeypatch):
    monkeypatch.setattr(pools, "is_private", lambda *_: False)
    monkeypatch.setattr("distributed.Client", None)
    office.write(CANVAS)
    assert "not a tls:// address" in office.batch("--scheduler tcp://127.0.0.1:1", code=2)


def test_a_typed_extension_that_ends_before_the_due_time_needs_a_person(office):
    office.write(CANVAS | {"graded/late.toml": LATE})
    office.write({"graded/extensions.csv": "student,due,submitted\n11,2026-03-04,2027-03-01 10:00"})
    assert "before the usual due time" in office.batch() and office.scores()["11"] == "0"


@pytest.mark.parametrize("mine", ['{"format": 1, "accuracy": 0.9}', '{"score": 3}', "notes"])
def test_grade_run_replaces_no_result_but_its_own(office, mine):
    office.write({"hw.py": WORK[50], "out/result.json": mine})
    assert "would be overwritten" in office.grade("run hw.py --autograder autograder --out out", code=2)
    assert (office.path / "out/result.json").read_text() == mine


def test_grade_run_replaces_an_earlier_result(office):
    office.write({"class/a.py": WORK[85], "hw.py": WORK[50]})
    office.batch()
    office.write({"out/result.json": (office.path / "graded/students/a/result.json").read_bytes()})
    assert grade("run", "hw.py", "--autograder", "autograder", "--out", "out", "--rules-only").returncode == 0
    assert json.loads((office.path / "out/result.json").read_text())["score"] == 50
