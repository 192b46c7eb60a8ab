"""A student's commands and the autograder's, on each assignment's solved notebook."""

import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Workspace, importing_torch, timed
from tests import synthetic

_COMMANDS = {
    "list": ["list"],
    "rules": ["check", "--rules-only"],
    "check": ["check"],
    "submit": ["submit"],
    "run": ["run", ".", "--autograder", "../autograder", "--out", "../result"],
}


def each_assignment(workspace: Workspace) -> Iterator[str]:
    """seconds for each command in a terminal, and for the notebook's slowest check() of one task"""
    for name in synthetic.course().teaches:
        out = workspace.folder / f"commands-{name}"
        timed(workspace.folder, "grade", "generate", name, "--out", out)
        notebook = Path(shutil.copy(out / f"autograder/{name}-solved.ipynb", out / f"handout/{name}.ipynb"))
        seconds = {"import torch": importing_torch()}
        seconds |= {label: timed(notebook.parent, "grade", *words) for label, words in _COMMANDS.items()}
        seconds |= _slowest_in_a_kernel(notebook)
        yield f"{name}: {', '.join(f'{label} {each:.1f}' for label, each in seconds.items())}"


def _slowest_in_a_kernel(notebook: Path) -> dict[str, float]:
    """The first check waits for the workers to start, so it is given apart."""
    sys.path.insert(0, str(synthetic.ROOT / "tests"))
    from tests.kernels import Kernel, code_cells

    cells, checks = code_cells(notebook), {}
    while not cells[-1].startswith('check("'):
        cells.pop()
    with Kernel(notebook.parent) as kernel:
        for cell in cells:
            for part in cell.splitlines() if cell.startswith('check("') else [cell]:
                start = time.perf_counter()
                kernel.run(part)
                if part.startswith('check("'):
                    checks[part] = time.perf_counter() - start
    first, *later = checks.items()
    return dict([first, *sorted(later, key=lambda each: each[1])[-1:]])
