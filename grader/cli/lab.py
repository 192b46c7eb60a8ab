"""train, play, compare and experiment. Inside a handout they run the student's files, and elsewhere the reference.

Each imports the lab when it runs, so that no other command waits for Gymnasium and matplotlib.
"""

from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli import outputs, shared
from grader.formats import bundle as bundles
from grader.formats import storage
from grader.reports import terminal
from grader.reports.terminal import say
from grader.text import listed

if TYPE_CHECKING:
    from grader.formats.runs import TrainedAgent
    from grader.lab.runner import LabRunner, TrainingPlan


def _choices(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, list[str]]:
    choices: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, values = (part.strip() for part in pair.partition("="))
        if not name or not values:
            raise click.BadParameter("write each as NAME=VALUE, such as gamma=0.95")
        choices[name.replace("-", "_")] = list(dict.fromkeys(value.strip() for value in values.split(",")))
    return choices


def _changes(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    choices = _choices(context, parameter, pairs)
    if any(len(values) > 1 for values in choices.values()):
        raise click.BadParameter("give one value, with no comma in it. `grade compare` takes several.")
    return {name: values[0] for name, values in choices.items()}


preset = click.option("--preset", help="Start from a preset's settings and recipe. `grade list` names them.")
seed = click.option("--seed", type=click.IntRange(0, 2**62), default=0, show_default=True)
runs_folder = click.option(
    "--out", type=shared.FOLDER, default=outputs.RUNS, show_default=True, help="Where agents and pictures are saved."
)


def _runner(*agents: str) -> "AbstractContextManager[LabRunner]":
    from grader.lab.runner import opened

    if handout := bundles.handout_around(Path.cwd()):
        return opened(bundles.read_public(handout), handout)
    from grader.authoring.bundling.assembly import reference_for
    from grader.authoring.sources.course import Course

    return opened(*reference_for(Course(), agents))


def _say_what_was_edited(runner: "LabRunner", modules: list[str]) -> None:
    if edited := sorted({path for module in modules for path in runner.files.edited(module)}):
        say(f"This ran your changes to {listed(edited)}.", "yellow")
        say("`grade check` and the autograder take only your answers, and train with the handout's own code.", "yellow")


def _train(runner: "LabRunner", plan: "TrainingPlan", out: Path) -> "TrainedAgent":
    from grader.lab import comparing, policy_picture
    from grader.reports import plots

    path = out / f"{plan.name}.npz"
    outputs.refuse_to_replace_in(out, [path.name, f"{plan.name}.png", f"{plan.name}-learned.png"])
    with (
        terminal.progress("Training", steps=4) as progress,
        runner.trained(plan, partial(progress, plan.agent)) as agent,
    ):
        run = agent.run
        run.save(path)
        pictures = {path.with_suffix(".png"): plots.learning_curves({plan.agent: [run]})}
        if picture := policy_picture.picture(agent.arena, agent.policy, agent.gamma):
            pictures[out / f"{plan.name}-learned.png"] = picture
    for file, figure in pictures.items():
        storage.write(file, plots.as_png(figure))
    figures = comparing.summary([run])
    say(", ".join(f"{name}={value}" for name, value in run.about.settings.items()), "dim")
    say(f"Last {min(len(run.returns), 100)} of {len(run.returns):,} training episodes: {figures['training']}")
    if figures["greedy"] == figures["unseen"]:
        say(f"Unseen episodes: {figures['unseen']}", "bold")
    else:
        say(f"Unseen episodes: {figures['unseen']} (plain greedy: {figures['greedy']})", "bold")
        say(f"{comparing.GREEDY} {agent.arena.rule}", "dim")
    say(f"Saved {listed(map(str, [path, *pictures]))}")
    _say_what_was_edited(runner, [plan.preset or plan.agent])
    return run


@click.command()
@click.argument("agent")
@click.option("--set", "changes", multiple=True, callback=_changes, metavar="NAME=VALUE", help="Change a setting.")
@preset
@seed
@runs_folder
def train(agent: str, changes: dict[str, str], preset: str | None, seed: int, out: Path) -> None:
    """Train an agent, and save it with its learning curve and a picture of what it learned.

    AGENT is one that `grade list` names, a reward task, or a Python file of your own.
    """
    with _runner(agent) as runner:
        _train(runner, runner.plan(agent, seed, preset, changes), out)


@click.command()
@click.argument("agent")
@click.option("--gif", type=outputs.OutputFile(outputs.GIF), help="Save the episodes as a GIF instead.")
@click.option("--episodes", type=click.IntRange(1, 20), default=3, show_default=True)
@seed
@runs_folder
def play(agent: str, gif: Path | None, episodes: int, seed: int, out: Path) -> None:
    """Watch a trained agent play.

    AGENT is a saved file, or a name: then its latest saved run plays, and is trained first if there is none.
    """
    from grader.formats.runs import TrainedAgent
    from grader.lab import playing

    is_saved = agent.endswith(".npz") or (Path(agent).is_file() and not agent.endswith(".py"))
    run = TrainedAgent.load(Path(agent)) if is_saved else None
    with _runner(run.about.agent if run else agent) as runner:
        if run is None:
            plan = runner.plan(agent)
            run = playing.latest_run(plan, out) or _train(runner, plan, out)
        with terminal.progress("Training") as progress, runner.policy(run, partial(progress, "it again")) as policy:
            watched = runner.arena(run.world).watch(policy, episodes, seed, pictures=bool(gif))
            frames = playing.thinned(watched) if gif else list(watched)
    if not gif:
        playing.animate(frames)
        return
    playing.save_gif(frames, gif)
    say(f"Saved {gif}")
    if frames[0].picture is None:
        say(f"{run.world} drew no picture, so it shows text. Gymnasium's own worlds need `pip install pygame-ce`.")


@click.command()
@click.argument("agents", nargs=-1)
@click.option("--runs", type=click.IntRange(1, 1000), default=5, show_default=True, help="Seeds for each agent.")
@click.option(
    "--set",
    "choices",
    multiple=True,
    callback=_choices,
    metavar="NAME=VALUE[,VALUE...]",
    help="Change a setting. Several values are compared.",
)
@preset
@runs_folder
def compare(agents: tuple[str, ...], runs: int, choices: dict[str, list[str]], preset: str | None, out: Path) -> None:
    """Train agents or settings on several seeds, and draw their curves together. An interrupted comparison resumes."""
    from grader.lab import comparing

    common = [f"Preset: {preset}."] if preset else []
    fixed = {name: values[0] for name, values in choices.items() if len(values) == 1}
    common += [f"Seeds from {value}." if name == "seed" else f"{name} = {value}." for name, value in fixed.items()]
    with _runner(*agents) as runner:
        names = list(agents) or comparing.default_agents(runner, preset)
        lines = comparing.plans_for(runner, names, choices, preset, runs)
        saved = [f"{plan.name}.npz" for plans in lines.values() for plan in plans]
        outputs.refuse_to_replace_in(out, [*saved, "compare.png", "compare.html"])
        with terminal.progress("Training") as progress:
            found = comparing.compare(runner, lines, out, progress)
        comparing.save_page(runner, found, " ".join(common), out)
        _say_what_was_edited(runner, [preset or plans[0].agent for plans in lines.values()])
    width = max(20, *map(len, found))
    for world in dict.fromkeys(each[0].world for each in found.values()):
        say(f"  {world:{width}} {'last 100 training episodes':30} unseen episodes", "dim")
        for label, each in found.items():
            if each[0].world == world:
                figures = comparing.summary(each)
                say(f"  {label:{width}} {figures['training']:30} {figures['unseen']}")
    say(f"Saved {out / 'compare.html'} and {out / 'compare.png'}")


@click.command()
@click.argument("name")
@click.option("--runs", type=click.IntRange(2, 1000), help="How many seeds.  [default: the experiment's own]")
@runs_folder
def experiment(name: str, runs: int | None, out: Path) -> None:
    """Run one of the course's experiments with your answers, and draw it. `grade list` names them."""
    from grader.lab import experiments
    from grader.reports import plots

    name = Path(name).name.lower().replace("-", "_").removesuffix(".py")
    outputs.refuse_to_replace_in(out, [f"{name}.png"])
    with _runner() as runner:
        with terminal.progress("Running", steps=4) as progress:
            measured = experiments.run(runner, name, runs, partial(progress, name))
        _say_what_was_edited(runner, [name])
    storage.write(out / f"{name}.png", plots.as_png(measured.figure()))
    say(measured.plot.title, "bold")
    say("\n".join(measured.summary()))
    say(f"Saved {out / f'{name}.png'}\n\n{measured.plot.question}")


COMMANDS = [train, play, compare, experiment]
