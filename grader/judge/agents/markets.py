"""The small world in which an agent of any algorithm shows that it learns, and that it discounts."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

COUNT = 6  # an agent that settles on actions by chance gets them all right once in 64 tries
PAYOUT = 2.0
GAMMA = 0.5
CHEAP, DEAR = 0.3, 1.5  # one on each side of GAMMA * PAYOUT
OBSERVATIONS = np.eye(COUNT, COUNT + 1, dtype=np.float32)  # of each market. The last number is what has been bought
_EPISODE = 2 * COUNT


class Markets(gymnasium.Env[NDArray[np.float32], Any]):
    """In a market, the agent buys or sells up to one unit at that market's price. The next step pays out on it.

    An agent that ignores later rewards always sells, and one that does not discount them always buys.
    """

    observation_space = gymnasium.spaces.Box(-1, 1, (COUNT + 1,), np.float32)

    def __init__(self, rng: np.random.Generator, is_continuous: bool) -> None:
        self.action_space = (
            gymnasium.spaces.Box(-1, 1, (1,), np.float32) if is_continuous else gymnasium.spaces.Discrete(2)
        )
        self.prices = rng.permutation([CHEAP, DEAR] * (COUNT // 2))
        # No one action is the better everywhere.
        better_actions = rng.permutation([-1, 1, *rng.choice([-1, 1], COUNT - 2)])
        self.directions = np.where(self.prices == CHEAP, better_actions, -better_actions)  # the actions that buy
        self._rng, self._is_continuous = rng, is_continuous

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[NDArray[np.float32], dict[str, Any]]:
        self._age = 0
        return self._next_market(), {}

    def step(self, action: Any) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        self._age += 1
        if self._age % 2 == 0:
            return self._next_market(), PAYOUT * self._bought, self._age == _EPISODE, False, {}
        direction = float(np.ravel(action)[0]) if self._is_continuous else 2.0 * action - 1
        self._bought: float = direction * self.directions[self._market]
        waiting = np.array([0] * COUNT + [self._bought], np.float32)
        return waiting, -self.prices[self._market] * self._bought, False, False, {}

    def _next_market(self) -> NDArray[np.float32]:
        self._market = self._rng.integers(COUNT)
        return np.array(OBSERVATIONS[self._market])
