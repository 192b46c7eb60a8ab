"""Errands: the world of the tuning assignment. Each episode is one errand, and begins with a choice of four actions.

    a stall           one action gives 1, and the others -2
    a road            one action sets out, and 2 comes 3, 9 or 30 steps later; the others give 0.5 at once
    a slot machine    one action gives 0.3 on average, and the others 0, with noise of standard deviation 0.7

The observation is a number for each place. On a road, every action leads on.
"""

from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from grader.worlds.arena import Arena, Policy

ACTIONS = 4


class Kind(NamedTuple):
    chance: float  # that an episode is of this kind
    number: int  # how many errands there are of this kind
    walk: int  # steps between the right action and its prize
    prize: float
    otherwise: float  # what any other action gives
    noise: float = 0.0


KINDS = [
    Kind(chance=0.5, number=16, walk=0, prize=1.0, otherwise=-2.0),
    Kind(chance=0.125, number=2, walk=3, prize=2.0, otherwise=0.5),
    Kind(chance=0.125, number=2, walk=9, prize=2.0, otherwise=0.5),
    Kind(chance=0.125, number=2, walk=30, prize=2.0, otherwise=0.5),
    Kind(chance=0.125, number=8, walk=0, prize=0.3, otherwise=0.0, noise=0.7),
]


class Errand(NamedTuple):
    kind: Kind
    start: int  # its first place; its road takes the numbers that follow
    right_action: int


def _lay_out() -> list[Errand]:
    errands: list[Errand] = []
    start = 0
    for kind in KINDS:
        for _ in range(kind.number):
            errands.append(Errand(kind, start, right_action=len(errands) % ACTIONS))
            start += 1 + kind.walk
    return errands


ERRANDS = _lay_out()
CHANCES = np.array([errand.kind.chance / errand.kind.number for errand in ERRANDS])
PLACES = sum(1 + errand.kind.walk for errand in ERRANDS)


class ExactArena(Arena):
    """Playing episodes would only add the slot machines' noise to the score."""

    @property
    def description(self) -> str:
        return f"On `{self.name}` the grader works out the exact mean return of always taking the agent's best action."

    def mean_return(self, policy: Policy, seed: int, greedy: bool = False) -> float:
        actions = policy(np.array([errand.start for errand in ERRANDS])).argmax(axis=1)
        returns = [
            errand.kind.prize if action == errand.right_action else errand.kind.otherwise
            for errand, action in zip(ERRANDS, actions, strict=True)
        ]
        return float(CHANCES @ returns)


class Errands(gymnasium.Env[Any, Any]):
    arena = ExactArena

    def __init__(self) -> None:
        self.observation_space = Discrete(PLACES)
        self.action_space = Discrete(ACTIONS)
        self._bounds = CHANCES.cumsum()[:-1]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.errand = ERRANDS[self._bounds.searchsorted(self.np_random.random())]
        self.place = self.errand.start
        return self.place, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        kind, start, right_action = self.errand
        noise = kind.noise * self.np_random.standard_normal()
        if self.place == start and action != right_action:
            return self.place, kind.otherwise + noise, True, False, {}
        if self.place == start + kind.walk:
            return self.place, kind.prize + noise, True, False, {}
        self.place += 1
        return self.place, 0.0, False, False, {}
