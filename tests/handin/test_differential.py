"""For generated programs, the function that is graded is the one that plain Python binds."""

import json
import random
import sys
import textwrap

import pytest

from grader.authoring.bundling.assembly import assemble
from grader.authoring.sources.course import Course
from grader.judge import Judge
from support import run
from synthetic import ROOT, notebook, write

PROGRAMS = 60
START = """import contextlib, functools, helper
k, table = 1, {"k": 2}
class Box:
    k = 3
    def get(self): return self.k
box = Box()
def set_k(value):
    global k
    k = value
def attach(function):
    setattr(Box, function.__name__, function)
def scaled(x): return k * x"""
HELPER = "k = 4\ndef get(): return k\ndef set_k(value):\n    global k\n    k = value\ndef other(x): return k * x + 1\n"
VALUES = ["k", "table['k']", "box.get()", "Box.k", "helper.get()", "helper.k", "scaled(1)", "{n}"]
SIMPLE = [
    "k = {value}",
    "k += {n}",
    "set_k({value})",
    "table['k'] = {value}",
    "table.update(k={value})",
    "box.k = {value}",
    "setattr(Box, 'k', {value})",
    "helper.set_k({value})",
    "globals()['k'] = {value}",
    "exec('k = {n}')",
    "k, table['k'] = table['k'], k",
    "print(k := {value})",
    "from helper import *",
    "from helper import k",
    "from helper import other as scaled",
    "@attach\ndef get(self): return self.k + {n}",
    "def scaled(x): return {live} * x",
    "def scaled(x, factor={value}): return factor * x",
    "scaled = lambda x: {live} * x + {n}",
    "scaled = functools.partial(lambda a, x: a * x, {value})",
    "scaled = (lambda inner: lambda x: inner(x) + {n})(scaled)",
    "@functools.cache\ndef scaled(x): return {live} - x",
]
COMPOUND = [
    "if {value} % 2:\n{block}\nelse:\n{other}",
    "if __name__ == '__main__':\n{block}",
    "for _ in range(2):\n{block}",
    "try:\n{block}\n    import not_installed\n{other}\nexcept ImportError:\n    k += 1",
    "try:\n{block}\nfinally:\n{other}",
    "with contextlib.suppress(KeyError):\n{block}\n    table['absent']\n{other}",
]
# Python itself never sees these: they must change nothing.
NOISE = ["while True: k += 1", "undefined_name", "k = int(input())", "for k in range(5): 1 / (k - 3)", "print 'old'"]


def statement(rng, depth=0):
    fields = {"n": rng.randint(2, 9)}
    fields["value"] = rng.choice(VALUES).format(**fields)
    fields["live"] = rng.choice([each for each in VALUES if "scaled" not in each]).format(**fields)
    if depth == 2 or rng.random() < 0.7:
        return rng.choice(SIMPLE).format(**fields)
    for name in ("block", "other"):
        fields[name] = textwrap.indent("\n".join(statement(rng, depth + 1) for _ in range(rng.randint(1, 2))), "    ")
    return rng.choice(COMPOUND).format(**fields)


def value_in_plain_python(folder, statements):
    write(folder, {"helper.py": HELPER, "a.py": "\n".join([*statements, "print(scaled(3))"])})
    return json.loads(run(sys.executable, "-S", "a.py", cwd=folder).stdout.split()[-1])


@pytest.fixture(scope="module")
def judge():
    course = Course(ROOT / "tests/data/arithmetic")
    with Judge(assemble(course, course.assignments["sums"], "a secret")) as judge:
        yield judge


@pytest.mark.xdist_group("differential")
@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_the_graded_function_is_pythons(judge, tmp_path, seed):
    rng = random.Random(seed)
    statements = [START, *(statement(rng) for _ in range(8))]
    pythons = value_in_plain_python(tmp_path / "plain", statements)
    for _ in range(rng.randint(0, 2)):
        statements.insert(rng.randint(1, len(statements)), rng.choice(NOISE))
    # The right answer if, and only if, the loader's function gives what Python's gave.
    statements.append(f"scaled = (lambda bound: lambda x: 7 * x + (bound(3) != {pythons}))(scaled)")
    program = {"a.ipynb": notebook(*statements)} if seed % 2 else {"a.py": "\n".join(statements)}
    result = judge.grade(write(tmp_path / "work", program | {"helper.py": HELPER}))
    assert result.score == 10, "\n".join([*statements, result.tasks[0].feedback()])
