"""course.toml, format 1: what a course declares about itself. A course without one has these defaults."""

from pathlib import Path

from msgspec import Struct

from grader.formats import storage
from grader.formats.worlds import Declared

FILE = "course.toml"


class Declaration(Struct, forbid_unknown_fields=True):
    format: int = 1
    standalone: bool = False  # whether it does without the shipped course's modules, tasks and assignments
    chapters: list[str] = []  # folders of reference/ that only sort modules, and are no part of their names
    agents: list[str] = []  # modules of reference/ that the lab and reward tasks can train
    presets: dict[str, list[str]] = {}  # modules that train by another recipe, and the agents that each covers
    worlds: dict[str, Declared] = {}  # by name; any id in Gymnasium's registry is a world without being declared
    order: dict[str, str] = {}  # the assignments in the order of teaching, and what each teaches


def read(root: Path) -> Declaration:
    return storage.read_toml(root / FILE, Declaration) if (root / FILE).is_file() else Declaration()
