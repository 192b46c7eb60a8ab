"""The check on acting. The learning rate is next to 0, so every action comes from the actor that is returned."""

import numpy as np

from grader.checks import Finding, Run, Trial, blame_optimiser, check_habits
from grader.parts.mistakes import Actor, Optimiser, Stepping

from .policy import FROZEN, Numbers, Policy, in_words, policy_of, train
from .worlds import Meadow

ROLLOUTS, ROLLOUT, EPOCHS = 24, 16, 4


def examine(trial: Trial) -> None:
    meadow = Meadow(trial.rng)
    run = train(trial, meadow, ROLLOUTS, ROLLOUT, epochs=EPOCHS, learning_rate=FROZEN)
    policy = policy_of(run, meadow)
    run.ask(meadow.codes, "value", shape=(1,))
    check_habits(run)
    _check_resets(run)
    if run.optimisers.steps:
        blame_optimiser(run, f"Your agent trained for {in_words(run)}.")
    check_passes(run)
    _check_learning_rate(trial, run, policy)
    _check_start(run.trace.actions, policy)
    _check_draws(run.trace.actions, policy)


def check_passes(run: Run) -> None:
    """The updates of an agent that has an optimiser of its own making cannot be counted."""
    made = run.optimisers.steps
    rollouts = run.settings["steps"] // run.settings["rollout"]
    least = rollouts * run.settings["epochs"]
    evidence = f"With {in_words(run, 'epochs')}, at least {least} updates are due. Your optimisers made {made}."
    if 0 < made < 0.9 * least:
        raise Finding(evidence, Optimiser.TOO_FEW_UPDATES, final=True)
    if made % rollouts and not made % (rollouts - 1):
        evidence = f"In {in_words(run)} your optimisers made {made} updates: enough for {rollouts - 1} rollouts."
        raise Finding(evidence, Optimiser.LAST_ROLLOUT_UNUSED, final=True)


def _check_resets(run: Run) -> None:
    trace = run.trace
    interrupted = int((trace.first[1:] & ~(trace.terminated | trace.truncated)[:-1]).sum())
    if interrupted > ROLLOUTS / 2:
        evidence = f"In {in_words(run)}, {interrupted} of your resets came in the middle of an episode."
        raise Finding(evidence, Stepping.RESETS_MID_EPISODE, final=True)


def _check_learning_rate(trial: Trial, run: Run, policy: Policy) -> None:
    """From the same start, other rewards must leave the same actor."""
    meadow = Meadow(trial.rng)
    twin = trial.train(meadow, **run.settings)
    gap = np.abs(np.subtract(policy_of(twin, meadow), policy)).max()
    if np.allclose(twin.trace.actions[0], run.trace.actions[0]) and gap > 0.05:
        evidence = (
            f"Your agent trained twice from one seed, on different rewards, with learning_rate {FROZEN:g}. That is "
            f"too small to change anything, yet the two actors' outputs ended {gap:.2f} apart."
        )
        raise Finding(evidence, Optimiser.LEARNING_RATE_IGNORED, final=True)


def _check_start(actions: Numbers, policy: Policy) -> None:
    std, spread = policy.std[0], actions.std(axis=0)
    if ((std > 0.3) & (std < 1.6)).all():
        return
    evidence = f"Before any learning, your actor gave std = {_listed(std)}. Its actions varied by {_listed(spread)}."
    if np.allclose(np.log(spread + 1e-9), std, atol=0.15):
        raise Finding(evidence, Actor.LOG_STD_RETURNED)
    if np.allclose(spread, std, rtol=0.3) or std.min() > 1.6:
        raise Finding(evidence, Actor.STD_STARTS_WRONG)
    raise Finding(evidence)


def _check_draws(actions: Numbers, policy: Policy) -> None:
    """Each limit is at least five standard errors from what a right agent gives."""
    deviations = (actions - policy.mean) / policy.std
    evidence = (
        f"The learning rate was too small to change anything, and your agent acted {len(actions)} times in one state.\n"
        "\n"
        f"your actor:    mean {_listed(policy.mean[0])}, standard deviation {_listed(policy.std[0])}\n"
        f"your actions:  mean {_listed(actions.mean(axis=0))}, standard deviation {_listed(actions.std(axis=0))}, "
        f"from {actions.min():.2f} to {actions.max():.2f}"
    )
    if deviations.std(axis=0).max() < 0.01:
        raise Finding(evidence, Actor.ACTIONS_NOT_DRAWN, final=True)
    if np.abs(actions).max() <= 1 and np.ptp(actions) > 1.5:
        raise Finding(f"{evidence}\n\nThe Box ran from -3 to 3.", Actor.ACTIONS_HELD_WITHIN_1)
    is_centred = np.abs(deviations.mean(axis=0)).max() < 0.3
    if not (is_centred and 0.85 < deviations.std() < 1.15 and np.abs(deviations).max() > 2):
        raise Finding(evidence, Actor.ACTIONS_FROM_ANOTHER_DISTRIBUTION)
    correlation = np.asarray(np.corrcoef(deviations.T))[0, 1]
    if abs(correlation) > 0.5:
        raise Finding(
            f"{evidence}\n\nThe two parts had a correlation of {correlation:.2f}.", Actor.ONE_DRAW_FOR_ALL_PARTS
        )


def _listed(numbers: Numbers) -> str:
    return "[" + ", ".join(f"{number:.2f}" for number in numbers) + "]"


def examine_who_acts(trial: Trial) -> None:
    """Two networks that start apart soon agree, so only a reading of the first update can tell them apart."""
    for fault in trial.diagnose(rollout=64, epochs=2).findings:
        if fault.mistake == Actor.ACTS_WITH_ANOTHER_NETWORK.id:
            raise Finding(fault.evidence, fault.mistake, final=True)
