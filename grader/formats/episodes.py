"""The messages by which a whole agent, in a worker, steps a world that lives in the judge."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from grader.values import Array

Count = Annotated[int, Meta(ge=0, le=2**40)]


class Box(Struct, tag=True):
    low: Array
    high: Array


class Discrete(Struct, tag=True):
    count: int


class TrainAgent(Struct, tag=True):
    """Call the student's function. Until it returns, the worker sends `EnvReset` and `EnvStep`."""

    task: str
    probe: str  # the module that calls the function and questions what it returns
    settings: dict[str, Any]
    observations: Box
    actions: Box | Discrete
    seed: int
    forbid: list[str] = []


class Ask(Struct, tag=True):
    """Show these observations to the agent that was trained last, whether a whole agent or a module."""

    observations: Array


class EnvReset(Struct, tag=True):
    seed: int | None


class EnvStep(Struct, tag=True):
    action: Array | str  # a description, if it was not numbers


class Stepped(Struct, tag=True):
    """The judge's answer to either call."""

    observation: bytes  # float32
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False


class Refused(Struct, tag=True):
    """The call broke the rules of the world. The environment raises this text."""

    text: str


class Optimisers(Struct):
    """What the worker saw of torch's optimisers during one training. The student's code could forge it."""

    steps: Count = 0
    without_gradient: Count = 0  # steps at which no parameter had a gradient
    uncleared: Count = 0  # steps whose gradient had been added to one that an earlier step used
    with_state: Count = 0  # optimisers that took a step and keep running averages
