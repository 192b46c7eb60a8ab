"""The tape: what a worker saw a training program do, up to its first few updates. It is never stored.

Everything on it has a `time`, from one counter, and a `place`, which is an index into `Tape.places`.
Numbers travel as the bytes of float32 arrays.
"""

from typing import Literal

from msgspec import Struct

from grader.formats.episodes import Box, Discrete
from grader.formats.programs import Work

MAX_TAPE = 96 * 2**20
MOST_STEPS = 60_000  # before the first backward pass
MOST_NUMBERS = 2**17  # in one node
MANY_STATES = 2048  # in a world whose observations are Discrete, so that each step can have a state of its own
NOWHERE = -1  # as a place, a state or a head: there is none
# How programs name two of their settings.
SETTING_NAMES = {
    "gamma": r"(?i)^(?!.*(lr|sched)).*(gamma|\u03b3|discount_?(factor|rate)?$)",
    "lambda": r"(?i)(^|[\W_])(lam|lamb|lambda|lambd|lmbda|lmda|\u03bb)($|[\W_])",
}


class Conditions(Struct, frozen=True):
    """How the stand-in world and the networks behave while a tape is made."""

    long_episodes: bool = False  # and poor rewards, for a program that counts episodes or stops once it does well
    steady: bool = False  # a network's answers move no more than its weights do, for one that watches its KL
    lifelike: bool = False  # `info` is the real one, and a world that cannot terminate has episodes of one length
    timely: bool = False  # an episode is truncated just at the real time limit, for a program that counts on that
    choices: tuple[tuple[float, ...], ...] = ()  # the only actions of a Box that the program takes, to be numbered


class TapeScript(Struct, tag=True):
    """Run the first document as a program, and answer with its tape."""

    work: Work
    arguments: list[str]
    conditions: Conditions
    seconds: float
    folder: str = ""  # of the copy, in which it is run


class TapeAgent(Struct, tag=True):
    """Call the answer to an agent task on a stand-in world with these spaces, and answer with its tape."""

    task: str
    probe: str
    settings: dict[str, object]
    observations: Box | Discrete
    actions: Box | Discrete
    conditions: Conditions
    seconds: float


class StandInWorld(Struct):
    name: str
    observation_size: int
    action_count: int  # 0 if its actions are continuous
    action_low: list[float]
    action_high: list[float]
    can_terminate: bool = True  # the real environment can. The stand-in does in any case.
    has_numbered_states: bool = False  # its observations are Discrete, and each is taped as its number plus 1
    time_limit: int = 0  # the real environment's, in steps, if it is known


class TapedReset(Struct, array_like=True):
    time: int
    place: int
    world: int
    state: int
    seed: int | None
    is_automatic: bool  # a vector environment did it in place of a step


class TapedStep(Struct, array_like=True):
    """One call of `step`, as the program saw it through all its wrappers."""

    time: int
    place: int
    world: int
    state: int
    action: list[float]
    reward: float
    next_state: int
    terminated: bool
    truncated: bool
    is_overdue: bool  # the episode goes on after a truncation, and past the real environment's time limit


class Node(Struct, array_like=True):
    """A tensor with a few numbers for each row. The wide ones inside a network are passed over."""

    time: int
    place: int
    op: str  # torch's name for what made it, or "given" if it was first seen as an operand
    parents: tuple[int, ...]
    shape: tuple[int, ...]
    data: bytes
    head: int = NOWHERE  # if it is a network's output, which one
    layers: tuple[int, ...] = ()  # the layers between its parents and it
    weight: int = NOWHERE  # if it is a parameter, which one
    is_frozen: bool = False  # its last layer's weights took no gradient at the time


class Bend(Struct, array_like=True):
    """The second derivative of a loss at a network's output."""

    data: bytes  # each row of the Hessian, summed
    is_diagonal: bool
    partners: list[int]  # the other outputs on which this one's gradient depends


class Backward(Struct):
    time: int
    place: int
    gradients: dict[int, bytes]  # by node; empty if this pass was not looked into
    bends: dict[int, Bend]
    weights: list[int]  # those that it reached
    is_turned: bool = False  # its optimiser ascends, and the reading has changed its signs
    is_seeded: bool = False  # the program gave it a gradient to start from


class OptimiserStep(Struct):
    time: int
    place: int
    optimiser: int
    built_at: int  # a place
    is_afresh: bool  # it keeps running averages, and had none yet
    ascends: bool
    applied: dict[int, list[int]]  # for each of its weights, the backward passes whose gradients it held, or NOWHERE
    moved: list[int]


class WeightChange(Struct):
    """Weights changed outside any optimiser's step. A few numbers of each stand for it."""

    time: int
    before: dict[int, bytes]  # every weight
    after: dict[int, bytes]  # those that changed


class Weight(Struct):
    shape: tuple[int, ...]
    first: bytes  # a few of its numbers, at the first backward pass


class Layer(Struct):
    weights: list[int]
    first_used: int = 0  # 0 if it was never called
    last_used: int = 0


class Broadcast(Struct, array_like=True):
    """A column of `rows` numbers met a row of as many."""

    time: int
    place: int
    rows: int


class Clipping(Struct, array_like=True):
    place: int
    had_fresh_gradient: bool


class Produced(Struct, array_like=True):
    """The numbers that a statement of the program assigned, appended or returned."""

    time: int
    place: int
    data: bytes
    is_a_reward: bool  # by the name that it was given


class Tape(Struct):
    ending: Literal["enough", "finished", "raised", "out of time", "no update", "unsupported"] = "finished"
    reason: str = ""  # the exception, or what is not supported
    ended_at: int = NOWHERE
    missing_package: str = ""
    updates_are_own: bool = True  # the program calls `backward` itself, and no library does it all
    updates_waited: int = 0  # after the last on the tape, for a target network's first copy
    places: list[tuple[str, int]] = []
    last_run: dict[int, int] = {}  # by place
    worlds: list[StandInWorld] = []
    observations: list[tuple[int, int, bytes]] = []  # a time, a state, and one form in which the program got it
    resets: list[TapedReset] = []
    steps: list[TapedStep] = []
    nodes: list[Node] = []
    layers: list[Layer] = []
    weights: list[Weight] = []
    backwards: list[Backward] = []
    optimiser_steps: list[OptimiserStep] = []
    changes: list[WeightChange] = []
    broadcasts: list[Broadcast] = []
    clippings: list[Clipping] = []
    produced: list[Produced] = []
    named: dict[str, list[float]] = {}  # the values of variables with names such as `gamma`
    warnings: list[tuple[int, str]] = []  # torch's own, each with its place
    remarks: list[tuple[int, str]] = []  # on what of the program was passed over


class Taped(Struct, tag=True):
    tape: Tape
