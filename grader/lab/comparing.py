"""`grade compare`: several runs of each agent and setting, each saved as it ends, then one page and one picture."""

import base64
import contextlib
import hashlib
import itertools
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from grader.errors import Refusal
from grader.formats import storage
from grader.formats.runs import WINDOW, TrainedAgent
from grader.judge.options import OnProgress, processors
from grader.lab.runner import LabRunner, TrainingPlan
from grader.reports import plots
from grader.reports.templating import render

MOST_LINES = 40
GREEDY = (
    "Greedy is the return when the agent always takes its best action. It earns nothing: "
    "an agent is measured by its world's own rule."
)


def default_agents(runner: LabRunner, preset: str | None) -> list[str]:
    """Every agent whose rules are written, and that the preset has."""
    ready = [agent for agent in runner.agents if not runner.missing(agent)]
    if preset in runner.bundle.presets:
        ready = [agent for agent in ready if agent in runner.bundle.presets[preset].agents]
    if not ready:
        raise Refusal("No agent has all its rules written yet. `grade check` says what is left to do.")
    return ready


def plans_for(
    runner: LabRunner, names: list[str], choices: dict[str, list[str]], preset: str | None, runs: int
) -> dict[str, list[TrainingPlan]]:
    """The runs of each line, by its label: one line for each agent and each combination of the choices."""
    combinations = [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]
    if len(names) * len(combinations) > MOST_LINES:
        raise Refusal(f"That makes {len(names) * len(combinations):,} lines, and a plot holds at most {MOST_LINES}.")
    lines = {}
    for name, changes in itertools.product(names, combinations):
        first, settings = _first_seed(changes), {key: value for key, value in changes.items() if key != "seed"}
        plans = [runner.plan(name, seed, preset, settings) for seed in range(first, first + runs)]
        title = plans[0].agent if plans[0].changes == settings else name  # a reward task has settings of its own
        varied = [f"{setting}={value}" for setting, value in changes.items() if len(choices[setting]) > 1]
        lines[" ".join([title, *varied])] = plans
    return lines


def _first_seed(changes: dict[str, str]) -> int:
    """A line's runs take the seeds from this one on."""
    seed = changes.get("seed", "0")
    if not re.fullmatch(r"[0-9]{1,18}", seed):
        raise Refusal(f"seed must be a whole number from 0 up, not {seed!r}.")
    return int(seed)


def compare(
    runner: LabRunner, lines: dict[str, list[TrainingPlan]], out: Path, on_progress: OnProgress
) -> dict[str, list[TrainedAgent]]:
    def run_of(label: str, plan: TrainingPlan) -> TrainedAgent:
        path = out / f"{plan.name}.npz"
        with contextlib.suppress(FileNotFoundError, Refusal):
            if (earlier := TrainedAgent.load(path)).about.code == runner.code(plan):
                return earlier
        run = runner.train(plan, partial(on_progress, f"{label}, seed {plan.seed}"))
        run.save(path)
        return run

    with runner.judge.threads(processors()) as pool:
        started = {label: [pool.submit(run_of, label, plan) for plan in plans] for label, plans in lines.items()}
        return {label: [future.result() for future in futures] for label, futures in started.items()}


def save_page(runner: LabRunner, runs: dict[str, list[TrainedAgent]], common: str, out: Path) -> None:
    """`common` says what all the runs share."""
    storage.write(out / "compare.png", plots.as_png(plots.learning_curves(runs)))
    rows, lines = [], []
    for index, ((label, each), colour) in enumerate(zip(runs.items(), plots.colours(len(runs)), strict=True)):
        line: dict[str, Any] = {"label": label, "index": index, "world": each[0].world, "colour": colour}
        line["is_dashed"] = plots.is_dashed(index)
        rows.append(line | summary(each))
        if band := plots.band_of(each):
            lines.append(
                line | {name: np.round(part.astype(float), 4).tolist() for name, part in band._asdict().items()}
            )
    script = Path(__file__).with_name("compare.js").read_text(encoding="utf-8")
    worlds = dict.fromkeys(each[0].world for each in runs.values())
    rules = {world: runner.arena(world).description.replace("`", "") for world in worlds}
    page = render(
        "lab/compare.html",
        rows=rows,
        rules=rules,
        chart={"lines": lines, "yLabel": f"return, mean of the last {WINDOW} episodes"},
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        common=common,
        window=WINDOW,
        greedy=GREEDY,
    )
    storage.write(out / "compare.html", page)


def summary(runs: list[TrainedAgent]) -> dict[str, str]:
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
