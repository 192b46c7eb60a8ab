"""Masters and hand-ins for tests, written as text. A line `# %%` starts a code cell, and `# %% raw` a raw one."""

import json
import re

import nbformat

from grader.authoring.generating import generation
from grader.authoring.masters import reading
from grader.authoring.masters.handout import MasterMaterial
from grader.formats import bundle as bundles
from grader.handin.files import Gathered, Upload
from grader.judge import Judge, Options

_NEW = {"": nbformat.v4.new_code_cell, "raw": nbformat.v4.new_raw_cell, "markdown": nbformat.v4.new_markdown_cell}


def notebook(text):
    """JSON after the cell's kind is its metadata for nbgrader."""
    parts = re.split(r"(?m)^# %% ?(\w*) ?(.*)\n", text)[1:]
    cells = [
        _NEW[kind](source.strip("\n"), metadata={"nbgrader": json.loads(role)} if role else {})
        for kind, role, source in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
    return nbformat.writes(nbformat.v4.new_notebook(cells=cells))


class Generated:
    """A master's assignment, with a judge for each of its bundles. Use it in a `with`."""

    def __init__(self, folder, text, **beside):
        (folder / "hw.ipynb").write_text(notebook(text), encoding="utf-8")
        for name, content in beside.items():
            (folder / name).write_text(content, encoding="utf-8")
        self.master, self.out = reading.read(folder / "hw.ipynb"), folder / "out"
        self.bundle = generation.publish(MasterMaterial(self.master), self.out)
        self.handout = nbformat.read(self.out / "handout/hw.ipynb", 4)
        nbformat.validate(self.handout)
        self._judges = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for judge in self._judges.values():
            judge.close()

    @property
    def published(self):
        """All the text that students get, less the kit's own code."""
        paths = [path for path in (self.out / "handout").rglob("*") if path.is_file() and "grader" not in path.parts]
        return "\n".join(path.read_text(errors="replace") for path in paths)

    def solved(self, *edits):
        """The reference's notebook, with some of its text replaced."""
        solved = nbformat.read(self.out / "autograder/hw-solved.ipynb", 4)
        for old, new in edits:
            (cell,) = [cell for cell in solved.cells if old in cell.source]
            cell.source = cell.source.replace(old, new)
        return solved

    def grade(self, handin, public=False, **options):
        """`handin` is a notebook, or notebooks and texts by path."""
        if public not in self._judges:
            self._judges[public] = Judge(bundles.read_public(self.out / "handout") if public else self.bundle)
        files = {"hw.ipynb": handin} if "cells" in handin else handin
        texts = {path: each if isinstance(each, str) else nbformat.writes(each) for path, each in files.items()}
        gathered = Gathered([Upload(path, text.encode()) for path, text in texts.items()])
        return self._judges[public].grade(gathered, Options(**options))


def scores(result):
    return {task.id: task.score for task in result.tasks}


def lost(result):
    """The points of each task that does not have all of them."""
    return {task.id: task.score for task in result.tasks if task.score is not None and task.score != task.max_score}


def task(result, name):
    return next(each for each in result.tasks if each.id == name)
