"""A world as the judge and the lab use it: where a trained agent is measured and watched."""

import contextlib
import copy
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Env = gymnasium.Env[Any, Any]

# Maps a batch of N observations to [N, A] scores if there are A discrete actions, and otherwise to N actions.
Policy = Callable[[NDArray[Any]], NDArray[Any]]

_AT_ONCE = 100  # episodes that are played side by side, so that the policy is asked once for all of them


class Returns(NamedTuple):
    mean: float  # under the world's own rule
    greedy: float  # when the agent always takes its best action


class PlayedStep(NamedTuple):
    episode: int
    output: NDArray[Any]  # of the policy
    reward: float
    terminated: bool


class Frame(NamedTuple):
    """One moment of an episode."""

    episode: int
    step: int
    total: float  # the return so far
    text: str  # it may hold a terminal's colour codes
    picture: NDArray[np.uint8] | None  # [height, width, 3]


class Arena:
    """It holds the usual evaluation rule: the agent takes its best action, and the returns are averaged.

    For another rule, subclass it, override `choose`, and name the subclass in the environment's attribute `arena`.
    """

    episodes = 100
    rule = "The agent takes its best action on every step."

    def __init__(self, name: str, make: Callable[..., Env], episodes: int | None = None) -> None:
        self.name, self.make = name, make
        self.episodes = episodes or self.episodes
        with make() as env:
            self.observation_space, self.action_space = env.observation_space, env.action_space
            self._render_modes = env.metadata.get("render_modes", [])

    @property
    def description(self) -> str:
        """For the handout."""
        return f"On `{self.name}` the grader plays {self.episodes:,} episodes. {self.rule}"

    @property
    def few_episodes(self) -> int:
        return max(self.episodes // 10, min(self.episodes, 10))

    @property
    def output_shape(self) -> tuple[int, ...]:
        """The shape of what a policy gives for one observation."""
        space = self.action_space
        return (int(space.n),) if isinstance(space, spaces.Discrete) else tuple(space.shape or ())

    def best_action(self, output: NDArray[Any]) -> Any:
        """The action with the highest score or, if actions are continuous, the nearest one that is allowed."""
        space = self.action_space
        if isinstance(space, spaces.Box):
            return np.clip(output, space.low, space.high).astype(space.dtype)
        assert isinstance(space, spaces.Discrete)
        return int(space.start + output.argmax())

    def choose(self, env: Env, output: NDArray[Any]) -> Any:
        """The evaluation rule: the action to take in `env`, given what the policy made of its observation."""
        return self.best_action(output)

    def mean_return(self, policy: Policy, seed: int, greedy: bool = False) -> float:
        """The same seed gives the same episodes."""
        return sum(step.reward for step in self.steps(policy, self.episodes, seed, greedy)) / self.episodes

    def measure(self, policy: Policy, seed: int) -> Returns:
        mean = self.mean_return(policy, seed)
        is_greedy = type(self).choose is Arena.choose and type(self).mean_return is Arena.mean_return
        return Returns(mean, mean if is_greedy else self.mean_return(policy, seed, greedy=True))

    def seems_to_reach(self, policy: Policy, seed: int, threshold: float) -> bool:
        """A quick guess, from a few episodes, at whether a full measurement is worth making."""
        quick = copy.copy(self)
        quick.episodes = self.few_episodes
        return quick.mean_return(policy, seed) >= threshold

    def watch(self, policy: Policy, episodes: int, seed: int, pictures: bool = False) -> Iterator[Frame]:
        """Play by the evaluation rule. A world that cannot draw itself is shown by its observations."""
        mode = "rgb_array" if pictures and self._draws_pictures() else "ansi"
        for episode, episode_seed in enumerate(_episode_seeds(seed, episodes), start=1):
            with self.make(render_mode=mode) if mode in self._render_modes else self.make() as env:
                observation, _ = env.reset(seed=episode_seed)
                step, total, ended = 0, 0.0, False
                yield _frame(env, observation, episode, step, total)
                while not ended:
                    action = self.choose(env, policy(self.batch([observation]))[0])
                    observation, reward, terminated, truncated, _ = env.step(action)
                    step, total, ended = step + 1, total + float(reward), terminated or truncated
                    yield _frame(env, observation, episode, step, total)

    def batch(self, observations: Sequence[Any]) -> NDArray[Any]:
        return np.array(observations, dtype=self.observation_space.dtype)

    def steps(self, policy: Policy, episodes: int, seed: int, greedy: bool = False) -> Iterator[PlayedStep]:
        """Every step of these episodes, which are played side by side."""
        numbered = list(enumerate(_episode_seeds(seed, episodes)))
        for start in range(0, episodes, _AT_ONCE):
            yield from self._side_by_side(policy, dict(numbered[start : start + _AT_ONCE]), greedy)

    def draw_policy(self, axes: "Axes", policy: Policy) -> bool:
        """Draw a map of the policy, if this world has one, and say whether it has."""
        return False

    def _side_by_side(self, policy: Policy, seeds: dict[int, int], greedy: bool) -> Iterator[PlayedStep]:
        with contextlib.ExitStack() as stack:
            envs = {episode: stack.enter_context(self.make()) for episode in seeds}
            playing = {episode: env.reset(seed=seeds[episode])[0] for episode, env in envs.items()}
            while playing:
                outputs = policy(self.batch(list(playing.values())))
                for episode, output in zip(list(playing), outputs, strict=True):
                    action = self.best_action(output) if greedy else self.choose(envs[episode], output)
                    playing[episode], reward, terminated, truncated, _ = envs[episode].step(action)
                    yield PlayedStep(episode, output, float(reward), bool(terminated))
                    if terminated or truncated:
                        del playing[episode]

    def _draws_pictures(self) -> bool:
        if "rgb_array" not in self._render_modes:
            return False
        for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):  # pygame is to need no screen and no sound
            os.environ.setdefault(driver, "dummy")
        try:
            with self.make(render_mode="rgb_array") as env:
                env.reset(seed=0)
                env.render()
        except gymnasium.error.DependencyNotInstalled:
            return False
        return True


def _episode_seeds(seed: int, count: int) -> list[int]:
    return [int(each) for each in np.random.default_rng(seed).integers(2**31, size=count)]


def _frame(env: Env, observation: Any, episode: int, step: int, total: float) -> Frame:
    if env.render_mode == "ansi":
        return Frame(episode, step, total, str(env.render()), None)
    numbers = np.array2string(np.asarray(observation), precision=2, floatmode="fixed", sign="+", threshold=30)
    picture = np.asarray(env.render(), dtype=np.uint8) if env.render_mode == "rgb_array" else None
    return Frame(episode, step, total, f"observation {numbers}\n", picture)
