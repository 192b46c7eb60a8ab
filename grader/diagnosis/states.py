"""Tells which state each row of a network's input is.

Usually the row is an observation, bit for bit. A program that scales its observations shows how when it acts, since
what it acts on is the state that it is in. One that has not acted yet shows it by the range of its inputs.
"""

import bisect
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grader.diagnosis.steps import NONE, Floats, Ints, Steps
from grader.formats.tape import Tape

EMPTY = -2  # a row of zeros, as in a slot that was never filled
_PAIRS = 12  # from which the scaling at one time is worked out
_EXACT, _CLOSE, _ALIKE = 2e-4, 0.03, 0.2  # as shares of an observation's spread
_RECENT = 40  # states among which a lone row is looked for

Pair = tuple[int, NDArray[np.float32], int]  # a time, a row, and its state


class Input(NamedTuple):
    time: int
    rows: NDArray[np.float32]


class States:
    def __init__(self, tape: Tape, steps: Steps, inputs: list[Input]) -> None:
        """`inputs` are in the order of their times."""
        self._known: dict[bytes, int] = {}
        for time, state, data in tape.observations:
            if inputs and time <= inputs[-1].time:  # a form that two states share names neither
                self._known[data] = state if self._known.get(data, state) == state else NONE
        self._observed = set(self._known)
        self._size = tape.worlds[0].observation_size
        self._may_be_joined = not tape.worlds[0].has_numbered_states
        forms = {state: (time, data) for time, state, data in tape.observations if len(data) == 4 * self._size}
        self._ids = np.array(list(forms))
        self._born = np.array([time for time, _ in forms.values()])
        self._forms = np.frombuffer(b"".join(data for _, data in forms.values()), np.float32).reshape(-1, self._size)
        self._position = {state: position for position, state in enumerate(forms)}
        self._spread = self._forms.std(axis=0) + 1e-9
        self._pairs: list[Pair] = []
        self._unknown = [each for each in inputs if each.rows.any() and (self._look_up(each.rows) == NONE).all()]
        self.are_scaled = len(self._unknown) > min(8, len(inputs) / 2)
        if self.are_scaled:
            self._learn_from_acting(tape, steps)
            self._learn_those_not_acted_on(inputs)

    def _look_up(self, rows: NDArray[np.float32]) -> Ints:
        """A wide row may hold an observation beside other numbers. Of several that are stacked, it is the latest."""
        data, width = rows.tobytes(), 4 * rows.shape[1]
        states = np.array([self._known.get(data[at : at + width], NONE) for at in range(0, len(data), width)], np.int64)
        spare = rows.shape[1] - self._size
        if spare > 0 and self._may_be_joined and (states == NONE).all():
            starts = {*range(0, spare, self._size), spare}
            return np.asarray(np.max([self._look_up(rows[:, at : at + self._size]) for at in starts], axis=0))
        return states

    def is_as_observed(self, given: Input) -> bool:
        return any(row.tobytes() in self._observed for row in given.rows[:8])

    def of(self, given: Input) -> Ints:
        states = self._look_up(given.rows)
        missing = (states == NONE) & given.rows.any(axis=1)
        if self.are_scaled and missing.any() and given.rows.shape[1] == self._size:
            states[missing] = self._unscaled(given.rows[missing].astype(np.float64), given.time)
        is_zero = ~given.rows.any(axis=1)
        if is_zero.any() and given.rows[is_zero][0].tobytes() not in self._observed:
            states[is_zero] = EMPTY
        return states

    def _learn_from_acting(self, tape: Tape, steps: Steps) -> None:
        """A row that is new just after a state was observed is probably that state, if their likeness bears it out."""
        arrivals: dict[int, list[Input]] = defaultdict(list)  # by how many states had been observed
        seen: set[bytes] = set()
        for given in self._unknown:
            if len(given.rows) <= len(tape.worlds) and given.rows.tobytes() not in seen:
                seen.add(given.rows.tobytes())
                arrivals[int(np.searchsorted(self._born, given.time, side="right"))].append(given)
        pairs = []
        for given in (each[0] for each in arrivals.values() if len(each) == 1):
            stepped = int(np.searchsorted(steps.time, given.time)) + np.arange(len(given.rows))
            states = steps.state[np.minimum(stepped, steps.count)].tolist()
            if all(state in self._position and self._born[self._position[state]] <= given.time for state in states):
                pairs += [(given.time, row, state) for row, state in zip(given.rows, states, strict=True)]
        pairs = self._borne_out(pairs)
        self._pairs = [pair for pair in pairs if len(pair[1]) == self._size]
        self._known |= {row.tobytes(): state for _, row, state in pairs}

    def _learn_those_not_acted_on(self, inputs: list[Input]) -> None:
        """A running scale gives such a state, as an episode's last, nearly the scale of those just around it."""
        acted = {state for _, _, state in self._pairs}
        others = [position for state, position in self._position.items() if state not in acted]
        alike = [each.rows for each in inputs if each.rows.shape[1] == self._size]
        if len(self._pairs) < max(_PAIRS, 4 * len(others)):
            return
        unknown = {row.tobytes() for rows in alike for row in rows[self._look_up(rows) == NONE]}
        if not 1 < len(unknown) <= len(others):  # with more, it scales a state anew each time that it uses it
            return
        rows = np.frombuffer(b"".join(sorted(unknown)), np.float32).reshape(-1, self._size)
        for position in others:
            guess = self._by_the_scale_at(rows.astype(np.float64), int(self._born[position]), ahead=_PAIRS // 2)
            gaps = (np.abs(guess - self._forms[position]) / self._spread).max(axis=1)
            nearest, second = np.argsort(gaps)[:2]
            if gaps[nearest] < min(2 * _CLOSE, gaps[second] / 3):
                self._known.setdefault(rows[nearest].tobytes(), int(self._ids[position]))

    def _by_the_scale_at(self, rows: Floats, time: int, ahead: int = 0) -> Floats:
        """The observations that the rows stand for, by the pairs just before this time and `ahead` after it."""
        end = max(_PAIRS, bisect.bisect(self._pairs, time, key=lambda pair: pair[0]) + ahead)
        pairs = self._pairs[:end][-_PAIRS:]
        forms = self._forms[[self._position[state] for _, _, state in pairs]]
        return _mapped(rows, np.array([row for _, row, _ in pairs], np.float64), forms)

    def _borne_out(self, pairs: list[Pair]) -> list[Pair]:
        pairs = [pair for pair in pairs if len(pair[1]) == len(pairs[0][1])]
        if len(pairs) < 6:
            return []
        rows = np.array([row for _, row, _ in pairs], np.float64)
        forms = self._forms[[self._position[state] for _, _, state in pairs]]
        if rows.shape[1] != self._size:  # features: each observed number should show in some straight line of them
            columns = np.column_stack([rows, np.ones(len(rows))])
            gaps = np.abs(columns @ np.linalg.lstsq(columns, forms, rcond=None)[0] - forms) / self._spread
            return pairs if len(pairs) > 3 * columns.shape[1] and np.median(gaps, axis=0).min() < _ALIKE else []
        better = np.ones(len(rows), bool)
        for _ in range(3):
            gaps = (np.abs(_mapped(rows, rows[better], forms[better]) - forms) / self._spread).max(axis=1)
            better = gaps <= np.median(gaps)
        if np.median(gaps) < _EXACT:
            return [pair for pair, gap in zip(pairs, gaps, strict=True) if gap < _EXACT]
        return pairs if np.median(gaps) < 2 * _ALIKE else []  # a scale that changes as the program runs

    def _unscaled(self, rows: Floats, time: int) -> Ints:
        """Undo the scaling, find the nearest states, and keep them if one scaling maps them all to the rows."""
        seen = int(np.searchsorted(self._born, time, side="right"))
        guess = self._first_guess(rows, time)
        if guess is None or not seen:
            return np.full(len(rows), NONE)
        if len(rows) < 6:
            for first in (max(0, seen - _RECENT), 0):
                nearest, gaps = self._nearest(guess, first, seen)
                if (is_found := gaps < (_CLOSE if first or seen <= _RECENT else _EXACT)).all():
                    break
            return np.where(is_found, self._ids[nearest], NONE)
        for _ in range(6):
            nearest, gaps = self._nearest(guess, 0, seen)
            if gaps.max() < _EXACT:
                break
            better = gaps <= np.median(gaps)
            guess = _mapped(rows, rows[better], self._forms[nearest[better]])
        if (gaps < _EXACT).sum() < max(5, 0.7 * len(rows)):  # each row may have been scaled at a time of its own
            nearest, gaps = self._nearest(np.asarray(self._first_guess(rows, time)), 0, seen)
            return np.where(gaps < _EXACT, self._ids[nearest], NONE)
        return np.where(gaps < _EXACT, self._ids[nearest], NONE)

    def _first_guess(self, rows: Floats, time: int) -> Floats | None:
        if len(self._pairs) >= 4:
            return self._by_the_scale_at(rows, time)
        alike = [each.rows for each in self._unknown if each.rows.shape[1] == self._size]
        if not alike:
            return None
        return _mapped(rows, _extremes(np.concatenate(alike)), _extremes(self._forms))

    def _nearest(self, guess: Floats, first: int, end: int) -> tuple[Ints, Floats]:
        among, wanted = self._forms[first:end] / self._spread, (guess / self._spread).astype(np.float32)
        nearest = np.concatenate(
            [
                ((among**2).sum(axis=1) - 2 * part @ among.T).argmin(axis=1)
                for part in np.array_split(wanted, 1 + len(wanted) // 256)
            ]
        )
        return first + nearest, np.abs(among[nearest] - wanted).max(axis=1).astype(np.float64)


def _extremes(rows: NDArray[np.float32]) -> Floats:
    return np.array([rows.min(axis=0), rows.max(axis=0)], np.float64)


def _mapped(rows: Floats, sources: Floats, images: Floats | NDArray[np.float32]) -> Floats:
    """`rows`, by the straight line in each column that best takes `sources` to `images`."""
    centred = sources - sources.mean(axis=0)
    slope = (centred * (images - images.mean(axis=0))).sum(axis=0) / ((centred**2).sum(axis=0) + 1e-30)
    return np.asarray(images.mean(axis=0) + slope * (rows - sources.mean(axis=0)), np.float64)
