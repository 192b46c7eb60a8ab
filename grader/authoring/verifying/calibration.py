"""`grade verify --calibrate N`: how right answers spread over seeds, and what a threshold or an agent's checks risk."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from grader.authoring.bundling.assembly import assemble, solutions
from grader.authoring.sources.course import Assignment, Course
from grader.authoring.verifying import agent_calibration
from grader.authoring.verifying.agent_verification import Sources, right_styles
from grader.authoring.verifying.verification import SECRET, Remark
from grader.errors import Refusal
from grader.formats.bundle import AgentReward, Reward, WholeAgent
from grader.handin.reading import of_sources
from grader.judge import Judge, Options, kinds
from grader.judge.examination import Shortfall
from grader.judge.options import OnProgress, processors
from grader.judge.rewards.attempts import ATTEMPTS
from grader.judge.rewards.examination import RewardExamination
from grader.judge.rewards.measuring import Measurement
from grader.judge.rules.explanation import of_failure
from grader.judge.worker import Stopped

TOLERATED = 1e-3  # the estimated chance of failing right code, beyond which a threshold is reported


def calibrate(course: Course, assignment: Assignment, seeds: int, on_progress: OnProgress) -> list[Remark]:
    bundle = assemble(course, assignment, SECRET)
    solved = solutions(course, bundle.homes)
    styles = {task.id: {"the reference": solved} | right_styles(course, task, solved) for task in bundle.whole_agents}
    remarks: list[Remark] = []
    measured: dict[str, list[Measurement]] = {}
    with Judge(bundle) as judge:
        for task in bundle.whole_agents:
            misses = agent_calibration.count_misses(judge, task, styles[task.id], seeds, on_progress)
            remarks.append(of_checks(task, misses))
        for reward in {reward.training: reward for reward in bundle.rewards}.values():
            answers = styles[reward.agent] if isinstance(reward, AgentReward) else {"the reference": solved}
            runs = measured[reward.training] = []
            for measurement in _measure(judge, reward, answers, seeds):
                runs.append(measurement)
                on_progress(reward.id, len(runs) / seeds)
    return remarks + [_of_threshold(reward, measured[reward.training]) for reward in bundle.rewards]


def _measure(judge: Judge, reward: Reward, answers: dict[str, Sources], seeds: int) -> Iterator[Measurement]:
    """The seeds are dealt out among the right answers."""
    for first, (style, sources) in enumerate(list(answers.items())[:seeds]):
        with (
            judge.sit(of_sources(sources), Options(trains_to_the_end=True)) as sitting,
            judge.threads(processors()) as pool,
        ):
            examination = kinds.examinations(sitting).of(reward.id, RewardExamination)
            try:
                yield from pool.map(partial(examination.agents[0].attempt, reward), range(first, seeds, len(answers)))
            except (Stopped, Shortfall) as failure:
                why = of_failure(None, failure.outcome) if isinstance(failure, Stopped) else str(failure)
                raise Refusal(f"{reward.id} could not be trained with {style}:\n{why}") from None


def of_checks(task: WholeAgent, styles: dict[str, agent_calibration.Misses]) -> Remark:
    runs = sum(each.seeds for each in styles.values())
    failed = sum(each.failed for each in styles.values())
    missed = sum(each.first_misses for each in styles.values())
    worst = max(each.false_fail_rate for each in styles.values())
    lines = [f"{task.id}: {failed} of {runs} runs of {len(styles)} right styles fail, and {missed} miss a first try."]
    if not (failed or any(each.has_lost_a_try for each in styles.values())):
        bound = min(1.0, 2 * _upper_bound(missed, runs) ** task.tries)  # in public, and again on hidden worlds
        lines += [
            f"False-fail rate with {task.tries} tries, with 95% confidence: below {bound:.2g},",
            "if the styles miss equally often, and no later try is missed more often than the first.",
        ]
    if missed:
        lines.append(f"False-fail rate of the worst style, estimated from its misses in each try: {worst:.2g}")
        lines += [f"{style}: {line}" for style, misses in styles.items() for line in misses.lines()]
    return Remark(worst <= TOLERATED, "\n        ".join(lines))


def _of_threshold(reward: Reward, runs: list[Measurement]) -> Remark:
    returns = np.array([run.mean_return for run in runs])
    greedy = np.array([run.greedy_return for run in runs])
    misses = int((returns < reward.threshold).sum())
    rate = (misses / len(runs)) ** ATTEMPTS
    return Remark(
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
