"""batch and export."""

import sys
from functools import partial
from pathlib import Path

import click

from grader.cli import shared
from grader.judge.options import processors
from grader.reports import terminal
from grader.reports.terminal import say
from grader.text import one_line


def _say_list(heading: str, lines: list[str]) -> None:
    if lines:
        say(f"\n{heading} ({len(lines)}):", "bold")
        say("\n".join(f"  {one_line(line)}" for line in lines))


@click.command()
@click.argument("submissions", type=shared.EXISTING)
@shared.autograder
@click.option("--out", type=shared.FOLDER, required=True, help="Gets grades.csv, index.html and students/.")
@shared.rules_only
@shared.trusted
@click.option("--jobs", type=click.IntRange(1), help="Hand-ins graded at once.  [default: one for each processor]")
@click.option("--scheduler", metavar="ADDRESS", help="Grade on the workers of this Dask scheduler.")
def batch(
    submissions: Path,
    autograder: Path,
    out: Path,
    rules_only: bool,
    trusted: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Grade a class. Run it again to resume, to regrade what changed, or to apply late rules and overrides.

    SUBMISSIONS is a Canvas zip, a Moodle zip, a Gradescope export, or a folder with one folder, zip or file
    for each student. Exits 3 if the grader failed on anyone.
    """
    from grader.classroom.batch import Job, run

    job = Job(submissions, autograder, out, rules_only, trusted, jobs or min(processors(), 16), scheduler)
    with terminal.progress("Grading", steps=10) as progress:
        report = run(job, partial(progress, "the class"))
    scored = sum(grade.score is not None for grade in report.grades)
    say(f"{len(report.grades)} students, {scored} with a score. {report.graded} hand-ins were graded in this run.")
    _say_list("Scores that moved", report.moved)
    _say_list(
        "Needs a person", [f"{each.person.id}: {' '.join(each.attention)}" for each in report.grades if each.attention]
    )
    for note in report.notes:
        say(f"\nNote: {note}", "yellow")
    say(f"\nWrote {out / 'grades.csv'} and {out / 'index.html'}")
    sys.exit(3 if report.faults else 0)


@click.command()
@click.argument("grades", type=shared.EXISTING)
@click.argument("gradebook", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--out", type=shared.FILE, required=True, help="The new file to upload.")
@click.option("--column", help="The column to fill, if it cannot be told from the assignment's name.")
@click.option(
    "--max",
    "maximum",
    type=click.FloatRange(0, 1e9, min_open=True),
    help="What it is out of, if the file does not say.",
)
def export(grades: Path, gradebook: Path, out: Path, column: str | None, maximum: float | None) -> None:
    """Fill in your own Canvas gradebook or Moodle worksheet.

    GRADES is the folder that `grade batch` wrote, or its grades.csv.
    """
    from grader.classroom.export import export as fill

    filled = fill(grades, gradebook, out, column, maximum)
    say(f"Filled in {filled.count} grades under {one_line(filled.column)!r}, out of {filled.maximum:g}.")
    for heading, lines in filled.lists.items():
        _say_list(heading, lines)
    say(f"\nWrote {out}")


COMMANDS = [batch, export]
