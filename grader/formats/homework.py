"""What a bundle holds of a master, the instructor's own notebook or package, and what a worker is asked about it."""

from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from grader.formats.points import Points
from grader.formats.programs import Count, Effort, Omission, Sentence
from grader.formats.records import unpack
from grader.values import Array, Observation

# The functions through which a test hands values to the judge.
REPORT, SHOWN, PRINTED, EARNED = "__report__", "__shown__", "__printed__", "__earned__"
MOST_CALLS = 200  # that are recorded of one run of an example
RETURNED = ""  # stands for the example itself, where a call names its hole
AXES = "draws: the number of axes of the result"  # one key of what is seen of a random hole


class Hole(Struct, kw_only=True):
    """A function, a method or a top-level statement that the student writes."""

    name: str  # such as `td_target`, `Agent.update`, or the first variable that a statement sets
    is_statement: bool = False
    file: str = ""  # the path of its module in the handout, if it is not in the notebook
    module: str = ""  # the name under which that is imported
    after_cell: int = 0  # for a statement of the notebook, the index of its cell in `Homework.cells`
    parameters: list[str] = []
    globals: list[str] = []  # the top-level variables that its solution uses
    builds_on: list[str] = []  # the other holes that its solution can reach
    # Paths name the parts of its arguments and globals, as in `self.counts`. Until they are known, all are watched.
    changes: list[str] | None = None
    keeps: list[str] = []
    draws: int = 0  # if it is random, how many times a call is repeated to see its distribution
    solution: str = ""  # private: the code that a worker is lent in its place

    @property
    def root(self) -> str:
        """The global name under which it is found."""
        return self.name.partition(".")[0]


class Assertion(Struct, kw_only=True):
    """A comparison that the judge makes for a test. The worker sends only the values that come from the program."""

    expression: str  # in which `_0`, `_1` and so on stand for those values
    operands: list[str]  # how the test writes each
    text: str  # the whole statement
    is_certain: bool  # it is in no `if` or loop, so a test that passes has come by it
    threshold: float | None = None  # if it says that its one value must reach this


class MasterStep(Struct, kw_only=True):
    """Code of the master's, to be run at its place in the student's program."""

    id: str
    source: str
    after_cell: int | None = None  # an index in `Homework.cells`; None is the end of the program
    is_in_the_cell: bool = False  # the student's copy of that cell's statements gives way to it
    shares_names: bool = False  # what it sets stays set for later cells
    file: str = ""  # if it is not the notebook's: the script that it runs in, or the file that defines its function
    node: str = ""  # if pytest runs it, pytest's name for it


class InstructorTest(MasterStep, kw_only=True):
    """In its `source`, each of its assertions has become a call of REPORT, on the same lines."""

    title: str
    text: str  # as the instructor wrote it
    points: Points = 0
    hidden: bool = False
    extends: str = ""  # the public test of the same cell, whose place it takes
    assertions: list[Assertion] = []
    advice: str = ""  # the instructor's words for a failure
    holes: list[str] = []  # those that it can reach
    is_slow: bool = False  # it has the time of a training
    gives_credit: bool = False  # it states how many of its points were earned
    first_line: int = 1  # of its function in `file`, where `source` takes the place of `text`

    @property
    def batch(self) -> tuple[bool, str]:
        """Tests that have the same can be taken in one worker."""
        return self.hidden, "pytest" if self.node else self.file


class RecordedCall(Struct, array_like=True):
    hole: str  # whose fault it is if this goes wrong
    expected: Observation
    inner: list[str] = []  # the holes that the reference called on the way
    is_return: bool = False  # it is what the example itself returned


class RecordedSlip(Struct):
    """What a wrong version of one hole does in the first public runs of an example."""

    hole: str
    id: str
    sentence: str
    runs: list[dict[int, Observation]]  # for each run, the hole's calls that differ from the reference's


class Example(MasterStep, kw_only=True, dict=True):
    """`source` defines `function`, which takes `rng` and calls holes."""

    function: str
    given: str = ""  # the master's own imports and helpers that it uses
    sets: list[str] = []  # the notebook's variables that it declares `global`
    runs: int = 1
    tolerance: float = 0.0
    holes: list[str] = []  # those that it scores
    packed_public: bytes = b""
    packed_hidden: bytes = b""
    packed_slips: bytes = b""

    @cached_property
    def public(self) -> list[list[RecordedCall]]:
        runs: list[list[RecordedCall]] = unpack(self.packed_public, list[list[RecordedCall]])
        return runs

    @cached_property
    def hidden(self) -> list[list[RecordedCall]]:
        runs: list[list[RecordedCall]] = unpack(self.packed_hidden, list[list[RecordedCall]])
        return runs

    @cached_property
    def slips(self) -> list[RecordedSlip]:
        slips: list[RecordedSlip] = unpack(self.packed_slips, list[RecordedSlip]) if self.packed_slips else []
        return slips


