"""Holes that examples decide. The master and the answers are synthetic."""

import nbformat
import pytest

from notebooks import Generated, lost, scores, task

MASTER = """
# %% markdown
# Q-learning
Work out `horizon` too.
# %%
import numpy as np
import torch
from torch import nn

GAMMA = 0.9
# %%
horizon = 1 / (1 - GAMMA)  # SOLUTION (2 points)
# %%
class Agent:
    def __init__(self, q, alpha, epsilon, rng):
        self.q, self.alpha, self.epsilon, self.rng, self.gamma = q, alpha, epsilon, rng, GAMMA

    def value(self, state):
        # BEGIN SOLUTION (3 points)
        return self.q[state].max()
        # END SOLUTION

    def update(self, state, action, reward, next_state, done):
        # BEGIN SOLUTION (4 points)
        target = reward + self.gamma * self.value(next_state) * (1 - done)
        self.q[state, action] += self.alpha * (target - self.q[state, action])
        # END SOLUTION

    def act(self, state):
        # BEGIN SOLUTION
        if self.rng.random() < self.epsilon:
            return self.rng.integers(self.q.shape[1])
        return self.q[state].argmax()
        # END SOLUTION


class Cautious(Agent):
    def value(self, state):
        # BEGIN SOLUTION
        return (super().value(state) + self.q[state].mean()) / 2
        # END SOLUTION
# %%
def example_agent(rng):
    for kind in (Agent, Cautious):
        agent = kind(rng.normal(size=(3, 4)), rng.uniform(0.1, 0.9), 0.6, rng)
        agent.value(0)
        agent.update(0, rng.integers(4), rng.normal(), 1, rng.random() < 0.4)
    action = agent.act(2)
    agent.update(2, action, 1.0, 0, False)
# %%
class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        # BEGIN SOLUTION
        self.body = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1))
        # END SOLUTION

    def forward(self, states):
        # BEGIN SOLUTION
        return self.body(states).squeeze(1)
        # END SOLUTION


def td_loss(net, states, rewards, next_states):
    # BEGIN SOLUTION (2 points)
    targets = rewards + GAMMA * net(next_states).detach()
    return ((net(states) - targets) ** 2).mean()
    # END SOLUTION


def descend(net, optimiser, batch):
    # BEGIN SOLUTION
    optimiser.zero_grad()
    td_loss(net, *batch).backward()
    optimiser.step()
    # END SOLUTION
# %%
def example_critic(rng, runs=6):
    net, batch = Critic(), (torch.randn(4, 3), torch.randn(4), torch.randn(4, 3))
    net(batch[0])
    td_loss(net, *batch).backward()
    descend(net, torch.optim.Adam(net.parameters(), 0.01), batch)
"""
CRITIC = "Critic.__init__-forward"
WRONG_VALUE = ("return self.q[state].max()", "return self.q[state].min()")
WRONG_UPDATE = (" * (1 - done)", "")


@pytest.fixture(scope="module")
def homework(tmp_path_factory):
    with Generated(tmp_path_factory.mktemp("examples"), MASTER) as generated:
        yield generated


pytestmark = pytest.mark.xdist_group("master examples")


def test_each_hole_has_its_own_points(homework):
    assert homework.bundle.points == {
        "horizon": 2, "Agent.value": 3, "Agent.update": 4, "Agent.act": 1, "Cautious.value": 1,
        CRITIC: 2, "td_loss": 2, "descend": 1,
    }  # fmt: skip
    assert "share self.body" in homework.master.notes[0]


def test_the_handout_has_no_solution_and_earns_nothing(homework):
    assert "1 / (1 - GAMMA)" not in homework.published and "net(next_states)" not in homework.published
    result = homework.grade(homework.handout, public=True)
    assert {each.status for each in result.tasks} == {"not_started"}
    assert homework.grade(homework.handout).score == 0


