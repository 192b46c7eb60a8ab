"""Sets the calls that an example made of a student's holes beside those that it made of the reference's."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

import msgspec
import numpy as np

from grader.formats.homework import RETURNED, Example, RecordedCall
from grader.formats.protocol import HoleCall
from grader.judge.homework.walking import Visit
from grader.judge.rules.agreement import ABSOLUTE, RELATIVE, agree
from grader.judge.worker import Outcome
from grader.values import Array, Parts, Sample, Value, aspect

RAISED = "raised"  # the key under which a call's exception is recorded
SIDE_CONDITIONS = ("gradient", "before")  # a `before` is sent only of something that should not have changed


@dataclass
class ExampleRun:
    """One run of an example."""

    calls: list[HoleCall] = field(default_factory=list)
    outcome: Outcome | None = None  # None if an earlier run lost the worker


@dataclass
class Miss:
    """A call that did not go as the reference's did."""

    example: Example
    visit: Visit
    run: int
    index: int
    hole: str
    recorded: RecordedCall
    call: HoleCall | None  # None if the example did not get this far
    outcome: Outcome | None
    wrong: list[str]  # keys of the call's observation
    inner: set[str]  # the holes that it called
    earlier: set[str]  # those that went wrong before it in the run

    @property
    def is_side_condition(self) -> bool:
        return bool(self.wrong) and all(map(_is_side_condition, self.wrong))


def _is_side_condition(key: str) -> bool:
    """A method's own attributes are its values."""
    return aspect(key) in SIDE_CONDITIONS and not key.startswith("before: self.")


def misses(example: Example, records: list[list[RecordedCall]], runs: list[ExampleRun], visit: Visit) -> Iterator[Miss]:
    culprits: set[str] = set()  # of the last run that the worker came to
    for number, (recorded_calls, run) in enumerate(zip(records, runs, strict=True)):
        miss = partial(Miss, example, visit, number, outcome=run.outcome)
        earlier = culprits if run.outcome is None else set[str]()
        made = _calls_in_step(recorded_calls, run.calls)
        for index, (recorded, call) in enumerate(zip(recorded_calls, made, strict=False)):
            if wrong := wrong_keys(recorded, call, example.tolerance):
                inner = set(recorded.inner if recorded.is_return else call.inner)
                yield miss(index, recorded.hole, recorded, call, wrong=wrong, inner=inner, earlier=earlier)
                earlier = earlier | {recorded.hole}
        for index, recorded in list(enumerate(recorded_calls))[len(made) :]:
            if not earlier and made and run.outcome and run.outcome.raised:  # it could not use what the last one gave
                last = recorded_calls[index - 1].hole
                yield miss(index, last, recorded, None, wrong=[], inner=set(), earlier=set())
                earlier = {last}
            yield miss(index, recorded.hole, recorded, None, wrong=[], inner=set(recorded.inner), earlier=earlier)
            earlier = earlier or {recorded.hole}
        culprits = earlier


def _calls_in_step(recorded: list[RecordedCall], calls: list[HoleCall]) -> list[HoleCall]:
    """As far as they are of the same holes as the reference's."""
    pairs = zip(recorded, calls, strict=False)
    alike = takewhile(lambda pair: pair[1].hole == (RETURNED if pair[0].is_return else pair[0].hole), pairs)
    return [call for _, call in alike]


def wrong_keys(recorded: RecordedCall, call: HoleCall, tolerance: float) -> list[str]:
    if call.raised or RAISED in recorded.expected:
        return [] if recorded.expected.get(RAISED) == (call.raised and call.raised.kind) else [RAISED]
    wrong = [key for key, right in recorded.expected.items() if not matches(right, call.seen.get(key), tolerance)]
    for key, before in call.seen.items():
        after = key.replace("before", "afterwards", 1)
        if aspect(key) == "before" and after not in recorded.expected and not matches(before, call.seen.get(after)):
            wrong.append(key)
    return wrong


def matches(right: Value, seen: Value | None, tolerance: float = 0.0) -> bool:
    """A list will do for an array, since a master may not say which it wants. Neither will do for a tensor."""
    if right == seen:
        return True
    if isinstance(right, Sample) and isinstance(seen, Sample):
        return agree(right, _snapped(seen, right))
    if isinstance(right, Array) and isinstance(seen, Array) and right.shape:
        return (right.kind == "tensor") == (seen.kind == "tensor") and agree(_of_any_kind(right), seen, tolerance)
    return agree(_of_any_kind(right), seen, tolerance)


def _of_any_kind(value: Value) -> Value:
    if isinstance(value, Parts):
        default = value.default and _of_any_kind(value.default)
        return msgspec.structs.replace(value, items=list(map(_of_any_kind, value.items)), default=default)
    return msgspec.structs.replace(value, kind="any") if isinstance(value, Array) else value


def _snapped(seen: Sample, right: Sample) -> Sample:
    """Draws from a few fixed values must not differ by their rounding."""
    ours, theirs = right.quantiles.numpy(), seen.quantiles.numpy()
    if theirs.shape != ours.shape or not np.isfinite(theirs).all():
        return seen
    nearest = ours[np.searchsorted((ours[:-1] + ours[1:]) / 2, theirs)]
    return Sample(seen.count, Array.of(np.where(np.isclose(theirs, nearest, RELATIVE, ABSOLUTE), nearest, theirs)))
