"""One shared trunk, preallocated storage, a falling learning rate, and every clip that there is."""

import numpy as np
import torch
from torch import nn
from torch.distributions import Normal


def orthogonal(inputs, outputs, gain=2**0.5):
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class Agent(nn.Module):
    def __init__(self, inputs, parts, hidden):
        super().__init__()
        self.trunk = nn.Sequential(orthogonal(inputs, hidden), nn.Tanh(), orthogonal(hidden, hidden), nn.Tanh())
        self.mean = orthogonal(hidden, parts, 0.01)
        self.value = orthogonal(hidden, 1, 1.0)
        self.log_std = nn.Parameter(torch.zeros(1, parts))

    def forward(self, x):
        features = self.trunk(x)
        return Normal(self.mean(features), self.log_std.exp()), self.value(features).flatten()


def train_ppo(env, settings):
    size, inputs, parts = settings.rollout, env.observation_space.shape[0], env.action_space.shape[0]
    agent = Agent(inputs, parts, settings.hidden)
    optimiser = torch.optim.Adam(agent.parameters(), lr=settings.learning_rate, eps=1e-5)
    observations, actions = torch.zeros(size, inputs), torch.zeros(size, parts)
    log_probs, rewards, ends, values = torch.zeros(4, size)
    observation = torch.tensor(env.reset(seed=settings.seed)[0])[None]
    iterations = settings.steps // size

    for iteration in range(iterations):
        optimiser.param_groups[0]["lr"] = settings.learning_rate * (1 - iteration / iterations)
        with torch.no_grad():
            for t in range(size):
                policy, values[t] = agent(observation)
                action = policy.sample()
                observations[t], actions[t], log_probs[t] = observation, action, policy.log_prob(action).sum()
                following, rewards[t], terminated, truncated, _ = env.step(action[0].numpy())
                if truncated and not terminated:
                    rewards[t] += settings.gamma * agent(torch.tensor(following)[None])[1].item()
                ends[t] = terminated or truncated
                observation = torch.tensor(env.reset()[0] if ends[t] else following)[None]
            advantages, running, next_value = torch.zeros(size), 0.0, agent(observation)[1].item()
            for t in reversed(range(size)):
                delta = rewards[t] + settings.gamma * next_value * (1 - ends[t]) - values[t]
                advantages[t] = running = delta + settings.gamma * settings.lam * (1 - ends[t]) * running
                next_value = values[t]
            returns = advantages + values

        for _ in range(settings.epochs):
            order = np.random.permutation(size)
            for start in range(0, size, settings.batch_size):
                rows = order[start : start + settings.batch_size]
                policy, value = agent(observations[rows])
                ratio = (policy.log_prob(actions[rows]).sum(1) - log_probs[rows]).exp()
                weights = (advantages[rows] - advantages[rows].mean()) / (advantages[rows].std() + 1e-8)
                clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
                policy_loss = torch.max(-weights * ratio, -weights * clipped).mean()
                near = values[rows] + (value - values[rows]).clamp(-settings.clip, settings.clip)
                value_loss = 0.5 * torch.max((value - returns[rows]) ** 2, (near - returns[rows]) ** 2).mean()
                optimiser.zero_grad()
                (policy_loss + 0.5 * value_loss - 0.01 * policy.entropy().sum(1).mean()).backward()
                nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
                optimiser.step()

    return (lambda x: (agent(x)[0].mean, agent(x)[0].stddev)), (lambda x: agent(x)[1])
