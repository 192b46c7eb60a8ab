"""Homework as instructors write it: one small course with a task of each kind, and synthetic answers to it."""

import pytest

from grader.authoring.generating.generation import generate
from grader.authoring.sources.course import Course
from grader.authoring.verifying import verification
from grader.formats import bundle as bundles
from grader.handin.reading import of_sources
from grader.judge import Judge
from grader.judge.options import Options
from support import task
from synthetic import write

REFERENCE = '''
from pathlib import Path

import numpy as np

from .rates import DEFAULT

PRIZES = [float(word) for word in (Path(__file__).parent / "prizes.txt").read_text().split()]


def returns(rewards, *, gamma):
    """The discounted return from each step."""
    # BEGIN SOLUTION
    found = [0.0]
    for reward in reversed(rewards):
        found.append(reward + gamma * found[-1])
    return np.array(found[:0:-1])
    # END SOLUTION


def first_visits(episodes, gamma):
    """{state: mean return after its first visit}. An episode is a list of (state, reward)."""
    # BEGIN SOLUTION
    seen = {}
    for episode in episodes:
        following = returns([reward for _, reward in episode], gamma=gamma)
        for state, value in dict(reversed(list(zip([state for state, _ in episode], following)))).items():
            seen.setdefault(state, []).append(value)
    return {state: sum(values) / len(values) for state, values in seen.items()}
    # END SOLUTION


def update(q, state, action, target):
    """Move q[state][action] toward the target at the default rate, and return the error. q is a defaultdict."""
    # BEGIN SOLUTION
    error = target - q[state][action]
    q[state][action] += DEFAULT * error
    return error
    # END SOLUTION


def prize(arm):
    """The arm's prize, from prizes.txt."""
    # BEGIN SOLUTION
    return PRIZES[arm]
    # END SOLUTION


def a_pair(numbers, total):
    """Any two different places whose numbers add up to the total."""
    # BEGIN SOLUTION
    return next((i, j) for i in range(len(numbers)) for j in range(i) if numbers[i] + numbers[j] == total)
    # END SOLUTION


def solve(matrix: np.ndarray, vector: np.ndarray):
    """x with matrix @ x = vector, for a diagonal matrix, without NumPy's solver."""
    # BEGIN SOLUTION
    return vector / np.diag(matrix)
    # END SOLUTION


class Average:
    def __init__(self, start):
        self.value, self.count = start, 0

    def add(self, number):
        # BEGIN SOLUTION
        self.count += 1
        self.value += (number - self.value) / self.count
        # END SOLUTION

    def estimate(self):
        # BEGIN SOLUTION
        return self.value
        # END SOLUTION


class FromZero(Average):
    def __init__(self):
        super().__init__(0)
'''
HEADER = """
from collections import defaultdict
import numpy as np
from grader.authoring import Task, call, halves, read
from lab.homework import Average
"""
TASKS = {
    "returns": """
def draw(rng):
    return {"rewards": halves(rng, 3).tolist(), "gamma": rng.choice([0.3, 0.9])}
task = Task(strata={"the episode is short": draw}, draws=10)
""",
    "first_visits": """
def draw(rng):
    lengths = rng.integers(1, 6, 2)
    return {"episodes": [[((0, rng.integers(2)), each) for each in halves(rng, n)] for n in lengths], "gamma": 0.9}
task = Task(strata={"episodes differ in length": draw}, draws=10)
""",
    "update": """
def draw(rng):
    q = defaultdict(lambda: np.zeros(2), {"a": halves(rng, 2)})
    return {"q": q, "state": rng.choice(["a", "b"]), "action": rng.integers(2), "target": halves(rng, 1)[0]}
task = Task(strata={"the state may be new": draw}, draws=10, changes=["q"], returns=["error"])
""",
    "prize": 'task = Task(strata={"any arm is pulled": lambda rng: {"arm": rng.integers(3)}}, draws=10)',
    "a_pair": """
def draw(rng):
    return {"numbers": rng.permutation(6).tolist(), "total": 5}
task = Task(strata={"several pairs will do": draw}, draws=10)
task.wrong("same_place", "You use one place twice.", lambda numbers, total: (0, 0))
""",
    "solve": """
def draw(rng):
    return {"matrix": np.diag(halves(rng, 2)).tolist(), "vector": halves(rng, 2).tolist()}
forbid = ["numpy.linalg.solve", "numpy.ndarray.dot", "builtins.sorted", "statistics"]
task = Task(strata={"it is diagonal": draw}, draws=10, forbid=forbid)
""",
    "Average": '''
def draw(rng):
    steps = [call("estimate"), *(call("add", each) for each in halves(rng, 3)), call("estimate"), read("count")]
    return {"start": halves(rng, 1)[0], "steps": steps}
task = Task(strata={"three numbers are added": draw}, draws=10)

@task.mistake
class last_only(Average):
    """You keep only the last number."""
    def add(self, number):
        self.value, self.count = number, self.count + 1
''',
}
CHECKS = '''
def adds_up(pair, numbers, total):
    first, second = pair
    assert first != second, "The two places are the same."
    return numbers[first] + numbers[second] == total

def test_pair(answer):
    """It returns a pair that adds up."""
    answer.satisfies(adds_up)
'''
RETURNS = "def returns(rewards, *, gamma):\n    return [sum(r * {} ** n for n, r in enumerate(rewards[t:])) for t in range(len(rewards))]\n"  # noqa: E501
FIRST_VISITS = """
def first_visits(episodes, gamma):
    found = defaultdict(list)
    for episode in episodes:
        states, rewards = zip(*episode)
        for state in set(states):
            found[state].append(returns(list(rewards), gamma=gamma)[states.index(state)])
    return {state: np.%s(values) for state, values in found.items()}
"""
IMPORTS = "from collections import defaultdict\nfrom pathlib import Path\nimport numpy as np\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {
        "reference/lab/__init__.py": "",
        "reference/lab/rates.py": "DEFAULT = 0.25\n",
        "reference/lab/homework.py": REFERENCE,
        "reference/lab/prizes.txt": "1.5 7 -2\n",
        "reference/lab/marking_notes.txt": "private",
        "assignments/one/assignment.toml": "[tasks]\n" + "".join(f"{name} = 10\n" for name in TASKS),
        "assignments/one/a_pair/checks.py": CHECKS,
    }
    files |= {f"assignments/one/{name}/task.py": HEADER + text for name, text in TASKS.items()}
    folder = write(tmp_path_factory.mktemp("course"), files)
    course = Course(folder)
    generate(course, course.assignments["one"], folder / "out")
    return folder


