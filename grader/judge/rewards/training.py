"""Trains an agent in a worker, for a reward task or for the lab. Whichever its interface, what comes out is a policy.

An agent *module* has SETTINGS, `build` and `train`. It makes its own worlds, and its training can be paused.
A *whole agent* is one function of `env` and `settings`. It steps a world of the judge's, in disguise.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from grader.errors import Refusal
from grader.formats.bundle import Bundle, WholeAgent
from grader.formats.episodes import Ask
from grader.formats.protocol import Resume, Train
from grader.judge.agents import training as hosted
from grader.judge.agents.examination import shortfall
from grader.judge.agents.finding import Finding
from grader.judge.rewards.disguise import Disguised
from grader.judge.worker import Outcome, Stopped, Worker, progress_to
from grader.values import Array, Observation
from grader.worlds import catalogue
from grader.worlds.arena import Arena, Policy

ACTING_SECONDS = 3  # for one step of all the episodes


@dataclass(kw_only=True)
class TrainingOrder:
    """What is to be trained, and how."""

    agent: str  # a module, or the id of an agent task
    changes: dict[str, Any]  # to its settings, with the seed among them
    seconds: float
    arena: Arena | None = None  # where it is to play; by default the world that its settings name
    world_seed: int = 0  # for a world of the judge's. The worker never learns it
    on_progress: Callable[[float], None] = lambda fraction: None
    acting_seconds: float = ACTING_SECONDS
    # Only a module can do these. A whole agent is trained from nothing, to the end.
    pauses: Sequence[float] = ()  # the shares of the training at which to look at it
    preset: str | None = None
    weights: dict[str, NDArray[Any]] | None = None  # to be restored, in place of a training


@dataclass
class Learned:
    """An agent as it stands. Its policy can be asked until the training goes on, or the worker ends."""

    arena: Arena
    policy: Policy
    returns: NDArray[Any]  # of the training episodes so far
    share: float = 1  # of the training that has been run
    # These are known once the training has ended.
    settings: dict[str, Any] = field(default_factory=dict)
    weights: dict[str, NDArray[Any]] = field(default_factory=dict)
    estimates_values: bool = True


def train(bundle: Bundle, worker: Worker, order: TrainingOrder) -> Iterator[Learned]:
    """Yield the agent at each pause, and at the end. This and each policy raise Stopped or Shortfall."""
    if any(task.id == order.agent for task in bundle.whole_agents):
        yield _train_whole_agent(bundle, worker, order)
    else:
        yield from _train_module(bundle, worker, order)


def _train_module(bundle: Bundle, worker: Worker, order: TrainingOrder) -> Iterator[Learned]:
    weights = None if order.weights is None else {name: Array.of(each) for name, each in order.weights.items()}
    request: Train | Resume = Train(order.agent, order.changes, order.preset, weights)
    spent = 0.0
    for until in [*order.pauses, 1.0]:
        request = msgspec.structs.replace(request, until=until)
        before = worker.seconds_used
        seen = worker.require(request, order.seconds, progress_to(order.on_progress), spent)
        spent += worker.seconds_used - before
        is_paused = "paused" in seen and until < 1
        yield _as_reported(bundle, worker, order, seen, until if is_paused else 1)
        if not is_paused:
            return
        request = Resume(until)


def _as_reported(bundle: Bundle, worker: Worker, order: TrainingOrder, seen: Observation, share: float) -> Learned:
    """The student's code could have written any of `seen`, so no grade rests on it."""
    settings: dict[str, Any] = {}
    with contextlib.suppress(msgspec.DecodeError):
        settings = msgspec.json.decode(str(seen.get("settings")), type=dict[str, Any])
    if not order.arena and "world" not in settings:
        raise Refusal(f"The SETTINGS of {order.agent} need a field `world`, which names where it is measured.")
    arena = order.arena or catalogue.arena(bundle, str(settings["world"]))
    arrays = {key: value.numpy() for key, value in seen.items() if isinstance(value, Array)}
    returns = arrays.pop("returns", np.empty(0))
    weights = {key.removeprefix("weights:"): array for key, array in arrays.items()}
    policy = _policy_of_module(worker, arena, order.acting_seconds)
    return Learned(arena, policy, returns, share, settings, weights, seen.get("scores") == "values")


def _policy_of_module(worker: Worker, arena: Arena, seconds: float) -> Policy:
    is_discrete = isinstance(arena.action_space, spaces.Discrete)

    def policy(observations: NDArray[Any]) -> NDArray[Any]:
        given = worker.require(Ask(Array.of(observations)), seconds).get("result")
        shape = (len(observations), *arena.output_shape)
        if not isinstance(given, Array) or given.shape != shape:
            wanted = "one score for each action" if is_discrete else "one action for each observation"
            raise Stopped(Outcome(ended=f"The trained agent did not give {wanted}, in the shape {list(shape)}."))
        outputs = given.numpy().astype(np.float64)
        if not is_discrete and not np.isfinite(outputs).all():
            raise Stopped(Outcome(ended="The trained agent gave an action that is not a finite number."))
        return outputs

    return policy


def _train_whole_agent(bundle: Bundle, worker: Worker, order: TrainingOrder) -> Learned:
    task = bundle.agent(order.agent)
    settings = task.settings | order.changes
    arena = order.arena or catalogue.arena(bundle, settings["world"])
    given = task.settings | {name: value for name, value in order.changes.items() if name != "world"}
    # Every training has the same disguise, so that a fixed controller gets one chance to be lucky, not three.
    with Disguised(arena.make(), bundle.seed("disguise", arena.name)) as world, _as_shortfall(task):
        run = hosted.train(worker, task, world, given, order.world_seed, order.seconds, order.on_progress)

    def policy(observations: NDArray[Any]) -> NDArray[Any]:
        with _as_shortfall(task):
            outputs = run.ask(world.shown(observations), shape=(len(observations), *arena.output_shape))
            if np.isnan(outputs).any():
                raise Finding("The trained agent gives NaN.")
        return world.meant(outputs)

    return Learned(arena, policy, np.array(run.trace.returns), settings=settings)


@contextlib.contextmanager
def _as_shortfall(task: WholeAgent) -> Iterator[None]:
    try:
        yield
    except Finding as finding:
        raise shortfall(task, finding) from None
