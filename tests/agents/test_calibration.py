"""What the misses of right agents say about the chance of failing one."""

from types import SimpleNamespace

import pytest

from grader.authoring.verifying.agent_calibration import Misses
from grader.authoring.verifying.calibration import of_checks

TASK = SimpleNamespace(id="train", tries=3)


def test_the_false_fail_rate_multiplies_tries_and_counts_a_lost_one_at_once():
    misses = Misses(4, {"test": [["missed", *["passed"] * 3], [*["passed"] * 3, "missed"]]})
    assert (misses.failed, misses.first_misses) == (0, 1)
    assert misses.false_fail_rate == pytest.approx(1 - (1 - 1 / 16) ** 2)
    lost = Misses(2, {"test": [["lost", "passed"]]})
    assert (lost.failed, lost.false_fail_rate) == (1, 0.75)


def test_forty_clean_first_tries_bound_three_tries_in_public_and_in_private():
    clean = Misses(20, {"first": [["passed"] * 20], "second": [["passed"] * 20]})
    remark = of_checks(TASK, {"one": clean, "other": clean})
    assert remark.ok and "0 of 40 runs" in remark.text and "below 0.00075" in remark.text


def test_there_is_no_bound_if_a_right_agent_was_denied_its_further_tries():
    remark = of_checks(TASK, {"one": Misses(40, {"test": [["lost", *["passed"] * 39]]})})
    assert not remark.ok and "confidence" not in remark.text
