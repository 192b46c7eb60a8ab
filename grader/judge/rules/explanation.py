"""A failed public case, laid out so that the student can work it by hand."""

import heapq
import math
from typing import Any

import numpy as np

from grader.formats.records import Leeway
from grader.judge.rules import display
from grader.judge.rules.agreement import agree, close, differing_rows, entries, paired, same_kind
from grader.judge.rules.comparison import Compared
from grader.judge.worker import Outcome
from grader.text import one_line, printable
from grader.values import Array, Held, Observation, Parts, Value, aspect, contents
from grader.worker.arguments import steps_of
from grader.worker.probe import is_stored_gradient

CANDIDATES = 8  # of the failed cases with the fewest numbers, the one that is shortest to read is shown


def smallest(failed: list[Compared]) -> Compared:
    def bytes_given(case: Compared) -> int:
        calls = steps_of(case.record.case)
        return sum(len(data) for _, data in case.record.untouched.contents.values()) + len(calls.steps if calls else [])

    def length(case: Compared) -> int:
        return len(display.by_name(display.inputs(case.record.case)) + _steps(case))

    return min(heapq.nsmallest(CANDIDATES, failed, key=bytes_given), key=length)


def of_values(case: Compared, keys: list[str]) -> str:
    """The case, and what is wrong under these keys."""
    # A probe may stop at the first fault. What it never came to look at tells nothing about the answer.
    keys = [key for key in keys if key in (case.seen or {})] or keys[:1]
    if keys == ["result"] and (rows := _result_by_rows(case)):
        return with_prints(rows, case.outcome)
    if steps_of(case.record.case):
        keys = keys[:1]  # later steps only inherit the fault
    parts = [_inputs(case), _steps(case, keys[0])]
    if aspect(keys[0]) == "result" and keys[0] not in (case.seen or {}) and "result" in (case.seen or {}):
        wanted = ", ".join(key.partition(": ")[2] for key in case.record.expected if aspect(key) == "result")
        lines = {"expected": f"({wanted})", "yours": display.described((case.seen or {})["result"])}
        parts.append("result\n" + display.by_name(lines, "  ", "  "))
    else:
        parts += [f"{_label(case, key)}\n{display.by_name(_lines(case, key), '  ', '  ')}" for key in keys[:2]]
        if len(keys) > 2:
            parts.append(f"(And {len(keys) - 2} more.)")
    return with_prints("\n\n".join(filter(None, parts)), case.outcome)


def of_property(case: Compared, shown: Observation, complaint: str) -> str:
    """The case, what the answer gave, and what a check holds against that."""
    lines = {f"your {one_line(key, 60)}": display.described(value) for key, value in list(shown.items())[:2]}
    parts = [_inputs(case), _steps(case), display.by_name(lines), printable(complaint, 1000)]
    return with_prints("\n\n".join(filter(None, parts)), case.outcome)


def of_failure(case: Compared | None, outcome: Outcome) -> str:
    """The case, if there was one, and why the code did not finish."""
    cause = outcome.ended
    if outcome.raised:
        cause = printable(outcome.raised.traceback, 4000)
        if outcome.raised.kind == "SystemExit":
            cause += "\nYour code exits instead of returning."
    parts = [_inputs(case), _steps(case), cause] if case else [cause]
    return with_prints("\n\n".join(filter(None, parts)), outcome)


def with_prints(text: str, outcome: Outcome) -> str:
    printed = "".join(f"\n  {line}" for line in outcome.prints.splitlines()[:30])
    return f"{text}\n\nYour code printed:{printed}" if printed else text


def _columns(inputs: dict[str, Any]) -> dict[str, Any]:
    """The inputs that are arrays, if they all have the same number of rows."""
    columns = {name: value for name, value in inputs.items() if isinstance(value, np.ndarray) and value.ndim}
    return columns if len({len(column) for column in columns.values()}) == 1 else {}


def _beneath(table: str, inputs: dict[str, Any], columns: dict[str, Any]) -> str:
    others = {name: value for name, value in inputs.items() if name not in columns}
    return f"{table}\n{display.by_name(others)}".strip()


def _inputs(case: Compared) -> str:
    inputs = display.inputs(case.record.case)
    columns = _columns(inputs)
    return _beneath(display.table(columns), inputs, columns) if len(columns) > 1 else display.by_name(inputs)


