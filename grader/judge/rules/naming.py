"""Puts a name to a wrong answer, but only on evidence."""

from typing import NamedTuple

import numpy as np

from grader.formats.records import Fingerprint, Suite
from grader.judge.rules.agreement import agree, close, same_kind
from grader.judge.worker import Outcome
from grader.values import MISSING, Array, Value, aspect


class Name(NamedTuple):
    id: str
    hint: str  # never holds anything of the student's, or of a case


WRONG_SHAPE = Name("wrong_shape", "Your numbers are right, but their shape is not. Check it against the docstring.")
WRONG_TYPE = Name("wrong_type", "Your numbers are right, but their type is not. Check it against the docstring.")
BROADCAST = Name(
    "broadcast",
    "Every row has been combined with every other. A [B, 1] tensor beside a [B] one gives [B, B]: print the shapes.",
)
UNSTEADY = Name(
    "unsteady", "Your code gives different answers to the same input. It should draw nothing, and remember nothing."
)
NO_RETURN = Name("returns_none", "Your function returns None. Is a `return` missing?")
CHANGED = Name("changes_argument", "Your code changes an argument that it should only read. Look for `+=` or `x[i] =`.")
STUB_LEFT = Name("stub_raise_left", "The stub's `raise NotImplementedError` is still reached. Delete that line.")
MISSING_IMPORT = Name(
    "missing_import",
    "Your code imports something that is not here. Hand in your own helper files too, and use only the "
    "packages that the handout installs.",
)
ASKS_FOR_INPUT = Name("waits_for_input", "Your code waits for the keyboard, and nobody is there. Take out `input()`.")
_BY_EXCEPTION = {"NotImplementedError": STUB_LEFT, "ModuleNotFoundError": MISSING_IMPORT, "EOFError": ASKS_FOR_INPUT}


def recognise(suite: Suite, outcomes: list[Outcome], aspects: tuple[str, ...], unsteady: bool) -> Name | None:
    if unsteady:
        return next((Name(mistake.id, mistake.message) for mistake in suite.mistakes if mistake.unsteady), UNSTEADY)
    return _known_mistake(suite, outcomes, aspects) or _near_miss(suite, outcomes, aspects)


def _known_mistake(suite: Suite, outcomes: list[Outcome], aspects: tuple[str, ...]) -> Name | None:
    """The known mistake that explains these aspects in every case, and most else."""
    scored = [(_fit(mistake, suite, outcomes, aspects), mistake) for mistake in suite.mistakes if not mistake.unsteady]
    fit, best = max(scored, key=lambda pair: pair[0], default=(0, None))
    return Name(best.id, best.message) if best and fit else None


def _fit(mistake: Fingerprint, suite: Suite, outcomes: list[Outcome], aspects: tuple[str, ...]) -> int:
    """0 if it does not explain them; otherwise higher for each further value that it gets right."""
    fit, explains = 1, False
    for expected, differences, outcome in zip(suite.expected, mistake.seen, outcomes, strict=True):
        if differences is None:
            # One wrong formula can raise in many ways, so an exception is evidence only by its own words.
            if mistake.raises:
                if not outcome.raised or mistake.raises not in outcome.raised.text:
                    return 0
                explains = True
            fit += outcome.raised is not None
            continue
        if outcome.observation is None:
            return 0
        for key, right in expected.items():
            seen = outcome.observation.get(key, MISSING)
            if agree(differences.get(key, right), seen):
                fit += 1
                explains |= aspect(key) in aspects and key in differences and not agree(right, seen)
            elif aspect(key) in aspects or (key in differences and not agree(right, differences[key])):
                return 0
    return fit if explains else 0


def _near_miss(suite: Suite, outcomes: list[Outcome], aspects: tuple[str, ...]) -> Name | None:
    """A slip that any task can have, if it is the one thing wrong in every case."""
    names: set[Name | None] = set()
    for expected, outcome in zip(suite.expected, outcomes, strict=True):
        if outcome.observation is None:
            names.add(of_exception(outcome))
            continue
        for key, right in expected.items():
            seen = outcome.observation.get(key)
            if aspect(key) in aspects and not agree(right, seen):
                names.add(_slip(key, right, seen))
    if BROADCAST in names:
        names.discard(WRONG_SHAPE)  # which is all that it looks like when B is 1
    return names.pop() if len(names) == 1 else None


def of_exception(outcome: Outcome) -> Name | None:
    return _BY_EXCEPTION.get(outcome.raised.kind) if outcome.raised else None


def _slip(key: str, right: Value, seen: Value | None) -> Name | None:
    if aspect(key) == "untouched":
        return CHANGED
    if key == "result" and seen == "None":
        return NO_RETURN
    if key == "result" and isinstance(right, Array) and isinstance(seen, Array):
        ours, theirs = right.numpy(), seen.numpy()
        orders = [theirs, np.transpose(theirs)] if ours.size == theirs.size else []
        if any(close(ours.ravel(), order.ravel()).all() for order in orders):
            return WRONG_SHAPE if same_kind(right, seen) else WRONG_TYPE
        if ours.ndim and theirs.shape == (len(ours), *ours.shape):
            return BROADCAST if close(ours, np.einsum("ii...->i...", theirs)).all() else None
    return None
