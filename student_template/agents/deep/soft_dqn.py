"""DQN with a soft update: the target network trails the online one smoothly, not in jumps."""

import copy

import torch
from torch import nn

from batch import as_batch, constant
from dqn import dqn_target
from dqn_machinery import History, Learner, choose_actions
from glorot import initialised
from grader.agents import Log, main
from grader.worlds import make_many
from networks import Network, Perceptron
from settings import Settings

SETTINGS = Settings()


def soft_update(online: nn.Module, target: nn.Module, tau: float) -> None:
    """Move every parameter of `target`, at any depth, a fraction `tau` of the way to `online`, in place.

        target <- tau * online + (1 - tau) * target

    The two have the same layers, and their parameters may or may not require gradients. `online` is
    not changed, and the two share no storage afterwards. They may have buffers, such as
    BatchNorm's running statistics; what becomes of those is not graded (Lillicrap et al., 2016).

    Input ranges:
        0 <= tau <= 1
    """
    raise NotImplementedError("soft_update is not written yet.")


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
            targets = constant(dqn_target(batch, online, target, settings.gamma))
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
