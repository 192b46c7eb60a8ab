"""The mistakes that can be read off the values at which Q-learning settles.

A whole agent's checks try each on what the agent has learned, and `grade verify` trains an agent with each.
"""

from collections.abc import Callable
from typing import Any

from grader.parts import one_step
from grader.parts.mistakes import Discount, EpisodeEnd, Future, Mistake, Rewards
from grader.parts.spelling import RulePart, Working

# Each leaves other values than all the rest do.
TOLD_BY_VALUES: list[Mistake] = [
    EpisodeEnd.TERMINATION_IGNORED,
    EpisodeEnd.TERMINATION_INVERTED,
    EpisodeEnd.TRUNCATION_AS_TERMINATION,
    EpisodeEnd.FLAGS_SWAPPED,
    Future.STATE_FOR_NEXT_STATE,
    Future.FUTURE_SUBTRACTED,
    Future.MEAN_FOR_MAX,
    Future.MIN_FOR_MAX,
    Future.INDEX_FOR_VALUE,
    Future.MAX_CLAMPED,
    Future.ACTION_FOR_NEXT_ACTION,
    Discount.REWARD_DISCOUNTED,
    Rewards.REWARDS_CLIPPED,
    Rewards.REWARDS_ROUNDED,
    Rewards.REWARD_NEGATED,
]

_SPELLINGS = one_step.TARGET + one_step.NEXT_STATE + one_step.BEST_ACTION
_COLUMNS = ("states", "actions", "rewards", "next_states", "terminated", "truncated")


def misread(id: str, q: Callable[[Any], Any], gamma: float, *columns: Any) -> tuple[Any, Any, Any, Any]:
    """The rewards, gamma, future and `terminated` that an agent with this mistake takes from a batch.

    `q` gives the values of some states. The columns are in the order of a `Batch`.
    """
    changes = next(changes for spellings in _SPELLINGS if spellings.mistake.id == id for changes in spellings)
    parts = {"next_q": RulePart(q, ("next_states",)), "future": RulePart(one_step.largest, ("next_q",))}
    wrong = Working(dict(zip(_COLUMNS, columns, strict=True), gamma=gamma), parts).changed(changes)
    return wrong["rewards"], wrong["gamma"], wrong["future"], wrong["terminated"]
