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


def _stop_gracefully() -> None:
    """Closing the terminal stops it as Ctrl-C does. That may send two signals, and the second must not cut it short."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup

    def stop(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, stop)


def _tell(text: str, style: str = "", stderr: bool = False) -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone
        say(text, style, stderr)


@click.command()
@click.argument("graded", type=shared.EXISTING_FOLDER)
@click.option("--marker", metavar="NAME", help="Your marks go in marks/NAME.csv.  [default: your login name]")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On this machine only.  [default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def mark(graded: Path, marker: str | None, port: int, no_browser: bool) -> None:
    """Mark written answers and code, and settle what needs a person, on a page in your browser.

    GRADED is the folder that `grade batch` wrote. Every change is saved at once. Stop with Ctrl-C.
    """
    from grader.classroom.marking.server import serving

    marker = marker or getpass.getuser()
    _stop_gracefully()
    with serving(graded, marker, port, partial(_tell, style="yellow", stderr=True)) as address:
        with contextlib.suppress(KeyboardInterrupt):
            say(f"Marking as {marker}. Open this address, and keep it to yourself:\n\n  {address}\n\nCtrl-C stops.")
            if not no_browser:
                webbrowser.open(address)
            while True:
                time.sleep(3600)
        _tell("\nBringing the grades up to date.")
    _tell(f"Your changes are in {graded / 'grades.csv'} and on the feedback pages.")


COMMANDS = [mark]
