"""The rule by which a trained agent is played and measured on a grid.

An agent with no memory that sees no ball can pace between two cells for ever, however well it was
trained. So on a cell where it has stood n times since its last positive reward, it takes its
(n+1)-th best move. Plain greedy play is measured beside that, on the same episodes.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from grader.worlds import drawing
from grader.worlds.arena import Arena, Env, Frame, Policy, Returns
from grader.worlds.base import MOVES, World
from grader.worlds.remembered_policy import RememberedPolicy

if TYPE_CHECKING:
    from matplotlib.axes import Axes

EPISODES = 1000


def play(world: World, policy: Policy, greedy: bool = False) -> Iterator[NDArray[np.float64]]:
    """Play one episode in each copy of `world`, yielding the returns so far after every step."""
    area = world.size**2
    visits = np.zeros(world.count * area, dtype=np.int32)  # for each place, which is one cell of one copy
    rankings = np.zeros((len(visits), len(MOVES)), dtype=np.int8)
    returns = np.zeros(world.count)
    actions = np.zeros(world.count, dtype=np.int64)
    playing = np.arange(world.count)
    while len(playing):
        # A cell looks the same until something is picked up, so the policy is asked once for each.
        places = playing * area + world.cells[playing]
        times_here = visits[places]
        if (is_new := times_here == 0).any():
            scores = policy(world.observe_some(playing[is_new]))
            rankings[places[is_new]] = np.argsort(-scores, axis=1, kind="stable")
        actions[playing] = rankings[places, 0 if greedy else times_here % len(MOVES)]
        visits[places] = times_here + 1
        rewards, terminated, truncated = world.step(actions)
        earned = rewards[playing]
        returns[playing] += earned
        visits.reshape(-1, area)[playing[earned > 0]] = 0
        playing = playing[~(terminated | truncated)[playing]]
        yield returns


def mean_return(world: World, policy: Policy, greedy: bool = False) -> float:
    *_, returns = play(world, policy, greedy)
    return float(returns.mean())


class GridArena(Arena):
    """It plays all the episodes at once, in one batched grid."""

    episodes = EPISODES
    rule = "The agent takes its best move on a new cell, and its next best each time that it comes back."

    def __init__(self, name: str, make: Callable[..., Env], episodes: int | None = None) -> None:
        super().__init__(name, make, episodes)
        with make() as env:
            self.grid: type[World] = env.get_wrapper_attr("grid")
            self._max_steps = min(self.grid.max_steps, (env.spec and env.spec.max_episode_steps) or self.grid.max_steps)

    def mean_return(self, policy: Policy, seed: int, greedy: bool = False) -> float:
        return mean_return(self._copies(self.episodes, seed), policy, greedy)

    def measure(self, policy: Policy, seed: int) -> Returns:
        return super().measure(RememberedPolicy(policy), seed)

    def seems_to_reach(self, policy: Policy, seed: int, threshold: float) -> bool:
        """It gives up on an agent that is behind after a quarter of the clock: lost episodes take the longest."""
        world = self._copies(self.few_episodes, seed)
        for step, returns in enumerate(play(world, RememberedPolicy(policy)), start=1):
            if 4 * step >= self._max_steps and returns.mean() < threshold:
                return False
        return bool(returns.mean() >= threshold)

    def watch(self, policy: Policy, episodes: int, seed: int, pictures: bool = False) -> Iterator[Frame]:
        world = self._copies(1, seed)

        def frame(episode: int, total: float) -> Frame:
            picture = drawing.as_picture(world) if pictures else None
            return Frame(episode, int(world.steps[0]), total, drawing.as_text(world, coloured=True), picture)

        for episode in range(1, episodes + 1):
            yield frame(episode, 0.0)
            for returns in play(world, policy):
                yield frame(episode, float(returns[0]))
            world.reset(np.array([0]))

    def draw_policy(self, axes: "Axes", policy: Policy) -> bool:
        world = self._copies(1, seed=0)
        observations = []
        for cell in range(world.size**2):
            world.cells[0] = cell
            observations.append(world.observe()[0])
        drawing.draw_scores(axes, world, policy(np.array(observations)))
        return True

    def _copies(self, count: int, seed: int) -> World:
        world = self.grid(count, seed)
        world.max_steps = self._max_steps
        return world
