import pytest

from grader.classroom import judges
from synthetic import HALF, brief_of_every_task, course, grade_sample, passes_though_wrong, samples

RARE = ["rare-answers-1.toml", "rare-answers-2.toml", "rare-answers-3.toml"]

pytestmark = pytest.mark.xdist_group("accuracy")


@pytest.fixture(scope="module")
def every_task():
    brief = brief_of_every_task(RARE[0])
    yield brief
    judges.dismiss(brief.batch)


def test_the_samples_cover_every_rule_of_their_assignments():
    folders = {course().task_folders[sample.task].parent for sample in samples()}
    rules = {task for task, folder in course().task_folders.items() if folder.parent in folders}
    assert {sample.task for sample in samples()} == rules


@pytest.mark.parametrize("sample", samples(), ids=lambda sample: f"{sample.task}-{sample.name}")
@pytest.mark.slow
def test_right_answers_pass_and_wrong_ones_are_named(every_task, sample):
    graded = grade_sample(every_task, sample)
    assert (graded.status, graded.mistake) == ("passed" if sample.is_right else "failed", sample.mistake), (
        graded.feedback()
    )
    if sample.is_right:
        assert graded.score == 10
    else:
        assert any(check.status == "failed" and not check.hidden for check in graded.checks)
        half = sample.mistake in HALF | {"gradient_through_target", "advantage_not_detached", "storage_shared"}
        assert graded.score == (5 if half else 0)


@pytest.mark.parametrize("file", RARE)
@pytest.mark.slow
def test_rare_faults_fail_in_public_and_right_answers_pass(every_task, file):
    misgraded = []
    for sample in samples(file):
        graded = grade_sample(every_task, sample)
        fails_in_public = any(check.status != "passed" and not check.hidden for check in graded.checks)
        passes = sample.is_right or passes_though_wrong(sample)
        if (graded.score == 10, fails_in_public) != (passes, not passes):
            misgraded.append((sample.task, sample.name))
    assert misgraded == []
