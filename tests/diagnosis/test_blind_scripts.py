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


RIGHT = [script for script in SCRIPTS if script.is_right]
WRONG = {(script.family, script.mistake): script for script in SCRIPTS if script.mistake}  # one for each mistake


def as_case(script):
    is_quick = script.name in QUICK and script in blind(1)
    return pytest.param(script, id=str(script), marks=[] if is_quick else pytest.mark.thorough)


@pytest.mark.parametrize("script", [as_case(script) for script in RIGHT])
def test_a_right_script_is_read_and_not_blamed(diagnose, script):
    diagnosis = diagnose(script.source)
    assert diagnosis.findings == []
    if not script.is_unread:
        assert (diagnosis.verdict, diagnosis.algorithm) == ("sound", script.algorithm), diagnosis.unread
        assert diagnosis.settings["gamma"] == script.gamma


@pytest.mark.parametrize("script", [as_case(script) for script in WRONG.values()])
def test_a_wrong_script_is_told_its_mistake(diagnose, script):
    diagnosis = diagnose(script.source)
    assert diagnosis.verdict == "faulty"
    assert script.mistake in [fault.mistake for fault in diagnosis.findings]
