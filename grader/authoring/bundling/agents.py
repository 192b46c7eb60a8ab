"""From an agent task's folder, and the rewards that a manifest sets for it, to their part of the bundle."""

import dataclasses
import importlib
import inspect
import re
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from grader import agents
from grader.authoring.bundling import worlds
from grader.authoring.sources.course import Assignment, Course
from grader.authoring.tasks.agent import AgentTask
from grader.errors import Refusal
from grader.formats import storage
from grader.formats.bundle import AgentReward, WholeAgent
from grader.formats.diagnosis import ALGORITHMS, Algorithm, Aspect
from grader.formats.manifest import Rung
from grader.formats.points import Points
from grader.judge.agents import check_modules
from grader.parts.mistakes import CATALOGUE
from grader.text import listed, unknown
from grader.worker.forbidding import module_to_preload

STANDARD_PROBE = "grader.worker.agent"
_CLIMB_A_CRITIC = ("ddpg", "td3", "sac")
_NO_SUCH_ACTIONS = (("dqn", True), ("sarsa", True), ("ddpg", False), ("td3", False))
_STANDARD_CHECKS = "from grader.checks import test_updates, test_algorithm, test_learning\n"
_NOT_FOR_THE_JUDGE = ("task", "probe")


def agent_task(course: Course, name: str) -> AgentTask | None:
    """What its task.py declares, if it is an agent task. Call it inside `course.importable()`."""
    declared = getattr(course.load(name, "task"), "task", None)
    return declared if isinstance(declared, AgentTask) else None


def of(course: Course, assignment: Assignment) -> dict[str, WholeAgent]:
    """The agent tasks among those of a manifest, by id."""
    manifest, found = assignment.manifest, dict[str, WholeAgent]()
    with course.importable():
        declared = {name: agent_task(course, name) for name in manifest.tasks}
    rules = {name for name in manifest.tasks if declared[name] is None}
    for name, task in declared.items():
        if task is None:
            continue
        if missing := set(task.needs) - rules - found.keys():
            raise Refusal(f"{assignment.path}: {name} needs {min(missing)}, which must come earlier in [tasks].")
        found[name] = _agent(course, name, task, manifest.tasks[name])
        found[name].aspects = msgspec.convert(manifest.aspects.get(name, {}), dict[Aspect, Points])
        if "target_networks" in found[name].aspects and task.algorithm in ("reinforce", "a2c", "ppo"):
            raise Refusal(f"{assignment.path}: {name} has no target network, so nobody could earn those points.")
    for name in manifest.aspects.keys() - found.keys():
        raise Refusal(f"{assignment.path}: only an agent task can have points by aspect, and {name} is none.")
    for agent in manifest.agents:
        if agent not in found and (fault := _why_not_an_agent(course, agent, rules, found)):
            raise Refusal(f"{assignment.path}: {fault}")
    return found


def _why_not_an_agent(course: Course, name: str, rules: set[str], whole_agents: dict[str, WholeAgent]) -> str:
    """Empty if a reward can train the module of this name."""
    lacking = []
    if name in course.agents:
        with course.importable(), course.blame(course.modules[name].path):
            lacking = agents.lacking(importlib.import_module(name))
        if not lacking:
            return ""
    for task in whole_agents.values():
        if task.module == name:
            return f'{name} is the module of an agent task. A reward names the task, as in agent = "{task.id}".'
    if lacking:
        return f"{course.modules[name].path} is not an agent: it has no {listed(lacking)}."
    if name in rules:
        return f"a reward names {name} as its agent, but that task is a rule."
    return unknown("agent", name, [*whole_agents, *course.agents])


def _agent(course: Course, name: str, declared: AgentTask, points: Points) -> WholeAgent:
    folder = course.task_folders[name]
    for wrong in declared.wrong_agents:
        if wrong.id not in CATALOGUE.keys() | declared.sentences.keys():
            raise Refusal(f"{folder / 'task.py'}: the mistake {wrong.id} needs a sentence.")
    if declared.tries is not None and declared.tries < 1:
        raise Refusal(f"{folder / 'task.py'}: `tries` must be at least 1.")
    settings = _settings(course, name)
    algorithm = _algorithm(declared, settings, folder / "task.py")
    return WholeAgent(
        id=name,
        points=points,
        needs=list(declared.needs),
        module=course.homes[name],
        probe=f"probe_of_{name}" if course.task_text(name, "probe.py") else STANDARD_PROBE,
        check_modules=_check_modules(course, name, has_an_algorithm=bool(algorithm)),
        settings=settings,
        mistakes=declared.sentences,
        forbid=list(declared.forbid),
        tries=declared.tries or (3 if algorithm else 2),
        seconds=declared.seconds,
        hidden=True,
        algorithm=algorithm,
        is_continuous=algorithm in _CLIMB_A_CRITIC if declared.continuous is None else declared.continuous,
        learning_steps=declared.learning_steps or (1024 if algorithm in _CLIMB_A_CRITIC else 4096),
    )


