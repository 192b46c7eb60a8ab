"""What failures are said to share, on suites that are built here so that each fault's cause is known."""

import zipfile

import numpy as np
import pytest

from grader.authoring.records.traits import traits_of
from grader.formats import bundle as bundles
from grader.formats.records import Record, Suite, pack
from grader.judge.rules.comparison import compare
from grader.judge.rules.criteria import Criterion
from grader.judge.rules.patterns import in_common
from grader.judge.worker import Outcome
from grader.values import Array, Data
from synthetic import ROOT

# How each stratum departs from the usual case.
STRATA = {
    **{f"plain {number}": {} for number in range(12)},
    "gamma is 0": {"gamma": 0.0},
    "there is one row": {"rows": 1},
    "the only row is large": {"rows": 1, "scale": 1000},
    "the only row has gamma 1": {"rows": 1, "gamma": 1.0},
    "the values are large": {"scale": 1000},
    "there are many rows": {"rows": 40},
    "a state is an image of bytes": {"shape": [1, 2, 2], "dtype": "uint8"},
}


def draw(rng, rows=4, scale=1, gamma=0.5, shape=(3,), dtype="float32"):
    return {
        "rewards": scale * rng.choice([-12, -9.5, -4, -0.5, 2, 3, 10, 10.5], rows),
        "values": scale * rng.uniform(1, 5, (rows, 1)),
        "ended": rng.random(rows) < 0.4,
        "gamma": gamma,
        "shape": list(shape),
        "dtype": dtype,
    }


def right(rewards, values, ended, gamma, **_):
    return rewards + gamma * values[:, 0] * ~ended


def said_of(answer, draws=3, traits=None):
    rng = np.random.default_rng(0)
    strata = list(STRATA) * draws
    drawn = [draw(rng, **STRATA[stratum]) for stratum in strata]
    records = [
        Record(
            {name: Data(Array.of(each)) if isinstance(each, np.ndarray) else each for name, each in case.items()},
            {"result": Array.of(right(**case))},
            rows=len(case["rewards"]),
        )
        for case in drawn
    ]
    suite = Suite(pack(records), packed_traits=pack(traits_of(records, strata, traits or {})))
    cases = [compare(suite, number, Outcome({"result": Array.of(answer(case))})) for number, case in enumerate(drawn)]
    return in_common(suite, [case for case in cases if case.wrong], Criterion(("result",)), "is wrong")


def wrong_if(condition):
    """An answer that has the wrong shape in these cases, so that there is nothing to say of its rows or numbers."""
    return lambda case: np.zeros((0, 0)) if condition(case) else right(**case)


def test_a_clamp_is_told_the_gap_in_which_its_limit_lies():
    said = said_of(lambda case: right(**case | {"rewards": case["rewards"].clip(-10, 10)}))
    assert "exactly those where the absolute value of rewards is 10.5 or more. In the others it is 10 or less." in said


def test_a_trait_is_found_across_strata_and_a_lookalike_is_not_named():
    # In these cases `values` also has as many columns as rows.
    assert said_of(wrong_if(lambda case: len(case["rewards"]) == 1)) == (
        "It is wrong in 9 of the 57 public cases: exactly those where the number of rows is 1. "
        "In the others it is 4 or more."
    )


def test_a_stratum_is_named_if_it_alone_fails():
    assert said_of(wrong_if(lambda case: case["gamma"] == 0)) == (
        'It is wrong in 3 of the 57 public cases: those that were made to test "gamma is 0".'
    )


def test_two_flags_are_named_together_with_their_exceptions_counted():
    said = said_of(lambda case: right(**case) + case["gamma"] * (case["rewards"] < 0) * ~case["ended"])
    assert "rows of the public cases, all among the" in said
    assert "where rewards is negative and ended is false. Each wrong number is too high." in said


@pytest.mark.parametrize(
    ("condition", "draws", "count"),
    [
        pytest.param(lambda case: case["gamma"] == 0, 1, 1, id="one case may be chance"),
        pytest.param(lambda case: 1 in case["shape"], 3, 3, id="the stratum changes two things"),
        pytest.param(lambda case: case["values"].max() > 100, 3, 6, id="the rewards are large there too"),
        pytest.param(lambda case: case["gamma"] == 0 or len(case["ended"]) == 40, 3, 6, id="two strata fail"),
        pytest.param(lambda case: case["dtype"] != "uint8", 3, 54, id="a stratum passes"),
    ],
)
def test_a_cause_that_has_not_been_singled_out_is_not_named(condition, draws, count):
    assert said_of(wrong_if(condition), draws) == f"It is wrong in {count} of the {len(STRATA) * draws} public cases."


def test_a_trait_that_many_passes_have_too_is_not_named():
    said = said_of(lambda case: right(**case) + (case["rewards"] == 3) * ~case["ended"])
    assert "where" not in said


def test_failures_that_fall_at_random_are_seldom_given_a_cause():
    rng = np.random.default_rng(1)
    said = [said_of(wrong_if(lambda _, share=share: rng.random() < share)) for share in [0.1, 0.3, 0.9] * 20]
    assert sum("those" in each or "among" in each for each in said) <= 3


def test_an_authors_trait_comes_first():
    traits = {"the reward is 3": lambda rewards, *_: rewards == 3}
    assert "exactly those where the reward is 3." in said_of(
        lambda case: right(**case) + (case["rewards"] == 3), traits=traits
    )
    assert "exactly those where there is a row in which the reward is 3." in said_of(
        wrong_if(lambda case: 3 in case["rewards"]), traits=traits
    )


def test_a_ratio_is_told_only_if_it_says_something():
    assert said_of(lambda case: 2 * right(**case)).endswith("Each wrong number is 2 times the right one.")
    assert "times" not in said_of(lambda case: 1.0005 * right(**case))
    assert "times" not in said_of(lambda case: right(**case) * (2 if len(case["ended"]) == 40 else 1))


def test_of_a_released_bundles_traits_only_the_strata_are_used(tmp_path):
    with zipfile.ZipFile(ROOT / "tests/data/release-0.2/bundle-rules.zip") as archive:
        path = archive.extract(next(name for name in archive.namelist() if name.endswith("bundle.json")), tmp_path)
    traits = [trait for rule in bundles.read(tmp_path / path).rules for trait in rule.public.traits]
    assert traits and all(trait.is_stratum for trait in traits)
