"""What a student calls inside the notebook: `check`, `learn` and `experiment`.

They judge the cells that have run in this kernel, in a worker, so a stuck answer cannot freeze the kernel.
What gets handed in is the saved files, so they also say where those would earn something else.
"""

import atexit
import contextlib
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from IPython import get_ipython
from IPython.display import Image, display

from grader.errors import GraderFault, Refusal
from grader.formats import bundle as bundles
from grader.formats.result import Result
from grader.judge import Judge, Options
from grader.reports import terminal
from grader.student.kernel import Kernel, Verdict


@cache
def _kernel() -> Kernel:
    handout = bundles.find_handout(Path.cwd())
    judge = Judge(bundles.read_public(handout))
    atexit.register(judge.close)
    return Kernel(judge, handout, is_saved_here="google.colab" not in sys.modules)


def _start_afresh() -> None:
    """The warm process may be lost, or in the middle of a request."""
    if _kernel.cache_info().currsize:
        _kernel().judge.close()
    _kernel.cache_clear()


@contextlib.contextmanager
def _messages_not_tracebacks() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        terminal.say(str(refusal))
    except GraderFault as fault:
        _start_afresh()
        terminal.say(str(fault))
    except KeyboardInterrupt:
        _start_afresh()
        raise KeyboardInterrupt("The check was interrupted.") from None  # which stops Run All too


def _shell() -> Any:
    shell = get_ipython()
    if shell is None or shell.history_manager is None:
        raise Refusal("This works inside a notebook. In a terminal, use `grade check`.")
    return shell


def _task_named_by(task: str | Callable[..., Any]) -> str:
    if isinstance(task, str):
        return task
    names = [name for name in _kernel().judge.bundle.points if _shell().user_ns.get(name) is task]
    return names[0] if names else getattr(task, "__name__", repr(task))


def _grade_and_show(options: Options) -> Result:
    verdict: Verdict = _kernel().grade(_shell().history_manager.input_hist_raw[1:], options)
    terminal.show(verdict.result, headline=verdict.headline)
    for difference in verdict.differences:
        terminal.say(difference, "yellow")
    return verdict.result


def check(task: str | Callable[..., Any] | None = None) -> None:
    """Check one task, given as its name or its function. With no argument, check every rule."""
    with _messages_not_tracebacks():
        _grade_and_show(Options(rules_only=True) if task is None else Options((_task_named_by(task),)))


def learn() -> None:
    """Check everything, training each agent whose rules pass, and draw the learning curves."""
    from grader.reports.plots import as_png, reward_curves  # here, because matplotlib is slow to import

    with _messages_not_tracebacks():
        progress = terminal.logged_progress("Training", stderr=False)
        result = _grade_and_show(Options(on_progress=progress, trains_to_the_end=True))
        if any(task.curve for task in result.tasks):
            display(Image(as_png(reward_curves(result.tasks))))


def experiment(name: str, runs: int | None = None) -> None:
    """Run one of the course's experiments with your answers, and draw it. `runs` is the number of seeds."""
    from grader.lab import bench, experiments  # here, because matplotlib is slow to import
    from grader.reports.plots import as_png

    with _messages_not_tracebacks():
        kernel = _kernel()
        with kernel.sit(_shell().history_manager.input_hist_raw[1:]) as sitting:
            progress = partial(terminal.logged_progress("Running", stderr=False), name)
            findings = experiments.run(bench.Bench(kernel.judge, sitting), name, runs, progress)
        display(Image(as_png(findings.figure())))
        terminal.say("\n".join([*findings.summary(), "", findings.plot.question]))
