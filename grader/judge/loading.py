"""Has a hand-in's programs run in fresh workers, and works out which statements they must do without.

A worker reports each statement that it stopped halfway, and is then replaced by one that leaves it out.
What is found holds for every later worker of the hand-in.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from grader.formats.programs import Binding, LeftOut, Loaded, Omission, Plan, Reached, Work
from grader.formats.protocol import Load, Reply
from grader.judge.between_saves import Remembered
from grader.judge.limits import LIMITS
from grader.judge.worker import Outcome, Stopped, Worker, fresh_worker
from grader.sandbox.launcher import Launcher
from grader.sandbox.watchdog import Budget

MOST_RESTARTS = 60  # for one hand-in
MOST_LOSSES = 4  # of those, after a worker crashed or ran out of time or memory
_MOST_SPARES, _SPARE_BYTES = 8, 80 * 2**20
# Slow libraries. If a hand-in imports one that is provided, it is imported once for all workers. The list is fixed,
# because that import is not confined.
_WORTH_WARMING = ("torch", "gymnasium", "matplotlib.pyplot", "pandas", "scipy.stats", "seaborn")
# What leads to `torch.broadcast_shapes`, whose first call takes a second to import these.
_BROADCASTS_SHAPES = re.compile("MultivariateNormal|AffineTransform|broadcast_shapes")
_FOR_BROADCASTING = ("torch._refs", "torch.fx.experimental.symbolic_shapes")
_IMPORT_LINE = re.compile(r"^[ \t]*(?:import|from)[ \t].*", re.MULTILINE)
_TOO_MANY = "So many of its top-level statements failed or ran too long that the grader gave up. Take them out."


@dataclass
class _Run:
    """What one worker said while it ran a program."""

    reached: str | None = None
    left_out: dict[str, Omission] = field(default_factory=dict)
    loaded: Loaded | None = None

    def hear(self, reply: Reply) -> None:
        if isinstance(reply, Reached):
            self.reached = reply.key
        elif isinstance(reply, LeftOut):
            self.left_out[reply.key] = reply.omission
        elif isinstance(reply, Loaded):
            self.loaded = reply


class Loading:
    def __init__(self, launcher: Launcher, work: Work, seconds: float, memory: Remembered, budget: Budget) -> None:
        self._launcher, self._work, self._seconds = launcher, work, seconds
        self._memory, self._slow, self._budget = memory, memory.slow_statements, budget
        self._generous: set[str] = set()
        self._raising: dict[int | None, dict[str, Omission]] = defaultdict(dict)  # for each program
        self._spares: dict[int | None, tuple[Worker, contextlib.ExitStack]] = {}
        self._sound: set[int | None] = {None}  # the programs whose last run needed no restart
        self._restarts = self._losses = 0
        for library in _worth_warming(work):
            if launcher.runtime.provides(library.partition(".")[0]):
                launcher.warm(library)

    def close(self) -> None:
        while self._spares:
            self._spares.popitem()[1][1].close()

    @property
    def _is_exhausted(self) -> bool:
        return self._restarts > MOST_RESTARTS or self._losses > MOST_LOSSES

    def plan(self, entry: int | None) -> Plan:
        return Plan(self._slow | self._raising[entry], set(self._generous))

    def request(self, entry: int | None, report: bool = False) -> Load:
        return Load(self._work, entry, self.plan(entry), report)

    def own_definition(self, entry: int, task: str) -> Binding | None:
        """How this file defined the task at an earlier save, if it is still the same file."""
        return self._memory.own_definition(self._work, entry, task)

    def survey(self, entry: int) -> Loaded:
        """Run a program to see what it defines. Raises Stopped."""
        if remembered := self._memory.survey_of(self._work, entry):
            return remembered
        with contextlib.ExitStack() as stack:
            worker, loaded = self._load(entry, stack, self._budget, report=True)
            if loaded is None:
                raise Stopped(Outcome(ended="Your code wrote on the grader's own channel, and was stopped."))
            if not self._raising[entry] and not self._generous:  # otherwise its plan has to be found again
                self._memory.keep_survey(self._work, entry, loaded)
            if len(self._spares) < _MOST_SPARES and worker.memory_growth() < _SPARE_BYTES:
                self._spares[entry] = worker, stack.pop_all()  # it is as good as a fresh one
            return loaded

    @contextlib.contextmanager
    def worker(self, entry: int | None, budget: Budget) -> Iterator[Worker]:
        """A worker in which this program, and nothing else, has run. Raises Stopped."""
        with contextlib.ExitStack() as stack:
            if spare := self._spares.pop(entry, None):
                stack.enter_context(spare[1])
                spare[0].charge_to(budget)
                yield spare[0]
            else:
                yield self._load(entry, stack, budget, report=False)[0]

    def _load(
        self, entry: int | None, stack: contextlib.ExitStack, budget: Budget, report: bool
    ) -> tuple[Worker, Loaded | None]:
        """Once a hand-in has used up its restarts, only a program that is known to load is still run."""
        while True:
            if self._is_exhausted and entry not in self._sound:
                raise Stopped(Outcome(ended=_TOO_MANY, limit="top_level"))
            worker, run = stack.enter_context(fresh_worker(self._launcher, budget)), _Run()
            outcome = worker.ask(self.request(entry, report), self._seconds, run.hear)
            if not self._must_start_again(entry, run, outcome):
                self._sound.add(entry)
                return worker, run.loaded
            stack.close()
            self._sound.discard(entry)
            self._restarts += 1

    def _must_start_again(self, entry: int | None, run: _Run, outcome: Outcome) -> bool:
        """Add to the plan what this run has shown."""
        if outcome.limit == "total_time":  # no statement is at fault, and no other run would get further
            raise Stopped(outcome)
        self._losses += outcome.timed_out
        if run.left_out:
            for key, omission in run.left_out.items():
                (self._slow if omission.is_slow else self._raising[entry])[key] = omission
            return True
        if outcome.observation is None:
            if run.reached is None or outcome.raised:
                raise Stopped(outcome)
            self._losses += not outcome.timed_out
            self._slow[run.reached] = Omission(why_lost(outcome), is_slow=True, limit=outcome.limit)
            self._generous.add(run.reached)  # a larger budget would not help
            return True
        wanted = set(run.loaded.wanted if run.loaded else []) - self._generous
        for key in wanted:
            self._generous.add(key)
            self._slow.pop(key, None)
        return bool(wanted)


def _worth_warming(work: Work) -> list[str]:
    code = "\n".join(each.text for each in work.documents if each.standing)
    imports = " ".join(_IMPORT_LINE.findall(code))
    libraries = [library for library in _WORTH_WARMING if library.partition(".")[0] in imports]
    return [*libraries, *_FOR_BROADCASTING] if "torch" in libraries and _BROADCASTS_SHAPES.search(code) else libraries


def why_lost(outcome: Outcome) -> str:
    if outcome.timed_out:
        return "it was still running when the time for loading ran out"
    return (
        f"it went past the limit on {LIMITS[outcome.limit].name}"
        if outcome.limit
        else "it crashed or ended the program"
    )
