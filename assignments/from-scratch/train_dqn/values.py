"""The check on values: train in the maze, and compare what was learned with the truth."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grader.checks import Finding, Run, Trial, blame_optimiser, check_habits
from grader.parts.mistakes import (
    Discount,
    Exploration,
    LastLayer,
    Loss,
    Mistake,
    Replay,
    Rewards,
    Storage,
    TargetNetwork,
)
from grader.parts.small_world import marked

from . import exploration, memory
from .pace import check_pace
from .suspects import Inquiry, squashed_output
from .worlds import STILL, Maze, Table

GAMMA = 0.7
TOLERANCE = 0.25  # right agents come within about 0.05, and the nearest known mistake is off by over 0.5
STATES = "ABCDEF"


class Length(NamedTuple):
    steps: int
    learning_rate: float
    tau: float  # copies that come much faster make Adam overshoot and ring


SHORT, LONG = Length(1600, 5e-3, 0.05), Length(6400, 2.5e-3, 0.025)

# These names also fit an agent that is right but slow to start, which a longer training will clear.
_MAY_BE_SLOW = (
    None,
    TargetNetwork.FUTURE_NEVER_ARRIVES,
    Discount.WRONG_GAMMA,
    Rewards.REWARDS_SCALED,
    LastLayer.OUTPUT_SQUASHED,
)


class _WrongRule(Finding):
    """The values have settled on a mistake. That could still be chance, but more steps would not cure it."""


def examine(trial: Trial) -> None:
    """Some right agents are always too slow for the short training, so every try may go on to the long one."""
    try:
        _examine(trial, SHORT)
    except Finding as finding:
        if finding.final or isinstance(finding, _WrongRule):
            raise
        _examine(trial, LONG)


def _examine(trial: Trial, length: Length) -> None:
    maze = Maze(trial.rng)
    run = _train(trial, maze, length)
    check_habits(run)
    check_pace(run, share=0.6)
    values = run.ask(maze.codes, shape=maze.shape)
    _check_all_are_drawn(maze, run)
    _check_coverage(trial, maze, run)
    if not _are_right(maze, values, GAMMA):
        raise _explain(trial, maze, run, values)
    _check_rows(maze, run, values)


def _train(trial: Trial, maze: Maze, length: Length, **changes: float) -> Run:
    """Every action is random, so that the values do not depend on how well the agent explores."""
    settings = {
        "memory": 2 * length.steps,
        "learn_every": 4,
        "gamma": GAMMA,
        "epsilon_start": 1.0,
        "epsilon_end": 1.0,
    }
    return trial.train(maze, **(settings | length._asdict() | changes))


def _length_of(run: Run) -> Length:
    return LONG if run.settings["steps"] == LONG.steps else SHORT


def _is_the_last_chance(trial: Trial, run: Run) -> bool:
    """Only then is a failure worth further trainings to explain it."""
    return trial.is_last and _length_of(run) == LONG


def _are_right(maze: Maze, values: Table, gamma: float) -> bool:
    return bool((np.abs(values - maze.true_values(gamma)) <= TOLERANCE).all())


def _check_all_are_drawn(maze: Maze, run: Run) -> None:
    """An agent that draws only among the other actions shares a state's visits between two, whichever they are."""
    states, actions = maze.states_of(run.trace.observations), run.trace.actions
    stretches = [
        np.sort(np.bincount(taken[start : start + 15], minlength=3))
        for taken in (actions[states == state] for state in range(len(maze.codes)))
        for start in range(0, len(taken) - 14, 15)
    ]
    shared_by_two = sum(counts[0] == 0 and counts[1] >= 4 for counts in stretches)
    if shared_by_two > len(stretches) / 2 and len(np.unique(actions)) == 3:
        evidence = (
            f"Epsilon was 1 throughout, in a world of three actions. Yet in {shared_by_two} of {len(stretches)} "
            "stretches of 15 visits to a state, you drew from only two of them."
        )
        raise Finding(evidence, Exploration.BEST_ACTION_NEVER_DRAWN, final=True)


