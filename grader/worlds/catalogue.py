"""Finds a world by its name, which is one that the course declares or else an id in Gymnasium's registry."""

import contextlib
import dataclasses
import importlib
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.wrappers import FlattenObservation

from grader.errors import Refusal
from grader.formats import bundle as bundles
from grader.formats import course as courses
from grader.formats.worlds import Declared
from grader.text import unknown
from grader.worlds.arena import Arena, Env
from grader.worlds.modules import Modules

MAX_EPISODE_STEPS = 1000  # for a world that sets no limit, where a poor agent might never finish

_ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete)


def arena(bundle: bundles.Bundle, name: str) -> Arena:
    """The world of this name, made from the bundle's own source. Raises Refusal."""
    return find_arena(name, bundle.worlds, Modules(bundle.modules, bundle.data).load)


def arena_here(name: str) -> Arena:
    """The same for a script that is run by hand, in a handout or a course."""
    return find_arena(name, _declared_around(Path(sys.path[0])), importlib.import_module)


def find_arena(name: str, declared: Mapping[str, Declared], load: Callable[[str], ModuleType]) -> Arena:
    """`load` imports a module."""
    make_one = partial(_make, _spec(name, declared, load))
    with make_one() as env:
        if not isinstance(env.action_space, spaces.Discrete | spaces.Box):
            raise Refusal(f"The actions of {name} are {env.action_space}. A world's must be Discrete or Box.")
        kind: type[Arena] = getattr(env.unwrapped, "arena", Arena)
    return kind(name, make_one, declared[name].episodes if name in declared else None)


def register(declared: Mapping[str, Declared]) -> None:
    """Let this process make the course's worlds by name, with `make` or with `gymnasium.make`."""
    for name in declared:
        with contextlib.suppress(Refusal):  # it may need a package that only another assignment installs
            gymnasium.registry[name] = _spec(name, declared, importlib.import_module)


@contextlib.contextmanager
def registered(declared: Mapping[str, Declared]) -> Iterator[None]:
    """The same for a while, in a process that may go on to another course."""
    hidden = {name: gymnasium.registry[name] for name in declared if name in gymnasium.registry}
    try:
        register(declared)
        yield
    finally:
        for name in declared:
            gymnasium.registry.pop(name, None)
        gymnasium.registry.update(hidden)


def make(name: str, **options: Any) -> Env:
    """One environment, as the judge makes it: with a time limit, and with observations that are arrays."""
    return _make(_spec_here(name), **options)


def make_many(name: str, count: int) -> VectorEnv[Any, Any, Any]:
    """`count` environments that step together. Restart those that end with `reset(options={"reset_mask": ended})`."""
    spec = _spec_here(name)
    fast = spec.vector_entry_point
    if isinstance(fast, type) and getattr(fast, "metadata", {}).get("autoreset_mode") == AutoresetMode.DISABLED:
        many: VectorEnv[Any, Any, Any] = fast(num_envs=count, max_episode_steps=spec.max_episode_steps, **spec.kwargs)
        return many
    return SyncVectorEnv([partial(_make, spec)] * count, autoreset_mode=AutoresetMode.DISABLED)


def _make(spec: EnvSpec, **options: Any) -> Env:
    env = gymnasium.make(spec, disable_env_checker=True, **options)
    return env if isinstance(env.observation_space, _ARRAYS) else FlattenObservation(env)


def _spec_here(name: str) -> EnvSpec:
    """A worker has registered the course's worlds. A script that is run by hand has to find them."""
    declared = {} if name in gymnasium.registry else _declared_around(Path(sys.path[0]))
    return _spec(name, declared, importlib.import_module)


def _declared_around(folder: Path) -> dict[str, Declared]:
    if handout := bundles.handout_around(folder):
        return bundles.read_public(handout).worlds
    places = (folder.resolve(), *folder.resolve().parents)
    return next((courses.read(place).worlds for place in places if (place / courses.FILE).is_file()), {})


def _spec(name: str, declared: Mapping[str, Declared], load: Callable[[str], ModuleType]) -> EnvSpec:
    world = declared.get(name, Declared(id=name))
    try:
        if world.id is None:
            spec = EnvSpec(name, world.entry_point)
        else:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*Overriding environment")  # a course's module may be run again
                if world.module:
                    load(world.module)
            spec = _registered(world.id.rpartition(":")[2], declared)
        creator = spec.entry_point
        if isinstance(creator, str):
            module, _, attribute = creator.partition(":")
            creator = getattr(load(module), attribute)
    except (ImportError, AttributeError, gymnasium.error.Error) as error:
        raise Refusal(f"The world {name} cannot be made: {error}") from None
    return dataclasses.replace(
        spec,
        entry_point=creator,
        kwargs=spec.kwargs | world.kwargs,
        max_episode_steps=world.max_episode_steps or spec.max_episode_steps or MAX_EPISODE_STEPS,
    )


def _registered(name: str, declared: Mapping[str, Declared]) -> EnvSpec:
    if name not in gymnasium.registry:
        raise Refusal(unknown("world", name, {*declared, *gymnasium.registry}))
    return gymnasium.registry[name]
