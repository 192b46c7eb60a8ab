import importlib
import inspect

import numpy as np
import pytest
import torch

from grader.authoring.records.recorder import Recorder
from grader.authoring.sources.course import Course
from grader.authoring.tasks.ranges import Limit, UnreadableRange, stated_in
from grader.authoring.verifying import range_verification
from support import grade
from synthetic import course, write


def stating(*lines):
    return stated_in("Return it.\n\nInput ranges:\n" + "".join(f"    {line}\n" for line in lines) + "\nMore prose.")


def test_the_lines_are_known_as_data():
    ranges = stating("a, b: [B, K] or [K], int64  # a remark", "-10 <= a < K, B >= 1")
    assert [(each.subject, each.choices, each.dtype) for each in ranges.shapes] == [
        (name, (("B", "K"), ("K",)), "int64") for name in "ab"
    ]
    line = "-10 <= a < K, B >= 1"
    assert ranges.limits == [Limit("a", ">=", -10, line), Limit("a", "<", "K", line), Limit("B", ">=", 1, line)]
    assert not stated_in("Return x, for 0 <= x <= 1.") and not stated_in(None)


@pytest.mark.parametrize(
    ("lines", "how"),
    [
        (["0 < x <= 0.3", "x.sum() == 0.7", "n >= 2"], None),
        (["x: [B, ...], float32", "rows: [B, 2] or [B]", "0 <= rows <= B", "B >= 1"], None),
        (["0 < x < 0.3"], "x is 0.3"),
        (["rows >= 1"], "rows is 0"),
        (["x: [B, K]", "rows < K"], "rows is 2 and K is 2"),
        (["x: [B, K]", "rows: [B], float32"], "rows is int64"),
        (["x: [B, 3]"], "x has shape [2, 2]"),
        (["x[:1]: [B, K]", "rows: [B]"], "rows has shape [2]"),
        (["x[:1]: [B, B]"], "x[:1] has shape [1, 2]"),
        (["abs(x - n) <= 1"], "abs(x - n) is 1.9"),
    ],
)
def test_a_call_is_held_to_them(lines, how):
    arguments = {"x": torch.tensor([[0.1, 0.3], [0.2, 0.1]], requires_grad=True), "rows": np.array([0, 2]), "n": 2}
    assert stating(*lines).breach(arguments) == (how and (lines[-1], how))


@pytest.mark.parametrize("line", ["x is small", "x lies between 0 and 1", "x", "y > 0", "x: [B", "x.size() > 0"])
def test_a_line_that_cannot_be_checked_is_not_passed_over(line):
    with pytest.raises(UnreadableRange) as raised:
        stating(line).breach({"x": 1})
    assert f"`{line}`" in str(raised.value)


SOLUTIONS = '''
def scaled(x, *, rate):
    """Return rate * x.

    Input ranges:
        0 <= x <= 1, rate > 0
    """
    # BEGIN SOLUTION
    return rate * x
    # END SOLUTION


class Tank:
    """Holds water.

    Input ranges:
        size >= 1
    """

    def __init__(self, size):
        self.level = 0

    def pour(self, amount):
        """Return the new level.

        Input ranges:
            self.level + amount <= size
        """
        # BEGIN SOLUTION
        self.level += amount
        return self.level
        # END SOLUTION
'''


def own_course(folder, name, case, draws=2):
    task = "from grader.authoring import Task, call\n"
    task += f"task = Task(strata={{'it is so': lambda rng: {case}}}, draws={draws})"
    files = {"assignments/a/assignment.toml": f"[tasks]\n{name} = 1", f"assignments/a/{name}/task.py": task}
    other = ({"scaled", "Tank"} - {name}).pop()
    solutions = [each for each in SOLUTIONS.split("\n\n\n") if other not in each]
    return write(folder, files | {"reference/rules.py": solutions[0]})


def faults(of_course, name, secrets):
    with of_course.importable():
        recorder = Recorder(of_course, name)
        suites = {f"{secret or 'public'} case": recorder.suite(secret) for secret in [None, *secrets]}
        return list(range_verification.faults(recorder, suites))


def test_verify_names_the_case_and_the_argument(tmp_path):
    own_course(tmp_path, "scaled", "{'x': 1.5, 'rate': 2 + rng.random()}")
    shown = " ".join(grade("verify", cwd=tmp_path, code=1).stdout.split())
    assert "public case 1, where it is so, lies outside the docstring's `0 <= x <= 1, rate > 0`: x is 1.5" in shown


def test_a_case_that_strays_only_now_and_then_is_found_among_the_hidden_ones(tmp_path):
    own_course(tmp_path, "scaled", "{'x': 1.05 * rng.random(), 'rate': 2}", draws=1)
    [fault] = faults(Course(tmp_path), "scaled", [f"hidden {number}" for number in range(100)])
    assert fault.startswith("hidden") and "x is 1.0" in fault


@pytest.mark.parametrize(("size", "found"), [(5, []), (3, ["amount is 4 and size is 3"]), (0, ["is 0", "size is 0"])])
def test_a_class_states_ranges_for_its_constructor_and_its_methods(tmp_path, size, found):
    own_course(tmp_path, "Tank", f"{{'size': {size}, 'steps': [call('pour', 2), call('pour', 2)]}}")
    reported = faults(Course(tmp_path), "Tank", [])
    assert len(reported) == len(found) and all(map(str.endswith, reported, found)), reported


def test_every_shipped_rule_that_takes_numbers_states_their_ranges():
    silent = set()
    with course().importable():
        for name, home in course().homes.items():
            if "Input ranges:" not in inspect.getsource(getattr(importlib.import_module(home), name)):
                silent.add(name)
    assert silent == {
        "glorot_init",
        "hard_update",
        "tuned_settings",
        "train_dqn",
        "train_ppo",
        "train_reinforce",
        "train_sac",
    }
