"""The check on the standard deviation: it shrinks where precision pays, and grows where boldness does."""

import numpy as np

from grader.checks import Finding, Trial
from grader.parts.mistakes import Actor, Entropy

from .policy import policy_of, train
from .worlds import Bullseye, Outskirts

ENTROPY_WEIGHT = 3.0  # large enough to outweigh the rewards


def examine(trial: Trial) -> None:
    narrow, acted = _narrowed(trial)
    before, wide = _widened(trial, ENTROPY_WEIGHT)
    evidence = (
        "Your agent trained in two worlds of one state. Where actions near 0 earned most, its standard deviation "
        f"ended at {narrow:.3f}. Where actions far from 0 did, it went from about {before:.2f} to {wide:.3f}."
    )
    if abs(wide - narrow) < 1e-3:
        raise Finding(evidence, Actor.STD_NOT_LEARNED)
    if wide < 0.985 * before:
        before, without_bonus = _widened(trial, entropy_weight=0.0)
        evidence += (
            f" There entropy_weight was {ENTROPY_WEIGHT:g}. With entropy_weight 0, it went from about {before:.2f} "
            f"to {without_bonus:.3f}."
        )
        raise Finding(evidence, Entropy.ENTROPY_PENALISED if without_bonus > 1.02 * before else None)
    if narrow > 0.85 * wide:
        raise Finding(f"{evidence} The first should be well below the second.")
    if not 0.72 < acted / narrow < 1.35:
        evidence = (
            "Your agent trained in a world of one state, where actions near 0 earned most, until at the end the "
            f"rewards were pure luck. Its actor ended with a standard deviation of {narrow:.2f}, but the actions "
            f"of its last rollout varied by {acted:.2f}."
        )
        raise Finding(evidence, Actor.ACTIONS_FROM_ANOTHER_DISTRIBUTION)


def _narrowed(trial: Trial) -> tuple[float, float]:
    """The actor's standard deviation at the end, and that of the last rollout's actions."""
    rollouts, rollout, care = 6, 256, 3 if trial.is_last else 1
    world = Bullseye(trial.rng, calm=(rollouts - 1) * rollout)
    run = train(trial, world, rollouts, rollout, epochs=30 * care, clip=0.15, learning_rate=5e-3 / care)
    return float(policy_of(run, world).std.mean()), float(run.trace.actions[-rollout:].std())


def _widened(trial: Trial, entropy_weight: float) -> tuple[float, float]:
    """The standard deviation of the one rollout's actions, and the actor's afterwards.

    The updates are few and small, because nothing limits what a large bonus does to it.
    """
    world = Outskirts(trial.rng)
    run = train(trial, world, 1, 2048, epochs=20, clip=0.3, learning_rate=3e-3, entropy_weight=entropy_weight)
    return float(np.std(run.trace.actions, axis=0).mean()), float(policy_of(run, world).std.mean())
