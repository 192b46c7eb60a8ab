from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from grader.formats.result import TaskResult
from grader.formats.runs import TrainedAgent
from grader.lab import comparing
from grader.lab.runner import TrainingPlan
from grader.reports import plots
from support import grade
from synthetic import answer, write

pytestmark = pytest.mark.thorough

QUICK = ["--set", "steps=3000"]


def test_train_takes_any_setting_and_play_shows_the_saved_agent(tmp_path):
    trained = grade("train", "double-dqn", "--set", "steps=300", "--set", "hidden=32", "--seed", "3", cwd=tmp_path)
    assert "Training double_dqn: 50%" in trained.stderr
    (path,) = tmp_path.glob("runs/double_dqn-*-seed3.npz")
    run = TrainedAgent.load(path)
    assert (run.about.settings["steps"], run.weights["first.weight"].shape) == (300, (32, 98))
    assert len(run.returns) > 100 and Image.open(path.with_suffix(".png")).width > 500
    shown = grade("play", "double_dqn", "--episodes", "1", cwd=tmp_path).stdout
    first = shown.split("episode 1")[0]
    assert (first.count("A"), first.count("o")) == (1, 3) and "#" in first
    grade("play", path, "--gif", "a.gif", "--episodes", "1", cwd=tmp_path)
    assert Image.open(tmp_path / "a.gif").n_frames == shown.count("episode 1")


def test_in_a_handout_the_lab_runs_the_students_code(handout):
    folder = handout("tabular", "sarsa_update")
    assert "needs q_learning_update" in grade("train", "q_learning", cwd=folder, code=2).stderr
    assert "Unseen episodes: +0.10" in grade("train", "sarsa", cwd=folder).stdout
    write(folder, {"sarsa.py": answer("sarsa_update", "pass")})
    assert "Unseen episodes: -" in grade("train", "sarsa", *QUICK, cwd=folder).stdout
    for arguments, said in [
        (["--set", "gama=1"], "Did you mean gamma"),
        (["--set", "steps=x"], "Expected `int`"),
        (["--preset", "x"], "no preset"),
    ]:
        assert said in grade("train", "sarsa", *arguments, cwd=folder, code=2).stderr
    assert "not an agent" in grade("play", write(folder, {"a.npz": "x"}) / "a.npz", cwd=folder, code=2).stderr


def test_the_article_preset_has_its_baseline_and_three_switches(tmp_path):
    short = ["--preset", "article", "--set", "episodes=2", "--set", "learning_starts=100"]
    shown = grade("train", "dqn", *short, "--set", "update=soft", cwd=tmp_path).stdout
    assert "learn_every=10, initialisation=normal, update=soft, learning_rate=0.0001, gamma=0.99" in shown
    grade("compare", "dueling_double_dqn", "deep_sarsa", "--runs", "1", *short, cwd=tmp_path)
    run = TrainedAgent.load(next(tmp_path.glob("runs/deep_sarsa*.npz")))
    assert len(run.returns) == 2 and run.weights["features.4.weight"].shape == (32, 16, 3, 3)


def test_compare_resumes_and_its_page_switches_each_agent(handout, page):
    folder = handout("tabular", "all")
    command = ["compare", "--runs", "2", *QUICK]
    assert grade(*command, cwd=folder).stderr.count("100%") == 6
    next(folder.glob("runs/sarsa*seed1.npz")).unlink()
    assert grade(*command, cwd=folder).stderr.count("100%") == 1
    write(folder, {"sarsa.py": answer("sarsa_update", "pass")})
    assert grade(*command, cwd=folder).stderr.count("100%") == 2

    assert Image.open(folder / "runs/compare.png").width > 500
    page.goto((folder / "runs/compare.html").as_uri())
    shapes = ["#line-0", "#band-0", "#line-1", "#band-1"]
    assert all(map(page.is_visible, shapes))
    page.get_by_label("q_learning", exact=True).uncheck()
    assert list(map(page.is_visible, shapes)) == [True, True, False, False]
    assert page.complaints == []


def test_compare_holds_many_lines_and_fits_its_axes_to_those_that_are_ticked(tmp_path, page):
    runner = SimpleNamespace(arena=lambda world: SimpleNamespace(description="A rule."))
    about = SimpleNamespace(settings={"world": "pits"}, mean_return=0, greedy_return=0)
    runs = {
        f"sarsa alpha={n}": [TrainedAgent(about, np.linspace(0, 1000 if n == 0 else 1, 300), {})] for n in range(40)
    }
    comparing.save_page(runner, runs, "", tmp_path)
    figure = plots.learning_curves(runs)
    figure.canvas.draw()
    assert figure.axes[0].get_position().height > 0.7
    page.goto((tmp_path / "compare.html").as_uri())
    assert (
        page.locator("#line-0").bounding_box()["height"] > 200 and page.locator("#line-1").bounding_box()["height"] < 20
    )
    page.get_by_label("sarsa alpha=0", exact=True).uncheck()
    assert page.locator("#line-1").bounding_box()["height"] > 200 and page.complaints == []


def test_a_seed_that_is_set_is_the_first_of_the_runs():
    runner = SimpleNamespace(plan=TrainingPlan)
    (plans,) = comparing.plans_for(runner, ["sarsa"], {"seed": ["4"]}, None, 3).values()
    assert [(plan.seed, plan.changes) for plan in plans] == [(4, {}), (5, {}), (6, {})]


def test_a_training_that_stopped_early_is_drawn_so_and_each_task_has_its_own_axes():
    noisy = [float(at + 8 * (at % 2)) for at in range(48)]
    early = TaskResult(
        "reward_a", "passed", 5, 5, mean_return=50, greedy_return=-12, threshold=40, trained=0.25, curve=noisy
    )
    short = TaskResult("reward_b", "failed", 0, 5, mean_return=-500, threshold=-100, curve=[-500.0, -480.0])
    first, second = plots.reward_curves([early, replace(early, curve=noisy[:7]), short]).axes
    assert first.lines[0].get_xdata()[-1] == 25 and np.diff(first.lines[0].get_ydata()).min() > -1
    assert first.get_ylim()[0] > -100 > second.get_ylim()[0] and "greedy" not in early.measured


def test_the_moving_average_is_of_the_last_hundred_episodes():
    average = TrainedAgent(None, np.arange(300.0), {}).moving_average
    assert (average[0], average[9], average[-1]) == (0, 4.5, 249.5)
