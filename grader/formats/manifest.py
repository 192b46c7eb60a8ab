"""assignment.toml, format 1."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from grader.formats.bundle import Late

MAX_POINTS = 10_000
Points = Annotated[int, Meta(ge=0, le=MAX_POINTS)]
Seconds = Annotated[float, Meta(gt=0, le=3600)]
Threshold = Annotated[float, Meta(ge=-1e9, le=1e9)]
Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*\Z")]


class Rung(Struct, forbid_unknown_fields=True):
    points: Points
    threshold: Threshold
    agent: str | None = None  # by default the key that it stands under
    world: str | None = None  # by default the agent's own
    settings: dict[str, Any] = {}

    @property
    def changes(self) -> dict[str, Any]:
        return self.settings | ({"world": self.world} if self.world else {})


class Manifest(Struct, forbid_unknown_fields=True):
    tasks: Annotated[dict[str, Any], Meta(min_length=1)]  # checked below, so that the message can name the task
    format: int = 1
    name: Name | None = None  # by default its folder's, or its own if it is not called assignment.toml
    title: str | None = None
    rewards: dict[str, Rung | Annotated[list[Rung], Meta(min_length=1)]] = {}  # by name; a list is a ladder
    given: list[str] = []
    include: list[str] = []  # further modules for the handout
    packages: list[Name] = []  # further packages for the student and the autograder
    due: datetime | None = None
    late: Late | None = None
    seconds: Seconds = 10
    training_seconds: Seconds = 180
    handin_seconds: Annotated[float, Meta(gt=0, le=86400)] | None = None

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

    def __post_init__(self) -> None:
        for task, points in self.tasks.items():
            if type(points) is not int or not 0 <= points <= MAX_POINTS:
                raise ValueError(
                    f"the points of {task} must be a whole number from 0 to {MAX_POINTS:,}, not {points!r}"
                )
        if self.due and not self.due.tzinfo:
            raise ValueError("`due` needs a time zone, as in 2027-03-01T23:59:00-05:00")
        if both := set(self.given) & set(self.tasks):
            raise ValueError(f"{min(both)} is under both `tasks` and `given`, so its solution would be handed out")
