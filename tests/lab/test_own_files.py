"""The lab runs what the student wrote, and shows what was learned."""

import numpy as np
import pytest

from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.handin.files import gather
from grader.judge import Judge
from grader.lab import comparing, experiments, policy_picture
from grader.lab.runner import LabRunner
from grader.reports import plots
from grader.worlds import catalogue
from support import grade
from synthetic import answer, definition, write

QUICK = {"steps": "300"}
MINE = """
import dataclasses
from helpers.speed import ALPHA
from q_learning import build, train
from tables import TableSettings

SETTINGS = dataclasses.replace(TableSettings(), alpha=ALPHA, world="FrozenLake-v1")
"""


@pytest.fixture(scope="module")
def warm(generated):
    with Judge(bundles.read_public(generated("tabular") / "handout")) as judge:
        yield judge


def trained(judge, folder, files, name, changes=QUICK):
    with judge.sit(gather(write(folder, files))) as sitting:
        runner = LabRunner(judge, sitting)
        return runner.train(runner.plan(name, changes=changes), lambda fraction: None), runner.files.edited(name)


def test_an_edit_to_a_file_that_the_agent_imports_is_run_and_reported(warm, tmp_path):
    files = {"q_learning.py": answer("q_learning_update") + "\ndef helper(): pass\n"}
    plain, edited = trained(warm, tmp_path, files, "q_learning")
    assert plain.weights["q"].max() < 1 and edited == []
    optimistic = warm.bundle.modules["tables"].replace("np.zeros((count,", "50 + np.zeros((count,")
    run, edited = trained(warm, tmp_path, {"tables.py": optimistic}, "q_learning")
    assert run.weights["q"].max() == 50 and edited == ["tables.py"] and run.about.code != plain.about.code


def test_an_edited_loop_uses_an_answer_from_another_file(warm, tmp_path):
    loop = warm.bundle.modules["q_learning"].replace("log.step(reward,", "log.step(1.0,")
    run, _ = trained(warm, tmp_path, {"q_learning.py": loop, "work.py": definition("q_learning_update")}, "q_learning")
    assert run.returns.min() >= 1 and run.weights["q"].any()


def test_a_file_with_only_the_answer_still_trains(warm, tmp_path):
    run, edited = trained(warm, tmp_path, {"sarsa.py": definition("sarsa_update")}, "sarsa")
    assert run.weights["q"].any() and edited == []


def test_an_agent_of_ones_own(warm, tmp_path):
    files = {"mine.py": MINE, "helpers/speed.py": "ALPHA = 0.7", "q_learning.py": answer("q_learning_update")}
    run, _ = trained(warm, tmp_path, files, "mine.py")
    assert (run.world, run.about.settings["alpha"], run.weights["q"].shape) == ("FrozenLake-v1", 0.7, (1, 16, 4))
    for name, files, changes, said in [
        ("mine", {}, {"world": "CartPole-v1"}, "A table needs numbered states"),
        ("mine", {}, {"world": "FrozenLake-v9"}, "Did you mean FrozenLake-v1"),
        ("helpers/speed.py", {}, {}, "not an agent"),
        ("mine", {"helpers/speed.py": "\nALPHA = 1 / 0"}, {}, "(?s)helpers/speed.py, line 2.*ZeroDivisionError"),
    ]:
        with pytest.raises(Refusal, match=said):
            trained(warm, tmp_path, files, name, changes)


def test_compare_draws_a_line_for_each_value_and_a_panel_for_each_world(warm, tmp_path):
    choices = {"alpha": ["0.1", "0.9"], "world": ["pits", "noisy"], "steps": ["300"]}
    with warm.sit(gather(write(tmp_path / "work", {"sarsa.py": answer("sarsa_update")}))) as sitting:
        runner = LabRunner(warm, sitting)
        runs = comparing.compare(
            runner, comparing.plans_for(runner, ["sarsa"], choices, None, 1), tmp_path, lambda *_: 0
        )
    assert runs["sarsa alpha=0.9 world=noisy"][0].about.settings["alpha"] == 0.9
    panels = plots.learning_curves(runs).axes
    assert [(axes.get_title(), len(axes.get_legend().texts)) for axes in panels] == [("pits", 2), ("noisy", 2)]


def test_no_colour_repeats():
    assert len(set(plots.colours(comparing.MOST_LINES))) == comparing.MOST_LINES


def test_real_returns_are_discounted_and_leave_out_what_the_clock_cut_short(warm):
    def along_the_edge(cells):
        return np.where((cells < 5)[:, None], [7, 0, 0, 0], [0, 7, 0, 0])

    arena = catalogue.arena(warm.bundle, "pits")
    pairs = policy_picture.estimates_and_returns(arena, along_the_edge, gamma=0.5)
    assert len(pairs) == 10 * policy_picture.EPISODES and pairs[:3] == pytest.approx(
        np.array([[7, 1], [7, 0.4], [7, 0.1]])
    )
    stuck = policy_picture.estimates_and_returns(arena, lambda cells: np.ones((len(cells), 4)), gamma=0.5)
    assert stuck[:, 1] == pytest.approx(-0.2, abs=0.005) and len(stuck) == 195 * policy_picture.EPISODES


def test_an_experiment_runs_the_students_rule(warm, tmp_path):
    timid = definition("q_learning_update").replace(".max()", ".min()")
    with warm.sit(gather(write(tmp_path, {"a.py": timid + definition("double_q_update")}))) as sitting:
        runner = LabRunner(warm, sitting)
        plain, double = experiments.run(runner, "overestimation", 8, lambda fraction: None).lines.values()
        with pytest.raises(Refusal, match="cliff needs sarsa_update"):
            experiments.run(runner, "cliff", 2, lambda fraction: None)
    assert plain.low[-1] < plain.mean[-1] < plain.high[-1] < double.mean[-1]


def test_the_reference_may_try_to_import_what_is_not_installed(tmp_path):
    agent = "import sarsa\nfrom sarsa import SETTINGS, build\n\ndef train(*arguments):\n"
    agent += "    try:\n        import not_installed\n    except ImportError:\n        sarsa.train(*arguments)\n"
    write(tmp_path, {"reference/mine.py": agent, "assignments/README.md": "", "course.toml": "agents = ['mine']"})
    assert "Unseen episodes" in grade("train", "mine", "--set", "steps=200", cwd=tmp_path).stdout


def test_an_edited_file_of_provided_is_run_unless_a_copy_is_at_the_top(warm, tmp_path):
    for path in ("provided/overestimation.py", "overestimation.py"):
        edited = warm.bundle.modules["overestimation"] + f"\nPLOT.title = {path!r}\ndef run(seed): return {{}}"
        files = {"a.py": definition("q_learning_update") + definition("double_q_update"), path: edited}
        with warm.sit(gather(write(tmp_path, files))) as sitting:
            runner = LabRunner(warm, sitting)
            assert f'"{path}"' in runner.run_experiment("overestimation", 0)["plot"]
            assert runner.files.edited("overestimation") == [path]
