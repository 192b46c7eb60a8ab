"""`grade check --watch`: one warm process and one pytest session, for as long as the student works."""

import time
from pathlib import Path

import watchfiles
from rich.console import Console

from grader.formats.bundle import Bundle
from grader.formats.result import Result
from grader.handin.answers import HandIn, template_of
from grader.handin.files import gather, is_litter
from grader.judge.grading import grade, select
from grader.judge.options import Options
from grader.judge.session import Session, within_pytest
from grader.reports import terminal
from grader.sandbox.launcher import Launcher


def watch(handout: Path, bundle: Bundle, options: Options) -> None:
    """Trains only if a reward task is named: that is too slow to do on every save."""
    options.rules_only |= not options.tasks or not select(bundle, options.tasks)[1]
    template = template_of(bundle)

    def is_work(change: watchfiles.Change, path: str) -> bool:
        return path.endswith((".py", ".ipynb")) and not is_litter(Path(path).relative_to(handout).as_posix())

    def next_step(result: Result) -> str:
        todo = terminal.next_task(result)
        step = f"Next: {'write' if todo.status == 'not_started' else 'mend'} {todo.id}" if todo else ""
        step += f" in {todo.place}" if todo and todo.place else ""
        status = f"Checked at {time.strftime('%X')}. Watching for saves; Ctrl-C stops."
        return f"{step or 'Next: stop watching, and run grade check for the rest'}\n{status}"

    def loop(session: Session[None]) -> None:
        # The first, empty batch comes once the watcher is running, so no save can be missed.
        batches = watchfiles.watch(handout, watch_filter=is_work, step=15, rust_timeout=100, yield_on_timeout=True)
        for count, changes in enumerate(batches):
            if changes or not count:
                result = grade(session, launcher, HandIn(gather(handout), bundle, template), options)
                Console().clear()
                terminal.show(result, next_step, most_details=1)

    with Launcher(bundle) as launcher:
        within_pytest(bundle, loop)
