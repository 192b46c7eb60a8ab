"""The files that commands write. Each replaces only an earlier output of its own kind."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import click

from grader.errors import Refusal

RUNS = Path("runs")  # the lab's own folder
_START = 4096  # bytes, which are enough to tell a file's kind


class Kind(NamedTuple):
    description: str
    start: bytes  # a pattern that the first bytes of such a file match


JUNIT = Kind("a JUnit report", rb"(<\?xml[^>]*>)?\s*<testsuites?[\s/>]")
RESULT = Kind("a result that `grade` wrote", rb'\{\s*"format": ?\d+,\s*"assignment": ?"[^"]*",\s*"score":')
GIF = Kind("a GIF", rb"GIF8[79]a")
_OF_THE_LAB = {
    ".npz": Kind("a trained agent", rb"PK\x03\x04.*about\.npy"),
    ".png": Kind("a plot that this `grade` drew", rb"\x89PNG.*tEXtSoftware\0rlgrade"),
    ".html": Kind("a page that `grade compare` wrote", rb".*<title>Agents compared</title>"),
}


def refuse_to_replace(path: Path, kind: Kind) -> None:
    """Call it before any work is done. An empty file holds nothing to lose."""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(_START)
        if not start or re.match(kind.start, start, re.DOTALL):
            return
    if path.exists():
        raise Refusal(f"{path} is not {kind.description}, and would be overwritten. Move it, or name another place.")


def refuse_to_replace_in(folder: Path, names: list[str]) -> None:
    """The lab chooses these names, so in a folder other than its own they may be taken."""
    for name in names if folder.resolve() != RUNS.resolve() else []:
        refuse_to_replace(folder / name, _OF_THE_LAB[Path(name).suffix])


class OutputFile(click.Path):
    """An option's type."""

    def __init__(self, kind: Kind) -> None:
        super().__init__(dir_okay=False, path_type=Path)
        self._kind = kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        refuse_to_replace(Path(value), self._kind)
        return path
