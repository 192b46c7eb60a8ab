"""A world that a course declares under `[worlds]`, as course.toml and the bundle hold it."""

from typing import Annotated, Any

from msgspec import Meta, Struct


class Declared(Struct, forbid_unknown_fields=True):
    """The first four fields mean what they mean to `gymnasium.register`."""

    id: str | None = None  # a registered environment, such as "FrozenLake-v1"
    entry_point: Annotated[str, Meta(pattern=r"^[\w.]+:\w+\Z")] | None = None  # or "module:Class"
    kwargs: dict[str, Any] = {}
    max_episode_steps: Annotated[int, Meta(ge=1, le=10**6)] | None = None
    episodes: Annotated[int, Meta(ge=1, le=10**5)] | None = None  # how many an agent is measured on

    def __post_init__(self) -> None:
        if (self.id is None) == (self.entry_point is None):
            raise ValueError('a world needs either `id = "Name-v1"` or `entry_point = "module:Class"`')

    @property
    def module(self) -> str | None:
        """The module that has to be imported to make it."""
        module, colon, _ = (self.entry_point or self.id or "").partition(":")
        return module if colon else None
