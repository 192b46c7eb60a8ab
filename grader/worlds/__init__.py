"""Worlds. Any Gymnasium environment is one.

The engine uses `catalogue.py`, which finds a world by its name, and `arena.py`, which measures an agent in it.
The rest is a library of small grids, which this file registers with Gymnasium like any other environment.
"""

import gymnasium

from grader.worlds.ballfind3 import BallFind3
from grader.worlds.base import World
from grader.worlds.catalogue import make, make_many
from grader.worlds.environment import GridEnv, GridVectorEnv
from grader.worlds.small import Noisy, Pits

__all__ = ["WORLDS", "BallFind3", "Noisy", "Pits", "World", "make", "make_many"]

WORLDS: dict[str, type[World]] = {"ballfind3": BallFind3, "pits": Pits, "noisy": Noisy}


def _register(name: str, grid: type[World]) -> None:
    gymnasium.register(name, GridEnv, vector_entry_point=GridVectorEnv, kwargs={"grid": grid})  # type: ignore[arg-type]


for _name, _grid in (WORLDS | {"BallFind3-v0": BallFind3}).items():
    _register(_name, _grid)
