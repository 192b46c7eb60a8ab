"""The verdicts on sets of answers, in this process. The benchmark uses the real judge."""

import dataclasses

import pytest
import torch

from grader.authoring.records.recorder import Recorder
from grader.judge.rules.agreement import agree
from synthetic import answer, course, passes_though_wrong, samples

BLIND = [sample for number in (1, 2, 3, 4) for sample in samples(f"blind-answers-{number}.toml")]
GUARDED = samples("guarded-answers.toml")

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


def recorder_of(task):
    """Without the known mistakes, which take most of the time, unless they have a say in the room for guards."""
    recorder = Recorder(course(), task)
    recorder.task = dataclasses.replace(recorder.task, mistakes=[])
    has_room = any(record.guard_room for record in recorder.suite(None).records)
    return Recorder(course(), task) if has_room else recorder


def passes(recorder, suite, body):
    exec(answer(recorder.name, body), names := {"__name__": __name__, "torch": torch})
    for seed, record in enumerate(suite.records):
        try:
            seen = recorder.observe(names[recorder.name], record, seed)
        except Exception:
            return False
        if not all(agree(right, seen.get(key), record.with_guards(key)) for key, right in record.expected.items()):
            return False
    return True


@pytest.mark.parametrize("task", sorted({sample.task for sample in BLIND}))
def test_blind_answers_pass_if_and_only_if_they_are_right(task):
    with course().importable():
        recorder = recorder_of(task)
        for sample in BLIND:
            if sample.task == task and not passes_though_wrong(sample):
                assert passes(recorder, recorder.suite(None), sample.body) == sample.is_right, sample.name


@pytest.mark.parametrize("task", sorted({sample.task for sample in GUARDED}))
def test_guards_pass_and_mistakes_that_look_like_them_fail(task):
    with course().importable():
        recorder = recorder_of(task)
        suites = [recorder.suite(None), recorder.suite("a secret")]
        for sample in (sample for sample in GUARDED if sample.task == task):
            for body in {sample.body.replace("EPS", size) for size in ("1e-12", "1e-8", "1e-6", "1e-5")}:
                assert [passes(recorder, suite, body) for suite in suites] == [sample.is_right] * 2, body
