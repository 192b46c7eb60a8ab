"""The checks' worlds: small enough that what a right PPO must do in them is known."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from grader.parts.small_world import Move, SmallWorld

Action = NDArray[np.float32]


class ContinuousWorld(SmallWorld):
    """Its observations are one-hot, in a shuffled order. An action has `parts` numbers, each within `bound` of 0."""

    def __init__(self, rng: Generator, states: int, parts: int, bound: float = 1.0) -> None:
        actions = gymnasium.spaces.Box(-bound, bound, shape=(parts,), dtype=np.float32)
        super().__init__(rng.permutation(np.eye(states)), actions)
        self.parts, self.bound = parts, bound

    def go_on(self, reward: float, to: int = 0) -> Move:
        """A move for a training with gamma 0. Episodes are long, because each reset costs as much time as a step."""
        return Move(reward, to, terminated=self.clock % 16 == 15)


class Meadow(ContinuousWorld):
    """One state, in which nothing that the agent does matters. Episodes end in both ways, but never with a rollout."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng, states=1, parts=2, bound=3.0)

    def move(self, action: Action) -> Move:
        reward = float(self.np_random.normal())
        return Move(reward, 0, terminated=self.clock % 16 == 4, truncated=self.clock % 16 == 10)


class Lever(ContinuousWorld):
    """One state. An action is good if it lies on one side of a plane through 0, and otherwise bad.

    A good action earns 5 and a bad one -5. On each side, `luck` is added to and taken from the reward in turn.
    With luck above 5, every action is sometimes an advantage and sometimes not. The clipped objective then has
    a sharp peak where the ratios reach the clip, and a right PPO stops there, however it is tuned.
    """

    PAY = 5.0

    def __init__(self, rng: Generator, parts: int, luck: float, bound: float = 3.0) -> None:
        super().__init__(rng, states=1, parts=parts, bound=bound)
        self.direction = rng.choice([-1.0, 1.0], size=parts)
        self.luck = luck
        self._next_luck = {True: luck, False: -luck}

    def is_good(self, actions: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray(actions @ self.direction > 0)

    def move(self, action: Action) -> Move:
        is_good = bool(self.is_good(action))
        self._next_luck[is_good] *= -1
        return self.go_on((self.PAY if is_good else -self.PAY) + self._next_luck[is_good])


class Targets(ContinuousWorld):
    """Four states, each with its own best action. The reward is how much nearer to it than usual one is.

    So every value is near 0, and a critic does not disturb an actor with which it shares layers. Some luck in the
    reward keeps the policy from becoming so narrow that it is unsteady. Each state is shown `stay` times running,
    so that it has its own stretch of a rollout.
    """

    def __init__(self, rng: Generator, stay: int) -> None:
        super().__init__(rng, states=4, parts=2, bound=4.0)
        corners = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
        self.targets = (corners * rng.uniform(1.7, 1.9, size=corners.shape)).round(2)
        self.stay = stay
        self._usual = np.abs(self.targets).sum(axis=1)

    def start(self) -> int:
        return self._state_at(self.clock)

    def _state_at(self, clock: int) -> int:
        return clock // self.stay % len(self.codes)

    def move(self, action: Action) -> Move:
        distance = float(np.abs(action - self.targets[self.state]).sum())
        gain = float(self._usual[self.state]) - distance
        self._usual[self.state] -= 0.1 * gain
        return self.go_on(gain + self.np_random.normal(scale=0.4), self._state_at(self.clock + 1))


class Wages(ContinuousWorld):
    """Four states in turn, each with a wage that no action changes. Straying from 0 costs a very little.

    A baseline takes the wage out of the advantages. Without one, the wage drowns the cost and the policy wanders.
    """

    COST = 0.1

    def __init__(self, rng: Generator, wage: float) -> None:
        super().__init__(rng, states=4, parts=3, bound=6.0)
        self.wages = wage * np.array([1, -1, 1, -1])

    def start(self) -> int:
        return self.clock % len(self.codes)

    def move(self, action: Action) -> Move:
        reward = float(self.wages[self.state] - self.COST * np.abs(action).sum())
        return self.go_on(reward, (self.state + 1) % len(self.codes))


class Outskirts(ContinuousWorld):
    """One state. The further an action is from 0, the more it earns, so a wider policy does better."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng, states=1, parts=2, bound=3.0)

    def move(self, action: Action) -> Move:
        return self.go_on(2 * float(np.abs(action).sum()) - 2.5)


class Bullseye(ContinuousWorld):
    """One state. The nearer an action is to 0, the more it earns, so a narrower policy does better.

    From step `calm` on, the rewards are pure luck, which leaves a right PPO's policy about where it is. That
    comes sooner for an agent whose actions are already close together, since a very narrow policy is unsteady.
    """

    NARROW_ENOUGH = 0.3

    def __init__(self, rng: Generator, calm: int) -> None:
        super().__init__(rng, states=1, parts=1, bound=3.0)
        self.calm = calm
        self._recent: deque[float] = deque(maxlen=64)

    def move(self, action: Action) -> Move:
        if self.clock >= self.calm:
            return self.go_on(3.0 * (-1) ** self.clock)
        self._recent.append(float(action[0]))
        if self.clock % 64 == 63 and np.std(self._recent) < self.NARROW_ENOUGH:
            self.calm = self.clock
        return self.go_on(1 - 2 * abs(float(action[0])))


A, B, C, D, E, F, G, H = range(8)


class Tour(ContinuousWorld):
    """Eight states, visited in a fixed order whatever the agent does, so that their values are known exactly.

    An episode that ends shows a state that is worth much, and the next episode starts in one that is worth
    something else. A rollout goes round A to G several times, and then ends with H. With only one visit to each
    state, an actor would chase every draw of luck, and so disturb a critic with which it shares layers.

    H `terminates` or leads on to A. E's reward has the other sign until step `change`. `bonus` is added to
    every reward.

    The judge truncates a run's last step, which would teach H's value anew to an agent that mishandles either
    truncation or a rollout's end. So the last of the `rollouts` ends with G, which terminates.
    """

    ROUNDS = 9
    ROUTE = (*[A, B, C, D, E, F, G] * ROUNDS, H)

    def __init__(self, rng: Generator, rollouts: int, terminates: bool, change: int = 0, bonus: float = 0.0) -> None:
        super().__init__(rng, states=8, parts=1)
        moves = [
            Move(1.0, B),
            Move(2.3, A, terminated=True),
            Move(-0.7, D),
            Move(-0.6, A, truncated=True),
            Move(-1.5, F),
            Move(-1.8, B, terminated=True),
            Move(2.6, E, terminated=True),
            Move(-0.5, A, terminated=terminates),
        ]
        extras = bonus + rng.uniform(-0.15, 0.15, size=len(moves))
        self.moves = [move._replace(reward=round(move.reward + extras[state], 2)) for state, move in enumerate(moves)]
        self.rollouts, self.change = rollouts, change

    def start(self) -> int:
        is_last = self.clock == self.rollouts * len(self.ROUTE) - 1
        return G if is_last else self.ROUTE[self.clock % len(self.ROUTE)]

    def move(self, action: Action) -> Move:
        move = self.moves[self.state]
        return move._replace(reward=-move.reward) if self.state == E and self.clock < self.change else move

    def column(self, field: str) -> NDArray[Any]:
        """One field of every move, by state."""
        return np.array([getattr(move, field) for move in self.moves])

    def true_values(self, gamma: float) -> NDArray[np.float64]:
        rewards, following, terminated = self.column("reward"), self.column("to"), self.column("terminated")
        values = np.zeros(len(self.moves))
        for _ in self.moves:
            values = rewards + gamma * values[following] * ~terminated
        return values


class Deal(NamedTuple):
    """An action earns `now` times itself at once, and `later` times itself `delay` steps on."""

    now: float
    later: float
    delay: int = 1
    terminated: bool = False  # the episode ends with the first step, so that `later` is paid in the next one
    truncated: bool = False


class Deals(ContinuousWorld):
    """Each deal is offered in turn, in two states: in the second of them the action counts with the other sign.

    All the steps after an offer show one and the same waiting state. So the critic cannot see what is coming,
    and the late reward reaches the action only through the sum in GAE.
    """

    def __init__(self, rng: Generator, deals: Sequence[Deal]) -> None:
        self.deals, self.waiting = deals, 2 * len(deals)
        super().__init__(rng, states=self.waiting + 1, parts=1)
        self._offers = rng.permutation(self.waiting)
        self._offers_made = 0
        self._coming: list[float] = []  # the rewards of the waiting steps

    def start(self) -> int:
        return self.waiting if self._coming else int(self._offers[self._offers_made % self.waiting])

    def move(self, action: Action) -> Move:
        if self._coming:
            reward = self._coming.pop(0)
            return Move(reward, self.waiting, terminated=not self._coming)
        deal = self.deals[self.state // 2]
        stake = float(action[0]) * (-1) ** self.state
        self._offers_made += 1
        self._coming = [0.0] * (deal.delay - 1) + [deal.later * stake]
        return Move(deal.now * stake, self.waiting, deal.terminated, deal.truncated)

    def stakes(self, means: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each deal, the mean action within the bounds, averaged over its two states."""
        offered = means[: self.waiting, 0].clip(-1, 1)
        return np.asarray((offered[0::2] - offered[1::2]) / 2)
