"""The settings on which the lab trains a whole agent. No worker checks them, as one does a module's."""

import dataclasses
from typing import Any

from grader import agents
from grader.errors import Refusal
from grader.formats.bundle import Bundle, WholeAgent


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
