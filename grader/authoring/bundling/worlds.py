"""The worlds of an assignment: what its bundle must carry for them, and whether they can be made."""

import copy
import importlib
from typing import Any

from gymnasium.utils.env_checker import data_equivalence

from grader import agents
from grader.authoring.sources.course import Assignment, Course
from grader.errors import Refusal
from grader.formats.manifest import Rung
from grader.formats.worlds import Declared
from grader.worlds import catalogue
from grader.worlds.arena import Arena

_STEPS_TRIED = 100


def used_by(course: Course, assignment: Assignment, included: list[str]) -> dict[str, Declared]:
    """The declared worlds that go with these modules: those of their agents and rewards, and any that cost no file."""
    rungs = [rung for _, rung in assignment.manifest.reward_tasks().values()]
    named = {rung.changes.get("world") for rung in rungs}
    with course.importable():
        for agent in set(course.agents) & set(included) if course.worlds else ():
            with course.blame(course.modules[agent].path):
                module = importlib.import_module(agent)
                if not agents.lacking(module):  # which is the fault of the manifest that names it
                    named.add(_default_settings(course, agent).world)
    present = {*included, *(world.module for name, world in course.worlds.items() if name in named)}
    return {
        name: world
        for name, world in course.worlds.items()
        if world.module in present or world.module not in course.modules
    }


def modules(course: Course, declared: dict[str, Declared]) -> list[str]:
    """The course's modules that these worlds are made of."""
    names = course.closure(filter(None, (each.module for each in declared.values() if each.module in course.modules)))
    for name in names:
        if "torch" in course.modules[name].imports:
            raise Refusal(f"{course.modules[name].path} is part of a world, so it must not import torch.")
    return names


def arena(course: Course, assignment: Assignment, world: str) -> Arena:
    """Call it inside `course.importable`."""
    module, colon, _ = world.partition(":")
    if colon and module in course.modules:
        raise Refusal(f"{assignment.path}: declare {world} under [worlds] in course.toml, and use its name here.")
    with course.blame(assignment.path):
        try:
            found = catalogue.find_arena(world, course.worlds, importlib.import_module)
        except Refusal as refusal:
            raise Refusal(f"{assignment.path}: {refusal}") from None
        is_repeatable = data_equivalence(_random_play(found), _random_play(found))
    if not is_repeatable:
        raise Refusal(
            f"{assignment.path}: the world {world} does not do the same twice from one seed, so a hand-in could get "
            "two scores. Call `super().reset(seed=seed)` in its `reset`, and draw only from `self.np_random`."
        )
    return found


def _random_play(world: Arena) -> list[Any]:
    """What comes of the same random actions each time. So a broken world stops its author, and not a student."""
    seen: list[Any] = []
    with world.make() as env:
        env.action_space.seed(0)
        has_ended = True
        for step in range(_STEPS_TRIED):
            if has_ended:
                seen.append(copy.deepcopy(env.reset(seed=step)[0]))
            observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            has_ended = bool(terminated or truncated)
            seen.append((copy.deepcopy(observation), reward, has_ended))
    return seen


def of_reward(course: Course, assignment: Assignment, agent: str, rung: Rung) -> Arena:
    """The world in which this agent module is trained for this rung. Call it inside `course.importable`."""
    path = course.modules[agent].path
    with course.blame(path):
        module = importlib.import_module(agent)
        defaults = _default_settings(course, agent)
    try:
        settings = agents.changed(defaults, rung.changes)
    except ValueError as error:
        raise Refusal(f"{assignment.path}: for {agent}: {error}") from None
    found = arena(course, assignment, settings.world)
    with course.blame(path), catalogue.registered(course.worlds):
        module.build(settings)  # it may not suit this world
    return found


def _default_settings(course: Course, agent: str) -> Any:
    settings = agents.default_settings(importlib.import_module(agent))
    if not hasattr(settings, "world"):
        raise Refusal(
            f"{course.modules[agent].path}: an agent's SETTINGS need a field `world`, which names where it is measured."
        )
    return settings
