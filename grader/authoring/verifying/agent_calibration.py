"""How often right agents miss each try of each of an agent task's checks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from grader.authoring.verifying.agent_verification import Sources
from grader.errors import Refusal
from grader.formats.bundle import WholeAgent, seed_for
from grader.handin.reading import of_sources
from grader.judge import Judge, kinds
from grader.judge.agents import check_modules
from grader.judge.agents.examination import AgentCheck, AgentExamination
from grader.judge.agents.finding import Finding
from grader.judge.options import OnProgress, processors
from grader.judge.worker import Stopped

# A try that is lost fails the task at once. One that is missed leads to the next try.
TryOutcome = Literal["passed", "missed", "lost"]
TriesByCheck = dict[str, list[TryOutcome]]  # for each check, how each try went


@dataclass
class Misses:
    """One style's runs. Every try is made on every seed, although a student needs a later one only after a miss."""

    runs: list[TriesByCheck]

    @property
    def seeds(self) -> int:
        return len(self.runs)

    @property
    def failed(self) -> int:
        """How many of the runs a student would have failed."""
        return sum(not all(map(_passes, run.values())) for run in self.runs)

    @property
    def false_fail_rate(self) -> float:
        """Tries are independent, so their rates multiply. The autograder runs it all twice: in public and hidden."""
        passing = math.prod(self._chance_of_passing(check) for check in self.runs[0])
        return 1 - passing**2

    def lines(self) -> Iterator[str]:
        """One for each check that had a miss."""
        for check in self.runs[0]:
            counts = [self.seeds - verdicts.count("passed") for verdicts in self._by_try(check)]
            if any(counts):
                tries = ", ".join(f"try {number} on {count}" for number, count in enumerate(counts, 1))
                yield f"{check} misses {tries} of {self.seeds} seeds"

    def _by_try(self, check: str) -> list[tuple[TryOutcome, ...]]:
        return list(zip(*(run[check] for run in self.runs), strict=True))

    def _chance_of_passing(self, check: str) -> float:
        passing, reached = 0.0, 1.0
        for verdicts in self._by_try(check):
            passing += reached * verdicts.count("passed") / self.seeds
            reached *= verdicts.count("missed") / self.seeds
        return min(passing, 1.0)


def _passes(tries: list[TryOutcome]) -> bool:
    return next((verdict == "passed" for verdict in tries if verdict != "missed"), False)


class _EveryTry:
    """Takes the place of the fixture that the task's tests receive."""

    def __init__(self, examination: AgentExamination, seed: int) -> None:
        self._examination, self._seed = examination, seed
        self.tries_by_check: TriesByCheck = {}

    def conduct(self, name: str, check: AgentCheck) -> None:
        self.tries_by_check[name] = [self._try(name, check, each) for each in range(self._examination.task.tries)]

    def _try(self, name: str, check: AgentCheck, attempt: int) -> TryOutcome:
        answer = self._examination.sitting.answers.to(self._examination.task.id)[0]
        try:
            self._examination.try_once(check, answer, seed_for("calibrate", self._seed, name, attempt), attempt)
        except Finding as finding:
            return "lost" if finding.final else "missed"
        except Stopped:
            return "lost"
        return "passed"


def count_misses(
    judge: Judge, task: WholeAgent, styles: dict[str, Sources], seeds: int, on_progress: OnProgress
) -> dict[str, Misses]:
    tests = check_modules.load(task.id, task.check_modules).values()

    def run_checks(examination: AgentExamination, seed: int) -> TriesByCheck:
        every_try = _EveryTry(examination, seed)
        for test in tests:
            test(every_try)
        return every_try.tries_by_check

    misses: dict[str, Misses] = {}
    for number, (style, sources) in enumerate(styles.items()):
        with judge.sit(of_sources(sources)) as sitting, judge.threads(processors()) as pool:
            if not sitting.runnable([task.id]):
                raise Refusal(f"The style {style} has no {task.id} that can run.")
            misses[style] = Misses([])
            own_seeds = [seed_for(style, each) for each in range(seeds)]
            examination = kinds.examinations(sitting).of(task.id, AgentExamination)
            for run in pool.map(partial(run_checks, examination), own_seeds):
                misses[style].runs.append(run)
                on_progress(f"{task.id}'s checks", (number + misses[style].seeds / seeds) / len(styles))
    return misses
