"""mark."""

import contextlib
import getpass
import signal
import time
import webbrowser
from functools import partial
from pathlib import Path

import click

from grader.cli import shared
from grader.reports.terminal import say


@click.command()
@click.argument("graded", type=shared.EXISTING_FOLDER)
@click.option("--marker", metavar="NAME", help="Your marks go in marks/NAME.csv.  [default: your login name]")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On this machine only.  [default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def mark(graded: Path, marker: str | None, port: int, no_browser: bool) -> None:
    """Mark written answers and settle what needs a person, on a page in your browser.

    GRADED is the folder that `grade batch` wrote. Every change is saved at once. Stop with Ctrl-C.
    """
    from grader.classroom.marking.server import serving

    marker = marker or getpass.getuser()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serving(graded, marker, port, partial(say, style="yellow", stderr=True)) as address:
        with contextlib.suppress(KeyboardInterrupt):
            say(f"Marking as {marker}. Open this address, and keep it to yourself:\n\n  {address}\n\nCtrl-C stops.")
            if not no_browser:
                webbrowser.open(address)
            while True:
                time.sleep(3600)
        say("\nBringing the grades up to date.")
    say(f"Your changes are in {graded / 'grades.csv'} and on the feedback pages.")


COMMANDS = [mark]