def _check_coverage(trial: Trial, maze: Maze, run: Run) -> None:
    """No value can be judged if its action was hardly tried. The fault is then one of exploration."""
    later = slice(len(run.trace) // 4, None)
    counts = np.zeros(maze.shape)
    np.add.at(counts, (maze.states_of(run.trace.observations[later]), run.trace.actions[later]), 1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    if shares.min() > 0.1:
        return
    state, action = np.unravel_index(shares.argmin(), shares.shape)
    evidence = (
        f"Epsilon was 1 throughout, so each of {maze.shape[1]} actions should be as likely as the others. In your "
        f"last {counts[state].sum():.0f} visits to one state, action {action} made up "
        f"{shares[state, action]:.0%} of your choices."
    )
    overall = counts.sum(axis=0)
    if overall.min() == 0 and (np.delete(shares, overall.argmin(), axis=1) > 0.3).all():
        raise Finding(evidence, Exploration.SOME_ACTIONS_NEVER_DRAWN, final=True)
    if _is_the_last_chance(trial, run):
        _consult(exploration.examine, trial, evidence)
    raise Finding(evidence)


def _consult(check: Callable[[Trial], None], trial: Trial, evidence: str, only: Mistake | None = None) -> None:
    """For an agent that has failed here: raise what another check finds, if it names a mistake, or `only` one."""
    try:
        check(trial)
    except Finding as finding:
        if finding.mistake and (only is None or only.id == finding.mistake):
            raise Finding(f"{evidence}\n\n{finding.evidence}", finding.mistake) from None


def _check_rows(maze: Maze, run: Run, values: Table) -> None:
    among_fewer = run.ask(maze.codes[:2], shape=(2, maze.shape[1]))
    if not np.allclose(among_fewer, values[:2], atol=1e-3):
        evidence = (
            f"Asked about six states at once, your network gave the first {np.round(values[0], 3).tolist()}. "
            f"Asked about two of them, it gave that same state {np.round(among_fewer[0], 3).tolist()}."
        )
        raise Finding(evidence, LastLayer.ROWS_NOT_INDEPENDENT, final=True)


def _explain(trial: Trial, maze: Maze, run: Run, values: Table) -> Finding:
    evidence = _side_by_side(maze, run, values)
    if run.optimisers.steps and values.any():  # a last ReLU that gives only zeros lets no gradient through either
        blame_optimiser(run, evidence)
    if _length_of(run) == LONG and not trial.is_last:  # another try follows, so a name would go unread
        return Finding(evidence)
    mistake = _culprit(trial, maze, run, values)
    if not mistake and np.abs(values).max() < 1:  # as small as a new network's, so it has learned nothing
        blame_optimiser(run, evidence)
    if not mistake and _is_the_last_chance(trial, run):
        return _follow_up(trial, maze, evidence)
    return Finding(evidence, mistake) if mistake in _MAY_BE_SLOW else _WrongRule(evidence, mistake)


def _culprit(trial: Trial, maze: Maze, run: Run, values: Table) -> Mistake | None:
    if not np.abs(values).max() < 1e4:
        return None
    if squashed_output(values):
        return LastLayer.OUTPUT_SQUASHED
    culprit = Inquiry(maze, run.trace, GAMMA, values).culprit()
    if culprit not in (None, Loss.ROWS_MIXED, TargetNetwork.FUTURE_NEVER_ARRIVES):
        return culprit
    if np.abs(values - maze.column("reward")).max() < 0.7:
        # The average future here is near 0, so no future and an average one look alike. Not so in a richer maze.
        richer = Maze(trial.rng, bonus=2.0)
        again = _train(trial, richer, _length_of(run))
        return Inquiry(richer, again.trace, GAMMA, again.ask(richer.codes, shape=richer.shape)).culprit()
    is_blind_to_states = np.ptp(values, axis=0).max() < 1.5
    if is_blind_to_states and _needs_whole_numbers(trial, maze, _length_of(run)):
        return Storage.OBSERVATIONS_ROUNDED
    return culprit


def _needs_whole_numbers(trial: Trial, maze: Maze, length: Length) -> bool:
    """Whether the agent learns the same maze once its observations are 0 or 1."""
    whole = copy.deepcopy(maze)
    whole.codes = np.ceil(maze.codes)
    return _are_right(whole, _train(trial, whole, length).ask(whole.codes, shape=whole.shape), GAMMA)


def _follow_up(trial: Trial, maze: Maze, evidence: str) -> Finding:
    """Train again with less to go wrong. If that cures the agent, the fault lies in what was taken away."""

    def error_in_rewards(tau: float) -> Table:
        run = _train(trial, maze, SHORT, gamma=0.0, tau=tau)
        errors: Table = np.abs(run.ask(maze.codes, shape=maze.shape) - maze.column("reward"))
        return errors

    errors = error_in_rewards(tau=0.1)
    if errors.min() > 100:
        return Finding(evidence, Loss.LOSS_HAS_NO_FLOOR)
    if errors.mean() > 0.4 and error_in_rewards(tau=STILL).max() < TOLERANCE:
        return Finding(evidence, TargetNetwork.TARGET_UPDATE_REVERSED)
    _consult(memory.examine, trial, evidence, only=Replay.MEMORY_KEEPS_OLDEST)
    if errors.max() < TOLERANCE:
        return Finding(f"{evidence}\n\nWith gamma 0 it learned every reward. So look at how it values the next state.")
    _consult(exploration.examine, trial, evidence, only=TargetNetwork.RETURNS_ANOTHER_NETWORK)
    return Finding(
        f"{evidence}\n\nWith gamma 0, where each target is just the reward, it was still off by {errors.max():.2f}. "
        "So look at what you store, at the loss and at the optimiser, before the rest of the target."
    )


def _side_by_side(maze: Maze, run: Run, values: Table) -> str:
    """The maze as a table of its moves, with the true value of each beside the learned one."""
    truth = maze.true_values(GAMMA)
    lines = [
        f"Your agent took {len(run.trace):,} steps in this world, with gamma {GAMMA} and epsilon 1.",
        f"A * marks each value that is off by more than {TOLERANCE}.",
        "",
        "state action  reward  next state       true Q   your Q",
    ]
    for state, action in np.ndindex(*maze.shape):
        move = maze.moves[state][action]
        name = STATES[state] if action == 0 else ""
        learned, right = values.item(state, action), truth.item(state, action)
        lines.append(
            f"{name:^5} {action:^6}  {move.reward:+6.2f}  {move.destination(STATES):<15} "
            f"{right:+7.2f} {marked(learned, right, TOLERANCE)}"
        )
    return "\n".join(lines)
