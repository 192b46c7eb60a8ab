"""Reads a master that was written for nbgrader, which says what each cell is in the cell's metadata."""

import math
from typing import Any

from grader.authoring.masters import cells
from grader.authoring.masters.model import Essay, Master, SavedCell, TestedQuestion, as_id
from grader.errors import Refusal
from grader.formats.manifest import MAX_POINTS
from grader.formats.points import Points, tidy


def is_for_nbgrader(saved: list[SavedCell]) -> bool:
    return any(_role(cell).get(key) for cell in saved for key in ("grade", "solution", "task"))


def _role(saved: SavedCell) -> dict[str, Any]:
    role = saved.metadata.get("nbgrader")
    return role if isinstance(role, dict) else {}


def read(master: Master, saved: list[SavedCell]) -> None:
    master.has_own_points = True
    for cell in saved:
        role = _role(cell)
        if role.get("task") or (role.get("grade") and role.get("solution")):
            _add_essay(master, cell, role)
        elif role.get("grade"):
            if cell.kind != "code":
                raise Refusal(f"{cell.where} is an autograded test, but not a code cell.")
            question = TestedQuestion(as_id(role.get("grade_id", "")), points_of(role.get("points"), cell.where))
            cells.add_test_cell(master, cell, cells.marked(cell), question)
        elif role.get("solution"):
            text = cells.marked(cell, is_a_solution=True)
            cells.add_plain(master, cell) if text.with_hidden else cells.append(master, cell, text)
        else:
            count = len(master.cells)
            cells.add_plain(master, cell)
            for added in master.cells[count:]:
                added.is_locked = bool(role.get("locked")) and added.text.shown == cell.source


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


def points_of(stated: Any, where: str) -> Points:
    try:
        points = float(stated or 0)
    except (TypeError, ValueError):
        points = math.nan
    if isinstance(stated, bool) or not 0 <= points <= MAX_POINTS:
        raise Refusal(f"{where}: points must be a number from 0 to {MAX_POINTS:,}, not {stated!r}.")
    return tidy(points)
