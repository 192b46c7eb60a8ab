"""The reference against worked examples, and against stable-baselines3 and torch."""

import copy
import importlib

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.utils import polyak_update
from torch import nn, tensor

from synthetic import course


@pytest.fixture(scope="module")
def rule():
    with course().importable():
        homes = course().homes | {"Batch": "batch", "Transition": "tables"}
        yield lambda name: getattr(importlib.import_module(homes[name]), name)


@pytest.fixture
def batch(rule):
    flags = tensor([False, True, False]), tensor([False, False, True])
    return rule("Batch")(
        torch.zeros(3, 2), tensor([0, 1, 0]), tensor([1.0, 2, 3]), tensor([[5.0, 3], [1, 7], [-4, -2]]), *flags
    )


def online(states):
    return states


def target(states):
    return 10 * states.flip(1)


def test_targets(rule, batch):
    assert rule("dqn_target")(batch, online, target, 0.5).tolist() == [1 + 25, 2, 3 - 10]
    assert rule("double_q_target")(batch, online, target, 0.5).tolist() == [1 + 15, 2, 3 - 20]
    assert rule("sarsa_target")(batch, tensor([1, 0, 0]), online, 0.5).tolist() == [1 + 1.5, 2, 3 - 2]


def test_dueling(rule):
    value, advantage = tensor([[1.0], [-2]]), tensor([[1.0, 2, 6], [0, 0, 3]])
    assert rule("dueling_q")(value, advantage).tolist() == [[-1, 0, 4], [-3, -3, 0]]
    assert torch.equal(rule("dueling_q")(value, advantage + 7), rule("dueling_q")(value, advantage))


def test_tabular_updates(rule):
    step = rule("Transition")(0, 1, 1.0, 1, False, False)
    q, s, first, second = (np.array([[0.0, 2], row]) for row in ([4, 8], [4, 8], [4, 8], [10, 6]))
    rule("q_learning_update")(q, step, 0.25, 0.5)
    rule("sarsa_update")(s, step, 0, 0.25, 0.5)
    rule("double_q_update")(first, second, step, True, 0.25, 0.5)
    assert [table[0, 1] for table in (q, s, first, second)] == [2.75, 2.25, 2.5, 2]


def test_prioritized_replay(rule):
    assert rule("td_priorities")(tensor([-3.0, 0]), 1).tolist() == [4, 1]
    assert rule("sampling_probabilities")(tensor([1.0, 9]), 0.5).tolist() == [0.25, 0.75]
    assert rule("importance_weights")(tensor([0.64, 0.16, 0.2]), tensor([0, 1]), 0.5).tolist() == pytest.approx(
        [0.5, 1]
    )
    assert rule("weighted_td_loss")(tensor([3.0, 0]), tensor([1.0, 4]), tensor([1, 0.5])) == 6


def test_dqn_target_against_stable_baselines(rule, monkeypatch):
    agent = DQN("MlpPolicy", gymnasium.make("CartPole-v1", max_episode_steps=15), gamma=0.9, learning_starts=50, seed=0)
    agent.learn(300)
    drawn = agent.replay_buffer.sample(200)
    assert drawn.dones.any()
    batch = rule("Batch")(None, None, drawn.rewards[:, 0], drawn.next_observations, drawn.dones[:, 0] > 0, None)
    ours = rule("dqn_target")(batch, agent.q_net, agent.q_net_target, 0.9)
    theirs = []
    monkeypatch.setattr(agent.replay_buffer, "sample", lambda *_, **__: drawn)
    monkeypatch.setattr(nn.functional, "smooth_l1_loss", lambda q, y: theirs.append(y) or q.sum())
    agent.train(1)
    torch.testing.assert_close(ours, theirs[0][:, 0])


def test_advantage_and_critic_against_stable_baselines(rule, batch):
    critic = nn.Linear(2, 1)
    space = gymnasium.spaces.Box(-9, 9, (2,))
    theirs = RolloutBuffer(1, space, gymnasium.spaces.Discrete(2), gamma=0.9, n_envs=3)
    with torch.no_grad():
        theirs.add(*(field.numpy() for field in batch[:3]), np.zeros(3), critic(batch.states), torch.zeros(3))
        theirs.compute_returns_and_advantage(critic(batch.next_states), batch.terminated.numpy())
    assert rule("td_advantage")(batch, critic, 0.9).tolist() == pytest.approx(theirs.advantages[0], abs=1e-5)
    assert rule("critic_loss")(batch, critic, 0.9).item() == pytest.approx((theirs.advantages**2).mean(), rel=1e-5)


def test_actor_loss_against_stable_baselines(rule, batch):
    policy = CategoricalDistribution(2).proba_distribution(batch.next_states)
    theirs = -(batch.rewards * policy.log_prob(batch.actions)).mean() - 0.3 * policy.entropy().mean()
    torch.testing.assert_close(rule("actor_loss")(batch.next_states, batch.actions, batch.rewards, 0.3), theirs)


def test_soft_update_against_stable_baselines(rule):
    leader, ours = nn.Linear(3, 2), nn.Linear(3, 2)
    theirs = copy.deepcopy(ours)
    rule("soft_update")(leader, ours, 0.2)
    polyak_update(leader.parameters(), theirs.parameters(), 0.2)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("layer", [nn.Linear(30, 7), nn.Conv2d(3, 8, (2, 5))])
def test_glorot_against_torch(rule, layer):
    torch.manual_seed(0)
    theirs = nn.init.xavier_uniform_(torch.empty_like(layer.weight))
    torch.manual_seed(0)
    rule("glorot_init")(layer)
    torch.testing.assert_close(layer.weight.detach(), theirs)
