"""Arguments and values as text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.text import one_line
from grader.values import (
    Argument,
    Array,
    Calls,
    Case,
    Container,
    Data,
    Fields,
    Layers,
    Lookup,
    Parts,
    Sample,
    Step,
    Value,
)

ROWS = 10  # of a table, and the numbers along one axis of an array
WIDTH = 100  # a container that is longer gets a line for each item
LINES = 24  # for one container
_KINDS = {
    "tensor": "a tensor",
    "array": "a NumPy array",
    "number": "a number",
    "list": "a list or tuple",
    "any": "an array or list",
}
_BRACKETS = {"list": ("[", "]"), "tuple": ("(", ")"), "set": ("{", "}")}


def inputs(case: Case) -> dict[str, Any]:
    """What is shown of a case, by name: arrays, single values, and text for the rest."""
    return dict(pair for name, argument in case.items() for pair in _shown(name, argument))


def _shown(name: str, argument: Argument) -> Iterator[tuple[str, Any]]:
    if isinstance(argument, Lookup | Layers) and not argument.training:
        yield f"the mode of {name}", "eval"
    if isinstance(argument, Fields):
        for field, value in argument.fields.items():
            yield from _shown(field, value)
    elif isinstance(argument, Data):
        if argument.shown:
            yield name, argument.array.numpy()
    elif isinstance(argument, Lookup):
        for label, (start, end) in argument.shown.items():
            yield f"{name}({label})", argument.table.numpy()[[start] * argument.repeats + [*range(start, end)]]
    elif isinstance(argument, Container):
        lines = list(_opened(name, argument))
        yield from lines[:LINES]
        if len(lines) > LINES:
            yield f"{name}[...]", f"{len(lines) - LINES} more"
    elif isinstance(argument, Layers | list | str):
        yield name, written(argument)
    elif not isinstance(argument, Calls):
        yield name, argument


def _opened(name: str, argument: Argument) -> Iterator[tuple[str, str]]:
    text = written(argument)
    if len(text) <= WIDTH or not isinstance(argument, Container) or argument.kind == "set":
        yield name, text
        return
    places = map(written, argument.keys) if argument.keys else map(str, range(len(argument.items)))
    for place, item in zip(places, argument.items, strict=True):
        yield from _opened(f"{name}[{place}]", item)


def written(argument: Argument) -> str:
    """On one line, much as Python would write it."""
    if isinstance(argument, Container) and argument.kind in _BRACKETS:
        opening, closing = _BRACKETS[argument.kind]
        return opening + ", ".join(map(written, argument.items)) + closing
    if isinstance(argument, Container):
        pairs = zip(argument.keys, argument.items, strict=True)
        text = "{" + ", ".join(f"{written(key)}: {written(item)}" for key, item in pairs) + "}"
        return text if argument.kind == "dict" else f"defaultdict(lambda: {written(argument.default)}, {text})"
    if isinstance(argument, list):
        return f"[{', '.join(map(written, argument))}]"
    if isinstance(argument, Fields):
        values = ", ".join(f"{name}={written(value)}" for name, value in argument.fields.items())
        return f"{argument.name.rpartition('.')[2]}({values})"
    if isinstance(argument, Data | Lookup):
        return numbers((argument.array if isinstance(argument, Data) else argument.table).numpy())
    if isinstance(argument, Layers):
        return _layers(argument)
    return numbers(argument) if isinstance(argument, float) else repr(argument)


def step(use: Step) -> str:
    return f".{use.name}" if use.arguments is None else f".{use.name}({', '.join(map(written, use.arguments))})"


def _layers(network: Layers) -> str:
    parts = [
        _layers(each) if isinstance(each, Layers) else f"{each[0]}({', '.join(map(str, each[1:]))})"
        for each in network.layers
    ]
    if len(parts) > 3 and len(set(parts)) == 1:
        parts = [f"{len(parts)} x {parts[0]}"]
    text = parts[0] if network.bare else f"Sequential({', '.join(parts)})"
    return f"({network.shared} := {text})" if network.shared else text


def table(columns: dict[str, NDArray[Any]], marked: NDArray[np.bool_] | None = None) -> str:
    """A line for each row of a batch. Of a long one, only the marked rows are shown."""
    count = len(next(iter(columns.values())))
    rows = list(range(count)) if marked is None or count <= ROWS else np.flatnonzero(marked).tolist()
    cells = [["row", *columns, ""]]
    for row in rows[:ROWS]:
        mark = "<" if marked is not None and marked[row] else ""
        cells.append([str(row), *(numbers(column[row]) for column in columns.values()), mark])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
    if count > ROWS:
        lines.append(f"({len(cells) - 1} of {count} rows)")
    return "\n".join(lines)


def by_name(values: dict[str, Any], indent: str = "", sign: str = " = ") -> str:
    width = max(map(len, values), default=0)
    return "\n".join(f"{indent}{name:{width}}{sign}{numbers(value)}" for name, value in values.items())


def numbers(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        if isinstance(value, np.ndarray) and value.ndim:
            parts = [numbers(part) for part in value[: ROWS if value.ndim < 3 else 2]]
            return f"[{', '.join(parts if len(parts) == len(value) else [*parts, '...'])}]"
        value = value.item()
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value + 0:.6g}" if isinstance(value, float) else str(value)


def described(value: Value | None) -> str:
    """A value that a probe saw, with its type and shape."""
    if isinstance(value, Sample):
        return _distribution(value)
    if isinstance(value, Array) and (value.shape or value.kind in ("tensor", "array")):
        dtype = "" if value.kind in ("any", "list") else f", {value.dtype}"
        return f"{_bare(value)[:600]}   ({_KINDS[value.kind]} of shape {list(value.shape)}{dtype})"
    return one_line(_bare(value), 600)


def _bare(value: Value | None, depth: int = 4) -> str:
    if isinstance(value, Array):
        return numbers(value.numpy())
    if not isinstance(value, Parts):
        return value if isinstance(value, str) else "missing"
    if not depth:
        return "..."
    parts = [_bare(item, depth - 1) for item in value.items[:ROWS]]
    if value.kind == "dict":
        parts = [f"{key}: {part}" for key, part in zip(value.keys, parts, strict=False)]
    elif value.kind == "set":
        parts = value.keys[:ROWS]
    if max(len(value.items), len(value.keys)) > ROWS:
        parts.append("...")
    return f"[{', '.join(parts)}]" if value.kind == "list" else f"{{{', '.join(parts)}}}"


def choices(allowed: NDArray[np.bool_]) -> str:
    if allowed.ndim == 1:
        return " or ".join(map(str, np.flatnonzero(allowed)))
    parts = [choices(row) for row in allowed[:ROWS]]
    return f"[{', '.join(parts if len(parts) == len(allowed) else [*parts, '...'])}]"


def _distribution(sample: Sample) -> str:
    draws = sample.quantiles.numpy().ravel().astype(np.float64)
    if not draws.size or not np.isfinite(draws).all():
        return "draws that are not all finite"
    kinds, counts = np.unique(draws, return_counts=True)
    if len(kinds) <= 12:
        return ", ".join(f"{kind:g} ({count / len(draws):.0%})" for kind, count in zip(kinds, counts, strict=True))
    span = f"from {draws.min():.4g} to {draws.max():.4g}"
    return f"{span}, mean {round(draws.mean(), 3) + 0:.3f}, standard deviation {draws.std():.3g}"
