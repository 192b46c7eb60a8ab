"""Has a worker train a whole agent on a world of the judge's."""

from collections.abc import Callable
from typing import Any

import gymnasium
import msgspec
import numpy as np
from numpy.typing import NDArray

from grader.formats.bundle import WholeAgent, seed_for
from grader.formats.episodes import Ask, Optimisers, TrainAgent
from grader.judge.agents.finding import Finding
from grader.judge.agents.host import Host
from grader.judge.agents.trial import Run
from grader.judge.worker import Stopped, Worker
from grader.values import Array, Observation

ASKING_SECONDS = 5


def train(
    worker: Worker,
    task: WholeAgent,
    world: gymnasium.Env[Any, Any],
    settings: dict[str, Any],
    seed: int,
    seconds: float,
    on_progress: Callable[[float], None] = lambda fraction: None,
) -> Run:
    """`seed` is the world's, and the worker never learns it. The run can be asked for as long as the worker lives.

    Raises Finding if the agent breaks the rules of its environment, and Stopped if it raises, hangs or crashes.
    """
    host = Host(world, settings["steps"], seed, on_progress)
    own_seed = seed_for(str(seed), "worker")
    request = TrainAgent(task.id, task.probe, settings, host.observations, host.actions, own_seed, task.forbid)
    outcome = worker.ask_as_host(request, seconds, host.answer)
    if host.fault:
        place = outcome.raised if outcome.raised and outcome.raised.kind == "WorldRefused" else None
        raise Finding(host.fault.evidence, host.fault.mistake, final=True, raised=place)
    if outcome.observation is None:
        raise Stopped(outcome)

    def question(observations: NDArray[np.float32]) -> Observation:
        return worker.require(Ask(Array.of(observations)), ASKING_SECONDS)

    return Run(settings, host.trace, _optimisers(outcome.observation), question)


def _optimisers(report: Observation) -> Optimisers:
    try:
        return msgspec.json.decode(str(report.get("optimisers")), type=Optimisers)
    except msgspec.DecodeError:
        raise Finding("Your code wrote on the grader's own channel.", final=True) from None
