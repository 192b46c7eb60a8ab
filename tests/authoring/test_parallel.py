import multiprocessing
import os
import tempfile
import time

import pytest

from grader.authoring import parallel
from grader.errors import GraderFault, Refusal
from grader.sandbox.launcher import can_fork

pytestmark = pytest.mark.skipif(not can_fork() or parallel._has_a_gpu(), reason="the work is not shared here")


@pytest.fixture(autouse=True)
def two_processors(monkeypatch):
    monkeypatch.setattr(parallel, "processors", lambda: 2)
    before = multiprocessing.active_children()
    yield
    assert set(multiprocessing.active_children()) <= set(before)


def test_results_keep_their_order_and_forks_may_fork():
    def row(first):
        time.sleep(0.1 * (first == 0))
        return os.getpid(), parallel.mapped(lambda second: 10 * first + second, range(2))

    pids, rows = zip(*parallel.mapped(row, range(3)), strict=True)
    assert rows == ([0, 1], [10, 11], [20, 21]) and len({*pids, os.getpid()}) == 3


def test_little_work_stays_in_this_process():
    assert parallel.mapped(lambda _: os.getpid(), range(3), fewest_each=2) == [os.getpid()] * 3


def test_the_first_refusal_is_raised_and_every_process_tidies_up(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def refuse(seconds):
        (tmp_path / f"{os.getpid()}.pid").write_text(tempfile.mkdtemp())
        time.sleep(seconds)
        raise Refusal(f"after {seconds}")

    with pytest.raises(Refusal, match=r"after 0\.5"):
        parallel.mapped(refuse, [0.5, 0, 1000])
    assert [path.suffix for path in tmp_path.iterdir()] == [".pid", ".pid"]


def test_a_process_that_is_lost_is_a_fault():
    with pytest.raises(GraderFault, match="crashed"):
        parallel.mapped(os._exit, [1, 1])
