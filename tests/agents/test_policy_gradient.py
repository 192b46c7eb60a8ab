"""The shipped checks of a PPO. `grade verify policy-gradient` tries all its styles and mistakes; here are a few."""

import pytest

import synthetic
from support import task

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wrong():
    return synthetic.mistaken_agents("policy-gradient", "train_ppo")


def test_the_reference_gets_full_marks(judge):
    result = judge({"ppo.py": synthetic.solved("ppo")}, "policy-gradient", rules_only=False)
    assert result.score == 100, [each.feedback() for each in result.tasks]


@pytest.mark.parametrize("style", ["shared_cleanrl.py", "two_optimisers.py"])
@pytest.mark.thorough
def test_a_right_ppo_in_another_style_passes(judge, style):
    work = synthetic.ROOT / "assignments/policy-gradient/train_ppo/styles" / style
    outcome = task(judge(work, "policy-gradient"), "train_ppo")
    assert outcome.score == 40, outcome.feedback()


@pytest.mark.parametrize(
    "mistake", ["actions_not_drawn", "update_not_limited", pytest.param("minimum_missing", marks=pytest.mark.thorough)]
)
def test_a_known_mistake_is_named(judge, wrong, mistake):
    result = judge({"ppo.py": wrong[mistake]}, "policy-gradient", rules_only=False)
    assert (task(result, "train_ppo").score, task(result, "train_ppo").mistake) == (0, mistake)
    assert not task(result, "reward_puck").score