@pytest.fixture(scope="module")
def autograder(folder):
    with Judge.for_the_record(bundles.read(folder / "out/autograder/bundle.json"), [folder]) as judge:
        yield judge


@pytest.fixture(scope="module")
def students_judge(folder):
    with Judge(bundles.read_public(folder / "out/handout")) as judge:
        yield judge


def graded(judge, name, source, *others):
    return task(judge.grade(of_sources({"work": IMPORTS + source}), Options((*others, name))), name)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("returns", RETURNS.format("gamma")),
        ("first_visits", RETURNS.format("gamma") + FIRST_VISITS % "mean"),
        ("update", "def update(q, s, a, y):\n q['unseen']\n e = y - q[s][a]\n q[s][a] += e / 4\n return np.float32(e)"),
        ("prize", "def prize(arm): return np.loadtxt(Path(__file__).parent / 'prizes.txt')[arm]"),
        ("prize", "from lab.homework import PRIZES\ndef prize(arm): return PRIZES[arm]"),
        (
            "Average",
            "from lab.homework import FromZero\nclass Average:\n def __init__(s, start): s.start, s.all = start, []\n"
            " def add(s, x): s.all.append(x)\n def estimate(s): return np.mean(s.all or s.start + FromZero().start)\n"
            " count = property(lambda s: len(s.all))",
        ),
        ("a_pair", "def a_pair(numbers, total): return [numbers.index(0), numbers.index(5)]"),
        ("solve", "np.linalg.solve([[1]], [1])\ndef solve(m, v): return np.linalg.inv(m) @ v"),
        (
            "Average",
            "class Average:\n def __init__(s, start): s.start, s.all = start, []\n"
            " def add(s, x):\n  s.all.append(x)\n  return s\n"
            " def estimate(s): return np.mean(s.all or s.start)\n count = property(lambda s: len(s.all))",
        ),
    ],
)
def test_a_right_answer_in_another_style_passes(autograder, name, source):
    outcome = graded(autograder, name, source)
    assert outcome.score == 10, outcome.feedback()


