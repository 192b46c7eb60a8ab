"""Turns every Gymnasium environment into a stand-in world.

It keeps its spaces and wrappers, but each observation and reward is a fresh random number, so any row of a batch
names the step that it came from. Episodes end soon, in both ways.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from grader.formats.tape import MANY_STATES, NOWHERE, Conditions, StandInWorld, TapedReset, TapedStep
from grader.worker.recorder import endings
from grader.worker.recorder.clock import Clock
from grader.worker.recorder.lines import untraced

MOST_OBSERVED = 512  # numbers in one observation
_SHORT_EPISODE, _LONG_EPISODE = (11, 18), (120, 200)
_NO_LIMIT = 1000  # steps
_STEPS_TO_SEE_A_SCALE = 10
_POOR_REWARD = -3.0
_WORLD = "_stand_in_world"


class RandomObservations:
    """Points of a Box, near its origin if it has room there."""

    def __init__(self, space: Box, rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng
        near_low, near_high = np.maximum(space.low, -1), np.minimum(space.high, 1)
        is_near = near_low < near_high
        self._low = np.where(is_near, near_low, np.maximum(space.low, space.high - 2))
        self._low = np.where(np.isfinite(self._low), self._low, space.low)
        self._width = np.where(is_near, near_high - near_low, np.minimum(space.high - self._low, 2))

    def __next__(self) -> NDArray[Any]:
        numbers = self._low + self._width * self._rng.random(self._space.shape)
        observation: NDArray[Any] = numbers.astype(np.float32).astype(self._space.dtype)
        return observation


class RandomWorld:
    """What one environment says in place of its own dynamics."""

    def __init__(self, number: int, env: Any, conditions: Conditions, state_numbers: Iterator[int]) -> None:
        """`state_numbers` are the observations of all the worlds whose space is Discrete."""
        self.number, self.state = number, NOWHERE
        self.steps_taken = self.resets_taken = self.age = 0
        self.limit = endings.time_limit(env) or _NO_LIMIT
        self._can_truncate = endings.can_truncate(env)
        self.observation: Any = None
        self.action: Any = None  # the latest, as it came out of all the wrappers
        self.first_info: dict[str, Any] = {}  # the real environment's, from its reset
        self._later_info: dict[str, Any] = {}
        self._rng, self._conditions = np.random.default_rng(number), conditions
        space = env.unwrapped.observation_space
        self._observations = RandomObservations(space, self._rng) if isinstance(space, Box) else state_numbers
        only_truncates = self._can_truncate and not endings.can_terminate(env)
        self._has_even_episodes = only_truncates and (conditions.lifelike or conditions.timely)
        self._terminates = bool(number % 2)
        self._ignored_truncations = self._ends_at = 0
        self._is_past_a_truncation = False

    @property
    def is_overdue(self) -> bool:
        return self._is_past_a_truncation and self.age > self.limit

    @property
    def info(self) -> dict[str, Any]:
        """What the reset gave counts most, since a mask of actions may be empty later in the real episode."""
        return self._later_info | self.first_info if self._conditions.lifelike else {}

    def listen_to(self, real_step: Callable[[], Any]) -> None:
        """Take the real step too, for its `info`. The real episode may be over."""
        if self._conditions.lifelike:
            with contextlib.suppress(Exception):
                self._later_info |= real_step()[4]

    def reset(self) -> Any:
        self.resets_taken += 1
        self.age, self._is_past_a_truncation = 0, False
        self._plan_an_end()
        return self._observation()

    def step(self) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self.age == self._ends_at:
            self._go_on_past_the_end()
        self.age += 1
        self.steps_taken += 1
        ends = self.age == self._ends_at
        reward = self._rng.uniform(-0.5, 0.5) + _POOR_REWARD * self._conditions.long_episodes
        return self._observation(), reward, ends and self._terminates, ends and not self._terminates, self.info

    def _plan_an_end(self) -> None:
        shortest, longest = _LONG_EPISODE if self._conditions.long_episodes else _SHORT_EPISODE
        if self._has_even_episodes:
            self._terminates, self._ends_at = False, self.age + longest
        else:
            self._terminates = not (self._terminates and self._can_truncate)
            self._ends_at = self.age + int(self._rng.integers(shortest, longest))
        if self._conditions.timely and not self._terminates and self.age < self.limit:
            self._ends_at = self.limit

    def _go_on_past_the_end(self) -> None:
        """A program that ignores a truncation may be counting up to the real time limit by itself. Let it show that."""
        self._ignored_truncations += not self._terminates
        self._is_past_a_truncation |= not self._terminates
        is_patient = not self._terminates and self._ignored_truncations == 1
        self._plan_an_end()
        if is_patient:
            self._ends_at = max(self._ends_at, self.limit + 2)

    def _observation(self) -> Any:
        self.observation = next(self._observations)
        return self.observation


class Worlds:
    def __init__(
        self, clock: Clock, conditions: Conditions, on_step: Callable[[], None], refuse: Callable[[str], NoReturn]
    ) -> None:
        self.count = self.episodes_ended = 0
        self.first_truncation: int | None = None  # the number of its step
        self._clock, self._tape, self._conditions = clock, clock.tape, conditions
        self._on_step, self._refuse = on_step, refuse
        self._states = 0
        self._state_numbers = itertools.cycle(range(MANY_STATES))
        self._adapted: set[type] = set()
        self._is_inside_an_env = self._is_inside_a_vector_step = False
        self._latest_steps: dict[int, TapedStep] = {}  # by world, within one step of a vector environment

    def install(self) -> None:
        """Each class is adapted when its first object is made, so the program's own classes are too."""

        def new_env(cls: type, *arguments: Any, **options: Any) -> Any:
            self._adapt(cls, self._step, self._reset)
            return object.__new__(cls)

        def new_vector_env(cls: type, *arguments: Any, **options: Any) -> Any:
            self._adapt(cls, self._step_vector, self._reset_vector)
            return object.__new__(cls)

        gymnasium.Env.__new__ = staticmethod(new_env)  # type: ignore[method-assign]
        gymnasium.vector.VectorEnv.__new__ = staticmethod(new_vector_env)  # type: ignore[method-assign]
        _keep_vectors_in_this_process()

    def _adapt(self, cls: Any, step: Callable[..., Any], reset: Callable[..., Any]) -> None:
        if cls not in self._adapted:
            self._adapted.add(cls)
            cls.step, cls.reset = _around(cls.step, step), _around(cls.reset, reset)
            if issubclass(cls, gymnasium.Env) and not issubclass(cls, gymnasium.Wrapper):
                cls.__init__ = _around(cls.__init__, _with_many_states)

    def _world_of(self, env: Any) -> RandomWorld:
        inner = env.unwrapped
        if _WORLD not in vars(inner):
            self._tape.worlds.append(self._described(env))
            vars(inner)[_WORLD] = RandomWorld(self.count, env, self._conditions, self._state_numbers)
            self.count += 1
        world: RandomWorld = vars(inner)[_WORLD]
        return world

    def _described(self, env: Any) -> StandInWorld:
        seen, actions = env.unwrapped.observation_space, env.action_space
        is_numbered = isinstance(seen, Discrete)
        is_a_small_box = isinstance(seen, Box) and np.dtype(seen.dtype).kind == "f" and seen.low.size <= MOST_OBSERVED
        if not (is_numbered or is_a_small_box):
            readable = f"Only Discrete ones, or a Box of up to {MOST_OBSERVED} floats, can be read."
            self._refuse(f"Its observations are {seen}. {readable}")
        if not isinstance(actions, Discrete | Box):
            self._refuse(f"Its actions are {actions}. Only Discrete and Box actions can be read.")
        name = getattr(env.unwrapped.spec, "id", None) or type(env.unwrapped).__name__
        size = 1 if is_numbered else int(np.prod(env.observation_space.shape or 1))
        if isinstance(actions, Box) and not self._conditions.choices:
            count, low, high = 0, actions.low.ravel().tolist(), actions.high.ravel().tolist()
        else:
            count, low, high = (
                int(actions.n) if isinstance(actions, Discrete) else len(self._conditions.choices),
                [],
                [],
            )
        can_terminate, limit = endings.can_terminate(env), endings.time_limit(env)
        return StandInWorld(name, size, count, low, high, can_terminate, is_numbered, limit)

    def _reset(self, real: Callable[..., Any], env: Any, *arguments: Any, **options: Any) -> Any:
        world, is_outermost = self._world_of(env), not self._is_inside_an_env
        self._is_inside_an_env = True
        try:
            result = real(env, *arguments, **options)  # a bare environment sets up its attributes
        finally:
            self._is_inside_an_env = not is_outermost
        if env is env.unwrapped:
            world.first_info = result[1] if isinstance(result, tuple) and isinstance(result[-1], dict) else {}
            result = world.reset(), world.info
        if is_outermost:
            is_automatic = self._is_inside_a_vector_step and world.number not in self._latest_steps
            self._note_reset(world, result[0], options.get("seed"), is_automatic)
        return result

    @untraced
    def _step(self, real: Callable[..., Any], env: Any, action: Any) -> Any:
        world, is_outermost = self._world_of(env), not self._is_inside_an_env
        steps_before, resets_before = world.steps_taken, world.resets_taken
        self._is_inside_an_env = True
        try:
            if env is env.unwrapped:
                world.action = action
                world.listen_to(lambda: real(env, action))
            result = world.step() if env is env.unwrapped else real(env, action)
        finally:
            self._is_inside_an_env = not is_outermost
        if is_outermost:
            if world.resets_taken > resets_before and world.steps_taken == steps_before:
                self._note_reset(world, result[0], None, is_automatic=True)
            else:
                self._note_step(world, action, result)
                if world.steps_taken <= _STEPS_TO_SEE_A_SCALE:
                    self._doubt_the_bounds(world, env, action)
            self._on_step()
        return result

    def _doubt_the_bounds(self, world: RandomWorld, env: Any, action: Any) -> None:
        """A wrapper may rescale the actions and leave the space as it was. Their bounds are then unknown."""
        described = self._tape.worlds[world.number]
        given, arrived = _numbers(action), _numbers(world.action)
        if env.action_space is env.unwrapped.action_space and len(given) == len(arrived) == len(described.action_low):
            low, high = described.action_low, described.action_high
            if not np.allclose(given.clip(low, high), arrived.clip(low, high), atol=1e-5):
                described.action_low, described.action_high = [-np.inf] * len(low), [np.inf] * len(high)

    def _note_reset(self, world: RandomWorld, observation: Any, seed: Any, is_automatic: bool) -> None:
        self.episodes_ended += bool(self._tape.steps)
        self._new_state(world, observation)
        seed = None if seed is None else int(seed) % 2**63
        place = self._clock.place()
        self._tape.resets.append(TapedReset(self._clock.tick(), place, world.number, world.state, seed, is_automatic))

    def _note_step(self, world: RandomWorld, action: Any, result: Any) -> None:
        observation, reward, terminated, truncated, _ = result
        state = world.state
        self._new_state(world, observation)
        step = TapedStep(
            time=self._clock.tick(),
            place=self._clock.place(),
            world=world.number,
            state=state,
            action=self._as_taped(action),
            reward=float(reward),
            next_state=world.state,
            terminated=bool(terminated),
            truncated=bool(truncated),
            is_overdue=world.is_overdue,
        )
        if step.truncated and self.first_truncation is None:
            self.first_truncation = len(self._tape.steps)
        self._tape.steps.append(step)
        self._latest_steps[world.number] = step

    def _as_taped(self, action: Any) -> list[float]:
        numbers: list[float] = _numbers(action).tolist()
        if choices := self._conditions.choices:
            return [choices.index(tuple(numbers)) if tuple(numbers) in choices else np.nan]
        return numbers

    def _new_state(self, world: RandomWorld, observation: Any) -> None:
        world.state, self._states = self._states, self._states + 1
        self._note_form(world, observation)

    def _note_form(self, world: RandomWorld, observation: Any) -> None:
        if self._tape.worlds[world.number].has_numbered_states:
            observation = world.observation + 1
        self._tape.observations.append((self._clock.time, world.state, _numbers(observation).tobytes()))

    def _reset_vector(self, real: Callable[..., Any], envs: Any, *arguments: Any, **options: Any) -> Any:
        result = real(envs, *arguments, **options)
        self._note_wrapped(envs, result[0])
        return result

    @untraced
    def _step_vector(self, real: Callable[..., Any], envs: Any, actions: Any) -> Any:
        is_outermost, self._is_inside_a_vector_step = not self._is_inside_a_vector_step, True
        self._latest_steps = {}
        try:
            result = real(envs, actions)
        finally:
            self._is_inside_a_vector_step = not is_outermost
        for row, world in enumerate(self._note_wrapped(envs, result[0])):
            if step := self._latest_steps.get(world.number):
                step.reward, step.action = float(result[1][row]), self._as_taped(actions[row])
        return result

    def _note_wrapped(self, envs: Any, observations: Any) -> list[RandomWorld]:
        """A wrapper around a vector environment gives each state another form. Returns the worlds that it wraps."""
        if not isinstance(envs, gymnasium.vector.VectorWrapper):
            return []
        worlds = [self._world_of(env) for env in getattr(envs.unwrapped, "envs", [])]
        for world, observation in zip(worlds, observations, strict=False):
            self._note_form(world, observation)
        return worlds


