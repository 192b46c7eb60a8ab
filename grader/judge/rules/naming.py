"""Puts a name to a wrong answer, but only on evidence."""

import numpy as np

from grader.formats.records import Fingerprint, Suite
from grader.judge.rules import comparison
from grader.judge.rules.agreement import agree, close, same_kind
from grader.judge.rules.comparison import Compared
from grader.judge.rules.slips import Name
from grader.parts.mistakes import Axes, Form, Gradient, Mistake
from grader.values import MISSING, Array, Observation, Value, aspect, covers
from grader.worker.plain import UNSENT
from grader.worker.probe import CONNECTED, DETACHED, IN_EVAL_MODE, IN_TRAINING_MODE, USED_UP, is_stored_gradient


def _name(mistake: Mistake) -> Name:
    return Name(mistake.id, mistake.sentence)


WRONG_SHAPE, WRONG_TYPE, WRONG_PARTS = _name(Form.WRONG_SHAPE), _name(Form.WRONG_TYPE), _name(Form.WRONG_PARTS)
BROADCAST, NO_RETURN = _name(Axes.BROADCAST), _name(Form.RETURNS_NONE)
UNSTEADY, CHANGED = _name(Form.UNSTEADY), _name(Form.CHANGES_ARGUMENT)
CARRIES_GRADIENT, NO_GRADIENT = _name(Gradient.CARRIES_GRADIENT), _name(Gradient.GRADIENT_LOST)
NOT_STORED = _name(Gradient.GRADIENT_NOT_STORED)
_BY_CHANGE = {
    comparison.CHANGED: CHANGED,
    IN_EVAL_MODE: _name(Gradient.LEFT_IN_EVAL_MODE),
    IN_TRAINING_MODE: _name(Gradient.LEFT_IN_TRAINING_MODE),
}
BY_GRADIENT = {CONNECTED: CARRIES_GRADIENT, DETACHED: NO_GRADIENT, USED_UP: _name(Gradient.BACKWARD_CALLED)}


def unsteady(suite: Suite, cases: list[Compared]) -> Name:
    """For an answer that varies. It has a known mistake only if most of its wrong values are outcomes of that."""
    for mistake in suite.mistakes:
        fits = [
            is_among(case.seen, outcomes)
            for case in cases
            if case.seen and (outcomes := mistake.outcomes.get(case.number)) and outcomes[0].keys() & case.wrong
        ]
        if 2 * sum(fits) > len(fits):
            return Name(mistake.id, mistake.message)
    return UNSTEADY


def is_among(seen: Observation, outcomes: list[Observation]) -> bool:
    """Each number is matched alone, since the rows of a batch draw apart."""
    return all(_occurs(seen.get(key), [each[key] for each in outcomes]) for key in outcomes[0])


def _occurs(value: Value | None, among: list[Value]) -> bool:
    if not isinstance(value, Array):
        return any(agree(each, value) for each in among)
    alike = np.array([each.numpy() for each in among if isinstance(each, Array) and each.shape == value.shape])
    return bool(len(alike) and close(alike, np.broadcast_to(value.numpy(), alike.shape)).any(axis=0).all())


def known_mistake(suite: Suite, cases: list[Compared], aspects: tuple[str, ...]) -> Fingerprint | None:
    """The known mistake that explains these aspects in every case, and most else.

    It must explain the main values too. So a sentence such as "Your numbers are right, but they carry a gradient"
    is never given to an answer whose numbers are wrong.
    """
    # Failed cases first, since there nearly every other mistake is ruled out at once.
    cases = sorted(cases, key=lambda case: case.seen is not None and not case.wrong_in(aspects))
    steady = [mistake for mistake in suite.mistakes if not mistake.unsteady]
    main = () if suite.aspects[:1] and suite.aspects[0] in map(aspect, aspects) else tuple(suite.aspects[:1])
    has_choices = any(isinstance(leeway, Array) for leeway in suite.records[0].leeways.values())
    # A student may break ties otherwise than the mistake does, so choices count only if they can decide.
    # At an edge, two spellings of one mistake may fail in different ways. So those, too, count only if they can decide.
    ordinary = [case for case in cases if case.number < len(suite.records) - suite.edges]
    for counted in (cases, ordinary) if suite.edges else (cases,):
        for with_choices in (True, False) if has_choices else (True,):
            fits = [_fit(mistake, counted, aspects, main, with_choices) for mistake in steady]
            if any(fits):
                return steady[fits.index(max(fits))]
    return None


