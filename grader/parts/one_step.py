"""The spellings of the mistakes in a one-step target, r + gamma * value(s').

They serve a batch of tensors, a batch of NumPy arrays and a single transition alike. Each group says which names it
needs. All but the last three change only a rule's arguments, so they fit any rule that has those.
"""

from typing import Any

import numpy as np

from grader.parts.mistakes import Axes, Discount, EpisodeEnd, Future, Rewards, TwoEstimates
from grader.parts.spelling import Spellings


def negated(flags: Any) -> Any:
    """`~` would make -1 and -2 of Python's bools."""
    return flags ^ True


def at(values: Any, actions: Any) -> Any:
    """The value of each row's action, or of the one action if there is one row."""
    return values[actions] if values.ndim == 1 else values[np.arange(len(values)), actions]


def largest(values: Any) -> Any:
    return at(values, values.argmax(-1))


def _is_largest(values: Any) -> Any:
    return values == largest(values)[..., None]


def _under_softmax(preferences: Any, values: Any) -> Any:
    weights = np.e ** (preferences - largest(preferences)[..., None])
    return (weights * values).sum(-1) / weights.sum(-1)


# These need `rewards` and `terminated`.
TERMINATION = [
    Spellings(EpisodeEnd.TERMINATION_IGNORED, terminated=lambda terminated: terminated & False),
    Spellings(EpisodeEnd.TERMINATION_INVERTED, terminated=lambda terminated: negated(terminated)),
    Spellings(EpisodeEnd.TERMINAL_REWARD_DROPPED, rewards=lambda rewards, terminated: rewards * negated(terminated)),
]
# These need `terminated` and `truncated`.
TRUNCATION = [
    Spellings(EpisodeEnd.TRUNCATION_AS_TERMINATION, terminated=lambda terminated, truncated: terminated | truncated),
    Spellings(EpisodeEnd.FLAGS_SWAPPED, terminated=lambda truncated: truncated),
    Spellings(EpisodeEnd.BOTH_FLAGS_REQUIRED, terminated=lambda terminated, truncated: terminated & truncated),
    Spellings(
        EpisodeEnd.TRUNCATION_OVERRIDES_TERMINATION,
        terminated=lambda terminated, truncated: terminated & negated(truncated),
    ),
]
# These need `rewards`, `terminated` and `gamma`.
DISCOUNT = [
    Spellings(Discount.GAMMA_OMITTED, gamma=1.0),
    Spellings(Discount.GAMMA_IGNORED, gamma=[0.9, 0.95, 0.99]),
    Spellings(Discount.GAMMA_TWICE, gamma=lambda gamma: gamma**2),
    Spellings(Discount.GAMMA_COMPLEMENTED, gamma=lambda gamma: 1 - gamma),
    Spellings(Future.FUTURE_OMITTED, gamma=0.0),
    Spellings(Future.FUTURE_SUBTRACTED, gamma=lambda gamma: -gamma),
    Spellings(Discount.REWARD_DISCOUNTED, rewards=lambda rewards, gamma: gamma * rewards),
    Spellings(Discount.REWARD_DISCOUNTED, rewards=lambda rewards, gamma: gamma * rewards, gamma=1.0),
    Spellings(
        Discount.REWARD_DISCOUNTED,
        rewards=lambda rewards, terminated, gamma: rewards * (terminated + gamma * negated(terminated)),
    ),
]
# These need `rewards`.
REWARD = [
    Spellings(Rewards.REWARD_OMITTED, rewards=lambda rewards: 0 * rewards),
    Spellings(Rewards.REWARD_NEGATED, rewards=lambda rewards: -rewards),
    Spellings(Rewards.REWARDS_CLIPPED, rewards=lambda rewards: np.clip(rewards, -1, 1)),
    Spellings(Rewards.REWARDS_CLIPPED, rewards=lambda rewards: np.sign(rewards)),
    Spellings(Rewards.REWARDS_ROUNDED, rewards=lambda rewards: np.trunc(rewards)),
]
TARGET = TERMINATION + TRUNCATION + DISCOUNT + REWARD