def _around(real: Callable[..., Any], ours: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(real)
    def method(env: Any, *arguments: Any, **options: Any) -> Any:
        return ours(real, env, *arguments, **options)

    return method


def _with_many_states(build: Callable[..., None], env: Any, *arguments: Any, **options: Any) -> None:
    build(env, *arguments, **options)
    if isinstance(getattr(env, "observation_space", None), Discrete):
        env.observation_space = Discrete(MANY_STATES)


def _numbers(value: Any) -> NDArray[np.float32]:
    return np.asarray(value.detach() if hasattr(value, "detach") else value, dtype=np.float32).ravel()


def _keep_vectors_in_this_process() -> None:
    make_vec, in_turn = gymnasium.make_vec, gymnasium.vector.SyncVectorEnv

    def make_in_turn(id: Any, num_envs: int = 1, vectorization_mode: Any = None, *rest: Any, **options: Any) -> Any:
        return make_vec(id, num_envs, "sync", *rest, **options)

    def not_in_parallel(env_fns: Any, *arguments: Any, **options: Any) -> Any:
        return in_turn(env_fns, **{name: options[name] for name in options.keys() & {"autoreset_mode", "copy"}})

    vars(gymnasium)["make_vec"] = make_in_turn
    vars(gymnasium.vector)["AsyncVectorEnv"] = not_in_parallel
