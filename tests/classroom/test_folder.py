"""Ordinary sequences of commands that must lose no grade, and no file of a person's."""

import errno
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

import classes
from classes import WORK
from grader.cli import main
from grader.formats import bundle as bundles
from grader.reports import plots

CLASS = {"class/studenta_11_501_hw.py": WORK[85], "class/studentb_12_502_hw.py": WORK[50]}
GRADEBOOK = "Student,ID,Section,Tabular (8)\nPoints Possible,,,100\nStudent A,11,1,\nStudent B,12,1,\nStudent C,13,1,\n"


@pytest.fixture
def graded(office):
    office.write(CLASS | {"book.csv": GRADEBOOK})
    office.batch()
    return office


def batch_of(office, download, options="", code=0):
    return office.grade(f"batch {download} --autograder autograder --out graded {options}", code)


def upload(office, code=0):
    Path("up.csv").unlink(missing_ok=True)
    said = office.grade("export graded book.csv --out up.csv", code)
    return said if code else [row["Tabular (8)"] for row in office.rows("up.csv", "ID").values()][1:]


def edit(name, change):
    Path(name).write_bytes(change(Path(name).read_bytes().decode()).encode())


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("11,85,", "11,50,").replace("12,50,", "12,85,"),
        lambda text: text.replace(",25,25,35,", ",25,20,35,"),
        lambda text: text + "13,70\r\n",
        lambda text: text.partition("\n")[2],
    ],
)
def test_points_typed_into_grades_csv_stop_an_upload_and_are_not_lost(graded, change):
    edit("graded/grades.csv", change)
    edited = Path("graded/grades.csv").read_bytes()
    for command in ("export graded book.csv --out up.csv", "feedback graded --out f.zip", "term graded --out t.csv"):
        assert "overrides.csv" in graded.grade(command, code=2)
    assert "kept as grades-edited-1.csv" in graded.batch()
    assert Path("graded/grades-edited-1.csv").read_bytes() == edited and upload(graded) == ["85", "50", ""]


def test_a_copy_of_grades_csv_with_swapped_scores_is_refused(graded):
    swapped = Path("graded/grades.csv").read_text().replace("11,85,", "11,50,").replace("12,50,", "12,85,")
    graded.write({"copy.csv": swapped, "graded/copy.csv": swapped})
    assert "does not follow from the raw score" in graded.grade("export copy.csv book.csv --out up.csv", code=2)
    assert "Export from graded itself" in graded.grade("export graded/copy.csv book.csv --out up.csv", code=2)


def test_a_persons_columns_survive_sorting_and_a_spreadsheet(graded):
    graded.grade("term graded --out term.csv")
    for name in ("graded/grades.csv", "term.csv"):
        head, *rows = Path(name).read_text().splitlines()
        lines = [f"tutor,{head}", *(f"=T{row[:2]},0{row}" for row in reversed(rows)), "nobody's,Average"]
        graded.write({name: "\n".join(lines).replace(",", ";")})
    graded.write({"graded/overrides.csv": "student,score,reason\n12,60,appeal"})
    graded.grade("term graded --out term.csv")
    for name, column in (("graded/grades.csv", "score"), ("term.csv", "total")):
        found = {student: (row[column], row["tutor"]) for student, row in graded.rows(name).items()}
        assert found == {"11": ("85", "=T11"), "12": ("60", "=T12"), "Average": ("", "nobody's")}


def test_one_late_hand_in_leaves_the_class_and_its_kept_scores_alone(graded):
    graded.correct()
    graded.on_result = lambda result: setattr(result, "score", result.score - 5)
    graded.grade("regrade graded --keep-higher --apply")
    graded.write({"late/13.py": WORK[25]})
    assert "earlier hand-ins count: 11 studenta and 12 studentb" in batch_of(graded, "late")
    assert upload(graded) == ["85", "50", "20"]
    graded.batch()
    assert upload(graded) == ["85", "50", "20"]
    assert "13: 20 -> no grade" in graded.grade("regrade graded --only-this-download --apply")
    assert upload(graded) == ["85", "50", ""]


def test_an_override_for_missing_work_is_flagged_when_the_work_comes(graded):
    graded.write({"graded/overrides.csv": "student,score,reason\n13,0,nothing came", "late/13.py": WORK[25]})
    assert "set when it had no hand-in, and now it has one" in batch_of(graded, "late")


def test_new_points_that_would_lower_a_grade_wait_for_a_regrade(graded):
    def out_of_110(result):
        result.max_score = 110

    tasks = bundles.read(Path("autograder/bundle.json")).tasks
    tasks[0].points += 10
    graded.correct(tasks=tasks)
    graded.on_result = out_of_110
    assert "11 studenta: 85 of 100 -> 85 of 110" in graded.batch(code=2) and upload(graded) == ["85", "50", ""]
    assert "out of 100, and the new ones out of 110" in graded.grade("regrade graded --apply")
    assert upload(graded) == ["77.27", "45.45", ""]


def test_the_first_download_does_not_undo_a_later_hand_in(graded):
    graded.write({"late/12.py": WORK[85]})
    batch_of(graded, "late")
    assert "has since replaced" in graded.batch() and graded.scores()["12"] == "85"
    graded.grade("feedback graded --out back.zip")
    assert "85 / 100" in classes.unzipped("back.zip")["studentb_12_502_feedback.py"]
    graded.grade("regrade graded --only-this-download --apply")
    assert graded.scores()["12"] == "50" and not graded.rows()["12"]["note"]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"late/Student C_11_assignsubmission_file/hw.py": ""}, "from Canvas, and late has them from Moodle"),
        ({"late/homework.py": ""}, "no student's id"),
    ],
)
def test_a_late_hand_in_must_have_the_classs_ids(graded, files, said):
    graded.write(files)
    assert said in batch_of(graded, "late", code=2) and graded.scores() == {"11": "85", "12": "50"}


