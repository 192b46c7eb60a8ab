"""The rules of PPO against stable-baselines3."""

import importlib

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.distributions import DiagGaussianDistribution

from synthetic import course


@pytest.fixture(scope="module")
def ppo():
    with course().importable():
        yield importlib.import_module("ppo")


def their_advantages(rewards, values, last_value, ended, gamma, lam):
    space = gymnasium.spaces.Box(-1, 1, (1,))
    buffer = RolloutBuffer(len(rewards), space, space, gamma=gamma, gae_lambda=lam)
    buffer.rewards[:, 0], buffer.values[:, 0], buffer.episode_starts[1:, 0] = rewards, values, ended[:-1]
    buffer.compute_returns_and_advantage(last_value[None], ended[-1:].numpy())
    return torch.tensor(buffer.advantages[:, 0])


@pytest.fixture
def rollout():
    torch.manual_seed(0)
    terminated, truncated = torch.rand(2, 200) < 0.15
    assert (terminated & truncated).any() and not (terminated | truncated)[-1]
    return torch.randn(200), terminated, truncated


def test_returns_to_go(ppo, rollout):
    rewards, terminated, truncated = rollout
    theirs = their_advantages(rewards, torch.zeros(200), torch.tensor(0.0), terminated | truncated, 0.9, 1.0)
    torch.testing.assert_close(ppo.returns_to_go(*rollout, 0.9), theirs)


def test_gae_advantages(ppo, rollout):
    rewards, terminated, truncated = rollout
    values, ended = torch.randn(201), terminated | truncated
    next_values = torch.where(ended, torch.randn(200), values[1:])
    # stable-baselines3 adds a truncated episode's future to its last reward.
    with_future = rewards + 0.9 * next_values * (truncated & ~terminated)
    theirs = their_advantages(with_future, values[:-1], values[-1], ended, 0.9, 0.7)
    ours = ppo.gae_advantages(rewards, values[:-1], next_values, terminated, truncated, 0.9, 0.7)
    torch.testing.assert_close(ours, theirs)


def test_gaussian_log_prob(ppo):
    torch.manual_seed(0)
    actions, mean, log_std = torch.randn(5, 3), torch.randn(5, 3), torch.randn(3)
    theirs = DiagGaussianDistribution(3).proba_distribution(mean, log_std).log_prob(actions)
    torch.testing.assert_close(ppo.gaussian_log_prob(actions, mean, log_std), theirs)


def test_clipped_objective(ppo):
    agent = PPO("MlpPolicy", "Pendulum-v1", n_steps=64, n_epochs=1, clip_range=0.3, normalize_advantage=False, seed=0)
    agent.learn(64)
    buffer = agent.rollout_buffer
    buffer.log_probs += np.random.default_rng(0).normal(0, 0.5, buffer.log_probs.shape)
    buffer.advantages -= buffer.advantages.mean()
    batch = next(buffer.get())
    log_probs = agent.policy.evaluate_actions(batch.observations, batch.actions)[1]
    ours = ppo.clipped_objective(log_probs, batch.old_log_prob, batch.advantages, 0.3)
    agent.train()
    assert 0.2 < agent.logger.name_to_value["train/clip_fraction"] < 0.8
    assert ours.item() == pytest.approx(-agent.logger.name_to_value["train/policy_gradient_loss"], rel=1e-4)
