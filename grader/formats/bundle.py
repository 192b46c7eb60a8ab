"""The bundle: everything that the judge knows about an assignment, in one JSON file.

The handout's has public suites only. The autograder's adds the hidden ones and the secret.
"""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from grader.errors import Refusal
from grader.formats import storage
from grader.values import Case, Observation, Sample

IN_HANDOUT = Path("grading", "bundle.json")
IN_AUTOGRADER = Path("bundle.json")


class Fingerprint(Struct):
    """What the probe saw of one known mistake."""

    id: str
    message: str
    # For each case, what differs from the reference; None where the mistake raised.
    seen: list[Observation | None]
    raises: str = ""  # words of its exception, if those are what it is known by
    unsteady: bool = False  # it is known by giving different answers to one input


class Suite(Struct):
    cases: list[Case]
    expected: list[Observation]
    mistakes: list[Fingerprint]

    @property
    def is_random(self) -> bool:
        return any(isinstance(value, Sample) for seen in self.expected for value in seen.values())


class Rule(Struct):
    id: str
    module: str
    points: int
    checks: str  # the source of its pytest module
    probe: str  # the module that holds its probe
    changes: list[str]
    public: Suite
    hidden: Suite | None = None


class Reward(Struct):
    id: str
    agent: str
    world: str
    points: int
    threshold: float
    needs: list[str]
    tuned_by: str | None = None  # the task whose answer is the agent's settings


class Late(Struct, forbid_unknown_fields=True):
    grace_minutes: Annotated[float, Meta(ge=0, le=1e6)] = 0
    percent_per_day: Annotated[float, Meta(ge=0, le=100)] = 0
    max_percent: Annotated[float, Meta(ge=0, le=100)] = 100


class Bundle(Struct, kw_only=True):
    format: int = 1
    assignment: str
    rules: list[Rule]
    rewards: list[Reward]
    modules: dict[str, str]  # the source of each stubbed module of the course, and of each probe
    agents: dict[str, list[str]]  # each agent that the modules hold, and the rules that it needs
    presets: dict[str, list[str]]  # likewise
    preload: list[str]  # what a worker imports before it meets any student's code
    packages: list[str]  # what the autograder can import, beyond the standard library
    elsewhere: dict[str, str]  # the course's other tasks, and the assignment of each
    seconds: float = 10
    training_seconds: float = 180
    due: datetime | None = None
    late: Late | None = None
    secret: str = "public"
    solutions: dict[str, str] = {}  # private, and only where a tuned agent is trained with them

    def seed(self, *purpose: object) -> int:
        return seed_for(self.secret, *purpose)

    @property
    def points(self) -> dict[str, int]:
        """What each task is worth, in the order of grading."""
        return {rule.id: rule.points for rule in self.rules} | {each.id: each.points for each in self.rewards}

    def rule(self, task: str) -> Rule:
        return next(rule for rule in self.rules if rule.id == task)


def seed_for(secret: str, *purpose: object) -> int:
    """A seed that is always the same for one secret and purpose, and gives away no other."""
    return int.from_bytes(hashlib.sha256(repr((secret, *purpose)).encode()).digest()[:7], "big")


def read(path: Path) -> Bundle:
    return storage.parse_json(path.read_bytes(), Bundle, path)


def read_public(handout: Path) -> Bundle:
    return read(handout / IN_HANDOUT)


def handout_around(folder: Path) -> Path | None:
    """The handout that `folder` is, or is inside."""
    folder = folder.resolve()
    return next((place for place in (folder, *folder.parents) if (place / IN_HANDOUT).is_file()), None)


def find_handout(folder: Path) -> Path:
    if handout := handout_around(folder):
        return handout
    raise Refusal(
        f"{folder.resolve()} is not a handout: it has no {IN_HANDOUT.as_posix()}. "
        "Go to the folder that you were given, or name it."
    )


def find_private(autograder: Path) -> Path:
    if not (autograder / IN_AUTOGRADER).is_file():
        raise Refusal(f"{autograder} has no bundle.json. Name the autograder/ folder that `grade generate` wrote.")
    return autograder / IN_AUTOGRADER
