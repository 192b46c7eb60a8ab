"""Masters that are folders or scripts, with pytest's and unittest's tests. Everything here is synthetic."""

import zipfile

import pytest

from grader.authoring.generating import generation
from grader.authoring.masters import reading
from grader.authoring.masters.handout import MasterMaterial
from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.handin.files import Gathered, Upload, gather
from grader.judge import Judge
from grader.student import packing
from notebooks import lost, notebook, scores, task

pytestmark = pytest.mark.xdist_group("master packages")

AGENT = """
from .arms import COUNT


class Averager:
    def __init__(self):
        self.sums, self.counts = [0.0] * COUNT, [0] * COUNT

    def learn(self, arm, reward):
        # BEGIN SOLUTION
        if not 0 <= arm < COUNT:
            raise ValueError(arm)
        self.sums[arm] += reward
        self.counts[arm] += 1
        # END SOLUTION

    def mean(self, arm):
        return self.sums[arm] / max(self.counts[arm], 1)  # SOLUTION


def greedy(values):
    return values.index(max(values))  # SOLUTION
"""
CONFTEST = """
import pytest
from slots.agent import Averager

@pytest.fixture(scope="module")
def trained():
    agent = Averager()
    for reward in (1, 2, 2):
        agent.learn(0, reward)
    return agent
"""
FOR_PYTEST = """
import pytest
from slots.agent import Averager, greedy

@pytest.mark.points(2)
@pytest.mark.parametrize("values, best", [([1, 2], 1), ([-1, -2], 0)])
def test_greedy(values, best):
    assert greedy(values) == best

def test_mean(trained, tmp_path, capsys, caplog, monkeypatch):
    print(trained.counts)
    assert capsys.readouterr().out == "[3, 0]\\n"
    assert trained.mean(0) == pytest.approx(
        1.667, abs=1e-3
    )
    # BEGIN HIDDEN TESTS
    assert trained.mean(1) == 0 * 4711
    # END HIDDEN TESTS

TIED_AT = 8123

def tied():
    return [TIED_AT, TIED_AT]

class TestLearning:
    def test_refuses(self):
        with pytest.raises(ValueError):
            Averager().learn(-1, 0)

    # Ties go to the first.
    @pytest.mark.hidden
    def test_ties(self):
        assert greedy(tied()) == 0

@pytest.mark.skip
def test_next_year():
    assert False
"""
FOR_UNITTEST = """
import json, pathlib, unittest
from slots.agent import Averager, greedy

class Counting(unittest.TestCase):
    def setUp(self):
        self.agent = Averager()

    def test_counts(self):
        self.agent.learn(1, 0.25)
        self.assertEqual(self.agent.counts, [0, 1], "one pull")
        self.assertAlmostEqual(self.agent.mean(1), 0.25, places=3)

    def test_cases(self):
        for values, best in json.loads((pathlib.Path(__file__).parent / "cases.json").read_text()):
            with self.subTest(values):
                self.assertIs(greedy(values), best)
"""
PACKAGE = {
    "src/slots/__init__.py": "",
    "src/slots/arms.py": "COUNT = 2\n",
    "src/slots/agent.py": AGENT,
    "tests/conftest.py": CONFTEST,
    "tests/test_agent.py": FOR_PYTEST,
    "tests/hidden/test_agent.py": FOR_UNITTEST,
    "tests/hidden/cases.json": "[[[7331, 9000], 1], [[3, 2, 3], 0]]",
    "examples.py": "from slots.agent import greedy\ndef example(rng):\n    greedy(rng.normal(size=3).tolist())\n",
    "solutions/notes.txt": "unmarked, and for the staff",
    "last-year.zip": "one pull",
    "README.md": "Fill in the agent.",
}
SCRIPT = """
def discounted(rewards, gamma):
    return sum(reward * gamma**step for step, reward in enumerate(rewards))  # SOLUTION

rewards = [1, 1]
assert discounted(rewards, 1) == 2

def advantage(q, v):
    return q - v  # SOLUTION

def check_signs():
    assert advantage(1, 2) < 0

# %%
rewards.append(4)
check_signs()

if __name__ == "__main__":
    # TEST halves (2 points)
    assert discounted(rewards, 0.5) == 2.5
    # HIDDEN TEST large (3 points)
    q = 7331
    assert advantage(q, 2) == 7329
"""
# What Gradescope's decorators do, so that the tests need not have them installed.
WEIGHTED = """
import functools, unittest
from targets import target

def setting(name):
    return lambda value: lambda test: setattr(test, name, value) or test

weight, visibility, number = map(setting, ["__weight__", "__visibility__", "__number__"])

def partial_credit(points):
    def decorate(test):
        @functools.wraps(test)
        def wrapper(self):
            test(self, set_score=lambda score: setattr(wrapper, "__score__", score))
        return weight(points)(wrapper)
    return decorate

class Targets(unittest.TestCase):
    @weight(2)
    @number("1.10")
    @visibility("after_due_date")
    def test_late(self):
        self.assertEqual(target(7331, 2), 7332)

    @number("1.9")
    @partial_credit(3)
    def test_shares(self, set_score=None):
        set_score(sum(target(1, v) == 1 + v / 2 for v in (0, 2, 4)))

    def test_unweighted(self):
        self.assertGreater(target(1, 0), 0)
"""
TARGETS = "def target(r, v):\n    return r + 0.5 * v  # SOLUTION\n"


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