def test_a_stray_file_leaves_once_it_is_renamed(graded):
    graded.write({"class/hw-from-mail.py": WORK[25]})
    assert "does not say whose" in graded.batch()
    os.rename("class/hw-from-mail.py", "class/studentc_13_503_hw.py")
    graded.batch()
    assert graded.scores() == {"11": "85", "12": "50", "13": "25"}


def test_a_score_from_the_rules_alone_never_leaves_the_folder(office):
    office.write(CLASS | {"book.csv": GRADEBOOK})
    office.batch("--rules-only")
    assert office.rows()["11"]["checked"] == "rules only" and "85 / 100 so far" in office.page("11")
    assert "--rules-only" in upload(office, code=2)
    office.write({"graded/overrides.csv": "student,score,reason\n12,60,appeal"})
    assert upload(office) == ["", "60", ""]
    assert "--rules-only" in office.grade("term graded --out term.csv")
    assert [row["total"] for row in office.rows("term.csv").values()] == ["", "60"]
    office.grade("feedback graded --out back.zip")
    assert list(classes.unzipped("back.zip")) == ["studentb_12_502_feedback.py"]


def test_a_score_from_the_rules_alone_never_replaces_a_full_one(graded):
    graded.correct()
    graded.write({"class/studentb_12_502_hw.py": WORK[0]})
    assert "which --rules-only left aside" in graded.batch("--rules-only")
    assert upload(graded) == ["85", "50", ""]
    graded.batch()
    assert upload(graded) == ["85", "0", ""] and "left aside" not in graded.rows()["12"]["note"]


@pytest.mark.parametrize("name", ["index.html", "grades.csv", "students/notes.txt", "class.json"])
def test_a_folder_with_somebodys_files_is_refused(office, name):
    office.write(CLASS | {f"graded/{name}": "mine"})
    assert "not written by `grade batch`" in office.batch(code=2)
    assert [path.read_text() for path in Path("graded").rglob("*") if path.is_file()] == ["mine"]


@pytest.mark.parametrize(
    "name", ["overrides.xlsx", "Overrides (1).csv", "extensions.csv.txt", "marks.csv", "marks/ta.xlsx"]
)
def test_a_file_that_looks_meant_for_us_is_named(graded, name):
    graded.write({f"graded/{name}": "x"})
    for command in ("export graded book.csv --out up.csv", "feedback graded --out f.zip", "term graded --out t.csv"):
        assert f"{name} is not read" in graded.grade(command)
    assert f"{name} is not read" in graded.batch() and name in Path("graded/index.html").read_text()


def test_a_chart_that_fails_costs_only_itself(office, monkeypatch):
    monkeypatch.setattr(plots, "reward_curves", lambda tasks: 1 / 0)
    office.on_result = lambda result: setattr(result.tasks[-1], "curve", [1.0, 2.0])
    office.write(CLASS)
    office.batch()
    assert office.scores() == {"11": "85", "12": "50"} and "could not be drawn" in Path("graded/index.html").read_text()


@pytest.mark.parametrize(("name", "scores"), [("000002.json", ["85", "50", ""]), ("feedback.html", ["85", "25", ""])])
def test_a_full_disk_is_named_and_loses_nothing(graded, monkeypatch, name, scores):
    write_bytes = Path.write_bytes

    def unless_full(path, data):
        if name in path.name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write_bytes(path, data)

    graded.write({"class/studentb_12_502_hw.py": WORK[25]})
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", unless_full)
        assert f"{name}: No space left on device" in graded.batch(code=2)
    assert upload(graded) == scores and f"{scores[1]} / 100" in graded.page("12")


def test_an_export_that_is_killed_at_any_write_is_never_taken_for_an_edit(graded, monkeypatch):
    replace = os.replace
    for writes in range(10):
        left = iter(range(writes))

        def until_killed(source, target, left=left):
            if next(left, None) is None:
                raise SystemExit(9)
            replace(source, target)

        graded.write({"graded/overrides.csv": f"student,score,reason\n12,{writes},first"})
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", until_killed)
            CliRunner().invoke(main, ["export", "graded", "book.csv", "--out", f"{writes}.csv"])
        graded.write({"graded/overrides.csv": f"student,score,reason\n12,{60 + writes},second"})
        assert upload(graded) == ["85", str(60 + writes), ""] and "second" in graded.page("12")
    assert Path("9.csv").exists()


def test_a_lost_fact_is_never_passed_over_in_silence(graded):
    upload(graded)
    next(Path("graded/history/12").glob("*.json")).write_text("{")
    assert upload(graded) == ["85", "", ""] and "missing or damaged" in graded.rows()["12"]["note"]
    graded.batch()
    assert upload(graded) == ["85", "50", ""]
    Path("graded/facts/000001.json").unlink()
    assert "000001.json is missing" in upload(graded, code=2)


def test_a_run_with_no_change_writes_nothing(graded):
    def stamps():
        return {
            path: path.stat().st_mtime_ns for path in Path("graded").rglob("[!.]*.*") if path.name != "copying.json"
        }

    before = stamps()
    graded.batch()
    assert stamps() == before
