"""Options and endings that several commands have in common."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from grader.cli import outputs

if TYPE_CHECKING:
    from grader.formats.result import Result

EXISTING = click.Path(exists=True, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)

rules_only = click.option("--rules-only", is_flag=True, help="Skip the reward tasks, which train.")
junit = click.option("--junit", type=outputs.OutputFile(outputs.JUNIT), help="Also write JUnit XML to this file.")
min_score = click.option("--min-score", type=float, help="Exit 0 at this score or above, and 1 below it.")
autograder = click.option(
    "--autograder", type=EXISTING_FOLDER, required=True, help="The private folder from `grade generate`."
)
container = click.option(
    "--container", is_flag=True, help="Grade in Docker or Podman, as is always done on macOS and Windows."
)
trusted = click.option("--trusted", is_flag=True, help="Run without confinement. Only for code that you trust.")


def in_container(asked: bool, trusted: bool) -> bool:
    """Only Linux can confine code by itself."""
    if asked and trusted:
        raise click.UsageError("Choose one of --container and --trusted.")
    return asked or (sys.platform != "linux" and not trusted)


def finish(result: "Result", junit: Path | None, min_score: float | None, otherwise: bool) -> NoReturn:
    """`otherwise` says whether it counts as a success when no score is asked for."""
    if junit:
        from grader.platforms.junit import write

        write(result, junit)
    if result.score is None:
        sys.exit(3)
    sys.exit(0 if (otherwise if min_score is None else result.score >= min_score) else 1)
