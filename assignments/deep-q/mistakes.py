"""Known mistakes that are written as one part of a rule, so that each shows only what is wrong.

    futures = Mistakes()

    @futures.add
    def mean_for_max(q_values):
        '''You average the next state's values.'''
        return q_values.mean(dim=1)

    futures.add_to(task, target_with_future)

A function's name is the mistake's id, and its docstring is what the student reads. That sentence must be true of
every answer with the same numbers, so it states what the numbers show, and only asks about the code behind them.
"""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from grader.authoring import Task

Part = Callable[..., Any]
P = TypeVar("P", bound=Part)


class Spelling(NamedTuple):
    id: str
    sentence: str
    part: Part
    raises: str


class Mistakes:
    """Wrong versions of one part of a rule. They all have the same signature."""

    def __init__(self) -> None:
        self._spellings: list[Spelling] = []

    def add(self, part: P) -> P:
        return self._decorator()(part)

    def add_raising(self, words: str) -> Callable[[P], P]:
        """Add a mistake that is known by these words of its exception."""
        return self._decorator(raises=words)

    def add_for_each(self, *constants: float) -> Callable[[P], P]:
        """Add a mistake once for each value of its last argument, `constant`."""
        return self._decorator(constants=constants)

    def add_spelling(self, of: Part, for_each: Sequence[float] = ()) -> Callable[[P], P]:
        """Add another way to make the mistake `of`. It shares that one's sentence unless it has a docstring."""
        return self._decorator(original=of, constants=for_each)

    def add_to(self, task: Task, complete: Callable[[Any], Part] | None = None) -> None:
        """Give them to a task. `complete` builds a whole answer round a part; without it, each is already whole."""
        for id, sentence, part, raises in self._spellings:
            task.wrong(id, sentence, complete(part) if complete else part, raises=raises)

    def _decorator(
        self, original: Part | None = None, constants: Sequence[float] = (), raises: str = ""
    ) -> Callable[[P], P]:
        def register(part: P) -> P:
            named = original or part
            sentence = " ".join(inspect.cleandoc(part.__doc__ or named.__doc__ or "").split())
            if not sentence:
                raise ValueError(f"the mistake {named.__name__} has no docstring")
            versions: list[Part] = [partial(part, constant=constant) for constant in constants]
            for version in versions or [part]:
                self._spellings.append(Spelling(named.__name__, sentence, version, raises))
            return part

        return register
