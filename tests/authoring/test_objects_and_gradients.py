"""Rules that subclass one another, build their own networks, go backward themselves, or return dictionaries."""

import pytest

from grader.authoring.bundling.assembly import assemble
from grader.authoring.sources.course import Course
from grader.errors import Refusal
from grader.handin.reading import of_sources
from grader.judge import Judge
from grader.judge.options import Options
from grader.judge.rules.agreement import agree
from grader.worker.plain import plain
from support import task
from synthetic import write

IMPORTS = "import torch\nfrom torch import nn\n"
REFERENCE = '''
class Tally:
    def __init__(self):
        # BEGIN SOLUTION
        self.total = 0
        # END SOLUTION

    def add(self, reward):
        # BEGIN SOLUTION
        self.total += reward
        return self.total
        # END SOLUTION


class Bonus(Tally):
    def add(self, reward):
        # BEGIN SOLUTION
        return super().add(reward + 1)
        # END SOLUTION


class Dueling(nn.Module):
    def __init__(self, width):
        # BEGIN SOLUTION
        super().__init__()
        self.value, self.advantages = nn.Linear(width, 1), nn.Linear(width, 3)
        # END SOLUTION

    def forward(self, states):
        # BEGIN SOLUTION
        return self.value(states) + self.advantages(states)
        # END SOLUTION


class Noisy(nn.Linear):
    def forward(self, states):
        # BEGIN SOLUTION
        return super().forward(states) + torch.randn(1)
        # END SOLUTION


def go_backward(network, states):
    """Go backward from the mean square of the outputs, and return that loss."""
    # BEGIN SOLUTION
    loss = network(states).square().mean()
    loss.backward()
    return loss.detach()
    # END SOLUTION


def slope(network, states):
    """Return the gradient of the outputs' sum with respect to the weight."""
    # BEGIN SOLUTION
    network(states).sum().backward()
    return network.weight.grad.clone()
    # END SOLUTION


def loss_of(network, states):
    # BEGIN SOLUTION
    return network(states).square().mean()
    # END SOLUTION
'''
ADDING = "dict(steps=[call('add', each) for each in halves(rng, 3)])"
FORWARD = "steps=[call('forward', tensor(halves(rng, 2, 4)))]"
NETWORK = (
    "dict(network=layers(('Linear', 2, 1), bare=True, seed=int(rng.integers(99))), states=tensor(halves(rng, 3, 2)))"
)
CASES = {"Tally": ADDING, "Bonus": ADDING, "Dueling": f"dict(width=4, {FORWARD})"}
CASES |= dict.fromkeys(["go_backward", "slope", "loss_of"], NETWORK)


def bundle_of(folder, cases):
    files = {
        "course.toml": "standalone = true",
        "reference/rules.py": IMPORTS + REFERENCE,
        "assignments/a/assignment.toml": "[tasks]\n" + "".join(f"{name} = 10\n" for name in cases),
    }
    for name, case in cases.items():
        files[f"assignments/a/{name}/task.py"] = (
            f"from grader.authoring import *\ntask = Task({{'all is usual': lambda rng: {case}}}, draws=4)"
        )
    course = Course(write(folder, files))
    return assemble(course, course.assignments["a"], "a secret")


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    with Judge(bundle_of(tmp_path_factory.mktemp("course"), CASES)) as judge:
        yield lambda source, *tasks: task(
            judge.grade(of_sources({"work": IMPORTS + source}), Options(tasks)), tasks[-1]
        )


WRONG_PARENT = """
class Tally:
    STEP = 1
    def __init__(self): self.total = 5
    def add(self, reward): return reward
    def raised(self, reward): return reward + self.STEP
"""


@pytest.mark.parametrize(
    ("child", "score"),
    [
        ("class Bonus(Tally):\n def add(self, reward): return super().add(reward + 1)", 10),
        ("class Bonus(Tally):\n def add(self, reward): return Tally.add(self, self.raised(reward))", 10),
        ("class Half(Tally): pass\nclass Bonus(Half):\n def add(self, reward): return super().add(reward + 1)", 10),
        ("class Bonus(Tally):\n def add(self, reward): return super().add(reward) + 1", 0),
    ],
)
def test_a_subclass_answers_only_for_its_own_fault(graded, child, score):
    outcome = graded(WRONG_PARENT + child, "Tally", "Bonus")
    assert outcome.score == score, outcome.feedback()


@pytest.mark.parametrize(("sign", "score"), [("+", 10), ("-", 0)])
def test_layers_may_have_other_names_and_be_built_in_another_order(graded, sign, score):
    source = f"""
class Dueling(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.a = nn.Sequential(nn.Linear(width, 3))
        self.v = nn.Linear(width, 1)
    def forward(self, states): return self.v(states) {sign} self.a(states)
"""
    assert graded(source, "Dueling").score == score


def test_a_method_that_draws_at_random_is_still_refused(tmp_path):
    with pytest.raises(Refusal, match="different answers to one input"):
        bundle_of(tmp_path, {"Noisy": f"dict(in_features=4, out_features=1, {FORWARD})"})


LOSS = "loss = network(states).pow(2).mean()"


@pytest.mark.parametrize(
    ("name", "body", "score", "mistake"),
    [
        ("go_backward", f"{LOSS}; loss.backward(); return loss", 10, None),
        ("go_backward", f"{LOSS}; loss.backward(retain_graph=True); return loss", 10, None),
        ("go_backward", f"{LOSS}; return loss.detach()", 0, "gradient_not_stored"),
        ("go_backward", f"{LOSS}; (-loss).backward(); return loss", 0, None),
        ("slope", "return torch.autograd.grad(network(states).sum(), network.weight)[0]", 10, None),
        ("slope", "network(states).sum().backward(); return network.weight.grad", 10, None),
        ("loss_of", f"{LOSS}; loss.backward(); return loss", 5, "backward_called"),
    ],
)
def test_a_stored_gradient_is_compared_where_it_is_the_task(graded, name, body, score, mistake):
    outcome = graded(f"def {name}(network, states): {body}", name)
    assert (outcome.score, outcome.mistake) == (score, mistake), outcome.feedback()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ((3, 1), (3.0, True)),
        (0, -0.0),
        (((1, "a"), None), ((True, "a"), None)),
        (frozenset([0, 8]), frozenset([8.0, False])),
        (1, "1"),
        (1, 1.5),
        ((1, 2), (2, 1)),
        (2**60 + 1, float(2**60)),
    ],
)
def test_keys_are_equal_where_python_says_so(ours, theirs):
    assert agree(plain({ours: 2}), plain({theirs: 2})) == agree(plain({ours}), plain({theirs})) == (ours == theirs)
    assert not agree(plain({ours: 2}), plain({theirs: 3}))


@pytest.mark.parametrize("rows", [[(0.5, 1, True), (1, 2, False)], [(1, True)], [(True,), (False,)], [(), ()]])
def test_a_table_of_tuples_is_copied_as_one_of_lists_is(rows):
    assert plain(rows) == plain([list(row) for row in rows])
