"""Runs the reference as a hand-in, and keeps what it does in each example."""

import re
from collections import defaultdict
from collections.abc import Iterator

from grader.authoring.masters import holes, slips
from grader.authoring.masters.program import MarkedHole, MasterProgram
from grader.authoring.masters.tests import SLOW
from grader.errors import Refusal
from grader.formats.homework import AXES, RETURNED, Example, Hole, RecordedCall, RecordedSlip, RunExample
from grader.formats.protocol import HoleCall
from grader.formats.records import pack
from grader.judge.homework import examples, feedback
from grader.judge.homework.comparing import RAISED, ExampleRun, misses
from grader.judge.homework.copies import Copy
from grader.judge.homework.walking import Visit, Walk
from grader.judge.rules import explanation
from grader.judge.sitting import Sitting
from grader.values import Observation, Sample, aspect

Records = list[list[RecordedCall]]
_SECONDS_FOR_A_MUTANT = 0.5
_MOST_BYTES = 4 * 2**20  # of one example's records


class Unsteady(Refusal):
    """The reference does not do the same twice."""


class ExampleRecorder:
    def __init__(
        self, sitting: Sitting, copy: Copy, program: MasterProgram, private: set[str], where: dict[str, str]
    ) -> None:
        """`private` are the attributes that are not compared, and `where` has each example's place."""
        assert sitting.bundle.homework
        self._sitting, self._copy, self._homework = sitting, copy, sitting.bundle.homework
        self._program, self._private, self._where = program, private, where
        self._walks: dict[object, Walk] = {}
        self.trains = False  # whether an example needs top-level statements that take long

    def study_holes(self) -> None:
        """Find out what each hole changes, and whether it is random."""
        calls = self._calls_by_hole()
        for hole in self._homework.holes:
            self._note_changes(hole, calls[hole.name])
            if calls[hole.name] and holes.may_draw(self._program.holes[hole.name], self._program):
                hole.draws = holes.DRAWS // 10
        self._start_afresh()
        calls = self._calls_by_hole() if any(hole.draws for hole in self._homework.holes) else calls
        for hole in self._homework.holes:
            samples = [value for call in calls[hole.name] for value in call.seen.values() if isinstance(value, Sample)]
            hole.draws = holes.DRAWS if any(len(set(each.quantiles.numpy())) > 1 for each in samples) else 0
        self._start_afresh()

    def _start_afresh(self) -> None:
        """A worker knows the holes as they were when it began."""
        while self._walks:
            self._walks.popitem()[1].close()

    def _calls_by_hole(self) -> dict[str, list[HoleCall]]:
        calls = defaultdict(list)
        for example in self._homework.examples:
            if example.after_cell is None:
                for call in (call for run in self._reference(example, "public") for call in run.calls):
                    calls[call.hole].append(call)
        return calls

    def _note_changes(self, hole: Hole, calls: list[HoleCall]) -> None:
        """Once an optimiser has stepped, it is the student's affair when the gradients are cleared."""
        keys = {key for call in calls for key in call.seen if self._is_public(key)}
        if any(aspect(key) == "step" for key in keys):
            keys = {key for key in keys if ": the .grad of " not in key}
        paths = {
            kind: {key.partition(": ")[2] for key in keys if aspect(key) == kind} for kind in ("before", "afterwards")
        }
        hole.changes, hole.keeps = sorted(paths["before"]), sorted(paths["afterwards"] - paths["before"])

    def _is_public(self, key: str) -> bool:
        return self._private.isdisjoint(re.findall(r"\.(\w+)", key))

    def _run(
        self, example: Example, request: RunExample, seconds: float, seed: int = 0
    ) -> tuple[list[ExampleRun], Visit]:
        key = example.after_cell is None or example.id, seed
        if key not in self._walks:
            self._walks[key] = examples.walk_for(self._sitting, self._copy, example, {}, False, seed)
        runs, visit = examples.run(self._sitting, self._walks[key], request, seconds)
        if example.after_cell is not None:
            self._walks.pop(key).close()
        return runs, visit

    def _reference(self, example: Example, secret: str, is_shaken: bool = False) -> list[ExampleRun]:
        request = RunExample(example, examples.seeds_of(example, secret), extra_draws=int(is_shaken))
        runs, visit = self._run(example, request, self._sitting.bundle.seconds, int(is_shaken))
        self.trains |= visit.seconds_before > SLOW
        for run in runs:
            failures = [call for call in run.calls if call.raised and not self._raises_on_purpose(call)]
            if failures or run.outcome is None or run.outcome.observation is None:
                raised = failures[0].raised if failures else None
                cause = raised.traceback if raised else explanation.of_failure(None, run.outcome or visit.outcomes[-1])
                lead = f"{self._where[example.id]}: {example.function} fails with your own solutions."
                raise Refusal("\n\n".join([lead, cause, *visit.lacks]))
        return runs

    def _raises_on_purpose(self, call: HoleCall) -> bool:
        assert call.raised
        return call.raised.code.rpartition("\n")[2].strip().startswith(("raise", "assert"))

    def record(self, example: Example, secret: str) -> None:
        """Raises Unsteady."""
        public = self._records(example, self._reference(example, "public"))
        shaken = self._reference(example, "public", is_shaken=True)
        is_cut_short = self._differs(example, public, shaken)
        if is_cut_short:
            public = self._up_to_the_first_draw(public)
            if self._differs(example, public, shaken):
                raise Unsteady(
                    f"{self._where[example.id]}: {example.function} does not give the same values each time that the "
                    "notebook is run. Have it build all that it uses, networks too, and draw from `rng`."
                )
        example.holes = list(dict.fromkeys(call.hole for run in public for call in run))
        example.packed_public = pack(public)
        if len(example.packed_public) > _MOST_BYTES:
            raise Refusal(f"{self._where[example.id]}: {example.function} makes too many numbers. Use smaller sizes.")
        if example.runs > 1:
            hidden = self._records(example, self._reference(example, secret))
            example.packed_hidden = pack(self._up_to_the_first_draw(hidden) if is_cut_short else hidden)

    def _differs(self, example: Example, records: Records, runs: list[ExampleRun]) -> bool:
        return any(misses(example, records, runs, Visit()))

    def _up_to_the_first_draw(self, records: Records) -> Records:
        """What follows may depend on the draw, which right answers make in different ways."""
        cut = []
        for run in records:
            draws = [index for index, call in enumerate(run) if self._homework.hole(call.hole).draws]
            cut.append(run[: draws[0] + 1] if draws else run)
        return cut

    def _records(self, example: Example, runs: list[ExampleRun]) -> Records:
        returning = {call.hole for run in runs for call in run.calls if call.seen.get("result") != "None"}
        return [list(self._recorded(example, run, returning)) for run in runs]

    def _recorded(self, example: Example, run: ExampleRun, returning: set[str]) -> Iterator[RecordedCall]:
        """What the example returns belongs to the last hole that it called, or to the variable that it is for."""
        last = next(iter(example.holes), "") if example.runs == 1 else ""
        for call in run.calls:
            if call.hole != RETURNED:
                last = call.hole
                yield RecordedCall(call.hole, self._expected(call, call.hole in returning), call.inner)
            elif last:
                inner = self._homework.hole(last).builds_on if self._homework.hole(last).is_statement else []
                yield RecordedCall(last, call.seen, inner, is_return=True)

    def _expected(self, call: HoleCall, returns: bool) -> Observation:
        """A hole that never returns anything may return what it likes."""
        if call.raised:
            return {RAISED: call.raised.kind}
        compared = {"afterwards", "step", *(["result"] if returns else [])}
        uses_its_gradient = any(aspect(key) == "step" or ": the .grad of " in key for key in call.seen)
        compared |= {"gradient"} if returns and not uses_its_gradient else set()
        if self._homework.hole(call.hole).draws:
            compared = {"draws"}
        keys = [key for key in call.seen if aspect(key) in compared and self._is_public(key)]
        return {key: call.seen[key] for key in keys if returns or key != AXES}

    def record_slips(self, example: Example) -> None:
        found: list[RecordedSlip] = []
        for name in example.holes:
            hole = self._program.holes[name]
            if hole.function and not self._homework.hole(name).draws:
                for wrong in [*slips.from_the_library(hole), *slips.mutants(hole), *slips.of_statements(hole)]:
                    slip = self._slip(example, hole, wrong)
                    found += [slip] if slip and not any(each.runs == slip.runs for each in found) else []
        example.packed_slips = pack(found)

    def _slip(self, example: Example, hole: MarkedHole, wrong: slips.WrongVersion) -> RecordedSlip | None:
        seeds = examples.seeds_of(example, "public")[: feedback.SLIP_RUNS]
        request = RunExample(example, seeds, {hole.name: holes.loan(hole, self._program, wrong.nodes)}, samples=False)
        runs, visit = self._run(example, request, _SECONDS_FOR_A_MUTANT)
        found = [miss for miss in misses(example, example.public[: len(seeds)], runs, visit) if miss.hole == hole.name]
        signature = feedback.signature(found)
        is_telling = signature is not None and feedback.is_telling(signature)
        return RecordedSlip(hole.name, wrong.id, wrong.sentence, signature) if signature and is_telling else None
