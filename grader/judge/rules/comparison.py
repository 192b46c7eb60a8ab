"""Sets what the probe saw in one case beside the record of that case."""

from collections.abc import Iterator
from typing import NamedTuple

from grader.formats.records import Record, Suite
from grader.judge.rules.agreement import agree
from grader.judge.worker import Outcome
from grader.values import Argument, Container, Data, Fields, Held, Lookup, Observation, Value, contents, covers, split
from grader.worker.arguments import build

UNCHANGED, CHANGED = "unchanged", "changed"


class Compared(NamedTuple):
    number: int  # of the case in its suite, from 0
    record: Record
    outcome: Outcome
    seen: Observation | None  # None if the probe did not finish
    wrong: list[str]  # the keys of the record that it does not agree with

    def wrong_in(self, aspects: tuple[str, ...]) -> list[str]:
        return [key for key in self.wrong if covers(aspects, key)]


def compare(suite: Suite, number: int, outcome: Outcome) -> Compared:
    record = suite.records[number]
    if outcome.observation is None:
        return Compared(number, record, outcome, None, [])
    seen = settle(outcome.observation, record, suite.returns, suite.watched)
    wrong = [
        key for key, right in record.expected.items() if not agree(right, seen.get(key), record.leeways.get(key, 0))
    ]
    return Compared(number, record, outcome, seen, wrong)


def settle(observation: Observation, record: Record, returns: list[str], watched: bool) -> Observation:
    """Add what the judge works out for itself: the result's parts, and which arguments were left untouched."""
    seen = dict(observation)
    if returns and "result" in seen:
        parts = [seen["result"]] if len(returns) == 1 else split(seen["result"]) or []
        if len(parts) == len(returns):
            seen |= {f"result: {name}": part for name, part in zip(returns, parts, strict=True)}
    held = seen.get("untouched")
    for path, before in given(record).items():
        if isinstance(held, Held) and path in held.contents:
            is_same = held.contents[path] == contents(before) and path not in held.switched
            seen[f"untouched: {path}"] = UNCHANGED if is_same else CHANGED
        elif watched:
            seen.pop(f"untouched: {path}", None)  # the worker's word is no evidence
    return seen


def given(record: Record) -> dict[str, Value]:
    """What the arguments held before the call, by path."""
    return dict(pair for name, argument in record.case.items() for pair in _numbers_in(name, argument)) | record.before


def _numbers_in(path: str, argument: Argument) -> Iterator[tuple[str, Value]]:
    if isinstance(argument, Data):
        yield path, argument.array
    elif isinstance(argument, Lookup):
        yield f"{path}.table", argument.table
    elif isinstance(argument, Fields):
        for name, field in argument.fields.items():
            yield from _numbers_in(f"{path}.{name}", field)
    elif isinstance(argument, Container) and argument.has_tensors:
        places = map(build, argument.keys) if argument.keys else range(len(argument.items))
        for place, item in zip(places, argument.items, strict=True):
            yield from _numbers_in(f"{path}[{place!r}]", item)
