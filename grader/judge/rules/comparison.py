"""Sets what the probe saw in one case beside the record of that case."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from grader.formats.records import Record, Suite
from grader.judge.rules.agreement import agree
from grader.judge.worker import Outcome
from grader.values import Held, Observation, covers, split

UNCHANGED, CHANGED = "unchanged", "changed"


class Compared(NamedTuple):
    number: int  # of the case in its suite, from 0
    record: Record
    outcome: Outcome
    seen: Observation | None  # None if the probe did not finish
    wrong: list[str]  # the keys of the record that it does not agree with
    guarded: Sequence[str] = ()  # those that it agrees with only if a guard is allowed for

    def wrong_in(self, aspects: tuple[str, ...]) -> list[str]:
        return [key for key in self.wrong if covers(aspects, key)] if self.wrong else []


def compare(suite: Suite, number: int, outcome: Outcome) -> Compared:
    record = suite.records[number]
    if outcome.observation is None:
        return Compared(number, record, outcome, None, [])
    seen = settle(outcome.observation, record, suite.returns, suite.watched)
    wrong, guarded = [], []
    for key, right in record.expected.items():
        value = seen.get(key)
        if right == value or agree(right, value, record.leeways.get(key, 0)):
            continue
        if key in record.guard_room and agree(right, value, record.with_guards(key)):
            guarded.append(key)
        else:
            wrong.append(key)
    return Compared(number, record, outcome, seen, wrong, guarded)


def settle(observation: Observation, record: Record, returns: Sequence[str], watched: bool) -> Observation:
    """Add what the judge works out for itself: the result's parts, and which arguments were left untouched."""
    seen = dict(observation)
    if returns and "result" in seen:
        parts = [seen["result"]] if len(returns) == 1 else split(seen["result"]) or []
        if len(parts) == len(returns):
            seen |= {f"result: {name}": part for name, part in zip(returns, parts, strict=True)}
    held = seen.get("untouched")
    if held == record.untouched:  # nearly always, and it takes one comparison
        seen.update(_all_unchanged(*record.untouched.contents))
        return seen
    now, switched = (held.contents, held.switched) if isinstance(held, Held) else ({}, [])
    for path, before in record.untouched.contents.items():
        if path in now:
            seen[f"untouched: {path}"] = UNCHANGED if now[path] == before and path not in switched else CHANGED
        elif watched:
            seen.pop(f"untouched: {path}", None)  # the worker's word is no evidence
    return seen


@cache
def _all_unchanged(*paths: str) -> Observation:
    return {f"untouched: {path}": UNCHANGED for path in paths}
