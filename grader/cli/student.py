"""diagnose, check, preview, submit, update and bring."""

import contextlib
import sys
import webbrowser
from pathlib import Path

import click

from grader.cli import shared
from grader.formats import bundle as bundles
from grader.formats import storage
from grader.formats.bundle import Bundle
from grader.formats.result import Result
from grader.judge import Judge, Options
from grader.reports import terminal


def _next_step(result: Result, everything: bool) -> str:
    todo = terminal.next_task(result)
    if not todo:
        if everything and result.unmarked_points:
            return "Next: grade preview, to see what the marker will see, and then grade submit"
        return "Next: grade submit" if everything else "Next: grade check"
    if todo.written is not None:
        return f"Next: answer {todo.id}{f' in {todo.place}' if todo.place else ''}, then grade check --task {todo.id}"
    first = f"write {todo.id} in {todo.place}, then " if todo.status == "not_started" and todo.place else ""
    return f"Next: {first}grade check --task {todo.id}"


def _note_left_out(result: Result, bundle: Bundle, handout: Path, packed: list[str], verb: str) -> None:
    from grader.student.packing import left_out

    if names := left_out(bundle, handout, packed):
        result.warnings.append(
            f"{verb} out of the pack, because no answer uses them: {names}. "
            "That matters only if you meant one of them to be marked."
        )


@click.command()
@click.argument("folder", type=shared.EXISTING_FOLDER, default=".")
@click.option("--task", "tasks", multiple=True, metavar="ID", help="Check only this task. May be repeated.")
@shared.rules_only
@click.option("--watch", is_flag=True, help="Check the rules again on every save.")
@click.option("--json", "as_json", is_flag=True, help="Print the result record instead.")
@click.option("--debug", type=click.IntRange(1), metavar="CASE", help="Run one case of one task under pdb.")
@click.option("--github", is_flag=True, help="Also write a step summary and annotations for GitHub Actions.")
@shared.junit
@shared.min_score
def check(
    folder: Path,
    tasks: tuple[str, ...],
    rules_only: bool,
    watch: bool,
    as_json: bool,
    debug: int | None,
    github: bool,
    junit: Path | None,
    min_score: float | None,
) -> None:
    """Run the public checks of a handout.

    Exits 0 if all pass, 1 if some do not, 2 on misuse and 3 on a grader fault.
    """
    if sum([watch, as_json, bool(debug), github]) > 1:
        raise click.UsageError("Choose one of --watch, --json, --debug and --github.")
    handout = bundles.find_handout(folder)
    bundle = bundles.read_public(handout)
    if debug:
        from grader.student.debugging import debug as run_debugger

        sys.exit(run_debugger(handout, bundle, tasks, debug))
    if watch:
        from grader.student.watching import watch as run_watcher

        with contextlib.suppress(KeyboardInterrupt):
            run_watcher(handout, bundle, Options(tasks, rules_only, on_progress=terminal.logged_progress("Training")))
        return
    from grader.platforms import github as actions

    with Judge(bundle) as judge, terminal.progress("Training") as progress:
        result = judge.grade(handout, Options(tasks, rules_only, on_progress=progress))
    if as_json:
        click.echo(storage.as_json(result), nl=False)
    else:
        if not tasks:
            used = [file.path for file in result.files]
            _note_left_out(result, bundle, handout, used, "`grade submit` will leave these")
        with actions.commands_stopped() if github else contextlib.nullcontext():
            terminal.show(result, lambda result: _next_step(result, not tasks and not rules_only))
    if github:
        actions.report(result, handout)
    shared.finish(result, junit, min_score, result.passed)


@click.command()
@click.argument("folder", type=shared.EXISTING_FOLDER, default=".")
@click.option("--out", type=shared.FILE, help="Where to write the pack.  [default: submission.zip in the handout]")
@shared.rules_only
def submit(folder: Path, out: Path | None, rules_only: bool) -> None:
    """Pack your work for handing in, and say what the pack would score."""
    from grader.student.packing import pack

    handout = bundles.find_handout(folder)
    bundle = bundles.read_public(handout)
    out = out or handout / "submission.zip"
    with Judge(bundle) as judge, terminal.progress("Training") as progress:
        names, problems = pack(judge, handout, out)
        result = judge.grade(out, Options(rules_only=rules_only, on_progress=progress))
    result.problems = list(dict.fromkeys(result.problems + problems))
    _note_left_out(result, bundle, handout, names, "These were left")
    terminal.show(result, most_details=0)
    if bundle.questions:
        from grader.student.preview import write

        terminal.say(f"To see what the marker will see of this pack, open {write(bundle, out, handout)}")
    terminal.say(f"Packed {', '.join(names)}.\nUpload {out}")
    shared.finish(result, None, None, True)


