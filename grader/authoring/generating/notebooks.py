"""An assignment as a notebook, from the same sources as its files."""

import ast
import re
from dataclasses import dataclass

from grader.authoring.generating import written
from grader.authoring.generating.notebook_file import NewCell, as_file
from grader.authoring.sources.reachable import top_level_names
from grader.formats import release as releases
from grader.formats.bundle import Bundle
from grader.formats.diagnosis import ASPECTS
from grader.reports.templating import render

_TRAINING = "## Training\n\nThis trains with your answers, checks the rewards, and draws the learning curves."


@dataclass
class Texts:
    """What the README and the notebook both say."""

    title: str
    introduction: str
    lessons: dict[str, str]
    closing: str
    used: set[str]  # the global names that the tasks' signatures and solutions mention


def notebook(bundle: Bundle, texts: Texts, sources: dict[str, str]) -> bytes:
    """`sources` has each task's module: stubbed for the student, or solved for the instructor."""
    how = "When you are done, save this notebook and hand it in (on Colab: File, Download, Download .ipynb)."
    if bundle.definitions:
        how = f"Fill in each function, run its cell, then run the `check` below it. {how}"
    points = render("authoring/templates/points.md.jinja", bundle=bundle, aspects=ASPECTS).strip()
    cells = [
        NewCell("markdown", "\n\n".join(filter(None, [f"# {texts.title}", texts.introduction, how, points]))),
        setup_cell(bundle),
        NewCell("code", _imports(bundle, texts.used)),
    ]
    for task in bundle.definitions:
        cells += [
            NewCell("markdown", f"## `{task.id}`\n\n{texts.lessons[task.id]}".strip()),
            NewCell("code", definition(sources[task.module], task.id)),
            NewCell("code", f'check("{task.id}")'),
        ]
    if bundle.rewards:
        cells += [
            NewCell("markdown", _TRAINING),
            NewCell("code", "grader.notebook.learn()"),  # a student may well have a `learn()` too
        ]
    # Odd parts are the fenced Python of the closing text, which the student can run here.
    for index, part in enumerate(re.split(r"```python\n(.*?)```", texts.closing, flags=re.DOTALL)):
        if part.strip():
            cells.append(NewCell("code" if index % 2 else "markdown", part.strip()))
    cells += written.cells(bundle)
    return as_file(cells)


def setup_cell(bundle: Bundle) -> NewCell:
    source = render("authoring/templates/setup_cell.py.jinja", bundle=bundle, stamp=releases.stamp(bundle.release))
    return NewCell("code", source.strip())


def _node(source: str, name: str) -> ast.FunctionDef | ast.ClassDef:
    return next(
        node
        for node in ast.parse(source).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name
    )


def definition(source: str, name: str) -> str:
    node = _node(source, name)
    first = min(part.lineno for part in [node, *node.decorator_list])
    return "\n".join(source.split("\n")[first - 1 : node.end_lineno])


def names_used(source: str, name: str) -> set[str]:
    return {part.id for part in ast.walk(_node(source, name)) if isinstance(part, ast.Name)}


def _imports(bundle: Bundle, used: set[str]) -> str:
    """The libraries that the stubs' files import, and whatever else the tasks name."""
    lines: set[str] = set()
    for module in {task.module for task in bundle.definitions}:
        for name, node in top_level_names(bundle.modules[module]):
            if name not in bundle.points and (name in used or name in bundle.packages):
                is_import = isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0)
                lines.add(ast.unparse(node) if is_import else f"from {module} import {name}")
    return "\n".join(sorted(lines, key=lambda line: (line.startswith("from"), line)))
