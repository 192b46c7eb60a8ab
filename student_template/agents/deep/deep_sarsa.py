"""Deep SARSA: learn the value of the policy you follow, with no replay and no target network."""

import torch
from torch import Tensor, nn

from batch import Batch, as_batch, constant
from dqn_machinery import Learner, choose_actions
from glorot import initialised
from grader.agents import Log, main
from grader.worlds import make_many
from networks import Network, Perceptron
from settings import Settings

SETTINGS = Settings(worlds=256, steps=1100, learning_rate=3e-3, gamma=0.7, epsilon_end=0.2, exploration=0.1)


def sarsa_target(batch: Batch, next_actions: Tensor, online: nn.Module, gamma: float) -> Tensor:
    """Return the SARSA target of each transition: a tensor of shape [B], carrying no gradient.

        y = r                               if the episode terminated
        y = r + gamma * Q_online(s', a')    otherwise, also when it was only truncated

    `next_actions` holds each a': the action really taken next, greedy or not. `online` maps states to
    Q-values. No argument is changed.

    Input ranges:
        batch.states: [B, ...]
        online(batch.next_states): [B, A]
        next_actions: [B], int64
        B >= 1, A >= 1
        0 <= batch.actions < A, 0 <= next_actions < A
        0 <= gamma <= 1
    """
    raise NotImplementedError("sarsa_target is not written yet.")


def build(settings: Settings) -> Network:
    return initialised(Perceptron(settings.world, settings.hidden), settings.initialisation)


def train(online: Network, settings: Settings, log: Log) -> None:
    env = make_many(settings.world, settings.worlds)
    learner = Learner(online, settings.learning_rate)
    observations, _ = env.reset(seed=settings.seed)
    states = online.encode(observations)
    actions = choose_actions(online, states, 0, settings)

    for step in range(settings.steps):
        # Act once in every copy of the world, and start again wherever an episode has ended.
        observations, rewards, terminated, truncated, _ = env.step(actions.numpy())
        batch = as_batch(states, actions, rewards, online.encode(observations), terminated, truncated)
        states, ended = batch.next_states, terminated | truncated
        if ended.any():
            observations, _ = env.reset(options={"reset_mask": ended})
            states = online.encode(observations)

        # Choose the next actions now, because the target needs them.
        actions = choose_actions(online, states, step, settings)
        next_actions = actions.clone()
        if truncated.any():
            # These copies have started again. Their a' is what the policy would have done had it gone on.
            next_actions[batch.truncated] = choose_actions(online, batch.next_states[batch.truncated], step, settings)

        # Learn from this step alone.
        targets = constant(sarsa_target(batch, next_actions, online, settings.gamma))
        learner.learn(batch, targets, remaining=1 - step / settings.steps)
        log.step(rewards, ended)
        log.progress((step + 1) / settings.steps)


if __name__ == "__main__":
    main(__name__)
