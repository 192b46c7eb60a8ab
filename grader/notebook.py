"""What a student calls inside the notebook: `check` and `learn`.

Both read the cells that have run in this kernel, just as the autograder reads a saved notebook, and
judge them in a worker. So the verdict is the same, and a stuck answer cannot freeze the kernel.
"""

import atexit
import contextlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from grader.errors import GraderFault, Refusal
from grader.formats import bundle as bundles
from grader.formats.bundle import Bundle
from grader.formats.result import Result
from grader.handin import documents
from grader.handin.answers import HandIn
from grader.handin.files import gather
from grader.judge.options import Options
from grader.judge.running import grade_handin
from grader.reports import terminal
from grader.sandbox.launcher import Launcher

_LIVE = "this notebook"


@cache
def _handout() -> tuple[Path, Bundle]:
    folder = bundles.find_handout(Path.cwd())
    return folder, bundles.read_public(folder)


@cache
def _launcher() -> Launcher:
    launcher = Launcher(_handout()[1])
    atexit.register(launcher.close)
    return launcher


@contextlib.contextmanager
def _messages_not_tracebacks() -> Iterator[None]:
    try:
        yield
    except (Refusal, GraderFault, KeyboardInterrupt) as error:
        if not isinstance(error, Refusal):  # the warm process may be lost, or in the middle of a request
            _launcher().close()
            _launcher.cache_clear()
        terminal.say(str(error) or "Interrupted.")


def _grade(options: Options) -> Result:
    from IPython import get_ipython

    folder, bundle = _handout()
    shell = get_ipython()
    if shell is None or shell.history_manager is None:
        raise Refusal("This works inside a notebook. In a terminal, use `grade check`.")
    cells = documents.from_cells(_LIVE, shell.history_manager.input_hist_raw[1:])
    on_disk = gather(folder)
    on_disk.uploads = [upload for upload in on_disk.uploads if upload.path.endswith(".py")]
    result = grade_handin(_launcher(), HandIn(on_disk, bundle, live=cells), options)
    for task in result.tasks:
        for each in task.checks:
            each.message = each.message.replace(
                "To step through this case:", "To step through this case, save the notebook, and in a terminal:"
            )
    return result


def check(task: str | None = None) -> None:
    """Check one task as it now stands, or with no name every rule."""
    with _messages_not_tracebacks():
        terminal.show(_grade(Options((task,) if task else (), rules_only=task is None)))


def learn() -> None:
    """Check everything, training each agent whose rules pass, and draw the learning curves."""
    from IPython.display import Image, display

    from grader.reports.plots import as_png, reward_curves

    with _messages_not_tracebacks():
        result = _grade(Options(on_progress=terminal.logged_progress("Training", stderr=False)))
        terminal.show(result)
        if curves := {task.id: [task.curve] for task in result.tasks if task.curve}:
            display(Image(as_png(reward_curves(curves))))
