import re

import pytest

from grader.authoring.verifying import calibration, verification
from support import grade
from synthetic import write

pytestmark = pytest.mark.slow

SOLUTION = '''
def twice(x, unused):
    """Return 2x."""
    # BEGIN SOLUTION
    return x * 2
    # END SOLUTION
'''
WEAK = """
from grader.authoring import Task
task = Task({"x is 2": lambda rng: {"x": 2, "unused": 9}}, draws=1)
task.wrong("squared", "You square it.", lambda x, unused: x * x)
task.wrong("one", "One.", lambda x, unused: 1)
task.wrong("twin", "The same numbers.", lambda x, unused: x - 1)
"""


@pytest.fixture
def own_course(tmp_path):
    files = {"reference/doubling.py": SOLUTION, "assignments/a/assignment.toml": "[tasks]\ntwice = 1"}
    return write(tmp_path, files | {"assignments/a/twice/task.py": WEAK})


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(each.name, marks=[] if each.name == "deep-q" else pytest.mark.thorough)
        for _, each in verification.assignments(None)
    ],
)
def test_the_shipped_course_catches_every_mistake_and_mutant(name):
    course, assignment = next(pair for pair in verification.assignments(None) if pair[1].name == name)
    findings = verification.verify(course, assignment, True, lambda *_: None, secrets=3)
    assert len(findings) >= 2 and [finding.text for finding in findings if not finding.ok] == []


def test_weak_cases_are_reported(own_course):
    shown = grade("verify", cwd=own_course, code=1).stdout
    assert "the mistake squared passes the public checks" in shown
    assert "the mistake twin is named one" in shown
    assert "a mutant survives: x * 2 -> x + 2" in shown and "doubling.py, line 5: return x + 2" in shown
    assert "the cases where x is 2 ignore `rng`" in shown


def test_a_fault_that_shows_only_now_and_then_is_reported(own_course):
    rare = """
from grader.authoring import Task
task = Task(strata={"x is any number": lambda rng: {"x": rng.random(), "unused": 9}}, draws=2)
task.wrong("capped", "You cap it.", lambda x, unused: min(2 * x, 1.4))
task.right(lambda x, unused: x + x + 0.01)
"""
    write(own_course, {"assignments/a/twice/task.py": rare})
    findings = verification.verify(*verification.assignments(str(own_course / "assignments/a"))[0], True, print)
    failures = "\n".join(finding.text for finding in findings if not finding.ok)
    assert re.search(r"the mistake capped gets .* from the hidden ones of \d of 10 secrets", failures)
    assert "the right answer <lambda> fails" in failures


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"unused": 9', '"other": 9', "but twice takes x, unused"),
        ('"x": 2', '"x": None', "doubling.py, line 5: TypeError"),
        ("task = Task", "task = Tusk", "task.py, line 3: NameError"),
        ('{"x is 2": lambda rng: {"x": 2, "unused": 9}}', "lambda rng: []", "a Task needs its strata by name"),
        ("lambda x, unused: 1)", "y=1)", "the mistake one: There is no argument or part named 'y'"),
        ('"one", "One.", ', '"one", ', "the mistake one needs a sentence"),
    ],
)
def test_an_authors_slip_gets_its_place_and_cause(own_course, old, new, said):
    write(own_course, {"assignments/a/twice/task.py": WEAK.replace(old, new)})
    assert said in grade("generate", "a", "--out", "out", cwd=own_course, code=2).stderr


def test_calibration_reports_the_spread_and_the_false_fail_rate(tmp_path):
    ladder = "[{points = 1, threshold = 0}, {points = 1, threshold = 0.5}]"
    write(tmp_path, {"a.toml": f"[tasks]\nsarsa_update = 1\n[rewards]\nsarsa = {ladder}"})
    shown = grade("verify", tmp_path / "a.toml", "--calibrate", "4", code=1).stdout
    assert "median +0.10" in shown and "0 of 4 seeds miss +0.00" in shown
    assert "4 of 4 seeds miss +0.50. False-fail rate with 3 tries: 1" in shown


@pytest.mark.parametrize(("misses", "runs", "bound"), [(0, 50, 0.0582), (1, 50, 0.0914), (5, 20, 0.4556)])
def test_the_confidence_bound_is_clopper_and_pearsons(misses, runs, bound):
    assert calibration._upper_bound(misses, runs) == pytest.approx(bound, abs=2e-4)


def test_new_starts_a_course_that_verifies_and_overwrites_nothing(tmp_path):
    assert "not inside a course" in grade("new", "task", "f", cwd=tmp_path, code=2).stderr
    grade("new", "course", "mine", cwd=tmp_path)
    grade("new", "task", "scaled_mean", cwd=tmp_path / "mine")
    assert "scaled_mean: 1 known mistakes" in grade("verify", "--again", cwd=tmp_path / "mine").stdout
    grade("new", "assignment", "one", cwd=tmp_path / "mine")
    for kind, name in [("assignment", "one"), ("task", "scaled_mean"), ("task", "../x"), ("task", "class")]:
        grade("new", kind, name, cwd=tmp_path / "mine", code=2)
