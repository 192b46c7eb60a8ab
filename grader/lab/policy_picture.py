"""A picture of what an agent learned: a map of its policy, and its estimates against the returns that followed."""

from collections import defaultdict

import numpy as np
from gymnasium import spaces
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from grader.reports import plots
from grader.worlds.arena import Arena, PlayedStep, Policy

EPISODES = 40
_UNSEEN_SHARE = 0.02  # a step is left out if more than this much of its future lies beyond the time limit
_MOST_POINTS = 3000


def estimates_and_returns(arena: Arena, policy: Policy, gamma: float, seed: int = 0) -> NDArray[np.float64]:
    """For each step of greedy play, a row: the best score, and the discounted return from there on."""
    episodes: dict[int, list[PlayedStep]] = defaultdict(list)
    for step in arena.steps(policy, EPISODES, seed, greedy=True):
        episodes[step.episode].append(step)
    pairs = []
    for steps in episodes.values():
        to_go, unseen = 0.0, 0.0 if steps[-1].terminated else 1.0
        for step in reversed(steps):
            to_go, unseen = step.reward + gamma * to_go, gamma * unseen
            if unseen <= _UNSEEN_SHARE:
                pairs.append((float(step.output.max()), to_go))
    return np.array(pairs).reshape(-1, 2)


def picture(arena: Arena, policy: Policy, gamma: float | None) -> Figure | None:
    """`gamma` is None if the agent's scores are not values. Returns None if there is nothing to show."""
    figure = Figure((11, 4.8), dpi=110, layout="constrained")
    left, right = figure.subplots(1, 2)
    has_map = arena.draw_policy(left, policy)
    pairs = np.empty((0, 2))
    if gamma is not None and isinstance(arena.action_space, spaces.Discrete):
        pairs = estimates_and_returns(arena, policy, gamma)
        pairs = pairs[np.isfinite(pairs).all(axis=1)]
    if has_map and len(pairs):
        _scatter(right, pairs)
        return figure
    figure = Figure((6, 4.8), dpi=110, layout="constrained")
    if has_map:
        arena.draw_policy(figure.subplots(), policy)
    elif len(pairs):
        _scatter(figure.subplots(), pairs)
    return figure if figure.axes else None


def _scatter(axes: Axes, pairs: NDArray[np.float64]) -> None:
    estimates, returns = pairs.T
    shown = pairs[:: len(pairs) // _MOST_POINTS + 1]
    axes.scatter(shown[:, 0], shown[:, 1], s=14, alpha=0.35, color=plots.colours(1)[0], linewidths=0, label="a step")
    ends = [pairs.min(), pairs.max()]
    axes.plot(ends, ends, "--", color="black", linewidth=1, label="where a true estimate lies, on average")
    axes.set(
        title=f"Mean estimate {estimates.mean():+.2f}, mean real return {returns.mean():+.2f}",
        xlabel="the agent's estimate: its best score",
        ylabel="discounted return that followed, in greedy play",
    )
    axes.legend(frameon=False, loc="upper left")
    plots.tidy(axes)
