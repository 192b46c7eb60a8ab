"""A tape laid out for reading, and the report that the checks write."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from grader.diagnosis.calls import NetworkCall, NetworkCalls
from grader.diagnosis.graph import Graph, floats
from grader.diagnosis.steps import Floats, Ints, Steps
from grader.formats.diagnosis import Aspect, Diagnosis, Fault
from grader.formats.programs import Cell
from grader.formats.tape import NOWHERE, Backward, Node, Produced, Tape
from grader.parts.mistakes import Mistake
from grader.taped_source import REWARD, Source
from grader.text import one_line

_ROWS_SHOWN = 3
_WITNESSES = 200
_SAME_NUMBER = 1.5e-6


class Notes:
    def __init__(self, tape: Tape, cells: Mapping[str, Cell]) -> None:
        self.diagnosis = Diagnosis()
        self._tape, self._cells = tape, cells

    def fault(
        self, aspect: Aspect, mistake: Mistake, place: int, detail: str = "", rows: Mapping[str, Floats] | None = None
    ) -> None:
        """A mistake is told once, however many networks have it."""
        self.checked(aspect)
        if self.has(mistake):
            return
        fault = Fault(mistake.id, mistake.sentence, aspect, detail=detail, rows=_first_rows(rows or {}))
        if place != NOWHERE:
            label, fault.line = self._tape.places[place]
            cell = self._cells.get(label, Cell(label, None, ""))
            fault.file, fault.cell = cell.path, cell.number
            fault.code = one_line("".join(cell.source.split("\n")[fault.line - 1 : fault.line]).strip(), 200)
        self.diagnosis.findings.append(fault)

    def withdraw(self, *mistakes: Mistake) -> None:
        ids = {mistake.id for mistake in mistakes}
        self.diagnosis.findings = [fault for fault in self.diagnosis.findings if fault.mistake not in ids]

    def has(self, *mistakes: Mistake) -> bool:
        return any(fault.mistake == mistake.id for fault in self.diagnosis.findings for mistake in mistakes)

    def checked(self, *aspects: Aspect) -> None:
        self.diagnosis.checked += [aspect for aspect in aspects if aspect not in self.diagnosis.checked]

    def choice(self, text: str) -> None:
        if text not in self.diagnosis.choices:
            self.diagnosis.choices.append(text)

    def setting(self, name: str, value: float | int | str) -> None:
        self.diagnosis.settings[name] = float(f"{value:.4g}") if isinstance(value, float) else value

    def unread(self, reason: str) -> None:
        if reason not in self.diagnosis.unread:
            self.diagnosis.unread.append(reason)

    def warn(self, text: str) -> None:
        if text not in self.diagnosis.warnings:
            self.diagnosis.warnings.append(text)

    def in_words(self, place: int) -> str:
        """As in " (train.py, line 7)"."""
        return "" if place == NOWHERE else " ({}, line {})".format(*self._tape.places[place])


def _first_rows(columns: Mapping[str, Floats]) -> dict[str, list[float]]:
    known = {name: column for name, column in columns.items() if np.isfinite(column).any()}
    if not known:
        return {}
    table = np.column_stack(list(known.values()))
    distinct = list(dict.fromkeys(map(tuple, table[np.isfinite(table).all(axis=1)].round(4).tolist())))
    return {name: [row[index] for row in distinct[:_ROWS_SHOWN]] for index, name in enumerate(known) if distinct}


class TapedRun:
    """All that is known of one run."""

    def __init__(self, tape: Tape, cells: Mapping[str, Cell], report: Notes) -> None:
        self.tape, self.report, self.world = tape, report, tape.worlds[0]
        self.steps, self.graph = Steps(tape), Graph(tape)
        self.source = Source(tape, {label: cell.source for label, cell in cells.items()})
        self.calls = NetworkCalls(tape, self.graph, self.steps)
        self.backward_time = np.array([backward.time for backward in tape.backwards], np.int64)
        # A burst is a run of backward passes with no step of a world between them.
        steps_before = np.searchsorted(self.steps.time, self.backward_time)
        self.burst_time = self.backward_time[np.searchsorted(steps_before, steps_before)]  # for each pass
        self.applied_to: dict[int, set[int]] = defaultdict(set)  # by pass, the weights that its gradient moved
        for step in tape.optimiser_steps:
            for weight, backwards in step.applied.items():
                for backward in backwards:
                    self.applied_to[backward].add(weight)
        self._ascending = {
            each for step in tape.optimiser_steps if step.ascends for held in step.applied.values() for each in held
        }
        self.optimised = _optimised(tape)
        self.stepped = {weight for step in tape.optimiser_steps for weight in step.moved}
        self.has_own_rewards = False  # they stand in for the environment's in `steps`

    @cached_property
    def passes(self) -> list[tuple[int, Backward]]:
        """The backward passes that were looked into, with their numbers. Each is turned into one of a loss to lower."""
        looked_into = [(number, backward) for number, backward in enumerate(self.tape.backwards) if backward.gradients]
        for number, backward in looked_into:
            if number in self._ascending and not backward.is_turned:
                backward.is_turned = True
                backward.gradients = {node: _negated(data) for node, data in backward.gradients.items()}
                for bend in backward.bends.values():
                    bend.data = _negated(bend.data)
        return looked_into

    def calls_in(self, backward: Backward) -> list[NetworkCall]:
        """Those that this pass gives a gradient."""
        reached = (node for node in sorted(backward.bends) if node in self.calls.by_node)
        calls = (self.calls.by_node[node] for node, _ in self.graph.with_gradient(backward, reached))
        return [call for call in calls if not call.is_part]

    def has_stepped(self, weights: frozenset[int], after: int, before: int) -> bool:
        """Whether an optimiser moved any of the weights between these two backward passes."""
        start, end = self.backward_time[[after, before]]
        return any(start < step.time < end and not weights.isdisjoint(step.moved) for step in self.tape.optimiser_steps)

    def step_place(self, steps: Ints) -> int:
        """The line that takes most of these steps."""
        places, counts = np.unique(self.steps.place[steps[steps >= 0]], return_counts=True)
        return int(places[counts.argmax()]) if len(places) else NOWHERE

    def storing_place(self, steps: Ints, position: int = REWARD) -> int:
        """The line that stores what these steps return at this position or, failing that, the one that takes them."""
        step_place = self.step_place(steps)
        stored = self.source.storing(step_place, position)
        return step_place if stored == NOWHERE else stored

    def building_place(self, time: int) -> int:
        """The line that built the first optimiser to step after this time."""
        step = next((each for each in self.tape.optimiser_steps if each.time > time), self.tape.optimiser_steps[0])
        return step.place if step.built_at == NOWHERE else step.built_at

    def first_made(self, *candidates: Floats) -> int:
        """The line that first produced the numbers of one of the candidates, which are tried in order.

        A line must hold clearly more of them than of decoys that lie just beside them.
        """
        for values in candidates:
            distinct = np.unique(values[np.isfinite(values)])
            witnesses = distinct[:: 1 + len(distinct) // _WITNESSES]
            holders = {}
            for place, (numbers, times) in self._numbers_by_place.items():
                found = _find(witnesses, numbers)
                by_chance = (
                    np.mean([len(_find(witnesses + step * 1e-4, numbers)) for step in (-2, -1, 1, 2)]) if found else 0
                )
                if found and len(found) >= min(len(witnesses), 5) + 4 * by_chance:
                    holders[place] = {witness: times[position] for witness, position in found.items()}
            most = max(map(len, holders.values()), default=0)
            if holders := {place: times for place, times in holders.items() if len(times) >= most / 12}:
                return min(holders, key=lambda place: _lateness(holders[place], list(holders.values())))
        return NOWHERE

    def has_made(self, values: Floats) -> bool:
        """Whether one line produced nearly all of these numbers."""
        return any(len(_find(values, numbers)) >= 0.9 * len(values) for numbers, _ in self._numbers_by_place.values())

    @cached_property
    def _numbers_by_place(self) -> dict[int, tuple[Floats, Floats]]:
        """In order of size, each with the time at which that place first made it."""
        made: dict[int, list[Produced | Node]] = defaultdict(list)
        computed = [node for node in self.tape.nodes if node.op != "given"]
        everything: list[Produced | Node] = [*self.tape.produced, *computed]
        for each in sorted(everything, key=lambda each: each.time):
            made[each.place].append(each)
        by_place, stepping = {}, set(self.steps.place.tolist())  # a reward is never at fault where it is given
        for place, items in made.items():
            numbers = floats(b"".join(each.data for each in items))
            times = np.repeat([each.time for each in items], [len(each.data) // 4 for each in items])
            distinct, first = np.unique(numbers, return_index=True)
            if place != NOWHERE and place not in stepping and len(distinct):
                by_place[place] = distinct, times[first].astype(np.float64)
        return by_place


def _optimised(tape: Tape) -> set[int]:
    """The weights that optimisers hold. One that trains some may also hold a copy of them, which no loss reaches."""
    trained = {weight for step in tape.optimiser_steps for weight, passes in step.applied.items() if passes}
    optimised = set(trained)
    for held in {frozenset(step.applied) for step in tape.optimiser_steps}:
        originals = [tape.weights[weight] for weight in held & trained]
        optimised |= {weight for weight in held if tape.weights[weight] not in originals}
    return optimised


def _negated(data: bytes) -> bytes:
    return (-np.frombuffer(data, np.float32)).tobytes()


def _find(witnesses: Floats, numbers: Floats) -> dict[int, int]:
    """For each witness that is among the sorted numbers, its position there."""
    margin = _SAME_NUMBER * (1 + np.abs(witnesses))
    position = np.minimum(np.searchsorted(numbers, witnesses - margin), len(numbers) - 1)
    return {
        int(index): int(position[index]) for index in np.flatnonzero(np.abs(numbers[position] - witnesses) <= margin)
    }


def _lateness(times: dict[int, float], rivals: list[dict[int, float]]) -> tuple[int, float]:
    """How many rivals made most of the witnesses that they share with it before it did, and then when it began."""

    def is_earlier(rival: dict[int, float]) -> bool:
        shared = times.keys() & rival.keys()
        return sum(rival[each] < times[each] for each in shared) > len(shared) / 2

    return sum(map(is_earlier, rivals)), float(np.median(list(times.values())))
