import pytest
import torch

from grader.authoring.recording import Recorder
from grader.judge.rules.agreement import agree_on_all
from synthetic import answer, course, samples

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
            suite = recorder._suite(f"secret {secret}", draws=1)
            for name, function in styles.items():
                for case, expected in zip(suite.cases, suite.expected, strict=True):
                    assert agree_on_all(expected, recorder._observe(function, case, secret)), (name, secret)
