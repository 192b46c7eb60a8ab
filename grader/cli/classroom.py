"""batch, regrade, export, feedback and term."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.cli import shared
from grader.reports import terminal
from grader.reports.terminal import say
from grader.text import counted, listed, one_line

if TYPE_CHECKING:
    from grader.classroom.commands.batch import BatchJob, BatchReport

_TABLE = click.Path(exists=True, dir_okay=False, path_type=Path)
_jobs = click.option(
    "--jobs", type=click.IntRange(1), help="Hand-ins graded at once.  [default: one for each processor]"
)
_scheduler = click.option("--scheduler", metavar="ADDRESS", help="Grade on the workers of this Dask scheduler.")
_worksheet = click.option(
    "--worksheet",
    "--gradebook",
    "table",
    type=_TABLE,
    help="Moodle's grading worksheet, for groups, times and drafts. Or Canvas's gradebook, for the ids of teams.",
)
_source = click.option(
    "--source",
    type=click.Choice(["canvas", "moodle", "gradescope", "classroom50", "folder"]),
    help="Where the download is from, if its names leave that unclear.",
)
_MOST_NAMED = 10


def _say_lists(lists: dict[str, list[str]]) -> None:
    for heading, lines in lists.items():
        if lines:
            say(f"\n{heading} ({len(lines)}):", "bold")
            say("\n".join(f"  {one_line(line, 1000)}" for line in lines))


def _grade(job: "BatchJob", jobs: int | None, container: bool) -> "BatchReport":
    from grader.classroom.commands.batch import run

    job.jobs, job.container = jobs, shared.in_container(container, job.trusted)
    with terminal.progress("Grading", steps=10) as progress:
        report = run(job, partial(progress, "the class"), partial(say, style="yellow", stderr=True))
    grades = report.published.graded.grades
    scored = sum(grade.score is not None for grade in grades)
    graded = "1 hand-in was" if report.graded == 1 else f"{report.graded} hand-ins were"
    say(f"{counted(len(grades), 'student')}, {scored} with a score. {graded} graded in this run.")
    return report


def _finish(report: "BatchReport", job: "BatchJob") -> None:
    published = report.published
    troubled = [grade for grade in published.graded.grades if grade.concerns]
    _say_lists({"Needs a person": [f"{each.person.label}: {each.note}" for each in troubled]})
    if troubled:
        say(f"Settle these with `grade mark {job.out}`, or in the folder's overrides.csv and extensions.csv.")
    if absent := [person.label for person in report.absent]:
        who = listed(absent) if len(absent) <= _MOST_NAMED else counted(len(absent), "student")
        say(f"\nNote: Not in this download, so their earlier hand-ins count: {one_line(who, 1000)}.", "yellow")
    for note in published.notes:
        say(f"\nNote: {note}", "yellow")
    if job.preview:
        say("\nNo grade has changed. To apply this, run the same command with --apply.")
    elif published.failures:
        say(f"\nThe grades are saved in {job.out}. Run the command again to write the rest.")
    else:
        say(f"\nWrote {job.out / 'grades.csv'} and {job.out / 'index.html'}")
    sys.exit(3 if report.faults else 2 if published.failures else 0)


@click.command()
@click.argument("submissions", type=shared.EXISTING)
@shared.autograder
@click.option("--out", type=shared.FOLDER, required=True, help="Gets grades.csv, index.html and students/.")
@_worksheet
@_source
@shared.rules_only
@shared.trusted
@shared.container
@_jobs
@_scheduler
def batch(
    submissions: Path,
    autograder: Path,
    out: Path,
    table: Path | None,
    source: str | None,
    rules_only: bool,
    trusted: bool,
    container: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Grade a class. Run it again to resume, to regrade what changed, or to apply late rules and overrides.

    SUBMISSIONS is a download from Canvas, Moodle, Gradescope or Classroom 50, or a folder with one folder, zip or
    file for each student. It may hold only a few: the others keep their grades. A regrade that would lower a score
    waits for `grade regrade --apply`. Exits 3 if the grader failed on anyone.
    """
    from grader.classroom.commands.batch import BatchJob

    job = BatchJob(submissions, autograder, out, rules_only, trusted, scheduler=scheduler, source=source, table=table)
    report = _grade(job, jobs, container)
    _say_lists({"Scores that moved": list(map(str, report.published.changes))})
    if held := sum(grade.held_over is not None for grade in report.published.graded.grades):
        say(
            f"\n{counted(held, 'score')} would fall, and will not until you agree. See `grade regrade {out}`.", "yellow"
        )
    _finish(report, job)


