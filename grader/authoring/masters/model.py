"""A master once it has been read, whichever tool it was written for."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grader.authoring.masters.markers import MarkedText
from grader.formats.manifest import Manifest
from grader.formats.points import Points

EXAMPLE = re.compile(r"^def (example\w*)\(\s*rng\b", re.MULTILINE)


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
        return "\n".join(texts + [example.source for example in self.examples])


def as_id(name: object) -> str:
    """A name that can stand in a file's name, a column and a command."""
    return re.sub(r"[^A-Za-z0-9._-]+", "_", str(name)).strip("._-")[:60] or "task"
