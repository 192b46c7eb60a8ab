"""What the judge and a worker say to each other: typed MessagePack, each message after its length."""

from functools import cache
from typing import IO, Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from grader.formats.episodes import Ask, EnvReset, EnvStep, TrainAgent
from grader.formats.homework import (
    Advance,
    Earned,
    FindHoles,
    FoundHoles,
    ListedTests,
    ListTests,
    NotRun,
    OpenHomework,
    Reported,
    RunExample,
    TakeTest,
    TestStopped,
)
from grader.formats.lab import OwnFiles, RunExperiment
from grader.formats.notebook import DigestAnswer
from grader.formats.programs import LeftOut, Loaded, Plan, Reached, Work
from grader.formats.runtime import LimitId, Runtime
from grader.formats.tape import TapeAgent, Taped, TapeScript
from grader.formats.worlds import Declared
from grader.values import Array, Case, Observation

MAX_REPLY = 4 * 2**20


# How far a worker is shut in: a class's code must be, a student's own is where the system allows it.
Guard = Literal["required", "where possible", "off"]


class Setup(Struct):
    """The first thing that a worker process hears. It holds no answer and no student's code."""

    modules: dict[str, str]
    homes: dict[str, str]  # the module of each function or class that the student writes
    preload: list[str]
    guard: Guard
    runtime: Runtime
    closed: list[str] = []  # the private paths
    worlds: dict[str, Declared] = {}
    data: dict[str, bytes] = {}  # the course's data files
    personal: list[str] = []  # where this user's own files are, which no autograder has


class Ready(Struct):
    isolation: str = "none"
    protections: list[str] = []
    scratch_root: str = ""  # where scratch folders must be made, if it matters
    refusal: str = ""  # why confinement cannot be had


class Fork(Struct, tag=True):
    scratch: str


class Reap(Struct, tag=True):
    pid: int


class Branch(Struct, tag=True):
    """Fork a copy of the warm process, which takes its orders from the socket that comes with this one."""


class Warm(Struct, tag=True):
    """Import this library now, so that no later worker has to."""

    module: str


class Load(Struct, tag=True):
    """Copy the hand-in to the scratch folder, and run one of its documents as a program."""

    work: Work
    entry: int | None  # None runs nothing
    plan: Plan
    report: bool = False  # whether to send `Loaded`


class Use(Struct, tag=True):
    """Says which program holds the answer to each task. Those in `now` are run at once, the others when called."""

    entries: dict[str, int]
    plans: dict[int, Plan]
    now: list[str]
    constants: dict[str, str] = {}  # tasks that are to return this JSON and run nothing


class Probe(Struct, tag=True):
    """Answered once for each case, in order."""

    task: str
    probe: str
    changes: list[str]
    cases: list[Case]
    seed: int
    forbid: list[str] = []
    # The tasks that it builds on. Where a source is given, its answer stands in for the student's.
    helpers: dict[str, str | None] = {}
    is_hidden: bool = False  # then what the answer prints is not sent


class Train(Struct, tag=True):
    """Build an agent with the loaded rules, then train it or give it `weights`."""

    agent: str
    settings: dict[str, Any]
    preset: str | None = None
    weights: dict[str, Array] | None = None
    until: float = 1  # the share of the training after which it pauses


class Resume(Struct, tag=True):
    """Go on with a paused training."""

    until: float


HomeworkRequest = FindHoles | OpenHomework | Advance | TakeTest | ListTests | RunExample
Request = (
    Load
    | Use
    | Probe
    | Train
    | Resume
    | OwnFiles
    | RunExperiment
    | TrainAgent
    | Ask
    | DigestAnswer
    | TapeScript
    | TapeAgent
    | HomeworkRequest
)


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
    code: str = ""  # the function there, up to that line
    types: list[str] = []  # of the variables that the line names
    limit: LimitId | None = None  # that caused it

    @property
    def place(self) -> tuple[object, ...]:
        """The same for exceptions that are one fault."""
        return self.kind, self.file, self.line


class Called(Struct, tag=True):
    """The answer has used this task, which is one that it builds on."""

    task: str


class Needed(Struct, tag=True):
    """The answer has asked a stand-in for something that only this package could have done."""

    package: str


class HoleCall(Struct, tag=True):
    """One call that an example made of a hole, or what the example itself returned."""

    hole: str
    seen: Observation
    inner: list[str] = []  # the other holes that it called
    raised: Raised | None = None


class RunEnded(Struct, tag=True):
    """Any further call is of the example's next run."""


HomeworkReply = FoundHoles | NotRun | ListedTests | Reported | Earned | TestStopped | HoleCall | RunEnded
Reply = HomeworkReply | (
    Needed | Printed | Called | Progress | Reached | LeftOut | Loaded | EnvReset | EnvStep | Observed | Raised | Taped
)


def send(stream: IO[bytes], message: Any) -> None:
    body = msgspec.msgpack.encode(message)
    stream.write(len(body).to_bytes(4, "big") + body)
    stream.flush()


@cache
def decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind)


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
        return decoder(kind).decode(body), size
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError("the message is malformed") from error
