"""Agent tasks that name their algorithm: the standard checks, points by aspect, and agents that cannot be read."""

import numpy as np
import pytest

from grader.authoring.bundling.assembly import assemble
from grader.authoring.sources.course import Course
from grader.classroom import concerns
from grader.errors import Refusal
from grader.formats.diagnosis import Diagnosis, Fault
from grader.handin.reading import of_sources
from grader.judge import Judge, diagnosing
from grader.judge.agents import markets
from synthetic import ROOT, course, solved, write

pytestmark = pytest.mark.slow

STYLES = ROOT / "assignments/reinforce/train_reinforce/styles"
REINFORCE, IN_NUMPY = solved("reinforce"), (STYLES / "in_numpy.py").read_text()
SAC = (ROOT / "assignments/continuous-control/train_sac/styles/fixed_temperature.py").read_text()
SIGN_FLIPPED = {"loss = -(": "loss = ("}
ONE_CRITIC = {
    "torch.min(q1_old(s2, a2), q2_old(s2, a2))": "q1_old(s2, a2)",
    "((q1, q1_opt), (q2, q2_opt))": "[(q1, q1_opt)]",
    "torch.min(q1(s, pi), q2(s, pi))": "q1(s, pi)",
    "((q1, q1_old), (q2, q2_old))": "[(q1, q1_old)]",
}


def grading(assignment):
    """Gives a function that grades a source, with edits, on the public checks."""
    bundle = assemble(course(), course().assignments[assignment], "secret")
    bundle.whole_agents[0].hidden = False

    def grade(source, edits=None):
        for old, new in (edits or {}).items():
            assert source.count(old) == 1, old
            source = source.replace(old, new)
        return judge.grade(of_sources({"answer": source}))

    with Judge(bundle) as judge:
        yield grade


@pytest.fixture(scope="module")
def reinforce():
    yield from grading("reinforce")


@pytest.fixture(scope="module")
def sac():
    yield from grading("continuous-control")


def reading(monkeypatch, *diagnoses):
    """Each reading gives the next of these, or raises it. The last is repeated."""
    waiting = list(diagnoses)

    def diagnose(*_):
        diagnosis = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        if isinstance(diagnosis, Exception):
            raise diagnosis
        return diagnosis

    monkeypatch.setattr(diagnosing, "_diagnose", diagnose)
    monkeypatch.delenv("RLGRADE_TRACEBACK", raising=False)


def test_a_right_agent_that_is_read_passes_and_concerns_nobody(reinforce):
    result = reinforce(REINFORCE)
    assert (result.score, result.warnings, concerns.about_result(result)) == (100, [], [])


def test_an_agent_in_numpy_loses_nothing_and_is_listed_for_staff(reinforce):
    result = reinforce(IN_NUMPY)
    [warning], [concern] = result.warnings, concerns.about_result(result)
    assert result.score == 100 and "passes by its learning" in warning
    assert "train_reinforce" in concern.cause and "never called `backward()`" in concern.cause and not concern.blocks


@pytest.mark.parametrize(
    ("edits", "row"),
    [
        ({"+= total *": "+= reward *"}, "buy      0 of 3"),
        pytest.param({"settings.gamma * ": ""}, "buy      3 of 3", marks=pytest.mark.slow),
    ],
)
def test_an_agent_in_numpy_fails_without_the_return_or_the_discount(reinforce, edits, row):
    result = reinforce(IN_NUMPY, edits)
    assert result.score == 0 and row in result.tasks[0].feedback()
    assert not result.warnings and not concerns.about_result(result)


@pytest.mark.parametrize(
    ("edits", "mistakes", "score"),
    [
        ({"returns[t] = later": "returns[t] = rewards[t]"}, ["later_rewards_ignored"], 40),
        (SIGN_FLIPPED | {"settings.gamma *": "0.99 *"}, ["objective_minimised", "gamma_ignored"], 20),
    ],
)
def test_each_fault_is_named_and_costs_its_aspect(reinforce, edits, mistakes, score):
    [task] = reinforce(REINFORCE, edits).tasks
    assert (task.status, task.score) == ("failed", score)
    assert [check.mistake for check in task.shortfalls()] == mistakes
    assert "It keeps the points of" in task.feedback()


FAULT = Fault("objective_minimised", "Wrong way.", "objective")
ALL = ["stepping", "targets", "objective", "optimisers"]


