"""`grade verify --calibrate N`: how the reference's return spreads over seeds, and what a threshold risks."""

from functools import partial

import numpy as np

from grader.authoring.assembly import assemble, solutions
from grader.authoring.course import Assignment, Course
from grader.authoring.verification import SECRET, Finding
from grader.errors import Refusal
from grader.formats.bundle import Reward
from grader.handin.reading import of_sources
from grader.judge import Judge
from grader.judge.options import OnProgress, processors
from grader.judge.rewards.attempts import ATTEMPTS
from grader.judge.rewards.examination import RewardExamination
from grader.judge.rewards.training import Measurement
from grader.judge.rules.explanation import of_failure
from grader.judge.worker import Stopped

TOLERATED = 1e-3  # the estimated chance of failing right code, beyond which a threshold is reported


def calibrate(course: Course, assignment: Assignment, seeds: int, on_progress: OnProgress) -> list[Finding]:
    bundle = assemble(course, assignment, SECRET)
    measured: dict[str, list[Measurement]] = {}
    solved = of_sources(solutions(course, bundle.homes))
    with Judge(bundle) as judge, judge.sit(solved) as sitting, judge.threads(processors()) as pool:
        for reward in {reward.training: reward for reward in bundle.rewards}.values():
            runs = measured[reward.training] = []
            try:
                for measurement in pool.map(
                    partial(RewardExamination(sitting, reward).agents[0].attempt, reward), range(seeds)
                ):
                    runs.append(measurement)
                    on_progress(reward.agent, len(runs) / seeds)
            except Stopped as stopped:
                raise Refusal(
                    f"The reference could not train {reward.agent}:\n{of_failure(None, stopped.outcome)}"
                ) from None
    return [_finding(reward, measured[reward.training]) for reward in bundle.rewards]


def _finding(reward: Reward, runs: list[Measurement]) -> Finding:
    returns = np.array([run.mean_return for run in runs])
    greedy = np.array([run.greedy_return for run in runs])
    misses = int((returns < reward.threshold).sum())
    rate = (misses / len(runs)) ** ATTEMPTS
    return Finding(
        rate <= TOLERATED,
        f"{reward.id}: median {np.median(returns):+.2f}, from {returns.min():+.2f} to {returns.max():+.2f}, "
        f"standard deviation {returns.std(ddof=1):.2f}; "
        f"greedy median {np.median(greedy):+.2f}, worst {greedy.min():+.2f}\n"
        f"        {misses} of {len(runs)} seeds miss {reward.threshold:+.2f}. False-fail rate with {ATTEMPTS} tries: "
        f"{rate:.2g}, and with 95% confidence below {_upper_bound(misses, len(runs)) ** ATTEMPTS:.2g}",
    )


def _upper_bound(misses: int, runs: int) -> float:
    """Clopper and Pearson's: the largest miss rate at which so few misses still have a 5% chance."""
    rates = np.linspace(1e-4, 1 - 1e-4, 9999)[:, None]
    counts = np.arange(misses + 1)
    ways = np.concatenate([[0], np.cumsum(np.log((runs - counts[:-1]) / counts[1:]))])
    chance = np.exp(ways + counts * np.log(rates) + (runs - counts) * np.log1p(-rates)).sum(axis=1)
    return float(rates[chance >= 0.05].max())
