"""course.toml, format 1: what a course declares about itself. A course without one has these defaults."""

from msgspec import Struct


class Declaration(Struct, forbid_unknown_fields=True):
    format: int = 1
    standalone: bool = False  # whether it does without the shipped course's modules, tasks and assignments
    agents: list[str] = []  # modules of reference/ that the lab and reward tasks can train
    presets: dict[str, list[str]] = {}  # modules that train by another recipe, and the agents that each covers
