"""What a student reads about a call that went wrong, and the name of its mistake."""

import numpy as np

from grader.formats.homework import AXES, RecordedSlip
from grader.formats.protocol import HoleCall
from grader.judge.homework.comparing import RAISED, Miss, matches
from grader.judge.rules import display, explanation, naming
from grader.judge.rules.slips import Name
from grader.parts.mistakes import Form, Gradient, Mistake
from grader.text import one_line
from grader.values import Array, Observation, Value, aspect

SLIP_RUNS, SLIP_CALLS = 6, 3  # a slip is known by this many runs, and this many wrong calls in each
_ENOUGH_REALS, _ENOUGH_OTHERS = 2, 6  # wrong values, before their agreeing with a slip's is no chance
_MOST_ARGUMENTS = 14
_LABELS = {
    "afterwards": "{} after the call",
    "before": "{}, which should not change",
    "draws": "{}, over many calls",
    "gradient": "the gradient of a fixed weighted sum of the result, with respect to {}",
    "gradient of a number": "the gradient of the result, with respect to {}",
    "step": "the gradient that the optimiser applies to {}",
    "result": "{}",
}


def clearest(found: list[Miss]) -> Miss:
    """An early call, whose values are few."""
    return min(found, key=lambda miss: (miss.is_side_condition, miss.call is None, miss.index, _size(miss)))


def _size(miss: Miss) -> int:
    return sum(len(value.data) for value in miss.recorded.expected.values() if isinstance(value, Array))


def arguments(miss: Miss, shown: HoleCall | None) -> str:
    if miss.recorded.is_return:
        return ""
    pairs = [
        (key.partition(": ")[2], value)
        for key, value in (shown.seen if shown else {}).items()
        if aspect(key) == "given"
    ]
    given = {one_line(name, 80): _briefly(value) for name, value in pairs[:_MOST_ARGUMENTS]}
    lead = f"{miss.example.function} called {miss.hole}"
    return f"{lead} with:\n{display.by_name(given, '  ')}" if given else f"{lead}."


def _briefly(value: Value) -> str:
    return display.numbers(value.numpy())[:300] if isinstance(value, Array) else display.described(value)


def differences(miss: Miss) -> str:
    assert miss.call
    keys = [AXES] if AXES in miss.wrong else _telling_keys(miss)
    keys = sorted(keys, key=lambda key: (aspect(key) not in ("result", "draws"), aspect(key) != "step"))
    parts = [_difference(key, miss.recorded.expected, miss.call.seen, miss.example.tolerance) for key in keys[:2]]
    return "\n\n".join(parts + [f"(And {len(keys) - 2} more.)"] * (len(keys) > 2))


def _difference(key: str, expected: Observation, seen: Observation, tolerance: float) -> str:
    kind, _, path = key.partition(": ")
    if key == RAISED:
        return f"It should raise {expected[RAISED]}, and did not."
    if kind == "gradient" and path and isinstance(result := expected.get("result"), Array) and not result.shape:
        kind = "gradient of a number"
    right, yours = (seen[key], seen.get(f"afterwards: {path}")) if kind == "before" else (expected[key], seen.get(key))
    lines = {"expected": display.described(right), "yours": display.described(yours)}
    lines |= explanation.first_difference(right, yours, tolerance)
    return f"{_LABELS[kind].format(one_line(path)) if path else key}\n{display.by_name(lines, '  ', '  ')}"


def signature(found: list[Miss]) -> list[dict[int, Observation]] | None:
    """The wrong values of one hole in one example, as a RecordedSlip holds them. None if a call did not finish."""
    runs: list[dict[int, Observation]] = [{} for _ in range(SLIP_RUNS)]
    for miss in found:
        if miss.run < SLIP_RUNS and len(runs[miss.run]) < SLIP_CALLS:
            if miss.call is None or miss.call.raised:
                return None
            runs[miss.run][miss.index] = {key: miss.call.seen.get(key, "missing") for key in miss.wrong}
    return runs


