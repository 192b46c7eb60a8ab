import pytest
import torch

from grader.authoring.records.recorder import Recorder
from grader.judge.rules.agreement import agree
from synthetic import answer, course, samples

pytestmark = pytest.mark.slow

SECRETS = 4


@pytest.mark.parametrize("task", sorted({sample.task for sample in samples()}))
def test_right_styles_agree_with_the_hidden_cases_of_any_secret(task):
    with course().importable():
        recorder = Recorder(course(), task)
        recorder.task.mistakes.clear()
        styles = {}
        for sample in [sample for sample in samples() if sample.task == task and sample.is_right]:
            exec(answer(task, sample.body), names := {"__name__": __name__, "torch": torch})
            styles[sample.name] = names[task]
        for secret in range(SECRETS):
            suite = recorder.suite(f"secret {secret}")
            for name, function in styles.items():
                for record in suite.records:
                    seen = recorder.observe(function, record, secret)
                    for key, right in record.expected.items():
                        assert agree(right, seen.get(key), record.leeways.get(key, 0)), (name, secret, key)