def _result_by_rows(case: Compared) -> str:
    """One table of the inputs and both results, if the result has a row for each row of a batch."""
    right, seen = case.record.expected["result"], (case.seen or {}).get("result")
    leeway = case.record.with_guards("result")
    if not (isinstance(right, Array) and isinstance(seen, Array)) or isinstance(leeway, Array):
        return ""
    if not (right.shape == seen.shape and same_kind(right, seen) and right.shape and right.data):
        return ""
    inputs = display.inputs(case.record.case)
    columns = _columns(inputs | {" expected": right.numpy(), " yours": seen.numpy()})
    if len(columns) < 3:
        return ""
    differs = differing_rows(right, seen, leeway)
    return _beneath(display.table({name.strip(): each for name, each in columns.items()}, differs), inputs, columns)


def _steps(case: Compared, until: str = "") -> str:
    """What is done to an instance of a class, up to the step that the key `until` names."""
    calls = steps_of(case.record.case)
    lines = []
    for number, step in enumerate(calls.steps if calls else [], 1):
        lines.append(f"step {number}: {display.step(step)}")
        if until == f"result: step {number}":
            break
    return "\n".join(lines)


def _label(case: Compared, key: str) -> str:
    detail = key.partition(": ")[2]
    if aspect(key) == "gradient" and detail:
        result = case.record.expected.get("result")
        is_scalar = isinstance(result, Array) and not result.shape
        of = "" if is_scalar else " of a fixed weighted sum of the result,"
        return f"gradient{of} with respect to {detail}"
    return detail if aspect(key) == "untouched" and detail else key


def _lines(case: Compared, key: str) -> dict[str, str]:
    right, seen, leeway = case.record.expected[key], (case.seen or {}).get(key), case.record.with_guards(key)
    if aspect(key) == "untouched" and (change := _change(case, key.partition(": ")[2])):
        return change
    lines = _before(case, key.partition(": ")[2]) if aspect(key) == "afterwards" else {}
    lines["expected"] = display.choices(leeway.numpy()) if isinstance(leeway, Array) else display.described(right)
    absent = "None" if is_stored_gradient(key) else "could not be measured"
    lines["yours"] = absent if seen is None else display.described(seen)
    if isinstance(leeway, float) and leeway > 1e-4:
        lines["tolerance"] = f"{leeway:.2g}"
    return lines | first_difference(right, seen, leeway)


def _change(case: Compared, path: str) -> dict[str, str]:
    """An argument that should have been left alone, before and after."""
    held, before = (case.seen or {}).get("untouched"), case.record.given.get(path)
    if not (isinstance(held, Held) and path in held.contents and isinstance(before, Array)):
        return {}
    shape, data = held.contents[path]
    if (shape, data) == contents(before):
        return {"expected": "unchanged", "yours": "its requires_grad is switched"}
    if len(data) != len(before.data) or len(shape) > 8 or math.prod(shape) != math.prod(before.shape) or 0 in shape:
        return {}
    after = Array(before.kind, before.dtype, tuple(map(abs, shape)), data)
    return {"before the call": display.described(before), "after it": display.described(after)}


def _before(case: Compared, path: str) -> dict[str, str]:
    """What each network held, before the call, at the place that `path` names in one of them."""
    place = path.partition(".")[2]
    found = [(each.partition("."), value) for each, value in case.record.before.items()]
    return {f"{name}, before": display.described(value) for (name, _, there), value in found if there == place != ""}


def first_difference(right: Value, seen: Value | None, leeway: Leeway, path: str = "") -> dict[str, str]:
    """Where to look, in a value that is too long to take in at once."""
    if isinstance(right, Array) and isinstance(seen, Array) and right.shape == seen.shape:
        places = np.argwhere(~close(right.numpy(), seen.numpy(), leeway))
        if len(places) and (path or right.numpy().size > 6):
            place = tuple(places[0].tolist())
            ours = display.numbers(right.numpy()[place])
            if isinstance(leeway, Array):
                ours = display.choices(leeway.numpy()[place])
            return {f"at {path}{list(place) or ''}": f"expected {ours}, yours {display.numbers(seen.numpy()[place])}"}
    elif isinstance(right, Parts) and isinstance(seen, Parts) and (pairs := paired(right, seen)):
        names = entries(right) | entries(seen) if right.kind == "dict" else range(len(pairs))
        for name, (first, second) in zip(names, pairs, strict=True):
            if not agree(first, second, leeway):
                return first_difference(first, second, leeway, f"{path}[{printable(repr(name), 60)}]")
    elif path:
        return {f"at {path}": f"expected {display.described(right)}, yours {display.described(seen)}"}
    return {}
