"""DQN to a return of +1.5: the reference, and stable-baselines3 with our world, settings and evaluation."""

import dataclasses
import importlib
import math
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

import gymnasium
import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecEnv

from benchmarks.timing import Workspace
from grader import agents
from grader.worlds import BallFind3
from grader.worlds.arena import Policy
from grader.worlds.evaluation import EPISODES, mean_return
from tests import synthetic

GOAL, SEEDS, LOOKS = 1.5, 10, 50


class Race:
    """Looks at the policy 50 times in a run, with the clock stopped."""

    def __init__(self, seed: int) -> None:
        self.seed, self.looks, self.reached = seed, 0, math.inf
        self.start = time.perf_counter()

    def look(self, fraction: float, policy: Policy) -> None:
        if int(fraction * LOOKS) > self.looks and self.reached == math.inf:
            self.looks, stopped = int(fraction * LOOKS), time.perf_counter()
            if mean_return(BallFind3(EPISODES, 1000 + self.seed), policy) >= GOAL:
                self.reached = stopped - self.start
            self.start += time.perf_counter() - stopped


class Worlds(VecEnv):
    """Our batched world and our encoding, behind stable-baselines3's interface."""

    def __init__(self, count: int, seed: int, encode: Callable[[NDArray[Any]], torch.Tensor]) -> None:
        self.world, self.encode = BallFind3(count, seed), encode
        super().__init__(count, gymnasium.spaces.Box(0, 1, (98,)), gymnasium.spaces.Discrete(4))

    def reset(self) -> NDArray[Any]:
        return self.encode(self.world.observe()).numpy()

    def step_async(self, actions: NDArray[Any]) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        rewards, terminated, truncated = self.world.step(self.actions)
        states, ended = self.reset(), terminated | truncated
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        if ended.any():
            for copy in np.flatnonzero(ended):
                infos[copy] = {"terminal_observation": states[copy], "TimeLimit.truncated": bool(truncated[copy])}
            self.world.reset(np.flatnonzero(ended))
            states = self.reset()
        return states, rewards.astype(np.float32), ended, infos

    def _nothing(self, *_: Any, **__: Any) -> Any:
        return [None] * self.num_envs

    close = get_attr = set_attr = env_method = env_is_wrapped = _nothing


def _ours(agent: Any, settings: Any) -> tuple[float, float]:
    agents.seed_everything(settings.seed)
    race = Race(settings.seed)
    model = agent.build(settings)
    agent.train(model, settings, agents.Log(lambda fraction: race.look(fraction, model.scores)))
    return race.reached, time.perf_counter() - race.start


def _theirs(agent: Any, settings: Any, same_start: bool) -> tuple[float, float]:
    encode, total = agent.build(settings).encode, settings.worlds * settings.steps
    race = Race(settings.seed)
    model = DQN(
        "MlpPolicy",
        Worlds(settings.worlds, settings.seed, encode),
        learning_rate=lambda remaining: settings.learning_rate * remaining,
        buffer_size=settings.memory,
        learning_starts=settings.batch_size,
        batch_size=settings.batch_size,
        tau=settings.tau,
        gamma=settings.gamma,
        train_freq=settings.learn_every,
        target_update_interval=settings.worlds * settings.learn_every,
        exploration_fraction=settings.exploration,
        exploration_initial_eps=settings.epsilon_start,
        exploration_final_eps=settings.epsilon_end,
        policy_kwargs={"net_arch": [settings.hidden] * 2},
        seed=settings.seed,
        device="cpu",
    )
    if same_start:
        importlib.import_module("glorot").initialised(model.q_net, settings.initialisation)
        model.q_net_target.load_state_dict(model.q_net.state_dict())

    def look(*_: object) -> bool:
        race.look(model.num_timesteps / total, lambda windows: model.q_net(encode(windows)).detach().numpy())
        return True

    model.learn(total, callback=look)
    return race.reached, time.perf_counter() - race.start


def to_threshold(workspace: Workspace) -> Iterator[str]:
    """training time until DQN first scores +1.5 on unseen episodes, on one core (medians of 10 seeds)"""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.optim.Adam([torch.zeros(1)])  # the first one imports for a second, which is not training
    with synthetic.course().importable():
        agent = importlib.import_module("soft_dqn")
        seeds = [dataclasses.replace(agent.SETTINGS, seed=seed) for seed in range(SEEDS)]
        runs = [(_ours(agent, each), _theirs(agent, each, True), _theirs(agent, each, False)) for each in seeds]
    medians = []
    names = ["reference", "stable-baselines3", "stable-baselines3, with its own initial weights"]
    for name, times in zip(names, zip(*runs, strict=True), strict=True):
        reached, whole = zip(*times, strict=True)
        medians.append(median(reached))
        count = sum(map(math.isfinite, reached))
        yield f"{name}: {medians[-1]:.2f} s ({count} of {SEEDS} get there; a whole run is {median(whole):.2f} s)"
    yield f"the reference is {medians[1] / medians[0]:.1f} and {medians[2] / medians[0]:.1f} times sooner"