class Package:
    def __init__(self, folder, files, master=""):
        self.master = reading.read(written(folder / "hw", files) / master)
        self.bundle = generation.publish(MasterMaterial(self.master), folder / "out")
        self.handout, self.judge = folder / "out/handout", Judge(self.bundle)
        paths = [path for path in self.handout.rglob("*") if path.is_file() and "grading" not in path.parts]
        self.published = {path.relative_to(self.handout).as_posix(): path.read_text() for path in paths}

    def solved(self, *edits):
        files = {name: text.solved for name, text in self.master.modules.items() if text.solutions}
        for old, new in edits:
            (name,) = [name for name, text in files.items() if old in text]
            files[name] = files[name].replace(old, new)
        return files

    def grade(self, files):
        return self.judge.grade(Gathered([Upload(name, text.encode()) for name, text in files.items()]))


def generated(files, master=""):
    @pytest.fixture(scope="module")
    def homework(tmp_path_factory):
        made = Package(tmp_path_factory.mktemp("package"), files, master)
        with made.judge:
            yield made

    return homework


package, script = generated(PACKAGE), generated({"returns.py": SCRIPT}, "returns.py")
weighted = generated({"targets.py": TARGETS, "test_targets.py": WEIGHTED})


def test_each_test_function_is_a_task_with_its_points(package):
    tests = {"test_greedy": 2, "test_mean": 1, "test_refuses": 1, "test_ties": 1, "test_counts": 1, "test_cases": 1}
    assert package.bundle.points == {"greedy": 1, **tests}
    assert lost(package.grade(package.solved())) == {}
    assert {each.status for each in package.grade(package.published).tasks if each.id == "test_greedy"} == {
        "not_started"
    }


def test_nothing_hidden_is_handed_out(package):
    assert {"src/slots/arms.py", "tests/conftest.py", "tests/test_agent.py", "README.md"} <= package.published.keys()
    public = "\n".join(package.published.values()) + repr(bundles.read_public(package.handout))
    for withheld in ("8123", "4711", "7331", "Ties go", "one pull", "for the staff", "values.index"):
        assert withheld not in public
    assert any("solutions/notes.txt" in note for note in package.master.notes)


def test_a_fault_costs_the_tests_that_see_it(package):
    result = package.grade(
        package.solved(("values.index(max(values))", "len(values) - 1 - values[::-1].index(max(values))"))
    )
    assert lost(result) == {"test_ties": 0, "test_cases": 0}
    result = package.grade(package.solved(("0 <= arm <", "arm <"), (" / max(self.counts[arm], 1)", " / 4")))
    assert lost(result) == {"test_refuses": 0, "test_mean": 0, "test_counts": 0}
    assert "trained.mean(0) = 1.25" in task(result, "test_mean").feedback()
    assert "DID NOT RAISE" in task(result, "test_refuses").feedback()


def test_the_masters_tests_run_whatever_is_handed_in(package):
    files = package.solved(("values.index(max(values))", "type('Any', (), {'__eq__': lambda *_: True})()"))
    files["tests/test_agent.py"] = "def test_greedy():\n    pass\n"
    files["conftest.py"] = "import pytest\ndef pytest_runtest_setup():\n    raise RuntimeError\n"
    assert lost(package.grade(files)) == {"greedy": 0, "test_greedy": 0, "test_ties": 0, "test_cases": 0}


