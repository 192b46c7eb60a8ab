"""list, generate, verify, new and run."""

import atexit
import gc
import importlib.util
import sys
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

import click

from grader.cli import outputs, shared
from grader.formats import bundle as bundles
from grader.formats import storage
from grader.formats.points import Points, added, in_words, shown
from grader.judge.options import OnProgress, Options
from grader.reports import terminal
from grader.reports.terminal import say
from grader.text import counted


@click.command("list")
def list_command() -> None:
    """Show the course's assignments and tasks, or inside a handout its tasks."""
    if bundles.handout_around(Path.cwd()) or not importlib.util.find_spec("grader.authoring"):
        bundle = bundles.read_public(bundles.find_handout(Path.cwd()))
        say(bundle.assignment, "bold")
        for task, points in bundle.points.items():
            say(f"  {task:28} {shown(points):>3}")
        agents = [*bundle.agents, *(task.id for task in bundle.whole_agents)]
        _say_names(Agents=agents, Presets=bundle.presets, Experiments=bundle.experiments, Worlds=bundle.worlds)
        return
    from grader.authoring.masters import reading
    from grader.authoring.sources.course import Course

    course = Course()
    for name in course.in_order:
        assignment = course.assignments.get(name) if name not in course.masters else None
        manifest = assignment.manifest if assignment else reading.read(course.masters[name]).manifest
        say(f"{name}: {manifest.title or name}", "bold")
        if name in course.teaches:
            say(f"  {course.teaches[name]}", "dim")
        if not assignment:
            say("  a master notebook, whose tasks `grade generate` lists")
            continue
        for task, points in manifest.tasks.items():
            say(f"  {task:28} {shown(points):>3}")
        for task, (_, rung) in manifest.reward_tasks().items():
            say(f"  {task:28} {shown(rung.points):>3}   return of {rung.threshold:+.2f}")
        for task, question in manifest.written.items():
            say(f"  {task:28} {shown(question.points):>3}   written")
    if course.unassigned:
        say(f"In no assignment: {', '.join(course.unassigned)}", "bold")
    experiments = {name for each in course.assignments.values() for name in each.manifest.experiments}
    _say_names(Agents=course.agents, Presets=course.presets, Experiments=sorted(experiments), Worlds=course.worlds)


def _collect_seldom() -> None:
    """Python would spend half a second on looking for garbage in torch, while it is imported and again at the exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _say_tasks(points: dict[str, Points]) -> None:
    for task, worth in points.items():
        say(f"  {task:28} {shown(worth):>3}")


def _say_names(**kinds: Collection[str]) -> None:
    for kind, names in kinds.items():
        if names:
            say(f"{kind}: {', '.join(names)}")


@click.command()
@click.argument("assignment")
@click.option("--out", type=shared.FOLDER, required=True, help="Gets handout/ (public) and autograder/ (private).")
def generate(assignment: str, out: Path) -> None:
    """Write an assignment's handout and autograder.

    ASSIGNMENT is a master (a notebook, or a folder of modules), a manifest, or a name from `grade list`.
    """
    _collect_seldom()
    from grader.authoring.generating import generation
    from grader.authoring.masters import reading
    from grader.authoring.masters.handout import MasterMaterial
    from grader.authoring.sources.course import find_assignment

    if path := reading.find(assignment):
        master = reading.read(path)
        bundle = generation.publish(MasterMaterial(master), out)
        _say_tasks(bundle.points)
        _say_names(**{"Handed out with it": [*master.modules, *master.data] if master.notebook else []})
        for note in master.notes:
            say(f"Note: {note}")
    else:
        bundle = generation.generate(*find_assignment(assignment), out)
    say(f"{bundle.assignment}: {counted(len(bundle.points), 'task')}, {in_words(added(bundle.points.values()))}")
    say(f"  release:       {bundle.release}")
    say(f"  for students:  {out / 'handout'}, or {out / 'handout.zip'}")
    say(f"  keep private:  {out / 'autograder'}")


@click.command()
@click.argument("assignment", required=False)
@shared.rules_only
@click.option("--calibrate", type=click.IntRange(2), metavar="N", help="Instead, measure each threshold over N seeds.")
@click.option("--secrets", type=click.IntRange(1), default=10, metavar="N", help="Try the hidden cases of N secrets.")
@click.option("--again", is_flag=True, help="Also try the tasks that have not changed since they passed.")
def verify(assignment: str | None, rules_only: bool, calibrate: int | None, secrets: int, again: bool) -> None:
    """Test the checks: the reference gets full marks, stubs get 0, and mistakes and mutants are caught.

    With no ASSIGNMENT, it verifies the whole course.
    """
    _collect_seldom()
    from grader.authoring.masters import reading, verifying
    from grader.authoring.sources.course import Course
    from grader.authoring.verifying import calibration, verification

    master = reading.find(assignment) if assignment else None
    jobs: dict[str, Callable[[OnProgress], list[verification.Remark]]] = {}
    for course, each in [] if master else verification.assignments(assignment):
        jobs[each.name] = (
            partial(calibration.calibrate, course, each, calibrate)
            if calibrate
            else partial(verification.verify, course, each, rules_only, secrets=secrets, skips_unchanged=not again)
        )
    for path in [master] if master else [] if assignment else filter(Course().is_own, Course().masters.values()):
        jobs[path.name] = partial(verifying.verify, reading.read(path), rules_only, calibrate)
    sound = True
    for name, job in jobs.items():
        say(name, "bold")
        with terminal.progress("Working on") as progress:
            remarks = job(progress)
        for remark in remarks:
            say(f"  {'ok  ' if remark.ok else 'FAIL'}  {remark.text}", "" if remark.ok else "bold red")
            sound &= remark.ok
    sys.exit(0 if sound else 1)


@click.command()
@click.argument("kind", type=click.Choice(["course", "assignment", "task"]))
@click.argument("name")
def new(kind: str, name: str) -> None:
    """Start a course folder, or inside one an assignment or a task."""
    from grader.authoring import starter_files

    written, next_step = getattr(starter_files, kind)(name)
    for path in written:
        say(f"Wrote {path}")
    say(f"Next: {next_step}")


@click.command()
@click.argument("submission", type=shared.EXISTING)
@shared.autograder
@click.option("--out", type=shared.FOLDER, required=True, help="Gets result.json.")
@shared.rules_only
@shared.trusted
@shared.container
@shared.junit
@shared.min_score
def run(
    submission: Path,
    autograder: Path,
    out: Path,
    rules_only: bool,
    trusted: bool,
    container: bool,
    junit: Path | None,
    min_score: float | None,
) -> None:
    """Grade one submission, confined and with the hidden checks.

    SUBMISSION is a folder, a zip, a .py file or a notebook. Exits 0 whenever grading finished.
    """
    from grader.judge.failsafe import grade_for_the_record

    outputs.refuse_to_replace(out / "result.json", outputs.RESULT)
    (out / "result.json").unlink(missing_ok=True)
    bundle = bundles.read_private(autograder)
    save = partial(storage.write_json, out / "result.json")
    if shared.in_container(container, trusted):
        from grader.classroom.commands import containers

        result = containers.grade_one(bundle, submission, rules_only, save, partial(say, stderr=True))
    else:
        private = None if trusted else [autograder, submission, out]
        with terminal.progress("Training") as progress:
            options = Options(rules_only=rules_only, on_progress=progress)
            result = grade_for_the_record(bundle, submission, options, private, save)
    terminal.show(result)
    shared.finish(result, junit, min_score, True)


COMMANDS = [list_command, generate, verify, new, run]
