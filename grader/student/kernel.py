"""Grades what has run in a notebook's kernel, and compares that with the saved files, which are what is handed in."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from grader.errors import Refusal
from grader.formats.programs import Cell, Document, Standing
from grader.formats.result import Result, Task
from grader.handin import documents
from grader.handin.files import Gathered, gather
from grader.handin.written import NO_ANSWER
from grader.judge import Judge, Options
from grader.judge.grading import select
from grader.judge.kinds import kind_of
from grader.judge.memory import Memory
from grader.judge.sitting import Sitting
from grader.text import listed

# The cells that have run are numbered as Jupyter shows them beside each cell.
LIVE = "this kernel's history"
_MOST_CELLS_NAMED = 4
_NOT_COMPARED = (
    "Your saved notebook cannot be seen from here. Before you download it, restart the kernel and run all cells, "
    "so that this score is the one that it earns."
)


@dataclass
class Verdict:
    result: Result
    headline: str
    differences: list[str]  # what the saved files would get instead, and why


class Kernel:
    def __init__(self, judge: Judge, handout: Path, is_saved_here: bool) -> None:
        self.judge, self._handout, self._is_saved_here = judge, handout, is_saved_here
        self._memory = Memory()

    def sit(self, history: list[str]) -> Sitting:
        """The cells that have run and the saved scripts, for the lab."""
        live = documents.from_cells(LIVE, history, standing=Standing.LIVE)
        options = Options(live=live, memory=self._memory)
        return self.judge.sit(_without_notebooks(gather(self._handout)), options)

    def grade(self, history: list[str], options: Options) -> Verdict:
        """`history` is the source of each cell that has run, in order."""
        saved = gather(self._handout)
        options = dataclasses.replace(options, memory=self._memory)
        live = documents.from_cells(LIVE, history, standing=Standing.LIVE)
        result = self.judge.grade(_without_notebooks(saved), dataclasses.replace(options, live=live))
        if not self._is_saved_here:
            notes = [_NOT_COMPARED, *_leave_out_written(result)]
            return Verdict(result, f"In this kernel: {result.headline}", notes)

        # A training follows from the rules that it needs, so only those are compared.
        tasks = select(self.judge.bundle, options.tasks)
        compared = tuple(task.id for task in tasks if task.id in self.judge.bundle.homes or not kind_of(task).trains)
        on_disk = self.judge.grade(saved, dataclasses.replace(options, tasks=compared))
        _take_written(result, on_disk)
        saved_cells = [cell for document in _notebooks_in(saved) for cell in document.cells]
        here = {task.id: task for task in result.tasks}
        differences = []
        for there in on_disk.tasks:
            _point_to_saved_cell(there, there, saved_cells)
            _point_to_saved_cell(here[there.id], there, saved_cells)
            if (here[there.id].score, here[there.id].status == "passed") != (there.score, there.status == "passed"):
                differences.append(_difference(here[there.id], there, saved_cells, live))
        if not differences:
            return Verdict(result, result.headline, [])
        headline = f"{result.score}/{result.max_score} in this kernel, but your saved files would get something else."
        return Verdict(result, headline, differences)


def _take_written(result: Result, on_disk: Result) -> None:
    """A kernel never sees Markdown cells, so the written answers are those of the saved files."""
    saved = {task.id: task for task in on_disk.tasks if task.written is not None}
    result.tasks = [saved.get(task.id, task) for task in result.tasks]
    if saved:
        about_answers = [warning for warning in on_disk.warnings if warning.partition(" ")[0] in saved]
        result.warnings = list(dict.fromkeys([*result.warnings, *about_answers]))
        result.problems = [each for each in result.problems if not each.startswith(NO_ANSWER)]
        result.problems += [each for each in on_disk.problems if each.startswith(NO_ANSWER)]


def _leave_out_written(result: Result) -> list[str]:
    """Where the notebook is saved out of sight, nothing true can be said of its written answers. Return a note."""
    written = [task for task in result.tasks if task.written is not None]
    result.tasks = [task for task in result.tasks if task.written is None]
    result.max_score -= sum(task.max_score for task in written)
    result.problems = [each for each in result.problems if not each.startswith(NO_ANSWER)]
    names = listed(task.id for task in written)
    return [f"Written answers cannot be seen from here either, so check these yourself: {names}."] if written else []


def _without_notebooks(saved: Gathered) -> Gathered:
    uploads = [upload for upload in saved.uploads if not upload.path.endswith(".ipynb") and not upload.superseded]
    return Gathered(uploads, saved.problems)


def _notebooks_in(saved: Gathered) -> list[Document]:
    found = []
    for upload in saved.uploads:
        if upload.path.endswith(".ipynb") and not upload.superseded:
            try:
                found += documents.read(upload)
            except Refusal:  # grading the saved files has reported it
                continue
    return found


def _point_to_saved_cell(task: Task, saved: Task, saved_cells: list[Cell]) -> None:
    """A task that is not started is to be written, or run, in the notebook and not in a script."""
    if task.status != "not_started" or task.written is not None:
        return
    defining = [cell for cell in saved_cells if f"def {task.id}(" in cell.source or f"class {task.id}" in cell.source]
    if saved.cell:
        task.file, task.cell, task.line = saved.file, saved.cell, saved.line
    elif defining:
        task.file, task.cell, task.line = defining[-1].path, defining[-1].number, 1


def _difference(here: Task, there: Task, saved_cells: list[Cell], live: list[Document]) -> str:
    earns = f"{here.id}: the saved files earn {there.score}/{there.max_score}"
    if here.status == "not_started":
        return f"{earns}. Their answer is in {there.place}, which has not run in this kernel. Run that cell."
    if there.message:  # there are two different answers
        return f"{earns}. {there.message}"
    if there.status == "not_started":
        where = f" ({there.place} is still the stub)" if there.place else ""
        return f"{earns}{where}. Save the notebook."
    if not there.cell:
        return f"{earns}, with the answer in {there.place}. Save the notebook, and keep each answer in one place."
    ran = [cell for document in live for cell in document.cells]
    own_cells = [cell for cell in saved_cells if cell.path == there.file]
    cause = _cells_that_differ(here, there, own_cells, ran)
    return f"{earns}. {cause} Save the notebook, then restart the kernel and run all cells."


def _cells_that_differ(here: Task, there: Task, saved: list[Cell], ran: list[Cell]) -> str:
    """The likeliest reason why the kernel and the saved notebook disagree about a task."""
    last_run = {cell.source.strip(): position for position, cell in enumerate(ran)}
    saved_answer = next((cell.source.strip() for cell in saved if cell.number == there.cell), "")
    live_answer = next((cell.source.strip() for cell in ran if cell.number == here.cell), "")
    if saved_answer != live_answer:
        return f"Their answer is in {there.file}, cell {there.cell}, which is not the definition that ran last."
    above_the_last_run = saved[: max(index for index, cell in enumerate(saved) if cell.source.strip() in last_run) + 1]
    if unrun := [cell for cell in above_the_last_run if cell.source.strip() not in last_run]:
        return f"In {there.file}, {_numbered(unrun)} did not run here as saved."
    saved_sources = {cell.source.strip() for cell in saved}
    if gone := [cell for cell in ran if cell.source.strip() not in saved_sources and "=" in cell.source]:
        return (
            f"The kernel ran code that {there.file} no longer has, such as: {gone[-1].source.strip().splitlines()[0]}"
        )
    in_saved_order = [cell for cell in saved if cell.source.strip() in last_run]
    late = [
        cell
        for cell, following in zip(in_saved_order, in_saved_order[1:], strict=False)
        if last_run[cell.source.strip()] > last_run[following.source.strip()]
    ]
    if late:
        return f"In {there.file}, {_numbered(late)} ran after a cell below."
    return f"In {there.file}, {_numbered([cell for cell in saved if cell not in in_saved_order])} did not run here."


def _numbered(cells: list[Cell]) -> str:
    return listed(f"cell {cell.number}" for cell in cells[:_MOST_CELLS_NAMED]) or "some cell"