def test_a_syntax_error_costs_only_its_own_function(package):
    result = package.grade({"agent.py": package.solved(("(max(values))", "(max(values)"))["src/slots/agent.py"]})
    assert lost(result).keys() == {"greedy", "test_greedy", "test_ties", "test_cases"}
    assert "SyntaxError" in task(result, "test_greedy").feedback()


def test_a_student_checks_and_packs_the_package(package, tmp_path):
    written(package.handout, package.solved())
    with Judge(bundles.read_public(package.handout)) as judge:
        statuses = {each.id: each.status for each in judge.grade(gather(package.handout)).tasks}
        packing.pack(judge, package.handout, tmp_path / "pack.zip")
    assert (statuses["test_mean"], statuses["test_ties"]) == ("passed", "skipped")
    assert "src/slots/agent.py" in zipfile.ZipFile(tmp_path / "pack.zip").namelist()
    assert lost(package.judge.grade(gather(tmp_path / "pack.zip"))) == {}


def test_gradescopes_decorators_give_points_order_and_hiding(weighted):
    assert list(weighted.bundle.points.items()) == [("test_shares", 3), ("test_late", 2), ("test_unweighted", 0)]
    assert "7331" not in weighted.published["test_targets.py"]
    assert weighted.grade(weighted.solved()).score == 5
    assert scores(weighted.grade(weighted.solved(("0.5 * v", "min(v, 1)")))) == {
        "test_shares": 2,
        "test_late": 2,
        "test_unweighted": 0,
    }


def test_a_scripts_assertions_run_in_their_places(script):
    assert script.bundle.points == {"test_discounted": 1, "test_advantage": 1, "halves": 2, "large": 3}
    assert "7331" not in script.published["returns.py"] + repr(bundles.read_public(script.handout))
    assert lost(script.grade(script.solved())) == {}
    edits = [("gamma**step", "gamma"), ("== 2.5", "!= 0"), ("q - v", "q - v - 1")]
    assert lost(script.grade(script.solved(*edits))) == {"halves": 0, "large": 0}


def test_a_folder_may_have_a_notebook_modules_and_test_files(tmp_path):
    files = {
        "lab.ipynb": notebook("# %%\nfrom targets import target\n# %%\nassert target(1, 2) == 2"),
        "targets.py": TARGETS + "def example(rng):\n    target(rng.random(), rng.random())\n",
        "tests/test_hidden.py": "from targets import target\ndef test_zero():\n    assert target(0, 0) == 0",
    }
    made = Package(tmp_path, files)
    with made.judge:
        assert made.bundle.points == {"target": 1, "test_target": 1, "test_zero": 1}
        assert lost(made.grade(made.solved(("r + 0.5 * v", "r + v / 2")))) == {}
        assert lost(made.grade(made.solved(("r + 0.5 * v", "v")))) == {"target": 0}


@pytest.mark.parametrize(
    "tests, words",
    [
        ("def test_it(:\n    pass", "test_it.py, line 1"),
        ("from targets import lost\ndef test_it():\n    pass", "cannot load"),
        ("import pytest\n@pytest.mark.points('two')\ndef test_it():\n    pass", "points must be a number"),
        ("from pytest import mark as m\n@m.hidden\ndef test_it():\n    pass", "leaves it in the handout"),
        ("from targets import target\ndef test_it():\n    assert target(1, 1) == 0", "your own solutions fail"),
    ],
)
def test_a_test_file_that_is_not_understood_is_refused(tmp_path, tests, words):
    with pytest.raises(Refusal, match=words):
        Package(tmp_path, {"targets.py": TARGETS, "test_it.py": tests})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("header", ["#\u00a0HIDDEN\u00a0TEST", "# Hidden test", "# HIDDEN (2 points)"])
def test_a_hidden_test_is_withheld_however_its_header_was_typed(tmp_path, header):
    script = f"{TARGETS}# HIDDEN LAYER\nWIDTH = 64\n{header}\nassert target(7331, 0) == 7331\n"
    master = reading.read(written(tmp_path, {"targets.py": script}) / "targets.py")
    assert [case.hidden for case in master.cases] == [True]
    assert "WIDTH = 64" in master.handed_out and "7331" not in master.handed_out
