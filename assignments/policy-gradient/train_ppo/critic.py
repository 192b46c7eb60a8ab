"""The experiment on the critic: train on the tour, and compare what was learned with the truth."""

import numpy as np

from grader.checks import Finding, Run, Trial, blame_optimiser

from .policy import Numbers, in_words, train, untrained
from .suspects import culprit
from .worlds import A, G, Tour

GAMMA, LAM = 0.7, 0.3
TOLERANCE = 0.45  # right agents come within about 0.2, and the nearest known mistake is off by 1
STATES = "ABCDEFGH"

# Starting from A, each rollout ends in the middle of an episode. Starting from G, it ends with a termination.
# G's bonus moves the average value away from 0, where a normalised target would hold it.
BONUSES = {A: 0.0, G: 0.6}


def examine(trial: Trial) -> None:
    for first in BONUSES:
        tour, run, values = _visit(trial, first)
        if not (np.abs(values - tour.true_values(GAMMA)) <= TOLERANCE).all():
            evidence = _side_by_side(tour, run, values)
            raise _explain(trial, tour, run, values, evidence) if trial.is_last else Finding(evidence)


def _visit(trial: Trial, first: int) -> tuple[Tour, Run, Numbers]:
    rollouts = 200 if trial.attempt else 40
    tour = Tour(trial.rng, first, change=len(STATES) * rollouts * 2 // 5, bonus=BONUSES[first])
    run = _train(trial, tour, rollouts)
    return tour, run, _values(run, tour)


def _train(trial: Trial, tour: Tour, rollouts: int, gamma: float = GAMMA) -> Run:
    """A later try makes more and smaller updates, so that the values settle and can be matched to a mistake."""
    epochs, rate = (3, 2e-3) if trial.attempt else (7, 5e-3)
    return train(trial, tour, rollouts, len(STATES), epochs=epochs, gamma=gamma, lam=LAM, clip=0.3, learning_rate=rate)


def _values(run: Run, tour: Tour) -> Numbers:
    return run.ask(tour.codes, "value", shape=(len(STATES),))


def _explain(trial: Trial, tour: Tour, run: Run, values: Numbers, evidence: str) -> Finding:
    if not np.isfinite(values).all():
        return Finding(evidence)
    start = untrained(trial, run, tour)
    if start and np.allclose(_values(start, tour), values, atol=1e-3):
        blame_optimiser(run, evidence)
        return Finding(evidence, "critic_not_trained")
    mistake = culprit(tour, values, GAMMA, LAM) or _follow_up(trial)
    if not mistake and tour.first == A:
        # A run's last step is truncated, which jolts an agent that mishandles truncation. From G it terminates.
        other, _, other_values = _visit(trial, G)
        mistake = culprit(other, other_values, GAMMA, LAM)
    return Finding(evidence, mistake)


def _follow_up(trial: Trial) -> str | None:
    """Train with gamma 0, where each target is just the reward, and with rewards that are all well above 0."""
    tour = Tour(trial.rng, A, bonus=4.0)
    values, rewards = _values(_train(trial, tour, 120, gamma=0.0), tour), tour.column("reward")
    if np.ptp(values) < 0.4 and abs(values.mean() - rewards.mean()) < 0.8:
        return "critic_rows_mixed"
    if abs(values.mean()) < 1 and np.ptp(values) > 1 and np.corrcoef(values, rewards)[0, 1] > 0.8:
        return "critic_target_normalised"
    return None


def _side_by_side(tour: Tour, run: Run, values: Numbers) -> str:
    """The tour as a table of its moves, with the true value of each state beside the learned one."""
    truth = tour.true_values(GAMMA)
    lines = [
        f"Your agent trained for {in_words(run, 'gamma', 'lam')}.",
        "Each rollout visited these states from top to bottom, whatever the actions were.",
        f"A * marks each value that is off by more than {TOLERANCE}.",
        "",
        "state  reward  next state       true V   your V",
    ]
    for state in np.roll(np.arange(len(STATES)), -tour.first):
        move, learned = tour.moves[state], values[state]
        ending = ", terminated" if move.terminated else ", truncated" if move.truncated else ""
        shown = f"{learned:+.2f}" if abs(learned) < 1000 else f"{learned:+.0e}"
        mark = "" if abs(learned - truth[state]) <= TOLERANCE else " *"
        lines.append(
            f"{STATES[state]:^5}  {move.reward:+6.2f}  {STATES[move.to] + ending:<15} {truth[state]:+7.2f} "
            f"{shown:>8}{mark}"
        )
    return "\n".join([*lines, "", f"For the first {tour.change} steps, E's reward had the other sign."])
