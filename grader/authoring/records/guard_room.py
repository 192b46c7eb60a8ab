"""Measures how far a guard can move a rule's values in each case. An answer that stays that close passes with a note.

Nearly everywhere the room is next to nothing. It is wide only in a case that divides by a tiny number, or the like.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from grader.authoring.records.guards import Form, Place, added_anywhere, places_in
from grader.authoring.records.tolerances import distance, largest_in
from grader.formats.records import Fingerprint, Record
from grader.judge.rules.agreement import ABSOLUTE, agree
from grader.values import Observation

SIZES = (1e-5, 1e-6, 1e-8, 1e-10, 1e-12)
SLIGHT = 1e-3  # a constant is a guard only if it moves the values of most cases by less than this share of them
MARGIN = 1.1  # for a guard that stands in a slightly different place

Answer = Callable[..., Any]
Observe = Callable[[Answer, Record], Observation]
Room = dict[str, float]  # by key of a record's `expected`


class _Guarded(NamedTuple):
    answer: Answer
    form: Form


class _Spelling(NamedTuple):
    """One right answer, with guards that it may have all at once."""

    plain: Answer
    guarded: list[list[_Guarded]]  # for each place, the answer with each form of guard there


class GuardRoom:
    def __init__(self, answers: Sequence[Answer], public: list[Record], observe: Observe) -> None:
        """`answers` are right. The public cases decide how large a constant may be in each place of them."""
        self._observe = observe
        self._spellings: list[_Spelling] = []
        for answer in answers:
            if places := list(places_in(answer)):
                plain = [(record, self._attempt(answer, record)) for record in public]
                for is_operand in (True, False):  # apart, or one number would be guarded twice
                    guarded = [list(self._slight(each, plain)) for each in places if each.is_operand == is_operand]
                    if any(guarded):
                        self._spellings.append(_Spelling(answer, guarded))

    def of(self, record: Record) -> Room:
        room: Room = defaultdict(float)
        for spelling in self._spellings:
            plain = self._attempt(spelling.plain, record)
            places = [[self._room(each, record, plain) for each in forms] for forms in spelling.guarded]
            for key in record.expected:
                together = sum(max((moves.get(key, 0) for moves in forms), default=0) for forms in places)
                room[key] = max(room[key], MARGIN * together)
        return {key: each for key, each in room.items() if each > ABSOLUTE / 10}

    def _slight(self, place: Place, plain: list[tuple[Record, Observation]]) -> Iterator[_Guarded]:
        """The answer with each form of guard in this place, as large as it can be and still be a guard."""
        for form in place.forms:
            for size in SIZES:
                answer = place.guarded(form, size)
                if 2 * sum(self._is_slight(answer, record, seen) for record, seen in plain) > len(plain):
                    yield _Guarded(answer, form)
                    break

    def _is_slight(self, answer: Answer, record: Record, plain: Observation) -> bool:
        moves = self._moves(answer, record, plain)
        return all(moved <= ABSOLUTE + SLIGHT * largest_in(plain[key]) for key, moved in moves.items())

    def _room(self, guarded: _Guarded, record: Record, plain: Observation) -> Room:
        moves = self._moves(guarded.answer, record, plain)
        if guarded.form is not added_anywhere:
            return moves
        # If a guard on a large number changes much, it has tipped something like `int(x / n)`, and that is a mistake.
        return {key: moved for key, moved in moves.items() if moved <= SLIGHT * max(1, largest_in(plain[key]))}

    def _moves(self, answer: Answer, record: Record, plain: Observation) -> Room:
        seen = self._attempt(answer, record)
        moves = {key: distance(plain[key], seen.get(key)) for key in record.expected if key in plain}
        return {key: moved for key, moved in moves.items() if math.isfinite(moved)}

    def _attempt(self, answer: Answer, record: Record) -> Observation:
        try:
            return self._observe(answer, record)
        except Exception:  # such as a guard on a number that must stay whole
            return {}


def exact_strata(records: list[Record], strata: list[str], mistakes: list[Fingerprint]) -> set[str]:
    """Those that get no room, so that no known mistake passes for a guard. Each is where one is furthest off."""
    exact: set[str] = set()
    for mistake in mistakes:
        if mistake.unsteady or None in mistake.seen:
            continue
        gaps: dict[str, float] = defaultdict(float)
        for record, stratum, differences in zip(records, strata, mistake.seen, strict=True):
            for key, value in (differences or {}).items():
                right = record.expected[key]
                if agree(right, value, record.leeways.get(key, 0)):
                    continue
                is_caught = stratum in exact or not agree(right, value, record.with_guards(key))
                gaps[stratum] += math.inf if is_caught else distance(right, value)
        if gaps and math.inf not in gaps.values():
            exact.add(max(gaps, key=gaps.__getitem__))
    return exact
