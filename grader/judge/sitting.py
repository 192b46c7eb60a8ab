"""One hand-in under examination: its answers, and the workers that run them."""

import contextlib
from collections.abc import Iterator, Sequence

import msgspec

from grader.formats.bundle import Bundle, Rule
from grader.formats.protocol import Load, Use
from grader.handin import reading
from grader.handin.files import Gathered
from grader.handin.written import composing
from grader.handin.written.signs import Questionnaire
from grader.judge.answers import Answers, CodeAnswer
from grader.judge.between_saves import Remembered
from grader.judge.loading import Loading
from grader.judge.options import Options
from grader.judge.time_budget import Timesheet
from grader.judge.worker import Worker, fresh_worker
from grader.sandbox.launcher import Launcher
from grader.sandbox.watchdog import Budget


class Sitting:
    def __init__(
        self, launcher: Launcher, bundle: Bundle, gathered: Gathered, options: Options, timesheet: Timesheet
    ) -> None:
        """Runs the hand-in's programs, to find its answers. Close it afterwards."""
        if options.seconds:
            bundle = msgspec.structs.replace(bundle, seconds=min(bundle.seconds, options.seconds))
        self.bundle, self.options, self.timesheet = bundle, options, timesheet
        # For work that a student's own check does not do. It only keeps grading from going on for ever.
        self.hidden_budget = Timesheet(timesheet.seconds).account()
        self.handin = reading.read(gathered, bundle.answer_names, options.live)
        reading.supply(self.handin.work, bundle.data)
        self.written = composing.find(gathered, Questionnaire.of(bundle))
        self.unpassed: set[str] = set()  # the tasks of which a check has failed
        self._launcher = launcher
        self._cleanup = contextlib.ExitStack()
        self._loading = Loading(
            launcher, self.handin.work, bundle.seconds, options.memory or Remembered(), timesheet.account()
        )
        self._cleanup.callback(self._loading.close)
        try:
            self.answers = Answers(self.handin, bundle, self._loading, _examined(bundle, options.tasks))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Sitting":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def keep(self, cleanup: contextlib.ExitStack) -> contextlib.ExitStack:
        """Have this closed, at the latest, when the sitting ends."""
        return self._cleanup.enter_context(cleanup)

    def empty_worker(self, budget: Budget) -> contextlib.AbstractContextManager[Worker]:
        """One that has been told nothing yet."""
        return fresh_worker(self._launcher, budget)

    def of_sources(self, sources: dict[str, str]) -> "Sitting":
        """A sitting of other code, such as the reference's, that ends with this one."""
        other = Sitting(self._launcher, self.bundle, reading.of_sources(sources), Options(), self.timesheet)
        return self._cleanup.enter_context(other)

    def runnable(self, tasks: Sequence[str]) -> list[CodeAnswer]:
        """The first answer to each of these tasks that has one which is valid Python and more than a stub."""
        first = [answer for task in tasks if task in self.bundle.homes for answer in self.answers.to(task)[:1]]
        return [answer for answer in first if answer.can_run]

    def waiting_for(self, task: str) -> list[str]:
        """The tasks that it needs, and that have failed or are not written."""
        return [
            need
            for need in self.bundle.task(task).needs
            if need in self.unpassed or (need in self.bundle.homes and not self.runnable([need]))
        ]

    def requests(self, answers: Sequence[CodeAnswer], constants: dict[str, str] | None = None) -> tuple[Load, Use]:
        """What a worker is told before it is asked anything about these answers."""
        entries = {answer.task: answer.entry for answer in [*self.runnable(list(self.bundle.homes)), *answers]}
        plans = {entry: self._loading.plan(entry) for entry in entries.values()}
        use = Use(entries, plans, [answer.task for answer in answers], constants or {})
        return self._loading.request(answers[0].entry if answers else None), use

    @contextlib.contextmanager
    def worker(
        self, answers: Sequence[CodeAnswer], constants: dict[str, str] | None = None, budget: Budget | None = None
    ) -> Iterator[Worker]:
        """A fresh worker that holds these answers. Each task in `constants` just returns that JSON. Raises Stopped."""
        with self._loading.worker(answers[0].entry if answers else None, budget or self.timesheet.account()) as worker:
            worker.require(self.requests(answers, constants)[1], self.bundle.seconds * max(len(answers), 1))
            try:
                yield worker
            finally:
                for answer in answers:  # only names that it had imported before, so that none can spell out a case
                    answer.needed |= worker.needed.intersection(answer.binding.packages)


def _examined(bundle: Bundle, named: Sequence[str]) -> set[str]:
    """The tasks that are graded, and those that they build on."""
    graded = bundle.with_needs(named)
    helpers = {helper for task in graded if isinstance(task, Rule) for helper in task.builds_on}
    return {task.id for task in graded} | helpers
