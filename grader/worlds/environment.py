"""The grids as Gymnasium environments, one at a time and many together."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from grader.worlds import drawing
from grader.worlds.base import MOVES, World
from grader.worlds.evaluation import GridArena

Info = dict[str, Any]


class GridEnv(gymnasium.Env[Any, Any]):
    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 5}
    arena = GridArena
    world: World  # from the first reset on

    def __init__(self, grid: type[World], render_mode: str | None = None) -> None:
        self.grid, self.render_mode = grid, render_mode
        self.observation_space = grid.observation_space()
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        if seed is None and hasattr(self, "world"):
            self.world.reset(np.array([0]))
        else:
            self.world = self.grid(1, self.np_random)
        return self.world.observe()[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        is_plainly_valid = type(action) is int and 0 <= action < len(MOVES)  # far quicker than `contains`
        if not is_plainly_valid and not self.action_space.contains(action):
            raise ValueError(f"The action must be 0, 1, 2 or 3, not {action!r}.")
        rewards, terminated, truncated = self.world.step(np.array([action]))
        return self.world.observe()[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), {}

    def render(self) -> Any:
        if self.render_mode == "rgb_array":
            return drawing.as_picture(self.world)
        return drawing.as_text(self.world) if self.render_mode == "ansi" else None


class GridVectorEnv(VectorEnv[Any, Any, Any]):
    """A copy that has ended stays so until `reset(options={"reset_mask": ended})`."""

    metadata = {"autoreset_mode": AutoresetMode.DISABLED}

    def __init__(self, grid: type[World], num_envs: int = 1, max_episode_steps: int | None = None) -> None:
        self.grid, self.num_envs = grid, num_envs
        self._max_steps = min(grid.max_steps, max_episode_steps or grid.max_steps)
        self.single_observation_space = grid.observation_space()
        self.single_action_space = gymnasium.spaces.Discrete(len(MOVES))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[NDArray[Any], Info]:
        super().reset(seed=seed)
        if options and "reset_mask" in options:
            self.world.reset(np.flatnonzero(options["reset_mask"]))
        else:
            self.world: World = self.grid(self.num_envs, self.np_random)
            self.world.max_steps = self._max_steps
        return self.world.observe(), {}

    def step(self, actions: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any], Info]:
        rewards, terminated, truncated = self.world.step(actions)
        return self.world.observe(), rewards, terminated, truncated, {}
