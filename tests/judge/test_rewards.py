import json

import pytest

from grader.authoring.bundling.assembly import reference_bundle
from grader.authoring.sources.reachable import rules_used_by
from grader.formats import bundle as bundles
from grader.formats.bundle import Rule
from grader.formats.protocol import Train
from grader.formats.records import Suite
from grader.handin.reading import of_sources
from grader.judge import Judge, Options
from grader.judge.rewards import attempts as rewards
from grader.judge.rewards.measuring import Measurement, measure
from grader.judge.rewards.training import TrainingOrder, train
from support import grade_path, task
from synthetic import answer, course, definition, samples

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["deep-q", "tabular", "prioritized-replay", "actor-critic", "tuning"])
def test_the_reference_gets_full_marks_and_the_stubs_none(judge, handout, generated, name):
    result = judge(handout(name, "all"), name, rules_only=False)
    assert (result.score, result.max_score, result.problems) == (100, 100, [])
    for each in result.tasks:
        if each.id.startswith("reward_"):
            assert each.threshold <= each.mean_return < 2.1 and len(each.curve) == 50
    assert judge(generated(name) / "handout", name, rules_only=False).score == 0


def test_a_reward_waits_for_its_own_rules_only(judge):
    result = judge({"a.py": definition("q_learning_update") + definition("sarsa_update", "pass")}, rules_only=False)
    assert [each.status for each in result.tasks[3:]] == ["passed", "blocked", "blocked"]
    assert (result.tasks[4].message, result.tasks[4].mean_return) == ("needs sarsa_update", None)


def test_training_really_uses_the_students_rule(judge):
    lazy = definition("q_learning_update").replace("    future =", "    if len(q) == 36: return\n    future =")
    result = judge({"a.py": lazy}, rules_only=False)
    reward = task(result, "reward_q_learning")
    assert (result.tasks[0].status, reward.status, reward.attempts) == ("passed", "failed", 3)


def test_a_training_stops_at_its_threshold_and_one_that_never_gets_there_runs_to_the_end(generated, handout):
    bundle = bundles.read(generated("tabular") / "autograder/bundle.json")
    bundle.task("reward_q_learning").threshold = 0.5
    result = grade_path(bundle, handout("tabular", "all"), Options(("reward_sarsa", "reward_q_learning")))
    reached, missed = task(result, "reward_sarsa"), task(result, "reward_q_learning")
    assert (reached.status, missed.status, missed.trained) == ("passed", "failed", 1)
    assert reached.trained < 1 and "of the training" in reached.measured


def test_a_miss_is_retried_on_fresh_seeds(generated, handout, monkeypatch):
    seeds, returns = [], iter([-1.0, -2.0, 0.1])

    def unlucky(order, evaluation_seed, enough):
        seeds.extend([order.changes["seed"], evaluation_seed])
        return None, Measurement(next(returns), 0, [])

    monkeypatch.setattr(rewards, "train", lambda bundle, worker, order: order)
    monkeypatch.setattr(rewards, "measure_once_done", unlucky)
    bundle = bundles.read(generated("tabular") / "autograder/bundle.json")
    reward = grade_path(bundle, handout("tabular", "all"), Options(("reward_sarsa",))).tasks[-1]
    assert (reward.status, reward.attempts, reward.mean_return, len(set(seeds))) == ("passed", 3, 0.1, 6)


def test_random_untrained_and_faulty_agents_miss_the_bar(generated):
    bundle = bundles.read(generated("deep-q") / "autograder/bundle.json")
    faulty = next(each for each in samples() if each.name == "state_for_next_state_and_terminal_inverted")
    right = course().sources(course().homes)
    with Judge(bundle) as judge:
        for sources, agent, changes in [
            (right, "random_agent", {"steps": 1}),
            (right, "soft_dqn", {"steps": 1}),
            (right | {"dqn": answer("dqn_target", faulty.body)}, "soft_dqn", bundle.rewards[0].changes),
        ]:
            rules = bundle.agents["soft_dqn"]
            with judge.sit(of_sources(sources)) as sitting, sitting.worker(sitting.runnable(rules)) as worker:
                measured = measure(
                    next(train(bundle, worker, TrainingOrder(agent=agent, changes=changes, seconds=200))), 0
                )
            assert measured.mean_return < min(reward.threshold for reward in bundle.rewards) - 2


def test_every_right_style_runs_in_every_training_loop_that_uses_it():
    """A check's networks and tensors must allow nothing that the real ones do not."""
    bundle = reference_bundle(course())
    uses = {name: rules_used_by(course(), name) for name in [*bundle.agents, *bundle.presets]}
    short = [Train(agent, {"steps": 4}) for agent in bundle.agents if agent != "tuned_dqn"]
    recipe = {"episodes": 1, "learning_starts": 1, "learn_every": 3, "batch_size": 3}
    short += [Train("dueling_double_dqn", recipe, "article")]
    no_cases = {"points": 0, "checks": "", "probe": "", "changes": [], "public": Suite([], [], [])}
    bundle.tasks = [Rule(id=name, module=home, **no_cases) for name, home in course().homes.items()]
    with Judge(bundle) as judge:
        for sample in filter(lambda sample: sample.is_right, samples()):
            work = of_sources({"a": definition(sample.task, sample.body)})
            with judge.sit(work) as sitting, sitting.worker(sitting.runnable([sample.task])) as worker:
                assert sitting.runnable([sample.task])
                for request in [each for each in short if sample.task in uses[each.preset or each.agent]]:
                    outcome = worker.ask(request, 60)
                    assert outcome.observation, (sample.task, sample.name, request.agent, outcome)


GOOD = {"learn_every": 1, "learning_rate": 0.01, "batch_size": 64, "gamma": 0.98, "tau": 0.3, "memory": 8000}


def tuned(judge, body):
    return judge({"a.py": definition("tuned_settings", body)}, "tuning", rules_only=False)


def test_tuning_needs_only_the_settings_and_ranks_the_mean_of_three_trainings(generated, monkeypatch):
    returns = iter([1.25, 0.2, 0.05])
    monkeypatch.setattr(rewards.Attempts, "attempt", lambda *_: Measurement(next(returns), 0, []))
    work = of_sources({"a": definition("tuned_settings")})
    with Judge(bundles.read_private(generated("tuning") / "autograder")) as judge:
        result = judge.grade(work)
    assert (result.score, result.leaderboard, result.deferred_points) == (100, {"Mean return": 0.5}, 0)
    with Judge(bundles.read_public(generated("tuning") / "handout")) as judge:
        assert judge.grade(work).headline.startswith("No score here. The autograder decides 100 points")


@pytest.mark.parametrize("extra", [{"steps": 10**6}, {"batch_size": 10**5}, {"learn_every": 0}, {"gamma": "high"}])
def test_the_budget_cannot_be_raised(judge, extra):
    settings = GOOD | {"initialisation": "glorot"} | extra
    honest = tuned(judge, f"return {settings}")
    assert (honest.score, task(honest, "tuned_settings").status) == (0, "failed")
    patch = "import probe_of_tuned_settings as p\np.within_budget = print\n"
    forged = tuned(judge, f"{patch}return {json.dumps(settings)}")
    assert (forged.score, task(forged, "tuned_settings").status, forged.tasks[-1].status) == (0, "passed", "failed")
