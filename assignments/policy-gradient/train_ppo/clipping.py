"""The checks on the clipped objective: one rollout, many passes over it, and how far the policy has moved."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from grader.checks import Finding, Run, Trial
from grader.parts.mistakes import Actor, Gaussian, Ratio

from .acting import check_passes
from .policy import Numbers, in_words, policy_of, train
from .worlds import Lever

ROLLOUT = 2048  # long enough for the good actions to stand out from the luck


@dataclass
class Pull:
    """One training at the lever, and the chance of a good action before and after it."""

    lever: Lever
    run: Run
    before: float
    after: float

    @property
    def gain(self) -> float:
        return self.after - self.before

    def describe(self) -> str:
        lever = self.lever
        side = "above" if lever.direction[0] > 0 else "below"
        good = f"An action {side} 0" if lever.parts == 1 else f"Of all actions of {lever.parts} parts, half"
        luck = f", give or take {lever.luck:g}" if lever.luck else ""
        return (
            f"Your agent trained for {in_words(self.run, 'epochs', 'clip')}, in one state.\n"
            f"{good} earned {lever.PAY:g} and any other {-lever.PAY:g}{luck}.\n\n"
            f"chance of a good action at first:  {self.before:4.0%}\n"
            f"after the updates:                 {self.after:4.0%}"
        )

    def beyond(self, limit: float) -> str:
        return f"{self.describe()}\na right PPO stops short of:        {self.before + limit:4.0%}"


def pull(trial: Trial, lever: Lever, clip: float, learning_rate: float = 3e-3) -> Pull:
    """The last try takes more and smaller steps, for an agent that overshoots the objective's peak."""
    care = 3 if trial.is_last else 1
    run = train(trial, lever, 1, ROLLOUT, epochs=50 * care, clip=clip, learning_rate=learning_rate / care)
    check_passes(run)
    mean, std = policy_of(run, lever)
    lead = float(mean[0] @ lever.direction) / (float(np.linalg.norm(std)) + 1e-12)
    return Pull(lever, run, _chance_at_first(lever, run.trace.actions), NormalDist().cdf(lead))


def _chance_at_first(lever: Lever, actions: Numbers) -> float:
    """A Gaussian that is fitted to the rollout gives it more exactly than a count of the good actions does."""
    if lever.bound < 1:  # an agent may clip what it sends, which leaves only the signs
        return float(lever.is_good(actions).mean())
    leads = actions @ lever.direction
    return NormalDist().cdf(float(leads.mean()) / (float(leads.std()) + 1e-12))


def examine_limit(trial: Trial) -> None:
    """At the tight clip, right agents gain about 0.025, one with a fixed clip of 0.2 gains 0.11, and no clip 0.35.

    One that takes no minimum drifts there too, but at most a third of the way to certainty. With no clip it goes
    over two thirds of the way. At the wide clip right agents gain about 0.06, and one with no minimum 0.2.
    """
    tight_limit, wide_limit = 0.07, 0.14
    tight = pull(trial, Lever(trial.rng, parts=1, luck=6.5), clip=0.04)
    if tight.gain < -tight_limit:
        raise Finding(tight.describe(), Actor.OBJECTIVE_MINIMISED)
    if tight.gain > max(tight_limit, (1 - tight.before) / 2):
        raise Finding(tight.beyond(tight_limit), Ratio.UPDATE_NOT_LIMITED)
    wide = pull(trial, Lever(trial.rng, parts=1, luck=14), clip=0.2)
    if wide.gain > wide_limit:
        raise Finding(wide.beyond(wide_limit), Ratio.MINIMUM_MISSING)
    if tight.gain > tight_limit:
        raise Finding(tight.beyond(tight_limit), Ratio.CLIP_IGNORED if tight.gain < 0.16 else None)


def examine_parts(trial: Trial) -> None:
    """Right agents gain about 0.045. A ratio for each part gains 0.16, and the parts' mean log-density 0.35."""
    limit = 0.1
    many = pull(trial, Lever(trial.rng, parts=32, luck=15), clip=0.2, learning_rate=2e-3)
    if many.gain > limit:
        evidence = f"{many.beyond(limit)}\n\nWith actions of one part, your agent did stop in time."
        raise Finding(evidence, Gaussian.PARTS_NOT_SUMMED)


def examine_bounds(trial: Trial) -> None:
    """Right agents gain about 0.08. One that learns from the clipped actions gains 0.3."""
    limit = 0.18
    narrow = pull(trial, Lever(trial.rng, parts=1, luck=10, bound=0.05), clip=0.2, learning_rate=1e-2)
    if abs(narrow.gain) > limit:
        evidence = (
            f"{narrow.beyond(limit)}\n\nThe Box ran from -0.05 to 0.05, so nearly every action lay outside it. "
            "In a wide Box, your agent did stop in time."
        )
        raise Finding(evidence, Ratio.LEARNS_FROM_CLIPPED_ACTIONS)
