"""A whole hand-in has a budget of time, and two different settings earn what the lower does."""

from grader.formats import bundle as bundles
from grader.formats.result import Task, unfinished
from grader.handin.reading import of_sources
from grader.judge import Judge, Options
from grader.judge.rewards.attempts import Agent
from grader.judge.rewards.training import Measurement
from grader.platforms import gradescope
from support import TABULAR
from synthetic import definition


def test_a_hand_in_that_uses_up_its_budget_keeps_what_it_earned(generated):
    bundle = bundles.read_private(generated("tabular") / "autograder")
    bundle.handin_seconds, bundle.seconds = 2, 1000
    work = [definition(TABULAR[0]), definition(TABULAR[1], "while True: pass"), definition(TABULAR[2])]
    with Judge(bundle) as judge:
        result = judge.grade(of_sources({"work": "\n".join(work)}), Options(rules_only=True))
        assert [task.status for task in result.tasks[:3]] == ["passed", "timed_out", "timed_out"]
        assert result.score == 25 and "used up the 2 s" in result.problems[0]
        assert "All tasks together have 2 s" in result.tasks[2].feedback()
        assert judge.grade(of_sources({"work": work[2]}), Options(rules_only=True)).score == 35


def test_gradescope_cannot_add_an_unfinished_result_up_to_a_grade():
    result = unfinished("a", {"first": 5, "second": 5})
    result.tasks[0] = Task("first", "passed", 5, 5)
    shown = gradescope.results(result)
    assert "score" not in shown and shown["tests"] == [] and "first 5/5" in shown["output"]


def test_of_two_different_settings_the_lower_counts(generated, monkeypatch):
    def attempt(agent, reward, number):
        """In place of a training: a small batch learns nothing, and a large one everything."""
        is_small = '"batch_size": 16' in agent._new_worker.args[1]["tuned_settings"]
        return Measurement(-100 if is_small else 100, 0, [])

    monkeypatch.setattr(Agent, "attempt", attempt)
    starter = definition("tuned_settings").replace("def tuned_settings", "def base")
    small, large = (f"{starter}\ndef tuned_settings():\n    return base() | {{'batch_size': {n}}}\n" for n in (16, 64))
    with Judge(bundles.read_private(generated("tuning") / "autograder")) as judge:
        alone, *both = (
            judge.grade(of_sources(dict(zip("ab", files, strict=False))))
            for files in ([large], [large, small], [small, large])
        )
    assert alone.score == 100
    assert [(each.score, each.leaderboard) for each in both] == [(0, {"Mean return": -100})] * 2
