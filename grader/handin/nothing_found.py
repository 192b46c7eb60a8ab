"""The cause and the remedy, for a hand-in in which no task was found."""

from pathlib import PurePosixPath

from grader.formats.bundle import Bundle
from grader.formats.programs import Document
from grader.text import listed


def why_nothing(bundle: Bundle, graded: list[str], documents: list[Document], paths: list[str]) -> str:
    remedy = f"Hand in your .py files or notebook for {bundle.assignment}; `grade submit` packs them."
    others = {
        assignment
        for task, assignment in bundle.elsewhere.items()
        if any(each.mentions(f"def {task}(") for each in documents)
    }
    if others:
        return f"This looks like the wrong assignment: it has the tasks of {listed(sorted(others))}. {remedy}"
    if marimo := [each.path for each in documents if each.mentions("marimo.App(")]:
        return f"{marimo[0]} is a marimo notebook, and those are not read. Export it: `marimo export script`. {remedy}"
    if any(document.standing for document in documents):
        return f"No file defines any of {listed(graded)}. Keep the functions' names. {remedy}"
    unread = [path for path in paths if PurePosixPath(path).suffix.lower() not in (".py", ".ipynb")]
    if pdfs := [path for path in unread if path.lower().endswith(".pdf")]:
        return f"{pdfs[0]} is a PDF, and code cannot be run from one. {remedy}"
    if unread:
        return f"The hand-in has no Python code, only {listed(unread[:5])}. {remedy}"
    return f"The hand-in is empty. {remedy}"
