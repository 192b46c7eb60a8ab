"""The `article_numpy` preset: the `article` preset's recipe in NumPy, which is fast enough for the whole table.

It adds actor-critic, and the setting `faults`, which puts the faults in the article's code back.
It calls none of the course's rules.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

import article
from article_learners import (
    ACTIONS,
    ActorCritic,
    QFunction,
    Transitions,
    bootstrapped,
    dqn_targets,
    softmax,
    value_of,
    with_target_faults,
)
from grader.agents import Log
from grader.worlds import BallFind3


@dataclasses.dataclass(frozen=True)
class Recipe(article.Recipe):
    rule: Literal["dqn", "double", "sarsa", "actor_critic"] = "dqn"  # type: ignore[assignment]
    faults: bool = False


PRESET = {agent: Recipe(**dataclasses.asdict(recipe)) for agent, recipe in article.PRESET.items()}
PRESET["actor_critic"] = Recipe(rule="actor_critic", epsilon_start=0.0)


class Agent:
    def __init__(self, recipe: Recipe) -> None:
        self.rng = np.random.default_rng([recipe.seed, 1])  # the world has the plain seed
        self.estimates_values = recipe.rule != "actor_critic"
        self.learner = q_function(recipe) if self.estimates_values else ActorCritic(recipe.faults, recipe.learning_rate)
        for network in self.learner.networks:
            network.initialise(recipe.initialisation, self.rng)

    def choose(self, state: NDArray[np.uint8], epsilon: float) -> NDArray[np.int64]:
        if self.rng.random() < epsilon:
            return self.rng.integers(ACTIONS, size=1)
        below = softmax(self.learner(state))[:-1].cumsum()
        return below.searchsorted([self.rng.random()])

    def scores(self, observations: NDArray[Any]) -> NDArray[Any]:
        return self.learner(observations).T

    def weights(self) -> dict[str, NDArray[Any]]:
        return {f"network{index}": network.parameters for index, network in enumerate(self.learner.networks)}

    def restore(self, weights: dict[str, NDArray[Any]]) -> None:
        for name, parameters in self.weights().items():
            parameters[:] = weights[name]


class Step(NamedTuple):
    transition: Transitions  # of one row
    next_action: NDArray[np.int64]
    epsilon: float
    ended: bool


def q_function(recipe: Recipe) -> QFunction:
    return QFunction(recipe.dueling, recipe.faults, recipe.learning_rate)


def build(recipe: Recipe) -> Agent:
    return Agent(recipe)


def play(agent: Agent, recipe: Recipe, log: Log) -> Iterator[Step]:
    """Play the recipe's episodes, and stop after each step so that the caller can learn."""
    world = BallFind3(1, recipe.seed)
    for episode in range(recipe.episodes):
        epsilon = recipe.epsilon_start * recipe.epsilon_decay**episode
        world.reset(np.arange(1))
        state = world.observe()
        action = agent.choose(state, epsilon)
        ended = False
        while not ended:
            rewards, terminated, truncated = world.step(action)
            transition = Transitions(state, action, rewards, world.observe(), terminated)
            state = transition.next_states
            action = agent.choose(state, epsilon)
            ended = bool(terminated[0] or truncated[0])
            log.step(rewards[0], ended)
            yield Step(transition, action, epsilon, ended)
        log.progress((episode + 1) / recipe.episodes)


def learn_from_replay(agent: Agent, online: QFunction, recipe: Recipe, steps: Iterator[Step]) -> None:
    target = q_function(recipe)
    leader, follower = online.network.parameters, target.network.parameters
    follower[:] = leader
    memory: list[NDArray[Any]] = []
    for count, step in enumerate(steps, start=1):
        memory = memory or [np.repeat(field, recipe.memory, axis=0) for field in step.transition]
        for stored, field in zip(memory, step.transition, strict=True):
            stored[(count - 1) % recipe.memory, None] = field
        if count >= recipe.learning_starts and count % recipe.learn_every == 0:
            drawn = agent.rng.integers(min(count, recipe.memory), size=recipe.batch_size)
            batch = Transitions(*(stored.take(drawn, axis=0) for stored in memory))
            looked_at = with_target_faults(batch) if recipe.faults else batch
            chooser = online if recipe.rule == "double" else target
            online.td_step(batch, dqn_targets(looked_at, chooser, target, recipe.gamma))
            if recipe.update == "soft":
                follower += recipe.tau * (leader - follower)
        if step.ended and recipe.update == "hard":
            follower[:] = leader


def learn_by_sarsa(agent: Agent, online: QFunction, recipe: Recipe, steps: Iterator[Step]) -> None:
    """With faults, the target's next action is drawn apart from the one that is then taken."""
    for transition, next_action, epsilon, _ in steps:
        if recipe.faults:
            next_action = agent.choose(transition.next_states, epsilon)
        future = value_of(online, transition.next_states, next_action)
        online.td_step(transition, bootstrapped(transition, future, recipe.gamma))


def train(agent: Agent, recipe: Recipe, log: Log) -> None:
    steps = play(agent, recipe, log)
    if isinstance(agent.learner, ActorCritic):
        for step in steps:
            agent.learner.learn(step.transition, recipe.gamma)
    elif recipe.rule == "sarsa":
        learn_by_sarsa(agent, agent.learner, recipe, steps)
    else:
        learn_from_replay(agent, agent.learner, recipe, steps)