@pytest.mark.parametrize("public", [False, True])
def test_answers_in_another_style_pass(homework, public):
    handin = homework.solved(
        ("self.rng.random() < self.epsilon", "np.random.uniform() > 1 - self.epsilon"),
        ("self.rng.integers(self.q.shape[1])", "int(np.random.choice(4))"),
        ("self.value(next_state) * (1 - done)", "(0 if done else float(self.value(next_state)))"),
        (
            "self.body = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 1))",
            "self.out = nn.Linear(5, 1); self.first = nn.Linear(3, 5)",
        ),
        ("self.body(states).squeeze(1)", "self.out(self.first(states).tanh())[:, 0]"),
        ("    optimiser.step()", "    optimiser.step()\n    optimiser.zero_grad()\n    return 'done'"),
    )
    handin.cells.append(nbformat.v4.new_code_cell("np = None\nGAMMA = 0.5\nimport numpy as np\nwhile True:\n    n = 1"))
    assert lost(homework.grade(handin, public)) == {}


@pytest.mark.parametrize(
    "edit, points, mistake",
    [
        (WRONG_VALUE, {"Agent.value": 0}, "wrong_name"),
        (WRONG_UPDATE, {"Agent.update": 0}, "termination_ignored"),
        (("(target - self.q", "(target + self.q"), {"Agent.update": 0}, "one_sign_flipped"),
        (("return self.q[state].max()", "return self.q[state].maximum()"), {"Agent.value": 0}, None),
        (("self.rng.random() < self.epsilon", "self.rng.random() > self.epsilon"), {"Agent.act": 0}, None),
        (("return self.q[state].argmax()", "return self.q[state].argmax()[None]"), {"Agent.act": 0}, None),
        (("1 / (1 - GAMMA)", "1 - GAMMA"), {"horizon": 0}, None),
        (("nn.Tanh()", "nn.ReLU()"), {CRITIC: 0}, None),
        ((".detach()", ""), {"td_loss": 1}, "detach_missing"),
        (("    optimiser.zero_grad()\n", ""), {"descend": 0}, "gradients_not_cleared"),
    ],
)
def test_one_fault_costs_once(homework, edit, points, mistake):
    result = homework.grade(homework.solved(edit))
    assert lost(result) == points
    assert task(result, *points).mistake == mistake


def test_a_fault_behind_another_is_found_with_a_lent_answer_and_shows_nothing_of_it(homework):
    result = homework.grade(homework.solved(WRONG_VALUE, (" * (1 - done)", "; print('seen')")))
    assert lost(result) == {"Agent.value": 0, "Agent.update": 0}
    feedback = task(result, "Agent.update").feedback()
    assert "even with a right Agent.value" in feedback and "seen" not in feedback


def test_in_public_a_hole_waits_for_the_one_that_it_calls(homework):
    result = homework.grade(homework.solved(WRONG_VALUE), public=True)
    assert task(result, "Agent.value").status == "failed"
    assert task(result, "Agent.update").status == "blocked"
    assert scores(result)["td_loss"] == 2


def test_feedback_has_the_real_arguments_and_the_place(homework):
    failed = task(homework.grade(homework.solved(WRONG_UPDATE), public=True), "Agent.update")
    assert (failed.file, failed.cell, failed.line) == ("hw.ipynb", 6, 10)
    for words in ("example_agent called Agent.update with:", "self.q ", "done ", "self.q after the call", "expected"):
        assert words in failed.feedback()


def test_an_endless_answer_costs_only_itself(homework):
    handin = homework.solved(("return self.q[state].max()", "while True: pass"))
    result = homework.grade(handin, seconds=0.3)
    assert lost(result) == {"Agent.value": 0}


def test_the_lowest_of_two_copies_counts_and_an_untouched_one_is_passed_over(homework):
    assert lost(homework.grade({"hw.ipynb": homework.handout, "mine (1).ipynb": homework.solved()})) == {}
    result = homework.grade({"hw.ipynb": homework.solved(), "old.ipynb": homework.solved(WRONG_UPDATE)})
    assert lost(result) == {"Agent.update": 0} and "different copies" in result.problems[0]


def test_a_notebook_exported_as_a_script_scores_the_same(homework):
    script = "\n".join(cell.source for cell in homework.solved(WRONG_UPDATE).cells if cell.cell_type == "code")
    assert lost(homework.grade({"hw.py": script})) == {"Agent.update": 0}


def test_a_hand_in_without_the_homework_is_told_so(homework):
    result = homework.grade({"notes.txt": "Hello"})
    assert result.score == 0 and "no copy of hw.ipynb" in result.problems[0]