@pytest.mark.parametrize(
    ("diagnosis", "mistake", "score"),
    [
        (Diagnosis(algorithm="reinforce", checked=["stepping", "objective"], findings=[FAULT]), FAULT.mistake, 10),
        (Diagnosis(algorithm="dqn", checked=ALL, findings=[FAULT]), FAULT.mistake, 0),
        (Diagnosis(algorithm="dqn", checked=ALL), "another_algorithm", 0),
    ],
)
def test_an_aspect_earns_only_if_checked_in_the_right_algorithm(reinforce, monkeypatch, diagnosis, mistake, score):
    reading(monkeypatch, diagnosis)
    [task] = reinforce(IN_NUMPY).tasks
    assert (task.mistake, task.score) == (mistake, score)


def test_no_aspect_earns_if_no_fault_explains_the_failure(reinforce, monkeypatch):
    reading(monkeypatch, Diagnosis(algorithm="reinforce", checked=ALL))
    [task] = reinforce(IN_NUMPY, {"steps < settings.steps": "steps < 50"}).tasks
    assert (task.mistake, task.score) == ("stops_early", 0)


def test_a_fault_that_a_second_reading_does_not_find_costs_nothing(reinforce, monkeypatch):
    reading(monkeypatch, Diagnosis(algorithm="reinforce", findings=[FAULT]), Diagnosis(algorithm="reinforce"))
    result = reinforce(IN_NUMPY)
    assert result.score == 100 and FAULT.mistake in concerns.about_result(result)[0].cause


def test_a_reading_that_fails_leaves_the_verdict_to_the_other_checks(reinforce, monkeypatch):
    reading(monkeypatch, OSError("No worker."))
    right, wrong = reinforce(IN_NUMPY), reinforce(IN_NUMPY, {"steps < settings.steps": "steps < 50"})
    assert right.score == 100 and "grader failed" in concerns.about_result(right)[0].cause
    assert (wrong.score, wrong.tasks[0].mistake) == (0, "stops_early")


def test_the_references_sac_gets_full_marks(sac):
    result = sac(solved("sac"))
    assert (result.score, result.warnings) == (100, []), [task.feedback() for task in result.tasks]


@pytest.mark.parametrize(
    ("edits", "mistake", "score"),
    [
        (ONE_CRITIC, "second_critic_missing", 18),
        ({"settings.tau * p.data + (1 - settings.tau)": "0.005 * p.data + 0.995"}, "tau_ignored", 20),
        (
            {
                "q1_old(s2, a2), q2_old(s2, a2)": "q1(s2, a2), q2(s2, a2)",
                SAC[SAC.index("        for q, old") :]: "    return actor",
            },
            "no_target_network",
            20,
        ),
    ],
)
def test_a_sac_must_have_all_its_parts(sac, edits, mistake, score):
    task = sac(SAC, edits).tasks[-1]
    assert (task.mistake, task.score) == (mistake, score)


@pytest.mark.parametrize("seed", range(5))
def test_in_the_markets_buying_pays_only_where_it_is_cheap_and_no_one_action_is_best(seed):
    world = markets.Markets(np.random.default_rng(seed), is_continuous=False)
    best = {}
    while len(best) < markets.COUNT:
        market = world.reset()[0].argmax()
        gain = world.step(1)[1] + markets.GAMMA * world.step(0)[1]
        assert (gain * world.directions[market] > 0) == (world.prices[market] == markets.CHEAP)
        best[market] = gain > 0
    assert set(best.values()) == {True, False}


@pytest.mark.parametrize(
    ("arguments", "settings", "aspects", "complaint"),
    [
        ("algorithm='reinforse'", "gamma", "", "Did you mean reinforce"),
        ("algorithm='dqn', continuous=True", "gamma", "", "DQN cannot have"),
        ("algorithm='dqn', learning_steps=0", "gamma", "", "at least 1"),
        ("algorithm='dqn'", "discount", "", "need `gamma`"),
        ("algorithm='dqn'", "gamma", "target = 1", "Did you mean targets"),
        ("algorithm='a2c'", "gamma", "target_networks = 0.5", "nobody could earn"),
        ("algorithm='dqn'", "gamma", "targets = 10", "less than its points"),
    ],
)
def test_a_task_that_cannot_be_checked_is_refused(tmp_path, arguments, settings, aspects, complaint):
    declared = f"from grader.authoring import AgentTask\ntask = AgentTask({arguments})"
    files = {
        "course.toml": "standalone = true",
        "reference/mine.py": (ROOT / "reference/agents/whole/reinforce.py").read_text().replace("gamma", settings),
        "assignments/a/assignment.toml": f"[tasks]\ntrain_reinforce = 10\n[aspects.train_reinforce]\n{aspects}",
        "assignments/a/train_reinforce/task.py": declared,
    }
    with pytest.raises(Refusal, match=complaint):
        own = Course(write(tmp_path, files))
        assemble(own, own.assignments["a"], "secret")


def test_the_handout_states_the_points_by_aspect(generated):
    assert "| targets and advantages | 20 |" in (generated("reinforce") / "handout/README.md").read_text()
