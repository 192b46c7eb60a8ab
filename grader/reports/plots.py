"""Learning curves: a mean line in a band from the lowest run to the highest."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.typing import NDArray

from grader.formats.runs import WINDOW, Run

_POINTS = 300  # along a line; more would only make the page heavier
_PALETTE = [
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#000000",
    "#7f7f7f",
    "#6a3d9a",
    "#b15928",
]


def colours(count: int) -> list[str]:
    """As many different colours as are asked for."""
    if count <= len(_PALETTE):
        return _PALETTE[:count]
    more = matplotlib.colormaps["turbo"](np.linspace(0.03, 0.97, count - len(_PALETTE) + 2)[1:-1])
    return _PALETTE + [to_hex(each) for each in more]


def tidy(axes: Axes) -> None:
    axes.grid(True, alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def _band(axes: Axes, index: int, colour: str, name: str, x: NDArray[Any], runs: NDArray[Any]) -> None:
    shown = np.unique(np.linspace(0, len(x) - 1, _POINTS).astype(int))
    x, runs = x[shown], runs[:, shown]
    dashes = "-" if index < len(_PALETTE) else "--"  # beyond the palette, colours are hard to tell apart
    axes.fill_between(x, runs.min(0), runs.max(0), color=colour, alpha=0.16, linewidth=0, gid=f"band-{index}")
    axes.plot(x, runs.mean(0), dashes, color=colour, linewidth=1.6, label=name, gid=f"line-{index}")
    tidy(axes)


def learning_curves(runs: Mapping[str, Sequence[Run]]) -> Figure:
    """One panel for each world. A line ends with its shortest run."""
    worlds = list(dict.fromkeys(each[0].world for each in runs.values()))
    figure = Figure((9.5, 4.2 * len(worlds)), dpi=110, layout="constrained")
    panels = dict(zip(worlds, figure.subplots(len(worlds), squeeze=False)[:, 0], strict=True))
    for index, ((name, each), colour) in enumerate(zip(runs.items(), colours(len(runs)), strict=True)):
        if length := min(len(run.returns) for run in each):
            averages = np.array([run.moving_average[:length] for run in each])
            start = WINDOW - 1 if length > 2 * WINDOW else 0
            _band(panels[each[0].world], index, colour, name, np.arange(start, length) + 1, averages[:, start:])
    for world, axes in panels.items():
        axes.set(title=world, xlabel="training episode", ylabel=f"return, mean of the last {WINDOW} episodes")
        if axes.lines:
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def reward_curves(curves: Mapping[str, Sequence[Sequence[float]]]) -> Figure:
    """From the `curve` of reward tasks, of one result or of a whole class."""
    figure = Figure((9, 4), dpi=100, layout="constrained")
    axes = figure.subplots()
    for index, ((name, each), colour) in enumerate(zip(curves.items(), colours(len(curves)), strict=True)):
        runs = np.array(each)
        _band(axes, index, colour, name, np.linspace(0, 100, runs.shape[1]), runs)
    axes.set(xlabel="share of the training episodes (%)", ylabel="return, while still exploring")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def as_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": "rlgrade"})  # by which the lab knows its own plots
    return buffer.getvalue()


def as_svg(figure: Figure) -> str:
    """For placing inside a page."""
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "rlgrade", "svg.fonttype": "none"}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return buffer.getvalue()[buffer.getvalue().index("<svg") :]
