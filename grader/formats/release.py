"""A release is one version of an assignment's handout. Its id is a digest of what the handout holds.

Each file that a student fills in has a comment with that id, so a hand-in says which release it began from.
"""

import re
from pathlib import Path

from msgspec import Struct

IN_HANDOUT = Path("grading", "release.json")
PROVIDED = "provided"  # a handout's folder of agents, experiments and presets in which there is nothing to write
STAMP = re.compile(r"# rlgrade release ([0-9a-f]{8})\b")


class ReleasedCell(Struct, frozen=True):
    kind: str  # code or markdown
    text: str


class Release(Struct, kw_only=True):
    """The handout as it was given out, so that `grade update` can tell the student's changes from ours."""

    format: int = 1
    id: str
    sha256: dict[str, str]  # of every other file
    texts: dict[str, str]  # the files that a student may edit
    cells: list[ReleasedCell]  # of the notebook


def stamp(release: str) -> str:
    return f"# rlgrade release {release}"
