"""What an author writes about a rule: its cases and its known mistakes, and no expected values."""

import inspect
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, TypeVar, overload

from numpy.random import Generator

from grader.parts.mistakes.base import Mistake, id_and_sentence
from grader.parts.spelling import Changes, Formula, RulePart, Spellings, Working, alternatives, renamed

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
    names: Collection[str] = ()  # those that it reads and replaces, if it is written so


@dataclass
class Task:
    # Each kind of case, by words that complete "cases where ...", and the function that draws one.
    strata: Mapping[str, Draw] = field(default_factory=dict)
    _: KW_ONLY
    draws: int | None = None  # cases from each stratum, in public and again in private
    edges: Mapping[str, Draw] = field(default_factory=dict)  # like strata, but drawn once, as the kit's edge cases are
    # What the docstring promises of the arguments, beyond its ranges: a function of some of them, by name.
    promise: Callable[..., Any] | None = None
    changes: Sequence[str] = ()  # the arguments that the function changes in place
    preload: Sequence[str] = ()  # slow modules that its probe imports
    tunes: bool = False  # it takes no arguments and returns an agent's settings, so it has no one right answer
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
    equivalents: dict[str, str] = field(default_factory=dict)  # mutants that are still right, and why
    # The methods below fill these, and the course sets the reference.
    mistakes: list[WrongAnswer] = field(default_factory=list)
    styles: list[Wrong] = field(default_factory=list)  # other right answers, which `grade verify` must see pass
    parts: dict[str, RulePart] = field(default_factory=dict)
    reference: Wrong | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.strata, Mapping) or not (self.strata or self.tunes):
            raise ValueError(
                'a Task needs its strata by name, as in Task(strata={"gamma is 0": draw}), where `draw(rng)` returns '
                "one case"
            )
        if self.draws is not None and self.draws < 1:
            raise ValueError("`draws` must be at least 1")
        for name in ("changes", "preload", "forbid", "returns"):
            if isinstance(getattr(self, name), str):
                raise ValueError(f'`{name}` is a list of names: write {name}=["{getattr(self, name)}"]')
        if isinstance(self.any_of, Mapping) and (strange := self.any_of.keys() - set(self.returns)):
            raise ValueError(f"`any_of` names {min(strange)}, which is not in `returns`")
        if callable(self.any_of) and self.returns:
            raise ValueError(f'say which part is a choice, as in any_of={{"{self.returns[-1]}": function}}')

    def draw(self, rng: Generator) -> list[tuple[str, Drawn]]:
        """The author's cases of one suite, each with the words of its kind. The strata take turns."""
        if not self.strata:
            return [("", {})]
        draws = self.draws or max(FEWEST_DRAWS, math.ceil(SUITE_SIZE / len(self.strata)))
        return [(words, draw(rng)) for words, draw in [*self.strata.items()] * draws + [*self.edges.items()]]

    def allows(self, arguments: Mapping[str, Any]) -> bool:
        """Whether these arguments keep the `promise`."""
        return not self.promise or bool(Working(arguments, {"promise": RulePart.of(self.promise)})["promise"])

    def right(self, function: W) -> W:
        """Decorate a right answer that is written otherwise than the reference."""
        self.styles.append(function)
        return function

    def define(self, *formulas: Formula, **parts: Callable[..., Any]) -> None:
        """Say how the rule is made of parts, so that a mistake can replace one. `result` is what it returns."""
        for formula in (*formulas, parts):
            self.parts |= {name: RulePart.of(function) for name, function in formula.items()}

    @overload
    def mistake(self, known: Mistake, /) -> Callable[[W], W]: ...

    @overload
    def mistake(self, function: W, /) -> W: ...

    def mistake(self, given: Any, /) -> Any:
        """Decorate a wrong answer. Unless a Mistake is given, its name is the id, and its docstring the sentence."""

        def add(function: W) -> W:
            if isinstance(given, Mistake):
                self.wrong(given, function)
            elif function.__doc__:
                self.wrong(function.__name__, " ".join(function.__doc__.split()), function)
            else:
                raise ValueError(f"the mistake {function.__name__} needs a docstring: it is what the student reads")
            return function

        return add if isinstance(given, Mistake) else add(given)

    def wrong(
        self, mistake: Mistake | str, /, *sentence_and_answers: Any, raises: str = "", **replacements: Any
    ) -> None:
        """Add a mistake, as whole answers or as names with wrong values. One that raises is known by `raises`."""
        id, sentence, answers = id_and_sentence(mistake, sentence_and_answers)
        self.mistakes += [WrongAnswer(id, sentence, answer, raises) for answer in answers]
        for changes in alternatives(replacements) if replacements else []:
            self._add(id, sentence, changes, raises)

    def include(
        self,
        group: Iterable[Spellings],
        /,
        without: Collection[Mistake] = (),
        keeping: Sequence[str] = (),
        **names: str,
    ) -> None:
        """Add a group of the library's mistakes. The parts in `keeping` stay right in all of them.

        `names` says what this rule calls things, as in terminated="dones".
        """
        kept = {name: RulePart(lambda value: value, (name,)) for name in keeping}
        for spellings in group:
            for changes in [] if spellings.mistake in without else spellings:
                self._add(spellings.mistake.id, spellings.mistake.sentence, {**renamed(changes, names), **kept})

    def _add(self, id: str, sentence: str, changes: Changes, raises: str = "") -> None:
        names = {*changes, *(name for part in changes.values() for name in part.inputs)}
        self.mistakes.append(WrongAnswer(id, sentence, self.answer_with(changes), raises, names))

    def answer_with(self, changes: Changes) -> Wrong:
        """The rule, with these names replaced."""

        def answer(*arguments: Any, **options: Any) -> Any:
            given = dict(zip(self._solution.inputs, arguments, strict=False), **options)
            return self.working(given).changed(changes)["result"]

        return answer

    def working(self, arguments: Mapping[str, Any]) -> Working:
        """Unless the task defines `result`, that is what the reference returns."""
        return Working({**self._defaults, **arguments}, self._all_parts)

    @cached_property
    def _all_parts(self) -> dict[str, RulePart]:
        return {"result": self._solution, **self.parts}

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        parameters = self._signature.parameters
        return {name: each.default for name, each in parameters.items() if each.default is not each.empty}

    @cached_property
    def _solution(self) -> RulePart:
        return RulePart(self._solve, tuple(self._signature.parameters))

    def _solve(self, *values: Any) -> Any:
        assert self.reference
        call = self._signature.bind_partial()
        call.arguments.update(zip(self._signature.parameters, values, strict=True))
        return self.reference(*call.args, **call.kwargs)

    @cached_property
    def _signature(self) -> inspect.Signature:
        assert self.reference
        return inspect.signature(self.reference)
