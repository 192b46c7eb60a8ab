"""assignment.toml, format 1."""

import re
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from grader.formats.bundle import Late, RubricItem
from grader.formats.diagnosis import ASPECTS
from grader.formats.lateness import zone_named
from grader.formats.points import added, shown, tidy
from grader.formats.runtime import MEMORY_MB
from grader.text import unknown

MAX_POINTS = 10_000
Worth = Annotated[int, Meta(ge=0, le=MAX_POINTS)] | Annotated[float, Meta(ge=0, le=MAX_POINTS)]
Seconds = Annotated[float, Meta(gt=0, le=3600)]
Threshold = Annotated[float, Meta(ge=-1e9, le=1e9)]
Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*\Z")]
Requirement = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*(\[[\w,-]+\])?( ?[<>=!~]=? ?[\w.*]+,?)*\Z")]
# The other columns of grades.csv, and files that a question's answer would be confused with.
_RESERVED = [
    "student", "score", "max_score", "raw_score", "name", "email", "submitted", "late_percent", "override", "note",
    "assignment", "source", "checked", "release", "readme", "requirements",
]  # fmt: skip


def _letters(name: str) -> str:
    return re.sub(r"[-_]", "", name).lower()


def is_reserved(name: str) -> bool:
    return _letters(name) in map(_letters, _RESERVED)


class Rung(Struct, forbid_unknown_fields=True):
    points: Worth
    threshold: Threshold
    agent: str | None = None  # by default the key that it stands under
    world: str | None = None  # by default the agent's own
    settings: dict[str, Any] = {}

    def __post_init__(self) -> None:
        self.points = tidy(self.points)

    @property
    def changes(self) -> dict[str, Any]:
        return self.settings | ({"world": self.world} if self.world else {})


class Question(Struct, forbid_unknown_fields=True):
    prompt: Annotated[str, Meta(pattern=r"\S")]
    points: Worth
    rubric: dict[str, float] | list[RubricItem] = {}  # each item's text and points
    answer: str = ""  # the model answer, unless it is in answers/ID.md beside the manifest

    def __post_init__(self) -> None:
        self.points = tidy(self.points)

    def items(self) -> list[RubricItem]:
        if isinstance(self.rubric, dict):
            return [RubricItem(text, points) for text, points in self.rubric.items()]
        return self.rubric

    def check(self, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,59}(?<!\.)", name):
            raise ValueError(f"{name!r} cannot be a written question's id. Use up to 60 letters, digits, ., - and _")
        # In "$\frac{a}{b}$" or "$\theta$", TOML turns the backslash and its letter into a control character.
        texts, ids = [item.text for item in self.items()], [item.id for item in self.items() if item.id]
        for text in [self.prompt, self.answer, *texts]:
            if re.search(r"[\b\f\r]|\S *\t[a-z]|\nabla", text):
                raise ValueError(f"a backslash in {name} was read as an escape. Put its text between single quotes")
        for what, values in (("text", texts), ("id", ids)):
            if len(set(values)) < len(values):
                raise ValueError(f"two items in the rubric of {name} have the same {what}")
        for item in self.items():
            if not abs(item.points) <= self.points:
                raise ValueError(
                    f"{name} is out of {shown(self.points)}, so {item.text!r} cannot be worth {item.points:g}"
                )


class Manifest(Struct, forbid_unknown_fields=True):
    tasks: dict[str, Any] = {}  # checked below, so that the message can name the task
    format: int = 1
    name: Name | None = None  # by default its folder's, or its own if it is not called assignment.toml
    title: str | None = None
    rewards: dict[str, Rung | Annotated[list[Rung], Meta(min_length=1)]] = {}  # by name; a list is a ladder
    aspects: dict[str, dict[str, Worth]] = {}  # by agent task, its points for each aspect
    written: dict[str, Question] = {}
    given: list[str] = []
    include: list[str] = []  # further modules and data files for the handout
    experiments: list[str] = []  # modules that `grade experiment` runs
    # Further packages for the student and the autograder: as pip names them, perhaps each with its import name.
    packages: list[Requirement] | dict[Requirement, Name] = []
    due: datetime | None = None
    late: Late | None = None
    time_zone: str = ""
    seconds: Seconds = 10
    training_seconds: Seconds = 180
    python: Annotated[str, Meta(pattern=r"^3\.[1-9][0-9]\Z")] | None = None
    handin_seconds: Annotated[float, Meta(gt=0, le=86400)] | None = None
    memory_mb: Annotated[int, Meta(ge=64, le=65536)] = MEMORY_MB

    def reward_tasks(self) -> dict[str, tuple[str, Rung]]:
        """The agent and the rung of each reward task, by its id."""
        tasks = {}
        for name, rungs in self.rewards.items():
            if isinstance(rungs, Rung):
                tasks[f"reward_{name}"] = rungs.agent or name, rungs
            else:
                for number, rung in enumerate(rungs, 1):
                    tasks[f"reward_{name}_{number}"] = rung.agent or name, rung
        return tasks

    @property
    def agents(self) -> list[str]:
        """Those that its reward tasks train."""
        return list(dict.fromkeys(agent for agent, _ in self.reward_tasks().values()))

    def limits_and_dates(self, running_python: str) -> dict[str, Any]:
        """The fields that a bundle takes over."""
        names = ("seconds", "training_seconds", "handin_seconds", "memory_mb", "due", "time_zone", "late")
        return {name: getattr(self, name) for name in names} | {"python": self.python or running_python}

    def __post_init__(self) -> None:
        if not self.tasks and not self.written:
            raise ValueError("it needs at least one task under `tasks`, or a written question")
        for task, points in self.tasks.items():
            if type(points) not in (int, float) or not 0 <= points <= MAX_POINTS:
                raise ValueError(f"the points of {task} must be a number from 0 to {MAX_POINTS:,}, not {points!r}")
            self.tasks[task] = tidy(points)
        for task, shares in self.aspects.items():
            for aspect in shares.keys() - ASPECTS.keys():
                raise ValueError(unknown("aspect", aspect, ASPECTS))
            if added(shares.values()) >= self.tasks.get(task, 0):
                raise ValueError(f"the aspects of {task} must add up to less than its points under `tasks`")
        taken = {_letters(name) for name in [*self.tasks, *self.reward_tasks(), *_RESERVED]}
        for name, question in self.written.items():
            question.check(name)
            if _letters(name) in taken:
                raise ValueError(f"the written question {name} has the name of another task, or of a column or file")
            taken.add(_letters(name))
        if self.due and not self.due.tzinfo:
            raise ValueError("`due` needs a time zone, as in 2027-03-01T23:59:00-05:00")
        zone_named(self.time_zone)
        if both := set(self.given) & set(self.tasks):
            raise ValueError(f"{min(both)} is under both `tasks` and `given`, so its solution would be handed out")
