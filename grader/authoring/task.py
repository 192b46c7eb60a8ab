"""What an author writes about a task: its cases and its known mistakes, and no expected values."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeVar

from numpy.random import Generator

Wrong = Callable[..., Any]
W = TypeVar("W", bound=Wrong)
Drawn = Mapping[str, Any]  # one case, as its author writes it: each argument by name
Draw = Callable[[Generator], Drawn]

SUITE_SIZE = 120  # public cases, and as many hidden ones, unless a task sets `draws`
FEWEST_DRAWS = 4


@dataclass
class Mistake:
    id: str
    message: str
    function: Wrong
    raises: str = ""


@dataclass
class Task:
    # Yields several cases. It is called once for the public ones, and twice, from a secret, for the hidden ones.
    cases: Callable[[Generator], Iterable[Drawn]] | None = None
    changes: Sequence[str] = ()  # the arguments that the function changes in place
    preload: Sequence[str] = ()  # slow modules that its probe imports
    tunes: bool = False  # it returns an agent's settings, so it has no one right answer
    mistakes: list[Mistake] = field(default_factory=list)
    equivalents: dict[str, str] = field(default_factory=dict)  # mutants that are still right, and why
    _: KW_ONLY
    # Each kind of case, by words that complete "cases where ...", and the function that draws one.
    strata: Mapping[str, Draw] = field(default_factory=dict)
    draws: int | None = None  # cases from each stratum, in public and again in private
    # What failures may have in common, by words that complete "where ...". Each function takes the task's
    # arguments, and returns a bool, or one for each row of the result.
    traits: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    forbid: Sequence[str] = ()  # functions, classes and packages that would do the task for the student

    def __post_init__(self) -> None:
        if (self.cases is None) == (not self.strata):
            raise ValueError("a Task needs either `strata` or `cases`, and not both")
        if self.draws is not None and self.draws < 1:
            raise ValueError("`draws` must be at least 1")

    def draw(self, rng: Generator, hidden: bool) -> list[tuple[str, Drawn]]:
        """The cases of one suite, each with the name of its stratum. The strata take turns."""
        if self.cases:
            return [("", case) for _ in range(2 if hidden else 1) for case in self.cases(rng)]
        draws = self.draws or max(FEWEST_DRAWS, math.ceil(SUITE_SIZE / len(self.strata)))
        return [(name, draw(rng)) for _ in range(draws) for name, draw in self.strata.items()]

    def mistake(self, function: W) -> W:
        """Decorate a wrong answer. Its name is the mistake's id, and its docstring is for the student."""
        self.wrong(function.__name__, " ".join((inspect.getdoc(function) or "").split()), function)
        return function

    def wrong(self, id: str, message: str, *functions: Wrong, raises: str = "") -> None:
        """Add a mistake in each of its spellings. One that raises is known by the words in `raises`."""
        self.mistakes += [Mistake(id, message, function, raises) for function in functions]
