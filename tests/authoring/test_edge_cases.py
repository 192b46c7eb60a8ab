"""The cases that the kit adds to a rule, from the ranges that its docstring states."""

import numpy as np
import pytest
import torch

from grader.authoring.records.recorder import Recorder
from grader.authoring.sources.course import Course
from grader.judge.rules.agreement import agree
from synthetic import write

SOLUTION = '''
import numpy as np

def rule(picking, values, rate):
    """Input ranges:
        picking, values: [B, A]
        {ranges}
    """
    # BEGIN SOLUTION
    {body}
    # END SOLUTION
'''
TASK = """from grader.authoring import Task, halves, lookup, tensor
draw = lambda rng: dict(picking=halves(rng, 3, 5), values=halves(rng, 3, 5), rate=rng.choice([0.3, 0.6])) | dict({own})
task = Task({{"nothing is unusual": draw}}, draws=3, {options})
"""
BEST = "return rate * values.max(axis=1)"


def recorder(folder, body=BEST, ranges="0 <= rate <= 1", options="", own=""):
    files = {
        "reference/rules.py": SOLUTION.format(body=body, ranges=ranges),
        "assignments/a/rule/task.py": TASK.format(options=options, own=own),
    }
    course = Course(write(folder, files))
    with course.importable():
        made = Recorder(course, "rule")
        made.suite(None)
    return made


def failures(of, answer, secret=None):
    """The kinds of case in which this answer is wrong."""
    wrong = set()
    for words, record in zip(of.strata, of.suite(secret).records, strict=True):
        seen = of.observe(answer, record, 0)
        if not all(agree(right, seen.get(key), record.with_guards(key)) for key, right in record.expected.items()):
            wrong.add(words)
    return wrong


@pytest.mark.parametrize(
    ("answer", "edge"),
    [
        (lambda picking, values, rate: (rate or 0.9) * values.max(axis=1), "`rate` is 0"),
        (lambda picking, values, rate: min(rate, 0.99) * values.max(axis=1), "`rate` is 1"),
        (lambda picking, values, rate: rate * values.max(axis=1).squeeze(), "`B` is 1"),
        (lambda picking, values, rate: rate * values[:1024].max(axis=1), "`B` is large"),
        (lambda picking, values, rate: rate * values[:, :1024].max(axis=1), "`A` is large"),
        (lambda picking, values, rate: rate * values.max(axis=1, initial=-1e10), "`values` is far below 0"),
        (lambda picking, values, rate: rate * np.where(values, values, -9).max(axis=1), "`values` is 0"),
    ],
)
@pytest.mark.parametrize("secret", [None, "a secret"])
def test_a_rare_fault_that_the_strata_miss_is_caught(tmp_path, answer, edge, secret):
    wrong = failures(recorder(tmp_path), answer, secret)
    assert edge in wrong and "nothing is unusual" not in wrong


def test_they_stay_within_the_ranges_and_the_promise(tmp_path):
    options = "promise=lambda picking: picking.all()"
    found = set(recorder(tmp_path, ranges="0 < rate <= 1, 2 <= B <= 50, abs(values) < 100", options=options).strata)
    assert {"`rate` is 1", "`rate` is just above 0", "`B` is 2", "`A` is 1", "`picking` is huge"} <= found
    assert not {"`rate` is 0", "`B` is 1", "`B` is large", "`values` is huge", "`picking` is 0"} & found


def test_no_tie_is_made_that_right_answers_break_in_different_ways(tmp_path):
    of = recorder(tmp_path, "return rate * values[range(len(values)), picking.argmax(axis=1)]")

    def last_of_the_best(picking, values, rate):
        return rate * values[:, ::-1][range(len(values)), picking[:, ::-1].argmax(axis=1)]

    assert "`picking` is 0" not in of.strata and "`values` is 0" in of.strata
    assert not any(failures(of, last_of_the_best, f"secret {number}") for number in range(20))


@pytest.mark.parametrize("body", ["return values / rate", "while not rate: pass\n    return values"])
def test_an_edge_at_which_the_reference_has_no_answer_is_left_out(tmp_path, body):
    found = recorder(tmp_path, body).strata
    assert "`rate` is 1" in found and "`rate` is 0" not in found


def test_an_authors_edge_takes_the_place_of_the_kits(tmp_path):
    of = recorder(tmp_path, options="edges={'`B` is large': draw}")
    assert of.strata.count("`B` is large") == 1
    assert max(record.rows for record in of.suite(None).records) == 3


@pytest.mark.parametrize("values", ["halves(rng, 3, 5)", "halves(rng, 3, 5, largest=9).clip(-8, 8)"])
@pytest.mark.parametrize("ranges", ["-8 <= values <= 8", "abs(values) <= 8"])
def test_at_a_limit_a_clamp_may_have_any_gradient_but_not_any_value(tmp_path, ranges, values):
    of = recorder(tmp_path, "return values**2", ranges, own=f"values=tensor({values}, grad=True)")

    def held_within(limit):
        return lambda picking, values, rate: torch.where(values.abs() < limit, values, limit * values.sign()) ** 2

    assert not failures(of, held_within(8)) | failures(of, held_within(8), "a secret")
    assert failures(of, held_within(7.9))
    assert failures(of, lambda picking, values, rate: values * values.detach())


SETTLING = """total = 0 * values
    while abs(values - total / 2).max() >= rate:
        total = values + total / 2
    return total"""


def test_no_tolerance_is_finer_than_float32_can_settle_to(tmp_path):
    found = set(recorder(tmp_path, SETTLING, "rate > 0", own="rate=1e-4").strata)
    assert {"`rate` is large", "`values` is 0", "the numbers are all tiny"} <= found
    assert not {"`rate` is just above 0", "`values` is huge", "the numbers are all near 1000"} & found


def test_a_small_setting_that_is_no_tolerance_meets_large_numbers(tmp_path):
    found = set(recorder(tmp_path, "return values + rate", "rate > 0", own="rate=1e-4").strata)
    assert {"`rate` is just above 0", "`values` is huge"} <= found


def huber(values):
    return (abs(values) < 1) * values**2 / 2 + (abs(values) >= 1) * (abs(values) - 0.5)


@pytest.mark.parametrize(
    ("body", "with_squares", "wrong"),
    [
        ("values.abs()", lambda values: values.square().sqrt(), {"`values` is huge"}),
        ("values.double().norm(dim=1)", lambda values: values.square().sum(dim=1).sqrt(), set()),
        ("(values.abs() - 0.5).where(values.abs() >= 1, values**2 / 2)", huber, set()),
    ],
)
def test_a_square_may_overflow_only_where_the_rule_needs_none(tmp_path, body, with_squares, wrong):
    of = recorder(tmp_path, f"return {body}", own="values=tensor(halves(rng, 3, 5))")
    assert failures(of, lambda picking, values, rate: with_squares(values)) == wrong


@pytest.mark.parametrize(("call", "wrong"), [("rate", {"each network is in eval mode"}), ("rate.eval()", set())])
def test_a_network_stays_in_eval_mode_unless_the_reference_switches_it(tmp_path, call, wrong):
    own = "values=tensor(halves(rng, 3, 5)), rate=lookup(s=halves(rng, 5, 2))"
    of = recorder(tmp_path, f"return {call}(values).detach()", "B >= 1", own=own)
    assert failures(of, lambda picking, values, rate: rate.eval().train()(values).detach()) == wrong
