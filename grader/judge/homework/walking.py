"""Has a worker run a copy of the homework from step to step. A worker that is lost is replaced."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from grader.formats.homework import (
    Advance,
    InstructorTest,
    ListTests,
    MasterStep,
    NotRun,
    OpenHomework,
    RunExample,
    TakeTest,
)
from grader.formats.programs import Omission, Plan, Reached
from grader.formats.protocol import Load, Reply
from grader.judge.homework import suite_files
from grader.judge.homework.copies import Copy, as_told
from grader.judge.loading import MOST_LOSSES, why_lost
from grader.judge.sitting import Sitting
from grader.judge.worker import OnMessage, Outcome, Stopped, Worker
from grader.text import printable

_TOP_LEVEL = 3  # the statements between two steps have this many times the time of a step


@dataclass
class Visit:
    """What came of one step."""

    outcomes: list[Outcome] = field(default_factory=list)
    lacks: list[str] = field(default_factory=list)  # the statements that it needs and that did not run, and why
    needed: set[str] = field(default_factory=set)  # the packages whose stand-ins it has asked too much of
    seconds_before: float = 0  # that the statements before it took
    seconds: float = 0


class Walk:
    def __init__(
        self,
        sitting: Sitting,
        copy: Copy,
        steps: Sequence[MasterStep],
        targets: Sequence[str],
        *,
        is_public: bool,
        seed: int = 0,
        loans: dict[str, str] | None = None,
    ) -> None:
        """The worker is sent `steps`, and visits the `targets` among them, in their order.

        With `loans`, even none, its holes are watched. `is_public` is whether a student's own check does this work.
        """
        assert sitting.bundle.homework
        self._sitting, self._copy, self._homework = sitting, copy, sitting.bundle.homework
        self._budget = sitting.timesheet.account() if is_public else sitting.hidden_budget
        self._omitted = {} if loans else copy.omitted  # a loan may mend a statement, or break one
        has_hidden_tests = any(isinstance(step, InstructorTest) and step.hidden for step in steps)
        self._work = copy.with_files(self._homework.hidden_files if has_hidden_tests else {})
        entry, homework = copy.entry, as_told(self._homework)
        if any(step.node for step in steps):
            self._work = suite_files.laid_over(self._work, _root(copy), self._homework, steps)
        elif script := next((step.file for step in steps), ""):
            entry = [document.path for document in self._work.documents].index(_root(copy) + script)
            homework = msgspec.structs.replace(homework, cells=self._homework.scripts[script], locked=[])
        self._opening = OpenHomework(
            entry=entry,
            homework=homework,
            steps=[*map(_as_told, steps)],
            targets=list(targets),
            omitted={},
            seed=seed,
            watches_holes=loans is not None,
            loans=loans or {},
        )
        self._lost_steps: dict[str, Omission] = {}
        self._worker: Worker | None = None
        self._cleanup = sitting.keep(contextlib.ExitStack())

    def close(self) -> None:
        self._cleanup.close()
        self._worker = None

    def visit(
        self, step: str, request: TakeTest | ListTests | RunExample, seconds: float, on_message: OnMessage
    ) -> Visit:
        visit = Visit()
        try:
            worker = self._advance(step, visit)
        except Stopped as stopped:
            self.close()
            visit.outcomes = [stopped.outcome]
            return visit
        count, used = len(request.seeds) if isinstance(request, RunExample) else 1, worker.seconds_used
        worker.needed.clear()
        visit.outcomes = worker.ask_each(request, count, seconds, seconds * min(count, _TOP_LEVEL), on_message)
        visit.seconds, visit.needed = worker.seconds_used - used, set(worker.needed)
        if visit.outcomes[-1].ended:
            self._lost_steps[step] = Omission(why_lost(visit.outcomes[-1]))
            self.close()
        return visit

    def _advance(self, step: str, visit: Visit) -> Worker:
        bundle, reached = self._sitting.bundle, list[str]()
        seconds = bundle.training_seconds if self._homework.trains else _TOP_LEVEL * bundle.seconds

        def hear(reply: Reply) -> None:
            if isinstance(reply, Reached):
                reached.append(reply.key)
            elif isinstance(reply, NotRun):
                visit.lacks.append(printable(reply.why))

        while True:
            worker = self._worker = self._worker or self._open(step)
            used = worker.seconds_used
            reached.clear()
            outcome = worker.ask(Advance(step), seconds, hear)
            visit.seconds_before = worker.seconds_used - used
            if outcome.observation is not None:
                return worker
            if not reached or outcome.limit == "total_time" or len(self._omitted) >= MOST_LOSSES:
                raise Stopped(outcome)
            if reached[-1] in self._omitted:
                raise Stopped(outcome)
            self._omitted[reached[-1]] = Omission(why_lost(outcome), limit=outcome.limit)
            self.close()

    def _open(self, step: str) -> Worker:
        """Tests that an earlier worker has taken are run again only if a later one needs what they set."""
        targets, seconds = self._opening.targets, self._sitting.bundle.seconds
        is_in_order = not self._opening.watches_holes
        opening = msgspec.structs.replace(
            self._opening,
            targets=targets[targets.index(step) :] if is_in_order else targets,
            omitted=self._omitted | self._lost_steps,
        )
        worker = self._cleanup.enter_context(self._sitting.empty_worker(self._budget))
        worker.require(Load(self._work, None, Plan()), seconds)
        worker.require(opening, seconds)
        return worker


def _as_told(step: MasterStep) -> MasterStep:
    """What a worker may know of it. A test that pytest runs has its code in its file."""
    told = MasterStep(**{name: getattr(step, name) for name in MasterStep.__struct_fields__})
    return msgspec.structs.replace(told, source="") if step.node else told


def _root(copy: Copy) -> str:
    """What stands before the handout's paths in this copy."""
    entry = copy.work.documents[copy.entry].path
    return entry[: entry.rfind("/") + 1]