def is_telling(runs: list[dict[int, Observation]]) -> bool:
    """Whether other faults are unlikely to give the very same values."""
    values = {value for run in runs for seen in run.values() for value in seen.values() if isinstance(value, Array)}
    reals = [value for value in values if (np.modf(value.numpy().astype(float))[0] != 0).any()]
    calls = sum(map(len, runs))
    has_parts = any(hasattr(value, "items") for run in runs for seen in run.values() for value in seen.values())
    return len(reals) >= _ENOUGH_REALS or (calls >= _ENOUGH_OTHERS and (len(values) > 1 or has_parts))


def name_of(found: list[Miss], shown: Miss, may_be_a_slip: bool) -> Name | None:
    """`found` are all of a task's own misses, and `shown` the one that the student sees."""
    ours = [miss for miss in found if miss.hole == shown.hole]
    general = {_general_slip(miss, key) for miss in ours for key in _telling_keys(miss)}
    if naming.BROADCAST in general:
        general.discard(naming.WRONG_SHAPE)  # which is all that it looks like with one row
    if len(general) == 1 and None not in general:
        return general.pop()
    slip = _recorded_slip(ours, shown) if may_be_a_slip else None
    return slip or (_name(Form.NOT_FINITE) if all(map(_is_not_finite, ours)) else None)


def _name(mistake: Mistake) -> Name:
    return Name(mistake.id, mistake.sentence)


def _is_not_finite(miss: Miss) -> bool:
    right, seen = miss.recorded.expected.get("result"), miss.call and miss.call.seen.get("result")
    if not (isinstance(right, Array) and isinstance(seen, Array) and right.shape == seen.shape):
        return False
    return bool((np.isfinite(right.numpy()) & ~np.isfinite(seen.numpy())).any())


def _recorded_slip(ours: list[Miss], shown: Miss) -> Name | None:
    examples = {miss.example.id: miss.example for miss in ours}
    fitting = []
    for example in examples.values():
        runs = signature([miss for miss in ours if miss.example is example])
        if runs is None or any(runs):
            slips = [slip for slip in example.slips if slip.hole == shown.hole]
            fitting.append([Name(slip.id, slip.sentence) for slip in slips if runs and _fits(slip, runs)])
    return next((name for name in fitting[0] if all(name in each for each in fitting)), None) if fitting else None


def _fits(slip: RecordedSlip, runs: list[dict[int, Observation]]) -> bool:
    return all(
        theirs.keys() == ours.keys()
        and all(
            seen.keys() == ours[index].keys() and all(matches(value, ours[index][key]) for key, value in seen.items())
            for index, seen in theirs.items()
        )
        for theirs, ours in zip(slip.runs, runs, strict=True)
    )


def _telling_keys(miss: Miss) -> list[str]:
    """Where the values are wrong, so are their gradients, and that is the same fault."""
    values = [key for key in miss.wrong if aspect(key) != "gradient"]
    return values or (["gradient"] if "gradient" in miss.wrong else miss.wrong) or [""]


def _general_slip(miss: Miss, key: str) -> Name | None:
    right, seen = miss.recorded.expected.get(key), miss.call.seen.get(key) if miss.call else None
    if aspect(key) == "before":
        return naming.CHANGED if miss.is_side_condition else None
    if key == "gradient":
        return naming.BY_GRADIENT.get(seen) if isinstance(seen, str) else None
    if aspect(key) == "gradient" and isinstance(right, Array) and isinstance(seen, Array):
        if not right.numpy().any():
            return _name(Gradient.DETACH_MISSING)
        return None if seen.numpy().any() else naming.NO_GRADIENT
    if (
        aspect(key) == "draws"
        and miss.call
        and miss.call.seen.get("result") == "None"
        and AXES in miss.recorded.expected
    ):
        return naming.NO_RETURN
    if key != "result" or miss.recorded.is_return:
        return None
    if seen == "None":
        return naming.NO_RETURN
    if not (isinstance(right, Array) and isinstance(seen, Array)):
        return None
    if matches(Array.of(-right.numpy().astype(float), right.kind), seen) and right.dtype.startswith("float"):
        return _name(Form.SIGN_FLIPPED)
    return naming.misshapen(right, seen)