@click.command()
@click.argument("graded", type=shared.EXISTING_FOLDER)
@click.option("--autograder", type=shared.EXISTING_FOLDER, help="The corrected one.  [default: the last batch's]")
@click.option("--submissions", type=shared.EXISTING, help="The download.  [default: the last batch's]")
@click.option(
    "--keep-higher/--no-keep-higher",
    default=None,
    help="Give each hand-in its best result and late rule so far. The folder remembers this.",
)
@click.option("--apply", is_flag=True, help="Change the grades. Without it, only show who would gain and lose.")
@click.option(
    "--only-this-download", is_flag=True, help="Drop anyone who is not in the download, and take its files as they are."
)
@click.option(
    "--restore",
    metavar="STUDENT",
    multiple=True,
    help="Count this student's earlier files, or with --submissions their files in that download.",
)
@_worksheet
@_source
@shared.trusted
@shared.container
@_jobs
@_scheduler
def regrade(
    graded: Path,
    autograder: Path | None,
    submissions: Path | None,
    keep_higher: bool | None,
    apply: bool,
    only_this_download: bool,
    restore: tuple[str, ...],
    table: Path | None,
    source: str | None,
    trusted: bool,
    container: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Show who would gain and lose from grading a class again, then apply it.

    GRADED is the folder that `grade batch` wrote. Every earlier result stays in its history/.
    """
    from grader.classroom.commands.batch import again

    if restore and only_this_download:
        raise click.UsageError("--restore changes only some students, and --only-this-download all. Give one.")
    job = again(graded, submissions, autograder, restore)
    job.keep_higher, job.preview, job.trusted, job.scheduler = keep_higher, not apply, trusted, scheduler
    job.only_this_download, job.table, job.source = only_this_download, table, source or job.source
    report = _grade(job, jobs, container)
    moved = report.published.changes
    grades = report.published.graded.grades
    _say_lists(
        {
            "Gained" if apply else "Would gain": [str(move) for move in moved if move.is_gain],
            "Lost" if apply else "Would lose": [str(move) for move in moved if not move.is_gain],
            "Keep an earlier, higher result": [
                f"{each.person.label}: the regrade gave the checks {each.kept_over}"
                for each in grades
                if each.kept_over is not None
            ],
            "Keep an earlier late rule": [
                f"{each.person.label}: the new late rule takes off {each.timing.kept_over:g}%"
                for each in grades
                if each.timing.kept_over
            ],
        }
    )
    if not moved:
        say("No score moves.")
    _finish(report, job)


@click.command()
@click.argument("grades", type=shared.EXISTING)
@click.argument("gradebook", type=_TABLE)
@click.option("--out", type=shared.FILE, required=True, help="The new file to upload.")
@click.option("--column", help="The column to fill, if it cannot be told from the assignment's name.")
@click.option("--id-column", help="The column that holds the students' ids, if several could.")
@click.option(
    "--max",
    "maximum",
    type=click.FloatRange(0, 1e9, min_open=True),
    help="What it is out of, if the file does not say.",
)
def export(
    grades: Path, gradebook: Path, out: Path, column: str | None, id_column: str | None, maximum: float | None
) -> None:
    """Fill in your own Canvas gradebook or Moodle worksheet.

    GRADES is the folder that `grade batch` wrote, or its grades.csv.
    """
    from grader.classroom.commands.export import export as fill

    filled = fill(grades, gradebook, out, column, maximum, id_column)
    say(f"Filled in {counted(filled.count, 'grade')} under {one_line(filled.title)!r}, out of {filled.maximum:g}.")
    _say_lists(filled.lists)
    say(f"\nWrote {out}")


@click.command()
@click.argument("graded", type=shared.EXISTING_FOLDER)
@click.option("--out", type=shared.FILE, required=True, help="The .zip to upload, or for Moodle's worksheet a .csv.")
@_worksheet
def feedback(graded: Path, out: Path, table: Path | None) -> None:
    """Pack every student's feedback for one upload to Canvas or Moodle.

    GRADED is the folder that `grade batch` wrote.
    """
    from grader.classroom.commands.feedback import pack

    packed = pack(graded, out, table)
    say(f"Packed {counted(packed.count, 'page')} of feedback.")
    _say_lists(packed.lists)
    say(f"\nWrote {out}. {packed.how}")


@click.command()
@click.argument("graded", type=shared.EXISTING_FOLDER, nargs=-1, required=True)
@click.option("--out", type=shared.FILE, required=True, help="The table to write.")
@click.option("--slip-days", type=click.IntRange(0), help="Late days that each student has free for the whole term.")
@click.option("--roster", type=_TABLE, help="Your gradebook, if the assignments came from different platforms.")
@click.option("--apply", is_flag=True, help="Spend the slip days even if that lowers a score.")
def term(graded: tuple[Path, ...], out: Path, slip_days: int | None, roster: Path | None, apply: bool) -> None:
    """Write one table of all assignments by student, and spend slip days.

    GRADED are the folders that `grade batch` wrote, earliest first: slip days are spent in that order.
    """
    from grader.classroom.commands.term import tabulate

    table = tabulate(list(graded), out, slip_days, roster, apply)
    say(f"{counted(len(table.students), 'student')}, {counted(len(graded), 'assignment')}.")
    _say_lists(table.lists)
    say(f"\nWrote {out}")


COMMANDS = [batch, regrade, export, feedback, term]
