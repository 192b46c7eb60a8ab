"""A failed public case, laid out so that the student can work it by hand."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.judge.rules.agreement import close
from grader.judge.worker import Outcome
from grader.text import one_line, printable
from grader.values import Argument, Array, Case, Data, Fields, Layers, Lookup, Observation, Sample, Value

_ROWS = 8
_KINDS = {"tensor": "a tensor", "array": "a NumPy array", "number": "a number", "list": "a list or tuple"}


def of_values(case: Case, expected: Observation, outcome: Outcome, wrong_keys: list[str]) -> str:
    assert outcome.observation is not None
    key = wrong_keys[0]
    right, seen = expected[key], outcome.observation.get(key)
    inputs = _inputs(case)
    if key == "result" and isinstance(right, Array) and isinstance(seen, Array) and right.shape == seen.shape:
        rows = _by_rows(inputs, right.numpy(), seen.numpy())
        if rows and (right.kind == seen.kind):
            return _with_prints(rows, outcome)
    parts = [_by_rows(inputs) or _by_name(inputs)]
    for key in wrong_keys[:2]:
        right, seen = expected[key], outcome.observation.get(key)
        of = " of a fixed weighted sum of the result," if getattr(expected.get("result"), "shape", ()) else ""
        label = key.replace("gradient: ", f"gradient{of} with respect to ").replace("untouched: ", "")
        before = _before(expected, key) if key.startswith("afterwards") else {}
        lines = before | {"expected": _describe(right), "yours": _describe(seen)}
        parts.append(f"{label}\n" + _by_name(lines | _first_difference(right, seen), "  ", "  "))
    if len(wrong_keys) > 2:
        parts.append(f"({len(wrong_keys) - 2} more values differ.)")
    return _with_prints("\n\n".join(filter(None, parts)), outcome)


def of_failure(case: Case | None, outcome: Outcome) -> str:
    inputs = _inputs(case or {})
    cause = outcome.ended
    if outcome.raised:
        is_exit = outcome.raised.kind == "SystemExit"
        cause = printable(outcome.raised.traceback, 4000) + ("\nYour code exits instead of returning." * is_exit)
    return _with_prints("\n\n".join(filter(None, [_by_rows(inputs) or _by_name(inputs), cause])), outcome)


def _with_prints(text: str, outcome: Outcome) -> str:
    printed = "".join(f"\n  {line}" for line in outcome.prints.splitlines()[:30])
    return f"{text}\n\nYour code printed:{printed}" if printed else text


def _inputs(case: Case) -> dict[str, Any]:
    return dict(pair for name, argument in case.items() for pair in _shown(name, argument))


def _shown(name: str, argument: Argument) -> Iterator[tuple[str, Any]]:
    if isinstance(argument, Fields):
        for field, value in argument.fields.items():
            yield from _shown(field, value)
    elif isinstance(argument, Data):
        if argument.shown:
            yield name, argument.array.numpy()
    elif isinstance(argument, Lookup):
        yield from (
            (f"{name}({label})", argument.table.numpy()[slice(*rows)]) for label, rows in argument.shown.items()
        )
    else:
        yield name, _layers(argument) if isinstance(argument, Layers) else argument


def _layers(network: Layers) -> str:
    parts = [
        _layers(each) if isinstance(each, Layers) else f"{each[0]}({', '.join(map(str, each[1:]))})"
        for each in network.layers
    ]
    return (
        f"Sequential({len(parts)} x {parts[0]})"
        if len(parts) > 3 and len(set(parts)) == 1
        else f"Sequential({', '.join(parts)})"
    )


def _before(expected: Observation, key: str) -> dict[str, str]:
    """What each network held, before the call, at the place that `key` names in one of them."""
    place = key.partition(".")[2]
    found = {
        each.removeprefix("before: ").partition("."): value
        for each, value in expected.items()
        if each.startswith("before: ")
    }
    return {f"{name}, before": _describe(value) for (name, _, there), value in found.items() if there == place}


def _first_difference(right: Value, seen: Value | None) -> dict[str, str]:
    if isinstance(right, Array) and isinstance(seen, Array) and right.shape == seen.shape and right.numpy().size > 6:
        for place in map(tuple, np.argwhere(~close(right.numpy(), seen.numpy())).tolist()):
            return {
                f"at {list(place)}": f"expected {_numbers(right.numpy()[place])}, yours {_numbers(seen.numpy()[place])}"
            }
    return {}


def _by_rows(inputs: dict[str, Any], right: NDArray[Any] | None = None, seen: NDArray[Any] | None = None) -> str:
    """A table with a line for each row of the batch, if the inputs are a batch."""
    columns = {name: value for name, value in inputs.items() if isinstance(value, np.ndarray) and value.ndim}
    others = {name: value for name, value in inputs.items() if name not in columns}
    differs: Any = None
    if right is not None and seen is not None:
        if not right.ndim:
            return ""
        columns |= {"expected": right, "yours": seen}
        differs = ~close(right, seen).reshape(len(right), -1).all(axis=1)
    if len(columns) < 2 or len({len(column) for column in columns.values()}) > 1:
        return ""
    count = len(next(iter(columns.values())))
    rows = list(range(count)) if differs is None or count <= _ROWS else np.flatnonzero(differs).tolist()
    table = [["row", *columns, ""]] + [
        [
            str(row),
            *(_numbers(column[row]) for column in columns.values()),
            "<" * bool(differs is not None and differs[row]),
        ]
        for row in rows[:_ROWS]
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]
    if count > _ROWS:
        lines.append(f"({min(len(rows), _ROWS)} of {count} rows)")
    return "\n".join([*lines, _by_name(others)]).rstrip()


def _by_name(values: dict[str, Any], indent: str = "", sign: str = " = ") -> str:
    width = max(map(len, values), default=0)
    return "\n".join(f"{indent}{name:{width}}{sign}{_numbers(value)}" for name, value in values.items())


def _numbers(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        if isinstance(value, np.ndarray) and value.ndim:
            parts = [_numbers(part) for part in value[: _ROWS if value.ndim < 3 else 2]]
            return f"[{', '.join(parts)}{', ...' * (len(parts) < len(value))}]"
        value = value.item()
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value + 0:.6g}" if isinstance(value, float) else str(value)


def _describe(value: Value | None) -> str:
    if isinstance(value, Sample):
        draws = value.quantiles.numpy().ravel().astype(np.float64)
        if not draws.size or not np.isfinite(draws).all():
            return "draws that are not all finite"
        kinds, counts = np.unique(draws, return_counts=True)
        if len(kinds) <= 12:
            return ", ".join(f"{kind:g} ({count / len(draws):.0%})" for kind, count in zip(kinds, counts, strict=True))
        span = f"from {draws.min():.4g} to {draws.max():.4g}"
        return f"{span}, mean {round(draws.mean(), 3) + 0:.3f}, standard deviation {draws.std():.3g}"
    if isinstance(value, Array):
        form = f" of shape {list(value.shape)}, {value.dtype}" if value.kind != "number" else ""
        return f"{_numbers(value.numpy())[:600]}   ({_KINDS[value.kind]}{form})"
    return "missing" if value is None else one_line(value)
