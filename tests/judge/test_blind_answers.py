"""The verdicts on the blind answers, in this process and on the public cases. The benchmark uses the real judge."""

import pytest

from grader.authoring.recording import Recorder
from grader.judge.rules.agreement import agree
from synthetic import answer, course, samples

BLIND = [sample for number in (1, 2, 3) for sample in samples(f"blind-answers-{number}.toml")]
# It is labelled wrong for skipping subclasses of Linear, which the docstring does not mention.
DISPUTED = {("glorot_init", "exact_type")}


def passes(recorder, suite, function):
    for seed, record in enumerate(suite.records):
        try:
            seen = recorder.observe(function, record, seed)
        except Exception:
            return False
        if not all(agree(right, seen.get(key), record.leeways.get(key, 0)) for key, right in record.expected.items()):
            return False
    return True


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("task", sorted({sample.task for sample in BLIND}))
def test_blind_answers_pass_if_and_only_if_they_are_right(task):
    with course().importable():
        recorder = Recorder(course(), task)
        recorder.task.mistakes.clear()
        suite = recorder.suite(None)
        for sample in BLIND:
            if sample.task == task and (task, sample.name) not in DISPUTED:
                exec(answer(task, sample.body), names := {"__name__": __name__})
                assert passes(recorder, suite, names[task]) == sample.is_right, sample.name
