"""`make bench ONLY=scripts` counts what these find. Here every verdict and name that is right must stay so."""

import pytest

from scripts import SETS, blind

SCRIPTS = [script for number in SETS for script in blind(number)]
# One of each algorithm is quick enough to run every time.
QUICK = {
    "double_agent",
    "deep_sarsa",
    "reinforce_baseline",
    "a2c_shared",
    "ppo_compact",
    "ddpg_ou",
    "td3_vector",
    "sac_vector",
}


def cases(is_right):
    chosen = [script for script in SCRIPTS if script.is_right == is_right]
    return [
        pytest.param(each, id=str(each), marks=[] if each.name in QUICK and each in blind(1) else pytest.mark.slow)
        for each in chosen
    ]


@pytest.mark.parametrize("script", cases(is_right=True))
def test_a_right_script_is_read_and_not_blamed(diagnose, script):
    diagnosis = diagnose(script.source)
    assert diagnosis.findings == []
    assert (diagnosis.verdict, diagnosis.algorithm) == ("sound", script.algorithm), diagnosis.unread
    assert diagnosis.settings["gamma"] == script.gamma


@pytest.mark.parametrize("script", [case for case in cases(is_right=False) if case.values[0].mistake])
def test_a_wrong_script_is_told_its_mistake(diagnose, script):
    diagnosis = diagnose(script.source)
    assert diagnosis.verdict == "faulty"
    assert script.mistake in [fault.mistake for fault in diagnosis.findings]
