"""A synthetic REINFORCE that keeps each log-probability as it acts, and normalises the returns."""

import torch
from torch import nn


class Policy(nn.Module):
    def __init__(self, inputs, hidden, actions):
        super().__init__()
        self.first, self.second = nn.Linear(inputs, hidden), nn.Linear(hidden, actions)

    def forward(self, x):
        return self.second(torch.relu(self.first(x)))


def train_reinforce(env, settings):
    policy = Policy(env.observation_space.shape[0], settings.hidden, env.action_space.n)
    optimizer = torch.optim.Adam(policy.parameters(), lr=settings.learning_rate)
    steps = 0
    while steps < settings.steps:
        obs, _ = env.reset(seed=settings.seed + steps)
        saved, rewards, done = [], [], False
        while not done:
            dist = torch.distributions.Categorical(policy(torch.from_numpy(obs).unsqueeze(0)).softmax(-1))
            action = dist.sample()
            saved.append(dist.log_prob(action))
            obs, reward, terminated, truncated, _ = env.step(action.item())
            rewards.append(reward)
            done = terminated or truncated
            steps += 1
        returns = [0.0]
        for reward in reversed(rewards):
            returns.insert(0, reward + settings.gamma * returns[0])
        returns = torch.tensor(returns[:-1])
        returns = (returns - returns.mean()) / (returns.std(unbiased=False) + 1e-8)
        optimizer.zero_grad()
        torch.cat([-log_prob * weight for log_prob, weight in zip(saved, returns, strict=True)]).sum().backward()
        optimizer.step()
    return policy
