from functools import partial

import pytest

import scripts
from grader.student.diagnosing import new_launcher


@pytest.fixture(scope="session")
def launcher():
    with new_launcher() as started:
        yield started


@pytest.fixture
def diagnose(launcher):
    return partial(scripts.diagnose, launcher)
