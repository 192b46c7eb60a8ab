"""Runs a master's examples on a copy of the homework, and works out whose fault each miss is.

A miss is a hole's own only if the holes that it called, and those before it in the run, are right. Otherwise the
private bundle lends the reference's version of those, and runs the example again. So one fault costs once.
"""

from dataclasses import dataclass, field

import msgspec

from grader.formats.bundle import seed_for
from grader.formats.homework import Example, RunExample
from grader.formats.programs import Effort
from grader.formats.protocol import HoleCall, Reply, RunEnded
from grader.judge.homework.comparing import ExampleRun, Miss, misses
from grader.judge.homework.copies import Copy
from grader.judge.homework.walking import Visit, Walk
from grader.judge.sitting import Sitting
from grader.judge.time_budget import HIDDEN_SLACK

Loans = frozenset[str]
_FOR_DRAWS = 3  # where a hole is random, an example has this many times the time


@dataclass
class Blame:
    own: list[Miss] = field(default_factory=list)
    waits_for: set[str] = field(default_factory=set)  # holes that are wrong, where nothing can be lent
    lent: Loans = frozenset()
    shares_blame_with: set[str] = field(default_factory=set)  # holes that it calls, and that may be the wrong ones


def seeds_of(example: Example, secret: str) -> list[int]:
    return [seed_for(secret, example.id, number) for number in range(example.runs)]


def run(sitting: Sitting, walk: Walk, request: RunExample, seconds: float) -> tuple[list[ExampleRun], Visit]:
    assert sitting.bundle.homework
    example, runs = request.example, [ExampleRun() for _ in request.seeds]
    current = iter(runs)
    running = next(current, None)

    def hear(reply: Reply) -> None:
        nonlocal running
        if isinstance(reply, RunEnded):
            running = next(current, None)
        elif isinstance(reply, HoleCall) and running:
            running.calls.append(reply)

    bare = msgspec.structs.replace(example, packed_public=b"", packed_hidden=b"", packed_slips=b"")
    seconds *= _FOR_DRAWS if request.samples and any(hole.draws for hole in sitting.bundle.homework.holes) else 1
    visit = walk.visit(example.id, msgspec.structs.replace(request, example=bare), seconds, hear)
    for each, outcome in zip(runs, visit.outcomes, strict=False):
        each.outcome = outcome
    return runs, visit


