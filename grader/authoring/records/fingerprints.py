"""Records how a known mistake differs from the reference, so that the judge can know it again."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from grader.authoring.tasks.rule import WrongAnswer
from grader.formats.records import Fingerprint, Record, Suite, pack
from grader.judge.rules.agreement import agree
from grader.judge.rules.naming import UNSTEADY, is_among
from grader.judge.rules.probed_answer import REPEATED_CASES
from grader.values import MISSING, SIDE_CONDITIONS, Array, Observation, Sample, aspect
from grader.worker.plain import UNSENT

MOST_NUMBERS = 500  # that are kept of one mistake in one case
DRAWN_CASES = 6  # in which the outcomes of a mistake that draws at random are listed
MOST_DRAWS, DRAWS_WITH_NOTHING_NEW = 150, 15  # in each of those
Observe = Callable[[Record], Observation]  # of the mistake, which draws afresh each time
Attempt = Callable[[Record], Observation | None]  # the same, with None where it raises


def fingerprint(mistake: WrongAnswer, suite: Suite, observe: Observe) -> Fingerprint:
    def attempt(record: Record) -> Observation | None:
        try:
            return observe(record)
        except Exception:
            return None

    seen = map(attempt, suite.records)
    differences = [each and _differences(record, each) for record, each in zip(suite.records, seen, strict=True)]
    wrong = [number for number, each in enumerate(differences) if each]
    for number in [] if suite.is_random else wrong[:REPEATED_CASES] * 2:
        again, first = attempt(suite.records[number]), differences[number] or {}
        if again and not all(agree(value, again.get(key, MISSING)) for key, value in first.items()):
            return _of_unsteady(mistake, {each: suite.records[each] for each in wrong}, attempt)
    # Where one spelling of a slip gives a wrong shape, another raises. Its wrong numbers are the evidence.
    misshapen = [_is_misshapen(record, each) for record, each in zip(suite.records, differences, strict=True)]
    if any(each and "result" in each and not odd for each, odd in zip(differences, misshapen, strict=True)):
        differences = [None if odd else each for each, odd in zip(differences, misshapen, strict=True)]
    return Fingerprint(mistake.id, mistake.message, pack(differences), mistake.raises)


def _of_unsteady(mistake: WrongAnswer, wrong: dict[int, Record], attempt: Attempt) -> Fingerprint:
    """If it has too many outcomes to list, nothing tells it from any other answer that varies."""

    def size(number: int) -> int:
        return _numbers_in(wrong[number].given)

    smallest = [] if mistake.id == UNSTEADY.id else sorted(wrong, key=size)[:DRAWN_CASES]
    outcomes = {number: found for number in smallest if (found := _outcomes(wrong[number], attempt))}
    id, sentence = (mistake.id, mistake.message) if outcomes else UNSTEADY
    return Fingerprint(id, sentence, pack([]), unsteady=True, packed_outcomes=pack(outcomes))


def _outcomes(record: Record, attempt: Attempt) -> list[Observation]:
    """Its values, drawn until nothing new comes. There are none if that does not happen."""
    found: list[Observation] = []
    newest = 0
    for repeat in range(MOST_DRAWS):
        seen = attempt(record)
        if seen is None:
            break
        if not found or not is_among(seen, found):
            found.append({key: seen.get(key, MISSING) for key in record.expected if aspect(key) not in SIDE_CONDITIONS})
            newest = repeat
        elif repeat - newest == DRAWS_WITH_NOTHING_NEW:
            return found
    return []


def without_large_cases(mistake: Fingerprint) -> Fingerprint:
    """They would be most of a bundle, and the small ones tell the mistake from the others."""
    small = [None if each and _numbers_in(each) > MOST_NUMBERS else each for each in mistake.seen]
    return replace(mistake, packed=pack(small)) if any(small) and not mistake.raises else mistake


def _numbers_in(differences: Observation) -> int:
    return sum(math.prod(value.shape) for value in differences.values() if isinstance(value, Array))


def _differences(record: Record, seen: Observation) -> Observation:
    """What lies within the tolerance is kept too, since a student's spelling of the mistake may lie just outside."""
    differences = {}
    for key, right in record.expected.items():
        value, leeway = seen.get(key, MISSING), record.leeways.get(key)
        if isinstance(value, Sample) or not agree(right, value, leeway if isinstance(leeway, Array) else 0):
            differences[key] = value
    return differences


def _is_misshapen(record: Record, differences: Observation | None) -> bool:
    ours, theirs = record.expected.get("result"), (differences or {}).get("result")
    if isinstance(theirs, str):
        return theirs.startswith(UNSENT)
    return isinstance(ours, Array) and isinstance(theirs, Array) and ours.shape != theirs.shape
