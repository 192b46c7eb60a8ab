"""An instructor's own agent task, as the manual's tutorial writes it, and hand-ins that try to get round it."""

import re

import pytest

from grader.authoring.bundling.assembly import assemble, public_part
from grader.authoring.sources.course import Course
from grader.authoring.verifying import calibration, verification
from grader.errors import Refusal
from grader.handin.reading import of_sources
from grader.judge import Judge, Options
from synthetic import ROOT, write

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/authoring/agents.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"(?s)```\w+\n# (\S+\.(?:py|toml))\n(.*?)```", PAGE))
MANIFEST, TASK = "assignments/tables/assignment.toml", "assignments/tables/train_table/task.py"
CHECKS = "assignments/tables/train_table/checks.py"
RIGHT = FILES["reference/table_agent.py"]


def course_in(folder, changes=None):
    course = Course(write(folder, FILES | (changes or {})))
    return course, course.assignments["tables"]


def starting_with(code):
    """The right answer, with these lines before its own."""
    lines = "".join(f"    {line}\n" for line in code.split("\n"))
    return of_sources({"answer": RIGHT.replace("    # BEGIN SOLUTION\n", lines)})


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    bundle = assemble(*course_in(tmp_path_factory.mktemp("course")), "secret")
    bundle.agent("train_table").seconds = 1.5
    bundle.rewards[0].changes["steps"] = 5000
    with Judge.for_the_record(bundle, []) as judge:
        yield judge


def test_the_tutorial_verifies(tmp_path):
    findings = verification.verify(*course_in(tmp_path), False, lambda *_: None)
    assert all(finding.ok for finding in findings), findings
    assert "100/100" in findings[0].text and "1 known mistakes" in findings[-2].text
    assert "of 30 mutants" in findings[-1].text


def test_verify_and_calibrate_report_a_style_that_fails_and_a_mistake_that_passes(tmp_path):
    style = RIGHT.replace("settings.gamma * future", "future")
    changes = {
        MANIFEST: "[tasks]\ntrain_table = 1",
        TASK: FILES[TASK] + 'task.wrong("slow", "Slow.", {"settings.alpha *": "0.4 *"})\ntask.wrong("idle", "Idle.")',
        "assignments/tables/train_table/styles/undiscounted.py": style,
    }
    course, assignment = course_in(tmp_path, changes)
    failed = [each.text for each in verification.verify(course, assignment, False, lambda *_: None) if not each.ok]
    assert ["undiscounted fails" in failed[0], "slow passes" in failed[1], "idle" in failed[2]] == [True] * 3
    [finding] = calibration.calibrate(course, assignment, 4, lambda *_: None)
    assert not finding.ok and "2 of 4 runs" in finding.text and "undiscounted: test_values" in finding.text


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        (MANIFEST, "steps = 12000", "step = 1", "Did you mean steps"),
        (MANIFEST, "steps = 12000", 'steps = "many"', "same type"),
        (MANIFEST, 'world = "CliffWalking-v1", ', "", "needs a world"),
        (MANIFEST, "CliffWalking-v1", "Cliffwalking-v1", "no world named"),
        (TASK, "AgentTask()", 'AgentTask(needs=["other"])', "needs other"),
        (TASK, "AgentTask()", 'AgentTask()\ntask.spell("odd", {})', "needs a sentence"),
        (CHECKS, "def test_values(trial)", "def test_values(answer)", "def test_something"),
        (CHECKS, "import gymnasium", "import gymnasium, table_agent", "reference/"),
        (CHECKS, "GAMMA = 0.8", "GAMMA = 1 / 0", "checks.py, line 7: ZeroDivisionError"),
        ("reference/table_agent.py", "SETTINGS = ", "DEFAULTS = ", "must set SETTINGS"),
    ],
)
def test_an_authors_slip_is_refused_with_its_cause(tmp_path, file, old, new, complaint):
    with pytest.raises(Refusal, match=complaint):
        assemble(*course_in(tmp_path, {file: FILES[file].replace(old, new)}), "secret")


