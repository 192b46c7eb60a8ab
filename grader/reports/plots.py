"""Learning curves: of the lab's runs, and of the trainings in a result."""

import io
import math
import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.typing import NDArray

from grader.formats.result import TaskResult
from grader.formats.runs import WINDOW, TrainedAgent

DRAWING = threading.Lock()  # hold it where there are threads, in which matplotlib is not safe
_POINTS = 300  # along a line; more would only make the page heavier
_PANELS_ACROSS = 3
_MOST_TRAININGS = 60  # in one panel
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


def is_dashed(index: int) -> bool:
    """Beyond the palette, colours are hard to tell apart."""
    return index >= len(_PALETTE)


class Band(NamedTuple):
    """An agent's runs, episode by episode."""

    episodes: NDArray[Any]
    low: NDArray[Any]
    mean: NDArray[Any]
    high: NDArray[Any]


def band_of(runs: Sequence[TrainedAgent]) -> Band | None:
    """It ends with the shortest run. None if that has no episode."""
    length = min(len(run.returns) for run in runs)
    if not length:
        return None
    start = WINDOW - 1 if length > 2 * WINDOW else 0
    shown = np.unique(np.linspace(start, length - 1, _POINTS).astype(int))
    averages = np.array([run.moving_average[shown] for run in runs])
    return Band(shown + 1, averages.min(0), averages.mean(0), averages.max(0))


def learning_curves(runs: Mapping[str, Sequence[TrainedAgent]]) -> Figure:
    """One panel for each world. It grows with its legend, which would otherwise squeeze it to nothing."""
    lines = Counter(each[0].world for each in runs.values())
    heights = [max(4.2, 0.22 * count + 1) for count in lines.values()]
    figure = Figure((max(9.5, 7 + 0.085 * max(map(len, runs))), sum(heights)), dpi=110, layout="constrained")
    panels = dict(zip(lines, figure.subplots(len(lines), squeeze=False, height_ratios=heights)[:, 0], strict=True))
    for index, ((name, each), colour) in enumerate(zip(runs.items(), colours(len(runs)), strict=True)):
        if band := band_of(each):
            axes = panels[each[0].world]
            axes.fill_between(band.episodes, band.low, band.high, color=colour, alpha=0.16, linewidth=0)
            axes.plot(band.episodes, band.mean, "--" if is_dashed(index) else "-", color=colour, lw=1.6, label=name)
    for world, axes in panels.items():
        axes.set(title=world, xlabel="training episode", ylabel=f"return, mean of the last {WINDOW} episodes")
        tidy(axes)
        if axes.lines:
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def reward_curves(tasks: Iterable[TaskResult]) -> Figure:
    """A panel for each task that trained, with a line for each time that it occurs: once, or for a whole class."""
    panels: dict[str, list[TaskResult]] = {}
    for task in tasks:
        if task.curve:
            panels.setdefault(task.id, []).append(task)
    columns = min(len(panels), _PANELS_ACROSS)
    rows = math.ceil(len(panels) / columns)
    figure = Figure((3.8 * columns, 2.9 * rows), dpi=100, layout="constrained")
    for index, (name, each) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        drawn = each[:: math.ceil(len(each) / _MOST_TRAININGS)]
        _trainings(axes, drawn)
        axes.set_title(name if drawn == each else f"{name} ({len(drawn)} of {len(each)})", fontsize=10)
        axes.set(
            xlabel="share of the training (%)", ylabel="return", xlim=(0, 105 * max(task.trained for task in drawn))
        )
        tidy(axes)
    return figure


def _trainings(axes: Axes, tasks: list[TaskResult]) -> None:
    """Each line ends where its training stopped, beside a dot for the return that was then measured."""
    shades = [_PALETTE[0] if task.status == "passed" else _PALETTE[1] for task in tasks]
    is_alone = len(tasks) == 1
    for index, (task, colour) in enumerate(zip(tasks, shades, strict=True)):
        shares = np.linspace(0, 100 * task.trained, len(task.curve) + 1)[1:]
        style: dict[str, Any] = (
            {"linewidth": 1.6, "label": "while exploring"} if is_alone else {"linewidth": 1, "alpha": 0.45}
        )
        axes.plot(shares, _smoothed(task.curve), color=colour, gid=f"{task.id}-line-{index}", **style)
    measured = [np.nan if task.mean_return is None else task.mean_return for task in tasks]
    axes.scatter([100 * task.trained for task in tasks], measured, 18, shades, zorder=3, label="measured")
    if tasks[0].threshold is not None:
        axes.axhline(tasks[0].threshold, color="#566173", linestyle="--", linewidth=1, label="needed")
    if is_alone:
        axes.legend(frameon=False, fontsize=8)


def _smoothed(curve: list[float]) -> NDArray[Any]:
    """A point may be a single episode, so each is averaged with its neighbours."""
    reach = len(curve) // 12
    return np.array([np.mean(curve[max(at - reach, 0) : at + reach + 1]) for at in range(len(curve))])


def as_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": "rlgrade"})  # by which the lab knows its own plots
    return buffer.getvalue()


def as_svg(figure: Figure, salt: str = "rlgrade") -> str:
    """For placing inside a page. Figures on one page need different salts, from which their ids are made."""
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": salt, "svg.fonttype": "none"}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return buffer.getvalue()[buffer.getvalue().index("<svg") :]
