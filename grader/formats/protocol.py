"""What the judge and a worker say to each other: typed MessagePack, each message after its length."""

from typing import IO, Annotated, Any

import msgspec
from msgspec import Meta, Struct

from grader.values import Array, Case, Observation

MAX_REPLY = 4 * 2**20


class Setup(Struct):
    """The first thing that a worker process hears. It holds no answer and no student's code."""

    modules: dict[str, str]
    preload: list[str]
    closed: list[str] | None = None  # the private paths; None asks for no confinement


class Ready(Struct):
    isolation: str = "none"
    protections: list[str] = []
    scratch_root: str = ""  # where scratch folders must be made, if it matters
    refusal: str = ""  # why confinement cannot be had


class Fork(Struct, tag=True):
    scratch: str


class Reap(Struct, tag=True):
    pid: int


class Program(Struct):
    """One answer and what it needs, as modules of marshalled statements."""

    name: str
    entry: str
    modules: dict[str, list[bytes]]
    sources: dict[str, str]  # by the file name that the statements were compiled under


class Load(Struct, tag=True):
    programs: list[Program]
    constants: dict[str, str] = {}  # tasks that are to return this JSON and run nothing


class Probe(Struct, tag=True):
    task: str
    probe: str
    changes: list[str]
    case: Case
    seed: int


class Train(Struct, tag=True):
    """Build an agent with the loaded rules, then train it or give it `weights`."""

    agent: str
    settings: dict[str, Any]
    preset: str | None = None
    weights: dict[str, Array] | None = None


class Act(Struct, tag=True):
    observations: Array


Request = Load | Probe | Train | Act


class Printed(Struct, tag=True):
    text: str


class Progress(Struct, tag=True):
    fraction: Annotated[float, Meta(ge=0, le=1)]


class Observed(Struct, tag=True):
    observation: Observation


class Raised(Struct, tag=True):
    kind: str
    text: str
    traceback: str = ""
    file: str | None = None  # the innermost place in the student's own code
    line: Annotated[int, Meta(ge=0, le=10**7)] | None = None


Reply = Printed | Progress | Observed | Raised


def send(stream: IO[bytes], message: Any) -> None:
    body = msgspec.msgpack.encode(message)
    stream.write(len(body).to_bytes(4, "big") + body)
    stream.flush()


def receive(stream: IO[bytes], kind: Any, limit: int = 2**32) -> tuple[Any, int]:
    """Return the next message and its size. Raise EOFError at the end, and ValueError on nonsense."""
    header = stream.read(4)
    size = int.from_bytes(header, "big")
    if size > limit:
        raise ValueError("the message is too large")
    body = stream.read(size)
    if len(header) < 4 or len(body) < size:
        raise EOFError
    try:
        return msgspec.msgpack.decode(body, type=kind), size
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError("the message is malformed") from error
