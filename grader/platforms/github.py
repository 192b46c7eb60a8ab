"""GitHub Actions: the handout's workflow, the step summary, and annotations on the student's lines."""

import contextlib
import html
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from grader.formats.bundle import Bundle
from grader.formats.points import out_of
from grader.formats.result import Result, TaskResult
from grader.formats.versions import platform_python
from grader.reports.terminal import LABELS
from grader.text import printable

MAX_ANNOTATIONS = 10
MAX_DETAIL = 8000  # characters for each task, which keeps a summary far below GitHub's 1 MiB


def files(bundle: Bundle) -> dict[str, bytes]:
    """The workflow is not a Jinja template, since GitHub's own expressions have the same braces."""
    workflow = (Path(__file__).with_name("templates") / "github_workflow.yml").read_text(encoding="utf-8")
    return {".github/workflows/checks.yml": workflow.replace("PYTHON_VERSION", platform_python(bundle)).encode()}


def summary(result: Result) -> str:
    """Markdown in which everything of the student's is inside <pre>."""

    def verbatim(text: str) -> str:
        return f"<pre>{html.escape(printable(text, MAX_DETAIL))}</pre>"

    rows = [
        f"| {LABELS[task.status][0]} | `{task.id}` | {out_of(task.score, task.max_score)} |" for task in result.tasks
    ]
    parts = [
        f"## {result.assignment}",
        result.headline,
        "\n".join(["| | Task | Points |", "| --- | --- | ---: |", *rows]),
    ]
    if notes := result.problems + result.warnings:
        parts.append(verbatim("\n".join(notes)))
    for task in [task for task in result.tasks if task.went_wrong][:20]:
        parts += [f"### `{task.id}`", verbatim(task.feedback())]
    return "\n\n".join(parts) + "\n"


def annotations(result: Result, folder: Path) -> list[str]:
    """`folder` is the handout's place in the repository."""
    if result.score is None:
        return [f"::error title=Grader error::{_escaped(result.headline)}"]
    return [_annotation(task, folder) for task in result.tasks if task.went_wrong][:MAX_ANNOTATIONS]


def _annotation(task: TaskResult, folder: Path) -> str:
    properties = {"title": task.id}
    if task.file:
        # Where it raised, if that is in the answer's own file. A notebook's lines are not its file's.
        raised = [check.line for check in task.shortfalls() if check.file == task.file and check.line]
        line = 1 if task.cell else [*raised, task.line][0]
        properties = {"file": (folder / task.file).as_posix(), "line": str(line)} | properties
    pairs = (f"{key}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items())
    return f"::error {','.join(pairs)}::{_escaped(printable(task.feedback(), 2500))[:4000]}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A").replace("##[", "## [")


@contextlib.contextmanager
def commands_stopped() -> Iterator[None]:
    """While the student's text is printed, the runner takes none of it as a command."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)


def report(result: Result, handout: Path) -> None:
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or handout).resolve()
    for line in annotations(result, handout.relative_to(workspace) if handout.is_relative_to(workspace) else Path()):
        print(line)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8") as file:
            file.write(summary(result))
