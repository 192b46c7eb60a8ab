"""Trains a whole agent for the lab, just as a reward task would: in the judge's world, under the same disguise."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from grader import agents
from grader.errors import Refusal
from grader.formats.bundle import Bundle, WholeAgent, seed_for
from grader.judge.agents import training
from grader.judge.agents.disguise import Disguised
from grader.judge.agents.examination import shortfall
from grader.judge.agents.finding import Finding
from grader.judge.agents.rewards import policy_of
from grader.judge.worker import Worker
from grader.worlds.arena import Arena, Policy


def settings_for(bundle: Bundle, task: WholeAgent, changes: dict[str, Any]) -> dict[str, Any]:
    """Without a world among the changes, the agent gets the world and the settings of its first reward task."""
    if "world" not in changes:
        first = next((reward for reward in bundle.rewards if reward.agent == task.id), None)
        if first is None:
            raise Refusal(f"Name a world for {task.id}, as in --set world=CartPole-v1.")
        changes = first.changes | changes
    defaults = {"world": ""} | task.settings
    kind = dataclasses.make_dataclass("Settings", [(name, type(value)) for name, value in defaults.items()])
    try:
        settings = dataclasses.asdict(agents.changed(kind(**defaults), changes))
    except ValueError as error:
        raise Refusal(str(error)) from None
    if settings["steps"] < 1:
        raise Refusal("Bad setting: steps must be at least 1.")
    return settings


@contextlib.contextmanager
def trained(
    worker: Worker,
    bundle: Bundle,
    task: WholeAgent,
    arena: Arena,
    settings: dict[str, Any],
    seconds: float,
    on_progress: Callable[[float], None],
) -> Iterator[tuple[Policy, list[float]]]:
    """Yields its policy and the return of each training episode. Raises Stopped."""
    given = {name: value for name, value in settings.items() if name != "world"}
    try:
        with Disguised(arena.make(), bundle.seed("disguise", arena.name)) as world:
            run = training.train(worker, task, world, given, seed_for("lab world", given["seed"]), seconds, on_progress)
            yield policy_of(run, world, arena), run.trace.returns
    except Finding as finding:
        raise Refusal(f"{task.id} stopped.\n{shortfall(task, finding)}") from None
