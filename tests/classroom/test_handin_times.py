"""A time belongs to the files that it describes, and no worksheet changes a settled grade unasked."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest

import classes
from classes import LATE, WORK, moodle_worksheet
from synthetic import ROOT

RULE = LATE + "platform_deducts = false"
A, B = (f"Student {who}_assignsubmission_file/hw.py" for who in ("A_11", "B_12"))


def batch(office, download, sheet="", code=0):
    option = f"--worksheet {sheet}" if sheet else ""
    return office.grade(f"batch {download} --autograder autograder --out graded {option}", code)


def export(office, sheet, code=0):
    Path("up.csv").unlink(missing_ok=True)
    said = office.grade(f"export graded {sheet} --out up.csv", code)
    assert code or {row["Grade"] for row in office.rows("up.csv", "Identifier").values()} >= {office.scores()["11"]}
    return said


def standing(office, student="11"):
    """The score, the day on which the work came, and what needs a person."""
    row = office.rows()[student]
    return row["score"], row["submitted"][5:10], row["note"]


def follow(office, said):
    """Run the regrade that was advised."""
    command = re.search(r"`grade (regrade [^`]*)`", " ".join(said.split()))[1]
    return office.grade(command if "--apply" in command else f"{command} --apply")


def contents(folder="graded"):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*.*") if "history" not in path.parts}


@pytest.fixture
def moodle(office):
    """Both were in time in the old download. In the new one, 11 has better work that is four days late."""
    office.write({f"old/{A}": WORK[50], f"new/{A}": WORK[85], f"old/{B}": WORK[50], f"new/{B}": WORK[50]})
    office.write({"old.csv": moodle_worksheet({"11": 0, "12": 0}), "new.csv": moodle_worksheet({"11": 4, "12": 0})})
    office.write({"graded/late.toml": RULE})
    return office


@pytest.fixture
def resubmitted(moodle):
    batch(moodle, "old", "old.csv")
    batch(moodle, "new", "new.csv")
    assert standing(moodle) == ("51", "03-05", "")
    return moodle


def test_the_first_batch_again_does_not_give_newer_files_the_old_time(resubmitted):
    assert "old.csv is older" in batch(resubmitted, "old", "old.csv")
    assert standing(resubmitted)[:2] == ("51", "03-05")
    export(resubmitted, "new.csv")
    assert standing(resubmitted)[:2] == ("51", "03-05")
    resubmitted.grade("regrade graded --submissions old --worksheet old.csv --apply")
    assert standing(resubmitted)[:2] == ("51", "03-05")


def test_the_first_download_under_the_second_ones_name_gets_its_own_time_back(resubmitted):
    resubmitted.write({f"new/{A}": WORK[50]})
    batch(resubmitted, "new", "old.csv")
    assert standing(resubmitted)[:2] == ("50", "03-01")


def test_a_worksheet_times_the_files_that_it_came_with_even_if_they_do_not_count(moodle):
    batch(moodle, "old")
    batch(moodle, "new")
    batch(moodle, "old", "old.csv")
    assert standing(moodle)[:2] == ("85", "")
    export(moodle, "new.csv")
    assert standing(moodle)[:2] == ("51", "03-05")


@pytest.mark.parametrize("sheet", ["", "old.csv"])
def test_a_resubmission_without_a_fresh_worksheet_has_no_time_and_needs_a_person(moodle, sheet):
    batch(moodle, "old", "old.csv")
    batch(moodle, "new", sheet)
    score, day, note = standing(moodle)
    assert (score, day) == ("85", "") and "Download the worksheet again" in note
    assert standing(moodle, "12") == ("50", "03-01", "")
    assert "11 Student A: 85 -> 51" in export(moodle, "new.csv")
    assert standing(moodle) == ("51", "03-05", "")


def test_a_newer_worksheet_moves_the_time_of_the_same_files_only_by_agreement(moodle):
    batch(moodle, "old", "old.csv")
    said = batch(moodle, "old", "new.csv")
    assert standing(moodle)[:2] == ("50", "03-01") and "Moodle now has a hand-in of Friday" in said
    assert "Would lose (1):\n  11 Student A: 50 -> 30" in moodle.grade("regrade graded --worksheet new.csv")
    moodle.grade("regrade graded --worksheet new.csv --apply")
    assert standing(moodle) == ("30", "03-05", "")


def give(office, command, sheet, code=0):
    if command == "feedback":
        return office.grade(f"feedback graded --worksheet {sheet} --out back.zip", code)
    return batch(office, "new", sheet, code) if command == "batch" else export(office, sheet, code)


@pytest.mark.parametrize("command", ["batch", "export", "feedback"])
def test_a_worksheet_that_lacks_an_extension_lowers_nothing_unasked(moodle, command):
    moodle.write({"extended.csv": moodle_worksheet({"11": 4, "12": 0}, {"11": 3})})
    batch(moodle, "new", "extended.csv")
    before = contents()
    said = give(moodle, command, "new.csv", code=2)
    assert "11 Student A: 76.5 of 100 -> 51 of 100" in said and contents() == before
    follow(moodle, said)
    assert standing(moodle) == ("51", "03-05", "")
    assert "extended.csv is older" in give(moodle, command, "extended.csv") and standing(moodle)[0] == "51"


@pytest.mark.parametrize("command", ["batch", "export", "feedback"])
@pytest.mark.parametrize("days", [{"11": None, "12": 0}, {"11": 0, "12": 0}, {"11": None, "12": 1}, {"12": 0}])
def test_a_worksheet_that_lacks_a_known_time_does_not_erase_it(moodle, command, days):
    batch(moodle, "new", "new.csv")
    moodle.write({"other.csv": moodle_worksheet(days)})
    if command == "export":
        moodle.grade("export graded other.csv --out up.csv")
    else:
        give(moodle, command, "other.csv")
    assert standing(moodle)[:2] == ("51", "03-05")


def test_a_filtered_worksheet_takes_no_grade_from_a_group(office):
    members = classes.make(8)
    files = classes.from_moodle(members, in_groups=True)
    office.write(files | {"graded/late.toml": RULE, "some.csv": "\n".join(files["book.csv"].splitlines()[:3])})
    office.batch("--worksheet book.csv")
    before = office.scores()
    office.grade("export graded some.csv --out up.csv")
    assert office.scores() == before and "not in the latest worksheet" in office.rows()["1007"]["note"]
    office.grade("export graded book.csv --out all.csv")
    assert office.scores() == before and not office.rows()["1007"]["note"]


def test_a_worksheet_that_moves_a_student_to_a_worse_group_waits_for_agreement(office):
    members = [classes.Member(number, "Student", number, raw, "hw.py", 0, 0, 0) for number, raw in [(11, 85), (12, 50)]]
    members.append(classes.Member(13, "Student", 11, 85, "hw.py", 0, 0, 0))
    office.write(classes.from_moodle(members, in_groups=True))
    office.batch("--worksheet book.csv")
    members[2].team = 12
    office.write({"moved.csv": classes.from_moodle(members, in_groups=True)["book.csv"]})
    assert "13 Student: 85 of 100 -> 50 of 100" in export(office, "moved.csv", code=2)


@pytest.mark.parametrize(
    "command",
    [
        "export graded new.csv --out taken.csv",
        "export graded new.csv --out up.csv --column Missing",
        "feedback graded --worksheet new.csv --out taken.csv",
        "feedback graded --worksheet new.csv --out taken.zip",
        "term graded --out term.csv",
    ],
)
def test_a_command_that_is_refused_changes_nothing(moodle, command):
    batch(moodle, "new")
    moodle.write({"taken.csv": "mine", "taken.zip": "mine", "graded/overrides.csv": "student,score,reason\n12,9,why"})
    before = contents()
    moodle.grade(command, code=2)
    assert contents() == before


def typed(office, time, student="11"):
    office.write({"graded/extensions.csv": f"student,due,submitted\n{student},,{time}"})


@pytest.fixture
def canvas(office):
    office.write({"old/a_LATE_11_501_hw.py": WORK[50], "new/a_LATE_11_502_hw.py": WORK[85], "graded/late.toml": RULE})
    batch(office, "old")
    typed(office, "2027-03-02 10:00")
    return office


@pytest.mark.parametrize("is_read_first", [True, False])
def test_a_resubmission_does_not_inherit_a_typed_time(canvas, is_read_first):
    if is_read_first:
        batch(canvas, "old")
        assert standing(canvas) == ("45", "03-02", "")
    batch(canvas, "new")
    score, day, note = standing(canvas)
    assert (score, day) == ("85", "") and "2027-03-02 10:00 UTC, was given for another hand-in" in note
    typed(canvas, "2027-03-05 10:00")
    batch(canvas, "new")
    assert standing(canvas) == ("51", "03-05", "")


def test_a_time_that_is_typed_for_the_new_files_counts_for_them(canvas):
    batch(canvas, "old")
    typed(canvas, "2027-03-05 10:00")
    batch(canvas, "new")
    assert standing(canvas) == ("51", "03-05", "")


def test_a_time_stays_with_its_files_when_it_is_written_another_way(canvas):
    batch(canvas, "old")
    batch(canvas, "new")
    typed(canvas, "2027-03-02T11:00:00+01:00")
    batch(canvas, "new")
    assert standing(canvas)[:2] == ("85", "")
    typed(canvas, "2027-03-02 10:00")
    canvas.write({"graded/late.toml": RULE.replace("UTC", "Asia/Tokyo")})
    batch(canvas, "new")
    assert standing(canvas)[:2] == ("85", "")


def test_a_late_resubmission_whose_typed_time_is_in_time_needs_a_person(office):
    office.write({"old/a_11_501_hw.py": WORK[50], "new/a_LATE_11_502_hw.py": WORK[85], "graded/late.toml": RULE})
    batch(office, "old")
    typed(office, "2027-03-01 10:00")
    assert "Canvas marks its latest hand-in late" in batch(office, "new")


def test_a_group_does_not_inherit_a_members_typed_time(canvas):
    canvas.write({"graded/groups.csv": "student,same_as\n12,11"})
    typed(canvas, "2027-03-02 10:00", student="12")
    batch(canvas, "old")
    assert canvas.scores() == {"11": "45", "12": "45"}
    batch(canvas, "new")
    assert canvas.scores() == {"11": "85", "12": "85"} and all(row["note"] for row in canvas.rows().values())


def test_a_time_in_an_earlier_releases_folder_is_about_the_files_that_it_held(office):
    shutil.rmtree("autograder")
    zipfile.ZipFile(ROOT / "tests/data/format-1/graded-class.zip").extractall()
    student, day = next((student, row["submitted"][5:10]) for student, row in office.rows().items() if row["submitted"])
    shutil.copytree("graded", "copy")
    batch(office, "download")
    assert standing(office, student)[1] == day
    shutil.rmtree("graded")
    shutil.copytree("copy", "graded")
    next(Path("download").glob(f"*_{student}_*")).write_text(WORK[25])
    batch(office, "download")
    assert standing(office, student)[1] == "" and "another hand-in" in standing(office, student)[2]


def test_the_advice_on_replaced_files_restores_that_student_alone(resubmitted):
    resubmitted.write({f"first/{A}": WORK[50]})
    said = follow(resubmitted, batch(resubmitted, "first"))
    assert "11 Student A: 51 -> 50" in said and resubmitted.scores() == {"11": "50", "12": "50"}
    batch(resubmitted, "new", "new.csv")
    assert standing(resubmitted) == ("50", "03-01", "") and "chose which" in resubmitted.page("11")
    resubmitted.grade("regrade graded --submissions new --restore 11 --apply")
    assert standing(resubmitted) == ("51", "03-05", "")


def test_earlier_files_are_restored_from_the_folder_when_their_download_has_gone(resubmitted):
    shutil.rmtree("old")
    assert "Would lose (1)" in resubmitted.grade("regrade graded --restore 11") and standing(resubmitted)[0] == "51"
    for _ in range(2):
        resubmitted.grade("regrade graded --restore s11@example.edu --apply")
        batch(resubmitted, "new")
        assert standing(resubmitted) == ("50", "03-01", "")
    resubmitted.write({f"new/{A}": WORK[25], "third.csv": moodle_worksheet({"11": 5, "12": 0})})
    batch(resubmitted, "new", "third.csv")
    assert standing(resubmitted) == ("12.5", "03-06", "") and "chose which" not in resubmitted.page("11")


@pytest.mark.parametrize(
    ("options", "said"),
    [("12", "no earlier hand-in"), ("99", "no hand-in"), ("12 --submissions first", "first holds no files of 12")],
)
def test_what_cannot_be_restored_is_refused(resubmitted, options, said):
    resubmitted.write({f"first/{A}": WORK[50]})
    assert said in resubmitted.grade(f"regrade graded --apply --restore {options}", code=2)


def test_a_moodle_group_is_restored_by_a_members_id_and_never_by_its_own_number(office):
    """Participant 11 is in group 12, and participant 12 in group 11."""
    members = [classes.Member(number, "Student", 23 - number, 50, "hw.py", 0, 0, 0) for number in (11, 12)]
    office.write(classes.from_moodle(members, in_groups=True))
    office.batch("--worksheet book.csv")
    members[0].raw = 85
    office.write({"second": classes.from_moodle(members, in_groups=True)["class"]})
    batch(office, "second")
    assert "--restore 11 " in " ".join(office.batch().split())
    follow(office, office.batch())
    assert office.scores() == {"11": "50", "12": "50"}
