"""The masters that come with the kit, and the one in the manual's tutorial. All the answers are synthetic."""

import re

import pytest

from grader.authoring.masters import reading, verifying
from grader.formats import bundle as bundles
from grader.formats.points import added
from master_answers import answers_in, graded, task_of
from notebooks import Generated, lost, task
from synthetic import ROOT, course

MASTERS = list(course().masters)
SETS = sorted((ROOT / "tests/data").glob("master-answers*.toml"))
PAGE = (ROOT / "docs/authoring.md").read_text(encoding="utf-8")


def failures_of(master):
    return [remark.text for remark in verifying.verify(master, False, None, lambda *_: None) if not remark.ok]


@pytest.mark.slow
@pytest.mark.parametrize("name", MASTERS)
def test_each_is_worth_100_and_has_its_place_in_the_course(generated, name):
    assert added(bundles.read_public(generated(name) / "handout").points.values()) == 100
    assert name in course().teaches


@pytest.mark.thorough
@pytest.mark.parametrize("name", MASTERS)
def test_each_verifies(name):
    assert failures_of(reading.read(course().masters[name])) == []


@pytest.mark.parametrize("name", MASTERS)
@pytest.mark.parametrize(
    "stride", [pytest.param(4, marks=pytest.mark.slow), pytest.param(1, marks=pytest.mark.thorough)]
)
def test_answers_pass_if_and_only_if_they_are_right(generated, name, stride):
    """The quicker run takes every fourth answer, and at most eight."""
    answers = [each for path in SETS for each in answers_in(path) if each.assignment == name]
    for answer, result in graded(generated(name), answers[::stride][:8] if stride > 1 else answers):
        verdict = task_of(answer, result)
        assert answer.is_borne_out_by(verdict), f"{answer}\n{verdict.feedback()}"
        assert answer.mistake in (None, verdict.mistake), str(answer)


def test_the_tutorial_generates_verifies_and_gives_the_feedback_that_the_page_shows(tmp_path):
    blocks = re.findall(r"(?ms)^```(python|markdown)\n(.*?)^```", PAGE.partition("## Tutorial")[2])
    text = "".join(f"# %% {kind.removeprefix('python')}\n{source}" for kind, source in blocks)
    with Generated(tmp_path, text) as homework:
        assert homework.bundle.points == {"Learner.value": 2, "Learner.update": 3, "chain": 1, "question_1": 2}
        handin = homework.solved((" * (1 - terminated)", ""))
        assert lost(homework.grade(handin)) == {"Learner.update": 0, "chain": 0}
        feedback = task(homework.grade(handin, public=True), "Learner.update").feedback()
    assert " ".join(feedback.partition("\n\n")[2].split()) in " ".join(PAGE.split())
    assert failures_of(reading.read(tmp_path / "hw.ipynb")) == []
