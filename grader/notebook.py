"""What a student calls inside the notebook: `check`, `learn`, `experiment` and `preview`.

They judge what this kernel holds, in a worker, so a stuck answer cannot freeze the kernel.
What gets handed in is the saved files, so they also say where those would earn something else.
"""

import atexit
import contextlib
import importlib
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

from IPython import get_ipython
from IPython.display import HTML, Image, display

from grader.errors import GraderFault, Refusal
from grader.formats import bundle as bundles
from grader.formats.release import PROVIDED
from grader.formats.result import Result
from grader.judge import Judge, Options
from grader.reports import terminal
from grader.student.kernel.grading import Kernel
from grader.student.kernel.history import History
from grader.student.kernel.own_names import CallsOfTheKit
from grader.student.kernel.unwritten import pass_over_stubs
from grader.worker.loader.notebook_module import KeepsOwnNames


class Interrupted(KeyboardInterrupt):
    """It stops Run All as any exception does, and IPython shows its sentence in place of a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@cache
def _history() -> History:
    shell = get_ipython()
    if shell is None or shell.history_manager is None:
        raise Refusal("This works inside a notebook. In a terminal, use `grade check`.")
    handout = bundles.find_handout(Path.cwd())
    bundle = bundles.read_public(handout)
    sys.path.append(str(handout / PROVIDED))
    shell.ast_transformers.append(CallsOfTheKit(shell.user_ns, bundle.points))
    history = History(shell, handout, bundle.modules)
    if bundle.homework:
        pass_over_stubs(shell)
    return history


@cache
def _kernel() -> Kernel:
    judge = Judge(bundles.read_public(_history().handout))
    atexit.register(judge.close)
    return Kernel(judge, _history())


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
        raise Interrupted("The check was interrupted.") from None


def _import_whole(module: str) -> None:
    """For one that needs matplotlib, which is slow to import, and stays broken if that is interrupted halfway."""
    with ThreadPoolExecutor(1) as pool:  # an interrupt reaches only the main thread
        pool.submit(importlib.import_module, module).result()


def _task_named_by(task: str | Callable[..., Any]) -> str:
    if isinstance(task, str):
        return task
    names = [name for name in _kernel().judge.bundle.points if _history().namespace.get(name) is task]
    return names[0] if names else getattr(task, "__qualname__", repr(task))


def _grade_and_show(options: Options) -> Result:
    verdict = _kernel().grade(options)
    terminal.show(verdict.result, headline=verdict.headline, notes=verdict.notes, reword=verdict.cell_names.put_in)
    return verdict.result


def check(task: str | Callable[..., Any] | None = None) -> None:
    """Check one task, given as its name or its function. With no argument, check every rule."""
    with _messages_not_tracebacks():
        _grade_and_show(Options(rules_only=True) if task is None else Options((_task_named_by(task),)))


def learn() -> None:
    """Check everything, training each agent whose rules pass as the autograder does, and draw the learning curves."""
    with _messages_not_tracebacks():
        _import_whole("grader.reports.plots")
        from grader.reports.plots import as_png, reward_curves

        result = _grade_and_show(Options(on_progress=terminal.logged_progress("Training", stderr=False)))
        if any(task.curve for task in result.tasks):
            display(Image(as_png(reward_curves(result.tasks))))


def experiment(name: str, runs: int | None = None) -> None:
    """Run one of the course's experiments with your answers, and draw it. `runs` is the number of seeds."""
    with _messages_not_tracebacks():
        _import_whole("grader.lab.experiments")
        from grader.lab import experiments, runner
        from grader.reports.plots import as_png

        sitting, cell_names = _kernel().sit()
        progress = partial(terminal.logged_progress("Running", stderr=False), name)
        try:
            with sitting:
                measured = experiments.run(runner.LabRunner(_kernel().judge, sitting), name, runs, progress)
        except Refusal as refusal:
            raise Refusal(cell_names.put_in(str(refusal))) from None
        display(Image(as_png(measured.figure())))
        terminal.say("\n".join([*measured.summary(), "", measured.plot.question]))


def preview() -> None:
    """Show the written answers of the saved files, as the marker will see them."""
    with _messages_not_tracebacks():
        from grader.student.preview import as_html  # here, because only this needs the Markdown libraries

        if "google.colab" in sys.modules:
            raise Refusal("Colab keeps the notebook out of sight. Download it, and use `grade preview --of FILE`.")
        handout = _history().handout
        display(HTML(as_html(bundles.read_public(handout), handout)))


sys.modules[__name__].__class__ = KeepsOwnNames
with contextlib.suppress(Refusal):  # the first call will say why
    _history()  # it listens from the set-up cell on
