"""The `env` that a whole agent is given. It holds no world: each call is answered by the judge."""

import copy
import operator
import reprlib
import threading
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from grader.formats.episodes import Box, Discrete, EnvReset, EnvStep, Refused, Stepped, TrainAgent
from grader.values import Array
from grader.worker.runtime.causes import SecondEnvironment

CallJudge = Callable[[EnvReset | EnvStep], Stepped | Refused]
Observation = NDArray[np.float32]

_ONE_CALL_AT_A_TIME = threading.Lock()


class WorldRefused(RuntimeError):
    pass


class RemoteEnv(gymnasium.Env[Observation, Any]):
    def __init__(self, request: TrainAgent, call_judge: CallJudge) -> None:
        self.observation_space = space_of(request.observations, request.seed)
        self.action_space = space_of(request.actions, request.seed)
        self._call_judge = call_judge

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if seed is not None:
            seed = operator.index(seed) % 2**63
        super().reset(seed=seed)
        return _observation(self._call(EnvReset(seed))), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        stepped = self._call(EnvStep(_as_numbers(action)))
        return _observation(stepped), stepped.reward, stepped.terminated, stepped.truncated, {}

    def render(self) -> None:
        """There is no picture, as in any environment that was made without a render mode."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "RemoteEnv":
        """The copy has the same spaces. It cannot be played, since its steps would be free."""
        twin = RemoteEnv.__new__(RemoteEnv)
        vars(twin).update(copy.deepcopy(vars(self) | {"_call_judge": _refuse_a_copy}, memo))
        return twin

    def _call(self, call: EnvReset | EnvStep) -> Stepped:
        with _ONE_CALL_AT_A_TIME:
            answer = self._call_judge(call)
        if isinstance(answer, Refused):
            raise WorldRefused(answer.text)
        return answer


def _refuse_a_copy(call: EnvReset | EnvStep) -> Stepped | Refused:
    raise SecondEnvironment("this is a copy of `env`, and only `env` itself can be played")


def space_of(space: Box | Discrete, seed: int) -> gymnasium.Space[Any]:
    if isinstance(space, Discrete):
        return gymnasium.spaces.Discrete(space.count, seed=seed)
    return gymnasium.spaces.Box(space.low.numpy(), space.high.numpy(), dtype=np.float32, seed=seed)


def _observation(stepped: Stepped) -> Observation:
    return np.frombuffer(stepped.observation, dtype=np.float32).copy()


def _as_numbers(action: Any) -> Array | str:
    try:
        numbers = np.asarray(action.detach() if hasattr(action, "detach") else action)
    except (TypeError, ValueError, RuntimeError):
        return reprlib.repr(action)
    return Array.of(numbers) if numbers.dtype.kind in "biuf" and numbers.size <= 10_000 else reprlib.repr(action)
