"""A batch's judges are forks of one process, and so are their warm processes."""

import contextlib
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import psutil
import pytest

from grader.classroom import judges
from grader.errors import GraderFault, Refusal
from grader.formats import bundle as bundles
from grader.handin.files import Gathered, Upload
from support import TABULAR, are_gone, wait_for
from synthetic import definition

RIGHT = "\n".join(map(definition, TABULAR))
WAITS = definition(
    "q_learning_update",
    "import os, time\nopen('begun', 'w')\nwhile not os.path.exists('go'): time.sleep(0.01)\nreturn None",
)


@pytest.fixture
def brief(generated, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    brief = judges.Brief(tmp_path.name, (generated("tabular") / "autograder/bundle.json").read_bytes(), True, [])
    yield brief
    judges.dismiss(brief.batch)


def graded(brief, source):
    return judges.grade(brief, Gathered([Upload("work.py", source.encode())]))


def processes(brief):
    parent = psutil.Process(judges._parents[brief.batch][-1].process.pid)
    [warm] = [each for each in parent.children() if "warm()" in each.cmdline()[-1]]
    forks = [each for each in parent.children() if each != warm]
    return {"parent": [parent], "warm process": [warm], "judge": forks, "branch": warm.children()}


def folder_of_the_waiting(tmp_path):
    wait_for(lambda: list(tmp_path.glob("rlgrade-*/*/*/begun")))
    return next(tmp_path.glob("rlgrade-*/*/*/begun")).parent


def test_two_judges_share_one_parent_and_keep_their_students_apart(brief, tmp_path):
    with ThreadPoolExecutor(1) as other_thread:
        waiting = other_thread.submit(graded, brief, WAITS)
        folder = folder_of_the_waiting(tmp_path)
        spy = graded(brief, definition("q_learning_update", f"open({str(folder / 'go')!r}, 'w')"))
        assert "PermissionError" in spy.tasks[0].feedback() and not waiting.done()
        assert graded(brief, RIGHT).score == 85
        [worker] = [each for branch in processes(brief)["branch"] for each in branch.children()]
        held = [os.readlink(path).partition(":")[0] for path in Path(f"/proc/{worker.pid}/fd").iterdir()]
        assert sorted(held) == ["/dev/null"] * 3 + ["pipe"] * 2
        (folder / "go").touch()
        assert waiting.result().score == 0
    found = processes(brief)
    assert (len(found["judge"]), len(found["branch"])) == (2, 2)
    judges.dismiss(brief.batch)
    wait_for(lambda: are_gone(sum(found.values(), [])))
    assert not list(tmp_path.glob("rlgrade-*"))


@pytest.mark.parametrize("victim", ["parent", "warm process", "judge", "branch"])
def test_a_lost_process_costs_no_points_and_at_most_one_grader_error(brief, victim):
    assert graded(brief, RIGHT).score == 85
    [process] = processes(brief)[victim]
    process.kill()
    wait_for(lambda: are_gone([process]))

    def score():
        with contextlib.suppress(GraderFault):
            return graded(brief, RIGHT).score

    with ThreadPoolExecutor(1) as new_thread:
        scores = [score(), new_thread.submit(score).result(), new_thread.submit(score).result(), score()]
    assert set(scores) <= {85, None} and scores.count(None) <= 1 and scores[-2:] == [85, 85]


def test_the_loss_of_one_judge_does_not_disturb_the_other(brief, tmp_path):
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        doomed = first.submit(graded, brief, WAITS)
        (folder_of_the_waiting(tmp_path) / "begun").unlink()
        [judge] = processes(brief)["judge"]
        spared = second.submit(graded, brief, f"{RIGHT}\n{WAITS}")
        folder = folder_of_the_waiting(tmp_path)
        judge.kill()
        with pytest.raises(GraderFault, match="was lost"):
            doomed.result()
        assert first.submit(graded, brief, RIGHT).result().score == 85
        (folder / "go").touch()
        assert [task.status for task in spared.result().tasks[:3]] == ["failed", "passed", "passed"]


def test_a_refusal_reaches_a_batch_that_is_still_sending_a_large_hand_in(brief):
    bundle = bundles.parse(brief.bundle, "bundle.json")
    bundle.python = "9.9"
    brief.bundle = msgspec.json.encode(bundle)
    with pytest.raises(Refusal, match="9.9"):
        graded(brief, "#" * 2**20)
