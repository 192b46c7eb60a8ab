"""Which mistake explains a critic's values.

A critic that has settled equals its own targets. So each suspect works out one rollout's targets from the learned
values, with its mistake, and the culprit is the one whose targets are those values again.
"""

from collections.abc import Iterator

import numpy as np

from grader.parts.actor_critic import TOLD_BY_VALUES, Rollout
from grader.parts.mistakes import Advantage, Future, LastLayer, Mistake, Rewards, Storage

from .policy import Numbers
from .worlds import E, Tour

FIT = 0.5  # how near the culprit's targets must be
LEAD = 0.15  # and how much nearer than those of any other mistake


def culprit(tour: Tour, values: Numbers, gamma: float, lam: float) -> Mistake | None:
    misfits: dict[Mistake | None, float] = {}
    for mistake, rollout in _suspects(tour, gamma, lam):
        misfit = min(_misfit(rollout._replace(lam=each), values) for each in (0, lam, 1))
        misfits[mistake] = min(misfit, misfits.get(mistake, np.inf))
    best, second = sorted(misfits, key=lambda mistake: misfits[mistake])[:2]
    return best if misfits[best] < FIT and misfits[second] > misfits[best] + LEAD else None


def _misfit(rollout: Rollout, values: Numbers) -> float:
    """The largest gap between a state's value and its mean target."""
    own = values[rollout.states]
    advantages = rollout.rewards + rollout.gamma * values[rollout.next_states] * ~rollout.terminated - own
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += rollout.gamma * rollout.lam * advantages[step + 1] * ~rollout.ended[step]
    gaps = rollout.target_of(advantages, own) - own
    return max(abs(float(gaps[rollout.states == state].mean())) for state in set(rollout.states))


def _suspects(tour: Tour, gamma: float, lam: float) -> Iterator[tuple[Mistake | None, Rollout]]:
    def right_reading(route: tuple[int, ...]) -> Rollout:
        states = np.array(route)
        columns = [tour.column(field)[states] for field in ("reward", "to", "terminated", "truncated")]
        return Rollout.of([states, *columns], gamma, lam)

    right = right_reading(tour.ROUTE)
    yield None, right
    yield from _misreadings(right)
    # The last rollout has no H. A state under which H's step was stored by mistake may have forgotten it.
    for mistake, rollout in _misreadings(right_reading(tour.ROUTE[:-1])):
        if isinstance(mistake, Storage | Rewards | Future):
            yield mistake, rollout


def _misreadings(right: Rollout) -> Iterator[tuple[Mistake, Rollout]]:
    for mistake, spellings in TOLD_BY_VALUES:
        for changes in spellings:
            yield mistake, right.misread(changes)

    # No agent makes these by misreading one rollout, but each leaves about the values that such a misreading would.
    for share in (-1, -0.3, 0.3):  # of E's new reward: in the first rollouts alone, in mostly those, and in all
        yield Storage.OLD_ROLLOUTS_REUSED, right._replace(rewards=np.where(right.states == E, share, 1) * right.rewards)
    for mistake, target_of in [
        (LastLayer.OUTPUT_SQUASHED, lambda advantages, values: (advantages + values).clip(-1, 1)),
        (LastLayer.OUTPUT_SQUASHED, lambda advantages, values: (advantages + values).clip(0)),
        (Advantage.CRITIC_TARGET_NORMALISED, lambda advantages, values: advantages - advantages.mean() + values),
    ]:
        yield mistake, right._replace(target_of=target_of)
