"""How often right agents miss each try of each of an agent task's checks."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Literal

from grader.authoring.verifying.agent_verification import Sources
from grader.errors import Refusal
from grader.formats.bundle import WholeAgent
from grader.handin.reading import of_sources
from grader.judge import Judge, kinds
from grader.judge.agents import check_modules
from grader.judge.agents.examination import AgentExamination, Turn
from grader.judge.agents.finding import Finding
from grader.judge.options import OnProgress, processors
from grader.judge.time_budget import Timesheet

# A try that is lost fails the task at once. One that is missed leads to the next try.
TryOutcome = Literal["passed", "missed", "lost"]


@dataclass
class Misses:
    """One style's runs. Once a try has been missed on any seed, the next is made on all, to show its own rate."""

    seeds: int
    by_check: dict[str, list[list[TryOutcome]]]  # for each try that was made, how it went on each seed

    @property
    def failed(self) -> int:
        """How many of the runs a student would have failed."""
        return sum(
            not all(_passes([outcomes[seed] for outcomes in tries]) for tries in self.by_check.values())
            for seed in range(self.seeds)
        )

    @property
    def first_misses(self) -> int:
        """In how many of the runs some check was not passed at the first try."""
        return sum(any(tries[0][seed] != "passed" for tries in self.by_check.values()) for seed in range(self.seeds))

    @property
    def has_lost_a_try(self) -> bool:
        return any("lost" in outcomes for tries in self.by_check.values() for outcomes in tries)

    @property
    def false_fail_rate(self) -> float:
        """Tries are independent, so their rates multiply. The autograder runs it all twice: in public and hidden."""
        passing = math.prod(map(self._chance_of_passing, self.by_check.values()))
        return 1 - passing**2

    def lines(self) -> Iterator[str]:
        """One for each check that had a miss."""
        for check, tries in self.by_check.items():
            counts = [self.seeds - outcomes.count("passed") for outcomes in tries]
            if any(counts):
                missed = ", ".join(f"try {number} on {count}" for number, count in enumerate(counts, 1))
                yield f"{check} misses {missed} of {self.seeds} seeds"

    def _chance_of_passing(self, tries: list[list[TryOutcome]]) -> float:
        passing, reached = 0.0, 1.0
        for outcomes in tries:
            passing += reached * outcomes.count("passed") / self.seeds
            reached *= outcomes.count("missed") / self.seeds
        return min(passing, 1.0)


def _passes(tries: list[TryOutcome]) -> bool:
    return next((verdict == "passed" for verdict in tries if verdict != "missed"), False)


def count_misses(
    judge: Judge, task: WholeAgent, styles: dict[str, Sources], seeds: int, on_progress: OnProgress
) -> dict[str, Misses]:
    """Each style gets an equal share of the seeds, rounded up."""
    checks = check_modules.plain_checks(task.id, task.check_modules)
    for name in check_modules.load(task.id, task.check_modules).keys() - checks.keys():
        raise Refusal(f"{task.id}'s {name} cannot be calibrated, since it takes more than `trial`.")
    share = math.ceil(seeds / len(styles))
    misses: dict[str, Misses] = {}
    for number, (style, sources) in enumerate(styles.items()):
        with judge.sit(of_sources(sources)) as sitting, judge.threads(processors()) as pool:
            if not (answers := sitting.runnable([task.id])):
                raise Refusal(f"The style {style} has no {task.id} that can run.")
            examination = kinds.examinations(sitting).of(task.id, AgentExamination)
            misses[style] = Misses(share, {})
            for done, (name, check) in enumerate(checks.items(), 1):
                turns = [Turn(name, check, answers[0], f"calibrate {style} {seed}") for seed in range(share)]
                misses[style].by_check[name] = list(_tries(examination, turns, pool))
                on_progress(f"{task.id}'s checks", (number + done / len(checks)) / len(styles))
    return misses


def _tries(examination: AgentExamination, turns: list[Turn], pool: Executor) -> Iterator[list[TryOutcome]]:
    for attempt in range(examination.task.tries):
        outcomes = list(pool.map(partial(_try, examination, attempt), turns))
        yield outcomes
        if "missed" not in outcomes:
            return


def _try(examination: AgentExamination, attempt: int, turn: Turn) -> TryOutcome:
    failure = examination.try_once(turn, attempt, Timesheet().account())
    if failure is None:
        return "passed"
    return "missed" if isinstance(failure, Finding) and not failure.final else "lost"
