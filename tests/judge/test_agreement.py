import numpy as np
import pytest

from grader.formats import bundle as bundles
from grader.judge.rules.agreement import FALSE_ALARM, agree
from grader.values import Array, Sample

DRAWS = {
    "uniform": lambda rng, count: rng.uniform(-1, 1, count),
    "normal": lambda rng, count: rng.normal(size=count),
    "three actions": lambda rng, count: rng.choice(3, count, p=[0.1, 0.8, 0.1]),
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
@pytest.mark.parametrize("count", [600, 1280, 20_000])
def test_the_same_distribution_always_agrees(draw, count):
    rng = np.random.default_rng(0)
    assert all(agree(Sample.of(draw(rng, count)), Sample.of(draw(rng, count))) for _ in range(300))


def test_a_bound_that_is_one_percent_off_does_not():
    rng = np.random.default_rng(0)
    recorded = Sample.of(rng.uniform(-1, 1, 20_000))
    assert not any(agree(recorded, Sample.of(rng.uniform(-bound, bound, 20_000))) for bound in (0.99, 1.01))


def test_all_the_tests_of_a_random_task_together_err_less_than_once_in_a_million(generated):
    rule = bundles.read(generated("deep-q") / "autograder/bundle.json").rule("glorot_init")
    records = rule.public.records + rule.hidden.records
    samples = [value for record in records for value in record.expected.values() if isinstance(value, Sample)]
    assert 0 < 5 * len(samples) * FALSE_ALARM < 1e-6


def test_precision_is_forgiven_and_shape_and_kind_are_not():
    recorded = Array.of(np.float32([0.1, 200]), "tensor")
    assert agree(recorded, Array.of([0.1, 200.001], "tensor"))
    assert not agree(recorded, Array.of([0.11, 200], "tensor"))
    assert not agree(recorded, Array.of([[0.1, 200]], "tensor"))
    assert not agree(recorded, Array.of([0.1, 200], "array"))
