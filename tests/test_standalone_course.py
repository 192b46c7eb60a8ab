"""The engine knows no task: a course with no RL, grid or torch in it goes from generation to a graded class."""

import re
import shutil

from support import grade
from synthetic import ROOT, write


def test_a_course_that_stands_alone(tmp_path):
    course = shutil.copytree(ROOT / "tests/data/arithmetic", tmp_path / "course")
    unavailable = {"torch.py": "raise SystemExit('torch was imported')"}
    options = {"cwd": course, "env": {"PYTHONPATH": str(write(tmp_path / "site", unavailable))}}
    listing = grade("list", **options).stdout
    assert "scaled" in listing and "deep-q" not in listing and "dqn" not in listing
    grade("verify", **options)
    grade("generate", "sums", "--out", "out", **options)
    assert [path.name for path in (course / "out/handout").glob("*.py")] == ["arithmetic.py"]
    assert not re.search("torch|episode|agent|deep-q", (course / "out/handout/README.md").read_text())

    write(course, {"class/a.py": "def scaled(x): return x * 7", "class/b.py": "def scaled(x): return 7 + x"})
    grade("batch", "class", "--autograder", "out/autograder", "--out", "graded", **options)
    assert re.findall(r"(?m)^([ab]),(\d+),10", (course / "graded/grades.csv").read_text()) == [("a", "10"), ("b", "0")]
    assert "You add 7" in (course / "graded/students/b/feedback.html").read_text()
