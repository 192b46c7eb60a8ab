"""`grade experiment`: one of the course's experiments on several seeds, drawn with 95% intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import msgspec
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from grader.errors import Refusal
from grader.experiments import Plot
from grader.judge.options import processors
from grader.lab.runner import LabRunner
from grader.reports import plots
from grader.values import Array, Observation

_RESAMPLES = 2000


@dataclass
class Line:
    """A mean over seeds at each x, and its 95% interval."""

    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


@dataclass
class Measured:
    plot: Plot
    seeds: int
    lines: dict[str, Line]

    def summary(self) -> list[str]:
        width = max(map(len, [*self.lines, *self.plot.marks]))
        rows = [f"At the right-hand end, {self.plot.y_label}: the mean of {self.seeds} seeds (95% interval)"]
        for name, line in self.lines.items():
            rows.append(f"  {name:{width}}  {line.mean[-1]:.3g} ({line.low[-1]:.3g} to {line.high[-1]:.3g})")
        return rows + [f"  {name:{width}}  {value:.3g}" for name, value in self.plot.marks.items()]

    def figure(self) -> Figure:
        plot, figure = self.plot, Figure((9, 4.6), dpi=110, layout="constrained")
        axes = figure.subplots()
        for (name, line), colour in zip(self.lines.items(), plots.colours(len(self.lines)), strict=True):
            axes.fill_between(plot.x, line.low, line.high, color=colour, alpha=0.2, linewidth=0)
            axes.plot(plot.x, line.mean, color=colour, linewidth=1.8, label=name)
        for index, (name, value) in enumerate(plot.marks.items()):
            axes.axhline(value, color="black", linewidth=1, linestyle=["--", ":", "-."][index % 3], label=name)
        axes.set(xlabel=plot.x_label, ylabel=plot.y_label, yscale="log" if plot.is_logarithmic else "linear")
        axes.set_ylim(plot.y_limits)
        axes.set_title(f"{plot.title}\nmean of {self.seeds} seeds, in its 95% interval")
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        plots.tidy(axes)
        return figure


def run(runner: LabRunner, name: str, seeds: int | None, on_progress: Callable[[float], None]) -> Measured:
    on_progress(0)
    seen = [runner.run_experiment(name, seed=0)]
    plot = msgspec.json.decode(str(seen[0]["plot"]), type=Plot)
    seeds = seeds or plot.seeds
    with runner.judge.threads(processors()) as pool:
        for each in pool.map(runner.run_experiment, [name] * (seeds - 1), range(1, seeds)):
            seen.append(each)
            on_progress(len(seen) / seeds)
    keys = [key for key in seen[0] if key.startswith("line:")]
    lines = {key.removeprefix("line:"): _line(_runs(seen, key, plot), plot.is_logarithmic) for key in keys}
    return Measured(plot, seeds, lines)


def _runs(seen: list[Observation], key: str, plot: Plot) -> NDArray[np.float64]:
    arrays = [each.get(key) for each in seen]
    runs = [each.numpy() for each in arrays if isinstance(each, Array) and each.shape == (len(plot.x),)]
    if len(runs) < len(seen):
        raise Refusal(f"The experiment's {key} must have a number for each of the {len(plot.x)} in PLOT.x.")
    return np.array(runs)


def _line(runs: NDArray[np.float64], is_logarithmic: bool) -> Line:
    """A bootstrap over the seeds. Its spread is widened by sqrt(n / (n - 1)), since with few seeds it is too narrow."""
    values = np.log(np.maximum(runs, 1e-12)) if is_logarithmic else runs
    count, mean = len(values), values.mean(axis=0)
    means = values[np.random.default_rng(0).integers(count, size=(_RESAMPLES, count))].mean(axis=1)
    low, high = mean + (np.quantile(means, [0.025, 0.975], axis=0) - mean) * np.sqrt(count / max(count - 1, 1))
    return Line(np.exp(mean), np.exp(low), np.exp(high)) if is_logarithmic else Line(mean, low, high)
