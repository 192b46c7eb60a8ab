"""The `grade` command. It only parses and prints, and each command imports what it needs when it runs."""

import errno
import os
import sys
from typing import Any

import click

from grader.cli import classroom, instructor, lab, marking, student
from grader.errors import GraderFault, Refusal
from grader.text import printable

MISUSE, GRADER_FAULT = 2, 3


class GradeCommand(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Refusal as refusal:
            message, code = f"Error: {refusal}", MISUSE
        except GraderFault as fault:
            message, code = f"Grader error: {fault}", GRADER_FAULT
        except Exception as error:
            if os.environ.get("RLGRADE_TRACEBACK"):
                raise
            if isinstance(error, OSError) and error.filename:
                message, code = f"Error: {error.filename}: {error.strerror}.", MISUSE
            elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                places = f"{os.getcwd()}, or that of the temporary files"
                message, code = f"Error: {error.strerror}. Free some room on the disk of {places}.", MISUSE
            elif isinstance(error, ModuleNotFoundError) and error.name in ("grader.authoring", "grader.classroom"):
                message, code = ("Error: this is a student's install, and that command is for instructors.", MISUSE)
            else:
                message = f"Grader error: {type(error).__name__}: {error} (RLGRADE_TRACEBACK=1 shows where.)"
                code = GRADER_FAULT
        click.echo(printable(message), err=True)
        sys.exit(code)


@click.group(
    cls=GradeCommand,
    commands=[*student.COMMANDS, *lab.COMMANDS, *instructor.COMMANDS, *classroom.COMMANDS, *marking.COMMANDS],
)
@click.version_option(package_name="rlgrade")
def main() -> None:
    """Test-driven grading for a reinforcement-learning course.

    \b
    Students:     diagnose, check, preview, submit, update, train, play, compare
    Instructors:  list, generate, verify, new, run, batch, mark, regrade, export, feedback, term
    """
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a student's print may hold what this terminal cannot show
            stream.reconfigure(errors="replace")
