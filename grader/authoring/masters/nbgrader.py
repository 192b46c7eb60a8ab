"""Reads a master that was written for nbgrader, which says what each cell is in the cell's metadata."""

import re
from pathlib import Path
from typing import Any

from grader.authoring.masters import autotests, cells
from grader.authoring.masters.markers import POINTS
from grader.authoring.masters.model import Essay, Master, SavedCell, TestedQuestion, as_id, points_of
from grader.errors import Refusal
from grader.formats import storage

# Each setting of nbgrader_config.py that names a delimiter, in nbgrader's spelling, and the usual delimiter.
_DELIMITERS = {
    "begin_solution_delimeter": "BEGIN SOLUTION",
    "end_solution_delimeter": "END SOLUTION",
    "begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "end_test_delimeter": "END HIDDEN TESTS",
    "begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
    "end_mark_scheme_delimeter": "END MARK SCHEME",
}
_SETTING = re.compile(r"""(?m)^c\.\w+\.(\w+)\s*=\s*(["'])(.+?)\2""")


def is_for_nbgrader(saved: list[SavedCell]) -> bool:
    return any(_role(cell).get(key) for cell in saved for key in ("grade", "solution", "task"))


def _role(saved: SavedCell) -> dict[str, Any]:
    role = saved.metadata.get("nbgrader")
    return role if isinstance(role, dict) else {}


def read(master: Master, saved: list[SavedCell]) -> None:
    master.has_own_points = True
    delimiters = _delimiters(autotests.file_of_the_course(master.path, "nbgrader_config.py"))
    for cell in saved:
        role = _role(cell)
        cell.source = "\n".join(_in_the_usual_form(line, delimiters) for line in cell.source.split("\n"))
        if role.get("task") or (role.get("grade") and role.get("solution")):
            _add_essay(master, cell, role)
        elif role.get("grade"):
            if cell.kind != "code":
                raise Refusal(f"{cell.where} is an autograded test, but not a code cell.")
            question = TestedQuestion(as_id(role.get("grade_id", "")), points_of(role.get("points"), cell.where))
            cell.source = autotests.with_placeholders(master, cell.source)
            cells.add_test_cell(master, cell, cells.marked(cell), question)
            question.cases[-1].may_give_credit = True
        elif role.get("solution"):
            text = cells.marked(cell, is_a_solution=True)
            if text.with_hidden:
                raise Refusal(f"{cell.where} is an answer, but has hidden tests. Give them a cell of tests.")
            cells.append(master, cell, text)
        else:
            count = len(master.cells)
            cells.add_plain(master, cell)
            for added in master.cells[count:]:
                added.is_locked = bool(role.get("locked")) and added.text.shown == cell.source


def _delimiters(config: Path | None) -> dict[str, str]:
    """The usual form of each. The course's configuration is searched for others, and never run."""
    settings = _SETTING.findall(storage.read_text(config)) if config else []
    own = {delimiter: _DELIMITERS[name] for name, _, delimiter in settings if name in _DELIMITERS}
    return own | {usual: usual for usual in _DELIMITERS.values()}


def _in_the_usual_form(line: str, delimiters: dict[str, str]) -> str:
    """nbgrader takes any line that holds a delimiter for that delimiter. Ours may go on to state points."""
    usual = next((usual for delimiter, usual in delimiters.items() if delimiter in line), None)
    if usual is None or re.search(POINTS, line):
        return line
    return f"{line[: len(line) - len(line.lstrip())]}### {usual}"


def _add_essay(master: Master, cell: SavedCell, role: dict[str, Any]) -> None:
    text = cells.marked(cell, is_a_solution=not role.get("task"))
    model = f"```python\n{text.solved}\n```" if cell.kind == "code" else text.withheld
    essay = Essay(
        id=as_id(role.get("grade_id", "")),
        points=points_of(role.get("points"), cell.where),
        prompt=text.shown if role.get("task") else cells.prose_above(master),
        model="\n\n".join(filter(None, [model, text.scheme])),
    )
    if role.get("task"):
        cells.append(master, cell, text)
    cells.add_essay(master, essay, [] if role.get("task") else [(cell, text)])