def test_where_no_example_can_tell_two_holes_apart_the_student_is_told_of_both(tmp_path):
    master = """
# %%
def double(x):
    return 2 * x  # SOLUTION

def grow(box):
    box[0] = double(box[0]) + 1  # SOLUTION
# %%
def example(rng):
    box = [rng.normal()]
    grow(box)
    double(box[0])
"""
    with Generated(tmp_path, master) as homework:
        handin = homework.solved(("2 * x", "3 * x"))
        assert "The fault is here, or in double" in task(homework.grade(handin, public=True), "grow").feedback()
        assert lost(homework.grade(handin)) == {"double": 0}


def test_a_rare_call_of_a_random_hole_is_compared_and_an_experiment_is_not_run(tmp_path):
    master = """
# %%
import random
import sys

def roll(sides):
    return random.randrange(sides)  # SOLUTION
# %%
[roll(7) for _ in range(3)]
# %%
def example(rng, runs=2):
    for sides in [4] * 10 + [20]:
        roll(sides)
"""
    with Generated(tmp_path, master) as homework:
        assert lost(homework.grade(homework.solved(("randrange(sides)", "randrange(4)")))) == {"roll": 0}
        spoiled_by_it = (
            "if sides == 7: setattr(sys.modules['random'], 'randrange', None)\n    return random.randrange(sides)"
        )
        assert lost(homework.grade(homework.solved(("return random.randrange(sides)", spoiled_by_it)))) == {}


@pytest.mark.slow
def test_a_hole_that_makes_its_caller_loop_for_ever_costs_no_other_hole(tmp_path):
    master = """
# %%
def double(x):
    return 2 * x  # SOLUTION

def is_small(x):
    return x < 1  # SOLUTION

def shrink(x):
    while not is_small(x):
        x = x / 2  # SOLUTION
    return x
# %%
def example(rng, runs=3):
    double(rng.normal()), is_small(0.5), shrink(rng.uniform(2, 9)), is_small(0.25)
"""
    with Generated(tmp_path, master) as made:
        assert lost(made.grade(made.solved(("x < 1", "x == 0.5")), seconds=0.3)) == {"is_small": 0}


def solved_with_cell(homework, words):
    handin = homework.solved()
    (cell,) = [cell for cell in handin.cells if words in cell.source]
    return handin, cell


@pytest.mark.parametrize("damage", ["", "class Cautious(Agent):\n    def value(self, state):\n        return ("])
def test_a_subclass_that_is_missing_or_broken_costs_its_parent_nothing(homework, damage):
    handin, cell = solved_with_cell(homework, "class Cautious")
    cell.source = cell.source.partition("class Cautious")[0] + damage
    assert lost(homework.grade(handin)) == {"Cautious.value": 0}


def test_a_parent_that_is_broken_costs_its_subclass_nothing(homework):
    handin = homework.solved(("class Agent:", "class Agent"))
    assert set(lost(homework.grade(handin))) == {"Agent.value", "Agent.update", "Agent.act"}


@pytest.mark.parametrize(
    "edit, hole",
    [
        (("return self.q[state].argmax()", "return self.q[state].argmax("), "Agent.act"),
        (("if self.rng.random() < self.epsilon:", "if self.rng.random() < self.epsilon"), "Agent.act"),
        (("def act(self, state):", "def act(self, state)"), "Agent.act"),
        (("target = reward + self.gamma", "target = reward + * self.gamma"), "Agent.update"),
        (("return self.q[state].max()", "return 'self.q[state].max()"), "Agent.value"),
        (("        return self.q[state].max()", "    return self.q[state].max()"), "Agent.value"),
        (("return self.q[state].argmax()", "continue"), "Agent.act"),
    ],
)
def test_a_method_that_is_not_python_costs_only_itself_and_is_shown_its_line(homework, edit, hole):
    assert lost(homework.grade(homework.solved(edit))) == {hole: 0}
    feedback = task(homework.grade(homework.solved(edit), public=True), hole).feedback()
    assert "SyntaxError" in feedback and edit[1] in feedback


def test_an_answer_further_down_takes_the_place_of_its_stub(homework):
    handin, cell = solved_with_cell(homework, "horizon = ")
    cell.source = "horizon = ..."
    handin.cells += map(nbformat.v4.new_code_cell, ["one = 1", "horizon = one / (1 - GAMMA)"])
    assert lost(homework.grade(handin)) == {}
