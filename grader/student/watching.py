"""`grade check --watch`: one Judge, for as long as the student works."""

import time
from pathlib import Path

import watchfiles
from rich.console import Console

from grader.formats.bundle import Bundle
from grader.formats.result import Result
from grader.handin.files import is_litter
from grader.judge import Judge, Options
from grader.judge.between_saves import Remembered
from grader.judge.grading import select
from grader.judge.kinds import kind_of
from grader.reports import terminal


def watch(handout: Path, bundle: Bundle, options: Options) -> None:
    """Trains only if a task that trains is named: that is too slow to do on every save."""
    chosen = select(bundle, options.tasks)
    options.rules_only |= not options.tasks or not any(kind_of(task).trains for task in chosen)
    options.memory = Remembered()

    def is_work(change: watchfiles.Change, path: str) -> bool:
        return not is_litter(Path(path).relative_to(handout).as_posix())

    def next_step(result: Result) -> str:
        todo = terminal.next_task(result)
        step = f"Next: {'write' if todo.status == 'not_started' else 'mend'} {todo.id}" if todo else ""
        step += f" in {todo.place}" if todo and todo.place else ""
        status = f"Checked at {time.strftime('%X')}. Watching for saves; Ctrl-C stops."
        return f"{step or 'Next: stop watching, and run grade check for the rest'}\n{status}"

    with Judge(bundle) as judge:
        # The first, empty batch comes once the watcher is running, so no save can be missed.
        batches = watchfiles.watch(handout, watch_filter=is_work, step=15, rust_timeout=100, yield_on_timeout=True)
        for count, changes in enumerate(batches):
            if changes or not count:
                result = judge.grade(handout, options)
                Console().clear()
                terminal.show(result, next_step, most_details=1)
