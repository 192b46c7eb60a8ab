"""Follows docs/instructors/walkthrough.md, block by block, and plays the students and the marker in between."""

import csv
import io
import re
import shutil
import signal
import webbrowser
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from grader.cli import main
from grader.formats.archives import zipped
from synthetic import ROOT, definition, write

pytestmark = pytest.mark.thorough

GRADEBOOK = "Student,ID,Section,Week 1 (8)\nPoints Possible,,,25\nStudent A,101,1,\nStudent B,102,1,\n"
# Student A has only Q-learning right, and updates. Student B has only SARSA right, and stays on the first handout.
STUDENTS = {"a": (101, "q_learning", "q_learning_update"), "b": (102, "sarsa", "sarsa_update")}


def grade(command):
    done = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def scores(name, key="student", column="score"):
    with open(name, encoding="utf_8_sig", newline="") as file:
        return {row[key]: row[column] for row in csv.DictReader(file) if row[key]}


def page_in_feedback(name):
    with zipfile.ZipFile("feedback.zip") as outer:
        inner = io.BytesIO(outer.read(f"{name}_feedback.zip"))
    return zipfile.ZipFile(inner).read("feedback.html").decode()


def students_begin():
    for student, (_, module, task) in STUDENTS.items():
        folder = shutil.copytree("build/handout", Path("students", student))
        with open(folder / f"{module}.py", "a") as code, open(folder / "answers/cliff.md", "a") as answer:
            code.write(definition(task))
            answer.write("It explores, and it is on-policy.\n")


def students_hand_in():
    assert "cliff" in grade("update build/handout.zip students/a")
    answer = Path("students/a/answers/cliff.md").read_text()
    assert "Why does SARSA" in answer and "It explores" in answer
    uploads = {}
    for student, (number, _, _) in STUDENTS.items():
        grade(f"submit students/{student}")
        pack = Path("students", student, "submission.zip").read_bytes()
        uploads[f"student{student}_{number}_{number + 8000}_submission.zip"] = pack
    write(Path(), {"submissions.zip": zipped(uploads), "gradebook.csv": GRADEBOOK})


def edit(language, text):
    name, _, content = text.removeprefix("# ").partition("\n")
    if language == "diff":
        old, new = ("".join(re.findall(rf"(?m)^[{sign}](.*\n)", content)) for sign in "-+")
        assert old in Path(name).read_text()
        content = Path(name).read_text().replace(old, new)
    write(Path(), {name: content})


def test_the_walkthrough(tmp_path, monkeypatch, page):
    def mark_both(address):
        page.context.set_offline(False)
        page.goto(address)
        for keys in ("", "12n", "12"):
            page.keyboard.type(keys)
            page.wait_for_selector("body[aria-busy=false]")
        raise KeyboardInterrupt

    monkeypatch.setattr(webbrowser, "open", mark_both)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    after_generating = [students_begin, students_hand_in, lambda: None]
    shown, standing = {}, {}
    manual = (ROOT / "docs/instructors/walkthrough.md").read_text()
    for language, text in re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL):
        if language != "sh":
            edit(language, text)
            continue
        for program, _, command in (line.partition(" ") for line in text.splitlines()):
            if program == "cd":
                monkeypatch.chdir(command)
                continue
            shown[command] = grade(command)
            if command.startswith("generate"):
                after_generating.pop(0)()
            elif Path("graded").exists():
                standing[command.split()[0]] = scores("graded/grades.csv")

    assert standing["batch"] == {"101": "", "102": ""} and standing["mark"] == {"101": "15", "102": "15"}
    preview = shown["regrade graded"]
    assert "Would gain (1):\n  102 studentb: 15 -> 20" in preview and "101 studenta: 15 -> 11" in preview
    assert scores("upload.csv", "ID", "Week 1 (8)") == scores("term.csv", column="total") == {"101": "15", "102": "20"}
    pages = {name: page_in_feedback(name) for name in ("studenta_101_8101", "studentb_102_8102")}
    assert "The earlier, higher result is kept" in pages["studenta_101_8101"]
    assert "began from release" not in pages["studenta_101_8101"] and "began from release" in pages["studentb_102_8102"]
    assert ["Found the mistake" in page for page in pages.values()] == [False, True]
