"""A master once it has been read, whichever tool it was written for."""

import math
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grader.authoring.masters.markers import MarkedText
from grader.errors import Refusal
from grader.formats.manifest import MAX_POINTS, Manifest
from grader.formats.points import Points, tidy

EXAMPLE = re.compile(r"^def (example\w*)\(\s*rng\b", re.MULTILINE)
_IMPORTED = re.compile(r"(?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import|import[ \t]+([\w., \t]+))")


@dataclass
class SavedCell:
    """As the notebook's file has it."""

    kind: str
    source: str
    where: str
    metadata: dict[str, Any]
    attachments: dict[str, Any]
    output: str | None  # the text that it showed, or None if it was saved without having run


@dataclass(eq=False)
class HandoutCell:
    """A cell of the handout."""

    kind: str
    text: MarkedText
    where: str = ""
    attachments: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    is_locked: bool = False  # it is run as the master has it, whatever a student's copy says
    joins_the_last: bool = False  # it is the tests at the end of a cell with a solution, and is shown as part of that
    checks: list[str] | None = None  # if it only calls `check`, on which tasks

    @classmethod
    def check(cls, *tasks: str) -> "HandoutCell":
        cell = cls("code", MarkedText.given(""))
        cell.set_checks(list(tasks))
        return cell

    def set_checks(self, tasks: list[str]) -> None:
        self.checks, self.text = tasks, MarkedText.given("\n".join(f'check("{task}")' for task in tasks))


@dataclass(frozen=True)
class InScript:
    """The place of a test among the top-level statements of a module."""

    file: str
    cell: int  # an index in `Master.scripts[file]`


@dataclass(frozen=True)
class InTestFile:
    """A test that pytest runs."""

    node: str  # pytest's name for it
    file: str  # that defines its function
    line: int  # where that begins


@dataclass
class SuiteFile:
    """A file of pytest's or unittest's tests, or one that serves those."""

    public: str | None  # None if all of it is hidden
    whole: str
    has_tests: bool


@dataclass(eq=False)
class Case:
    """One test, as the instructor wrote it."""

    source: str
    where: str
    after: HandoutCell | None  # None if it runs at the end
    points: Points = 0
    hidden: bool = False
    is_in_the_cell: bool = False  # then it also shares its names with later cells
    extends: "Case | None" = None
    is_doctest: bool = False  # what it shows is compared too
    output: str | None = None  # of a doctest, as the master saved it
    advice: str = ""
    may_give_credit: bool = False  # it can state how many of its points were earned
    in_file: InScript | InTestFile | None = None  # if it is not the notebook's
    uses: str = ""  # in a file, its own code with all of that file's that it needs


@dataclass
class TestedQuestion:
    id: str
    points: Points
    cases: list[Case] = field(default_factory=list)
    cells: list[HandoutCell] = field(default_factory=list)  # with no cases, the holes in these share its points
    is_all_or_nothing: bool = False


@dataclass
class Essay:
    """A question that a person marks."""

    id: str
    points: Points
    prompt: str
    model: str


@dataclass
class ExampleSource:
    source: str
    where: str
    cell: HandoutCell | None = None  # in whose place the handout checks its holes


@dataclass
class Master:
    path: Path
    name: str
    manifest: Manifest
    cells: list[HandoutCell] = field(default_factory=list)
    modules: dict[str, MarkedText] = field(default_factory=dict)  # by their paths in the handout
    data: dict[str, bytes] = field(default_factory=dict)
    private_files: dict[str, bytes] = field(default_factory=dict)  # that only solutions or hidden tests name
    hidden_files: dict[str, bytes] = field(default_factory=dict)  # that hidden tests get, named or not
    scripts: dict[str, list[str]] = field(default_factory=dict)  # each module that tests itself, as cells
    suite: dict[str, SuiteFile] = field(default_factory=dict)
    checkers: set[str] = field(default_factory=set)  # the testing functions in the modules beside its notebook
    autotests: list[tuple[str, bool]] = field(default_factory=list)  # nbgrader's: the code, and whether it is hashed
    excluded: list[str] = field(default_factory=list)  # the files that its configuration keeps from students
    included: list[str] = field(default_factory=list)  # the files that its configuration asks for
    questions: list[TestedQuestion] = field(default_factory=list)
    essays: list[Essay] = field(default_factory=list)
    examples: list[ExampleSource] = field(default_factory=list)
    before_each_cell: str = ""
    equivalent: list[str] = field(default_factory=list)  # mutants that its author says are right
    has_own_points: bool = False  # it was written for otter or nbgrader, so nothing is scored that it does not score
    notes: list[str] = field(default_factory=list)  # what was not understood, and what the author should know

    @property
    def notebook(self) -> str:
        return f"{self.name}.ipynb" if self.cells else ""

    @property
    def code_cells(self) -> list[HandoutCell]:
        return [cell for cell in self.cells if cell.kind == "code"]

    @property
    def cases(self) -> list[Case]:
        return [case for question in self.questions for case in question.cases]

    @property
    def handed_out(self) -> str:
        """All the text that students get."""
        texts = [cell.text.shown for cell in self.cells] + [module.shown for module in self.modules.values()]
        texts += [case.source for case in self.cases if not case.hidden]
        texts += [file.public or "" for file in self.suite.values()]
        return "\n".join(texts + [example.source for example in self.examples])

    @property
    def all_code(self) -> str:
        texts = [cell.text.solved for cell in self.code_cells] + [module.solved for module in self.modules.values()]
        texts += [case.source for case in self.cases] + [file.whole for file in self.suite.values()]
        return "\n".join(texts + [example.source for example in self.examples])

    def module_name(self, file: str) -> str:
        """As its code imports that file: `src/maze/agent.py` is `maze.agent`, unless something imports `src`."""
        parts = file.removesuffix(".py").removesuffix("/__init__").split("/")
        imported = imported_by(self.all_code) - sys.stdlib_module_names
        usual = int(parts[0] == "src" and len(parts) > 1)
        first = next((index for index, part in enumerate(parts) if part in imported), usual)
        return ".".join(parts[first:])


def imported_by(text: str) -> set[str]:
    """The top-level packages."""
    names = [name for module, others in _IMPORTED.findall(text) for name in (module or others).split(",")]
    return {name.split()[0].partition(".")[0] for name in names if name.strip()} - {""}


def as_id(name: object) -> str:
    """A name that can stand in a file's name, a column and a command."""
    return re.sub(r"[^A-Za-z0-9._-]+", "_", str(name)).strip("._-")[:60] or "task"


def points_of(stated: Any, where: str) -> Points:
    try:
        points = float(stated or 0)
    except (TypeError, ValueError):
        points = math.nan
    if isinstance(stated, bool) or not 0 <= points <= MAX_POINTS:
        raise Refusal(f"{where}: points must be a number from 0 to {MAX_POINTS:,}, not {stated!r}.")
    return tidy(points)
