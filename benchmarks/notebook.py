"""A check in a notebook's kernel."""

import shutil
import sys
import time
from collections.abc import Iterator
from statistics import median

from benchmarks.timing import Workspace, timed
from tests import synthetic

_SET_UP = "from grader.notebook import check\nfrom tables import Table, Transition"


def long_session(workspace: Workspace) -> Iterator[str]:
    """check() of one rule, in kernels that have run 10 cells and 500 (medians of 9, in turns)"""
    sys.path.insert(0, str(synthetic.ROOT / "tests"))
    from tests.kernels import Kernel

    timed(workspace.folder, "grade", "generate", "tabular", "--out", "tabular")
    handout, answer = workspace.folder / "tabular" / "handout", synthetic.definition("q_learning_update")
    kinds = [answer, "x{0} = list(range(50))", "for _ in range(150_000): pass", "for _ in range(3): missing{0}"]
    with Kernel(handout) as short, Kernel(shutil.copytree(handout, handout.with_name("long"))) as long:
        for kernel, count in [(short, 10), (long, 500)]:
            kernel.run(_SET_UP, *(kinds[cell % len(kinds)].replace("{0}", str(cell)) for cell in range(count)))

        def seconds(kernel: Kernel, saves: int) -> float:
            kernel.save(_SET_UP, answer, f"saves = {saves}")
            start = time.perf_counter()
            assert "25/25" in kernel.run("check('q_learning_update')")
            return time.perf_counter() - start

        for when, saves in [("after a save", range(9)), ("with nothing newly saved", [8] * 9)]:
            pairs = [(seconds(short, each), seconds(long, each)) for each in saves]
            early, late = (median(times) for times in zip(*pairs, strict=True))
            yield f"{when}: {early:.2f} s after 10 cells and {late:.2f} s after 500, {late / early:.2f} times as long"
