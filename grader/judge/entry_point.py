"""The Judge, which is behind every command that runs a student's code.

It starts its workers first, and imports the rest of itself while they import torch. So a check takes
about as long as that one import. That is why the imports here are inside the methods.
"""

import contextlib
import gc
import math
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from grader.formats.bundle import Bundle
from grader.formats.protocol import Guard, Setup
from grader.formats.result import Result
from grader.formats.versions import require_python
from grader.judge.options import Options, processors
from grader.judge.time_budget import Timesheet
from grader.sandbox.launcher import Launcher

if TYPE_CHECKING:
    from grader.handin.files import Gathered
    from grader.judge.checking import CheckRunner, Ran
    from grader.judge.examination import Examinations
    from grader.judge.sitting import Sitting

_TRAININGS_AT_ONCE = 6  # more than there are processors, so that none stands idle while the last one finishes


class Judge:
    """Turns hand-ins for one bundle into results. Close it, or use it in a `with`."""

    def __init__(self, bundle: Bundle, guard: Guard = "where possible", private: list[Path] | None = None) -> None:
        """Confined workers cannot read the `private` paths, even where those lie among Python's libraries."""
        self.bundle = bundle
        closed = [str(path.resolve()) for path in private or []]
        self.setup = Setup(
            modules=bundle.modules,
            homes=bundle.homes,
            preload=bundle.preload,
            guard=guard,
            runtime=bundle.runtime,
            closed=closed,
            worlds=bundle.worlds,
            data=bundle.data,
            personal=[os.path.realpath(each) for each in (os.path.expanduser("~"), os.curdir)],
        )
        self._launcher = Launcher(self.setup)
        self._cleanup = contextlib.ExitStack()
        self._cleanup.callback(self._launcher.close)

    @classmethod
    def for_the_record(cls, bundle: Bundle, private: list[Path] | None) -> "Judge":
        """One for other people's code, which it refuses to run unconfined unless `private` is None (--trusted)."""
        require_python(bundle)
        return cls(bundle, "off" if private is None else "required", private)

    def __enter__(self) -> "Judge":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def prepare(self) -> None:
        """Do now what is the same for every hand-in, so that the forks of this process share it."""
        import grader.judge.grading  # noqa: F401

        _ = self._runner
        for rule in self.bundle.rules:
            for suite in filter(None, [rule.public, rule.hidden]):
                suite.unpack_all()
        self._launcher.ready()
        gc.freeze()  # all this is here to stay, and a collection would copy it in each fork

    def branch(self) -> None:
        """Call it first in a fork of the process that has prepared this judge. Only that process may close it."""
        self._launcher.branch()

    def interrupt(self) -> None:
        """Kill every worker now. Any thread may call it."""
        self._launcher.interrupt()

    def threads(self, count: int) -> contextlib.AbstractContextManager[ThreadPoolExecutor]:
        """Threads for driving workers. After an exception, or Ctrl-C, they stop at once."""
        return self._launcher.threads(count)

    def sit(self, handin: "Gathered | Path", options: Options | None = None, seconds: float = math.inf) -> "Sitting":
        """Find a hand-in's answers, for whoever wants to run them and not grade them. `seconds` is its budget."""
        from grader.handin.files import gather
        from grader.judge.sitting import Sitting

        gathered = gather(handin) if isinstance(handin, Path) else handin
        self._launcher.ready()
        return Sitting(
            self._launcher, self.bundle, gathered, options or Options(), Timesheet(seconds, self.bundle.points)
        )

    def grade(self, handin: "Gathered | Path", options: Options | None = None) -> Result:
        from grader.judge.grading import Grading, select

        options = options or Options()
        select(self.bundle, options.tasks)  # a misspelt name is refused before anything is waited for
        runner = self._runner
        jobs = options.jobs or (_TRAININGS_AT_ONCE if processors() > 1 else 1)
        with self.sit(handin, options, self.bundle.budget) as sitting, self.threads(jobs) as pool:
            return Grading(sitting, runner, pool if jobs > 1 else None).run(self._launcher.ready())

    def run_checks(self, examinations: "Examinations", task: str, hidden: bool) -> "list[Ran]":
        """A task's public checks, or its hidden ones, as far as it takes to know their points."""
        return self._runner.run_until_lost(examinations, task, hidden)

    @cached_property
    def _runner(self) -> "CheckRunner":
        from grader.judge.checking import CheckRunner

        runner = CheckRunner(self.bundle)
        self._cleanup.callback(runner.close)
        return runner
