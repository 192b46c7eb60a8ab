"""train, play and compare. Inside a handout they run the student's answers, and elsewhere the reference."""

from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli import shared
from grader.formats import bundle as bundles
from grader.formats import storage
from grader.reports import terminal
from grader.reports.terminal import say

if TYPE_CHECKING:
    from grader.formats.runs import Run
    from grader.lab.bench import Bench, Plan


def _pairs(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write each as NAME=VALUE, such as gamma=0.95")
    return {
        name.strip().replace("-", "_"): value.strip() for name, _, value in (each.partition("=") for each in values)
    }


changes = click.option(
    "--set", "changes", multiple=True, callback=_pairs, metavar="NAME=VALUE", help="Change a setting."
)
preset = click.option("--preset", help="Start from a preset's settings and recipe. `grade list` names them.")
seed = click.option("--seed", type=click.IntRange(0, 2**62), default=0, show_default=True)
runs_folder = click.option(
    "--out", type=shared.FOLDER, default="runs", show_default=True, help="Where agents are saved."
)


def _bench() -> "AbstractContextManager[Bench]":
    from grader.lab.bench import opened

    if handout := bundles.handout_around(Path.cwd()):
        return opened(bundles.read_public(handout), handout)
    from grader.authoring.assembly import reference_bundle
    from grader.authoring.course import Course

    return opened(reference_bundle(Course()), None)


def _train(bench: "Bench", plan: "Plan", out: Path) -> "Run":
    from grader.lab import comparing
    from grader.reports import plots

    with terminal.progress("Training", steps=4) as progress:
        run = bench.train(plan, partial(progress, plan.agent))
    path = out / f"{plan.name}.npz"
    run.save(path)
    storage.write(path.with_suffix(".png"), plots.as_png(plots.learning_curves({plan.agent: [run]})))
    figures = comparing.summary([run])
    say(", ".join(f"{name}={value}" for name, value in run.about.settings.items()), "dim")
    say(f"Last 100 of {len(run.returns):,} training episodes: {figures['training']}")
    say(f"Unseen episodes: {figures['unseen']} (plain greedy: {figures['greedy']})", "bold")
    say(f"Saved {path} and {path.with_suffix('.png')}")
    return run


@click.command()
@click.argument("agent")
@changes
@preset
@seed
@runs_folder
def train(agent: str, changes: dict[str, str], preset: str | None, seed: int, out: Path) -> None:
    """Train an agent, and save it with its learning curve. `grade list` names the agents."""
    with _bench() as bench:
        _train(bench, bench.plan(agent, seed, preset, changes), out)


@click.command()
@click.argument("agent")
@click.option("--gif", type=shared.FILE, help="Save the episodes as a GIF instead.")
@click.option("--episodes", type=click.IntRange(1, 20), default=3, show_default=True)
@seed
@runs_folder
def play(agent: str, gif: Path | None, episodes: int, seed: int, out: Path) -> None:
    """Watch a trained agent play.

    AGENT is a saved file, or a name: then its latest saved run plays, and is trained first if there is none.
    """
    from grader.formats.runs import Run
    from grader.lab import playing
    from grader.lab.bench import Plan

    with _bench() as bench:
        if Path(agent).is_file() or agent.endswith(".npz"):
            run = Run.load(Path(agent))
        else:
            name = bench.agent_named(agent)
            latest = max(out.glob(f"{name}-*.npz"), key=lambda path: path.stat().st_mtime, default=None)
            run = Run.load(latest) if latest else _train(bench, Plan(name), out)
        with bench.policy(run) as policy:
            frames = list(bench.arena(run.world).watch(policy, episodes, seed, pictures=bool(gif)))
    if gif:
        playing.save_gif(frames, gif)
        say(f"Saved {gif}")
    else:
        playing.animate(frames)


@click.command()
@click.argument("agents", nargs=-1)
@click.option("--runs", type=click.IntRange(1, 1000), default=5, show_default=True, help="Seeds for each agent.")
@changes
@preset
@runs_folder
def compare(agents: tuple[str, ...], runs: int, changes: dict[str, str], preset: str | None, out: Path) -> None:
    """Train agents on several seeds, and draw their curves together. An interrupted comparison resumes."""
    from grader.lab import comparing
    from grader.lab.bench import Plan

    with _bench() as bench, terminal.progress("Training") as progress:
        names = dict.fromkeys(map(bench.agent_named, agents)) or comparing.default_agents(bench, preset)
        plans = [Plan(name, seed, preset, changes) for name in names for seed in range(runs)]
        found = comparing.compare(bench, plans, out, progress)
    say(f"  {'':20} {'last 100 training episodes':28} unseen episodes", "dim")
    for name, each in found.items():
        figures = comparing.summary(each)
        say(f"  {name:20} {figures['training']:28} {figures['unseen']}")
    say(f"Saved {out / 'compare.html'} and {out / 'compare.png'}")


COMMANDS = [train, play, compare]