class Examples:
    """Those of one sitting."""

    def __init__(self, sitting: Sitting) -> None:
        assert sitting.bundle.homework
        self._sitting, self._homework = sitting, sitting.bundle.homework
        self._fellows = {hole: frozenset(task.holes) for task in sitting.bundle.hole_tasks for hole in task.holes}
        self._walks: dict[object, Walk] = {}
        self._misses: dict[object, list[Miss]] = {}

    def verdict(self, copy: Copy, holes: list[str], hidden: bool) -> Blame:
        lent: Loans = frozenset()
        while True:
            verdict = self._sort(copy, frozenset(holes), hidden, lent)
            is_settled = any(not miss.is_side_condition for miss in verdict.own)
            if is_settled or not verdict.waits_for:
                return Blame(verdict.own, lent=lent)
            if not all(self._homework.hole(name).solution for name in verdict.waits_for):
                return self._without_loans(copy, holes, verdict)
            lent |= verdict.waits_for

    def _without_loans(self, copy: Copy, holes: list[str], verdict: Blame) -> Blame:
        """If holes only wait for each other, the first to go wrong fails, and is told that it may not be at fault."""
        first = [miss for miss in self._misses_of(copy, frozenset(holes), False, frozenset()) if not miss.earlier]
        if first and not self._leads_to_a_fault(copy, verdict.waits_for, set(holes)):
            return Blame(first, shares_blame_with=verdict.waits_for & set().union(*(miss.inner for miss in first)))
        return verdict

    def has_misses(self, copy: Copy, holes: list[str]) -> bool:
        """In public, and whoever's fault they are."""
        examples = [each for each in self._homework.examples if set(holes) & set(each.holes)]
        return any(self._misses_in(copy, each, False, frozenset()) for each in examples)

    def close(self) -> None:
        for walk in self._walks.values():
            walk.close()

    def arguments_of(self, copy: Copy, miss: Miss) -> HoleCall | None:
        """A public call once more, this time with what it was given."""
        seeds = seeds_of(miss.example, "public")[miss.run : miss.run + 1]
        request = RunExample(miss.example, seeds, shows_arguments=True, samples=False)
        walk = self._walk(copy, miss.example, False, frozenset())
        calls = run(self._sitting, walk, request, self._sitting.bundle.seconds)[0][0].calls
        return calls[miss.index] if miss.index < len(calls) and calls[miss.index].hole == miss.hole else None

    def _sort(self, copy: Copy, holes: frozenset[str], hidden: bool, lent: Loans) -> Blame:
        """Tell the misses that are these holes' own from those that others may have caused."""
        verdict = Blame()
        for miss in self._misses_of(copy, holes, hidden, lent):
            suspects = miss.inner | miss.earlier | self._absent(copy, miss.example)
            if miss.call is None:  # an earlier call never ended, and so could not say which holes it had called
                suspects |= {name for earlier in miss.earlier for name in self._homework.hole(earlier).builds_on}
            others = [name for name in suspects - holes - lent if self._is_wrong(copy, name, hidden, lent)]
            if others:
                verdict.waits_for.update(*(self._fellows[name] for name in others))
            else:
                verdict.own.append(miss)
        return verdict

    def _is_wrong(self, copy: Copy, hole: str, hidden: bool, lent: Loans) -> bool:
        """A hole with no score of its own is part of whichever calls it."""
        return hole in self._fellows and bool(self._misses_of(copy, self._fellows[hole], hidden, lent))

    def _leads_to_a_fault(self, copy: Copy, holes: set[str], seen: set[str]) -> bool:
        """Whether one of these, or of those that they wait for, has a public miss of its own or is not written."""
        for hole in holes - seen:
            seen |= self._fellows[hole]
            verdict = self._sort(copy, self._fellows[hole], False, frozenset())
            if verdict.own or not copy.has_begun([hole]) or self._leads_to_a_fault(copy, verdict.waits_for, seen):
                return True
        return False

    def _absent(self, copy: Copy, example: Example) -> set[str]:
        places = copy.places
        return {name for name in example.holes if name not in places or places[name].effort == Effort.BROKEN}

    def _misses_of(self, copy: Copy, holes: frozenset[str], hidden: bool, lent: Loans) -> list[Miss]:
        examples = [each for each in self._homework.examples if holes.intersection(each.holes)]
        return [miss for each in examples for miss in self._misses_in(copy, each, hidden, lent) if miss.hole in holes]

    def _misses_in(self, copy: Copy, example: Example, hidden: bool, lent: Loans) -> list[Miss]:
        hidden &= bool(example.packed_hidden)  # a variable has just the one value
        key = copy, example.id, hidden, lent
        if key not in self._misses:
            bundle = self._sitting.bundle
            request = RunExample(example, seeds_of(example, bundle.secret if hidden else "public"))
            seconds = bundle.seconds * (HIDDEN_SLACK if hidden else 1)
            runs, visit = run(self._sitting, self._walk(copy, example, hidden, lent), request, seconds)
            self._misses[key] = list(misses(example, example.hidden if hidden else example.public, runs, visit))
        return self._misses[key]

    def _walk(self, copy: Copy, example: Example, hidden: bool, lent: Loans) -> Walk:
        """The examples at the end of the program share one. Only a few workers are kept alive."""
        key = copy, example.after_cell is None or example.id, hidden, lent
        if key not in self._walks:
            self._walks[key] = walk_for(self._sitting, copy, example, self._loans(lent), not hidden and not lent)
        for other, walk in self._walks.items():
            if other != key and other != (copy, True, not hidden, frozenset()):
                walk.close()
        return self._walks[key]

    def _loans(self, lent: Loans) -> dict[str, str]:
        """With each hole go those inside it that have no score of their own."""
        inside = {name for each in lent for name in self._homework.hole(each).builds_on} - self._fellows.keys()
        return {name: self._homework.hole(name).solution for name in sorted(lent | inside)}


def walk_for(
    sitting: Sitting, copy: Copy, example: Example, loans: dict[str, str], is_public: bool, seed: int = 0
) -> Walk:
    assert sitting.bundle.homework
    at_the_end = [each for each in sitting.bundle.homework.examples if each.after_cell is None]
    steps = at_the_end if example.after_cell is None else [example]
    return Walk(sitting, copy, steps, [step.id for step in steps], is_public=is_public, seed=seed, loans=loans)
