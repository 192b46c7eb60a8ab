"""A whole hand-in has a budget of time, and two different settings earn what the lower does."""

import pytest

from grader.formats import bundle as bundles
from grader.formats.result import TaskResult, unfinished
from grader.handin.reading import of_sources
from grader.judge import Judge, Options
from grader.judge.rewards.attempts import Attempts
from grader.judge.rewards.measuring import Measurement
from grader.judge.time_budget import Timesheet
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


@pytest.mark.slow
def test_slow_right_answers_run_out_at_the_same_task_with_hidden_checks_or_without(generated):
    private = bundles.read_private(generated("tabular") / "autograder")
    public = bundles.read_public(generated("tabular") / "handout")
    slowed = "\nimport time\ndef {0}(*given, rule={0}):\n    time.sleep({1})\n    rule(*given)\n"
    # Each takes 2 s over its public cases, and so counts as 4.
    work = [definition(name) + slowed.format(name, 2 / len(public.rule(name).public.records)) for name in TABULAR]
    for bundle in (public, private):
        bundle.handin_seconds = 10.5
        with Judge(bundle) as judge:
            result = judge.grade(of_sources({"work": "\n".join(work)}), Options(rules_only=True))
        assert [task.limits for task in result.tasks[:3]] == [[], [], ["total_time"]] and result.score == 50


def test_a_later_task_that_runs_ahead_takes_no_time_from_an_earlier_one():
    sheet = Timesheet(10, ["first", "second", "third"])
    sheet.account("third").spend(7)
    sheet.account("first", is_repeated=True).spend(2)
    assert [sheet.account(task).is_spent for task in ("first", "second", "third")] == [False, False, True]


def test_a_training_that_finished_ahead_still_runs_out_in_its_turn(generated, monkeypatch):
    def attempt(agent, reward, number):
        agent._new_worker.keywords["budget"].spend(100)
        return Measurement(100, 0, [])

    monkeypatch.setattr(Attempts, "attempt", attempt)
    work = of_sources({"work": "\n".join(map(definition, TABULAR))})
    with Judge(bundles.read_public(generated("tabular") / "handout")) as judge:
        for jobs in (1, 6):
            assert [task.score for task in judge.grade(work, Options(jobs=jobs)).tasks] == [25, 25, 35, 5, 5, 0]


def test_gradescope_cannot_add_an_unfinished_result_up_to_a_grade():
    result = unfinished("a", {"first": 5, "second": 5})
    result.tasks[0] = TaskResult("first", "passed", 5, 5)
    shown = gradescope.results(result)
    assert "score" not in shown and shown["tests"] == [] and "first 5/5" in shown["output"]


def test_of_two_different_settings_the_lower_counts(generated, monkeypatch):
    def attempt(agent, reward, number):
        """In place of a training: a small batch learns nothing, and a large one everything."""
        is_small = '"batch_size": 16' in agent._new_worker.args[1]["tuned_settings"]
        return Measurement(-100 if is_small else 100, 0, [])

    monkeypatch.setattr(Attempts, "attempt", attempt)
    starter = definition("tuned_settings").replace("def tuned_settings", "def base")
    small, large = (f"{starter}\ndef tuned_settings():\n    return base() | {{'batch_size': {n}}}\n" for n in (16, 64))
    with Judge(bundles.read_private(generated("tuning") / "autograder")) as judge:
        alone, *both = (
            judge.grade(of_sources(dict(zip("ab", files, strict=False))))
            for files in ([large], [large, small], [small, large])
        )
    assert alone.score == 100
    assert [(each.score, each.leaderboard) for each in both] == [(0, {"Mean return": -100})] * 2