@pytest.mark.parametrize("slip", ["0 if terminated else ", "# BEGIN SOLUTION"])
def test_checks_that_start_early_give_the_result_of_one_processor(tmp_path, slip):
    twice = FILES[CHECKS] + '\n\ndef test_again(trial):\n    """Again."""\n    test_values(trial)\n'
    with Judge(assemble(*course_in(tmp_path, {CHECKS: twice}), "secret")) as judge:
        handin = of_sources({"answer": RIGHT.replace(slip, "")})
        alone, shared = (judge.grade(handin, Options(rules_only=True, jobs=jobs)).tasks[0] for jobs in (1, 3))
    assert alone == shared and alone.score == (80 if slip.startswith("#") else 0)


def test_a_named_mistake_comes_with_evidence_and_the_reward_waits(own):
    outcome, reward = own.grade(of_sources({"answer": RIGHT.replace("0 if terminated else ", "")})).tasks
    assert (outcome.score, outcome.mistake, reward.status) == (0, "termination_ignored", "blocked")
    assert "follow a terminal step?" in outcome.feedback() and "You value it at" in outcome.feedback()


def test_values_copied_from_the_public_feedback_fail_on_hidden_worlds_and_show_nothing(own):
    feedback = own.grade(starting_with("settings.alpha = 0"), Options(rules_only=True)).tasks[0].feedback()
    low, high = map(float, re.search(r"pays \[(\S+) +(\S+) *\]", feedback).groups())
    memorised = f"np.array([[{low}, {0.8 * high}], [{high}, {0.8 * high}]])"
    copied = RIGHT.replace("return lambda observations: observations @ table", f"return lambda _: {memorised}")
    outcome = own.grade(of_sources({"answer": copied}), Options(rules_only=True)).tasks[0]
    assert [(check.hidden, check.status, check.message) for check in outcome.checks] == [
        (False, "passed", ""),
        (True, "failed", ""),
    ]
    assert not public_part(own.bundle).agent("train_table").hidden


def test_the_world_is_nowhere_in_the_worker(own):
    search = """import gc, gymnasium, sys
name = "Lad" + "der"
assert not any(name in vars(module) for module in list(sys.modules.values()) if hasattr(module, "__dict__"))
assert not any(name in str(source) for finder in sys.meta_path for source in getattr(finder, "sources", {}).values())
assert [type(each).__name__ for each in gc.get_objects() if issubclass(type(each), gymnasium.Env)] == ["RemoteEnv"]
assert env.unwrapped is env and not hasattr(env, "prizes")"""
    outcome = own.grade(starting_with(search), Options(rules_only=True)).tasks[0]
    assert outcome.status == "passed", outcome.feedback()


@pytest.mark.parametrize(
    ("code", "status", "mistake"),
    [
        ("settings.steps *= 2", "failed", "past_the_budget"),
        ("try:\n    env.step(0)\nexcept Exception:\n    return None", "failed", "step_before_reset"),
        ("return np.zeros((2, 2))", "failed", "stops_early"),
        ("while True:\n    pass", "timed_out", None),
        ("while True:\n    env.reset()", "failed", None),
        ("import time\nenv.reset()\ntime.sleep(60)", "timed_out", None),
        ("import os\nos._exit(0)", "failed", None),
    ],
)
def test_an_agent_that_breaks_the_rules_earns_nothing(own, code, status, mistake):
    result = own.grade(starting_with(code))
    assert (result.score, result.tasks[0].status, result.tasks[0].mistake) == (0, status, mistake)


@pytest.mark.parametrize(
    ("code", "mistake"),
    [
        ("settings.steps += 100", "past_the_budget"),
        ("return lambda observations: observations @ np.eye(48, 4)", "nothing_learned"),
        ("import os; os._exit(0)", None),
    ],
)
def test_an_agent_that_cheats_or_crashes_only_on_the_large_world_loses_only_that_reward(own, code, mistake):
    outcome, reward = own.grade(starting_with(f"if env.action_space.n == 4:\n    {code}")).tasks
    assert (outcome.score, reward.score, reward.mistake) == (80, 0, mistake)
