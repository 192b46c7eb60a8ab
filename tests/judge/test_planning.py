"""Synthetic answers to `planning`, in the styles that its docstrings allow and with the usual faults."""

import pytest

from grader.formats import bundle as bundles
from grader.handin.reading import of_sources
from grader.judge import Judge
from grader.judge.options import Options

pytestmark = pytest.mark.slow

SWEEPS = """
import random
import numpy as np

def q(P, V, s, gamma):
    return [sum(p * (r + gamma * V[n] * (not d)) for p, n, r, d in P[s][a]) for a in range(len(P[s]))]

def policy_evaluation(P, policy, gamma, tolerance):
    return sweeps(P, gamma, tolerance, lambda s, row: row[int(policy[s])])

def policy_improvement(P, V, gamma):
    return [int(np.argmax(q(P, V, s, gamma))) for s in P]

def policy_iteration(P, gamma, tolerance):
    policy = [len(P[0]) - 1] * len(P)
    while True:
        V = policy_evaluation(P, policy, gamma, tolerance)
        policy, old = policy_improvement(P, V, gamma), policy
        if list(policy) == list(old):
            return V, policy

def value_iteration(P, gamma, tolerance):
    V = sweeps(P, gamma, tolerance, lambda s, row: max(row))
    return V, policy_improvement(P, V, gamma)

def sweeps(P, gamma, tolerance, pick):
    V = np.zeros(len(P))
    while True:
        old = V.copy()
        for s in P:
            V[s] = pick(s, q(P, old, s, gamma))
        if np.abs(V - old).max() < tolerance:
            return V
"""
LAST_TIE = "len(P[s]) - 1 - int(np.argmax(q(P, V, s, gamma)[::-1]))"
RANDOM_TIE = "random.choice([a for a, x in enumerate(q(P, V, s, gamma)) if x == max(q(P, V, s, gamma))])"
FIRST_TIE = "int(np.argmax(q(P, V, s, gamma)))"


@pytest.fixture(scope="module")
def graded(generated):
    with Judge.for_the_record(bundles.read(generated("planning") / "autograder/bundle.json"), []) as judge:

        def grade(changes, *tasks):
            source = SWEEPS
            for old, new in changes.items():
                assert old in source
                source = source.replace(old, new)
            return judge.grade(of_sources({"work": source}), Options(tasks))

        yield grade


@pytest.mark.parametrize(
    "changes",
    [
        {"return V\n": "return old\n"},
        {"q(P, old, s": "q(P, V, s", "for s in P:": "for s in reversed(range(len(P))):", FIRST_TIE: LAST_TIE},
        {"< tolerance": "< tolerance * (1 - gamma) / 2", "return V\n": "return list(V)\n"},
        {
            "np.zeros(len(P))": "np.full(len(P), 9, np.float32)",
            "return V, policy\n": "return V, 1.0 * np.array(policy)\n",
        },
    ],
    ids=["copying", "in place, backwards, last tie", "tighter, as lists", "float32 from another start"],
)
def test_right_styles_get_full_marks(graded, changes):
    result = graded(changes)
    assert result.score == 100, [task.feedback() for task in result.tasks]


def test_ties_may_be_broken_at_random(graded):
    assert graded({FIRST_TIE: RANDOM_TIE}, "policy_improvement", "value_iteration").passed


@pytest.mark.parametrize(
    ("changes", "mistake"),
    [
        ({" * (not d)": ""}, "termination_ignored"),
        ({"np.abs(V - old)": "(V - old)"}, "falling_values_ignored"),
        ({"max(row)": "max(*row, 0)"}, "max_clamped"),
        ({"old = V.copy()": "old = V"}, "one_sweep"),
        ({"np.argmax": "np.argmin"}, "takes_worst_action"),
        ({"return V, policy_improvement(P, V, gamma)": "return V"}, None),
        ({"< tolerance": "< 1e-3"}, None),
        (
            {
                "while True:\n        old": "for _ in range(200):\n        old",
                "< tolerance:": "< tolerance or _ == 199:",
            },
            None,
        ),
    ],
)
def test_a_fault_fails_in_public_and_is_named_or_placed(graded, changes, mistake):
    (task,) = graded(changes, "value_iteration").tasks
    assert (task.score, task.mistake, task.shortfalls()[0].hidden) == (0, mistake, False), task.feedback()
    assert mistake or "cases" in task.feedback()


def test_a_wrong_evaluation_does_not_cost_policy_iteration_too(graded):
    result = graded({"row[int(policy[s])]": "row[0]"})
    assert [task.score for task in result.tasks] == [0, 20, 25, 30]
