"""The check on the critic: train on the tour, and compare what was learned with the truth."""

import numpy as np

from grader.checks import Finding, Run, Trial, blame_optimiser
from grader.parts.mistakes import Advantage, Loss, Mistake, Optimiser, Rewards
from grader.parts.small_world import marked

from .policy import Numbers, in_words, train, untrained
from .suspects import culprit
from .worlds import H, Tour

GAMMA, LAM = 0.7, 0.3
STATES = "ABCDEFGH"
# Right agents come within about 0.3, and the nearest known mistake is off by 1. H is seen least, and so learned
# least well, but a mistake at a rollout's end puts it off by 1.7 or more.
TOLERANCES = np.array([0.6] * 7 + [1.0])


def examine(trial: Trial) -> None:
    for terminates in (False, True):
        tour, run, values = _visit(trial, terminates)
        if not (np.abs(values - tour.true_values(GAMMA)) <= TOLERANCES).all():
            evidence = _side_by_side(tour, run, values)
            raise _explain(trial, tour, run, values, evidence) if trial.is_last else Finding(evidence)


def _visit(trial: Trial, terminates: bool) -> tuple[Tour, Run, Numbers]:
    rollouts = 60 if trial.is_last else 24
    if terminates:
        # The bonus moves the average value away from 0, where a normalised target would hold it.
        tour = Tour(trial.rng, rollouts, terminates, bonus=0.6)
    else:
        tour = Tour(trial.rng, rollouts, terminates, change=len(Tour.ROUTE) * rollouts // 3)
    run = _train(trial, tour)
    return tour, run, _values(run, tour)


def _train(trial: Trial, tour: Tour, gamma: float = GAMMA) -> Run:
    """The last try makes more and smaller updates, so that the values settle and can be matched to a mistake."""
    clip, rate = (0.12, 2e-3) if trial.is_last else (0.22, 4e-3)
    rollouts, rollout = tour.rollouts, len(tour.ROUTE)
    return train(trial, tour, rollouts, rollout, epochs=10, gamma=gamma, lam=LAM, clip=clip, learning_rate=rate)


def _values(run: Run, tour: Tour) -> Numbers:
    return run.ask(tour.codes, "value", shape=(len(STATES),))


def _explain(trial: Trial, tour: Tour, run: Run, values: Numbers, evidence: str) -> Finding:
    if not np.isfinite(values).all():
        return Finding(evidence)
    start = untrained(trial, run, tour)
    if start and np.allclose(_values(start, tour), values, atol=1e-3):
        blame_optimiser(run, evidence)
        return Finding(evidence, Optimiser.CRITIC_NOT_TRAINED)
    return Finding(evidence, culprit(tour, values, GAMMA, LAM) or _follow_up(trial))


def _follow_up(trial: Trial) -> Mistake | None:
    """Train with gamma 0, where each target is just the reward, and with rewards that are all well above 0."""
    tour = Tour(trial.rng, rollouts=30, terminates=True, bonus=4.0)
    values, rewards = _values(_train(trial, tour, gamma=0.0), tour)[:H], tour.column("reward")[:H]
    if np.ptp(values) < 0.4 and abs(values.mean() - rewards.mean()) < 0.8:
        return Loss.ROWS_MIXED
    if abs(values.mean()) < 1 and np.ptp(values) > 1 and np.corrcoef(values, rewards)[0, 1] > 0.8:
        return Advantage.CRITIC_TARGET_NORMALISED
    scale = values @ rewards / (rewards @ rewards)
    if not 0.8 < scale < 1.25 and np.abs(values - scale * rewards).max() < 0.15 * np.ptp(values):
        return Rewards.REWARDS_CHANGED
    return None


def _side_by_side(tour: Tour, run: Run, values: Numbers) -> str:
    """The tour as a table of its moves, with the true value of each state beside the learned one."""
    truth = tour.true_values(GAMMA)
    lines = [
        f"Your agent trained for {in_words(run, 'gamma', 'lam')}.",
        f"Whatever the actions, each rollout went from A to G {Tour.ROUNDS} times. All but the last then ended with H.",
        "A * marks each value that is too far off.",
        "",
        "state  reward  next state       true V   your V",
    ]
    for state, (move, learned) in enumerate(zip(tour.moves, values, strict=True)):
        yours = marked(learned, truth[state], TOLERANCES[state])
        where = move.destination(STATES)
        lines.append(f"{STATES[state]:^5}  {move.reward:+6.2f}  {where:<15} {truth[state]:+7.2f} {yours}")
    if tour.change:
        lines += ["", f"For the first {tour.change:,} steps, E's reward had the other sign."]
    return "\n".join(lines)