class Homework(Struct, kw_only=True):
    notebook: str = ""  # its file name; a package has none
    cells: list[str] = []  # the code cells of the handout's notebook
    files: dict[str, str] = {}  # the handout's Python files, by path
    scripts: dict[str, list[str]] = {}  # for each of those that tests itself, what `cells` is for a notebook
    test_files: list[str] = []  # those of the bundle's data files that are pytest's to run or import
    holes: list[Hole] = []
    tests: list[InstructorTest] = []  # in the order of the master
    examples: list[Example] = []
    locked: list[MasterStep] = []  # cells that are run as the master has them
    constants: str = ""  # the master's assignments of literals, which hold during every example
    before_each_cell: str = ""  # code that seeds
    trains: bool = False  # some top-level statement that a check needs takes long
    hidden_files: dict[str, bytes] = {}  # private: files of hidden tests, and those that only such tests name

    def public_part(self) -> "Homework":
        return replace(
            self,
            holes=[replace(hole, solution="") for hole in self.holes],
            tests=[test for test in self.tests if not test.hidden],
            examples=[replace(example, packed_hidden=b"") for example in self.examples],
            hidden_files={},
        )

    def hole(self, name: str) -> Hole:
        return next(hole for hole in self.holes if hole.name == name)

    def test(self, name: str) -> InstructorTest:
        return next(test for test in self.tests if test.id == name)


class FindHoles(Struct, tag=True):
    """Without running anything, say what has become of each hole."""

    entry: int
    homework: Homework


class HolePlace(Struct):
    effort: Effort
    document: Count
    cell: Count | None
    line: Count
    error: Sentence = ""  # why it is broken


class FoundHoles(Struct, tag=True):
    places: dict[str, HolePlace]  # a hole that is nowhere is left out
    resemblance: Count  # how many of the handout's statements the program has


class OpenHomework(Struct, tag=True):
    """Get ready to run a program for the sake of its `targets`. `homework` has no records and no solutions."""

    entry: int
    homework: Homework
    steps: list[MasterStep]  # the tests that it may see, or the examples
    targets: list[str]
    omitted: dict[str, Omission]  # the statements and steps that have lost a worker
    seed: int
    watches_holes: bool = False
    loans: dict[str, str] = {}  # by hole, the code that stands in for the student's


class Advance(Struct, tag=True):
    """Run the program as far as this step."""

    step: str


class TakeTest(Struct, tag=True):
    step: str


class ListTests(Struct, tag=True):
    """Say what pytest has found in the files that the steps name."""


class ListedTest(Struct, kw_only=True):
    """A function or a method, with all its sets of parameters."""

    node: str
    file: str  # that defines it
    line: Count
    points: float | str | None = None  # text, if what it states is no number
    is_weighted: bool = False  # it states them in Gradescope's way
    number: str = ""  # Gradescope's
    is_marked_hidden: bool = False
    is_skipped: bool = False


class ListedTests(Struct, tag=True):
    tests: list[ListedTest]
    problems: list[str]  # why a file did not load


class RunExample(Struct, tag=True):
    """Answered once for each seed, after a `HoleCall` for each call."""

    example: Example
    seeds: list[int]
    loans: dict[str, str] = {}  # for this request alone
    shows_arguments: bool = False
    samples: bool = True  # whether calls of random holes are repeated
    extra_draws: int = 0  # how often each call of a random hole is made in vain, to move its generators on


class Exact(Struct, array_like=True):
    """A value with its Python type, so that the judge can compare it as the test would have."""

    kind: Literal["atom", "list", "tuple", "set", "dict", "array", "other"]
    atom: bool | int | float | str | None = None  # for "other", the name of its type
    items: "list[Exact]" = []  # a dictionary's are pairs
    array: Array | None = None


class Reported(Struct, tag=True):
    assertion: Count
    values: Annotated[list[Exact], Meta(max_length=100)]


class Earned(Struct, tag=True):
    """The points that a test has stated."""

    points: float


class TestStopped(Struct, tag=True):
    """Where the test was when it raised."""

    line: Count


class NotRun(Struct, tag=True):
    """A statement that the step depends on did not run to its end."""

    why: Sentence
