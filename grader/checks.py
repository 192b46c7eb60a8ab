"""The standard checks. A task gets those that apply to it, unless its folder has a checks.py of its own.

A check is a pytest test, and its docstring is the title that the student reads. A task whose only
failed checks are marked `side_condition` gets half its points; any other failure gives none.

The names that the checks of an agent task need are offered here too.
"""

import pytest

from grader.judge.agents.by_algorithm import test_algorithm, test_learning, test_updates
from grader.judge.agents.finding import Finding
from grader.judge.agents.habits import blame_optimiser, check_habits
from grader.judge.agents.trace import Trace
from grader.judge.agents.trial import Run, Trial
from grader.judge.homework.hole_examination import HoleEvidence
from grader.judge.rewards.attempts import RewardEvidence
from grader.judge.rules.evidence import Evidence

__all__ = [
    "Evidence",
    "Finding",
    "Run",
    "Trace",
    "Trial",
    "blame_optimiser",
    "check_habits",
    "side_condition",
    "test_algorithm",
    "test_learning",
    "test_updates",
]

side_condition = pytest.mark.side_condition
hidden = pytest.mark.hidden


def test_result(answer: Evidence) -> None:
    """It returns the values that its docstring describes, in the right shape."""
    answer.matches("result")


def test_afterwards(answer: Evidence) -> None:
    """It leaves behind, in place, the values that its docstring describes."""
    answer.matches("afterwards")


@side_condition
def test_gradient(answer: Evidence) -> None:
    """Gradients flow where its docstring says, and nowhere else."""
    answer.matches("gradient")


@side_condition
def test_untouched(answer: Evidence) -> None:
    """It leaves alone each argument that it should only read."""
    answer.matches("untouched")


def test_examples(answer: HoleEvidence) -> None:
    """It gives the right values in each example."""
    answer.agrees(in_side_conditions=False)


@side_condition
def test_side_effects(answer: HoleEvidence) -> None:
    """Its gradients flow where they should, and it leaves alone what it should only read."""
    answer.agrees(in_side_conditions=True)


def test_reward(training: RewardEvidence) -> None:
    """Trained with your rules, the agent reaches the threshold on unseen episodes."""
    training.reaches_threshold()