# These need `states`, `next_states` and `terminated`.
NEXT_STATE = [
    Spellings(Future.STATE_FOR_NEXT_STATE, next_states=lambda states: states),
    Spellings(
        Future.STATE_FOR_NEXT_STATE_AND_TERMINAL_INVERTED,
        next_states=lambda states: states,
        terminated=lambda terminated: negated(terminated),
    ),
]

# The rest replace the part `future`, which is made from `next_q`, the next state's value for each action.
_ANY_FUTURE = [
    Spellings(Future.MAX_CLAMPED, future=[lambda future: future.clip(min=0), lambda future: future.clip(min=-1)]),
]
# For a rule that takes the best next action. These need `actions` too.
BEST_ACTION = _ANY_FUTURE + [
    Spellings(Future.INDEX_FOR_VALUE, future=lambda next_q: next_q.argmax(-1)),
    Spellings(Future.MEAN_FOR_MAX, future=lambda next_q: next_q.mean(-1)),
    Spellings(Future.SUM_FOR_MAX, future=lambda next_q: next_q.sum(-1)),
    Spellings(Future.MIN_FOR_MAX, future=lambda next_q: -largest(-next_q)),
    Spellings(Future.SOFT_MAXIMUM, future=lambda next_q: _under_softmax(next_q, next_q)),
    Spellings(Future.TIES_ADDED_UP, future=lambda next_q: (next_q * _is_largest(next_q)).sum(-1)),
    Spellings(Future.ACTION_FOR_NEXT_ACTION, future=lambda next_q, actions: at(next_q, actions)),
    Spellings(Axes.ACTION_COUNT_FIXED, future=lambda next_q: largest(next_q[..., :4])),
]
# For SARSA. These need `actions` and `next_actions` too.
NEXT_ACTION = _ANY_FUTURE + [
    Spellings(Future.MAX_FOR_NEXT_ACTION, future=lambda next_q: largest(next_q)),
    Spellings(Future.MIN_FOR_MAX, future=lambda next_q: -largest(-next_q)),
    Spellings(Future.ACTION_FOR_NEXT_ACTION, next_actions=lambda actions: actions),
    Spellings(
        Future.FRESH_NEXT_ACTION,
        next_actions=lambda next_q: np.random.randint(next_q.shape[-1], size=next_q.shape[:-1]),
    ),
    Spellings(Future.EXPECTED_SARSA, future=lambda next_q: next_q.mean(-1)),
    Spellings(Future.EXPECTED_SARSA, future=lambda next_q: 0.9 * largest(next_q) + 0.1 * next_q.mean(-1)),
    Spellings(Future.EXPECTED_SARSA, future=lambda next_q: _under_softmax(next_q, next_q)),
    Spellings(Future.INDEX_FOR_VALUE, future=[lambda next_actions: next_actions, lambda next_q: next_q.argmax(-1)]),
    Spellings(Future.NEXT_ACTION_ZERO_AS_TERMINAL, future=lambda future, next_actions: future * (next_actions != 0)),
]
# For a rule in which another estimate, `picking_q`, picks the `next_actions`. These need `actions` too.
PICKED_ACTION = _ANY_FUTURE + [
    Spellings(TwoEstimates.BOTH_SELECT, picking_q=lambda picking_q, next_q: picking_q + next_q),
    Spellings(Future.MIN_FOR_MAX, picking_q=lambda picking_q: -picking_q),
    Spellings(Future.ACTION_FOR_NEXT_ACTION, next_actions=lambda actions: actions),
    Spellings(Future.INDEX_FOR_VALUE, future=lambda next_actions: next_actions),
    Spellings(Future.MEAN_FOR_MAX, future=lambda next_q: next_q.mean(-1)),
    Spellings(Future.SOFT_MAXIMUM, future=lambda picking_q, next_q: _under_softmax(picking_q, next_q)),
    Spellings(Future.TIES_ADDED_UP, future=lambda picking_q, next_q: (next_q * _is_largest(picking_q)).sum(-1)),
]