def shows(mistake: Fingerprint, case: Compared) -> bool:
    """Whether this failed case is one of those by which the mistake was known."""
    if mistake.raises:
        return case.seen is None
    return case.seen is not None and mistake.seen[case.number] is not None


def _fit(
    mistake: Fingerprint, cases: list[Compared], aspects: tuple[str, ...], main: tuple[str, ...], with_choices: bool
) -> int:
    """0 if it does not explain them; otherwise higher for each further value that it gets right."""
    fit, explains, required = 1, False, aspects + main
    for case in cases:
        differences, raised = mistake.seen[case.number], case.outcome.raised
        if differences is None:
            # One wrong formula can raise in many ways, so an exception is evidence only by its own words.
            if mistake.raises:
                if not raised or mistake.raises not in raised.text:
                    return 0
                explains = True
            fit += raised is not None
            continue
        if case.seen is None:
            return 0
        for key, right in case.record.expected.items():
            leeway = case.record.with_guards(key)
            if isinstance(leeway, Array) and not with_choices:
                continue
            if key not in differences:
                is_alike = key not in case.wrong
            else:
                tolerance = 0 if isinstance(leeway, Array) else leeway
                is_alike = agree(differences[key], case.seen.get(key, MISSING), tolerance)
            if is_alike:
                fit += 1
                explains |= key in case.wrong and covers(aspects, key)
            elif covers(required, key) or (key in differences and not agree(right, differences[key], leeway)):
                return 0
    return fit if explains else 0


def near_miss(failed: list[Compared], aspects: tuple[str, ...]) -> Name | None:
    """A slip that any task can have, if it is the one thing wrong in all of these cases."""
    names: set[Name | None] = set()
    for case in failed:
        keys = case.wrong_in(aspects)
        if "gradient" in keys:  # without a gradient there are no numbers of one, which is the same fault
            keys = ["gradient"]
        names.update(_slip(case, key) for key in keys)
        if None in names:
            return None
    if BROADCAST in names:
        names.discard(WRONG_SHAPE)  # which is all that it looks like when B is 1
    return names.pop() if len(names) == 1 else None


def _slip(case: Compared, key: str) -> Name | None:
    observation = case.seen or {}
    right, seen = case.record.expected[key], observation.get(key)
    if aspect(key) == "untouched":
        return _BY_CHANGE.get(seen) if isinstance(seen, str) else None
    if observation.get("result", seen) == "None" and aspect(key) in ("result", "gradient"):
        return NO_RETURN
    if key == "gradient":
        return BY_GRADIENT.get(seen) if isinstance(seen, str) else None
    if is_stored_gradient(key) and seen is None:
        return NOT_STORED
    if aspect(key) != "result":
        return None
    if isinstance(right, Array) and seen == f"{UNSENT} {[*right.shape[:1], *right.shape]}":
        return WRONG_SHAPE  # a [B, B] of so many rows that its numbers were not sent
    if seen is None:
        return WRONG_PARTS if "result" in observation else None
    if isinstance(right, Array) and isinstance(seen, Array):
        return misshapen(right, seen)
    return None


def misshapen(right: Array, seen: Array) -> Name | None:
    ours, theirs = right.numpy(), seen.numpy()
    if ours.shape == theirs.shape:
        return WRONG_TYPE if close(ours, theirs).all() else None
    if ours.size == theirs.size:
        orders = [theirs, np.transpose(theirs)]
        if any(close(ours.ravel(), order.ravel()).all() for order in orders):
            return WRONG_SHAPE if same_kind(right, seen) else WRONG_TYPE
    elif ours.ndim and theirs.shape == (len(ours), *ours.shape):
        return BROADCAST if close(ours, np.einsum("ii...->i...", theirs)).all() else None
    return None
