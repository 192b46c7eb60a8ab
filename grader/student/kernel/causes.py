"""Why a kernel and the saved files hold different answers to a task, and what to do about it."""

import ast
import re
from enum import Enum, auto
from pathlib import PurePosixPath
from typing import NamedTuple

from grader.formats.notebook import GlobalDigest
from grader.formats.programs import Effort
from grader.judge.answers import CodeAnswer
from grader.student.kernel.cell_names import CellNames
from grader.student.kernel.history import Code, History, SourceNode, statements_naming
from grader.student.kernel.saved import SavedFiles
from grader.worker.loader import names

_MOST_NAMED = 4
_RESTART = "Restart the kernel and run all cells."


class Ahead(Enum):
    """Which side earns more. Advice never leads from that side to the other."""

    KERNEL = auto()
    KERNEL_HERE_ONLY = auto()  # the saved files earn more on another task, so saving would lose that
    SAVED = auto()


ABOUT_AN_EDIT = {
    Ahead.KERNEL: "Save the notebook.",
    Ahead.KERNEL_HERE_ONLY: "Save the notebook once you have mended what earns less in this kernel.",
    Ahead.SAVED: "It earns less than what is saved, so undo or mend that edit and run the cell again.\n"
    "Jupyter may save it by itself before long.",
}


class Holding(NamedTuple):
    """One answer to a task, and what it holds under each name. That is None if it could not be found out."""

    answer: CodeAnswer
    held: dict[str, GlobalDigest] | None


def are_the_same(here: list[Holding], there: list[Holding]) -> bool:
    """Whether it is certain that every answer in the saved files is the kernel's."""
    if not here or not there:
        return not here and not there
    kernels = [(each.answer.binding.effort, each.held) for each in here]
    saved = [(each.answer.binding.effort, each.held) for each in there]
    return all(each.held is not None for each in here) and all(a == b for a in kernels for b in saved)


class Causes:
    def __init__(self, history: History, saved: SavedFiles, cell_names: CellNames) -> None:
        self._history, self._saved, self._names = history, saved, cell_names

    def of(self, task: str, here: list[Holding], there: list[Holding], ahead: Ahead) -> list[str]:
        if not there or there[0].answer.binding.effort == Effort.STUB:
            return [f"The saved files have no answer to {task}.\n{self._why(task, None, ahead) or _RESTART}"]
        saved = next((each for each in there if not are_the_same(here, [each])), there[0])
        answer = saved.answer
        if not answer.can_run:
            return [f"The saved {task} cannot be run: {answer.error}"]
        if not here or here[0].answer.binding.effort == Effort.STUB:
            return [f"This kernel does not hold the answer in {_place(answer)}. Run that cell."]
        if len({each.answer.path for each in there}) > 1:
            return []  # the saved files' own feedback says that there are several answers
        ours, theirs = here[0].held or {}, saved.held or {}
        differing = [name for name in ours if name in theirs and ours[name].digest != theirs[name].digest]
        causes = [self._difference(name, ours[name], theirs[name], answer, ahead) for name in differing]
        # One that can be traced to a cell or a file comes before one that cannot, such as a log that a trial filled.
        causes.sort(key=lambda cause: cause.endswith(_RESTART))
        return [*causes[:_MOST_NAMED], *answer.binding.lacks]

    def _difference(self, name: str, here: GlobalDigest, there: GlobalDigest, answer: CodeAnswer, ahead: Ahead) -> str:
        what = f"{name} is not the same in this kernel as in the saved files."
        if here.shown and there.shown:
            what = f"{name} is {here.shown} in this kernel, and {there.shown} in the saved files."
        return f"{what}\n{self._why(name, answer.path, ahead) or _RESTART}"

    def _why(self, name: str, notebook: str | None, ahead: Ahead) -> str:
        """A cell is named only for a statement that sets this very name, and that only one side has."""
        paths = [notebook] if notebook in self._saved.notebooks else self._saved.notebooks
        saved_cells = [cell for path in paths for cell in self._saved.code_cells(path).values()]
        ran, saved = _setters(name, self._history.cells), _setters(name, saved_cells)
        ran_texts, saved_texts = _texts(ran), _texts(saved)
        ran, saved = _since_it_was_bound(name, ran), _since_it_was_bound(name, saved)
        unsaved = [each.code for each in ran if ast.dump(each.node) not in saved_texts]
        unrun = [each.code for each in saved if ast.dump(each.node) not in ran_texts]
        for file, versions in self._history.versions.items():
            is_from_there = not ran or PurePosixPath(file).stem in _modules_named_by(ran[0].node)
            if is_from_there and len({tuple(_texts(_setters(name, [version]))) for version in versions}) > 1:
                step = "Restart the kernel." if ahead is Ahead.SAVED else "Undo or mend that change, then restart."
                return f"{file} has changed since this kernel loaded it. {step}"
        if unsaved and unsaved[0].time > self._saved.time:
            return f"What ran in {self._names.of(unsaved[0])} is not saved. {ABOUT_AN_EDIT[ahead]}"
        step = "Run that cell." if ahead is Ahead.SAVED else "It earns less, so mend it, run it and save."
        if unrun:
            return f"What is saved in {self._names.of(unrun[0])} has not run here. {step}"
        if ran and saved and _texts(ran[:1]) != _texts(saved[:1]) and name in names.bound_by(ran[0].node):
            return f"What is saved in {self._names.of(saved[0].code)} counts, and is not what ran last. {step}"
        if unsaved:
            return f"It comes from {self._names.of(unsaved[0])}, and the saved notebook no longer has that code."
        return ""

    def never_defined(self, task: str) -> str:
        """A note, if the last cell with a definition of the task did not get as far as that."""
        defines = re.compile(rf"^(def|class)[ \t]+{task}\b", re.MULTILINE)
        cell = next((cell for cell in reversed(self._history.cells[:-1]) if defines.search(cell.python)), None)
        if cell is None or any(task in names.bound_by(each.node) for each in statements_naming(task, [cell])):
            return ""
        return (
            f"When {self._names.of(cell)} last ran, it stopped before it had defined {task}.\n"
            "So this kernel does not hold what that cell says."
        )


def _place(answer: CodeAnswer) -> str:
    return f"{answer.path}, cell {answer.binding.cell}" if answer.binding.cell else answer.path


def _setters(name: str, codes: list[Code]) -> list[SourceNode]:
    """The statements that set or delete the name, write into what it holds or call its method. The latest is first."""
    return [each for each in statements_naming(name, codes) if _sets(name, each.node)]


def _sets(name: str, node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Call(func=ast.Attribute(value=ast.Name(owner)))) | ast.Delete([ast.Name(owner)]):
            return owner == name
        case _:
            writes = set() if isinstance(node, names.Definition) else names.uses_of(node).writes
            return name in names.bound_by(node) | writes


def _since_it_was_bound(name: str, latest_first: list[SourceNode]) -> list[SourceNode]:
    for index, passage in enumerate(latest_first):
        if name in names.bound_by(passage.node) and not isinstance(passage.node, ast.AugAssign):
            return latest_first[: index + 1]
    return latest_first


def _modules_named_by(node: ast.stmt) -> set[str]:
    """Those that it may take a value from."""
    uses = names.Uses() if isinstance(node, names.Definition) else names.uses_of(node)
    return {name.rpartition(".")[2] for name in uses.imports | uses.reads}


def _texts(passages: list[SourceNode]) -> list[str]:
    return [ast.dump(passage.node) for passage in passages]
