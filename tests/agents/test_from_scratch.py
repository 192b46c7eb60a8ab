"""The shipped checks of a DQN. `grade verify from-scratch` tries all its styles and mistakes; here are a few."""

import importlib
import json

import numpy as np
import pytest

import synthetic
from scripts import edited, lines_with
from support import task

pytestmark = pytest.mark.slow

FOLDER = synthetic.ROOT / "assignments/from-scratch"
NUMPY_ONLY = (FOLDER / "train_dqn/styles/numpy_only.py").read_text()


@pytest.fixture(scope="module")
def wrong():
    return synthetic.mistaken_agents("from-scratch", "train_dqn")


def test_a_notebook_with_its_own_training_run_gets_full_marks(judge):
    cells = [NUMPY_ONLY, "from dqn_from_scratch import Settings\nimport gymnasium"]
    cells.append('q = train_dqn(gymnasium.make("CartPole-v1"), Settings(steps=10**6))')
    code = [{"cell_type": "code", "source": cell, "metadata": {}, "outputs": []} for cell in cells]
    notebook = json.dumps({"cells": code, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    result = judge({"work.ipynb": notebook}, "from-scratch", rules_only=False)
    assert result.score == 100, [each.feedback() for each in result.tasks]
    assert task(result, "reward_cartpole").curve


@pytest.mark.parametrize("style", sorted(path.name for path in (FOLDER / "train_dqn/styles").iterdir()))
@pytest.mark.thorough
def test_a_right_dqn_in_any_style_passes(judge, style):
    outcome = task(judge(FOLDER / "train_dqn/styles" / style, "from-scratch"), "train_dqn")
    assert outcome.score == 70, outcome.feedback()


@pytest.mark.parametrize(
    "mistake",
    [
        "truncation_as_termination",
        "state_not_advanced",
        "empty_slots_sampled",
        "gradients_not_cleared",
        "optimiser_rebuilt",
        "step_without_gradient",
        "some_actions_never_drawn",
        pytest.param("learns_from_newest_only", marks=pytest.mark.thorough),
        pytest.param("output_squashed", marks=pytest.mark.thorough),
        pytest.param("stops_exploring", marks=pytest.mark.thorough),
    ],
)
def test_a_known_mistake_is_named(judge, wrong, mistake):
    outcome = task(judge({"dqn.py": wrong[mistake]}, "from-scratch"), "train_dqn")
    assert (outcome.score, outcome.mistake) == (0, mistake)


def test_a_failure_is_told_every_fault_with_its_line(judge, wrong):
    source = edited(wrong["rows_mixed"], ("        optimiser.zero_grad()\n", ""))
    outcome = task(judge({"dqn.py": source}, "from-scratch"), "train_dqn")
    told = {check.mistake: {check.line} for check in outcome.shortfalls()}
    assert told == {
        "broadcast": lines_with(source, "mse_loss"),
        "gradients_not_cleared": lines_with(source, "backward"),
    }
    assert (outcome.score, outcome.file, {outcome.line}) == (0, "dqn.py", told[outcome.mistake])
    assert "torch warns" in outcome.feedback()


@pytest.mark.parametrize(
    ("old", "new", "mistake"),
    [
        ("settings.exploration * settings.steps", "settings.steps", "epsilon_falls_too_slowly"),
        ("forward(slow, next_states)", "forward(weights, next_states)", "no_target_network"),
        ("memory.pop(0)", "memory.pop()", "memory_keeps_oldest"),
    ],
)
def test_the_later_checks_name_mistakes_in_another_style(judge, old, new, mistake):
    outcome = task(judge({"dqn.py": NUMPY_ONLY.replace(old, new)}, "from-scratch"), "train_dqn")
    assert (outcome.score, outcome.mistake) == (0, mistake)


def test_an_unknown_mistake_gets_the_world_and_no_name(judge):
    second_best = NUMPY_ONLY.replace(
        "forward(slow, next_states)[1].max(axis=1)", "np.median(forward(slow, next_states)[1], 1)"
    )
    outcome = task(judge({"dqn.py": second_best}, "from-scratch"), "train_dqn")
    assert (outcome.score, outcome.mistake) == (0, None)
    assert "true Q   your Q" in outcome.feedback() and "how it values the next state" in outcome.feedback()


def test_stable_baselines_is_forbidden(judge):
    source = (synthetic.ROOT / "benchmarks/stable_baselines_dqn.py").read_text()
    outcome = task(judge({"dqn.py": source}, "from-scratch"), "train_dqn")
    assert (outcome.score, outcome.mistake) == (0, "forbidden_call")


def test_every_maze_has_what_the_checks_rely_on(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    maze_of = importlib.import_module("train_dqn.worlds").Maze
    for seed in range(100):
        maze = maze_of(np.random.default_rng(seed))
        values = maze.true_values(0.7)
        ends = maze.column("terminated") | maze.column("truncated")
        assert np.abs(values.max(axis=1)[maze.column("to")[ends]]).min() > 1.2, "an ending must show in the values"
        assert values[maze.blank].max() < -1.2 and not maze.codes[maze.blank].any()
        assert set(values.argmax(axis=1)) == {0, 1, 2}
