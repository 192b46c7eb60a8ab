"""A result, as the student sees it. All text goes through `Text`, so none of it can be markup."""

import contextlib
import textwrap
from collections.abc import Callable, Iterator, Sequence

from rich.console import Console
from rich.style import Style
from rich.text import Text

from grader.formats.points import out_of
from grader.formats.result import Result, TaskResult
from grader.text import one_line, printable

# No colour of text can be read on both white and black. So text keeps the theme's own colour, and a label brings
# its background with it. These are fixed colours of the 256, which no theme changes.
_GREEN, _RED = "color(231) on color(22)", "bold color(231) on color(124)"
_AMBER, _GREY = "color(16) on color(220)", "color(231) on color(240)"
_BLUE, _PURPLE = "color(231) on color(25)", "bold color(231) on color(90)"
LABELS = {
    "passed": ("pass", _GREEN),
    "failed": ("FAIL", _RED),
    "not_started": ("todo", _AMBER),
    "blocked": ("wait", _GREY),
    "skipped": ("skip", _GREY),
    "timed_out": ("TIME", _RED),
    "unmarked": ("mark", _BLUE),
    "grader_error": ("????", _PURPLE),
}
_PUT_IT_IN_PLACE = "If you have answered it, move the answer to its place."


def say(text: str = "", style: str = "", stderr: bool = False, label: tuple[str, str] | None = None) -> None:
    """Print text that may be anyone's. A CI log would take `::` at the start of a line, or `##[`, as a command.

    A `style` that is bold or has a colour makes it bold. `label` is a word of the text, and the colours of that word.
    """
    lines = printable(text, 200_000).replace("##[", "## [").split("\n")
    safe = "\n".join(line.replace("::", ": :", 1) if line.lstrip().startswith("::") else line for line in lines)
    asked = Style.parse(style)
    shown = Text(safe, "bold" if asked.bold or asked.color else "")
    console = Console(stderr=stderr, force_jupyter=False)
    if label:
        start = safe.index(label[0])
        shown.stylize(label[1], start, start + len(label[0]))
        if console.color_system == "standard":  # Jupyter claims 16 colours, and shows 256
            console = Console(stderr=stderr, force_jupyter=False, color_system="256")
    console.print(shown, soft_wrap=True)


def show(
    result: Result,
    next_step: Callable[[Result], str] | None = None,
    most_details: int | None = None,
    headline: str = "",
    notes: Sequence[str] = (),
    reword: Callable[[str], str] = str,
) -> None:
    """`reword` is applied to all that may name a place."""
    width = max((len(task.id) for task in result.tasks), default=0)
    scores = [out_of(task.score, task.max_score).split("/") for task in result.tasks]
    digits = max([3, *(len(number) for pair in scores for number in pair)])
    say()
    for task, (earned, most) in zip(result.tasks, scores, strict=True):
        label = LABELS[task.status]
        score = f"{earned:>{digits}}/{most:<{digits}}"
        say(f"  {label[0]}  {task.id:{width}}  {score}  {one_line(reword(task.remark))}".rstrip(), label=label)
    failed = [task for task in result.tasks if task.went_wrong]
    for task in failed[:most_details]:
        say(f"\n{task.id} ({reword(task.place)})" if task.place else f"\n{task.id}", "bold")
        if task.message and task.message not in result.problems:
            say(reword(task.message))
        for check in task.shortfalls():
            say(check.complaint)
            if check.hint:
                say("\n" + textwrap.fill(reword(check.hint), 96, initial_indent="  ", subsequent_indent="  "), "bold")
            if check.message:
                say("\n" + textwrap.indent(reword(check.message), "  "))
    unplaced = [f"{task.id}: {task.message} {_PUT_IT_IN_PLACE}" for task in result.tasks if task.is_unplaced]
    for word, remarks in [("Problem", result.problems), ("Warning", unplaced + result.warnings), ("Note", notes)]:
        for remark in remarks:
            say(f"\n{word}: {reword(remark)}", label=(f"{word}:", _AMBER))
    say(f"\n{headline or result.headline}", "bold")
    if next_step:
        say(next_step(result))


def next_task(result: Result) -> TaskResult | None:
    """What to work on: something begun before something new."""
    todo = [task for task in result.tasks if task.status not in ("passed", "skipped", "blocked", "unmarked")]
    todo += [task for task in result.tasks if task.is_unplaced]
    return min(todo, key=lambda task: task.status in ("not_started", "unmarked"), default=None)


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
