"""A world with continuous actions: steer a sliding puck to the middle of a round table, and keep it there."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.float32]

TICK = 0.2  # seconds in a step
TABLE = 1.5  # the table's radius
PIXELS = 160


class Puck(gymnasium.Env[Observation, NDArray[np.float32]]):
    """An observation is the puck's position and velocity, [x, y, vx, vy]. An action is the push along x and y.

    A step earns 1 at the middle, falling to 0 at a distance of 1. There is no friction, so the puck must be
    braked. The episode terminates if it slides off the table.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.observation_space = gymnasium.spaces.Box(-4, 4, shape=(4,), dtype=np.float32)
        self.action_space = gymnasium.spaces.Box(-1, 1, shape=(2,), dtype=np.float32)
        self.render_mode = render_mode
        self.position, self.velocity = np.zeros(2), np.zeros(2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        angle = self.np_random.uniform(0, 2 * np.pi)
        self.position = 0.8 * np.array([np.cos(angle), np.sin(angle)])
        self.velocity = self.np_random.uniform(-0.4, 0.4, size=2)
        return self._observe(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self.velocity += TICK * np.clip(action, -1, 1)
        self.position += TICK * self.velocity
        distance = float(np.linalg.norm(self.position))
        return self._observe(), max(0.0, 1 - distance), distance > TABLE, False, {}

    def render(self) -> Any:
        """The table from above, lighter where a step earns more, with the puck in orange."""
        ticks = np.linspace(-1.1 * TABLE, 1.1 * TABLE, PIXELS)
        points = np.stack(np.meshgrid(ticks, -ticks), axis=-1)
        distances = np.linalg.norm(points, axis=-1)
        picture = np.array([30, 70, 110]) + 140 * (1 - distances).clip(min=0)[..., None]
        picture[distances > TABLE] = 255
        picture[np.linalg.norm(points - self.position, axis=-1) < 0.1] = [240, 140, 30]
        return picture.astype(np.uint8)

    def _observe(self) -> Observation:
        return np.concatenate([self.position, self.velocity]).astype(np.float32)
