"""What a task demands by naming its algorithm, where `grade diagnose` would see only a choice."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from grader.formats.bundle import WholeAgent
from grader.formats.diagnosis import Algorithm, Aspect, Diagnosis, Fault
from grader.parts.mistakes import Discount, Mistake, TargetNetwork, TwoCritics

_WITH_A_TARGET_NETWORK = ("dqn", "ddpg", "td3", "sac")
_WITH_TWO_CRITICS = ("td3", "sac")


class _Telltale(NamedTuple):
    """A setting that is given a value unlike any default, so that a number of the program's own shows."""

    name: str
    value: float
    mistake: Mistake
    aspect: Aspect


_TELLTALES = [
    _Telltale("gamma", 0.87, Discount.GAMMA_IGNORED, "targets"),
    _Telltale("tau", 0.07, TargetNetwork.TAU_IGNORED, "target_networks"),
]
_ROUNDING = 0.003


def settings_to_read_with(task: WholeAgent) -> dict[str, Any]:
    if not task.algorithm:
        return task.settings
    telltales = {each.name: each.value for each in _TELLTALES if each.name in task.settings}
    return task.settings | telltales | {"steps": task.learning_steps}  # an agent in NumPy is taped to its end


def other_algorithm(task: WholeAgent, diagnosis: Diagnosis) -> Algorithm | None:
    """The one that the agent was read as, if the task names another."""
    read = diagnosis.algorithm
    if (task.algorithm, read) == ("reinforce", "a2c") and diagnosis.settings.get("lambda") == 1:
        return None  # its baseline also values the state in which an episode was truncated
    return read if task.algorithm and read != task.algorithm else None


def unmet(task: WholeAgent, settings: dict[str, Any], diagnosis: Diagnosis) -> list[Fault]:
    """None is of an aspect that has a fault already, since that may be the cause."""
    faulty = {fault.aspect for fault in diagnosis.findings}
    faults = [*_ignored_settings(settings, diagnosis), *_missing_parts(task, diagnosis)]
    return [fault for fault in faults if fault.aspect not in faulty]


def _ignored_settings(settings: dict[str, Any], diagnosis: Diagnosis) -> Iterator[Fault]:
    for name, _, mistake, aspect in _TELLTALES:
        used = diagnosis.settings.get(name)
        if name in settings and isinstance(used, int | float) and abs(used - settings[name]) > _ROUNDING:
            detail = f"`settings.{name}` was {settings[name]}, and your updates use {used}."
            yield Fault(mistake.id, mistake.sentence, aspect, detail=detail)


def _missing_parts(task: WholeAgent, diagnosis: Diagnosis) -> Iterator[Fault]:
    if diagnosis.algorithm != task.algorithm:
        return
    if task.algorithm in _WITH_A_TARGET_NETWORK and "no target network" in diagnosis.choices:
        mistake: Mistake = TargetNetwork.NO_TARGET_NETWORK
        yield Fault(mistake.id, mistake.sentence, "target_networks")
    target = str(diagnosis.settings.get("target"))
    if task.algorithm in _WITH_TWO_CRITICS and "gamma * Q(s', a')" in target:
        mistake = TwoCritics.SECOND_CRITIC_MISSING
        yield Fault(mistake.id, mistake.sentence, "targets", detail=f"Your target is {target}.")