@click.command()
@click.argument("folder", type=shared.EXISTING_FOLDER, default=".")
@click.option("--of", "handin", type=shared.EXISTING, help="A notebook, zip or folder.  [default: the handout]")
@click.option("--no-browser", is_flag=True, help="Only write the page.")
def preview(folder: Path, handin: Path | None, no_browser: bool) -> None:
    """Show your written answers in your browser, as the marker will see them."""
    from grader.student.preview import write

    handout = bundles.find_handout(folder)
    page = write(bundles.read_public(handout), handin or handout, handout)
    terminal.say(f"What the marker will see is in {page}")
    if not no_browser:
        webbrowser.open(page.resolve().as_uri())


@click.command()
@click.argument("new_handout", type=shared.EXISTING)
@click.argument("folder", type=shared.EXISTING_FOLDER, default=".")
@click.option("--allow-older", is_flag=True, help="Go back to an earlier release.")
def update(new_handout: Path, folder: Path, allow_older: bool) -> None:
    """Bring your handout to a new release, and keep your work.

    NEW_HANDOUT is the new zip, or its folder. Close the notebook first, or Jupyter may save the old one over it.
    """
    from grader.student.updating import update as bring_up_to_date

    done = bring_up_to_date(bundles.find_handout(folder), new_handout, allow_older)
    if done.backup is None:
        terminal.say(f"This is already release {done.new}.")
        terminal.say(
            "If you copied in a file from an earlier one, compare its docstrings and delete its release comment."
        )
        return
    verb = "Went back" if done.is_older else "Updated"
    terminal.say(f"{verb} to release {done.new}: {', '.join(done.changed_files)}.")
    if not done.is_later and not done.is_older:
        terminal.say("Neither release says which is the later. Check that this is the newest that you were given.")
    terminal.say(f"Your files as they were are in {done.backup}")
    if done.changed_tasks:
        terminal.say(f"\nThese tasks changed, so read their docstrings again: {', '.join(done.changed_tasks)}", "bold")
    if done.removed_tasks:
        terminal.say(f"\nThese tasks were removed, and earn no points now: {', '.join(done.removed_tasks)}", "bold")
    for name in done.retired.texts:
        terminal.say(f"\n{name} is no longer part of the handout. You had changed it, so it stays.")
    for name in done.unmerged:
        terminal.say(f"\nYour {name} is from an earlier release, and stays. Compare it with the new one.", "yellow")
    for name in done.replaced:
        terminal.say(f"\nYour {name} cannot be merged with the release's, which has taken its place.", "yellow")
    for name, parts in done.left_out.items():
        terminal.say(f"\nIn {name}, you and the release changed the same lines. Yours stay. The release has:", "yellow")
        terminal.say("\n...\n".join(parts))
    install = "python grading/install.py, then " if done.changes_the_kit else ""
    terminal.say(f"\nNext: {install}grade check")


@click.command()
@click.argument("earlier", nargs=-1, type=shared.EXISTING)
def bring(earlier: tuple[Path, ...]) -> None:
    """Copy your answers from earlier assignments over their stubs in this handout, and check them.

    EARLIER are their folders, zips, notebooks or scripts: by default, the handouts beside this one.
    Close this handout's notebook first, or Jupyter may save the old one over it.
    """
    from grader.student import bringing

    handout = bundles.find_handout(Path.cwd())
    bundle = bundles.read_public(handout)
    with Judge(bundle) as judge:
        brought = bringing.bring(judge, handout, earlier or bringing.handouts_beside(handout))
        for task, (source, file) in brought.places.items():
            terminal.say(f"{task}: from {source} into {file}")
        for note in brought.notes:
            terminal.say(note, "yellow")
        result = judge.grade(handout, Options(tuple(brought.places), rules_only=True)) if brought.places else None
    if result:
        passing = sum(task.status == "passed" for task in result.tasks)
        terminal.show(result, headline=f"{passing} of {len(result.tasks)} pass here.")
    elif not brought.missing:
        terminal.say("There is nothing to bring: this handout lacks no answer from an earlier assignment.")
    for task in brought.missing:
        terminal.say(f"No answer to {task} was found. Name your {bundle.elsewhere[task]} folder or notebook.", "yellow")
    sys.exit(1 if brought.missing or (result and not result.passed) else 0)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[-- ARGS]")
@click.option("--json", "as_json", is_flag=True, help="Print the diagnosis as a record instead.")
@click.option("--seconds", type=click.FloatRange(1), default=60, show_default=True, help="How long it may run.")
def diagnose(file: Path, arguments: tuple[str, ...], as_json: bool, seconds: float) -> None:
    """Tell a training script's algorithm, its faults and their lines.

    FILE is any script or notebook that uses torch and Gymnasium, and ARGS are its own arguments. It runs in a scratch
    copy, for its first few updates. Exits 0 if it is sound, and 1 if it is faulty or could not be read.
    """
    from grader.student import diagnosing

    diagnosis = diagnosing.diagnose(file, list(arguments), seconds)
    if as_json:
        click.echo(storage.as_json(diagnosis), nl=False)
    else:
        from grader.reports.diagnosis import show

        show(diagnosis, file.name)
    sys.exit(0 if diagnosis.verdict == "sound" else 1)


COMMANDS = [diagnose, check, preview, submit, update, bring]
