"""Takes the instructor's tests on a copy of the homework.

Public tests run in a worker that has never seen a hidden one, so nothing that they show can give a hidden one away.
"""

import contextlib
from collections.abc import Generator
from dataclasses import dataclass, field

from grader.formats.bundle import TestedTask, TrainedTask
from grader.formats.homework import Earned, Exact, InstructorTest, Reported, TakeTest, TestStopped
from grader.formats.points import Points, tidy
from grader.formats.protocol import Reply
from grader.judge.homework import assertions
from grader.judge.homework.copies import Copy
from grader.judge.homework.walking import Visit, Walk
from grader.judge.sitting import Sitting
from grader.judge.time_budget import HIDDEN_SLACK
from grader.judge.worker import Outcome

TRIES = 3  # of a training, each on another seed


@dataclass
class Taken:
    """What came of one test."""

    test: InstructorTest
    visit: Visit = field(default_factory=Visit)
    latest: dict[int, list[Exact]] = field(default_factory=dict)  # by assertion, its last values
    false: dict[int, list[Exact]] = field(default_factory=dict)  # each that did not hold, with its first such values
    incomparable: set[int] = field(default_factory=set)
    stopped_at: int = 0  # the line of its text at which it raised
    stated: float | None = None  # the points that it has stated

    def hear(self, reply: Reply) -> None:
        if isinstance(reply, TestStopped):
            self.stopped_at = reply.line - self.test.first_line + 1
        if isinstance(reply, Earned):
            self.stated = reply.points
        if not isinstance(reply, Reported) or reply.assertion >= len(self.test.assertions):
            return
        self.latest[reply.assertion] = reply.values
        try:
            holds = assertions.holds(self.test.assertions[reply.assertion], reply.values)
        except assertions.Incomparable:
            self.incomparable.add(reply.assertion)
            holds = False
        if not holds:
            self.false.setdefault(reply.assertion, reply.values)

    @property
    def outcome(self) -> Outcome:
        return self.visit.outcomes[0]

    @property
    def credit(self) -> Points:
        """What a test that states its own points has earned."""
        is_stated = self.test.gives_credit and self.stated is not None and not self.false
        return tidy(min(self.stated, self.test.points)) if is_stated and self.stated and self.stated > 0 else 0

    @property
    def passed(self) -> bool:
        return self.holds and (not self.test.gives_credit or self.credit == self.test.points)

    @property
    def holds(self) -> bool:
        """Whether it ran to its end, and each of its assertions was true."""
        certain = {number for number, assertion in enumerate(self.test.assertions) if assertion.is_certain}
        return self.outcome.observation is not None and not self.false and certain <= self.latest.keys()

    @property
    def reached(self) -> tuple[float, float] | None:
        """The value that its threshold is about, and the threshold."""
        for number, assertion in enumerate(self.test.assertions):
            if assertion.threshold is not None and number in self.latest.keys() - self.incomparable:
                try:
                    return float(assertions.value_of(self.latest[number][0])), assertion.threshold
                except (TypeError, ValueError, IndexError):
                    return None
        return None


def walk_for(sitting: Sitting, copy: Copy, targets: list[InstructorTest], seed: int = 0) -> Walk:
    """The targets are of one batch. In a notebook or a script, a hidden test may rest on what a public one sets."""
    assert sitting.bundle.homework
    tests, (is_hidden, place) = sitting.bundle.homework.tests, targets[0].batch
    steps = [test for test in tests if test.batch == (is_hidden, place)]
    if is_hidden and not targets[0].node:
        extended = {test.extends for test in steps}
        steps = [test for test in tests if test.batch[1] == place and test.id not in extended]
    return Walk(sitting, copy, steps, [test.id for test in targets], is_public=not is_hidden, seed=seed)


def take_each(sitting: Sitting, copy: Copy, tests: list[InstructorTest]) -> Generator[Taken, None, None]:
    """Batch by batch, the public ones first."""
    for batch in sorted({test.batch for test in tests}):
        targets = [test for test in tests if test.batch == batch]
        with contextlib.closing(walk_for(sitting, copy, targets)) as walk:
            yield from (take(sitting, walk, test) for test in targets)


def take(sitting: Sitting, walk: Walk, test: InstructorTest) -> Taken:
    bundle, taken = sitting.bundle, Taken(test)
    seconds = bundle.training_seconds if test.is_slow else bundle.seconds * (HIDDEN_SLACK if test.hidden else 1)
    taken.visit = walk.visit(test.id, TakeTest(test.id), seconds, taken.hear)
    return taken


def take_alone(sitting: Sitting, copy: Copy, test: InstructorTest, seed: int) -> Taken:
    with contextlib.closing(walk_for(sitting, copy, [test], seed)) as walk:
        return take(sitting, walk, test)


def train(sitting: Sitting, copy: Copy, test: InstructorTest) -> list[Taken]:
    """Its tries, until one passes. Only a threshold that was missed, by a number that the seed moves, earns another."""
    tries: list[Taken] = []
    for seed in range(TRIES):
        tries.append(taken := take_alone(sitting, copy, test, seed))
        is_unlucky = any(test.assertions[number].threshold is not None for number in taken.false)
        if not is_unlucky or not taken.reached or taken.reached in [each.reached for each in tries[:-1]]:
            break
    return tries


class QuickTests:
    """The tests of a sitting that have no threshold. Each copy has one walk for each batch of them."""

    def __init__(self, sitting: Sitting) -> None:
        assert sitting.bundle.homework
        self._sitting = sitting
        named = sitting.options.tasks
        tasks = [task for task in sitting.bundle.tasks if not named or task.id in named]
        wanted = {
            name
            for task in tasks
            if isinstance(task, TestedTask) and not (isinstance(task, TrainedTask) and sitting.options.rules_only)
            for name in task.tests
        }
        tests = sitting.bundle.homework.tests
        self._tests = [test for test in tests if test.id in wanted and not has_threshold(test)]
        self._walks: dict[tuple[Copy, object], Walk] = {}
        self._taken: dict[tuple[Copy, str], Taken] = {}

    def taken(self, copy: Copy, wanted: InstructorTest) -> Taken:
        tests = [test for test in self._tests if test.batch == wanted.batch]
        if (copy, wanted.batch) not in self._walks:
            self._walks[copy, wanted.batch] = walk_for(self._sitting, copy, tests)
        walk = self._walks[copy, wanted.batch]
        for test in tests[: tests.index(wanted) + 1]:
            if (copy, test.id) not in self._taken:
                self._taken[copy, test.id] = take(self._sitting, walk, test)
        if wanted is tests[-1]:
            walk.close()
        return self._taken[copy, wanted.id]


def has_threshold(test: InstructorTest) -> bool:
    return any(assertion.threshold is not None for assertion in test.assertions)