@pytest.mark.parametrize(
    ("name", "source", "mistake", "said"),
    [
        ("first_visits", RETURNS.format("gamma") + FIRST_VISITS % "sum", None, "at [(0, "),
        ("update", "def update(q, s, a, y): return y - q[s][a]", None, "= defaultdict("),
        ("update", "def update(q, s, a, y): q[s][a] += (y - q[s][a]) / 4", "returns_none", "result: error"),
        ("a_pair", "def a_pair(numbers, total): return 0, 0", "same_place", "The two places are the same."),
        ("a_pair", "def a_pair(numbers, total): return 0, 1", None, "does not have the property"),
        ("a_pair", "def a_pair(numbers, total): return 70, 'x'", None, "not of the form"),
        ("a_pair", "def a_pair(numbers, total): print(1)", "returns_none", "your result = None"),
        (
            "Average",
            "class Average:\n def __init__(s, start): s.v, s.count = start, 0\n"
            " def add(s, x): s.v, s.count = x, s.count + 1\n def estimate(s): return s.v",
            "last_only",
            "step 5: .estimate()\n\nresult: step 5",
        ),
    ],
)
def test_a_wrong_answer_fails_and_is_shown_why(autograder, name, source, mistake, said):
    outcome = graded(autograder, name, source)
    assert (outcome.score, outcome.mistake) == (0, mistake) and said in outcome.feedback(), outcome.feedback()


def test_changing_a_list_that_should_only_be_read_costs_half(autograder):
    source = RETURNS.format("gamma").replace("return [", "found = [") + "    rewards.reverse()\n    return found"
    outcome = graded(autograder, "returns", source)
    assert (outcome.score, outcome.mistake) == (5, "changes_argument")


@pytest.mark.parametrize(
    "source",
    [
        "def solve(m, v): return np.linalg.solve(m, v)",
        "from numpy.linalg import solve as s\ndef solve(m, v, s=s): return s(m, v)",
        "def solve(m, v): return getattr(np.linalg, 'sol' + 've')(m, v)",
        "def solve(m, v): return np.linalg.tensorsolve(m, v)",
        "def solve(m, v):\n try: np.linalg.solve(m, v)\n except: pass\n return v / np.diag(m)",
        "def solve(m, v): return np.linalg.inv(m).dot(v)",
        "order = sorted\ndef solve(m, v): return v[order([1, 0])] / np.diag(m)",
        "from statistics import fmean\ndef solve(m, v): return fmean([1]) * v / np.diag(m)",
        "def solve(m, v):\n import statistics\n return statistics.fmean([1]) * v / np.diag(m)",
    ],
)
def test_a_forbidden_call_fails_under_any_name(autograder, source):
    outcome = graded(autograder, "solve", source)
    assert (outcome.score, outcome.mistake) == (0, "forbidden_call"), outcome.feedback()
    assert "this task does not allow" in outcome.feedback()


@pytest.mark.parametrize("helper", [RETURNS.format(0.5), "def returns(:", ""], ids=["wrong", "broken", "missing"])
def test_one_error_does_not_cost_twice(autograder, students_judge, helper):
    source = FIRST_VISITS % "mean" + helper
    assert graded(autograder, "first_visits", source, "returns").score == 10
    waiting = graded(students_judge, "first_visits", source, "returns")
    assert waiting.status == "blocked" and waiting.message.startswith("needs returns")


def test_a_lent_helper_forgives_no_other_error_and_shows_nothing_of_itself(autograder):
    noisy = (FIRST_VISITS % "sum").replace("    return {", "    print('PRINTED', returns)\n    return {")
    outcome = graded(autograder, "first_visits", RETURNS.format(0.5) + noisy, "returns")
    assert outcome.score == 0 and "the reference's returns" in outcome.feedback()
    assert not any("PRINTED" in check.message for check in outcome.checks)


def test_an_answer_that_does_not_call_the_failed_helper_is_judged_as_usual(students_judge):
    outcome = graded(students_judge, "first_visits", "def first_visits(e, g): return {1: 2}", "returns")
    assert outcome.status == "failed" and "expected" in outcome.feedback()


def test_the_handout_has_the_package_and_only_the_data_that_it_names(folder):
    names = {path.name for path in (folder / "out/handout/lab").iterdir()}
    assert names == {"__init__.py", "homework.py", "rates.py", "prizes.txt"}
    assert not any(rule.helpers for rule in bundles.read_public(folder / "out/handout").rules)


def test_the_solved_notebook_gets_full_marks(autograder, folder):
    assert autograder.grade(folder / "out/autograder/one-solved.ipynb").score == 70


def test_a_mistake_may_subclass_the_reference(folder):
    write(folder, {"class.toml": "[tasks]\nAverage = 1"})
    findings = verification.verify(*verification.assignments(str(folder / "class.toml"))[0], True, lambda *_: None, 2)
    assert [finding.text for finding in findings if not finding.ok] == []
