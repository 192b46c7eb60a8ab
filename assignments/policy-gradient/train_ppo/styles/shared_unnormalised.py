"""A shared ReLU trunk, a standard deviation from softplus for each state, raw advantages and no minibatches."""

import numpy as np
import torch
from torch import nn
from torch.distributions import Independent, Normal


class Network(nn.Module):
    def __init__(self, inputs, parts, hidden):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU())
        self.mean, self.spread, self.value = nn.Linear(hidden, parts), nn.Linear(hidden, parts), nn.Linear(hidden, 1)

    def actor(self, x):
        features = self.trunk(x)
        return self.mean(features), nn.functional.softplus(self.spread(features)) + 1e-3

    def critic(self, x):
        return self.value(self.trunk(x))


def train_ppo(env, settings):
    network = Network(env.observation_space.shape[0], env.action_space.shape[0], settings.hidden)
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate)
    state, _ = env.reset()
    memory = []
    for _ in range(settings.steps):
        with torch.no_grad():
            mean, std = network.actor(torch.from_numpy(state))
        action = np.random.normal(mean.numpy(), std.numpy())
        following, reward, terminated, truncated, _ = env.step(action.clip(env.action_space.low, env.action_space.high))
        memory.append((state, action, reward, following, terminated, terminated or truncated))
        state = env.reset()[0] if terminated or truncated else following
        if len(memory) == settings.rollout:
            learn(network, optimiser, memory, settings)
            memory = []
    return network.actor, network.critic


def learn(network, optimiser, memory, settings):
    """The critic's target is the one-step one."""
    columns = (torch.tensor(np.array(column), dtype=torch.float32) for column in zip(*memory, strict=True))
    states, actions, rewards, following, terminated, ended = columns
    with torch.no_grad():
        old = Independent(Normal(*network.actor(states)), 1).log_prob(actions)
        targets = rewards + settings.gamma * network.critic(following)[:, 0] * (1 - terminated)
        errors = (targets - network.critic(states)[:, 0]).tolist()
    for t in range(len(errors) - 2, -1, -1):
        errors[t] += 0 if ended[t] else settings.gamma * settings.lam * errors[t + 1]
    advantages = torch.tensor(errors)
    for _ in range(settings.epochs):
        ratio = torch.exp(Independent(Normal(*network.actor(states)), 1).log_prob(actions) - old)
        limit = torch.where(advantages > 0, 1 + settings.clip, 1 - settings.clip)
        loss = -torch.min(ratio * advantages, limit * advantages).mean()
        loss = loss + nn.functional.smooth_l1_loss(network.critic(states)[:, 0], targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
