"""An assignment whose points are thirds and whose ids have dots, from its handout to the gradebook."""

import json
import sys

import msgspec
import pytest

import essays
from classes import grade_with
from grader.classroom.folder import GradedFolder
from grader.classroom.marking import mark_changes
from grader.classroom.marking.marker import Marker
from grader.formats import bundle as bundles
from grader.judge import Judge
from grader.judge.checking import CheckRunner
from grader.platforms import classroom50
from synthetic import definition

QUESTIONS = {"q1.2": 2 / 3, "q12": 1 / 3, "cell-93f2": 2 / 3}
MANIFEST = f"[tasks]\nsarsa_update = {1 / 3}\n" + "".join(
    f'[written."{question}"]\nprompt = "Why is it so in {question}?"\npoints = {points}\n'
    for question, points in QUESTIONS.items()
)
CODE = f"from __future__ import annotations\n\n{definition('sarsa_update')}"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thirds")
    return essays.release(folder, MANIFEST, models={})


@pytest.fixture
def office(empty_office, release, monkeypatch):
    office = empty_office
    office.write({"autograder/bundle.json": (release / "autograder/bundle.json").read_bytes()})
    for student in "ab":
        office.write({f"class/{student}/sarsa.py": CODE})
        for question in QUESTIONS:
            place = (release / f"handout/answers/{question}.md").read_text()
            office.write({f"class/{student}/answers/{question}.md": f"{place}\nBecause of {question}."})
    with Judge(bundles.read(release / "autograder/bundle.json")) as judge:
        grade_with(monkeypatch, lambda brief, gathered: judge.grade(gathered))
        office.batch()
    return office


def press(office, task, action, **more):
    marker = Marker(GradedFolder(office.path / "graded"), "one")
    answer = marker.marks().answer("a", task)
    change = mark_changes.MarkChange(action, answer.reading.version, mark_changes.view_of(answer), **more)
    marker.save(task, marker.key_of("a"), change)
    return answer


def test_full_marks_in_thirds_are_the_full_score(office):
    assert press(office, "q1.2", "full").task.written.text == "Because of q1.2."
    assert press(office, "q12", "points", points=0.33).task.written.text == "Because of q12."
    press(office, "cell-93f2", "points", points=0.67)
    office.write({"graded/marks/two.csv": "student,task,points\nb,Q1.2,0.67/0.67\nb,q12,0.1\nb,cell-93f2,0.67\n"})
    office.write({"graded/overrides.csv": "student,score,reason\nb,-1,Copied\n"})
    office.grade("regrade graded --apply")
    columns = ["score", "max_score", "raw_score", "sarsa_update", *QUESTIONS, "note"]
    assert {student: [row[name] for name in columns] for student, row in office.rows().items()} == {
        "a": ["2", "2", "2", "0.33", "0.67", "0.33", "0.67", ""],
        "b": ["0.77", "2", "1.77", "0.33", "0.67", "0.1", "0.67", ""],
    }
    assert "The checks gave 0.33 of 0.33." in office.page("a") and "0.67 / 0.67" in office.page("a")
    assert "0.333" not in office.page("b") and "The instructor took off 1" in office.page("b")

    book = "Student,ID,SIS User ID,SIS Login ID,Section,essay (8)\n    Points Possible,,,,,300\nA,1,,a,S,\nB,2,,b,S,\n"
    office.write({"book.csv": book})
    office.grade("export graded book.csv --out filled.csv")
    filled = office.rows("filled.csv", "SIS Login ID")
    assert [filled[student]["essay (8)"] for student in "ab"] == ["300", "115"]


def test_classroom_50_has_one_scale_for_all_students(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sarsa.py").write_text("print('nothing yet')")
    assert classroom50.main(release / "autograder/classroom50") == 0
    record = json.loads((tmp_path / "result.json").read_text())
    assert (record["score"], record["max-score"]) == (0, 33)
    assert "in hundredths" in (tmp_path / "release-body.md").read_text()
    assert "| `q1.2` | 0.67 |" in (release / "handout/README.md").read_text()


def test_ids_that_differ_in_punctuation_keep_their_own_checks(release):
    bundle = bundles.read_public(release / "handout")
    ids = ["q1.2", "q1_2", "q1-2", "Agent.update"]
    checks = 'def test_it():\n    """Of {}"""\n'
    tasks = [msgspec.structs.replace(bundle.rules[0], id=each, checks=checks.format(each)) for each in ids]
    runner = CheckRunner(msgspec.structs.replace(bundle, tasks=tasks))
    assert [ran.check.title for each in ids for ran in runner.run({}, each)] == [f"Of {each}" for each in ids]
    assert not [name for name in sys.modules if name.startswith(("test_q1", "test_Agent"))]
    runner.close()
