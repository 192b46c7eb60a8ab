"""Double DQN: one network picks the next action and the other values it."""

import copy

import torch
from torch import Tensor, nn

from batch import Batch, as_batch, constant
from dqn_machinery import History, Learner, choose_actions
from glorot import initialised
from grader.agents import Log, main
from grader.worlds import make_many
from networks import Network, Perceptron
from settings import Settings
from soft_dqn import soft_update

SETTINGS = Settings()


def double_q_target(batch: Batch, online: nn.Module, target: nn.Module, gamma: float) -> Tensor:
    """Return the Double DQN target of each transition: a tensor of shape [B], carrying no gradient.

        a* = argmax_a Q_online(s', a)        among tied actions, any will do
        y  = r                               if the episode terminated
        y  = r + gamma * Q_target(s', a*)    otherwise, also when it was only truncated

    `online` and `target` map states to Q-values. No argument is changed (van Hasselt et al., 2016).

    Input ranges:
        batch.states: [B, ...]
        online(batch.next_states), target(batch.next_states): [B, A]
        B >= 1, A >= 1
        0 <= batch.actions < A
        0 <= gamma <= 1
    """
    raise NotImplementedError("double_q_target is not written yet.")


def build(settings: Settings) -> Network:
    return initialised(Perceptron(settings.world, settings.hidden), settings.initialisation)


def train(online: Network, settings: Settings, log: Log) -> None:
    env = make_many(settings.world, settings.worlds)
    target = copy.deepcopy(online).requires_grad_(False)
    learner = Learner(online, settings.learning_rate)
    history = History(settings.capacity, settings.worlds)
    observations, _ = env.reset(seed=settings.seed)
    states = online.encode(observations)

    for step in range(settings.steps):
        # Act once in every copy of the world, and remember what happened.
        actions = choose_actions(online, states, step, settings)
        observations, rewards, terminated, truncated, _ = env.step(actions.numpy())
        next_states = online.encode(observations)
        history.record(step, as_batch(states, actions, rewards, next_states, terminated, truncated))

        # Learn from a random batch of memories.
        if step % settings.learn_every == 0 and history.filled >= settings.batch_size:
            batch = history.at(torch.randint(history.filled, (settings.batch_size,)))
            targets = constant(double_q_target(batch, online, target, settings.gamma))
            learner.learn(batch, targets, remaining=1 - step / settings.steps)
            soft_update(online, target, settings.tau)

        # Start again wherever an episode has ended.
        ended = terminated | truncated
        if ended.any():
            observations, _ = env.reset(options={"reset_mask": ended})
            next_states = online.encode(observations)
        states = next_states
        log.step(rewards, ended)
        log.progress((step + 1) / settings.steps)


if __name__ == "__main__":
    main(__name__)
