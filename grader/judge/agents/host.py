"""The judge's end of an agent's `env`: it steps the real world, counts the steps and keeps the trace."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from grader.errors import GraderFault
from grader.formats.bundle import seed_for
from grader.formats.episodes import Box, Discrete, EnvReset, EnvStep, Refused, Stepped
from grader.judge.agents.finding import Finding
from grader.judge.agents.trace import Trace, Transition
from grader.parts.mistakes import Stepping
from grader.text import one_line
from grader.values import Array

# An honest loop may be off by one, or round its steps up to a whole number of updates.
SPARE_STEPS = 10


class Host:
    def __init__(
        self,
        world: gymnasium.Env[Any, Any],
        steps: int,
        seed: int,
        on_progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        self.fault: Finding | None = None  # the first call that broke the world's rules
        self._world, self._budget, self._seed, self._on_progress = world, steps, seed, on_progress
        self._steps: list[Transition] = []
        self._seeds: list[int | None] = []
        self._observation: NDArray[np.float32] | None = None
        self._just_reset = False

    @property
    def trace(self) -> Trace:
        return Trace.of(self._steps, self._seeds)

    @property
    def observations(self) -> Box:
        return _as_box(gymnasium.spaces.flatten_space(self._world.observation_space))

    @property
    def actions(self) -> Box | Discrete:
        space = self._world.action_space
        return Discrete(int(space.n)) if isinstance(space, gymnasium.spaces.Discrete) else _as_box(space)

    def answer(self, call: EnvReset | EnvStep) -> Stepped | Refused:
        """After one fault every call is refused, so that catching the exception gains nothing."""
        if not self.fault:
            try:
                return self._reset(call.seed) if isinstance(call, EnvReset) else self._step(call.action)
            except Finding as fault:
                self.fault = fault
            except Exception as error:
                raise GraderFault(f"The task's own world raised {type(error).__name__}: {error}") from error
        return Refused(self.fault.evidence)

    def _reset(self, seed: int | None) -> Stepped:
        if len(self._seeds) > 3 * (self._budget + SPARE_STEPS):
            raise Finding(f"`env.reset` was called {len(self._seeds):,} times in {len(self._steps):,} steps.")
        # One seed gives one start, as in Gymnasium, but not a start that the agent could work out.
        is_seeded = seed is not None or not self._seeds
        observation, _ = self._world.reset(seed=seed_for(str(self._seed), seed) if is_seeded else None)
        self._seeds.append(seed)
        self._observation, self._just_reset = self._flat(observation), True
        return Stepped(self._observation.tobytes())

    def _step(self, given: Array | str) -> Stepped:
        before = self._ready_to_step()
        action, allowed = self._read_action(given)
        observation, reward, terminated, truncated, _ = self._world.step(allowed)
        # The last step of the budget ends its episode, so that a loop over episodes stops there too.
        truncated = truncated or (len(self._steps) + 1 >= self._budget and not terminated)
        after = self._flat(observation)
        step = Transition(before, action, float(reward), after, bool(terminated), bool(truncated), self._just_reset)
        self._steps.append(step)
        self._observation, self._just_reset = after, False
        if len(self._steps) % max(1, self._budget // 100) == 0:
            self._on_progress(min(1.0, len(self._steps) / self._budget))
        return Stepped(after.tobytes(), step.reward, step.terminated, step.truncated)

    def _ready_to_step(self) -> NDArray[np.float32]:
        """The observation that the agent stands on. Raises Finding if it may not step."""
        taken = len(self._steps)
        if self._observation is None:
            raise Finding("`env.step` was called before `env.reset`.", Stepping.STEP_BEFORE_RESET)
        if taken >= self._budget + SPARE_STEPS:
            evidence = f"`settings.steps` was {self._budget:,}, and `env.step` was called for step {taken + 1:,}."
            raise Finding(evidence, Stepping.PAST_THE_BUDGET)
        if not self._just_reset and self._steps[-1].terminated:
            evidence = f"Step {taken:,} returned terminated=True, and the next call was `env.step`."
            raise Finding(evidence, Stepping.NO_RESET_AFTER_TERMINATION)
        if not self._just_reset and self._steps[-1].truncated:
            evidence = f"Step {taken:,} returned truncated=True, and the next call was `env.step`."
            raise Finding(evidence, Stepping.NO_RESET_AFTER_TRUNCATION)
        return self._observation

    def _read_action(self, given: Array | str) -> tuple[Any, Any]:
        """The action as the agent meant it, and as the world takes it. Raises Finding if it is no action."""
        space = self._world.action_space
        numbers = np.empty(0) if isinstance(given, str) else given.numpy()
        if isinstance(space, gymnasium.spaces.Discrete):
            if numbers.size == 1 and numbers.dtype.kind != "f" and 0 <= numbers.item() < space.n:
                return int(numbers.item()), int(numbers.item() + space.start)
            wanted = f"a whole number from 0 to {space.n - 1}"
        else:
            assert isinstance(space, gymnasium.spaces.Box)
            if numbers.size == space.low.size and np.isfinite(numbers).all():
                action = numbers.astype(np.float64).reshape(space.shape)
                return action, action.clip(space.low, space.high).astype(space.dtype)
            wanted = f"an array of finite numbers with shape {list(space.shape)}"
        shown = given if isinstance(given, str) else np.array2string(numbers, threshold=8, precision=3)
        evidence = f"`env.step` was given {one_line(shown[:100])} at step {len(self._steps) + 1:,}. It takes {wanted}."
        raise Finding(evidence, Stepping.INVALID_ACTION)

    def _flat(self, observation: Any) -> NDArray[np.float32]:
        return np.array(gymnasium.spaces.flatten(self._world.observation_space, observation), dtype=np.float32)


def _as_box(space: gymnasium.Space[Any]) -> Box:
    assert isinstance(space, gymnasium.spaces.Box), f"An agent task needs Box or Discrete spaces, not {space}."
    return Box(Array.of(space.low.astype(np.float32)), Array.of(space.high.astype(np.float32)))
