"""`grade compare`: several runs of each agent, each saved as it ends, then one page and one picture."""

import contextlib
from functools import partial
from pathlib import Path

import numpy as np

from grader.errors import Refusal
from grader.formats import storage
from grader.formats.runs import WINDOW, Run
from grader.judge.options import OnProgress, processors
from grader.lab.bench import Bench, Plan
from grader.reports import plots
from grader.reports.templating import render


def default_agents(bench: Bench, preset: str | None) -> list[str]:
    """Every agent whose rules are written, and that the preset has."""
    ready = [agent for agent in bench.bundle.agents if not bench.missing(agent)]
    if preset in bench.bundle.presets:
        ready = [agent for agent in ready if agent in bench.bundle.presets[preset].agents]
    if not ready:
        raise Refusal("No agent has all its rules written yet. `grade check` says what is left to do.")
    return ready


def compare(bench: Bench, plans: list[Plan], out: Path, on_progress: OnProgress) -> dict[str, list[Run]]:
    def run_of(plan: Plan, code: str) -> Run:
        path = out / f"{plan.name}.npz"
        with contextlib.suppress(FileNotFoundError, Refusal):
            if (earlier := Run.load(path)).about.code == code:
                return earlier
        run = bench.train(plan, partial(on_progress, plan.name))
        run.save(path)
        return run

    codes = [bench.code(plan) for plan in plans]
    runs: dict[str, list[Run]] = {}
    with bench.judge.threads(processors()) as pool:
        for plan, run in zip(plans, pool.map(run_of, plans, codes), strict=True):
            runs.setdefault(plan.agent, []).append(run)
    storage.write(out / "compare.png", plots.as_png(plots.learning_curves(runs)))
    rows = [
        {"name": name, "colour": plots.colour(index), **summary(each)}
        for index, (name, each) in enumerate(runs.items())
    ]
    figure = plots.as_svg(plots.learning_curves(runs, legend=False))
    storage.write(
        out / "compare.html", render("lab/compare.html", rows=rows, figure=figure, plan=plans[0], window=WINDOW)
    )
    return runs


def summary(runs: list[Run]) -> dict[str, str]:
    def spread(values: list[float]) -> str:
        if len(values) < 2:
            return f"{values[0]:+.2f}" if values else "no episode ended"
        return f"{np.mean(values):+.2f} ({min(values):+.2f} to {max(values):+.2f})"

    return {
        "runs": str(len(runs)),
        "training": spread([run.moving_average[-1] for run in runs if len(run.returns)]),
        "unseen": spread([run.about.mean_return for run in runs]),
        "greedy": spread([run.about.greedy_return for run in runs]),
    }