def _algorithm(declared: AgentTask, settings: dict[str, Any], path: Path) -> Algorithm | None:
    """The one that it names, if the standard checks can be run with the rest of what it says."""
    if declared.algorithm is None:
        return None
    algorithm = next((each for each in ALGORITHMS if each == str(declared.algorithm).lower()), None)
    if not algorithm:
        raise Refusal(f"{path}: {unknown('algorithm', str(declared.algorithm), ALGORITHMS)}")
    if (algorithm, declared.continuous) in _NO_SUCH_ACTIONS:
        raise Refusal(f"{path}: {ALGORITHMS[algorithm]} cannot have `continuous={declared.continuous}`.")
    steps = declared.learning_steps
    if steps is not None and (type(steps) is not int or steps < 1):
        raise Refusal(f"{path}: `learning_steps` must be a whole number, and at least 1.")
    if "gamma" not in settings:
        raise Refusal(f"{path}: the checks of an algorithm set the discount, so the reference's SETTINGS need `gamma`.")
    return algorithm


def _check_modules(course: Course, name: str, has_an_algorithm: bool) -> dict[str, str]:
    folder = course.task_folders[name]
    files = [path for path in sorted(folder.glob("*.py")) if path.stem.isidentifier()]
    sources = {path.stem: storage.read_text(path) for path in files if path.stem not in _NOT_FOR_THE_JUDGE}
    if has_an_algorithm:  # at the end, so that the author's lines keep their numbers
        sources["checks"] = f"{sources.get('checks', '')}\n{_STANDARD_CHECKS}"
    if "checks" not in sources:
        raise Refusal(f'{folder} has no checks.py. Write one, or name the algorithm, as in AgentTask(algorithm="dqn").')
    tests = _load_as_the_judge_will(folder, sources)
    if not tests or any("trial" not in inspect.signature(test).parameters for test in tests.values()):
        raise Refusal(f"{folder / 'checks.py'} must have tests, each of the form `def test_something(trial):`.")
    return sources


def _load_as_the_judge_will(folder: Path, sources: dict[str, str]) -> dict[str, Callable[..., None]]:
    """The course cannot be imported here, since a student's judge does not have it."""
    alone = (
        "These files run in the judge, with neither torch nor reference/. They import each other with `from . import`."
    )
    for module, source in sources.items():
        if re.search(r"(?m)^\s*(import|from) torch\b", source):
            raise Refusal(f"{folder / module}.py imports torch. {alone}")
    try:
        return check_modules.load(folder.name, sources)
    except Exception as error:
        own = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(f"{folder.name}/")
        ]
        where = f"{folder.parent / own[-1].filename}, line {own[-1].lineno}" if own else folder
        advice = f". {alone}" if isinstance(error, ImportError) else ""
        raise Refusal(f"{where}: {type(error).__name__}: {error}{advice}") from None


def _settings(course: Course, name: str) -> dict[str, Any]:
    path = course.modules[course.homes[name]].path
    with course.importable(), course.blame(path):
        defaults = getattr(importlib.import_module(course.homes[name]), "SETTINGS", None)
        is_usable = dataclasses.is_dataclass(defaults) and hasattr(defaults, "steps") and hasattr(defaults, "seed")
        if not is_usable or isinstance(defaults, type):
            raise Refusal(f"{path} must set SETTINGS to an instance of a dataclass with at least `steps` and `seed`.")
        settings: dict[str, Any] = msgspec.to_builtins(defaults)
    return settings


def probes(course: Course, tasks: Iterable[WholeAgent]) -> dict[str, str]:
    """The source of each task's own probe, by the name of its module."""
    return {task.probe: course.task_text(task.id, "probe.py") for task in tasks if task.probe != STANDARD_PROBE}


def preload(course: Course, task: WholeAgent) -> list[str]:
    """What its workers import before they meet a student's code."""
    try:
        return [STANDARD_PROBE, task.probe, *filter(None, map(module_to_preload, task.forbid))]
    except ValueError as error:
        raise Refusal(f"{course.task_folders[task.id] / 'task.py'}, `forbid`: {error}.") from None


def reward(course: Course, assignment: Assignment, task_id: str, task: WholeAgent, rung: Rung) -> AgentReward:
    where, defaults = f"{assignment.path}: {task_id}", task.settings
    if not rung.world:
        raise Refusal(f'{where} needs a world for {task.id} to train on, as in world = "CartPole-v1".')
    for key, value in rung.settings.items():
        if key not in defaults:
            raise Refusal(f"{where}: {unknown('setting', key, defaults)}")
        if type(value) is not type(defaults[key]) and (type(value), type(defaults[key])) != (int, float):
            raise Refusal(f"{where}: {key} must be of the same type as its default, {defaults[key]!r}.")
    if (defaults | rung.settings)["steps"] < 1:
        raise Refusal(f"{where}: steps must be at least 1.")
    arena = worlds.arena(course, assignment, rung.world)
    return AgentReward(
        id=task_id,
        points=rung.points,
        needs=[task.id],
        agent=task.id,
        world=arena.name,
        threshold=rung.threshold,
        changes=rung.changes,
        rule=arena.description,
    )
