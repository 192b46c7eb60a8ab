"""Nothing that otter's or nbgrader's markers mark reaches students from `reference/`."""

import json

import pytest

from grader.authoring.bundling.assembly import assemble
from grader.authoring.sources.course import Course
from grader.authoring.sources.markers import marker_in
from grader.errors import Refusal
from synthetic import write

MODULE = "def f(x):\n    # BEGIN SOLUTION\n    return 2 * x\n    # END SOLUTION\n"
TASK = 'from grader.authoring import *\ntask = Task(strata={"x is drawn": lambda rng: {"x": rng.normal()}}, draws=3)'
FOREIGN = [
    "y = 1  # SOLUTION",
    "y = 1 #SOLUTION, since it is small",
    "y = 1  # SOLUTION NO PROMPT",
    "# BEGIN SOLUTION NO PROMPT",
    "rng = 7  # SEED",
    '""" # BEGIN PROMPT',
    '""" # BEGIN TEST CONFIG',
    "### BEGIN HIDDEN TESTS",
    "### begin hidden tests",
    "### BEGIN HIDDEN TESTS for part b",
    "# HIDDEN",
    "## Hidden Test ##",
    "### HASHED AUTOTEST f(2)",
    "=== BEGIN MARK SCHEME ===",
    "# BEGIN QUESTION",
]


def notebook(source, metadata=None, indent=1, **whole):
    cells = [{"cell_type": "code", "metadata": metadata or {}, "source": source.splitlines(keepends=True)}]
    return json.dumps({"cells": cells, "metadata": whole}, indent=indent)


def assembled(folder, files, include=()):
    manifest = f"include = {list(include)}\n[tasks]\nf = 1\n"
    own = {"reference/mine.py": MODULE, "assignments/a/f/task.py": TASK, "assignments/a/assignment.toml": manifest}
    course = Course(write(folder, own | files))
    return assemble(course, course.assignments["a"], "secret")


@pytest.mark.parametrize("line", [*FOREIGN, "# BEGIN SOLUTION", "// BEGIN SOLUTION", "**SOLUTION:** It is 4."])
def test_a_marker_is_found_in_text_and_in_a_notebook(line):
    assert marker_in(f"x = 0\r\n  {line}\r\n") == (2, line)
    assert marker_in(notebook(f"x = 0\n{line}\n")) == (8, line)
    assert marker_in(notebook(f"x = 0\n{line}\n", indent=None)) == (1, line)


def test_ordinary_comments_are_no_markers():
    text = "h = 64  # hidden\n# seed\n# HIDDEN = 64\nSEED = 1\n# The solution\nx = 1  # type: ignore\n# Solution\n"
    assert marker_in(text) is None and marker_in(notebook(text)) is None and marker_in("") is None


def test_a_notebooks_metadata_marks_too():
    role = {"nbgrader": {"solution": True}}
    assert marker_in(notebook("4", role)) == (7, '"solution": true')
    assert marker_in(notebook("# YOUR CODE HERE\nraise NotImplementedError()", role)) is None
    assert marker_in(notebook("4", {"nbgrader": {"solution": False}})) is None
    assert marker_in(notebook("4", {"tags": ["otter_assign_solution_cell"]}))
    assert marker_in(notebook("4", otter={"tests": {"q1": {"cases": [{"hidden": True}]}}}))
    assert marker_in(notebook("4", otter={"tests": {"q1": {"cases": [{"hidden": False}]}}})) is None


@pytest.mark.parametrize("line", FOREIGN)
def test_a_module_with_another_tools_marker_is_refused(tmp_path, line):
    with pytest.raises(Refusal, match=r"mine\.py, line 5: .*`grade generate` as a master"):
        assembled(tmp_path, {"reference/mine.py": f"{MODULE}{line}\n"})


def test_a_marked_data_file_is_refused_only_if_it_is_handed_out(tmp_path):
    files = {
        "reference/short.ipynb": notebook("### BEGIN SOLUTION\n1\n### END SOLUTION"),
        "reference/notes.txt": "Part 1\ny = 2  # SOLUTION\n".encode("utf-16"),
        "reference/clean.csv": "seed,hidden\n1,64\n",
    }
    for name, line in [("short.ipynb", 7), ("notes.txt", 2)]:
        with pytest.raises(Refusal, match=f"{name}, line {line}: .* as a master"):
            assembled(tmp_path, files, [name])
    assert list(assembled(tmp_path, files, ["clean.csv"]).data) == ["clean.csv"]
