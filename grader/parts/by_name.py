"""The library's mistakes for a function that was not written for it, whose values are known by their usual names."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.parts import one_step
from grader.parts.mistakes import Discount, Future, Mistake
from grader.parts.spelling import Changes

_USUAL_NAMES = {
    "rewards": r"r|rews?|rewards?",
    "terminated": r"(is_)?(dones?|terminals?|terminateds?)",
    "truncated": r"(is_)?truncateds?",
    "gamma": r"gamma|discount(_factor)?",
    "states": r"s|obs|states?",
    "next_states": r"next_(s|obs|states?)",
}
_OF_THE_NEXT_STATE = re.compile(r"(self\.)?(next_\w+|\w+_(next|prime|tp1))")
# Their sentences speak of the next state's value, which a sum over many steps does not have.
_ONLY_OF_ONE_STEP = (Discount.GAMMA_TWICE, Future.FUTURE_OMITTED, Future.FUTURE_SUBTRACTED)
_FLAGS = ("terminated", "truncated")
_SPELLINGS: list[tuple[Mistake, Changes]] = [
    (spellings.mistake, changes) for spellings in [*one_step.TARGET, *one_step.NEXT_STATE] for changes in spellings
]


def meanings(names: list[str]) -> dict[str, str]:
    """By what it means, each of these names that is a usual one. It may be an attribute, such as `self.gamma`."""
    return {
        meaning: name
        for name in reversed(names)
        for meaning, usual in _USUAL_NAMES.items()
        if re.fullmatch(usual, name.removeprefix("self."))
    }


def possible(names: list[str]) -> Iterator[tuple[int, Mistake, list[str]]]:
    """Each spelling that needs no values but these: its number, its mistake, and the meanings that it changes."""
    known, has_next_state = meanings(names), any(map(_OF_THE_NEXT_STATE.fullmatch, names))
    for number, (mistake, changes) in enumerate(_SPELLINGS if "gamma" in known else []):
        if mistake in _ONLY_OF_ONE_STEP and not has_next_state:
            continue
        if {*changes, *(name for part in changes.values() for name in part.inputs)} <= set(known):
            yield number, mistake, list(changes)


def made_wrong(number: int, **values: Any) -> list[Any]:
    """The values that this spelling changes. A spelling takes lists as arrays, and flags as bools."""
    given = {name: np.asarray(value) if isinstance(value, list) else value for name, value in values.items()}
    given |= {name: given[name] != 0 for name in _FLAGS if name in given}
    changes = _SPELLINGS[number][1]
    wrong = {name: part.function(*(given[each] for each in part.inputs)) for name, part in changes.items()}
    return [_like(values[name], value) if name != "gamma" else value for name, value in wrong.items()]


def _like(right: Any, wrong: Any) -> Any:
    if isinstance(right, list):
        return np.asarray(wrong).tolist()
    if isinstance(right, np.ndarray):
        return np.asarray(wrong).astype(right.dtype)
    return wrong.to(right.dtype) if hasattr(right, "to") and hasattr(wrong, "to") else wrong
