"""What an author writes about a task: its cases and its known mistakes, and no expected values."""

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
class WrongAnswer:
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
    mistakes: list[WrongAnswer] = field(default_factory=list)
    equivalents: dict[str, str] = field(default_factory=dict)  # mutants that are still right, and why
    _: KW_ONLY
    # Each kind of case, by words that complete "cases where ...", and the function that draws one.
    strata: Mapping[str, Draw] = field(default_factory=dict)
    draws: int | None = None  # cases from each stratum, in public and again in private
    # What failures may have in common, by words that complete "where ...". Each function takes the task's
    # arguments, and returns a bool, or one for each row of the result.
    traits: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    forbid: Sequence[str] = ()  # functions, classes and packages that would do the task for the student
    returns: Sequence[str] = ()  # a name for each part of a result that is a tuple
    # How far a real number may be from the reference's, beyond rounding: a number, or a function of the arguments.
    tolerance: float | Callable[..., float] = 0.0
    # For a result that is a choice, or for each such part of it by name: a function of the arguments that gives
    # the right choices, as bools along one more axis.
    any_of: Callable[..., Any] | Mapping[str, Callable[..., Any]] | None = None
    exact_types: bool = False  # if not, a list will do for a NumPy array, and an array for a list
    styles: list[Wrong] = field(default_factory=list)  # other right answers, which `grade verify` must see pass

    def __post_init__(self) -> None:
        if (self.cases is None) == (not self.strata):
            raise ValueError("a Task needs either `strata` or `cases`, and not both")
        if self.draws is not None and self.draws < 1:
            raise ValueError("`draws` must be at least 1")
        for name in ("changes", "preload", "forbid", "returns"):
            if isinstance(getattr(self, name), str):
                raise ValueError(f'`{name}` is a list of names: write {name}=["{getattr(self, name)}"]')
        if not isinstance(self.strata, Mapping) or isinstance(self.cases, Mapping):
            raise ValueError('give the strata by name, as in Task(strata={"gamma is 0": draw})')
        if isinstance(self.any_of, Mapping) and (strange := self.any_of.keys() - set(self.returns)):
            raise ValueError(f"`any_of` names {min(strange)}, which is not in `returns`")
        if callable(self.any_of) and self.returns:
            raise ValueError(f'say which part is a choice, as in any_of={{"{self.returns[-1]}": function}}')

    def draw(self, rng: Generator, hidden: bool) -> list[tuple[str, Drawn]]:
        """The cases of one suite, each with the name of its stratum. The strata take turns."""
        if self.cases:
            return [("", case) for _ in range(2 if hidden else 1) for case in self.cases(rng)]
        draws = self.draws or max(FEWEST_DRAWS, math.ceil(SUITE_SIZE / len(self.strata)))
        return [(name, draw(rng)) for _ in range(draws) for name, draw in self.strata.items()]

    def right(self, function: W) -> W:
        """Decorate a right answer that is written otherwise than the reference."""
        self.styles.append(function)
        return function

    def mistake(self, function: W) -> W:
        """Decorate a wrong answer. Its name is the mistake's id, and its docstring is for the student."""
        if not function.__doc__:
            raise ValueError(f"the mistake {function.__name__} needs a docstring: it is what the student reads")
        self.wrong(function.__name__, " ".join(function.__doc__.split()), function)
        return function

    def wrong(self, id: str, message: str, *functions: Wrong, raises: str = "") -> None:
        """Add a mistake in each of its spellings. One that raises is known by the words in `raises`."""
        self.mistakes += [WrongAnswer(id, message, function, raises) for function in functions]
