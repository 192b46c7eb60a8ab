"""A result, as the student sees it. All text goes through `Text`, so none of it can be markup."""

import contextlib
import textwrap
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.text import Text

from grader.formats.result import Result, Task
from grader.text import one_line, printable

LABELS = {
    "passed": ("pass", "green"),
    "failed": ("FAIL", "bold red"),
    "not_started": ("todo", "yellow"),
    "blocked": ("wait", "dim"),
    "skipped": ("skip", "dim"),
    "timed_out": ("TIME", "bold red"),
    "unmarked": ("mark", "cyan"),
    "grader_error": ("????", "bold magenta"),
}


def say(text: str = "", style: str = "", stderr: bool = False) -> None:
    """Print text that may be anyone's. A CI log would take `::` at the start of a line, or `##[`, as a command."""
    lines = printable(text, 200_000).replace("##[", "## [").split("\n")
    safe = "\n".join(line.replace("::", ": :", 1) if line.lstrip().startswith("::") else line for line in lines)
    Console(stderr=stderr, force_jupyter=False).print(Text(safe, style), soft_wrap=True)


def show(
    result: Result,
    next_step: Callable[[Result], str] | None = None,
    most_details: int | None = None,
    headline: str = "",
) -> None:
    width = max((len(task.id) for task in result.tasks), default=0)
    say()
    for task in result.tasks:
        label, style = LABELS[task.status]
        score = f"{'-' if task.score is None else task.score:>3}/{task.max_score:<3}"
        say(f"  {label}  {task.id:{width}}  {score}  {one_line(task.remark)}".rstrip(), style)
    failed = [task for task in result.tasks if task.went_wrong]
    for task in failed[:most_details]:
        say(f"\n{task.id} ({task.place})" if task.place else f"\n{task.id}", "bold")
        if task.message and task.message not in result.problems:
            say(task.message)
        for check in task.shortfalls():
            say(check.complaint)
            if check.hint:
                say("\n" + textwrap.fill(check.hint, 96, initial_indent="  ", subsequent_indent="  "), "bold cyan")
            if check.message:
                say("\n" + textwrap.indent(check.message, "  "))
    for label, notes in [("Problem", result.problems), ("Warning", result.warnings)]:
        for note in notes:
            say(f"\n{label}: {note}", "yellow")
    say(f"\n{headline or result.headline}", "bold")
    if next_step:
        say(next_step(result))


def next_task(result: Result) -> Task | None:
    """What to work on: something begun before something new."""
    todo = [task for task in result.tasks if task.status not in ("passed", "skipped", "blocked", "unmarked")]
    return min(todo, key=lambda task: task.status == "not_started", default=None)


def logged_progress(verb: str, stderr: bool = True, steps: int = 1) -> Callable[[str, float], None]:
    """Progress as a line at the start and after each of `steps` parts, for a log or a notebook."""
    shown: dict[str, int] = {}

    def log(name: str, fraction: float) -> None:
        if shown.get(name) != int(fraction * steps):
            shown[name] = int(fraction * steps)
            say(f"{verb} {name}: {fraction:.0%}", stderr=stderr)

    return log


@contextlib.contextmanager
def progress(verb: str, steps: int = 1) -> Iterator[Callable[[str, float], None]]:
    """Yield a function that shows how far a named piece of work is."""
    console = Console(stderr=True, force_jupyter=False)
    if not console.is_terminal:
        yield logged_progress(verb, steps=steps)
        return
    from rich.progress import Progress, TaskID

    bars: dict[str, TaskID] = {}
    with Progress(console=console, transient=True) as display:

        def update(name: str, fraction: float) -> None:
            if name not in bars:
                bars[name] = display.add_task(f"{verb} {name}", total=1)
            display.update(bars[name], completed=fraction, visible=fraction < 1)

        yield update
